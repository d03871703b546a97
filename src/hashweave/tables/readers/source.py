"""A file as bytes or as text, whatever its compression and encoding."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import shutil
import tempfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from hashweave.errors import FileError, InputError, option
from hashweave.tables.readers.table import MAX_CELL_LENGTH, MAX_LINE_LENGTH, Table

_CHUNK = 1 << 20
_ASCII = bytes(range(128))
_COMPRESSED_SUFFIXES = {".gz", ".gzip", ".bz2", ".xz"}
_OPENERS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}


class SourceFile:
    """A file that can be read from the start any number of times, even if it is a pipe."""

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self.given_path = self.path = path
        self._folders: list[tempfile.TemporaryDirectory[str]] = []
        compressed = path.suffix.lower() in _COMPRESSED_SUFFIXES
        self.suffix = (path.with_suffix("") if compressed else path).suffix.lower()
        with self._reporting(), path.open("rb") as file:
            if not path.is_file():
                self._spool(file)
            with self.path.open("rb") as copy:
                start = copy.read(16)
        matching = (opener for magic, opener in _OPENERS.items() if re.match(magic, start))
        self._opener = next(matching, open)
        with self.open() as file:
            self.head = file.read(4096)

    def table(self, unit: str) -> Table:
        """Make the empty table that a reader fills in."""
        return Table(self.name, self.given_path, unit=unit)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open the file's bytes, decompressed."""
        with self._reporting(), self._opener(self.path, "rb") as file:
            yield file

    def unpacked(self) -> Path:
        """Return the path of the plain bytes, for formats that need to seek."""
        if self._opener is not open:
            with self.open() as file:
                self._spool(file)
            self._opener = open
        return self.path

    def estimated_lines(self) -> int | None:
        """Count the lines of a short file, and scale up from the start of a long, plain one."""
        with self.open() as file:
            start = file.read(_CHUNK)
        if len(start) == _CHUNK and self._opener is not open:
            return None
        scale = self.path.stat().st_size / _CHUNK if len(start) == _CHUNK else 1
        return round(len(start.rstrip(b"\0").splitlines()) * scale)

    def scratch(self) -> Path:
        """Give a path for a copy, which is removed with the last table that reads from it."""
        self._folders.append(tempfile.TemporaryDirectory(prefix="hashweave-"))
        return Path(self._folders[-1].name) / "input"

    def _spool(self, file: IO[bytes]) -> None:
        self.path = self.scratch()
        with self.path.open("wb") as copy:
            shutil.copyfileobj(file, copy)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError) as error:
            raise FileError(
                f"{self.name} is cut short or damaged ({error}). Copy or download it again."
            ) from error
        except OSError as error:
            raise FileError(f"Cannot read {self.name}: {error.strerror or error}.") from error


def detect_encoding(data: bytes) -> str:
    """Name the codec that reads these bytes best, or UTF-8 if they look like no text."""
    import chardet

    # chardet rules UTF-8 out for one bad byte, which the reader should then name by its line.
    sound = data.decode(errors="ignore").encode()
    if len(sound.translate(None, _ASCII)) > len(data) - len(sound) > 0:
        data = sound
    era = chardet.EncodingEra.MODERN_WEB
    guesses = chardet.detect_all(data, True, encoding_era=era, prefer_superset=True)
    # One or two accented letters cannot tell the commonest code page from the others.
    prior = {"Windows-1252": 1 + 3 / max(len({*data.translate(None, _ASCII)}), 1) ** 2}
    best = max(guesses, key=lambda one: one["confidence"] * prior.get(one["encoding"] or "", 1))
    return _codec(best["encoding"] or "utf-8")


class DecodedText:
    """A source's characters. Nothing reads far ahead, so an early fault is found early."""

    def __init__(self, source: SourceFile, table: Table, encoding: str | None) -> None:
        self._source, self._table = source, table
        self.longest_line = MAX_LINE_LENGTH
        self._encoding = _codec(encoding) if encoding else None

    def open(self) -> IO[str]:
        """Open the text, with its line ends as they are."""
        return io.TextIOWrapper(_Bytes(self.chunks()), "utf-8", newline="")

    def chunks(self) -> Generator[str, None, None]:
        line, run = 1, 0
        try:
            for chunk in filter(None, self._decode()):
                ends = chunk.count("\n") or chunk.count("\r")
                run = len(chunk) - 1 - max(map(chunk.rfind, "\r\n")) + (0 if ends else run)
                line += ends
                if run > self.longest_line:
                    raise self._table.error(
                        f"the line is longer than the limit of {self.longest_line:,} characters "
                        f"({MAX_CELL_LENGTH:,} a cell). Split it into records, one a line.",
                        line,
                    )
                yield chunk
        except UnicodeError as error:
            name = str(self._encoding).removesuffix("-sig")
            if isinstance(error, UnicodeDecodeError):
                sound = error.object[: error.start].decode(name, "replace")
                line += sound.count("\n") or sound.count("\r")
            raise FileError(
                f"{self._table.name}, line {line}: the text is not valid {name}. "
                f"Save the file as UTF-8, or name its encoding with {option('encoding')}."
            ) from None

    def _decode(self) -> Iterator[str]:
        """ASCII reads the same in most encodings, so the choice waits for another byte."""
        decoder = None
        with self._source.open() as file:
            while data := file.read(_CHUNK):
                if not self._encoding and not (data.isascii() and 0 not in data):
                    data += file.readline(_CHUNK)
                    self._choose(data)
                if self._encoding and not decoder:
                    decoder = codecs.getincrementaldecoder(self._encoding)()
                yield decoder.decode(data) if decoder else data.decode()
        yield decoder.decode(b"", True) if decoder else ""

    def _choose(self, data: bytes) -> None:
        if 0 not in data:
            # Among many plain lines the others would drown, but a few show the language.
            others = (line for line in data.splitlines() if not line.isascii())
            data = b"\n".join(dict.fromkeys([*self._source.head.splitlines()[:-1][:4], *others]))
        self._encoding = guess = detect_encoding(data)
        if not guess.startswith("utf"):
            self._table.note(
                f"not UTF-8, so read as {guess}. If letters look wrong, give {option('encoding')}."
            )


class _Bytes(io.BufferedIOBase):
    """Chunks of text as a stream, for `TextIOWrapper` to cut into lines."""

    name = "text"

    def __init__(self, chunks: Generator[str, None, None]) -> None:
        self._chunks = chunks

    def readable(self) -> bool:
        return True

    def read1(self, size: int = -1) -> bytes:
        return next(self._chunks, "").encode()

    def close(self) -> None:
        self._chunks.close()


def _codec(encoding: str) -> str:
    try:
        "".encode(encoding)
        name = codecs.lookup(encoding).name
    except (LookupError, UnicodeError):
        raise InputError(
            f"Unknown encoding {encoding!r}. Try a name such as utf-8, cp1252 or shift_jis."
        ) from None
    return "utf-8-sig" if name == "utf-8" else name
