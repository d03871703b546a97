"""The table `words`: for blocks of consecutive rows, the rows that hold each word."""

import sqlite3
from pathlib import Path

from hashweave import _native
from hashweave.collection.storage import tables
from hashweave.collection.storage.blocks import SMALL_BLOCK_BYTES, crc32
from hashweave.formats import damaged, parsing

_FROM = "(SELECT max(first_row) FROM words WHERE first_row <= ?)"


class StoredWords:
    """The table is there once a model with words has had a row."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._run, self._path = connection.execute, path

    def append(self, first: int, chunk: bytes) -> None:
        if first == 0:
            self._run(tables.WORDS)
        # Records that are added one by one share a block, so that blocks stay few.
        query = f"SELECT * FROM words WHERE first_row = {_FROM} AND length(content) < ?"
        if last := self._run(query, [first, SMALL_BLOCK_BYTES]).fetchone():
            first, chunk = last[0], self._checked(*last) + chunk
        self._run("REPLACE INTO words VALUES (?, ?, ?)", [first, crc32(first, chunk), chunk])

    def drop(self) -> None:
        self._run("DROP TABLE IF EXISTS words")

    def postings(self, start: int, stop: int) -> _native.Postings:
        """Those of the rows from `start` to `stop`, which is the last row's end."""
        query = f"SELECT * FROM words WHERE first_row >= {_FROM} ORDER BY first_row"
        blocks = self._run(query, [start]).fetchall() if start < stop else []
        contents = [self._checked(*block) for block in blocks]
        with parsing(self._path):
            found = _native.Postings(contents, start - blocks[0][0] if blocks else 0)
        if found.n_rows != stop - start:
            raise damaged(self._path, "the words of some rows are missing")
        return found

    def _checked(self, first: int, checksum: int, content: bytes) -> bytes:
        if not isinstance(content, bytes) or crc32(first, content) != checksum:
            raise damaged(
                self._path, f"the checksum of the words from row {first:,} does not match"
            )
        return content
