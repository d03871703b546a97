"""Reading and writing a collection's tables.

A stored record never changes: replacing it hides its row and appends another. So codes and hidden
rows only grow within an epoch, and a reader catches up by loading what lies past its counts.
"""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hashweave._system.batches import BATCH_ROWS, batch_size, spans
from hashweave._system.formats import damaged, digest_of
from hashweave.collection.model.model import PARTS, Coded, Model
from hashweave.collection.storage import tables
from hashweave.collection.storage.blocks import Blocks
from hashweave.collection.storage.chunks import Chunks
from hashweave.collection.storage.state import FileState, random_word
from hashweave.tables.records import Records
from hashweave.tables.schema import Column, Schema, stored_names
from hashweave.views import Array, Mask

_IDLE_SHARE = 0.2
_CELLS_AT_ONCE = 500
_PIECE_BYTES = 1_000_000
_QUICKLY_REWRITTEN_BYTES, _MANY_REMOVED = 4_000_000, 0.01


class Store:
    """Reads and writes within the transaction that `connection` has open.

    `confirm` raises an error if the file has changed in a way that no lock kept from this reader.
    """

    def __init__(
        self,
        connection: sqlite3.Connection,
        path: Path,
        seen_in: str = "",
        confirm: Callable[[], None] = lambda: None,
    ) -> None:
        self.connection, self.path, self.confirm = connection, path, confirm
        self.blocks, self.chunks = Blocks(connection, path), Chunks(connection, path)
        self._run, self._seen_in = connection.execute, seen_in
        self._state: FileState | None = None
        self._checksums: list[Any] | None = None
        self._drained = False
        self.n_removed = 0

    @property
    def version(self) -> int:
        return tables.version_of(self.connection)

    def create(self, schema: Schema, *, summed: bool, first_id: int = 1) -> None:
        """Make the tables. Ids have no index until `index_ids`, which is faster after loading.

        `first_id` is the first row's id, where ids are row numbers.
        """
        for statement in tables.definitions(schema, summed).values():
            self._run(statement)
        self._run("INSERT INTO state VALUES (?, 0, 0, 0, ?)", [random_word(), first_id])
        self._run(f"PRAGMA application_id = {tables.APPLICATION_ID}")

    def index_ids(self) -> tuple[str, int, int] | None:
        """Index the ids, unless two records share one: then give that id, and two of its rows."""
        try:
            self._run(tables.ID_INDEX)
        except sqlite3.IntegrityError:
            query = "SELECT id, min(row), max(row) FROM records GROUP BY id HAVING count(*) > 1"
            return self._run(f"{query} ORDER BY 3 LIMIT 1").fetchone()
        return None

    @property
    def state(self) -> FileState:
        if self._state is None:
            query = "SELECT epoch, n_rows, n_hidden, n_records, next_id FROM state"
            match self._run(query).fetchall():
                case [(str(words), *counts)] if all(type(n) is int and n >= 0 for n in counts):
                    epoch, *stamps = words.split(" ")
                    state = FileState(epoch, tuple(stamps), *counts)
                    self._state = state._replace(seen_in=self._seen_in)
                case _:
                    raise damaged(self.path, "its counts are missing")
        return self._state

    def set_state(self, **changes: Any) -> None:
        state = self._state = self.state._replace(**changes)
        words = " ".join([state.epoch, *state.stamps])
        self._run(
            "UPDATE state SET (epoch, n_rows, n_hidden, n_records, next_id) = (?,?,?,?,?)",
            [words, state.n_rows, state.n_hidden, state.n_records, state.next_id],
        )

    def stamp(self) -> None:
        """Give the state that is about to be committed a name of its own."""
        self.set_state(stamps=self.state.next_stamps())

    def model(self) -> Model:
        names = {*PARTS, *(name for (name,) in self._run("SELECT part FROM model"))}
        return Model.from_parts({name: self.part(name) for name in sorted(names)}, str(self.path))

    def set_model(self, model: Model) -> None:
        self._run("DELETE FROM model")
        self.set_parts(model.to_parts())
        version = max(model.format_version, tables.SUMMED_VERSION if self.blocks.summed else 1)
        self._run(f"PRAGMA user_version = {version:d}")

    def model_digest(self) -> str:
        """Stands for all of the model but the schema, which may widen."""
        query = "SELECT part, sha256 FROM model WHERE part != 'schema' ORDER BY part"
        return digest_of(self._run(query).fetchall())

    @property
    def checksums(self) -> list[Any]:
        """The checksums of the model's parts. Within an epoch the schema and lexicon can change."""
        if self._checksums is None:
            self._checksums = self._run("SELECT sha256 FROM model ORDER BY part").fetchall()
        return self._checksums

    def set_schema(self, schema: Schema) -> None:
        self.set_parts({"schema": schema.to_bytes()})

    def part(self, name: str) -> bytes:
        found = self._run("SELECT sha256, content FROM model WHERE part = ?", [name]).fetchone()
        if not (found and isinstance(found[1], bytes) and _sha256(found[1]) == found[0]):
            raise damaged(self.path, f"the checksum of its model's {name} does not match")
        return found[1]

    def set_parts(self, parts: dict[str, bytes]) -> None:
        self._checksums = None
        rows = [(name, _sha256(content), content) for name, content in parts.items()]
        self.connection.executemany("INSERT OR REPLACE INTO model VALUES (?, ?, ?)", rows)

    def linkage(self) -> bytes | None:
        """What `dedupe` kept."""
        if not self._run("SELECT 1 FROM sqlite_master WHERE name = 'linkage'").fetchall():
            return None
        pieces = self._run("SELECT sha256, content FROM linkage ORDER BY place").fetchall()
        if not all(isinstance(piece, bytes) and _sha256(piece) == own for own, piece in pieces):
            raise damaged(self.path, "the checksum of its clusters does not match")
        return b"".join(piece for _, piece in pieces)

    def set_linkage(self, content: bytes | memoryview | None) -> None:
        """Store what `dedupe` keeps, writing only the pieces that differ."""
        if content is None:
            self._run("DROP TABLE linkage")
        else:
            self._run(tables.LINKAGE.replace("TABLE", "TABLE IF NOT EXISTS"))
            old = dict(self._run("SELECT place, sha256 FROM linkage"))
            for start in range(0, len(content), _PIECE_BYTES):
                piece = content[start : start + _PIECE_BYTES]
                if old.pop(start, None) != (checksum := _sha256(piece)):
                    self._run("REPLACE INTO linkage VALUES (?, ?, ?)", [start, checksum, piece])
            self.connection.executemany("DELETE FROM linkage WHERE place = ?", zip(old))
        self.stamp()

    def live(self, earlier: tuple[FileState, Mask] | None = None) -> Mask:
        """Which rows a search can find. With an `earlier` answer, only the changes are read."""
        state = self.state
        if state.n_rows > state.n_records + state.n_hidden:
            raise damaged(self.path, "its counts are wrong")
        start, live = 0, np.ones(state.n_rows, np.bool_)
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

    def append(self, records: Records, coded: Coded) -> None:
        """Store records whose ids are new, in the next rows."""
        first = self.state.n_rows
        self._insert(range(first, first + records.size), records)
        self.blocks.append(first, coded.codes, records)
        for table, chunk in coded.chunks.items():
            self.chunks.append(table, first, chunk)
        self._hide((first + np.flatnonzero(~coded.usable)).tolist())
        self.set_state(n_rows=first + records.size, n_records=self.state.n_records + records.size)

    def remove(self, rows: Sequence[int]) -> None:
        """Delete records. Their codes and words are still to be erased."""
        # Emptied first, for a deletion may move the rows beside it and leave copies of them.
        cells = [own[0] for own in self._run("SELECT * FROM records LIMIT 0").description[2:]]
        if rows and cells:
            emptied = ", ".join(f"{name} = NULL" for name in cells)
            self.connection.executemany(f"UPDATE records SET {emptied} WHERE row = ?", zip(rows))
        self._delete(rows)
        self.n_removed += len(rows)
        self._hide(rows)
        self.set_state(n_records=self.state.n_records - len(rows))

    def removed_since(self, n_hidden: int) -> list[int]:
        """The rows that have lost their records since so many were hidden, in ascending order."""
        query = "SELECT row FROM hidden WHERE place >= ? AND row NOT IN (SELECT row FROM records)"
        return sorted({row for (row,) in self._run(query, [n_hidden])})

    def drain(
        self, schema: Schema, costly: Sequence[str], *, summed: bool, more: Sequence[Column] = ()
    ) -> Iterator[tuple[list[int], Records]]:
        """Start a new epoch with no rows, and hand the old one's records out to be appended.

        Each batch must be appended before the next is taken. It then lands below those to come.
        The records gain the columns `more`, with no values.
        """
        # The new checksums must not vouch for old damage.
        self.blocks.check_records()
        batches = self.scan(schema.columns, costly)
        self._run("DROP TABLE codes")
        self._run(tables.definitions(schema, summed)["codes"])
        self._run("DELETE FROM hidden")
        self.chunks.drop()
        for cell in (cell for column in more for cell in tables.cells_of(column)):
            self._run(f"ALTER TABLE records ADD COLUMN {cell}")
        self.set_state(epoch=random_word(), stamps=(), n_rows=0, n_hidden=0, n_records=0)
        self._drained = True
        for rows, records in batches:
            self._delete(rows)
            yield rows, records

    def shrink(self, *, is_copy: bool = False) -> bool:
        """After a commit, write the file anew, if much of it is idle or all rows have moved.

        SQLite zeroes what is deleted, but not the copies that it left when it moved rows between
        pages. So this is also done after removing many records, or any from a file that is
        small or `is_copy`, and so is written whole in any case.
        """
        query = "SELECT * FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        ((pages, free, size),) = self._run(query).fetchall()
        is_cheap = pages * size <= _QUICKLY_REWRITTEN_BYTES or is_copy
        scrubs = self.n_removed > (0 if is_cheap else _MANY_REMOVED * self.state.n_records)
        if worthwhile := free > _IDLE_SHARE * pages or self._drained or scrubs:
            self._run("VACUUM")
        return worthwhile

    def _insert(self, rows: range, records: Records) -> None:
        names, columns = ["row", "id", *records.cells], records.cells.values()
        cells: list[Any] = [None] * (len(rows) * len(names))
        for place, column in enumerate([rows, records.ids or [], *columns]):
            cells[place :: len(names)] = column
        start = f"INSERT INTO records ({', '.join(names)}) VALUES "
        marks = f"({', '.join('?' * len(names))})"
        # A statement for many rows takes half the time of one for each.
        step = max(_CELLS_AT_ONCE // len(names), 1) * len(names)
        for first in range(0, len(cells), step):
            some = cells[first : first + step]
            self._run(start + ",".join([marks] * (len(some) // len(names))), some)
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
        names, listed = stored_names(columns), f"[{','.join(map(str, rows))}]"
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
        self.confirm()
        return records

    def all_rows(self) -> Array:
        found = self._run("SELECT row FROM records ORDER BY row")
        return np.fromiter((row for (row,) in found), np.int64)

    def rows_with(self, column: Column, values: Sequence[str | float]) -> Array:
        """The rows that have any of these values, as `Column.telling` gives them."""
        query = (
            f"SELECT group_concat(row) FROM records WHERE coalesce({', '.join(column.telling)}) "
            "IN (SELECT value FROM json_each(?))"
        )
        ((listed,),) = self._run(query, [json.dumps(values)]).fetchall()
        return np.fromstring(listed or "", np.int64, sep=",")

    def bytes_a_record(self) -> float:
        n_pages, size = (self._run(f"PRAGMA page_{own}").fetchone()[0] for own in ("count", "size"))
        return n_pages * size / max(self.state.n_records, 1)

    def scan(
        self, columns: Iterable[Column], costly: Sequence[str] = ()
    ) -> Iterator[tuple[list[int], Records]]:
        """Every record with its row, in order and in batches."""
        rows = self.all_rows()
        size = min(batch_size(self.bytes_a_record()), BATCH_ROWS)
        batches = (rows[span].tolist() for span in spans(len(rows), size) if len(rows))
        return ((some, self.fetch(some, columns, costly)) for some in batches)


def _sha256(content: bytes | memoryview) -> str:
    return hashlib.sha256(content).hexdigest()
