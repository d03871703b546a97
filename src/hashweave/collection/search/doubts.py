"""Saying when hits mean less than their ranks and scores suggest."""

import numpy as np

from hashweave.collection.model.model import Model, Queries
from hashweave.collection.reports import Remarks, warn
from hashweave.collection.search.queries import ARBITRARY
from hashweave.collection.search.ranking import Hits
from hashweave.views import Array, Mask

_CHANCE = 0.08
"""Unrelated texts reach this cosine by a few runs of letters that they have in common."""


def warn_of_doubts(model: Model, queries: Queries, hits: Hits) -> None:
    """For a lone query."""
    words = hits.scored.words
    if not len(hits.rows) or (words is not None and words.any()):
        return
    if not model.coder.knows(queries.features):
        warn(ARBITRARY)
    elif _shares_nothing(model, queries, hits)[0]:
        warn("No record has anything in common with the query, so the hits are arbitrary.")
    elif _says_too_little(model, queries)[0]:
        given = zip(model.features.views, queries.features.present[0], strict=True)
        names = ", ".join(dict.fromkeys(repr(view.source) for view, has in given if has))
        warn(
            f"The query gives only {names}, which is too little to tell records apart: a high "
            "score says that just this agrees. Give more columns, or test it with a filter."
        )


def remark_on_doubts(
    model: Model, queries: Queries, hits: Hits, remarks: Remarks, positions: Array
) -> None:
    """For a table of queries."""
    problems = {
        "queries with no usable source have no hits": ~queries.usable,
        "queries that no record has anything in common with have arbitrary hits": (
            _shares_nothing(model, queries, hits)
        ),
        "queries give too little to tell records apart, whatever their scores": (
            _says_too_little(model, queries)
        ),
    }
    for problem, rows in problems.items():
        remarks.add_all(problem, positions[rows])


def _shares_nothing(model: Model, queries: Queries, hits: Hits) -> Mask:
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
