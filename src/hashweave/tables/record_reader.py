"""Turning a table's batches into records of a given schema, whatever types the table has."""

import json
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from hashweave.errors import InputError, option, shown
from hashweave.tables.cells import vector_lists
from hashweave.tables.cells.numbers import EXACT_IN_FLOAT, NumberStyle, infer_number_style
from hashweave.tables.cells.placeholders import is_placeholder
from hashweave.tables.cells.text import as_text, holds_matrices, id_texts, without_missing
from hashweave.tables.date_reader import DateReader
from hashweave.tables.names import find_column
from hashweave.tables.readers import Batch, Table
from hashweave.tables.records import Records
from hashweave.tables.remarks import RowWarnings
from hashweave.tables.schema import Cells, Column, Schema

EXACT_IN_VECTOR = 2**24
_AS_TYPED = r"^\s*(0[0-9]|\+[0-9]{7}|[0-9]{2,}E[0-9]+$)"
"""What a number would lose: a zero in front, a telephone number's plus, or a code's letter."""
_TWO_READINGS = r"[0-9][.,][0-9]{3}([^0-9]|$)"
_BOOLEANS = dict.fromkeys(["true", "yes"], 1) | dict.fromkeys(["false", "no"], 0)
_BETWEEN_VECTORS = re.compile(r"\]\s*,?\s*\[")
_NUMERAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def parse_vector(value: Any) -> np.ndarray | None:
    """Read a list of numbers, or text such as `[0.1, 2]` or `0.1 2`. Raises ValueError."""
    if isinstance(value, str):
        value = re.split(r"[\s,;|]+", text.strip("[]() \n")) if (text := as_text(value)) else None
    if value is None:
        return None
    with np.errstate(over="ignore"):
        vector = np.array(value, np.float64, ndmin=1).astype("<f4")
    return None if np.isnan(vector).all() else vector


def parse_vectors(value: Any) -> list[np.ndarray] | None:
    """Read a list of vectors, or one, or text such as `[[0.1, 2], [3, 4]]`. Raises ValueError."""
    if isinstance(value, str):
        if not (text := as_text(value)):
            return None
        value = [part for part in _BETWEEN_VECTORS.split(text) if part.strip("[] \n")]
    elif not isinstance(value, list) or not all(isinstance(x, list | None) for x in value):
        value = [value]
    return [vector for vector in map(parse_vector, value) if vector is not None]


class RecordReader:
    """Turns one table's batches into `Records`. `schema` widens where numbers meet other values."""

    def __init__(
        self,
        schema: Schema,
        table: Table,
        decimal: str | None = None,
        *,
        settled: bool = False,
        as_typed: Collection[str] = (),
    ) -> None:
        if decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
        self.schema, self.table, self.decimal = schema, table, decimal
        self.remarks = RowWarnings(table)
        self.settled = settled
        """Whether the schema's decimal marks were inferred from this very table."""
        self._as_typed = as_typed
        """The columns whose sources can use a value that is no number."""
        self.dates = DateReader(table, self.remarks)
        self.headings: dict[str, str] = {}
        """The table's name for each of the schema's columns that it has."""
        for heading in table.columns:
            name = find_column(heading, schema.names)
            if name is not None and (name == heading or name not in table.columns):
                self.headings.setdefault(name, heading)
        self.unknown = [name for name in table.columns if name not in self.headings.values()]

    def keep(self, columns: Collection[str]) -> None:
        """Read only these columns from now on."""
        self.headings = {name: self.headings[name] for name in self.headings if name in columns}

    def ids(self, batch: Batch) -> list[str] | None:
        """The batch's ids, or None if the table has no column of them."""
        if self.schema.id_name not in self.headings:
            return None
        heading = self.headings[self.schema.id_name]
        ids = id_texts(batch.frame[heading].alias(""))
        empty = (ids.str.strip_chars() == "").fill_null(True).arg_true()
        if len(empty):
            raise self.table.error(
                f"the id in column {heading!r} is empty. Give the row an id, or remove it.",
                batch.positions[empty[0]],
            )
        return ids.to_list()

    def records(self, batch: Batch, ids: Sequence[str] | None = None) -> Records:
        cells: Cells = {}
        for column in self.schema.columns:
            if column.name in self.headings:
                series = batch.frame[self.headings[column.name]].alias("")
                if column.style:
                    given, parsed = self._numbers(column, series, batch.positions)
                    cells[column.given], cells[column.parsed] = given, parsed
                else:
                    cells[column.given] = self._others(column, series, batch.positions)
                if column.whole:
                    self._check_whole(column, cells[column.given], batch.positions)
                if column.dates:
                    heading = self.headings[column.name]
                    cells[column.dated] = self.dates.read(heading, column.dates, batch)
        folder = self.table.path and self.table.path.parent
        return Records(len(batch), ids, cells, {}, folder, batch.positions, batch.counted)

    def _numbers(self, column: Column, series: pl.Series, positions: Any) -> tuple[list, list]:
        nothing = [None] * len(series)
        if series.dtype.is_integer():
            return nothing, series.to_list()
        if series.dtype.is_float():
            # By way of text, a float32 0.1 does not become 0.10000000149.
            numbers = series.cast(pl.String).cast(pl.Float64)
            self._widen_for(column, numbers)
            return nothing, numbers.to_list()
        text = _texts(series)
        whole = text.cast(pl.Int64, strict=False)
        if whole.cast(pl.String).equals(text):
            return nothing, whole.to_list()
        present = without_missing(text)
        numbers = self._style(column, present).parse(present)
        # A float would change the last digits of a long whole number, so such a one stays text.
        lossy = (numbers.abs() >= EXACT_IN_FLOAT) & ~present.str.contains("[eE]")
        numbers = numbers.scatter(lossy.arg_true(), None)
        self._widen_for(column, numbers)
        if text.str.contains(_AS_TYPED).any():
            self._widen(column, "text")
        for place in (numbers.is_null() & present.is_not_null()).arg_true():
            problem = (
                f"column {column.name!r} has values that are not numbers, and count as missing"
            )
            if column.name not in self._as_typed and not is_placeholder(text[place]):
                self.remarks.add(problem, positions[place], shown(text[place]))
            self._widen(column, "text")
        return text.to_list(), numbers.to_list()

    def _style(self, column: Column, text: pl.Series) -> NumberStyle:
        """The column's style, with this table's decimal mark where the table shows it."""
        assert column.style is not None
        decimal = self.decimal
        if not (decimal or self.settled) and text.str.contains(_TWO_READINGS).any():
            own = infer_number_style(text)
            decimal = own.decimal if own and not own.ambiguous else None
        return replace(column.style, decimal=decimal or column.style.decimal)

    def _widen_for(self, column: Column, numbers: pl.Series) -> None:
        values = numbers.drop_nulls().to_numpy()
        if ((values != np.floor(values)) | (np.abs(values) >= EXACT_IN_FLOAT)).any():
            self._widen(column, "number")

    def _widen(self, column: Column, type: str) -> None:
        current = self.schema.by_name[column.name]
        if (wider := current.widened(type)) != current:
            columns = tuple(wider if other is current else other for other in self.schema.columns)
            self.schema = replace(self.schema, columns=columns)

    def _check_whole(self, column: Column, vectors: Sequence[bytes | None], positions: Any) -> None:
        rows, places = column.vectors(vectors)
        for place in places[(np.abs(rows) >= EXACT_IN_VECTOR).any(axis=1)]:
            raise self.table.error(
                f"column {column.name!r} holds vectors, which would round a whole number from "
                f"{EXACT_IN_VECTOR:,} on. Build with {option('kinds', {column.name: 'tags'})}.",
                positions[place],
            )
        if (rows != np.rint(rows)).any():
            self._widen(column, "number")

    def _others(self, column: Column, series: pl.Series, positions: Any) -> list[Any]:
        if column.type == "text":
            return _texts(series).to_list()
        if column.cells == "vector" and (whole := _whole_vectors(series, column.width)):
            return whole
        cells = []
        for value, position in zip(series.to_list(), positions, strict=True):
            try:
                cells.append(None if value is None else _CONVERTERS[column.cells](value, column))
            except (ValueError, TypeError) as error:
                problem = f"column {column.name!r} cannot take {shown(value)}: {error}."
                raise self.table.error(problem, position) from None
        return cells


def _texts(series: pl.Series) -> pl.Series:
    if series.dtype.is_nested() and not holds_matrices(series.dtype):
        return pl.Series([as_text(value) or None for value in series.to_list()], dtype=pl.String)
    return id_texts(series)


def _whole_vectors(series: pl.Series, width: int) -> list[bytes] | None:
    """The quick way, for a batch in which every vector is there and in order."""
    if not isinstance(series.dtype, pl.List) or not series.dtype.inner.is_numeric():
        return None
    if series.has_nulls() or (series.list.len() != width).any():
        return None
    rows = series.cast(pl.Array(pl.Float32, width)).to_numpy().astype("<f4", copy=False)
    return [row.tobytes() for row in rows] if np.isfinite(rows).all() else None


def _vector_cell(value: Any, column: Column) -> bytes | None:
    vector = parse_vector(value)
    return None if vector is None else _checked(vector, column).tobytes()


def _vector_list_cell(value: Any, column: Column) -> bytes | None:
    if (vectors := parse_vectors(value)) is None:
        return None
    rows = np.array([_checked(vector, column) for vector in vectors], "<f4")
    return vector_lists.packed(rows.reshape(-1, column.width))


def _checked(vector: np.ndarray, column: Column) -> np.ndarray:
    if vector.ndim > 1:
        raise ValueError("it is a list of vectors, where one is expected")
    if vector.shape != (column.width,):
        raise ValueError(f"it has {vector.size:,} numbers, and the others have {column.width:,}")
    if not np.isfinite(vector).all():
        raise ValueError("it holds NaN or infinity. Fill the value in, or leave the vector out")
    return vector


def _list_cell(value: Any, column: Column) -> str | None:
    if not isinstance(value, list):
        text = as_text(value)
        if not text:
            return None
        items = text.strip("[]") if text[0] + text[-1] == "[]" else text
        value = list(filter(None, (item.strip(" \"'") for item in re.split("[|;,]", items))))
    return json.dumps(value, ensure_ascii=False)


def _boolean_cell(value: Any, column: Column) -> int | str | None:
    text = as_text(value)
    if _NUMERAL.fullmatch(text):  # SQLite would store it as a number, and give that back.
        return int(float(text) != 0)
    return _BOOLEANS.get(text.lower(), text or None)


def _sparse_cell(value: Any, column: Column) -> bytes:
    if not isinstance(value, bytes):
        raise ValueError("it holds rows of a sparse matrix, which come as a view")
    return value


_CONVERTERS: dict[str, Callable[[Any, Column], Any]] = {
    "vector": _vector_cell,
    "vector list": _vector_list_cell,
    "list": _list_cell,
    "boolean": _boolean_cell,
    "sparse": _sparse_cell,
}
