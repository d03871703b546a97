"""A file as bytes or as text, whatever its compression and encoding."""

import bz2
import codecs
import gzip
import io
import lzma
import math
import re
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import charset_normalizer

from hashweave.errors import FileError, InputError
from hashweave.readers.tables.table import MAX_CELL_LENGTH, MAX_LINE_LENGTH, Table

_CHUNK = 1 << 20
_FIRST_TRIAL = 1 << 23
_TRIAL_SHARE = 8
_COMPRESSED_SUFFIXES = {".gz", ".gzip", ".bz2", ".xz"}
# What spreadsheets write when they do not write Unicode, commonest first.
_CODE_PAGES = [
    *("cp1252", "cp1251", "cp932", "gb18030", "cp949", "cp1250"),
    *("big5", "cp1254", "cp1253", "cp1256", "cp1255", "cp1257", "latin_1"),
]
_OPENERS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}


class Source:
    """A file that can be read from the start any number of times, even if it is a pipe."""

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self.given_path = self.path = path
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

    def _spool(self, file: IO[bytes]) -> None:
        folder = tempfile.TemporaryDirectory(prefix="hashweave-")
        path = Path(folder.name) / f"input{self.suffix}"
        with path.open("wb") as copy:
            shutil.copyfileobj(file, copy)
        # The folder is removed when the last table that reads from it is gone.
        self._folder, self.path = folder, path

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


class _EndOfTrial(Exception):
    pass


class _Start(io.RawIOBase):
    """The first bytes of a file. To read past them is not to find its end."""

    def __init__(self, file: IO[bytes], size: int) -> None:
        self._file, self._left = file, size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._left:
            raise _EndOfTrial
        data = self._file.read(min(len(buffer), self._left))
        buffer[: len(data)] = data
        self._left -= len(data)
        return len(data)


Reader = Callable[[Table, "Text"], Table]


def read_text(source: Source, encoding: str | None, reader: Reader) -> Table:
    """Check the text, and have `reader` fill a table from it."""
    table = source.table("line")
    return reader(table, Text(source, table, encoding, reader))


@contextmanager
def unchecked_text(source: Source, encoding: str | None) -> Iterator[IO[str]]:
    """Open the text before its encoding is settled. Only its ASCII can be trusted."""
    with source.open() as file:
        yield io.TextIOWrapper(file, _first_encoding(source, encoding), "replace", newline="")


class Text:
    """A source whose whole content is known to decode, so that no fault surfaces hours later.

    That takes a pass over all of it, which must not keep the user waiting for a fault that only a
    reader can see. So the pass stops at ever longer intervals to try `reader` on the start.

    `check_length` is given the characters passed so far, and may refuse them.
    """

    def __init__(
        self,
        source: Source,
        table: Table,
        encoding: str | None,
        reader: Reader | None = None,
        longest_line: int = MAX_LINE_LENGTH,
        check_length: Callable[[Table, int], None] | None = None,
    ) -> None:
        self._source, self._table, self._reader = source, table, reader
        self._longest_line, self._check_length = longest_line, check_length
        self._trial_bytes: int | None = None
        self.encoding = _first_encoding(source, encoding)
        if self._decodes():
            return
        if encoding or self.encoding != "utf-8-sig":
            raise self._undecodable()
        # Accents may be so rare that a full sample of them takes the whole file to find.
        early = self._guess_encoding(_FIRST_TRIAL)
        is_sound = early is not None and self._decodes(early)
        guess = self._guess_encoding(math.inf)
        if guess is None:
            self.encoding = "utf-8-sig"
        if guess is None or not (is_sound if guess == early else self._decodes(guess)):
            raise self._undecodable()
        table.note(
            f"not UTF-8, so read as {self.encoding}. If letters look wrong, give --encoding."
        )

    @contextmanager
    def open(self, errors: str = "strict") -> Iterator[IO[str]]:
        """Open the text, with its line ends as they are."""
        with self._source.open() as file:
            if self._trial_bytes is not None:
                file = io.BufferedReader(_Start(file, self._trial_bytes))
            yield io.TextIOWrapper(file, self.encoding, errors, newline="")

    def _decodes(self, encoding: str | None = None) -> bool:
        self.encoding = encoding or self.encoding
        try:
            self._scan()
        except UnicodeError:
            return False
        return True

    def _scan(self) -> None:
        """Count the lines, and keep the limits."""
        self.line_count, length, run = 1, 0, 0
        trial, due = _FIRST_TRIAL, _FIRST_TRIAL
        with self._source.open() as file:
            stream = io.TextIOWrapper(file, self.encoding, newline="")
            while chunk := stream.read(_CHUNK):
                ends = chunk.count("\n") or chunk.count("\r")
                last_end = max(chunk.rfind("\n"), chunk.rfind("\r"))
                run = len(chunk) - 1 - last_end + (0 if ends else run)
                self.line_count += ends
                length += len(chunk)
                if self._check_length is not None:
                    self._check_length(self._table, length)
                if run > self._longest_line:
                    raise self._table.error(
                        f"the line is longer than the limit of {self._longest_line:,} characters "
                        f"({MAX_CELL_LENGTH:,} a cell). Split it into records, one a line.",
                        self.line_count,
                    )
                if length >= due:
                    self._try_reader(file.tell() * trial // length)
                    trial *= 2
                    due = _TRIAL_SHARE * trial

    def _try_reader(self, n_bytes: int) -> None:
        if self._reader is None:
            return
        self._trial_bytes = n_bytes
        try:
            with suppress(_EndOfTrial):
                for _ in self._reader(self._source.table("line"), self).batches():
                    pass
        finally:
            self._trial_bytes = None

    def _guess_encoding(self, reach: float) -> str | None:
        """Guess from the lines that are not ASCII, up to `reach` bytes after the first of them."""
        sample = bytearray()
        with self._source.open() as file:
            while len(sample) < _CHUNK // 8 and reach > 0 and (line := file.readline(_CHUNK)):
                if not line.isascii():
                    sample += line
                if sample:
                    reach -= len(line)
        # One stray byte must not turn every accent of a UTF-8 file into two wrong letters.
        as_utf8 = sample.decode("utf-8", "replace")
        faults = as_utf8.count("\ufffd")
        if len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) - faults >= faults:
            return None
        return _legacy_encoding(bytes(sample))

    def _undecodable(self) -> Exception:
        position = None
        try:
            with self.open("replace") as stream:
                lines = enumerate(iter(lambda: stream.readline(MAX_LINE_LENGTH), ""), 1)
                position = next((number for number, line in lines if "\ufffd" in line), None)
        except UnicodeError:
            pass
        where = self._table.name + (f", line {position}" if position else "")
        return FileError(
            f"{where}: the text is not valid {self.encoding.removesuffix('-sig')}. "
            "Save the file as UTF-8, or name its encoding with --encoding."
        )


def _first_encoding(source: Source, given: str | None) -> str:
    return _known(given) if given else _unicode_form(source.head)


def _known(encoding: str) -> str:
    try:
        "".encode(encoding)
        name = codecs.lookup(encoding).name
    except (LookupError, UnicodeError):
        raise InputError(
            f"Unknown encoding {encoding!r}. Try a name such as utf-8, cp1252 or shift_jis."
        ) from None
    return "utf-8-sig" if name == "utf-8" else name


def _unicode_form(head: bytes) -> str:
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    # UTF-16 without a mark is often valid UTF-8 too, with a NUL beside each ASCII character.
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > max(len(head) // 20, 8 * min(even, odd)):
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8-sig"


def _legacy_encoding(sample: bytes) -> str:
    matches = list(charset_normalizer.from_bytes(sample, cp_isolation=_CODE_PAGES))
    # A few accents fit many code pages about equally well, and then the commonest should win.
    close = {
        name
        for match in matches
        if match.chaos <= matches[0].chaos + 0.02 and match.coherence >= matches[0].coherence - 0.2
        for name in match.could_be_from_charset
    }
    return next((name for name in _CODE_PAGES if name in close), "cp1252")
