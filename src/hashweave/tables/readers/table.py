"""What every table reader returns, and the limits that they all keep."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hashweave._system.batches import BATCH_BYTES, BATCH_ROWS
from hashweave.errors import FileError, HashweaveError, InputError, check_integer

MAX_COLUMNS = 2_000
MAX_CELL_LENGTH = 1_000_000
MAX_LINE_LENGTH = 32_000_000

_UNIT = re.compile(r"\D{1,10}")
_DIGITS = re.compile(r"[-+]?[\d.,]+")
_TOTAL = re.compile(r"(?i)((grand |sub-?)?totals?|totale|sum|summe|gesamt|итого|合计|合計):?")


@dataclass(frozen=True)
class Batch:
    """Rows of a table, with the 1-based line or row number at which each starts."""

    frame: pl.DataFrame
    positions: NDArray[np.int64]
    counted: NDArray[np.int64] | None = None
    """Set by `Table.batches`, unless the rows come from another table and have theirs."""
    unconverted: pl.DataFrame | None = None
    """The columns to which a Parquet file gives other types than `frame` has."""

    @property
    def numbers(self) -> NDArray[np.int64]:
        """Each row's number among the table's rows, from 1. Empty rows count."""
        assert self.counted is not None
        return self.counted

    def __len__(self) -> int:
        return len(self.positions)

    def columns(self) -> Iterator[tuple[str, pl.Series]]:
        """Yield each name with its nameless column: Polars takes * or ^a$ for a pattern."""
        return ((column.name, column.alias("")) for column in self.frame)

    def slice(self, start: int, length: int) -> "Batch":
        return self._some(lambda own: own.slice(start, length), slice(start, start + length))

    def filter(self, keep: pl.Series) -> "Batch":
        return self._some(lambda own: own.filter(keep), keep.to_numpy())

    def take(self, places: list[int]) -> "Batch":
        return self._some(lambda own: own[places], places)

    def renamed(self, names: list[str]) -> "Batch":
        new = dict(zip(self.frame.columns, names, strict=True))
        return self._some(
            lambda own: pl.DataFrame([c.alias(new[c.name]) for c in own]), slice(None)
        )

    def compact(self) -> "Batch":
        """A copy, for text that was picked still points into the buffers of all the rows."""
        oldest = pl.CompatLevel.oldest()
        return self._some(
            lambda own: pl.read_ipc(own.write_ipc(None, compat_level=oldest).getvalue()),
            slice(None),
        )

    def _some(self, change: Callable[[pl.DataFrame], pl.DataFrame], chosen: Any) -> "Batch":
        counted = None if self.counted is None else self.counted[chosen]
        unconverted = None if self.unconverted is None else change(self.unconverted)
        return Batch(change(self.frame), self.positions[chosen], counted, unconverted)


class Table:
    """Rows under named columns, which can be read in batches any number of times.

    `notes` says what was decided or skipped. It can grow during the first pass over the batches.
    """

    def __init__(self, name: str, path: Path | None = None, *, unit: str = "row") -> None:
        self.name = name
        self.path = path
        self.unit = unit
        self.columns: list[str] = []
        self.estimated_rows: int | None = None
        self.n_rows = 0
        """The number of rows, empty ones included, once a pass has come to its end."""
        self.notes: list[str] = []
        # A reader sets this. It may yield pieces of any length that fit in memory.
        self.pieces: Callable[[], Iterable[Batch]] = tuple
        self.lacking: Callable[[], Mapping[str, NDArray[np.int64]]] = dict
        """By column, the positions of the records that do not name it, as a dict need not."""

    def derived(self, columns: Iterable[str], pieces: Callable[[], Iterable[Batch]]) -> "Table":
        """A table that is made of this one's batches, and shares its name and its notes."""
        other = copy(self)
        other.columns, other.pieces = list(columns), pieces
        return other

    def locate(self, position: int) -> str:
        """Say where a row is, for a message."""
        place = f"{self.unit} {position}"
        return f"{self.name}, {place}" if self.path else place

    def batches(self, size: int = BATCH_ROWS) -> Iterator[Batch]:
        """Yield the rows in order, at most `size` at a time and fewer where cells are long.

        Rows in which every cell is empty are left out, and no batch is empty.
        """
        size = check_integer("size", size, 1)
        last, done = None, 0
        for piece in self.pieces():
            self._check_cells(piece)
            if piece.counted is None:
                piece = replace(piece, counted=np.arange(done + 1, done + len(piece) + 1))
            done = int(piece.numbers[-1]) if len(piece) else done
            for batch in _cut(_without_empty_rows(piece), size):
                if last is None:
                    self._note_units(batch)
                last = batch
                yield batch
        self.n_rows = self.estimated_rows = done
        if last is not None:
            self._note_totals(last)

    def note(self, text: str) -> None:
        """Keep a remark for the user, once however often the table is read."""
        line = f"{self.name}: {text}"
        if line not in self.notes:
            self.notes.append(line)

    def error(self, problem: str, position: int | None = None) -> HashweaveError:
        """Build the error for a fault in this table."""
        where = self.name if position is None else self.locate(position)
        return (FileError if self.path else InputError)(f"{where}: {problem}")

    @contextmanager
    def reporting(self, kind: str, remedy: str) -> Iterator[None]:
        """Name the file in a parser's failure, which may be of a dozen types."""
        try:
            yield
        except (HashweaveError, MemoryError):
            raise
        except (Exception, pl.exceptions.PanicException) as error:
            reason = str(error).partition("\n")[0]
            raise self.error(f"not a readable {kind} ({reason}). {remedy}") from error

    def check_width(self, count: int) -> None:
        if count > MAX_COLUMNS:
            raise self.error(
                f"there are {count:,} columns or more, and the limit is {MAX_COLUMNS:,}. "
                "Drop some, or put the numbers of a vector in one list column."
            )

    def long_cell(self, position: int, column: str | None = None) -> HashweaveError:
        cell = "a cell" if column is None else f"the cell in column {column!r}"
        return self.error(
            f"{cell} is longer than the limit of {MAX_CELL_LENGTH:,} characters. "
            "Shorten it, or split it over several records.",
            position,
        )

    def _note_units(self, first: Batch) -> None:
        if self.path is None or len(first) < 2:
            return
        top, below = first.frame.head(2).rows()
        cells = [(cell, under) for cell, under in zip(top, below, strict=True) if cell is not None]
        if top[0] is None and all(
            _UNIT.fullmatch(str(cell)) and _DIGITS.fullmatch(str(under or 0))
            for cell, under in cells
        ):
            self._note_kept(first.positions[0], "units")

    def _note_totals(self, last: Batch) -> None:
        label = next((cell for cell in last.frame.row(-1) if cell is not None), None)
        if self.path is not None and isinstance(label, str) and _TOTAL.fullmatch(label.strip()):
            self._note_kept(last.positions[-1], "totals")

    def _note_kept(self, position: int, what: str) -> None:
        self.note(
            f"{self.unit} {position} looks like a row of {what}. It is read as a record: "
            "remove it if it is none."
        )

    def _check_cells(self, batch: Batch) -> None:
        for name, column in batch.columns():
            if column.dtype == pl.String:
                if not (column.str.len_bytes() > MAX_CELL_LENGTH).any():
                    continue
                lengths = column.str.len_chars()
            elif column.dtype == pl.List(pl.String):
                lengths = column.list.join(" ").str.len_chars()
            elif column.dtype == pl.List:
                lengths = column.list.len()
            else:
                continue
            over = (lengths > MAX_CELL_LENGTH).arg_true()
            if len(over):
                raise self.long_cell(int(batch.positions[over[0]]), name)


def _without_empty_rows(batch: Batch) -> Batch:
    empty = pl.repeat(True, len(batch), eager=True)
    for _, column in batch.columns():
        blank = column.is_null()
        if column.dtype == pl.String:
            blank = (column.str.strip_chars() == "").fill_null(True)
        empty &= blank
        if not empty.any():
            return batch
    return batch.filter(~empty)


def _cut(batch: Batch, size: int) -> Iterator[Batch]:
    if len(batch) > size:
        for start in range(0, len(batch), size):
            yield from _cut(batch.slice(start, size), size)
    elif len(batch) > 1 and batch.frame.estimated_size() > BATCH_BYTES:
        yield from _cut(batch, (len(batch) + 1) // 2)
    elif len(batch):
        yield batch
