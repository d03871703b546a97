"""A few rounds of k-means, for methods that summarise the data by its centres."""

import numpy as np
from numpy.random import Generator
from scipy import sparse

from hashweave._system.batches import batch_size, spans
from hashweave.hashers.numerics.kernels import squared_distances
from hashweave.views import Array, Matrix

CLUSTER_ROWS = 20_000
"""How many rows are enough to place a few hundred centres."""


def k_means(points: Matrix, count: int, n_iter: int, rng: Generator) -> tuple[Matrix, Array]:
    """At most `count` distinct centres and the sizes of their groups, by Lloyd's algorithm.

    Unlike scikit-learn's, the centres of sparse rows stay sparse, however wide those are.
    """
    centres = points[_distinct_rows(points, rng)[:count]]
    everyone = np.arange(points.shape[0])
    for _ in range(n_iter):
        nearest = _nearest(points, centres)
        _, groups, sizes = np.unique(nearest, return_inverse=True, return_counts=True)
        centres = sparse.csr_array((1 / sizes[groups], (groups, everyone))) @ points
    return centres, sizes


def _distinct_rows(points: Matrix, rng: Generator) -> Array:
    """One row of each set of copies, in random order."""
    fingerprints = np.round(points @ rng.standard_normal(points.shape[1]), 9)
    return rng.permutation(np.sort(np.unique(fingerprints, return_index=True)[1]))


def _nearest(points: Matrix, centres: Matrix) -> Array:
    blocks = (points[span] for span in spans(points.shape[0], batch_size(8 * centres.shape[0])))
    return np.concatenate([squared_distances(block, centres).argmin(axis=1) for block in blocks])
