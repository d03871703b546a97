"""Writing a file so that readers see the old one or the new one, and never a part."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hashweave.errors import FileError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block ends without an error."""
    target = Path(path)
    scratch = target.parent / f".{target.name}.{secrets.token_hex(4)}.part"
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(target)
        _sync_folder(target.parent)
    except OSError as error:
        raise FileError(f"Cannot write {target}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def _sync_folder(folder: Path) -> None:
    """Make a rename survive a power cut, on the systems that let a folder be synced."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
