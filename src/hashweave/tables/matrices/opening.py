"""What the readers of matrix files share: gzip, and one error for every kind of damage."""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hashweave.errors import FileError, MissingExtraError


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Name the file in any failure. Parsers raise a dozen types of error on damaged input."""
    try:
        yield
    except (FileError, MissingExtraError):
        raise
    except Exception as error:
        reason = getattr(error, "strerror", None) or str(error).rstrip(".") or type(error).__name__
        raise FileError(f"Cannot read {path} as {kind}: {reason}.") from error


def plain_name(path: Path) -> str:
    """The file's name in lower case, without a final .gz."""
    return path.name.lower().removesuffix(".gz")


def read_bytes(path: Path) -> bytes:
    """Read a file, through gzip where its content says so: browsers unzip without renaming."""
    content = path.read_bytes()
    return gzip.decompress(content) if content.startswith(b"\x1f\x8b\x08") else content


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_file() and path.name[0] != ".")
