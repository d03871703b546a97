"""Connections to SQLite, and its errors in a user's terms."""

import ctypes
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import quote
from weakref import WeakSet

from hashweave._system import forks
from hashweave._system.formats import damaged
from hashweave.errors import FileError, HashweaveError, task

LEAST_SQLITE = (3, 32)
WAIT_SECONDS = 30.0
"""How long a writer waits for another one."""

_BUSY = "is being written by another process. Try again when that has finished"

_open: WeakSet["Connection"] = WeakSet()
_locked_by_parent: set[Path] = set()


class Connection(sqlite3.Connection):
    inherited = False
    """Set in a forked child, where SQLite forbids any use of it, even to close it."""
    locked: Path | None = None
    """The file on which it takes SQLite's locks, if it takes any."""

    def close(self) -> None:
        if not self.inherited:
            super().close()
            _open.discard(self)


def connect(file: Path, access: str) -> Connection:
    """Open a file, and read nothing yet. `access` is a `mode=` of SQLite's, or "immutable=1".

    An immutable file is read with no lock and no log, which any file system allows.
    """
    check_sqlite()
    locks = access != "immutable=1"
    if locks and file in _locked_by_parent:
        # The child's copy of SQLite believes that it holds the parent's locks, and takes none.
        raise HashweaveError(f"This process was forked while {file} was in use. {forks.REMEDY}")
    connection = sqlite3.connect(
        f"file:{quote(bytes(file), safe='')}?{access}",
        uri=True,
        timeout=WAIT_SECONDS,
        isolation_level=None,
        check_same_thread=False,
        factory=Connection,
    )
    connection.locked = file if locks else None
    connection.execute("PRAGMA trusted_schema = OFF")
    _open.add(connection)
    return connection


def temporary() -> Connection:
    """A connection to a database of its own, which has no name and goes when it is closed."""
    connection = sqlite3.connect(
        "", isolation_level=None, check_same_thread=False, factory=Connection
    )
    _open.add(connection)
    return connection


@cache
def check_sqlite() -> None:
    try:
        with closing(sqlite3.connect(":memory:")) as connection:
            connection.execute("SELECT * FROM json_each('[]')")
        lack = "" if sqlite3.sqlite_version_info >= LEAST_SQLITE else sqlite3.sqlite_version
    except sqlite3.OperationalError:
        lack = f"{sqlite3.sqlite_version} without them"
    if lack:
        raise HashweaveError(
            f"Collections need SQLite {'.'.join(map(str, LEAST_SQLITE))} or later with its JSON "
            f"functions, and this Python has {lack}. Use one from python.org, uv or conda-forge."
        )


def patiently(path: Path) -> Iterator[None]:
    """A loop for an attempt that another process may foil, which ends in an error."""
    deadline, pause = time.monotonic() + WAIT_SECONDS, 0.0002
    yield
    while time.monotonic() < deadline:
        time.sleep(pause := min(1.5 * pause, 0.02))
        yield
    raise FileError(f"{path} {_BUSY}.")


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn SQLite's errors into ones that name the file and the remedy."""
    try:
        yield
    except (sqlite3.ProgrammingError, sqlite3.InterfaceError):
        raise
    except sqlite3.DatabaseError as error:
        code = error_code(error)
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            problem = _BUSY
        elif code == sqlite3.SQLITE_NOTADB:
            problem = f"is not a hashweave collection. {task('build')} makes one from a table"
        elif code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            problem = f"is unchanged, after a failure of the disk ({error}). Check for free space"
        elif code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
            problem = f"cannot be opened or written ({error}). Check its folder and permissions"
        else:
            raise damaged(path, error) from error
        raise FileError(f"{path} {problem}.") from error


def error_code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _disown() -> None:
    for connection in _open:
        connection.inherited = True
        # One reference that is never dropped, or Python would close it at exit.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(connection))
        if connection.locked:
            _locked_by_parent.add(connection.locked)


forks.at_fork(after_in_child=_disown)
