"""Connections to a collection's file, its transactions, and SQLite's errors in a user's terms."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hashweave.collection.storage.store import Store
from hashweave.errors import FileError
from hashweave.formats import damaged

WAIT_SECONDS = 30.0
"""How long a writer waits for another one."""


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn SQLite's errors into ones that name the file and the remedy."""
    try:
        yield
    except (sqlite3.ProgrammingError, sqlite3.InterfaceError):
        raise
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            problem = "is being written by another process. Try again when that has finished"
        elif code == sqlite3.SQLITE_NOTADB:
            problem = "is not a hashweave collection. `hashweave build` makes one from a table"
        elif code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            problem = f"is unchanged, after a failure of the disk ({error}). Check for free space"
        elif code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
            problem = f"cannot be opened or written ({error}). Check its folder and permissions"
        else:
            raise damaged(path, error) from error
        raise FileError(f"{path} {problem}.") from error


class Database:
    """A pool of connections, so that any number of threads can each have a transaction."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._absolute = path.resolve()
        self._lock = threading.Lock()
        self._idle: list[sqlite3.Connection] = []
        self._identity: tuple[int, int] | None = None

    @contextmanager
    def reading(self) -> Iterator[Store]:
        """A transaction that sees one state of the file, whatever is committed meanwhile."""
        with self._connection() as connection:
            connection.execute("BEGIN")
            yield Store(connection, self.path).check_version()

    @contextmanager
    def writing(self) -> Iterator[Store]:
        """A transaction that is committed if the block ends without an error."""
        with self._connection() as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield Store(connection, self.path).check_version()
            connection.execute("COMMIT")

    def take_over(self, other: sqlite3.Connection) -> None:
        """Replace the whole content by that of another database, in one transaction."""

        def give_up_if_busy(status: int, remaining: int, total: int) -> None:
            if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
                raise FileError(f"{self.path} is being written by another process. Try again.")

        with self._connection() as connection:
            other.backup(connection, progress=give_up_if_busy)

    def close(self) -> None:
        """Close the idle connections. Later calls open new ones."""
        with self._lock:
            idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()

    def __del__(self) -> None:
        with suppress(Exception):
            self.close()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        with explained(self.path):
            identity = self._current_identity()
            with self._lock:
                connection = self._idle.pop() if self._idle else None
            connection = connection or self._connect()
            try:
                yield connection
            finally:
                connection.rollback()
                with self._lock:
                    if identity == self._identity:
                        self._idle.append(connection)

    def _current_identity(self) -> tuple[int, int]:
        """Connections outlive neither a fork nor the file's replacement by another."""
        try:
            identity = (self._absolute.stat().st_ino, os.getpid())
        except OSError as error:
            raise FileError(
                f"Cannot open {self.path}: {error.strerror}. `hashweave build` makes a collection."
            ) from error
        if identity != self._identity:
            self._identity = identity
            self.close()
        return identity

    def _connect(self) -> sqlite3.Connection:
        if not self._absolute.is_file():
            raise FileError(f"{self.path} is not a file, so it is not a collection.")
        # A write-ahead log needs a folder to write in. Without one, nobody can change the file.
        sealed = not os.access(self._absolute.parent, os.W_OK) and not any(
            path.exists() for path in side_files(self._absolute)
        )
        return connect(self.path, self._absolute, sealed=sealed)


def connect(path: Path, absolute: Path, *, sealed: bool) -> sqlite3.Connection:
    """A `sealed` file is read with no lock and no log, which any file system allows."""
    connection = sqlite3.connect(
        f"{absolute.as_uri()}?{'immutable=1' if sealed else 'mode=rw'}",
        uri=True,
        timeout=WAIT_SECONDS,
        isolation_level=None,
        check_same_thread=False,
    )
    try:
        connection.execute("PRAGMA trusted_schema = OFF")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA journal_size_limit = 16000000")
        Store(connection, path).check_format()
    except BaseException:
        connection.close()
        raise
    return connection


def side_files(path: Path) -> list[Path]:
    return [path.with_name(path.name + suffix) for suffix in ("-wal", "-shm", "-journal")]
