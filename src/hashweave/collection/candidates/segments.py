"""The searchable rows of one state of a file, in segments that each generator has indexed."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from hashweave.codes import Codes
from hashweave.collection.candidates import generators_for
from hashweave.collection.candidates.generator import Generator, RowRange
from hashweave.collection.candidates.ragged import Candidates, merged
from hashweave.collection.candidates.words import SharedWords
from hashweave.collection.model.model import Model
from hashweave.tables.records import Records
from hashweave.views import Array, Mask


class SegmentReader(Protocol):
    """What it takes to load a state."""

    model: Model

    def read_codes(self, start: int) -> Codes: ...
    def read_chunks(self, table: str, start: int) -> tuple[list[bytes], int]: ...
    def sources_at(self, rows: Array) -> Records: ...


class Segment(NamedTuple):
    start: int
    stop: int
    codes: Codes
    indexes: dict[type[Generator], Any]


@dataclass(frozen=True)
class Segments:
    """It never changes, so threads search it without a lock.

    Rows that came after the large segment was made are in a small one, which is made anew.
    """

    parts: tuple[Segment, ...]
    live: Mask

    @classmethod
    def load(cls, stored: SegmentReader, live: Mask, older: "Segments | None") -> "Segments":
        """The state whose searchable rows are `live`, with what an `older` one has indexed."""
        if older is not None and len(older.live) == len(live):
            return cls(older.parts, live)
        large = older.parts[0] if older else None
        if large and len(live) - large.stop <= min(large.stop // 4, 50_000):
            return cls((large, _segment(stored, live, large.stop)), live)
        return cls((_segment(stored, live, 0),), live)

    @cached_property
    def _all_live(self) -> bool:
        return bool(self.live.all())

    def propose(self, generator: Generator, depths: Array, passing: Mask | None) -> Candidates:
        mask = None if self._all_live else self.live
        if passing is not None:
            mask = passing if mask is None else passing & mask

        def proposed(part: Segment) -> Candidates:
            own = None if mask is None else mask[part.start : part.stop]
            return generator.propose(part.indexes[type(generator)], depths, own).moved(part.start)

        return merged(map(proposed, self.parts), depths)

    def bm25(self, terms: bytes, queries: Array, rows: Array) -> Array:
        found = np.empty(len(rows), np.int32)
        for part in self.parts:
            inside = (rows >= part.start) & (rows < part.stop)
            pairs = np.array([queries[inside], rows[inside] - part.start], np.int32)
            found[inside] = part.indexes[SharedWords].scores(terms, *pairs)
        return found

    def codes_at(self, rows: Array) -> Codes:
        first, *later = self.parts
        codes = first.codes.take(rows, axis=0, mode="clip")
        for segment in later:
            inside = rows >= segment.start
            codes[inside] = segment.codes[rows[inside] - segment.start]
        return codes


def _segment(stored: SegmentReader, live: Mask, start: int) -> Segment:
    def read() -> tuple[Array, Records]:
        places = np.flatnonzero(live[start:])
        return places, stored.sources_at(places + start)

    stretch = RowRange(
        stored.model, stored.read_codes(start), read, partial(stored.read_chunks, start=start)
    )
    indexes = {generator: generator.index(stretch) for generator in generators_for(stored.model)}
    return Segment(start, len(live), stretch.codes, indexes)
