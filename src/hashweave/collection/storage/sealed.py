"""Files that never change once they are whole, as shards do not, and their writers' lock."""

import os
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from io import BufferedRandom
from pathlib import Path

from hashweave._system import forks, system
from hashweave.collection.storage.connections import Connection, connect, explained
from hashweave.collection.storage.creating import private_connection
from hashweave.collection.storage.store import Store
from hashweave.collection.storage.tables import check_format
from hashweave.errors import FileError


class SealedFile:
    """An open file. It stays readable, on a local disk, after its name is gone."""

    def __init__(self, path: Path) -> None:
        self._path, self._turn = path, forks.new_lock()
        self._connection: Connection | None = None

    @contextmanager
    def reading(self) -> Iterator[Store]:
        with self._turn, explained(self._path):
            if self._connection is None or self._connection.inherited:
                self._connection = connect(self._path, "immutable=1")
                check_format(self._connection, self._path)
            yield Store(self._connection, self._path)

    def __del__(self) -> None:
        with suppress(sqlite3.Error):
            if self._connection:
                self._connection.close()


class Draft:
    """A file on its way to being sealed. On POSIX it has no name, so a kill leaves nothing."""

    def __init__(self, file: BufferedRandom, store: Store) -> None:
        self.file, self.store = file, store

    def seal(self) -> None:
        """Commit, after which `file` holds the finished bytes."""
        # With no random value, a shard has the same bytes whoever writes it, so a worker that was
        # given up for lost can do no harm by finishing late.
        self.store.set_state(epoch=self.store.model_digest()[:16], stamps=())
        self.store.connection.execute("COMMIT")
        self.store.shrink(is_copy=True)


@contextmanager
def drafting(folder: str | None, content: Iterable[bytes] = ()) -> Iterator[Draft]:
    """A transaction on a temporary file in `folder`, which starts with this content or none."""
    path = Path(folder or tempfile.gettempdir(), "a shard's temporary copy")
    try:
        with explained(path), ExitStack() as stack:
            descriptor, name = tempfile.mkstemp(prefix="hashweave-", dir=folder)
            stack.callback(Path(name).unlink, missing_ok=True)
            file = stack.enter_context(os.fdopen(descriptor, "r+b"))
            connection = stack.enter_context(closing(private_connection(Path(name))))
            if system.OPEN_FILES_CAN_MOVE:
                Path(name).unlink()
            file.writelines(content)
            file.flush()
            connection.execute("BEGIN")
            yield Draft(file, Store(connection, path))
    except OSError as error:
        raise FileError(
            f"Cannot make {path}: {error.strerror}. Check for free space, or set TMPDIR."
        ) from error


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait for others who hold this lock. SQLite's is portable, and ends with its process."""
    with explained(path.parent):
        lock = connect(path, "mode=rwc")
    with closing(lock):
        with explained(path.parent):
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        yield
