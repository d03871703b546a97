"""A collection's columns: how each is stored, read and returned."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
import polars as pl

from hashweave._system.formats import read_fields, write_fields
from hashweave.tables.cells import vector_lists
from hashweave.tables.cells.dates import DateStyle
from hashweave.tables.cells.numbers import NumberStyle
from hashweave.tables.readers import MAX_CELL_LENGTH
from hashweave.views import Array

Cells = dict[str, Sequence[Any]]
"""Values by the name of their SQLite column. One that is left out is null throughout."""

_WIDENING = ("integer", "number", "text")
_STORED_COLUMN = ("name", "number", "type", "style", "width", "shown")
_STORED_FLAGS = ("whole", "listed")
"""Fields that are written only where they are true, and need version 3 of the format."""
_STORED_STYLE = ("decimal", "currency", "unit", "ambiguous", "points_group")
_STORED_DATES = ("order", "first_year")
_DTYPES = {"text": pl.String, "integer": pl.Int64, "number": pl.Float64, "boolean": pl.Boolean}
SPARSE_ENTRY = np.dtype([("column", "<u4"), ("value", "<f4")])


@dataclass(frozen=True)
class Column:
    """A user's column. In SQLite it goes by its number, so that its name may be anything."""

    name: str
    number: int
    type: str
    """How it is returned: text, integer, number, boolean, list, vector or sparse."""
    style: NumberStyle | None = None
    """Set where values are read as numbers, even if they are returned as text."""
    width: int = 0
    """The length of a vector."""
    shown: bool = True
    dates: DateStyle | None = None
    """Set where values are read as dates. They are still returned as they came."""
    whole: bool = False
    """Whether all its vectors hold whole numbers, and are returned as such."""
    listed: bool = False
    """Whether each of its cells holds a list of vectors, and not just one."""

    @cached_property
    def given(self) -> str:
        """The SQLite column of values as given; null where `parsed` says just the same."""
        return f"c{self.number}"

    @cached_property
    def parsed(self) -> str:
        """The SQLite column of values as numbers."""
        return f"n{self.number}"

    @cached_property
    def dated(self) -> str:
        """The SQLite column of dates with the year first; null where `given` says just that."""
        return f"d{self.number}"

    @cached_property
    def stored(self) -> list[str]:
        return [self.given, *[self.parsed] * bool(self.style), *[self.dated] * bool(self.dates)]

    @property
    def telling(self) -> list[str]:
        """The SQLite columns of which the first that is not null says which value a cell has."""
        both = [self.given, self.parsed if self.style else self.given]
        return both if self.type == "text" else both[::-1]

    @property
    def cells(self) -> str:
        """What a kind can make of the stored values."""
        return "number" if self.style else "vector list" if self.listed else self.type

    def plain_cells(self, value: Any) -> Cells | None:
        """The cells of one value that needs no reading, or None for any other."""
        if self.dates is None and self.style and type(value) in (int, float):
            return {self.given: [None], self.parsed: [value]} if abs(value) < 1e15 else None
        if self.cells == "vector" and type(value) is np.ndarray and value.shape == (self.width,):
            is_plain = value.dtype.kind == "f" and np.abs(value).max() < 1e30
            return {self.given: [value.astype("<f4").tobytes()]} if is_plain else None
        if self.dates is None and self.cells == "text" and type(value) is str:
            is_plain = len(value) <= MAX_CELL_LENGTH and value.isprintable()
            return {self.given: [value]} if is_plain else None
        return None

    def values(self, cells: Cells, *, as_typed: bool) -> Sequence[Any] | None:
        """Each row's value, or None if `cells` lacks the column."""
        given = cells.get(self.given)
        if given is None:
            return None
        if self.style:
            first, second = given, cells[self.parsed]
            if not any(given):
                return second
            if not as_typed:
                first, second = second, first
            return [b if a is None else a for a, b in zip(first, second, strict=True)]
        if self.type == "list":
            return [text and json.loads(text) for text in given]
        return given

    def vectors(self, cells: Sequence[bytes | None]) -> tuple[Array, Array]:
        """The vectors of these cells as one matrix, and for each vector the place of its cell."""
        if self.listed:
            return vector_lists.unpacked(cells, self.width)
        vectors = np.frombuffer(b"".join(filter(None, cells)), "<f4").reshape(-1, self.width)
        return vectors, np.flatnonzero([cell is not None for cell in cells])

    def as_dates(self, cells: Cells) -> Sequence[Any] | None:
        """The values as typed, but with the year first in those that were read as dates."""
        given, dated = self.values(cells, as_typed=True), cells.get(self.dated)
        return (
            given if not (given and dated) else [b or a for a, b in zip(given, dated, strict=True)]
        )

    def returned(self, cells: Cells) -> Sequence[Any]:
        """The values that users get back."""
        if self.type == "integer":
            return cells[self.parsed]
        if self.type == "number":
            return [value if value is None else float(value) for value in cells[self.parsed]]
        values = self.values(cells, as_typed=True) or []
        if self.type == "vector":
            item = np.int64 if self.whole else np.float32
            lists = (value and self.vectors([value])[0].astype(item).tolist() for value in values)
            return [own if self.listed else own and own[0] for own in lists]
        if self.type == "boolean":
            return [bool(value) if isinstance(value, int | float) else value for value in values]
        return (
            [value if value is None else str(value) for value in values] if self.style else values
        )

    def series(self, name: str, cells: Cells) -> pl.Series:
        item = pl.Int64 if self.whole else pl.Float32
        if self.cells == "vector" and cells[self.given] and all(cells[self.given]):
            return pl.Series(name, self.vectors(cells[self.given])[0]).cast(pl.List(item))
        values = self.returned(cells)
        if self.type == "boolean" and any(isinstance(value, str) for value in values):
            return pl.Series(name, [{True: "true", False: "false"}.get(v, v) for v in values])
        if self.type == "list" and any(values):
            return pl.Series(name, values, strict=False)
        inner = pl.List(item) if self.listed else item if self.type == "vector" else pl.String
        return pl.Series(name, values, dtype=_DTYPES.get(self.type) or pl.List(inner))

    def widened(self, type: str) -> "Column":
        """This column of numbers or of vectors, able to return values of `type` too."""
        if self.type == "vector":
            return replace(self, whole=False)
        return replace(self, type=max(self.type, type, key=_WIDENING.index))

    def to_json(self) -> dict[str, Any]:
        style = self.style and write_fields(self.style, *_STORED_STYLE)
        dates = {"dates": write_fields(self.dates, *_STORED_DATES)} if self.dates else {}
        return (
            write_fields(self, *_STORED_COLUMN)
            | {"style": style}
            | dates
            | write_fields(self, *(flag for flag in _STORED_FLAGS if getattr(self, flag)))
        )

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Column":
        optional = {"dates": None} | dict.fromkeys(_STORED_FLAGS, False)
        fields = read_fields({**optional, **saved}, *_STORED_COLUMN, *optional)
        if fields["style"]:
            fields["style"] = NumberStyle(**read_fields(fields["style"], *_STORED_STYLE))
        if fields["dates"]:
            fields["dates"] = DateStyle(**read_fields(fields["dates"], *_STORED_DATES))
        return cls(**fields)


@dataclass(frozen=True)
class Schema:
    id_column: str | None
    """None where the ids are row numbers."""
    columns: tuple[Column, ...]
    counts_rows: bool = False
    """Whether nobody named the column of ids, and it only numbers the rows."""

    @property
    def numbers_rows(self) -> bool:
        """Whether the ids are row numbers, which another table has too."""
        return self.id_column is None or self.counts_rows

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @property
    def id_name(self) -> str | None:
        """The name under which records give their ids."""
        if self.id_column is None and "id" not in self.by_name:
            return "id"
        return self.id_column

    @property
    def names(self) -> list[str]:
        own = self.id_name is not None and self.id_name not in self.by_name
        return [str(self.id_name), *self.by_name] if own else list(self.by_name)

    @cached_property
    def shown(self) -> list[Column]:
        return [column for column in self.columns if column.shown]

    @property
    def format_version(self) -> int:
        """The lowest version of a file or a manifest that can hold it."""
        if self.counts_rows or any(column.whole or column.listed for column in self.columns):
            return 3
        return 2 if any(column.dates for column in self.columns) else 1

    def to_json(self) -> dict[str, Any]:
        found = {"id_column": self.id_column, "columns": [c.to_json() for c in self.columns]}
        return found | write_fields(self, *["counts_rows"] * self.counts_rows)

    def to_bytes(self) -> bytes:
        return json.dumps(self.to_json()).encode()

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Schema":
        fields = read_fields({"counts_rows": False, **saved}, "id_column", "columns", "counts_rows")
        fields["columns"] = tuple(map(Column.from_json, fields["columns"]))
        return cls(**fields)


def widest(schemas: Iterable[Schema]) -> Schema:
    """One shard may have met a fraction in a column in which the others hold whole numbers."""

    def wider(first: Schema, second: Schema) -> Schema:
        pairs = zip(first.columns, second.columns, strict=True)
        return replace(first, columns=tuple(a.widened(b.type) if a != b else a for a, b in pairs))

    return reduce(wider, schemas)


def stored_names(columns: Iterable[Column]) -> list[str]:
    return list(dict.fromkeys(name for column in columns for name in column.stored))
