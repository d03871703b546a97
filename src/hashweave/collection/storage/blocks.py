"""The table `codes`: each row's code, and its record's checksum, in blocks of consecutive rows."""

import marshal
import sqlite3
import zlib
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from hashweave import _native
from hashweave._system.formats import damaged
from hashweave.codes import Codes
from hashweave.errors import shown
from hashweave.tables.records import Records
from hashweave.views import Array

SMALL_BLOCK_BYTES = 4096
_SUM = np.dtype("<u4")


class Blocks:
    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._run, self._path = connection.execute, path

    @property
    def summed(self) -> bool:
        """Whether the records have checksums."""
        return len(self._run("SELECT * FROM codes LIMIT 0").description) > 3

    def codes(self, start: int, stop: int, width: int) -> Codes:
        """The codes of the rows from `start` to `stop`, which is the last row's end."""
        codes, reached = np.empty((stop - start, width), np.uint8), start
        query = (
            "SELECT first_row, crc32, content FROM codes WHERE first_row >= "
            "(SELECT max(first_row) FROM codes WHERE first_row <= ?) ORDER BY first_row"
        )
        for first, checksum, content in self._run(query, [start]):
            block = self._checked(first, checksum, content, width)[max(start - first, 0) :]
            if max(first, start) != reached or reached + len(block) > stop:
                break
            codes[reached - start : reached - start + len(block)] = block
            reached += len(block)
        if reached != stop:
            raise damaged(self._path, f"codes are missing from row {reached:,} on")
        return codes

    def append(self, first: int, codes: Codes, records: Records) -> None:
        """Store the codes of the records that were just inserted, from the row `first` on."""
        content, sums = codes.tobytes(), []
        if self.summed:
            found = self._foreseen_sums(first, records)
            if found is None:
                found = np.fromiter(
                    self._sums(first, first + len(codes)).values(), _SUM, len(codes)
                )
            sums = [found.astype(_SUM).tobytes()]
        last = self._run("SELECT * FROM codes ORDER BY first_row DESC LIMIT 1").fetchone()
        # Records that are added one by one share a block, so that blocks stay few.
        if last and (first - last[0]) * codes.shape[1] < SMALL_BLOCK_BYTES:
            content = self.codes(last[0], first, codes.shape[1]).tobytes() + content
            first, sums = last[0], [old + new for old, new in zip(last[3:], sums, strict=True)]
        block = (first, crc32(first, content), content, *sums)
        self._run(f"INSERT OR REPLACE INTO codes VALUES ({', '.join('?' * len(block))})", block)

    def erase(self, rows: Sequence[int], width: int) -> None:
        """Zero the codes and checksums of these rows, which ascend."""
        for first, places in by_block(self._run, "codes", rows):
            query = "SELECT * FROM codes WHERE first_row = ?"
            _, checksum, content, *sums = self._run(query, [first]).fetchone()
            codes = self._checked(first, checksum, content, width).copy()
            codes[places] = 0
            changes = {"crc32": crc32(first, codes.tobytes()), "content": codes.tobytes()}
            for own in (np.frombuffer(stored, _SUM).copy() for stored in sums):
                own[places] = 0
                changes["sums"] = own.tobytes()
            query = f"UPDATE codes SET {' = ?, '.join(changes)} = ? WHERE first_row = ?"
            self._run(query, [*changes.values(), first])

    def check_records(self) -> None:
        """Hold each record against its checksum, if it has one."""
        if not self.summed:
            return
        reached = 0
        for first, sums in self._run("SELECT first_row, sums FROM codes ORDER BY first_row"):
            if first != reached or not isinstance(sums, bytes) or len(sums) % _SUM.itemsize:
                raise damaged(self._path, f"checksums are missing from row {reached:,} on")
            stored = np.frombuffer(sums, _SUM).tolist()
            reached += len(stored)
            for row, found in self._sums(first, reached).items():
                if not first <= row < reached or found != stored[row - first]:
                    id = self._run("SELECT max(id) FROM records WHERE row = ?", [row]).fetchone()[0]
                    raise damaged(self._path, f"record {shown(id)} does not match its checksum")
        if self._sums(reached, 2**63 - 1):
            raise damaged(self._path, f"checksums are missing from row {reached:,} on")

    def _sums(self, start: int, stop: int) -> dict[int, int]:
        """By row, the CRC-32 of a record and then its extracts, as SQLite gives them back."""
        query = "SELECT * FROM {} WHERE row >= ? AND row < ? ORDER BY {}"
        records = self._run(query.format("records", "row"), [start, stop])
        # Version 2 spells a value in one way only, and is the quickest exact spelling.
        sums = {cells[0]: zlib.crc32(marshal.dumps(cells, 2)) for cells in records}
        for cells in self._run(query.format("extracts", "row, source"), [start, stop]):
            sums[cells[0]] = zlib.crc32(marshal.dumps(cells, 2), sums.get(cells[0], 0))
        return sums

    def _foreseen_sums(self, first: int, records: Records) -> Array | None:
        """The same without reading the records back, where it is sure what SQLite made of them."""
        if records.extracts:
            return None
        own, nulls = {"id": records.ids or (), **records.cells}, [None] * records.size
        declared = self._run("SELECT name, type FROM pragma_table_info('records')").fetchall()
        columns = [(kind, _as_list(own.get(name, nulls))) for name, kind in declared[1:]]
        return _native.record_sums(first, records.size, columns)

    def _checked(self, first: int, checksum: int, content: bytes, width: int) -> Codes:
        whole = isinstance(content, bytes) and len(content) % width == 0
        if not whole or crc32(first, content) != checksum:
            problem = f"the checksum of the codes from row {first:,} does not match"
            raise damaged(self._path, problem)
        return np.frombuffer(content, np.uint8).reshape(-1, width)


def _as_list(values: Sequence[Any]) -> list[Any]:
    return values if isinstance(values, list) else list(values)


def by_block(
    run: Callable[..., sqlite3.Cursor], table: str, rows: Sequence[int]
) -> Iterator[tuple[int, list[int]]]:
    """The first row of each block that has some of these rows, and their places in it."""
    firsts = [first for (first,) in run(f"SELECT first_row FROM {table} ORDER BY 1")]
    for first, own in groupby(rows, lambda row: firsts[bisect_right(firsts, row) - 1]):
        yield first, [row - first for row in own]


def crc32(first: int, content: bytes) -> int:
    return zlib.crc32(content, first & 0xFFFFFFFF)
