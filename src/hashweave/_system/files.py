"""Writing files so that readers see the old ones or the new ones, and never a part or a mix."""

import os
import re
import secrets
import shutil
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from hashweave._system import system
from hashweave.errors import FileError, already_exists

PathLike = str | os.PathLike[str]

_KEY_DIGITS = 7
_START_BYTES = 4096
scratch_root: ContextVar[str | None] = ContextVar("scratch_root", default=None)
"""A worker's own folder on a local disk, which is where SQLite can safely write."""


@contextmanager
def writing(target: object) -> Iterator[None]:
    """Name the target in any failure of the system to write it."""
    try:
        yield
    except OSError as error:
        raise FileError(f"Cannot write {target}: {error.strerror or error}.") from error


def starts_like(path: PathLike, pattern: bytes) -> bool:
    """Whether it is a file whose first bytes match a regular expression."""
    with suppress(OSError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return bool(re.match(pattern, file.read(_START_BYTES), re.DOTALL))
    return False


def check_replaceable(path: PathLike, start: bytes | None, force: bool) -> None:
    """Refuse a file that holds anything but an earlier output, which `starts_like` that."""
    is_free = not Path(path).is_file() or not Path(path).stat().st_size
    if not (force or is_free or (start and starts_like(path, start))):
        raise already_exists(path, ", and is no earlier output of this kind")


@contextmanager
def replacing(path: PathLike, *, like: Path | None = None) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block ends without an error.

    It gets the mode and the owners of the file that it replaces, or else of the one it is `like`.
    A symbolic link stays, and the file behind it is replaced.
    """
    target = Path(path)
    if target.is_symlink() and target.is_file():
        target = target.resolve()
    model = like if like and not target.exists() else target
    with scratch_path(target) as scratch, writing(target):
        _make_private(scratch, model)
        yield scratch
        _finish(scratch, model)
        system.replace(scratch, target)


@contextmanager
def replacing_together(
    targets: Sequence[Path],
    commit: Callable[[], None] | None = None,
    check: Callable[[], None] | None = None,
) -> Iterator[list[Path]]:
    """Like `replacing`, for files that make sense only as a set.

    All old files go before any new one comes. The last target is the first to go and the last to
    come, so it is there only beside a whole set. An error brings the old files back.

    `commit` changes whatever else belongs to the set, and is called while no file is there. Even if
    it fails it may have taken effect, so from then on the old files stay away.

    Writers of a file take turns. `check` is called when this one's has come, and may refuse.
    """
    if len(targets) == 1 and commit is None and check is None:
        with replacing(targets[0]) as scratch:
            yield [scratch]
        return
    with ExitStack() as stack:
        for target in sorted(targets, key=os.path.abspath):
            stack.enter_context(_turn(target))
        if check:
            check()
        new = {target: stack.enter_context(scratch_path(target)) for target in targets}
        old = {target: stack.enter_context(scratch_path(target)) for target in targets}
        for target in targets:
            with writing(target):
                _make_private(new[target], target)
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
                    _finish(new[target], target)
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
def _turn(target: Path) -> Iterator[None]:
    """Wait for the other writers of the target, by a lock on an empty file beside it."""
    path = target.with_name(f".{target.name}.lock")
    with ExitStack() as stack:
        with writing(target):
            while True:
                descriptor = system.open_file(path, os.O_RDWR | os.O_CREAT | system.NO_LINKS)
                stack.callback(os.close, descriptor)
                with suppress(OSError):  # Where files cannot be locked, nobody waits.
                    system.lock(descriptor, wait=True)
                with suppress(FileNotFoundError):  # Whoever held it may have removed it.
                    if os.fstat(descriptor).st_ino == path.stat().st_ino:
                        break
        stack.callback(_remove, path)
        yield


@contextmanager
def scratch_path(target: Path) -> Iterator[Path]:
    """A free path beside the target. It and any `PATH-word` are cleared if this writer is killed.

    A writer shows that it lives by a lock on an empty file, its claim. A lock on the scratch file
    would clash with SQLite's on some systems. The two have names of one form, `.NAME.HEX.part`.
    """
    _clear_abandoned(target)
    process = os.getpid()

    def remove(path: Path) -> None:
        if os.getpid() == process:  # A forked child leaves it to its parent.
            _remove(path)

    with ExitStack() as stack:
        with writing(target):
            while True:
                token = secrets.token_hex(4)
                claim = _hidden(target, token[:_KEY_DIGITS])
                descriptor = system.open_file(claim, os.O_RDWR | os.O_CREAT | os.O_EXCL)
                stack.callback(os.close, descriptor)
                stack.callback(remove, claim)
                with suppress(OSError):  # Where files cannot be locked, none is ever cleared.
                    system.lock(descriptor, wait=True)
                if claim.exists():  # Until it was locked, another writer could clear it.
                    break
        stack.callback(remove, _hidden(target, token))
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


def _make_private(scratch: Path, model: Path) -> None:
    """Until it is finished, what is to have another file's mode is its writer's alone."""
    if model.is_file():
        scratch.touch(0o600)


def _finish(scratch: Path, model: Path) -> None:
    with scratch.open("rb+") as file:
        if model.is_file():
            status = model.stat()
            with suppress(OSError):  # Only root may give a file away.
                system.share_like(file.fileno(), status)
            with suppress(OSError):  # Some file systems have no modes.
                scratch.chmod(stat.S_IMODE(status.st_mode))
        os.fsync(file.fileno())
