"""Indexed copies of the columns that filters keep testing.

The file itself has no such index: every write would pay for it, and a reader may not write.
"""

import sqlite3
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from hashweave._system import forks
from hashweave.collection.storage.connections import Connection, temporary
from hashweave.collection.storage.sandbox import selected
from hashweave.collection.storage.state import FileState
from hashweave.collection.storage.store import Store
from hashweave.filters import Filter
from hashweave.views import Mask

_FEWEST_ROWS = 20_000
_PASSES = 3
"""A copy costs as much as twenty passes, so a program that filters only this often makes none."""
_MOST_COPIES = 4
_TYPES = "PRAGMA table_info(records)"

Columns = tuple[str, ...]


class _IndexedCopy(NamedTuple):
    state: FileState
    connection: Connection


class FilterIndexes:
    """Indexed copies of the columns that filters keep testing.

    Each copy is a temporary database, which SQLite keeps on disk once it outgrows its cache.
    """

    def __init__(self) -> None:
        self._lock = forks.new_lock()
        self._passes: Counter[Columns] = Counter()
        self._copies: dict[Columns, _IndexedCopy] = {}

    def passing(self, check: Filter, store: Store, seconds: float) -> Mask | None:
        """Which rows pass, if the filter's columns have been asked for often enough."""
        state, columns = store.state, check.columns
        if state.n_rows < _FEWEST_ROWS or not columns:
            return None
        with self._lock, suppress(sqlite3.OperationalError):  # There may be no room for a copy.
            copy = self._copies.pop(columns, None)
            if copy is None or copy.connection.inherited or not copy.state.precedes(state):
                self._passes[columns] += 1
                if self._passes[columns] <= _PASSES:
                    return None
                del self._passes[columns]
                copy = None
            if copy is None or copy.state.name != state.name:
                copy = _caught_up(copy, columns, store)
            self._copies[columns] = copy
            if len(self._copies) > _MOST_COPIES:
                self._copies.pop(next(iter(self._copies))).connection.close()
            return selected(check, copy.connection, state.n_rows, seconds)
        return None


def _caught_up(copy: _IndexedCopy | None, columns: Columns, store: Store) -> _IndexedCopy:
    """With the rows that were added. Deleted ones may stay, for no search finds them."""
    connection, listed = copy.connection if copy else temporary(), ", ".join(columns)
    if copy is None:
        types = {name: type for _, name, type, *_ in store.connection.execute(_TYPES)}
        declared = ", ".join(f"{name} {types[name]}" for name in columns)
        connection.execute(f"CREATE TABLE records (row INTEGER PRIMARY KEY, {declared})")
    query = f"SELECT row, {listed} FROM records WHERE row >= ?"
    connection.execute("BEGIN")
    connection.executemany(
        f"INSERT INTO records VALUES (?{', ?' * len(columns)})",
        store.connection.execute(query, [copy.state.n_rows if copy else 0]),
    )
    if copy is None:
        for name in columns:
            connection.execute(f"CREATE INDEX by_{name} ON records ({name})")
        connection.execute("ANALYZE")
    connection.execute("COMMIT")
    store.confirm()
    return _IndexedCopy(store.state, connection)
