"""The rows that score best by BM25 for the query's words."""

from collections.abc import Callable

import numpy as np

from hashweave import _native
from hashweave.codes import Codes
from hashweave.collection.candidates.generator import STABLE_DEPTH, Cut, Generator, RowRange
from hashweave.collection.candidates.ragged import Candidates
from hashweave.collection.model.model import Model, Queries
from hashweave.views import Array, Mask

_FEW = 24
_RIVAL = 0.5
"""A row with less than this share of another's score hardly ever outranks it."""
_COVERED = 0.6
"""A row with this share of the full score has most of the query's words, typos apart."""
_WORDED = 0.75
_MANY_ROWS = 200_000
"""In a smaller collection the scan of codes costs too little to leave out."""


class SharedWords(Generator):
    turn = -1

    @classmethod
    def serves(cls, model: Model) -> bool:
        return model.lexicon is not None

    @classmethod
    def index(cls, stretch: RowRange) -> _native.Postings:
        postings = _native.Postings(*stretch.chunks("words"))
        if postings.n_rows != len(stretch.codes):
            raise ValueError("the words of some rows are missing")
        return postings

    def __init__(self, queries: Queries) -> None:
        assert queries.terms is not None
        self.terms = queries.terms.content

    def reach(self, cut: Cut, queries: Queries) -> Array:
        # Free text may have words that no source took, and so no code.
        return _few(cut) * (queries.usable | queries.is_free_text)

    def propose(self, index: _native.Postings, depths: Array, mask: Mask | None) -> Candidates:
        return Candidates(*index.search(self.terms, depths.astype(np.int32), mask))

    def leaves(self, found: Candidates, cut: Cut, queries: Queries, n_records: int) -> Cut:
        """Where a row has most of what the query says, codes have little to add."""
        assert queries.terms is not None
        # Learned codes and embeddings know what words mean, which no count of them does.
        if cut.k is None or queries.projections is None:
            return cut
        n_queries, is_free_text = len(cut.depths), queries.is_free_text
        edges = found.edges(n_queries)
        is_worded = (queries.worded >= (1 if is_free_text else _WORDED)) & (edges[1:] > edges[:-1])
        is_covered = is_worded & (-found.cost_at(1, n_queries) > _COVERED * queries.terms.full)
        depths = np.where(is_worded if is_free_text else is_covered, _few(cut), cut.depths)
        has_enough = is_covered & (edges[1:] - edges[:-1] >= cut.k)
        most = 0 if is_free_text or n_records > _MANY_ROWS else _FEW
        depths[has_enough] = np.minimum(depths[has_enough], most)
        return Cut(depths, cut.k)

    def shortlist(
        self, found: Candidates, cut: Cut, queries: Queries, codes_at: Callable[[Array], Codes]
    ) -> Candidates:
        return found.up_to(found.cost_at(cut.k, len(cut.depths)) * _RIVAL) if cut.k else found


def _few(cut: Cut) -> Array:
    if cut.k is None:
        return cut.depths
    return np.minimum(cut.depths, max(_FEW, cut.k if cut.k <= STABLE_DEPTH else 2 * cut.k))
