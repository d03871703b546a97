"""Estimates of just the partitions within a slack, which depend on the quantiser alone."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from hashweave.index.vectors.quantiser import VectorQuantiser
from hashweave.index.vectors.segments import Effort, VectorSegments
from tests.index.vectors.reference import make_vectors


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype("f4")


QUERIES, VECTORS = np.split(unit(make_vectors(8200, 64)), [200])
QUANTISER = VectorQuantiser.fit(VECTORS[:4000], "cosine", len(VECTORS))
CODES = QUANTISER.encode(VECTORS)


def estimates(rows, queries, slack, k=None, mask=None):
    core = VectorSegments(QUANTISER).extended(CODES[rows]).core
    return core.estimates(queries, mask, k or len(VECTORS), slack, 0)


def within(queries, slack):
    """Queries by rows."""
    away = cdist(QUANTISER.core.place(queries), QUANTISER.centres)
    least = away.min(axis=1, keepdims=True)
    return ((away**2 - least**2) / 2 <= slack * least)[:, CODES["partition"]]


@pytest.mark.parametrize("slack", [0, 0.3, np.inf])
@pytest.mark.parametrize("mask", [None, np.arange(len(VECTORS)) % 900 == 0])
def test_just_the_rows_of_the_near_partitions_are_found(slack, mask):
    rows, found = estimates(slice(None), QUERIES[:20], slack, mask=mask)
    least, most = (within(QUERIES[:20], slack * factor) for factor in (0.98, 1.02))
    for line, scores, surely, maybe in zip(rows, found, least, most, strict=True):
        kept = True if mask is None else mask
        assert {*np.flatnonzero(surely & kept)} <= {*line} - {-1} <= {*np.flatnonzero(maybe & kept)}
        assert np.array_equal(line < 0, scores == -np.inf)
        assert (scores[1:] <= scores[:-1]).all()


@pytest.mark.parametrize("slack", [0, 0.3, np.inf])
def test_parts_give_the_very_estimates_of_the_whole(slack):
    rows, whole = estimates(slice(None), QUERIES, slack, 30)
    (first, a), (second, b) = (
        estimates(part, QUERIES, slack, 30) for part in (slice(40), slice(40, None))
    )
    order = np.argsort(-np.hstack([a, b]), kind="stable")[:, :30]
    assert np.array_equal(np.take_along_axis(np.hstack([a, b]), order, 1), whole)
    both = np.hstack([first, np.where(second < 0, -1, second + 40)])
    assert np.array_equal(np.take_along_axis(both, order, 1), rows)


def test_a_search_of_all_partitions_gives_the_same_estimates():
    core = VectorSegments(QUANTISER).extended(CODES[:40]).core
    found = core.search(QUERIES, None, 30, Effort(30), None, 0)
    assert np.array_equal(found, estimates(slice(40), QUERIES, np.inf, 30))


def test_the_measured_slack_holds_the_nearest_rows_of_any_query():
    slack = QUANTISER.slack(VECTORS[:4000])
    anywhere = unit(np.random.default_rng(0).standard_normal((200, 64)))
    for queries in (QUERIES, anywhere, unit(QUERIES + QUERIES[::-1])):
        nearest = np.argsort(-queries @ VECTORS.T)[:, :10]
        assert np.take_along_axis(within(queries, slack), nearest, 1).mean() >= 0.97
    assert within(QUERIES, slack).mean() < 0.2 < within(anywhere, slack).mean()
    assert VectorQuantiser.fit(VECTORS[:50], "cosine", 50).slack(VECTORS[:50]) == np.inf
