"""The rows whose codes are nearest to the query's."""

import numpy as np

from hashweave import _native
from hashweave.collection.candidates.generator import CodedRows, Cut, Generator, RowRange
from hashweave.collection.candidates.ragged import Candidates, interleaved
from hashweave.collection.model.model import Model, Queries
from hashweave.index import HammingIndex
from hashweave.views import Array, Mask

SIFTED = 8
_WHOLE = 1024
_MARGIN = 4.0
"""Times 1 / √bits, it is about 2.5 standard deviations of the difference of two estimates."""


class NearestCodes(Generator):
    @classmethod
    def serves(cls, model: Model) -> bool:
        return True

    @classmethod
    def index(cls, stretch: RowRange) -> HammingIndex:
        return HammingIndex(stretch.codes, stretch.model.n_bits)

    def __init__(self, queries: Queries) -> None:
        self.codes = queries.codes

    def reach(self, cut: Cut, queries: Queries) -> Array:
        return cut.depths * queries.usable * (1 if queries.projections is None else SIFTED)

    def propose(self, index: HammingIndex, depths: Array, mask: Mask | None) -> Candidates:
        def nearest(depth: int) -> Candidates:
            asked = (depths == depth).nonzero()[0][: len(depths) if depth else 0]
            near = index.search(self.codes[asked], k=max(min(depth, len(index)), 1), mask=mask)
            owners = asked.astype(np.int32).repeat(near.rows.shape[1])
            return Candidates(owners, near.rows.ravel(), near.distances.ravel())

        return interleaved([nearest(depth) for depth in set(depths.tolist()) - {0} or {0}])

    def shortlist(
        self, found: Candidates, cut: Cut, queries: Queries, target: CodedRows
    ) -> tuple[Candidates, Cut]:
        """By the product of a code's signs with the query's unrounded projection.

        Unlike Hamming distance it knows which of the query's bits were close calls, so several
        times fewer records have to be fetched for the same recall. It estimates the cosine.
        """
        if queries.projections is None:
            return found.best(cut.depths), cut
        n_bits, codes = queries.projections.shape[1], target.codes_at(found.rows)
        agreements = _native.agreements(queries.projections, n_bits, codes, found.queries)
        found = found.ranked(_WHOLE - agreements).best(cut.depths)
        if cut.k is None:
            return found, cut
        # A record's other sources blur the estimate for a query that lacks them.
        margins = np.where(queries.partial, 2 * _WHOLE, _MARGIN * _WHOLE / n_bits**0.5)
        return found.up_to(found.cost_at(cut.k, len(cut.depths)) + margins), cut
