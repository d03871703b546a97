"""Saying when hits mean less than their ranks and scores suggest."""

import numpy as np

from hashweave.collection.model.model import Model
from hashweave.collection.model.queries import Queries, Sort
from hashweave.collection.search.queries import ARBITRARY
from hashweave.collection.search.scoring import ScoredRows
from hashweave.views import Mask

_CHANCE = 0.08
"""Unrelated texts reach this cosine by a few runs of letters that they have in common."""
_UNSHARED = "No record has anything in common with the query, so the hits are arbitrary."
_SLIGHT = (
    "The query gives only %s, which is too little to tell records apart: a high score says that "
    "just this agrees. Give more columns, or test it with a filter."
)


def weak_match_warnings(
    model: Model, queries: Queries, hits: ScoredRows, offset: int
) -> dict[int, str]:
    """By query, what to tell the user who asked it alone. A later page shows nothing of that."""
    doubtful, found = set() if offset else {*hits.queries.tolist()}, {}
    if hits.words is not None:
        doubtful -= {*hits.queries[hits.words > 0].tolist()}
    if not doubtful:
        return {}
    known, unshared = model.coder.knows(queries.features), _shares_nothing(model, queries, hits)
    for query in sorted(doubtful):
        if query in unshared:
            found[query] = _UNSHARED if known[query] else ARBITRARY
        elif hits.cosines is None and not known[query]:
            found[query] = ARBITRARY
        elif _says_too_little(sort := queries.sorts[query]):
            found[query] = _SLIGHT % ", ".join(map(repr, sort.sources))
    return found


def doubts_of_table(model: Model, queries: Queries, hits: ScoredRows) -> dict[str, Mask]:
    """What to tell of a table of queries, and of which of them."""
    unshared, answered = _shares_nothing(model, queries, hits), {*hits.queries.tolist()}
    doubts = {
        "queries with no usable source have no hits": [
            not (sort.is_usable or query in answered) for query, sort in enumerate(queries.sorts)
        ],
        "queries that no record has anything in common with have arbitrary hits": [
            query in unshared for query in range(len(queries.sorts))
        ],
        "queries give too little to tell records apart, whatever their scores": [
            *map(_says_too_little, queries.sorts)
        ],
    }
    return {doubt: np.array(flags, np.bool_) for doubt, flags in doubts.items()}


def _shares_nothing(model: Model, queries: Queries, hits: ScoredRows) -> set[int]:
    """Learned codes can link a query with records that share nothing, if they know the query."""
    if hits.cosines is None:
        return set()
    bars = np.array([_CHANCE * (sort.worded == 1) + 1e-6 for sort in queries.sorts])
    shares = hits.cosines > bars[hits.queries]
    if hits.words is not None:
        shares |= hits.words > 0
    found = {*hits.queries.tolist()} - {*hits.queries[shares].tolist()}
    if found and model.learned_topics:
        found -= {*model.coder.knows(queries.features).nonzero()[0].tolist()}
    return found


def _says_too_little(sort: Sort) -> bool:
    """Whether it lacks much, and has only such things as numbers, categories and dates."""
    return sort.is_usable and sort.is_partial and not (sort.is_free_text or sort.stands_alone)
