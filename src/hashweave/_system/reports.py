"""Telling the user what was left aside, and how far a long job has come."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from html import escape

import polars as pl

from hashweave.errors import visible

Progress = Callable[[str, int, int | None], None]
"""Called with a stage's name, the rows done, and the rows in all if that is known."""

_LONGEST_LINE = 500
_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)


class CollectionWarning(UserWarning):
    """Some of the input was skipped, guessed at, or stored without being searchable."""


def no_progress(stage: str, done: int, total: int | None) -> None:
    pass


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
