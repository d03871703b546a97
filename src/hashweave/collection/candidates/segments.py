"""The searchable rows of one state of a file, in segments that have every index."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from hashweave import _native
from hashweave.codes import Codes
from hashweave.collection.candidates.plan import RoundPlan
from hashweave.collection.model.model import Model
from hashweave.collection.model.quantisers import VectorRows
from hashweave.index import HammingIndex
from hashweave.views import Array, Mask

_CODES, _VECTORS = 1, 2
"""The numbers of those generators. Each further embedding has the next."""


class SegmentReader(Protocol):
    """What it takes to load a state."""

    model: Model

    def read_codes(self, start: int) -> Codes: ...
    def read_chunks(self, table: str, start: int) -> tuple[list[bytes], int]: ...


class Segment(NamedTuple):
    """Consecutive rows, and their indexes."""

    start: int
    codes: Codes
    postings: _native.Postings | None
    nearest: HammingIndex
    vectors: dict[str, VectorRows]

    @classmethod
    def load(cls, stored: SegmentReader, start: int) -> "Segment":
        model, codes, postings, vectors = stored.model, stored.read_codes(start), None, {}
        if model.lexicon:
            postings = _native.Postings(*stored.read_chunks("words", start))
            if postings.n_rows != len(codes):
                raise ValueError("the words of some rows are missing")
        if model.quantisers:
            vectors = model.quantisers.indexed(*stored.read_chunks("vectors", start), len(codes))
        return cls(start, codes, postings, HammingIndex(codes, model.n_bits), vectors)

    def propose(self, plan: RoundPlan, mask: Mask | None, first_row: int) -> bytes:
        """Each generator's best rows for each query, among those that `mask` allows."""
        if mask is not None:
            mask = mask[self.start : self.start + len(self.codes)]
        for spellings, is_wanted in plan.phrases:
            assert self.postings is not None
            held = np.any([self.postings.holding(one, not is_wanted) for one in spellings], axis=0)
            mask = (held == is_wanted) & (True if mask is None else mask)
        scans: list[tuple[int, list[int], Array, Array]] = []
        for depth, queries in plan.code_scans.items():
            near = self.nearest.search(plan.asked[2][queries], depth, mask)
            scans.append((_CODES, queries, near.rows, near.distances))
        for name, (depth, queries, vectors) in plan.vector_scans.items():
            places, cosines = self.vectors[name].nearest(vectors, depth, mask, plan.probes_all)
            costs = (-_native.WHOLE_WEIGHT * np.maximum(cosines, -9)).astype(np.int32)
            scans.append((_VECTORS + list(self.vectors).index(name), queries, places, costs))
        rows = first_row + self.start, self.nearest.n_bits, self.codes, self.postings
        return _native.propose(rows, plan.asked, mask, scans)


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
        size = len(older.parts[0].codes) if older else 0
        if older and len(live) - size <= min(size // 4, 50_000):
            return cls((older.parts[0], Segment.load(stored, size)), live)
        return cls((Segment.load(stored, 0),), live)

    @cached_property
    def _mask(self) -> Mask | None:
        return None if self.live.all() else self.live

    def propose(self, plan: RoundPlan, passing: Mask | None, first_row: int) -> bytes:
        """The candidates of all its rows, which are numbered from `first_row`."""
        mask = self._mask
        if passing is not None:
            mask = passing if mask is None else passing & mask
        found = self.parts[0].propose(plan, mask, first_row)
        for part in self.parts[1:]:
            found = _native.merged(plan.asked[0], found, part.propose(plan, mask, first_row))
        return found

    def codes_at(self, rows: Array) -> Codes:
        first, *later = self.parts
        codes = first.codes.take(rows, axis=0, mode="clip")
        for segment in later:
            inside = rows >= segment.start
            codes[inside] = segment.codes[rows[inside] - segment.start]
        return codes
