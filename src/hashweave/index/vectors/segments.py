"""Codes laid out for the scan, in the columns that `native/vectors/segment.h` describes."""

import math
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hashweave import _native
from hashweave.index.arguments import Floats
from hashweave.index.vectors.quantiser import VectorQuantiser

_GROUPS, _GROUP_ROWS = 32, 16
_COLUMN_ROWS = _GROUPS * _GROUP_ROWS
_COLUMNS_AT_ONCE = 64
_CACHE_LINE = 64
_REMOVED = 2**32 - 1
"""The partition in the code of a removed row."""


class Effort(NamedTuple):
    """How hard a query looks. `native/vectors/batch.h` says more."""

    candidates: int
    """The most rows that it takes."""
    probes: float = math.inf
    """The most partitions that it reads, which it does only if all look equally promising."""
    margin: float = math.inf
    """How far a candidate's estimate may lag behind the k-th best."""
    slack: float = 0.0
    """It also reads every partition whose promise lags behind the best one's by at most this."""
    deepens: bool = False
    """Whether its rerank may go beyond all that, where the true scores call for it."""


class Shortlists(NamedTuple):
    """The candidate rows of each query, likeliest first. A short line ends in rows of -1."""

    rows: NDArray[np.int64]
    lags: Floats


class _Segment(NamedTuple):
    columns: np.ndarray
    first_row: int
    core: _native.Segment

    @property
    def n_rows(self) -> int:
        return self.core.end_row - self.first_row


class VectorSegments:
    """The codes of the rows from 0 on. It never changes: to add or remove rows makes a new one.

    Its length counts the removed rows too, which keep their numbers.
    """

    def __init__(self, quantiser: VectorQuantiser, parts: tuple[_Segment, ...] = ()) -> None:
        self.quantiser, self._parts = quantiser, parts
        self.core = _native.Searcher(quantiser.core, tuple(part.core for part in parts))

    @classmethod
    def of_columns(cls, quantiser: VectorQuantiser, columns: np.ndarray, n_rows: int) -> Self:
        """Undo `columns`, with no copy. Raises ValueError if they are not a segment's."""
        return cls(quantiser, (_segment(quantiser, columns, 0, n_rows),))

    def __len__(self) -> int:
        return self._parts[-1].core.end_row if self._parts else 0

    @property
    def nbytes(self) -> int:
        return sum(part.columns.nbytes for part in self._parts)

    @cached_property
    def removed(self) -> NDArray[np.int64]:
        """In ascending order."""
        return np.concatenate([np.empty(0, np.int64), *(part.core.removed for part in self._parts)])

    @property
    def n_held(self) -> int:
        return len(self) - len(self.removed)

    @property
    def mass(self) -> float:
        """The sum of the rows' squared scales."""
        scales = (part.columns["scale"] for part in self._parts)
        return sum(float(np.einsum("ij,ij->", own, own, dtype="f8")) for own in scales)

    def without(self, rows: NDArray[np.int64]) -> Self:
        """A copy that has nothing left of these rows."""
        parts = []
        for part in self._parts:
            own = rows[(part.first_row <= rows) & (rows < part.core.end_row)]
            parts.append(_emptied(self.quantiser, part, own) if len(own) else part)
        return type(self)(self.quantiser, tuple(parts))

    def extended(self, codes: np.ndarray) -> Self:
        """A copy with more rows. Each segment is over four times the next, so that they are few."""
        parts, pieces = list(self._parts), [codes]
        while parts and parts[-1].n_rows <= 4 * sum(map(len, pieces)):
            pieces.insert(0, _unpack(self.quantiser, parts.pop()))
        first_row = parts[-1].core.end_row if parts else 0
        columns = _pack(self.quantiser, np.concatenate(pieces) if pieces[1:] else codes, first_row)
        last = _segment(self.quantiser, columns, first_row, len(self) + len(codes))
        return type(self)(self.quantiser, (*parts, last))

    def columns(self) -> np.ndarray:
        """All rows as the columns of one segment."""
        if len(self._parts) == 1:
            return self._parts[0].columns
        codes = [np.zeros(0, self.quantiser.code_type)]
        codes += [_unpack(self.quantiser, part) for part in self._parts]
        return _pack(self.quantiser, np.concatenate(codes), 0)

    def candidates(
        self,
        queries: Floats,
        k: int,
        effort: Effort,
        mask: NDArray[np.bool_] | None = None,
        threads: int = 0,
    ) -> Shortlists:
        """The rows that may be among each query's best `k`, and so are worth a true score."""
        return Shortlists(*self.core.propose(queries, mask, k, effort, threads))


@cache
def column_type(n_bits: int) -> np.dtype:
    plane = _COLUMN_ROWS // 8
    return np.dtype(
        [
            ("planes", "u1", (n_bits, plane)),
            ("zeros", "u1", (plane,)),
            ("held", "u1", (plane,)),
            ("scale", "<f4", (_COLUMN_ROWS,)),
            ("shift", "<f4", (_COLUMN_ROWS,)),
            ("partitions", "<u4", (_GROUPS,)),
            ("rows", "<u4", (_COLUMN_ROWS,)),
        ]
    )


def aligned_zeros(n_bytes: int) -> NDArray[np.uint8]:
    """Bytes that start on a line of the cache, so that no plane straddles two."""
    room = np.zeros(n_bytes + _CACHE_LINE, np.uint8)
    return room[-room.ctypes.data % _CACHE_LINE :][:n_bytes]


def _segment(
    quantiser: VectorQuantiser, columns: np.ndarray, first_row: int, end_row: int
) -> _Segment:
    core = _native.Segment(quantiser.core, columns.view(np.uint8), first_row, end_row)
    return _Segment(columns, first_row, core)


def removed_codes(quantiser: VectorQuantiser, n_rows: int) -> np.ndarray:
    """Codes that stand for removed rows."""
    codes = np.zeros(n_rows, quantiser.code_type)
    codes["partition"] = _REMOVED
    return codes


def _emptied(quantiser: VectorQuantiser, segment: _Segment, rows: NDArray[np.int64]) -> _Segment:
    content = aligned_zeros(segment.columns.nbytes)
    content[:] = segment.columns.view(np.uint8)
    columns = content.view(segment.columns.dtype)
    is_gone = np.isin(columns["rows"], rows)
    for number in np.flatnonzero(is_gone.any(axis=1)):
        column, gone = columns[number], is_gone[number]
        column["held"] &= np.packbits(~gone, bitorder="little")
        column["planes"] &= column["held"]
        column["rows"][gone] = segment.first_row
        places = gone.reshape(_GROUP_ROWS, _GROUPS).T.ravel()
        column["scale"][places] = column["shift"][places] = 0
    return _segment(quantiser, columns, segment.first_row, segment.core.end_row)


def _pack(quantiser: VectorQuantiser, codes: np.ndarray, first_row: int) -> np.ndarray:
    sizes = np.bincount(codes["partition"][codes["partition"] != _REMOVED])
    n_groups = -(-sizes // _GROUP_ROWS)
    partitions = np.repeat(np.arange(len(sizes)), n_groups)
    n_columns = -(-len(partitions) // _GROUPS)
    # The row at each place, or -1. A partition starts after the padding of those before it.
    padding = n_groups * _GROUP_ROWS - sizes
    places = np.arange(sizes.sum()) + np.repeat(np.cumsum(padding) - padding, sizes)
    rows = np.full((n_columns, _COLUMN_ROWS), -1)
    rows.ravel()[places] = np.argsort(codes["partition"], kind="stable")[: len(places)]

    kind = column_type(quantiser.n_bits)
    columns = aligned_zeros(n_columns * kind.itemsize).view(kind)
    spare = np.repeat(partitions[-1:], -len(partitions) % _GROUPS)
    columns["partitions"] = np.append(partitions, spare).reshape(-1, _GROUPS)
    for first in range(0, n_columns, _COLUMNS_AT_ONCE):
        some, by_place = (each[first : first + _COLUMNS_AT_ONCE] for each in (columns, rows))
        for name in ("scale", "shift"):
            some[name] = np.where(by_place < 0, 0, codes[name][by_place])
        by_bit = _by_bit(by_place)
        some["held"] = np.packbits(by_bit >= 0, axis=-1, bitorder="little")
        some["rows"] = first_row + by_bit.clip(0)
        signs = np.ascontiguousarray(codes["signs"][by_bit].swapaxes(1, 2))
        for bit in range(8):
            planes = some["planes"][:, bit::8]
            flags = signs[:, : planes.shape[1]] & (0x80 >> bit)
            planes[:] = np.packbits(flags, axis=-1, bitorder="little") & some["held"][:, None]
    return columns


def _unpack(quantiser: VectorQuantiser, segment: _Segment) -> np.ndarray:
    codes = removed_codes(quantiser, segment.n_rows)
    for first in range(0, len(segment.columns), _COLUMNS_AT_ONCE):
        some = segment.columns[first : first + _COLUMNS_AT_ONCE]
        held = np.unpackbits(some["held"], axis=-1, bitorder="little").view(bool)
        rows = some["rows"][held] - segment.first_row
        partitions = np.repeat(some["partitions"], _GROUP_ROWS, axis=1)
        numbers = {"scale": some["scale"], "shift": some["shift"], "partition": partitions}
        for name, by_place in numbers.items():
            codes[name][rows] = _by_bit(by_place)[held]
        signs = np.zeros((len(some), codes["signs"].shape[1], _COLUMN_ROWS), np.uint8)
        for bit in range(8):
            flags = np.unpackbits(some["planes"][:, bit::8], axis=-1, bitorder="little")
            signs[:, : flags.shape[1]] |= flags * (0x80 >> bit)
        codes["signs"][rows] = signs.swapaxes(1, 2)[held]
    return codes


def _by_bit(by_place: np.ndarray) -> np.ndarray:
    """Put each column's values in the order of a plane's bits."""
    return by_place.reshape(-1, _GROUPS, _GROUP_ROWS).swapaxes(1, 2).reshape(by_place.shape)
