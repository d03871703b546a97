"""The transactions on a collection that has no file."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from hashweave._system import forks
from hashweave.collection.storage.connections import check_sqlite, explained
from hashweave.collection.storage.store import Store
from hashweave.errors import InputError

MEMORY = ":memory:"


class Memory:
    """The database of a collection that has no file.

    Brief reads and writes take turns. A long read keeps its database, and others get a copy.
    """

    def __init__(self) -> None:
        self.path, self._lock = Path(MEMORY), forks.new_lock()
        self._connection, self._is_lent = _new_connection(), False
        self._writer: int | None = None

    @contextmanager
    def reading(self, *, brief: bool = False) -> Iterator[Store]:
        with self._turn() as connection:
            if brief:
                yield Store(connection, self.path)
                return
            self._is_lent = True
        try:
            yield Store(connection, self.path)
        finally:
            # With no lock, for the garbage collector may end a read in the midst of another call.
            if connection is self._connection:
                self._is_lent = False

    @contextmanager
    def writing(self) -> Iterator[Store]:
        with self._turn() as connection:
            self._writer, store = threading.get_ident(), Store(connection, self.path)
            try:
                connection.execute("BEGIN")
                yield store
                store.stamp()
                connection.execute("COMMIT")
            finally:
                self._writer = None
                connection.rollback()
            with suppress(sqlite3.OperationalError):
                store.shrink()

    def close(self) -> None:
        """The records last as long as the collection does."""

    def __getstate__(self) -> bytes:
        with self._turn() as connection:
            return connection.serialize()

    def __setstate__(self, content: bytes) -> None:
        Memory.__init__(self)
        # A deserialized database may not outgrow a gigabyte, and a copy of it may.
        with closing(_new_connection()) as given:
            given.deserialize(content)
            given.backup(self._connection)

    @contextmanager
    def _turn(self) -> Iterator[sqlite3.Connection]:
        if self._writer == threading.get_ident():
            raise InputError("A collection in memory cannot be used from within its own change.")
        with self._lock, explained(self.path):
            if self._is_lent:
                self._connection.backup(copy := _new_connection())
                self._connection, self._is_lent = copy, False
            yield self._connection


def _new_connection() -> sqlite3.Connection:
    check_sqlite()
    connection = sqlite3.connect(MEMORY, isolation_level=None, check_same_thread=False)
    connection.execute("PRAGMA temp_store = MEMORY")
    connection.execute("PRAGMA secure_delete = ON")
    return connection
