"""A user's SQL expression, as a mask of the rows that pass it.

    text ─tokens, joiners→ tokens ─grammar→ tree ─translation→ typed terms → SQL ─sandbox→ mask

Two guards keep it to the records. The SQL is written anew from the tree, which holds only columns,
literals and listed functions; and SQLite's authoriser then allows nothing but reading that table.
"""

import re
import sqlite3

import numpy as np

from hashweave.collection.records.schema import Schema
from hashweave.collection.storage.filters.sandbox import confined
from hashweave.errors import InputError
from hashweave.views import Mask

MAX_FILTER_LENGTH = 100_000
FILTER_SECONDS = 10.0

_ROWS_AT_ONCE = 200_000
_QUOTED = re.compile("'[^']*'")
_COLUMN = re.compile(r"\b(?:id|[cnd][0-9]+)\b")
_COMPARED = re.compile(f"({_COLUMN.pattern}) (?:[<=>]|IN|IS NULL)")


class Filter:
    """A checked expression, in terms of the stored columns."""

    def __init__(self, expression: str, schema: Schema) -> None:
        if not isinstance(expression, str) or not 0 < len(expression.strip()) <= MAX_FILTER_LENGTH:
            raise InputError(
                f'A filter is an SQL expression such as "price < 500", '
                f"of at most {MAX_FILTER_LENGTH:,} characters."
            )
        if odd := re.search(r"[\0\ud800-\udfff]", expression):
            raise InputError(f"The filter cannot hold {odd[0]!r}, which is not valid Unicode text.")
        # Only a call with a filter pays for the parser.
        from hashweave.collection.storage.filters.translation import translate

        self._translation = found = translate(expression.strip(), schema)
        self.sql = f"{found.sql} -- {expression!r}" if found.readers else found.sql
        """Equal only for filters that pass the same rows."""
        self.is_repeatable = found.is_repeatable

    @property
    def columns(self) -> tuple[str, ...]:
        """The stored columns that it reads, if an index of them might save reading every row."""
        bare = _QUOTED.sub("", self._translation.sql)
        compared = set(_COMPARED.findall(bare))
        # The file has an index of the ids.
        is_plain = compared and "id" not in compared and not self._translation.readers
        return tuple(sorted(set(_COLUMN.findall(bare)))) if is_plain else ()

    def selected(self, connection: sqlite3.Connection, n_rows: int, seconds: float) -> Mask | None:
        """As `passing`, but leaving SQLite free to use an index. None if very many rows pass."""
        most = min(n_rows // 10, _ROWS_AT_ONCE)
        some = f"SELECT row FROM records WHERE {self._translation.sql} LIMIT {most}"
        with confined(connection, seconds):
            ((listed,),) = connection.execute(f"SELECT group_concat(row) FROM ({some})").fetchall()
        mask, rows = np.zeros(n_rows, np.bool_), np.fromstring(listed or "", np.int64, sep=",")
        mask[rows] = True
        return mask if len(rows) < most else None

    def passing(
        self, connection: sqlite3.Connection, start: int, stop: int, seconds: float
    ) -> Mask:
        """Which of the rows from `start` to `stop` pass."""
        mask, sql = np.zeros(stop - start, np.bool_), self._translation.sql
        query = f"SELECT group_concat(row) FROM records WHERE row BETWEEN ? AND ? AND ({sql})"
        with confined(connection, seconds, self._translation.readers):
            for first in range(start, max(stop, start + 1), _ROWS_AT_ONCE):
                span = (first, min(first + _ROWS_AT_ONCE, stop) - 1)
                # One string of row numbers is many times faster than a Python tuple for each.
                ((rows,),) = connection.execute(query, span).fetchall()
                mask[np.fromstring(rows or "", np.int64, sep=",") - start] = True
        return mask
