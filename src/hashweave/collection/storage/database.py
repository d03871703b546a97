"""The transactions on a collection's file.

Between calls nothing holds a lock or a log, so the file alone is the collection, and can be copied
or replaced. A brief read of such a file takes no lock either: it checks afterwards that the file
has not changed, and runs again if it has. So does every read by someone who may not write.

On Windows even a brief read takes the locks. The connection that it would keep stops the file from
being replaced, and a file's time may lag behind a write.
"""

import os
import sqlite3
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Protocol, TypeVar

from hashweave._system import system
from hashweave._system.reports import warn
from hashweave.collection.storage.connections import Connection, connect, explained, patiently
from hashweave.collection.storage.log import READER, FileReplacedError, Log, is_empty
from hashweave.collection.storage.store import Store
from hashweave.collection.storage.tables import check_format
from hashweave.errors import FileError, task

_Answer = TypeVar("_Answer")

_ATTEMPTS = 8
_CACHED_KIBIBYTES = 16_384
"""Of the pages that brief reads keep from one call to the next."""
_TICK_SECONDS, _COARSE_TICK_SECONDS = 0.05, 2.1
"""Two changes of a file this close together may leave it the same time."""


class Transactions(Protocol):
    """A database that gives any number of threads a transaction each."""

    def reading(self, *, brief: bool = False) -> AbstractContextManager[Store]:
        """One state, whatever is committed meanwhile. If `brief`, the file may be replaced."""

    def writing(self) -> AbstractContextManager[Store]:
        """A transaction that is committed if the block ends without an error."""

    def close(self) -> None:
        """Let go of the file. A later call opens it again."""


def retried(database: Transactions, question: Callable[[Store], _Answer], brief: bool) -> _Answer:
    """Read, and do so again if the file changed under the reader."""
    for attempt in range(_ATTEMPTS - 1):
        try:
            with database.reading(brief=brief and not attempt) as store:
                return question(store)
        except FileReplacedError:
            continue
    with database.reading() as store:
        return question(store)


class Database:
    def __init__(self, path: Path) -> None:
        self.path, self._name = path, path.absolute()
        self._text, self._resolved = str(self._name), ("", self._name)
        self._idle: list[tuple[str, Store, Connection]] = []

    def reading(self, *, brief: bool = False) -> AbstractContextManager[Store]:
        if brief and system.OPEN_FILES_CAN_MOVE:
            file, seen, settled = self._look()
            if settled and is_empty(file):
                return self._without_locks(file, seen)
        return self._patiently()

    @contextmanager
    def writing(self) -> Iterator[Store]:
        with self._turn() as log:
            log.connection.execute("BEGIN IMMEDIATE")
            # A later release may have refitted the file while this one waited.
            check_format(log.connection, self.path)
            store = Store(log.connection, self.path)
            before = store.state
            yield store
            if store.state == before:
                return
            store.stamp()
            log.announce(store.state)
            log.connection.execute("COMMIT")
            obstacle = log.checkpoint(store.state)
            # The change stands, even where there is no room to make the file smaller.
            with suppress(sqlite3.OperationalError, FileReplacedError):
                if obstacle in ("", READER) and store.shrink():
                    obstacle = log.checkpoint(store.state)
        self._tell_of_log(obstacle, store.n_removed > 0)

    def take_over(self, other: Store) -> None:
        """Replace the whole content by that of another database, in one transaction."""

        def give_up_if_busy(status: int, remaining: int, total: int) -> None:
            if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
                raise FileError(f"{self.path} is being written by another process. Try again.")

        with self._turn() as log:
            log.announce(other.state)
            other.connection.backup(log.connection, progress=give_up_if_busy)
            obstacle = log.checkpoint(other.state)
        self._tell_of_log(obstacle, False)

    def close(self) -> None:
        idle, self._idle = self._idle, []
        with suppress(IndexError):
            while True:
                idle.pop()[2].close()

    def __del__(self) -> None:
        with suppress(Exception):
            self.close()

    def _tell_of_log(self, obstacle: str, has_removed: bool) -> None:
        if not obstacle or is_empty(self._resolved[1]):
            return
        if obstacle != READER:
            warn(
                f"The change is stored, but the disk did not take all of it into {self.path} "
                f"({obstacle}). Until there is space and it has been opened again, keep "
                f"{self.path}-wal with it: a copy of the file alone is corrupt."
            )
        elif has_removed:
            warn(f"A read of {self.path} is under way. The old records are erased when it ends.")

    @contextmanager
    def _turn(self) -> Iterator[Log]:
        with explained(self.path), ExitStack() as stack:
            for _ in patiently(self.path):
                log = Log(self._look()[0], self.path)
                with suppress(FileReplacedError):
                    log.open(write=True)
                    stack.callback(log.close)
                    stack.enter_context(log.turn())
                    break
                stack.close()
            yield log

    @contextmanager
    def _patiently(self) -> Iterator[Store]:
        with explained(self.path):
            for _ in patiently(self.path):
                file, seen, settled = self._look()
                with suppress(FileReplacedError):
                    is_locked = (log := Log(file, self.path)).open(write=False)
                    if is_locked or settled:
                        break
            with (
                self._with_locks(log, seen)
                if is_locked
                else self._without_locks(file, seen) as store
            ):
                yield store

    @contextmanager
    def _with_locks(self, log: Log, seen: str) -> Iterator[Store]:
        def confirm() -> None:
            # No lock keeps a program from copying another file over this one.
            nonlocal seen
            if ((now := self._signature()) != seen or log.connection.inherited) and (
                not log.has_moved()
            ):
                log.check_in_place()
            seen = now

        try:
            log.connection.execute("BEGIN")
            check_format(log.connection, self.path)
            with _confirmed(Store(log.connection, self.path, seen, confirm)) as store:
                yield store
        finally:
            log.close()

    @contextmanager
    def _without_locks(self, file: Path, seen: str) -> Iterator[Store]:
        def confirm() -> None:
            if self._signature() != seen:
                raise FileReplacedError(self.path)

        store, connection = self._idle_store(seen) or (None, None)
        try:
            if store is None or connection is None:
                connection = connect(file, "immutable=1")
                check_format(connection, self.path)
                connection.execute(f"PRAGMA cache_size = {-_CACHED_KIBIBYTES}")
                store = Store(connection, self.path, seen)
            store.confirm = confirm
            yield store
            confirm()
        except BaseException as error:
            if connection:
                connection.close()
            if isinstance(error, Exception):
                confirm()  # Neither an answer nor an error counts if the file changed under it.
            with explained(self.path):
                raise
        del store.confirm  # Or else it would keep this object alive, and so the file open.
        self._idle.append((seen, store, connection))

    def _idle_store(self, seen: str) -> tuple[Store, Connection] | None:
        """It remembers the state and some pages, so it serves only the file that it was made on."""
        try:
            while True:
                opened_on, store, connection = self._idle.pop()
                if opened_on == seen and not connection.inherited:
                    return store, connection
                connection.close()
        except IndexError:
            return None

    def _look(self) -> tuple[Path, str, bool]:
        """The file behind any links, its signature, and whether any change will alter that."""
        now = time.time_ns()
        try:
            status = os.stat(self._text)  # noqa: PTH116
        except OSError as error:
            raise FileError(
                f"Cannot open {self.path}: {error.strerror}. {task('build')} makes a collection."
            ) from error
        if not stat.S_ISREG(status.st_mode):
            raise FileError(f"{self.path} is not a file, so it is not a collection.")
        seen, resolved = _signature(status), self._resolved
        if seen != resolved[0]:
            resolved = self._resolved = (seen, self._name.resolve())
            self.close()
        changed = system.changed_ns(status)
        tick = _TICK_SECONDS if changed % 10**9 else _COARSE_TICK_SECONDS
        return resolved[1], seen, abs(now - changed) > tick * 1e9

    def _signature(self) -> str:
        try:
            return _signature(os.stat(self._text))  # noqa: PTH116
        except OSError:
            return ""


def _signature(status: os.stat_result) -> str:
    return f"{status.st_ino}-{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"


@contextmanager
def _confirmed(store: Store) -> Iterator[Store]:
    """Neither an answer nor an error counts if the file changed under it."""
    try:
        yield store
    except Exception:
        store.confirm()
        raise
    store.confirm()
