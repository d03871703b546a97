"""Tables whose rows are mappings from column names to Python values."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hashweave._system.batches import spans
from hashweave.errors import shown
from hashweave.tables.readers.header import name_columns
from hashweave.tables.readers.table import Batch, Table
from hashweave.tables.readers.values import ColumnType, lossless_text, plain, storable, to_series

Chunk = tuple[list[Any], Sequence[int]]


class RecordSchema:
    """The keys and types of all records, found in a pass of their own so that batches agree."""

    def __init__(self, table: Table, chunks: Callable[[], Iterable[Chunk]]) -> None:
        self._table = table
        self.types: dict[Any, ColumnType] = {}
        count = 0
        for records, positions in chunks():
            self._see(records, positions)
            count += len(records)
        table.columns = name_columns(table, [lossless_text(key) for key in self.types])
        table.estimated_rows = count
        table.lacking = cache(lambda: self._lacking(chunks()))

    def _lacking(self, chunks: Iterable[Chunk]) -> dict[str, NDArray[np.int64]]:
        found = {key: array("q") for key in self.types}
        for records, positions in chunks:
            for record, position in zip(records, positions, strict=True):
                for key in found.keys() - record.keys() if len(record) < len(found) else ():
                    found[key].append(position)
        return dict(zip(self._table.columns, map(np.array, found.values()), strict=True))

    def _see(self, records: list[Any], positions: Sequence[int]) -> None:
        for record, position in zip(records, positions, strict=True):
            if type(record) is not dict:
                raise self._table.error(
                    'a record must map column names to values, as in {"name": "lamp"}, '
                    f"but this is {shown(lossless_text(record))}.",
                    position,
                )
        keys = dict.fromkeys(chain.from_iterable(records))
        self._table.check_width(len(self.types.keys() | keys))
        for key in keys:
            self.types.setdefault(key, ColumnType()).see(_cells(self._table, records, key))

    def batch(self, records: list[Any], positions: Sequence[int]) -> Batch:
        table = self._table
        columns = {
            name: _column(table, _cells(table, records, key), kind.dtype, positions)
            for name, (key, kind) in zip(table.columns, self.types.items(), strict=True)
        }
        return Batch(pl.DataFrame(columns), np.array(positions if columns else [], np.int64))


def from_dicts(table: Table, records: Iterable[Any]) -> Table:
    # Copies, because a generator may hand out one dict again and again with new values.
    rows = [dict(record) if isinstance(record, Mapping) else record for record in records]

    def chunks() -> Iterator[Chunk]:
        return ((rows[span], range(span.start + 1, span.stop + 1)) for span in spans(len(rows)))

    schema = RecordSchema(table, chunks)
    table.pieces = lambda: (schema.batch(*chunk) for chunk in chunks())
    return table


def _cells(table: Table, records: list[dict[Any, Any]], key: Any) -> list[Any]:
    try:
        return plain([record.get(key) for record in records])
    except RecursionError:
        raise table.error(f"a value of {key!r} is nested too deeply. Flatten it.") from None


def _column(
    table: Table, cells: list[Any], dtype: pl.DataType, positions: Sequence[int]
) -> pl.Series:
    try:
        return to_series(cells, dtype)
    except RecursionError:
        raise table.error("a value is nested too deeply. Flatten it.") from None
    except (UnicodeError, TypeError, ValueError):
        for cell, position in zip(cells, positions, strict=True):
            if (text := lossless_text(cell)) != storable(text):
                raise table.error(
                    f"{shown(text)} holds half of a surrogate pair, which is no character. "
                    "Remove or complete the \\ud800-\\udfff escape.",
                    position,
                ) from None
        raise
