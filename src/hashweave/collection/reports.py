"""Telling the user what was left aside, and how far a long job has come."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from html import escape

import polars as pl

from hashweave.errors import visible
from hashweave.readers.tables import Batch, Table

Progress = Callable[[str, int, int | None], None]
"""Called with a stage's name, the rows done, and the rows in all if that is known."""

_NAMED_ROWS = 10
_LONGEST_LINE = 500
_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)


class CollectionWarning(UserWarning):
    """Some of the input was skipped, guessed at, or stored without being searchable."""


def no_progress(stage: str, done: int, total: int | None) -> None:
    pass


def counted(table: Table, stage: str, progress: Progress) -> Iterable[Batch]:
    done = 0
    for batch in table.batches():
        yield batch
        done += len(batch)
        progress(stage, done, table.estimated_rows)


def warn(text: str) -> None:
    if (notes := _notes.get()) is None:
        warnings.warn(visible(text), CollectionWarning, stacklevel=2)
    else:
        notes.append(text)


@contextmanager
def gathered() -> Iterator[list[str]]:
    """Collect this thread's warnings. Those of `warnings` belong to the whole process."""
    notes: list[str] = []
    before = _notes.set(notes)
    try:
        yield notes
    finally:
        _notes.reset(before)


def as_html(lines: Sequence[str], frame: pl.DataFrame) -> str:
    """Some sentences above a table, for a notebook. Polars escapes the table, and cuts it short."""
    cut = (line[:_LONGEST_LINE] + "..." * (len(line) > _LONGEST_LINE) for line in lines)
    text = "<br>".join(escape(visible(line)) for line in cut)
    return f"<div><p>{text}</p>{frame._repr_html_() if frame.height else ''}</div>"


class Remarks:
    """Gathers the rows of a table that share a problem, to report each problem once."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._counts: dict[str, int] = {}
        self._places: dict[str, list[str]] = {}

    def add(self, problem: str, position: object, detail: str = "") -> None:
        self._counts[problem] = self._counts.get(problem, 0) + 1
        places = self._places.setdefault(problem, [])
        if len(places) < _NAMED_ROWS:
            places.append(f"{self.table.unit} {position}" + (f" ({detail})" if detail else ""))

    def add_all(self, problem: str, positions: Iterable[object]) -> None:
        for position in positions:
            self.add(problem, position)

    def lines(self) -> list[str]:
        lines = list(self.table.notes)
        for problem, places in self._places.items():
            others = self._counts[problem] - len(places)
            listed = ", ".join(places) + (f" and {others:,} more" if others else "")
            lines.append(f"{self.table.name}: {problem}: {listed}.")
        return lines

    def warn(self) -> None:
        for line in self.lines():
            warn(line)
