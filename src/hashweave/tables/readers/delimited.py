"""CSV and its relatives.

The file is read in blocks of whole lines. Polars parses a block once NumPy has shown it to be
regular, which also yields its line numbers. Any other block goes through the csv module, which is
slower but can say in which line a fault lies.
"""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hashweave.errors import first_few, option, shown
from hashweave.tables.readers.dialect import allow_long_cells, sniff
from hashweave.tables.readers.header import extent, find_header, name_columns, read_header
from hashweave.tables.readers.source import DecodedText, SourceFile
from hashweave.tables.readers.table import MAX_CELL_LENGTH, MAX_COLUMNS, Batch, Table
from hashweave.tables.readers.tiers import whole_header

BLOCK_LENGTH = 1 << 22
_SAMPLE_LENGTH = 1 << 18
_QUOTE, _NEWLINE, _RETURN = b'"\n\r'


def read_delimited(source: SourceFile, encoding: str | None, separator: str | None) -> Table:
    table = source.table("line")
    text = DecodedText(source, table, encoding)
    with text.open() as stream:
        start = _read_block(stream, _SAMPLE_LENGTH)
    sample = sniff(start, separator, source.suffix)
    header = find_header(sample.rows)
    if header is None:
        raise table.error("the file is empty. It needs a header and a line for each record.")
    names = sample.rows[header]
    if len(names) > MAX_COLUMNS:
        table.check_width(extent(names))
    if max(map(len, names)) > MAX_CELL_LENGTH:
        raise table.long_cell(sample.first_line(header))
    # Separators at the end of every line make no column, unless there are values under them.
    width = min(len(names), max(map(extent, sample.rows[header:])))
    named = read_header(table, sample.rows, header, sample.first_line(header))
    last, joined = whole_header(table, sample.rows, header) if named else (header, names)
    table.columns = name_columns(table, joined[:width], named)
    skipped = sample.first_line(last + named) - 1
    if lines := source.estimated_lines():
        table.estimated_rows = max(0, lines - skipped)
    # A blank line is how an empty row of one column is written, unless all line ends were doubled.
    blank_rows = width == 1 and "\r\r\n" not in start
    names = names[:width] if named else table.columns
    parser = _Parser(table, sample.separator, sample.spaced, names, blank_rows, width)
    table.pieces = lambda: parser.read(text, sample.first_line(last), named)
    return table


def _read_block(stream: IO[str], length: int) -> str:
    """Read whole lines, and go on for a while if they seem to stop inside a quoted cell."""
    parts = [stream.read(length), stream.readline()]
    quotes = sum(part.count('"') for part in parts if '"' in part)  # The test is much the quicker.
    extra = 0
    while quotes % 2 and extra <= MAX_CELL_LENGTH and (line := stream.readline()):
        parts.append(line)
        quotes += line.count('"')
        extra += len(line)
    return "".join(parts)


@dataclass
class _Parser:
    table: Table
    separator: str
    spaced: bool
    header: list[str]
    blank_rows: bool
    width: int

    def read(self, text: DecodedText, line: int, named: bool) -> Iterator[Batch]:
        allow_long_cells()
        repeats: list[int] = []
        with text.open() as stream:
            for _ in islice(stream, line - 1):
                pass
            if named:
                _, _, line = self._split_rows([stream.readline()], stream, line)
            while block := _read_block(stream, BLOCK_LENGTH):
                parsed = self._parse_regular(block, line)
                batch, line = parsed or self._parse_irregular(block, stream, line)
                yield self._without_headers(batch, repeats)
        if repeats:
            lines = f"line{'s' * (len(repeats) > 1)} {first_few(repeats, 5)}"
            self.table.note(f"skipped the header where it is repeated, in {lines}.")

    def _parse_regular(self, block: str, line: int) -> tuple[Batch, int] | None:
        if self.spaced or not self.separator.isascii() or "\x1a" in block or block[0] == "\ufeff":
            return None
        data = (block if block.endswith("\n") else block + "\n").encode()
        starts = _regular_records(np.frombuffer(data, np.uint8), ord(self.separator), self.width)
        if starts is None:
            return None
        # The added first line keeps Polars from treating the block's start as that of a file.
        names = [f"c{index}" for index in range(self.width)]
        frame = pl.read_csv(
            self.separator.join(f'"{name}"' for name in names).encode() + b"\n" + data,
            separator=self.separator,
            infer_schema=False,
        )
        if frame.height != len(starts) - 1:
            return None
        frame = frame.select(pl.when(pl.col(name) != "").then(pl.col(name)) for name in names)
        frame.columns = self.table.columns
        return Batch(frame, line + starts[:-1]), line + int(starts[-1])

    def _parse_irregular(self, block: str, stream: IO[str], line: int) -> tuple[Batch, int]:
        # Old Windows programs end a file with Ctrl-Z.
        lines = io.StringIO(block.removesuffix("\x1a"), newline="").readlines()
        rows, positions, line = self._split_rows(lines, stream, line)
        for index, row in enumerate(rows):
            if len(row) != self.width:
                rows[index] = self._fit(row, positions[index])
        cells = zip(*rows, strict=True) if rows else [()] * self.width
        columns = {
            name: pl.Series([cell or None for cell in column], dtype=pl.String)
            for name, column in zip(self.table.columns, cells, strict=True)
        }
        return Batch(pl.DataFrame(columns), np.array(positions, np.int64)), line

    def _split_rows(
        self, lines: list[str], stream: IO[str], first: int
    ) -> tuple[list[list[str]], list[int], int]:
        """Split `lines`, taking more from `stream` only to finish the last record."""
        rows: list[list[str]] = []
        positions: list[int] = []
        done = 0
        while done < len(lines):
            start = done
            rest = (lines[index] for index in range(start, len(lines)))
            reader = csv.reader(
                chain(rest, _borrowed(stream, lines)),
                delimiter=self.separator,
                skipinitialspace=self.spaced,
                strict=True,
            )
            try:
                for row in reader:
                    if self.blank_rows or (row and lines[done].strip(" \r\n")):
                        rows.append(row)
                        positions.append(first + done)
                    done = start + reader.line_num
                    if done >= len(lines):
                        break
                else:
                    break
            except csv.Error as error:
                rows.append(self._mend_quotes(lines[done], first + done, error))
                positions.append(first + done)
                done += 1
        return rows, positions, first + done

    def _mend_quotes(self, line: str, position: int, error: csv.Error) -> list[str]:
        # Many programs write tab-separated text with no quoting, so a cell may open with a quote.
        cells = line.rstrip("\r\n").split(self.separator)
        if self.separator == "\t" and len(cells) == self.width:
            return cells
        if "expected after" in str(error):
            problem = "a quoted cell has more text after its closing quote, or is never closed"
        else:
            problem = f"a quote is not closed within {MAX_CELL_LENGTH:,} characters or the file"
        raise self.table.error(
            f'{problem}: {shown(line.strip())}. Close it, and write a quote inside a cell as "".',
            position,
        )

    def _fit(self, row: list[str], position: int) -> list[str]:
        used = extent(row)
        if used > self.width:
            raise self.table.error(
                f"the row has {used} cells but the header has {self.width}; the first extra one is "
                f"{shown(next(cell for cell in row[self.width :] if cell.strip()))}. Put quotes "
                f"around a cell that holds {self.separator!r}, name every column in the header, "
                f"or give {option('separator')}.",
                position,
            )
        if used and len(row) < self.width:
            raise self.table.error(
                f"the row has {len(row)} of the header's {self.width} cells: "
                f"{shown(self.separator.join(row))}. Add a {self.separator!r} for each empty cell, "
                "put quotes around a cell that holds a line break, or remove the line.",
                position,
            )
        return (row + [""] * self.width)[: self.width]

    def _without_headers(self, batch: Batch, repeats: list[int]) -> Batch:
        """Drop the copies of the header that joining several files leaves behind."""
        if self.width < 2:
            return batch
        same = pl.repeat(True, len(batch), eager=True)
        for (_, column), name in zip(batch.columns(), self.header, strict=True):
            same &= column.is_in([name, "\ufeff" + name, f'\ufeff"{name}"']).fill_null(not name)
            if not same.any():
                return batch
        repeats.extend(batch.positions[same.to_numpy()].tolist())
        return batch.filter(~same)


def _borrowed(stream: IO[str], lines: list[str]) -> Iterator[str]:
    """Yield further lines for a record that is still open, and keep them in `lines`."""
    length = 0
    while length <= MAX_CELL_LENGTH and (line := stream.readline()):
        lines.append(line)
        length += len(line)
        yield line


def _regular_records(
    data: NDArray[np.uint8], separator: int, width: int
) -> NDArray[np.int64] | None:
    """Count the lines before each record and the end, if all are well quoted and `width` wide."""
    quotes = np.flatnonzero(data == _QUOTE)
    if len(quotes) % 2 or (data[np.flatnonzero(data == _RETURN) + 1] != _NEWLINE).any():
        return None
    # The byte "before" the first is the last, a line end.
    before, after = data[quotes[0::2] - 1], data[quotes[1::2] + 1]
    if not (
        np.isin(before, [separator, _NEWLINE, _QUOTE]).all()
        and np.isin(after, [separator, _NEWLINE, _RETURN, _QUOTE]).all()
    ):
        return None
    newlines = np.flatnonzero(data == _NEWLINE)
    separators = np.flatnonzero(data == separator)
    closing = np.arange(len(newlines))
    if len(quotes):
        separators = separators[np.searchsorted(quotes, separators) % 2 == 0]
        closing = closing[np.searchsorted(quotes, newlines) % 2 == 0]
    if len(separators) != (width - 1) * len(closing):
        return None
    # So each record has its share, if that lies between its own end and the one before.
    shares, ends = separators.reshape(len(closing), width - 1), newlines[closing, None]
    if (shares[:, -1:] > ends).any() or (shares[1:, :1] < ends[:-1]).any():
        return None
    return np.concatenate([[0], closing + 1]).astype(np.int64)
