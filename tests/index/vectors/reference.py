"""Exact search in float64, and vectors to search."""

import numpy as np
from scipy.spatial.distance import cdist

METRICS = ["cosine", "ip", "l2"]


def make_vectors(n_rows, width=48, *, seed=0, n_clusters=30, spread=0.0):
    """Clusters off the origin, with a few strong directions. `spread` makes lengths differ."""
    rng = np.random.default_rng(seed)
    centres = rng.standard_normal((n_clusters, width)) + 1
    noise = rng.standard_normal((n_rows, width)) * np.geomspace(1.5, 0.2, width)
    lengths = np.exp(spread * rng.standard_normal((n_rows, 1)))
    return ((centres[rng.integers(n_clusters, size=n_rows)] + noise) * lengths).astype("f4")


def true_scores(metric, queries, vectors):
    queries, vectors = np.asarray(queries, "f8"), np.asarray(vectors, "f8")
    if metric == "l2":
        return cdist(queries, vectors)
    if metric == "cosine":
        queries, vectors = (
            x / np.linalg.norm(x, axis=1, keepdims=True) for x in (queries, vectors)
        )
    return queries @ vectors.T


def recall(rows, metric, queries, vectors, mask=None):
    """The share of the rows that are as near as the true last one."""
    costs = true_scores(metric, queries, vectors) * (1 if metric == "l2" else -1)
    if mask is not None:
        costs[:, ~mask] = np.inf
    k = rows.shape[1]
    assert (np.diff(np.sort(rows)) > 0).all()
    return (np.take_along_axis(costs, rows, 1) <= np.partition(costs, k - 1)[:, k - 1, None]).mean()


def assert_same(found, expected):
    assert np.array_equal(found.rows, expected.rows)
    assert np.array_equal(found.scores, expected.scores)
