"""Equal values, however they are spelt."""

import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import polars as pl

from hashweave.errors import InputError
from hashweave.features.kinds.code import Code
from hashweave.features.text.words import as_label
from hashweave.tables.cells.dates import infer_date_style
from hashweave.tables.cells.numbers import EXACT_IN_FLOAT, infer_number_style
from hashweave.tables.cells.placeholders import Placeholders
from hashweave.tables.cells.text import id_texts
from hashweave.tables.names import looks_like_code
from hashweave.views import Array

_PUNCTUATION = re.compile(r"(?<=[^\W\d])([.,'’ ]+|-(?=[^\W\d]))")
"""That which means nothing after a letter. A- is not A, and 2.5 is not 25."""


def by_label(column: pl.Series) -> Array:
    """A number for each value, whatever its case and accents, and -1 for a missing one."""
    return _numbered([_texts(column)], lambda texts: map(as_label, texts))


def by_value(columns: Sequence[pl.Series], kind: str | None) -> Array:
    """A number for each value of these columns, the same for any spelling of a date or code.

    `kind` is that of their source, if they are one.
    """
    read = list(map(_texts, columns))
    is_code = kind == Code.kind or looks_like_code(columns[0].name)
    code = Code().fit([text for _, own in read for text in own.values()]) if is_code else None
    return _numbered(read, lambda texts: _spellings(texts, code))


def in_order(column: pl.Series, tables: pl.Series | None) -> Array:
    """The rank of each date or number, and 0 for none. Each table may write them in its own way."""
    texts = id_texts(column.alias("")).fill_null("")
    dates, numbers = texts.clear(len(texts)), pl.Series(dtype=pl.Float64).clear(len(texts))
    groups = (
        [texts.is_not_null()] if tables is None else [tables == name for name in tables.unique()]
    )
    for rows in (group.arg_true() for group in groups):
        cells, distinct = _texts(texts.gather(rows))
        if style := infer_date_style(list(filter(None, distinct.values()))):
            read = {cell: style.iso(text) for cell, text in distinct.items()}
            dates.scatter(rows, pl.Series([read[cell] for cell in cells], dtype=pl.String))
        elif any(distinct.values()):
            own = pl.Series([distinct[cell] or None for cell in cells], dtype=pl.String)
            if not (written := infer_number_style(own.drop_nulls())):
                raise InputError(f"Column {column.name!r} holds neither dates nor numbers.")
            numbers.scatter(rows, written.parse(own))
    if dates.count() and numbers.count():
        raise InputError(f"Column {column.name!r} has dates in one table, and numbers in another.")
    return (
        (dates if dates.count() else numbers).rank("dense").fill_null(0).to_numpy().astype(np.int64)
    )


def _texts(column: pl.Series) -> tuple[list[str], dict[str, str]]:
    """The cells, and for each distinct one its text, which is empty for a placeholder."""
    texts = id_texts(column.alias("")).fill_null("").to_list()
    distinct = list(dict.fromkeys(texts))
    return texts, dict(zip(distinct, Placeholders.of(texts).texts(distinct), strict=True))


def _spellings(texts: list[str], code: Code | None) -> list[str]:
    """A text that is no value of its column's sort stays a label."""
    column, found = pl.Series(texts, dtype=pl.String), list[str | None]([None] * len(texts))
    if code:
        found = [
            text.strip()
            for text in code.spelling([text.removesuffix(".0") for text in texts]).folded.split(
                "\0"
            )[:-1]
        ]
    elif dates := infer_date_style(list(filter(None, texts))):
        found = [iso and iso.removesuffix(" 00:00:00") for iso in map(dates.iso, texts)]
    elif style := infer_number_style(column):
        numbers = style.parse(column).to_list()
        found = [None if n is None or abs(n) >= EXACT_IN_FLOAT else repr(n + 0.0) for n in numbers]
    labels = (_PUNCTUATION.sub("", label) or label for label in map(as_label, texts))
    return [own or label for own, label in zip(found, labels, strict=True)]


def _numbered(
    columns: Sequence[tuple[list[str], dict[str, str]]], spell: Callable[[list[str]], Iterable[str]]
) -> Array:
    """One number for the cells that `spell` spells alike, given each column's distinct texts."""
    numbers, found = {"": -1}, list[int]()
    for cells, texts in columns:
        spellings = dict(zip(texts, spell(list(texts.values())), strict=True))
        found += (numbers.setdefault(spellings[cell], len(numbers) - 1) for cell in cells)
    return np.array(found, np.int64)
