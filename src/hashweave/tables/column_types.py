"""Choosing how each column of a table is stored and returned."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import polars as pl

from hashweave._system.reports import warn
from hashweave.errors import InputError, option, shown
from hashweave.tables.cells.dates import DateStyle, infer_date_style, readings
from hashweave.tables.cells.numbers import NumberStyle, infer_number_style
from hashweave.tables.cells.placeholders import USUAL
from hashweave.tables.cells.text import holds_matrices, id_texts, without_missing
from hashweave.tables.images import name_images
from hashweave.tables.names import looks_like_code
from hashweave.tables.readers import Table
from hashweave.tables.record_reader import (
    EXACT_IN_VECTOR,
    RecordReader,
    parse_vector,
    parse_vectors,
)
from hashweave.tables.schema import Column, Schema

MAX_STORED_COLUMNS = 990
"""SQLite takes 2,000 columns, and a column of numbers needs two."""
_MOST_CELLS = 2 * MAX_STORED_COLUMNS + 10

_TYPING_ROWS = 10_000
_VECTOR_TEXT = r"^\s*\[[-+0-9.eE\s]+([,\s][-+0-9.eE\s]+)+\]\s*$"
_VECTOR_LIST_TEXT = r"^\s*\[\s*\[[-+0-9.eE\s,\[\]]+\]\s*\]\s*$"
_LEAST_LISTED_WIDTH = 4
"""A list of narrower vectors is more likely a line or an outline."""


class KindChoices(Protocol):
    """What the user said of the columns, as far as it bears on their types."""

    @property
    def kinds(self) -> Mapping[str, str]: ...
    def asks_for(self, column: str) -> bool: ...
    def asked_kind(self, column: str) -> Any:
        """The kind that was named for it, which has `cells` and `reads_dates`, or None."""


def check_table(table: Table) -> None:
    if len(table.columns) > MAX_STORED_COLUMNS:
        raise table.error(
            f"there are {len(table.columns):,} columns, and a collection holds at most "
            f"{MAX_STORED_COLUMNS}. Drop some, or put the numbers of a vector in one list column."
        )


def infer_reader(
    table: Table,
    sample: pl.DataFrame,
    id_column: str | None,
    asked: KindChoices,
    attached: Collection[str] = (),
    decimal: str | None = None,
) -> RecordReader:
    """A reader of the table, with the schema that a sample of its rows suggests."""
    id_is_source = id_column is not None and (
        asked.asks_for(id_column) or sample.width == 1 or name_images(sample[id_column].head(200))
    )
    names = [name for name in sample.columns if name != id_column or id_is_source]
    columns = []
    for number, name in enumerate(names):
        present = without_missing(sample[name].alias("")).drop_nulls()
        some = present.gather_every(len(present) // _TYPING_ROWS + 1)
        column = _typed(Column(name, number, "text"), some, asked, decimal)
        column = replace(column, dates=_date_style(column, some, asked))
        columns.append(replace(column, shown=name != id_column and name not in attached))
    return RecordReader(Schema(id_column, within_limit(columns)), table, decimal, settled=True)


def within_limit(columns: Sequence[Column], before: Sequence[Column] = ()) -> tuple[Column, ...]:
    """A number that is a date, as 19510302 is, needs a third cell. With no room it is a number."""
    spare, found = _MOST_CELLS - sum(len(one.stored) for one in (*before, *columns)), []
    for column in reversed(columns):
        if spare < 0 and column.style and column.dates:
            column, spare = replace(column, dates=None), spare + 1
            warn(f"With so many columns, filters take {column.name!r} for numbers, and not dates.")
        found.append(column)
    if spare < 0:
        raise InputError("There is no room for more columns. Build the collection again.")
    return tuple(reversed(found))


def _typed(column: Column, values: pl.Series, asked: KindChoices, decimal: str | None) -> Column:
    is_free, kind = column.name not in asked.kinds, asked.asked_kind(column.name)
    needed = kind and kind.cells
    if values.dtype == pl.Binary:
        return replace(column, type="sparse")
    if values.dtype == pl.Boolean or (is_free and _spells_booleans(values)):
        return replace(column, type="boolean")
    listed = needed == "vector list" or _lists_vectors(values)
    if (kind is None or needed in ("vector", "vector list")) and (
        width := _vector_width(column.name, values, forced=kind is not None, listed=listed)
    ):
        largest = _largest_integer(values)
        if largest is None or largest < EXACT_IN_VECTOR or kind:
            is_whole = largest is not None and largest < EXACT_IN_VECTOR
            return replace(column, type="vector", width=width, whole=is_whole, listed=listed)
    if holds_matrices(values.dtype):
        return column
    if values.dtype.is_nested():
        return replace(column, type="list")
    values = without_missing(values, USUAL).drop_nulls()
    style = infer_number_style(values, decimal=decimal)
    if style is None and needed == "number":
        style = NumberStyle(decimal or ".")
    if style is None:
        return column
    if style.ambiguous:
        mark = "decimal comma" if style.decimal == "," else "decimal point"
        warn(
            f"Column {column.name!r} has numbers such as {shown(style.ambiguous)}, which can be "
            f"read in two ways. They are read with a {mark}: choose with {option('decimal')}."
        )
    is_text = looks_like_code(column.name) if is_free else bool(kind) and needed != "number"
    type = "text" if is_text else "integer"
    if values.dtype.is_numeric():
        type = "number" if values.dtype.is_float() else "integer"
    elif not is_text and values.str.contains(f"[{style.decimal}][0-9]").any():
        type = "number"
    return replace(column, type=type, style=replace(style, ambiguous=None))


def _date_style(column: Column, values: pl.Series, asked: KindChoices) -> DateStyle | None:
    if column.type not in ("text", "integer", "number"):
        return None
    texts = id_texts(without_missing(values, USUAL)).drop_nulls().str.strip_chars().to_list()
    style, kind = infer_date_style(texts), asked.asked_kind(column.name)
    if style is None and kind and kind.reads_dates and any(map(readings, texts)):
        return DateStyle().fitted_to(texts)
    return style


def _spells_booleans(values: pl.Series) -> bool:
    if values.dtype != pl.String or not len(values):
        return False
    return bool(values.str.contains(r"^\s*(?i:true|false)\s*$").all())


def _largest_integer(vectors: pl.Series) -> int | None:
    """In size. None unless they are all given as integers."""
    if vectors.dtype == pl.String and not vectors.str.contains("[.eE]").any():
        vectors = vectors.str.extract_all("[0-9]+").cast(pl.List(pl.Float64))
    elif not (isinstance(vectors.dtype, pl.List) and vectors.dtype.inner.is_integer()):
        return None
    ends = vectors.list.max().drop_nulls().to_list() + vectors.list.min().drop_nulls().to_list()
    return int(max(map(abs, ends), default=0))


def _lists_vectors(values: pl.Series) -> bool:
    if values.dtype != pl.String:
        return holds_matrices(values.dtype)
    values = values.head(200)
    lists = values.str.contains(_VECTOR_LIST_TEXT)
    return lists.any() and (lists | values.str.contains(rf"{_VECTOR_TEXT}|^\s*\[\s*\]\s*$")).all()


def _vector_width(name: str, values: pl.Series, *, forced: bool, listed: bool) -> int:
    """The usual length of the column's vectors, or 0 if it holds something else."""
    values, dtype = values.head(200), values.dtype
    typed = isinstance(dtype, pl.List) and dtype.inner.is_numeric()
    spelled = dtype == pl.String and values.str.contains(_VECTOR_TEXT).all()
    if not (len(values) and (forced or listed or typed or spelled)):
        return 0
    try:
        if listed:
            vectors = [v for cell in map(parse_vectors, values.to_list()) for v in cell or ()]
        else:
            vectors = [v for v in map(parse_vector, values.to_list()) if v is not None]
    except ValueError as error:
        if not forced:
            return 0
        raise InputError(f"Column {name!r} does not hold vectors: {error}.") from None
    if not vectors:
        return 0
    width, count = Counter(map(len, vectors)).most_common(1)[0]
    if listed and width < _LEAST_LISTED_WIDTH and not forced:
        return 0
    # Whole numbers in lists of varying length are more likely ids of tags.
    whole = all((vector == np.floor(vector)).all() for vector in vectors)
    return width if forced or count >= (1 if whole else 0.9) * len(vectors) else 0
