"""The rows whose codes are nearest to the query's."""

from collections.abc import Callable

import numpy as np

from hashweave.codes import Codes
from hashweave.collection.candidates.generator import Generator, Stretch
from hashweave.collection.candidates.ragged import Candidates
from hashweave.collection.model.model import Model, Queries
from hashweave.index import HammingIndex
from hashweave.views import Array, Mask

_SIFTED = 8
_BITS_OF_BYTE = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(np.float32)


class NearestCodes(Generator):
    @classmethod
    def serves(cls, model: Model) -> bool:
        return True

    @classmethod
    def index(cls, stretch: Stretch) -> HammingIndex:
        return HammingIndex(stretch.codes, stretch.model.n_bits)

    @classmethod
    def widening(cls, model: Model) -> int:
        return _SIFTED if model.coder.keeps_angles else 1

    def __init__(self, queries: Queries) -> None:
        self.codes = queries.codes

    def propose(self, index: HammingIndex, depths: Array, mask: Mask | None) -> Candidates:
        asked, k = np.flatnonzero(depths), min(int(depths.max(initial=0)), len(index))
        near = index.search(self.codes[asked], k=max(k, 1), mask=mask)
        owners = np.repeat(asked.astype(np.int32), near.rows.shape[1])
        return Candidates(owners, near.rows.ravel(), near.distances.ravel()).best(depths)

    def shortlist(
        self, found: Candidates, depths: Array, queries: Queries, codes_at: Callable[[Array], Codes]
    ) -> Candidates:
        edges = found.edges(len(depths))
        crowded = np.flatnonzero(np.diff(edges) > depths)
        if queries.projections is None or not len(crowded):
            return found.best(depths)
        codes, kept = codes_at(found.rows), np.ones(len(found), np.bool_)
        for query in crowded:
            own = slice(*edges[query : query + 2])
            closeness = agreement(queries.projections[query], codes[own])
            kept[own] = _is_among_largest(closeness, depths[query])
        return found[kept]


def agreement(projection: Array, codes: Codes) -> Array:
    """The sum of the projection over each code's 1-bits.

    Unlike Hamming distance it knows which of the query's bits were close calls, so several times
    fewer records have to be fetched for the same recall.
    """
    width = codes.shape[1]
    padded = np.zeros(8 * width, np.float32)
    # Whole numbers, so that sums are exact in any order.
    padded[: len(projection)] = np.rint(projection * (1024 / (np.abs(projection).max() or 1)))
    tables = padded.reshape(width, 8) @ _BITS_OF_BYTE.T
    return tables.take(codes + np.arange(0, 256 * width, 256)) @ np.ones(width, np.float32)


def _is_among_largest(values: Array, count: int) -> Mask:
    """Mark `count` of the largest values; of equal ones, the first."""
    bar = np.partition(values, -count)[-count]
    marked = values > bar
    marked[np.flatnonzero(values == bar)[: count - marked.sum()]] = True
    return marked
