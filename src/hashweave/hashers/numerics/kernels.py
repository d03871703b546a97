"""Distances, and Gaussian kernels whose widths come from the data."""

import numpy as np
from numpy.random import Generator
from scipy import sparse

from hashweave.encoder.steps.base import Step
from hashweave.encoder.steps.common import GaussianKernel, Linear, Scale
from hashweave.hashers.base import check_number
from hashweave.hashers.numerics.pca import column_means, top_eigenpairs
from hashweave.hashers.numerics.sampling import sample_rows
from hashweave.hashers.numerics.threads import product
from hashweave.views import Array, Matrix, squared_norms, to_dense

WIDTH_ROWS = 2000
"""How many rows are enough to measure a kernel's width on."""


def unit_spread(data: Matrix) -> Scale:
    """The step after which two rows are 1 apart in root mean square, and dense ones are centred."""
    mean = column_means(data)
    squares = float(squared_norms(data).mean())
    if sparse.issparse(data):
        centre, variance, noise = None, squares - mean @ mean, 1e-13 * squares
    else:
        centre, variance, noise = mean, squared_norms(data - mean).mean(), 1e-28 * squares
    spread = np.sqrt(2 * variance if variance > noise else squares) or 1.0
    return Scale(np.full(data.shape[1], 1 / spread), centre)


def scaled_width(sigma: float | None, scale: Scale) -> float | None:
    """A user's `sigma`, which is in the units of the data, in those after `unit_spread`."""
    if sigma is None:
        return None
    # Past these bounds a kernel is 0 or 1 everywhere, and its exponent may overflow.
    return float(np.clip(check_number("sigma", sigma) * scale.factors[0], 1e-6, 1e6))


def gaussian_kernel(anchors: Matrix, width: float) -> GaussianKernel:
    return GaussianKernel(anchors, 0.5 / width**2)


def kernel_coordinates(
    data: Matrix, n_anchors: int, count: int, rng: Generator
) -> tuple[Step, ...]:
    """Steps to at most `count` coordinates whose products are a Gaussian kernel, by Nyström's rule.

    The kernel is exp(−d²) in units of the root mean square distance between rows.
    """
    anchors = data[sample_rows(data.shape[0], n_anchors, rng)]
    scale = unit_spread(anchors)
    kernel = GaussianKernel(scale(anchors), 1.0)
    values, vectors = top_eigenpairs(kernel(kernel.anchors), count)
    kept = values > 1e-8 * values[0]
    return scale, kernel, Linear.of(vectors[:, kept] / np.sqrt(values[kept]))


def squared_distances(left: Matrix, right: Matrix) -> Array:
    squares = to_dense(product(left, right.T))
    squares *= -2
    squares += squared_norms(left)[:, None]
    squares += squared_norms(right)
    return np.maximum(squares, 0, out=squares)


def neighbor_distance(points: Matrix) -> float:
    """The mean radius that holds a fortieth of the rows (50 of 2,000), after `unit_spread`.

    Copies of a row do not count as its neighbors.
    """
    squares = squared_distances(points, points)
    squares[squares < 1e-12] = np.inf
    rank = len(squares) // 40
    radii = np.sqrt(np.partition(squares, rank, axis=1)[:, rank])
    return float(radii[radii < np.inf].mean()) if (radii < np.inf).any() else 1.0
