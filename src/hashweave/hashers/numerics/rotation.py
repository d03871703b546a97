"""Rotations that spread variance over the bits and move the data toward the cube's corners."""

import numpy as np
from numpy.random import Generator

from hashweave.hashers.numerics.threads import product
from hashweave.views import Array


def nearest_orthogonal(matrix: Array) -> Array:
    """The closest matrix with orthonormal rows or columns, whichever are fewer."""
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return left @ right


def random_rotation(n_rows: int, n_columns: int, rng: Generator) -> Array:
    return nearest_orthogonal(rng.standard_normal((n_rows, n_columns)))


def fit_rotation(scores: Array, n_bits: int, n_iter: int, rng: Generator) -> Array:
    """The R that lowers ‖sign(scores·R) − scores·R‖², by Gong and Lazebnik's alternation.

    R has a row for each column of the centred `scores` and `n_bits` columns, which may be more.
    """
    rotation = random_rotation(scores.shape[1], n_bits, rng)
    scores = (scores / (np.abs(scores).max() or 1)).astype(np.float32)
    for _ in range(n_iter):
        corners = product(scores, rotation.astype(np.float32))
        np.copysign(1, corners, out=corners)
        rotation = nearest_orthogonal(product(scores.T, corners).astype(np.float64))
    return rotation
