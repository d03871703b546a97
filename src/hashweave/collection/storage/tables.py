"""What makes an SQLite database a collection. docs/reference/formats.md specifies it."""

import sqlite3
from pathlib import Path

from hashweave._system.formats import check_version, damaged, parsing
from hashweave.collection.model.model import FORMAT_VERSION
from hashweave.errors import FileError, task
from hashweave.tables.schema import Column, Schema

APPLICATION_ID = 0x48575643  # "HWVC"
SUMMED_VERSION = 2
"""The version of the format from which records can have checksums."""

ID_INDEX = "CREATE UNIQUE INDEX records_by_id ON records (id)"
LINKAGE = "CREATE TABLE linkage (place INTEGER PRIMARY KEY, sha256 TEXT, content BLOB)"
CHUNKS = {
    name: f"CREATE TABLE {name} (first_row INTEGER PRIMARY KEY, crc32 INT, content BLOB)"
    for name in ("words", "vectors")
}


def definitions(schema: Schema, summed: bool) -> dict[str, str]:
    """The statement that makes each table."""
    cells = [cell for column in schema.columns for cell in cells_of(column)]
    sums = ", sums BLOB NOT NULL" if summed else ""
    columns = {
        "state": "epoch TEXT, n_rows INT, n_hidden INT, n_records INT, next_id INT",
        "model": "part TEXT PRIMARY KEY, sha256 TEXT, content BLOB",
        "codes": f"first_row INTEGER PRIMARY KEY, crc32 INT, content BLOB{sums}",
        "hidden": "place INTEGER PRIMARY KEY, row INT",
        "records": ", ".join(["row INTEGER PRIMARY KEY, id TEXT NOT NULL", *cells]),
        "extracts": "row INT, source TEXT, content BLOB, PRIMARY KEY (row, source)",
    }
    return {name: f"CREATE TABLE {name} ({listed})" for name, listed in columns.items()}


def cells_of(column: Column) -> list[str]:
    return [
        f"{name} {'NUMERIC' if name == column.parsed else _affinity(column)}"
        for name in column.stored
    ]


def check_format(connection: sqlite3.Connection, path: Path) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise FileError(
            f"{path} is not a hashweave collection. {task('build')} makes one from a table."
        )
    check_version(path, version_of(connection), FORMAT_VERSION)
    with parsing(path):  # SQLite quotes a broken definition, which may not be text any more.
        active = connection.execute(
            "SELECT name FROM sqlite_master WHERE type IN ('trigger', 'view') "
            "OR sql LIKE 'CREATE VIRTUAL%'"
        ).fetchall()
    if active:
        raise damaged(path, f"it holds a trigger, view or virtual table, {active[0][0]!r}")


def check_definitions(
    connection: sqlite3.Connection, path: Path, schema: Schema, summed: bool
) -> None:
    """A column's declared type decides how its cells are stored and compared."""
    version = version_of(connection)
    found = dict(connection.execute("SELECT name, sql FROM sqlite_master"))
    wanted = definitions(schema, summed) | {"records_by_id": ID_INDEX}
    wanted |= {name: sql for name, sql in [*CHUNKS.items(), ("linkage", LINKAGE)] if name in found}
    if version < (SUMMED_VERSION if summed else 1):
        raise damaged(path, "its format version is too low for its content")
    for name, statement in wanted.items():
        if found.get(name) != statement:
            raise damaged(path, f"the definition of {name!r} has changed")


def version_of(connection: sqlite3.Connection) -> int:
    return connection.execute("PRAGMA user_version").fetchone()[0]


def _affinity(column: Column) -> str:
    return {"boolean": "INT", "vector": "BLOB", "sparse": "BLOB"}.get(column.type, "TEXT")
