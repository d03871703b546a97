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
_COVERED = 0.25 * _native.WHOLE_WEIGHT
"""A record of the usual length scores a third if it has each of the query's words once."""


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
        self.terms = queries.terms

    def serves_queries(self, queries: Queries) -> Mask:
        """Free text may have words that no source took, and so no code."""
        return queries.usable | queries.is_free_text

    def propose(self, index: _native.Postings, depths: Array, mask: Mask | None) -> Candidates:
        return Candidates(*index.search(self.terms, depths.astype(np.int32), mask))

    def settles(self, found: Candidates, queries: Queries, k: int) -> bool:
        """Free text is ranked by its words, unless a model or learned codes know its meaning."""
        by_words = queries.is_free_text and queries.projections is not None
        return (
            by_words and len(found) >= k and queries.worded[0] == 1 and -found.costs[0] > _COVERED
        )

    def shortlist(
        self, found: Candidates, cut: Cut, queries: Queries, codes_at: Callable[[Array], Codes]
    ) -> Candidates:
        found = found.best(cut.depths)
        return found.up_to(found.cost_at(cut.k, len(cut.depths)) * _RIVAL) if cut.k else found
