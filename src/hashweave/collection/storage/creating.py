"""A new file, which appears under its name only when it is whole."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from hashweave._system.files import replacing
from hashweave.collection.storage.connections import Connection, connect, explained
from hashweave.collection.storage.database import Database
from hashweave.collection.storage.log import side_files
from hashweave.collection.storage.store import Store
from hashweave.errors import FileError, already_exists


class _CopiedInstead(Exception):
    """The new file's content went into the old file, so there is nothing to move into place."""


def check_target(path: Path, force: bool, table: Path | None = None) -> None:
    if path.is_dir() or not path.parent.is_dir():
        problem = "it is a folder" if path.is_dir() else f"there is no folder {path.parent}"
        raise FileError(f"Cannot write {path}: {problem}.")
    if path.exists() and table is not None and path.samefile(table):
        raise FileError(f"{path} is the table itself. Give the collection another name.")
    if path.exists() and not (force and path.is_file()):
        raise already_exists(path)


@contextmanager
def new_file(path: Path, force: bool) -> Iterator[Store]:
    """A store that appears at `path`, whole, when the block ends without an error."""
    check_target(path, force)
    target = path.resolve()
    with suppress(_CopiedInstead), replacing(target) as scratch, explained(path):
        with closing(private_connection(scratch)) as new:
            new.execute("BEGIN")
            yield (store := Store(new, path))
            store.stamp()
            new.execute("COMMIT")
            check_target(path, force)
            if _is_collection(target):
                # Unlike a rename, this waits for a writer, and is safe beside older releases.
                Database(path).take_over(store)
                raise _CopiedInstead
            new.execute("PRAGMA journal_mode = WAL")
        for stale in side_files(target):
            stale.unlink(missing_ok=True)


def private_connection(file: Path) -> Connection:
    """A connection to an empty file that nobody else knows of, and so needs no journal on disk."""
    connection = connect(file, "mode=rwc")
    for setting in (
        "journal_mode = MEMORY",
        "synchronous = OFF",
        "cache_size = -32000",
        "secure_delete = ON",
    ):
        connection.execute(f"PRAGMA {setting}")
    return connection


def _is_collection(path: Path) -> bool:
    try:
        with closing(Database(path)) as database, database.reading():
            return True
    except FileError:
        return False
