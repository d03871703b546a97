"""The tables of a collection's file. docs/collection-internals.md specifies them.

A stored record never changes: replacing it hides its row and appends another. So codes and hidden
rows only grow until the next refit, and a reader catches up by loading what lies past its counts.
"""

import hashlib
import json
import secrets
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from hashweave.codes import Codes
from hashweave.collection.model.model import FORMAT_VERSION, PARTS, Model
from hashweave.collection.records.rows import Records
from hashweave.collection.records.schema import Column, Schema, stored_names
from hashweave.errors import FileError
from hashweave.formats import check_version, damaged, digest_of
from hashweave.views import Array, Mask

APPLICATION_ID = 0x48575643  # "HWVC"

_SMALL_BLOCK_BYTES = 4096
_BATCH_BYTES = 16_000_000


class State(NamedTuple):
    epoch: str
    """Changes when the model does, and with it the codes and the row numbers."""
    n_rows: int
    n_hidden: int
    n_records: int
    next_id: int
    """The next id to hand out, where ids are row numbers."""

    def precedes(self, other: "State") -> bool:
        """Whether this is `other`, or an earlier state of the same epoch."""
        return self.n_rows <= other.n_rows and self.n_hidden <= other.n_hidden


class Store:
    """Reads and writes within the transaction that `connection` has open."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self.connection, self.path = connection, path
        self._run = connection.execute

    def check_format(self) -> None:
        if self._run("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise FileError(
                f"{self.path} is not a hashweave collection. "
                "`hashweave build` makes one from a table."
            )
        self.check_version()
        active = self._run(
            "SELECT name FROM sqlite_master WHERE type IN ('trigger', 'view') "
            "OR sql LIKE 'CREATE VIRTUAL%'"
        ).fetchall()
        if active:
            raise damaged(self.path, f"it holds a trigger, view or virtual table, {active[0][0]!r}")

    def check_version(self) -> Self:
        """Needed in each transaction, for a later release may refit a file that is open here."""
        check_version(self.path, self.version, FORMAT_VERSION)
        return self

    @property
    def version(self) -> int:
        return self._run("PRAGMA user_version").fetchone()[0]

    def create(self, schema: Schema) -> None:
        """Make the tables. Ids have no index until `index_ids`, which is faster after loading."""
        cells = [
            f"{name} {'NUMERIC' if name == column.parsed else _affinity(column)}"
            for column in schema.columns
            for name in column.stored
        ]
        for table in (
            "state (epoch TEXT, n_rows INT, n_hidden INT, n_records INT, next_id INT)",
            "model (part TEXT PRIMARY KEY, sha256 TEXT, content BLOB)",
            "codes (first_row INTEGER PRIMARY KEY, crc32 INT, content BLOB)",
            "hidden (place INTEGER PRIMARY KEY, row INT)",
            f"records (row INTEGER PRIMARY KEY, id TEXT NOT NULL, {', '.join(cells)})",
            "extracts (row INT, source TEXT, content BLOB, PRIMARY KEY (row, source))",
        ):
            self._run(f"CREATE TABLE {table}")
        self._run("INSERT INTO state VALUES (?, 0, 0, 0, 1)", [_new_epoch()])
        self._run(f"PRAGMA application_id = {APPLICATION_ID}")

    def index_ids(self) -> tuple[str, int, int] | None:
        """Index the ids, unless two records share one: then give that id, and two of its rows."""
        try:
            self._run("CREATE UNIQUE INDEX records_by_id ON records (id)")
        except sqlite3.IntegrityError:
            query = "SELECT id, min(row), max(row) FROM records GROUP BY id HAVING count(*) > 1"
            return self._run(f"{query} ORDER BY 3 LIMIT 1").fetchone()
        return None

    @cached_property
    def state(self) -> State:
        found = self._run(
            "SELECT epoch, n_rows, n_hidden, n_records, next_id FROM state"
        ).fetchall()
        if len(found) != 1 or not all(isinstance(n, int) and n >= 0 for n in found[0][1:]):
            raise damaged(self.path, "its counts are missing")
        return State(*found[0])

    def set_state(self, **changes: Any) -> None:
        self.state = self.state._replace(**changes)
        self._run(
            "UPDATE state SET (epoch, n_rows, n_hidden, n_records, next_id) = (?,?,?,?,?)",
            self.state,
        )

    def model(self) -> Model:
        names = {*PARTS, *(name for (name,) in self._run("SELECT part FROM model"))}
        return Model.from_parts({name: self.part(name) for name in sorted(names)}, str(self.path))

    def set_model(self, model: Model) -> None:
        self._set_parts(model.to_parts())
        self._run(f"PRAGMA user_version = {model.format_version:d}")

    def model_digest(self) -> str:
        """Stands for all of the model but the schema, which may widen."""
        query = "SELECT part, sha256 FROM model WHERE part != 'schema' ORDER BY part"
        return digest_of(self._run(query).fetchall())

    def set_schema(self, schema: Schema) -> None:
        self._set_parts({"schema": schema.to_bytes()})

    def part(self, name: str) -> bytes:
        found = self._run("SELECT sha256, content FROM model WHERE part = ?", [name]).fetchone()
        if not (found and isinstance(found[1], bytes) and _sha256(found[1]) == found[0]):
            raise damaged(self.path, f"the checksum of its model's {name} does not match")
        return found[1]

    def _set_parts(self, parts: dict[str, bytes]) -> None:
        rows = [(name, _sha256(content), content) for name, content in parts.items()]
        self.connection.executemany("INSERT OR REPLACE INTO model VALUES (?, ?, ?)", rows)

    def codes(self, start: int, stop: int, width: int) -> Codes:
        """The codes of the rows from `start` to `stop`, which is the last row's end."""
        codes, reached = np.empty((0, width), np.uint8), start
        blocks = self._run(
            "SELECT first_row, crc32, content FROM codes WHERE first_row >= "
            "(SELECT max(first_row) FROM codes WHERE first_row <= ?) ORDER BY first_row",
            [start],
        )
        if stop > start:
            codes = np.empty((stop - start, width), np.uint8)
        for first, checksum, content in blocks:
            block = self._checked_block(first, checksum, content, width)[max(start - first, 0) :]
            if max(first, start) != reached or reached + len(block) > stop:
                break
            codes[reached - start : reached - start + len(block)] = block
            reached += len(block)
        if reached != stop:
            raise damaged(self.path, f"codes are missing from row {reached:,} on")
        return codes

    def _append_codes(self, first: int, codes: Codes) -> None:
        """Records that are added one by one share a block, so that blocks stay few."""
        content = codes.tobytes()
        last = self._run(
            "SELECT first_row, length(content) FROM codes ORDER BY first_row DESC LIMIT 1"
        ).fetchone()
        if last and last[1] < _SMALL_BLOCK_BYTES:
            content = self.codes(last[0], first, codes.shape[1]).tobytes() + content
            first = last[0]
        block = (first, _crc32(first, content), content)
        self._run("INSERT OR REPLACE INTO codes VALUES (?, ?, ?)", block)

    def _checked_block(self, first: int, checksum: int, content: bytes, width: int) -> Codes:
        whole = isinstance(content, bytes) and len(content) % width == 0
        if not whole or _crc32(first, content) != checksum:
            raise damaged(self.path, f"the checksum of the codes from row {first:,} does not match")
        return np.frombuffer(content, np.uint8).reshape(-1, width)

    def live(self, earlier: tuple[State, Mask] | None = None) -> Mask:
        """Which rows a search can find. With an `earlier` answer, only the changes are read."""
        state, start, live = self.state, 0, np.ones(self.state.n_rows, np.bool_)
        if earlier is not None:
            start, live[: earlier[0].n_rows] = earlier[0].n_hidden, earlier[1]
        found = self._run("SELECT row FROM hidden WHERE place >= ? ORDER BY place", [start])
        rows = np.fromiter((row if isinstance(row, int) else -1 for (row,) in found), np.int64)
        if start + len(rows) != state.n_hidden or ((rows < 0) | (rows >= state.n_rows)).any():
            raise damaged(self.path, "its list of deleted rows is wrong")
        live[rows] = False
        return live

    def rows_of(self, ids: Iterable[str]) -> dict[str, int]:
        """The row of each of these ids that is there."""
        query = "SELECT row FROM records WHERE id = ?"
        found = ((id, self._run(query, [id]).fetchone()) for id in ids)
        return {id: row[0] for id, row in found if row}

    def ids_from(self, row: int) -> list[str]:
        return [id for (id,) in self._run("SELECT id FROM records WHERE row >= ?", [row])]

    def append(self, records: Records, codes: Codes, usable: Mask) -> None:
        """Store records whose ids are new, in the next rows."""
        first = self.state.n_rows
        self._insert(range(first, first + records.size), records)
        self._append_codes(first, codes)
        self._hide((first + np.flatnonzero(~usable)).tolist())
        self.set_state(n_rows=first + records.size, n_records=self.state.n_records + records.size)

    def remove(self, rows: Sequence[int]) -> None:
        self._delete(rows)
        self._hide(rows)
        self.set_state(n_records=self.state.n_records - len(rows))

    def drain(self, columns: Iterable[Column], costly: Sequence[str]) -> Iterator[Records]:
        """Start a new epoch with no rows, and hand the old one's records out to be appended.

        Each batch must be appended before the next is taken. It then lands below those to come.
        """
        batches = self.scan(columns, costly)
        self._run("DELETE FROM codes")
        self._run("DELETE FROM hidden")
        self.set_state(epoch=_new_epoch(), n_rows=0, n_hidden=0, n_records=0)
        for rows, records in batches:
            self._delete(rows)
            yield records

    def _insert(self, rows: range, records: Records) -> None:
        names = ["row", "id", *records.cells]
        self.connection.executemany(
            f"INSERT INTO records ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})",
            zip(rows, records.ids or [], *records.cells.values(), strict=True),
        )
        for source, contents in records.extracts.items():
            self.connection.executemany(
                "INSERT INTO extracts VALUES (?, ?, ?)",
                ((row, source, c) for row, c in zip(rows, contents, strict=True) if c is not None),
            )

    def _delete(self, rows: Sequence[int]) -> None:
        for table in ("records", "extracts"):
            self.connection.executemany(f"DELETE FROM {table} WHERE row = ?", zip(rows))

    def _hide(self, rows: Sequence[int]) -> None:
        start = self.state.n_hidden
        self.connection.executemany("INSERT INTO hidden VALUES (?, ?)", enumerate(rows, start))
        self.set_state(n_hidden=start + len(rows))

    def fetch(
        self, rows: Sequence[int], columns: Iterable[Column], costly: Sequence[str] = ()
    ) -> Records:
        """The records at these rows, in this order, with the extracts of the `costly` sources."""
        names, listed = stored_names(columns), json.dumps(rows)
        found = self._run(
            f"SELECT {', '.join(['records.id', *names])} "
            "FROM json_each(?) AS wanted CROSS JOIN records ON row = wanted.value",
            [listed],
        ).fetchall()
        if len(found) != len(rows):
            raise damaged(self.path, "a code has no record")
        ids, *cells = zip(*found, strict=True) if found else [()] * (len(names) + 1)
        records = Records(len(rows), ids, dict(zip(names, cells, strict=True)))
        for source in costly:
            contents = self._run(
                "SELECT content FROM json_each(?) AS wanted "
                "LEFT JOIN extracts ON row = wanted.value AND source = ?",
                [listed, source],
            )
            records.extracts[source] = [content for (content,) in contents]
        return records

    def all_rows(self) -> Array:
        found = self._run("SELECT row FROM records ORDER BY row")
        return np.fromiter((row for (row,) in found), np.int64)

    def bytes_a_record(self) -> float:
        (size,) = self._run("SELECT * FROM pragma_page_count, pragma_page_size").fetchall()
        return size[0] * size[1] / max(self.state.n_records, 1)

    def scan(
        self, columns: Iterable[Column], costly: Sequence[str] = ()
    ) -> Iterator[tuple[list[int], Records]]:
        """Every record with its row, in order and in batches."""
        rows = self.all_rows()
        size = int(np.clip(_BATCH_BYTES / self.bytes_a_record(), 16, 20_000))
        batches = (rows[start : start + size].tolist() for start in range(0, len(rows), size))
        return ((some, self.fetch(some, columns, costly)) for some in batches)


def _new_epoch() -> str:
    return secrets.token_hex(8)


def _affinity(column: Column) -> str:
    return {"boolean": "INT", "vector": "BLOB", "sparse": "BLOB"}.get(column.type, "TEXT")


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _crc32(first: int, content: bytes) -> int:
    return zlib.crc32(content, first & 0xFFFFFFFF)
