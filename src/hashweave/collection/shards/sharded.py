"""The facade over a folder of shards, which `Collection.open` and `Collection.build` return."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hashweave.collection import checking
from hashweave.collection.collection import Collection
from hashweave.collection.filters import FILTER_SECONDS
from hashweave.collection.pictures import open_records
from hashweave.collection.reports import Progress, no_progress
from hashweave.collection.shards import changes, inputs, manifest, warm
from hashweave.collection.shards.manifest import Entry, Manifest
from hashweave.collection.shards.merging import ShardSet
from hashweave.collection.shards.runner import Runner, runner_of
from hashweave.errors import FileError, InputError
from hashweave.files import PathLike


class FolderReader:
    """Gives the shards of the newest manifest, as `snapshot.Reader` gives a file's newest state."""

    def __init__(self, folder: Path, filter_seconds: float, runner: Runner, keep: bool) -> None:
        self.folder, self.filter_seconds = folder.resolve(), filter_seconds
        self.runner, self.keep = runner, keep
        self._lock = threading.Lock()
        self._newest: tuple[bytes, ShardSet] | None = None

    @contextmanager
    def snapshot(self, *, writing: bool = False) -> Iterator[ShardSet]:
        if not writing:
            yield self._current()
            return
        with manifest.sole_writer(self.folder):
            yield self._current()

    def close(self) -> None:
        self._newest = None

    def _current(self) -> ShardSet:
        with self._lock:
            while True:
                text, newest = manifest.manifest_bytes(self.folder), self._newest
                if newest is not None and newest[0] == text:
                    return newest[1]
                try:
                    self._newest = (text, self._opened(Manifest.parse(text, self.folder)))
                except FileError:
                    # A writer may have replaced a shard between reading the list and opening it.
                    if manifest.manifest_bytes(self.folder) == text:
                        raise

    def _opened(self, listed: Manifest) -> ShardSet:
        whole = warm.Whole(self.folder, listed.model, listed.schema, self.filter_seconds, self.keep)
        return ShardSet(whole, listed, self.runner)


class ShardedCollection(Collection):
    """A collection in a folder of shards. Asking is inherited: it needs only a `Searchable`."""

    _reader: Any

    def __init__(
        self, path: PathLike, *, filter_seconds: float = FILTER_SECONDS, cluster: Any = None
    ) -> None:
        if not filter_seconds > 0:
            raise InputError(f"filter_seconds must be above 0, not {filter_seconds!r}.")
        self.path = Path(path)
        self._reader = FolderReader(
            self.path, filter_seconds, runner_of(cluster), keep=cluster is not None
        )
        with self._reader.snapshot():
            pass

    def upsert(
        self,
        records: Any,
        *,
        ignore: Sequence[str] = (),
        links: Any = None,
        views: Mapping[str, Any] | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        sheet: str | int | None = None,
        decimal: str | None = None,
        progress: Progress | None = None,
    ) -> dict[str, int]:
        inputs.refuse_attachments(links, views)
        table = open_records(records, encoding=encoding, separator=separator, sheet=sheet)
        ignored = [ignore] if isinstance(ignore, str) else ignore
        with self._reader.snapshot(writing=True) as shards:
            return changes.upsert(shards, table, ignored, decimal, progress or no_progress)

    def _delete(self, ids: Sequence[str]) -> set[str]:
        with self._reader.snapshot(writing=True) as shards:
            return changes.delete(shards, ids)

    def refit(self, **options: Any) -> None:
        raise InputError(
            f"{self.path} is sharded, and refit works on a single file only. "
            "Build it again from its files with --force, which swaps it in when it is finished."
        )

    def info(self) -> dict[str, Any]:
        with self._reader.snapshot() as shards:
            counts = {"records": len(shards), "format_version": manifest.FORMAT_VERSION}
            listed = [
                {"file": entry.file, "records": entry.records, "bytes": entry.size}
                for entry in shards.manifest.shards
            ]
            return counts | checking.describe_model(shards.model) | {"shards": listed}

    def verify(self, *, progress: Progress | None = None) -> None:
        with self._reader.snapshot() as shards:
            entries, done = shards.manifest.shards, 0
            tasks = [(shards.whole, entry) for entry in entries]
            for place, _ in shards.runner.run(_verify_shard, tasks):
                done += entries[place].records
                (progress or no_progress)("Checking shards", done, len(shards))

    def close(self) -> None:
        self._reader.close()


def _verify_shard(whole: warm.Whole, entry: Entry) -> None:
    with warm.Shard(whole, entry).snapshot(whole) as snapshot:
        manifest.check_digest(whole.folder / entry.file, whole.folder, entry)
        checking.verify(snapshot, no_progress)
