"""Columns of Python values, as JSON, dicts and pandas hold them, turned into Polars columns."""

import json
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from hashweave.tables.cells.numbers import EXACT_IN_FLOAT

_NONE = type(None)
_PLAIN = {_NONE, bool, int, float, str}
_SEQUENCES = (list, tuple, set, frozenset, np.ndarray)
_MISSING_TYPES = {"NAType", "NaTType"}


class _WideInteger:
    """Stands for integers that fit in 64 bits but not in a float."""


def plain(values: list[Any]) -> list[Any]:
    """Replace NumPy's and pandas' values by Python's, and every mark of a missing one by None."""
    types = set(map(type, values))
    if not types <= _PLAIN:
        return [_plain(value) for value in values]
    return [value if value == value else None for value in values] if float in types else values


def _plain(value: Any) -> Any:
    if type(value) in _PLAIN:
        return value if value == value else None
    if isinstance(value, np.datetime64 | np.timedelta64):
        return None if np.isnat(value) else str(value)
    if isinstance(value, np.floating):
        return _plain(float(value))
    if isinstance(value, np.generic | np.ndarray):
        return _plain(value.tolist())
    if isinstance(value, set | frozenset):
        return plain(sorted(value, key=str))
    if isinstance(value, _SEQUENCES):
        return plain(list(value))
    return None if type(value).__name__ in _MISSING_TYPES else value


class ColumnType:
    """Finds the one type that holds all of a column's values without loss."""

    def __init__(self) -> None:
        self._cells: set[type] = set()
        self._items: set[type] = set()
        self._inner: set[type] = set()

    def see(self, values: list[Any]) -> "ColumnType":
        """Take in more values, which have been through `plain`."""
        types = _types(values)
        self._cells |= types
        if list in types:
            self._items |= _types(items := _flattened(values))
            if list in self._items:
                self._inner |= _types(_flattened(items))
        return self

    @property
    def is_uniform(self) -> bool:
        """Whether every value already is of `dtype`, so that none has to be written as text."""
        dtype = self.dtype
        if isinstance(dtype, pl.List):
            return dtype.inner != pl.String or self._items <= {str}
        return dtype != pl.String or self._cells <= {str}

    @property
    def dtype(self) -> pl.DataType:
        if self._cells != {list}:
            return _scalar_type(self._cells)
        if self._items == {list} and self._inner == {float}:
            return pl.List(pl.List(pl.Float64))
        item = _scalar_type(self._items)
        nested = any(issubclass(kind, list | Mapping) for kind in self._items)
        return pl.String() if nested or item == pl.Boolean else pl.List(item)


def _flattened(values: list[Any]) -> list[Any]:
    return list(chain.from_iterable(value for value in values if type(value) is list))


def _types(values: list[Any]) -> set[type]:
    types = set(map(type, values)) - {_NONE}
    if int in types:
        integers = [value for value in values if type(value) is int]
        low, high = min(integers), max(integers)
        if low < -(2**63) or high >= 2**63:
            types.add(object)
        elif max(-low, high) > EXACT_IN_FLOAT:
            types.add(_WideInteger)
    return types


def _scalar_type(types: set[type]) -> pl.DataType:
    if types == {bool}:
        return pl.Boolean()
    if types and types <= {int, _WideInteger}:
        return pl.Int64()
    if types and types <= {int, float}:
        return pl.Float64()
    return pl.String()


def to_series(values: list[Any], dtype: pl.DataType) -> pl.Series:
    """Build a column of a type that `ColumnType` chose for these values among others."""
    if dtype == pl.String:
        return pl.Series(_texts(values), dtype=dtype)
    if isinstance(dtype, pl.List):
        return _list_series(values, dtype)
    return pl.Series(values, dtype=dtype, strict=False)


def _list_series(values: list[Any], dtype: pl.List) -> pl.Series:
    if dtype.inner == pl.String:
        values = [value and _texts(value) for value in values]
    elif dtype.inner == pl.Float64:
        values = [value and [x if x is None else float(x) for x in value] for value in values]
    return pl.Series(values, dtype=dtype)


def _texts(values: Iterable[Any]) -> list[str | None]:
    return [
        value if value is None or type(value) is str else lossless_text(value) for value in values
    ]


def lossless_text(value: Any) -> str:
    """Write a value as text that loses nothing: JSON for containers, hex for opaque bytes."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, Mapping | list):
        return json.dumps(_for_json(value), ensure_ascii=False, default=lossless_text)
    if isinstance(value, bytes | bytearray):
        try:
            return value.hex() if 0 in value else value.decode()
        except UnicodeDecodeError:
            return value.hex()
    return str.__str__(value) if isinstance(value, str) else str(value)


def _for_json(value: Any) -> Any:
    value = _plain(value)
    if isinstance(value, Mapping):
        return {lossless_text(key): _for_json(item) for key, item in value.items()}
    return [_for_json(item) for item in value] if isinstance(value, list) else value


def storable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
