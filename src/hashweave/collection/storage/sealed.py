"""Files that never change again, as shards do not, and the lock that their writers share."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from hashweave.collection.storage import database
from hashweave.collection.storage.store import State, Store


class SealedFile:
    """An open file. It stays readable, on a local disk, after its name is gone."""

    def __init__(self, path: Path) -> None:
        self._turn = threading.Lock()
        with database.explained(path):
            self._store = Store(database.connect(path, path, sealed=True), path)

    @contextmanager
    def reading(self) -> Iterator[Store]:
        with self._turn, database.explained(self._store.path):
            yield self._store

    def __del__(self) -> None:
        with suppress(AttributeError, sqlite3.Error):
            self._store.connection.close()


def seal(path: Path) -> tuple[State, str]:
    """Make a finished file do without a log. Returns its state and its model's digest."""
    with database.explained(path), closing(sqlite3.connect(path, isolation_level=None)) as file:
        file.execute("PRAGMA journal_mode = DELETE")
        store = Store(file, path)
        digest = store.model_digest()
        # With its one random value gone, a shard has the same bytes whoever writes it, so a worker
        # that was given up for lost can do no harm by finishing late.
        store.set_state(epoch=digest[:16])
        return store.state, digest


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait for others who hold this lock. SQLite's is portable, and ends with its process."""
    with database.explained(path.parent):
        lock = sqlite3.connect(path, database.WAIT_SECONDS, isolation_level=None)
    with closing(lock):
        with database.explained(path.parent):
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        yield
