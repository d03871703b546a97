"""The tables `words` and `vectors`: for blocks of consecutive rows, what a generator searches."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from hashweave._system.formats import damaged
from hashweave.collection.storage import tables
from hashweave.collection.storage.blocks import SMALL_BLOCK_BYTES, by_block, crc32

_FROM = "(SELECT max(first_row) FROM {table} WHERE first_row <= ?)"


class Chunks:
    """The tables that hold postings and vector codes, in chunks of rows.

    A table is there once a model that needs it has had a row. Chunks can be joined as bytes.
    """

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._run, self._path = connection.execute, path

    def append(self, table: str, first: int, chunk: bytes) -> None:
        if first == 0:
            self._run(tables.CHUNKS[table])
        # Records that are added one by one share a block, so that blocks stay few.
        query = f"SELECT * FROM {{table}} WHERE first_row = {_FROM} AND length(content) < ?"
        if last := self._run(query.format(table=table), [first, SMALL_BLOCK_BYTES]).fetchone():
            first, chunk = last[0], self._checked(table, *last) + chunk
        self._run(f"REPLACE INTO {table} VALUES (?, ?, ?)", [first, crc32(first, chunk), chunk])

    def rewrite(
        self, table: str, rows: Sequence[int], change: Callable[[bytes, list[int]], bytes]
    ) -> None:
        """Put each block that has some of these rows through `change`, with their places in it."""
        for first, places in by_block(self._run, table, rows):
            block = change(self._block(table, first), places)
            query = f"UPDATE {table} SET crc32 = ?, content = ? WHERE first_row = ?"
            self._run(query, [crc32(first, block), block, first])

    def scan(self, table: str) -> Iterator[bytes]:
        if self._run("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchall():
            for (first,) in self._run(f"SELECT first_row FROM {table}").fetchall():
                yield self._block(table, first)

    def drop(self) -> None:
        for table in tables.CHUNKS:
            self._run(f"DROP TABLE IF EXISTS {table}")

    def read(self, table: str, start: int, stop: int) -> tuple[list[bytes], int]:
        """The blocks from the row `start` on, and how many earlier rows they begin with."""
        query = f"SELECT * FROM {{table}} WHERE first_row >= {_FROM} ORDER BY first_row"
        blocks = self._run(query.format(table=table), [start]).fetchall() if start < stop else []
        return [self._checked(table, *one) for one in blocks], start - blocks[0][0] if blocks else 0

    def _block(self, table: str, first: int) -> bytes:
        stored = self._run(f"SELECT * FROM {table} WHERE first_row = ?", [first]).fetchone()
        return self._checked(table, *stored)

    def _checked(self, table: str, first: int, checksum: int, content: bytes) -> bytes:
        if not isinstance(content, bytes) or crc32(first, content) != checksum:
            raise damaged(
                self._path, f"the checksum of the {table} from row {first:,} does not match"
            )
        return content
