"""Writing files so that readers see the old ones or the new ones, and never a part or a mix."""

import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from hashweave import system
from hashweave.errors import FileError

PathLike = str | os.PathLike[str]

_KEY_DIGITS = 7


@contextmanager
def writing(target: object) -> Iterator[None]:
    """Name the target in any failure of the system to write it."""
    try:
        yield
    except OSError as error:
        raise FileError(f"Cannot write {target}: {error.strerror or error}.") from error


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block ends without an error."""
    target = Path(path)
    with _scratch(target) as scratch, writing(target):
        yield scratch
        _sync_file(scratch)
        system.replace(scratch, target)


@contextmanager
def replacing_together(
    targets: Sequence[Path], commit: Callable[[], None] | None = None
) -> Iterator[list[Path]]:
    """Like `replacing`, for files that make sense only as a set.

    All old files go before any new one comes. The last target is the first to go and the last to
    come, so it is there only beside a whole set. An error brings the old files back.

    `commit` changes whatever else belongs to the set, and is called while no file is there. Even if
    it fails it may have taken effect, so from then on the old files stay away.
    """
    if len(targets) == 1 and commit is None:
        with replacing(targets[0]) as scratch:
            yield [scratch]
        return
    with ExitStack() as stack:
        new = {target: stack.enter_context(_scratch(target)) for target in targets}
        old = {target: stack.enter_context(_scratch(target)) for target in targets}
        yield list(new.values())
        moves: list[tuple[Path, Path]] = []

        def move(source: Path, destination: Path) -> None:
            moves.append((source, destination))
            system.replace(source, destination)

        try:
            for target in targets:
                with writing(target):
                    if target.is_dir():
                        raise FileError(f"Cannot write {target}: it is a folder.")
                    _sync_file(new[target])
            for target in filter(os.path.lexists, reversed(targets)):
                with writing(target):
                    move(target, old[target])
            if commit is not None:
                moves.clear()
                commit()
            for target in targets:
                with writing(target):
                    move(new[target], target)
        except BaseException:
            with suppress(OSError):
                for source, destination in reversed(moves):
                    if not os.path.lexists(source):
                        system.replace(destination, source)
            raise


@contextmanager
def _scratch(target: Path) -> Iterator[Path]:
    """A free path beside the target. It and any `PATH-word` are cleared if this writer is killed.

    A writer shows that it lives by a lock on an empty file, its claim. A lock on the scratch file
    would clash with SQLite's on some systems. The two have names of one form, `.NAME.HEX.part`.
    """
    _clear_abandoned(target)
    with ExitStack() as stack:
        with writing(target):
            while True:
                token = secrets.token_hex(4)
                claim = _hidden(target, token[:_KEY_DIGITS])
                descriptor = system.open_file(claim, os.O_RDWR | os.O_CREAT | os.O_EXCL)
                stack.callback(os.close, descriptor)
                stack.callback(_remove, claim)
                with suppress(OSError):  # Where files cannot be locked, none is ever cleared.
                    system.lock(descriptor, wait=True)
                if claim.exists():  # Until it was locked, another writer could clear it.
                    break
        stack.callback(_remove, _hidden(target, token))
        yield _hidden(target, token)


def _clear_abandoned(target: Path) -> None:
    form = re.compile(
        rf"\.{re.escape(target.name)}\.([0-9a-f]{{{_KEY_DIGITS}}})[0-9a-f]?\.part(-\w+)?"
    )
    with suppress(OSError):
        for found in filter(None, map(form.fullmatch, os.listdir(target.parent))):  # noqa: PTH208
            claim = _hidden(target, found[1])
            with suppress(OSError), ExitStack() as stack:
                descriptor = system.open_file(claim, os.O_RDWR | os.O_CREAT | system.NO_LINKS)
                stack.callback(os.close, descriptor)
                system.lock(descriptor, wait=False)
                _remove(target.parent / found[0])
                _remove(claim)


def _hidden(target: Path, token: str) -> Path:
    return target.parent / f".{target.name}.{token}.part"


def _remove(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _sync_file(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
