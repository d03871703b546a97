"""Saying when hits mean less than their ranks and scores suggest."""

from itertools import compress

import numpy as np

from hashweave.collection.model.model import Model, Queries
from hashweave.collection.search.queries import ARBITRARY
from hashweave.collection.search.ranking import RankedHits
from hashweave.views import Mask

_CHANCE = 0.08
"""Unrelated texts reach this cosine by a few runs of letters that they have in common."""
_UNSHARED = "No record has anything in common with the query, so the hits are arbitrary."
_SLIGHT = (
    "The query gives only %s, which is too little to tell records apart: a high score says that "
    "just this agrees. Give more columns, or test it with a filter."
)


def weak_match_warnings(model: Model, queries: Queries, hits: RankedHits) -> dict[int, str]:
    """By query, what to tell the user who asked it alone."""
    is_open = np.zeros(len(queries.codes), np.bool_)
    is_open[hits.queries] = True
    if (words := hits.scored.words) is not None:
        is_open[hits.queries[words > 0]] = False
    if not is_open.any():
        return {}
    known, found = model.coder.knows(queries.features), {}
    unshared, slight = _shares_nothing(model, queries, hits), _says_too_little(model, queries)
    for query in (is_open & (~known | unshared | slight)).nonzero()[0].tolist():
        given = compress(model.features.views, queries.features.present[query])
        names = ", ".join(dict.fromkeys(repr(view.source) for view in given))
        found[query] = (
            ARBITRARY if not known[query] else _UNSHARED if unshared[query] else _SLIGHT % names
        )
    return found


def doubts_of_table(model: Model, queries: Queries, hits: RankedHits) -> dict[str, Mask]:
    """What to tell of a table of queries, and of which of them."""
    return {
        "queries with no usable source have no hits": ~queries.usable,
        "queries that no record has anything in common with have arbitrary hits": (
            _shares_nothing(model, queries, hits)
        ),
        "queries give too little to tell records apart, whatever their scores": (
            _says_too_little(model, queries)
        ),
    }


def _shares_nothing(model: Model, queries: Queries, hits: RankedHits) -> Mask:
    found = np.zeros(len(queries.codes), np.bool_)
    if (cosines := hits.scored.cosines) is not None and not model.bridges:
        found[hits.queries] = True
        bars = _CHANCE * (queries.worded == 1)
        found[hits.queries[cosines > bars[hits.queries] + 1e-6]] = False
    return found


def _says_too_little(model: Model, queries: Queries) -> Mask:
    """Whether it lacks much, and has only such things as numbers, categories and dates."""
    doubtful = queries.partial & queries.usable
    if doubtful.any() and not queries.is_free_text:
        alone = {source.name for source in model.features.sources if source.featuriser.stands_alone}
        telling = [view.source in alone for view in model.features.views]
        return doubtful & ~queries.features.present[:, telling].any(axis=1)
    return np.zeros_like(doubtful)
