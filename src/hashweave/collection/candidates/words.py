"""The rows that score best by BM25 for the query's words."""

from collections.abc import Callable

import numpy as np

from hashweave import _native
from hashweave.codes import Codes
from hashweave.collection.candidates.generator import Cut, Generator, Stretch
from hashweave.collection.candidates.ragged import Candidates
from hashweave.collection.model.model import Model, Queries
from hashweave.views import Array, Mask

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
    def index(cls, stretch: Stretch) -> _native.Postings:
        return stretch.postings()

    def __init__(self, queries: Queries) -> None:
        assert queries.terms is not None
        self.terms = queries.terms.content

    def serves_queries(self, queries: Queries) -> Mask:
        """Free text may have words that no source took, and so no code."""
        return queries.usable | queries.is_free_text

    def propose(self, index: _native.Postings, depths: Array, mask: Mask | None) -> Candidates:
        return Candidates(*index.search(self.terms, depths.astype(np.int32), mask))

    def settles(self, found: Candidates, queries: Queries, k: int, n_records: int) -> Mask:
        assert queries.terms is not None
        # Learned codes and embeddings know what words mean, which no count of them does.
        if queries.projections is None or not (queries.is_free_text or n_records > _MANY_ROWS):
            return np.zeros(len(queries.codes), np.bool_)
        edges = found.edges(len(queries.codes))
        is_covered = -found.cost_at(1, len(queries.codes)) > _COVERED * queries.terms.full
        is_worded = queries.worded >= (1 if queries.is_free_text else _WORDED)
        return is_covered & is_worded & (edges[1:] - edges[:-1] >= k)

    def shortlist(
        self, found: Candidates, cut: Cut, queries: Queries, codes_at: Callable[[Array], Codes]
    ) -> Candidates:
        found = found.best(cut.depths)
        return found.up_to(found.cost_at(cut.k, len(cut.depths)) * _RIVAL) if cut.k else found
