"""The rows that score best by BM25 for the query's words."""

import numpy as np

from hashweave import _native
from hashweave.collection.candidates.generator import (
    ALL_ROWS,
    STABLE_DEPTH,
    WINDOW,
    CodedRows,
    Cut,
    Generator,
    RowRange,
)
from hashweave.collection.candidates.ragged import Candidates
from hashweave.collection.model.model import Model, Queries
from hashweave.views import Array, Mask

_FEW = 24
_RIVAL = 0.5
"""A row with less than this share of another's score hardly ever outranks it."""
_COVERED = 0.6
"""A row with this share of the full score has most of the query's words, typos apart."""
_WORDED, _WHOLE_QUERY = 0.75, 0.999
_ROWS_A_HIT = 2000
"""With fewer rows for each hit that is sought, the scan of codes costs too little to leave out."""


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
        if cut.windows is not None:
            return np.where(cut.windows == WINDOW, max(cut.n_hits, WINDOW), _few(cut))
        # Free text may have words that no source took, and so no code.
        return _few(cut) * (queries.usable | queries.is_free_text)

    def propose(self, index: _native.Postings, depths: Array, mask: Mask | None) -> Candidates:
        return Candidates(*index.search(self.terms, depths.astype(np.int32), mask))

    def shortlist(
        self, found: Candidates, cut: Cut, queries: Queries, target: CodedRows
    ) -> tuple[Candidates, Cut]:
        """Where a row has most of what the query says, codes have little to add."""
        assert queries.terms is not None
        k, n_queries = cut.k, len(cut.depths)
        if k is None:
            return found, cut
        counts, best = found.counts(n_queries), found.cost_at(1, n_queries)
        is_covered = (counts > 0) & (best < -_COVERED * queries.terms.full)
        if cut.windows is not None:
            is_worded = (cut.windows == WINDOW) & (counts > 0)
            is_settled = is_worded & is_covered & (counts >= WINDOW)
            depths = np.where(is_worded, _few(cut), cut.depths)
            is_embedded = (cut.answered > 0) & (cut.answered + queries.worded > _WHOLE_QUERY)
            depths[is_embedded | (is_settled & (counts >= cut.n_hits))] = 0
            return found, Cut(depths, k, ALL_ROWS * ~is_settled, cut.n_hits)
        # Learned codes and embeddings know what words mean, which no count of them does.
        if queries.projections is not None:
            is_covered &= queries.worded >= _WORDED
            depths = np.where(is_covered, _few(cut), cut.depths)
            depths[is_covered & (counts >= k)] = _FEW * (len(target) <= _ROWS_A_HIT * k)
            cut = Cut(np.minimum(depths, cut.depths), k)
        return found.up_to(found.cost_at(k, n_queries) * _RIVAL), cut


def _few(cut: Cut) -> Array:
    if cut.k is None:
        return cut.depths
    return np.minimum(cut.depths, max(_FEW, cut.k if cut.k <= STABLE_DEPTH else 2 * cut.k))
