"""Where the stages of a long job run, and where their results wait: in memory, or else on disk.

A stage is a function that takes the workspace first. Whatever is large it `put`s there, and hands
on as a `Stored`. So the same stages serve one process, and workers that share a disk.
"""

import hashlib
import io
import mmap
import os
import pickle
import secrets
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import polars as pl

from hashweave import _native
from hashweave._system.batches import spans
from hashweave._system.files import scratch_path, writing
from hashweave._system.reports import Progress, gathered, no_progress, warn
from hashweave._system.runner import InProcess, Runner
from hashweave._system.threads import overlapped
from hashweave.errors import FileError

Value = TypeVar("Value")

_MOST_HELD_CELLS = 2_000_000
"""The work on a table of more cells goes to disk."""
_TASKS_A_WORKER = 12
_ALIGNMENT = 64
_owned: "weakref.WeakValueDictionary[Path, _Folder]" = weakref.WeakValueDictionary()


class Stored(Generic[Value]):
    """A value that waits for a later stage. It pickles whole, wherever it lies."""

    def __init__(self, value: Value) -> None:
        self._value = value

    def get(self) -> Value:
        return self._value

    def drop(self) -> None:
        """Free its room, for no stage will want it again."""
        del self._value

    def __reduce__(self) -> tuple[Any, ...]:
        return Stored, (self.get(),)


class Workspace:
    """Runs stages and keeps their results. Its files go when no `Stored` needs them any more.

    `shared` is a folder that the runner's workers can write to.
    """

    def __init__(
        self,
        progress: Progress = no_progress,
        runner: Runner | None = None,
        shared: Path | None = None,
    ) -> None:
        self.progress, self._runner = progress, runner or InProcess()
        self.has_workers = not isinstance(self._runner, InProcess)
        self._parent = None if self._runner.is_local else shared
        self._folder: _Folder | None = None
        self._n_cells = 0
        if self.has_workers:
            self._spill()

    def expect(self, n_cells: int) -> None:
        """Note that so many more cells of a table have been read."""
        self._n_cells += n_cells
        if self._n_cells > _MOST_HELD_CELLS and self._folder is None:
            self._spill()

    def put(self, value: Value) -> Stored[Value]:
        """Store a part of something, which is not always needed."""
        return Stored(value) if self._folder is None else _OnDisk(self._folder.write(value))

    def share(self, value: Value) -> Stored[Value]:
        """Store what every task needs, and so is worth its memory if there is only one process."""
        return self.put(value) if self.has_workers else Stored(value)

    def one(self, function: Callable[..., Value], *arguments: Any) -> Value:
        """Run a stage that cannot be divided."""
        return self.each(function, arguments, [()])[0]

    def each(
        self,
        function: Callable[..., Value],
        shared: tuple[Any, ...],
        parts: Sequence[tuple[Any, ...]],
        stage: str = "",
        sizes: Sequence[int] | None = None,
        *,
        threads: bool = True,
    ) -> list[Value]:
        """`function(workspace, *shared, *part)` for each part. A `Stored` is given as its value.

        Progress is reported under the name of the `stage`, by the parts' `sizes`.
        """
        if self.has_workers:
            outcomes = self._on_workers(function, shared, parts)
        else:
            # While one part holds Python's lock, another can be in the native core.
            ahead = 2 * (threads and len(parts) > 1 and _native.usable_cores() > 1)
            outcomes = enumerate(self._here(function, shared, parts, ahead))
        results, done, total = dict[int, Value](), 0, sum(sizes) if sizes else None
        if stage:
            self.progress(stage, done, total)
        for place, result in outcomes:
            results[place], done = result, done + (sizes[place] if sizes else 0)
            if stage:
                self.progress(stage, done, total)
        return [results[place] for place in range(len(parts))]

    def _spill(self) -> None:
        self._folder = _Folder.made_in(self._parent or Path(tempfile.gettempdir()))

    def _here(
        self,
        function: Callable[..., Value],
        shared: tuple[Any, ...],
        parts: Sequence[tuple[Any, ...]],
        ahead: int,
    ) -> Iterator[Value]:
        given = _values(shared)
        called = overlapped(lambda part: function(self, *given, *_values(part)), parts, ahead)
        return (result for _, result in called)

    def _on_workers(
        self,
        function: Callable[..., Value],
        shared: tuple[Any, ...],
        parts: Sequence[tuple[Any, ...]],
    ) -> Iterator[tuple[int, Value]]:
        """A task has several parts, for it takes a while to map what they share."""
        assert self._folder
        groups = list(spans(len(parts), len(parts) // (_TASKS_A_WORKER * self._runner.width()) + 1))
        calls = [self._folder.write((function, shared, parts[group])) for group in groups]
        for place, entry in self._runner.run(_run_task, [(call,) for call in calls]):
            results, notes = entry.read()
            entry.remove()
            calls[place].remove()
            for note in notes:
                warn(note)
            yield from enumerate(results, groups[place].start)


def drop(*several: Stored[Any]) -> None:
    for stored in several:
        stored.drop()


def _run_task(call: "_Entry") -> "_Entry":
    function, shared, parts = call.read()
    work = Workspace()
    work.has_workers, work._folder = True, _Folder(call.path.parent)
    with gathered() as notes:
        results = list(work._here(function, shared, parts, 0))
    return work._folder.write((results, notes))


def _values(arguments: tuple[Any, ...]) -> list[Any]:
    return [one.get() if isinstance(one, Stored) else one for one in arguments]


class _Entry(NamedTuple):
    """A file with a pickle and then its arrays. Only the very pickle that was written is loaded."""

    path: Path
    sizes: list[int]
    digest: bytes

    def read(self) -> Any:
        try:
            with self.path.open("rb") as file:
                content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        except OSError as error:
            raise FileError(
                f"Cannot read the work in {self.path.parent}: {error.strerror}. Any workers must "
                "run as this user, and see that folder under the same path."
            ) from error
        start, pieces = 0, []
        for size in self.sizes:
            pieces.append(content[start : start + size])
            start += size + -size % _ALIGNMENT
        if hashlib.sha256(pickled := bytes(pieces[0])).digest() != self.digest:
            raise FileError(f"{self.path} was changed while it was in use. Try again.")
        return pickle.loads(pickled, buffers=pieces[1:])

    def remove(self) -> None:
        with suppress(OSError):  # Windows keeps a file that is mapped, until the folder goes.
            self.path.unlink()


class _Folder:
    """A private folder. The process that made it removes it, once nothing there refers to it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def made_in(cls, parent: Path) -> "_Folder":
        with ExitStack() as stack:
            path = stack.enter_context(scratch_path(parent.absolute() / "hashweave-work"))
            with writing(path):
                path.mkdir(0o700)
            _owned[path] = folder = cls(path)
            weakref.finalize(folder, stack.pop_all().close)
        return folder

    def write(self, value: Any) -> _Entry:
        buffers, pickled = list[pickle.PickleBuffer](), io.BytesIO()
        _WorkPickler(pickled, 5, buffer_callback=buffers.append).dump(value)
        pieces = [pickled.getbuffer(), *(buffer.raw() for buffer in buffers)]
        path = self.path / secrets.token_hex(12)
        with writing(f"the work in {self.path}"), path.open("xb") as file:
            for piece in pieces:
                file.write(piece)
                file.seek(-len(piece) % _ALIGNMENT, os.SEEK_CUR)
        return _Entry(path, list(map(len, pieces)), hashlib.sha256(pieces[0]).digest())


class _OnDisk(Stored[Value]):
    """Each `get` maps the file anew, so its arrays take memory only while they are in use."""

    def __init__(self, entry: _Entry) -> None:
        self.entry, self._folder = entry, _owned.get(entry.path.parent)

    def get(self) -> Value:
        return self.entry.read()

    def drop(self) -> None:
        self.entry.remove()


class _WorkPickler(pickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, _OnDisk):
            return _OnDisk, (thing.entry,)
        if isinstance(thing, pl.Series):
            return pl.DataFrame.to_series, (thing.to_frame(),)
        if isinstance(thing, pl.DataFrame):
            return _read_frame, (pickle.PickleBuffer(thing.write_ipc(None).getbuffer()),)
        return NotImplemented


def _read_frame(content: memoryview) -> pl.DataFrame:
    return pl.read_ipc(bytes(content))
