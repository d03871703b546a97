"""Principal components of dense and sparse matrices, which are never centred in memory."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import linalg, sparse

from hashweave._system.batches import CACHE_ROWS, batch_size, spans
from hashweave.hashers.numerics.threads import product
from hashweave.views import Array, Matrix

_EXACT_DENSE = 2048
_EXACT_SPARSE = 1024


class Components(NamedTuple):
    """Orthonormal axes as columns, in order of falling variance."""

    mean: Array
    axes: Array
    variances: Array

    def scores(self, data: Matrix) -> Array:
        return centred_product(data, self.mean, self.axes)


def principal_components(data: Matrix, count: int, rng: Generator, rounds: int = 6) -> Components:
    """The top `count` components, or fewer if the data varies in fewer directions (at least one).

    They are exact where the matrix has a short side, and else from `rounds` of subspace iteration.
    """
    n_rows, width = data.shape
    mean = column_means(data)
    count = min(count, n_rows, width)
    limit = max(_EXACT_SPARSE if sparse.issparse(data) else _EXACT_DENSE, 2 * count)
    if width <= min(limit, 4 * n_rows):
        variances, axes = top_eigenpairs(covariance(data, mean), count)
    elif n_rows <= limit:
        variances, axes = _through_rows(data, mean, count)
    else:
        variances, axes = _by_iteration(data, mean, count, rng, rounds)
    # What is left below this is rounding, from the eigensolver or from subtracting the mean.
    noise = 1e-13 * variances[0] + (1e-14 if sparse.issparse(data) else 1e-28) * (mean @ mean)
    rank = int((variances > noise).sum())
    if rank == 0:
        return Components(mean, np.zeros((width, 1)), np.ones(1))
    return Components(mean, fix_signs(axes[:, :rank]), variances[:rank])


def column_means(data: Matrix) -> Array:
    return np.asarray(data.mean(axis=0, dtype=np.float64)).ravel()


def centred_product(data: Matrix, mean: Array, right: Array) -> Array:
    """`(data − mean) @ right`."""
    values = product(data, right.astype(data.dtype, copy=False))
    values -= mean @ right
    return values


def covariance(data: Matrix, mean: Array) -> Array:
    if sparse.issparse(data):
        return (data.T @ data).toarray() / data.shape[0] - np.outer(mean, mean)
    total = np.zeros((len(mean), len(mean)))
    for span in spans(len(data), max(batch_size(8 * len(mean)), CACHE_ROWS)):
        centred = data[span] - mean
        total += product(centred.T, centred)
    return total / len(data)


def top_eigenpairs(symmetric: Array, count: int) -> tuple[Array, Array]:
    """The `count` largest eigenvalues, largest first, and their eigenvectors as columns."""
    values, vectors = np.linalg.eigh(symmetric)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def fix_signs(vectors: Array) -> Array:
    """Make each column's largest entry positive, since solvers differ on an eigenvector's sign."""
    largest = vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])]
    return vectors * np.where(largest < 0, -1, 1)


def _through_rows(data: Matrix, mean: Array, count: int) -> tuple[Array, Array]:
    if sparse.issparse(data):
        along = data @ mean
        gram = (data @ data.T).toarray() - along - along[:, None] + mean @ mean
    else:
        data, mean = data - mean, np.zeros_like(mean)
        gram = product(data, data.T)
    values, vectors = top_eigenpairs(gram, count)
    axes = product(data.T, vectors) - np.outer(mean, vectors.sum(axis=0))
    lengths = np.linalg.norm(axes, axis=0)
    return values / data.shape[0], axes / np.where(lengths > 0, lengths, 1)


def _by_iteration(
    data: Matrix, mean: Array, count: int, rng: Generator, rounds: int
) -> tuple[Array, Array]:
    def times_covariance(basis: Array) -> Array:
        scores = centred_product(data, mean, basis)
        image = product(data.T, scores)
        image -= np.outer(mean.astype(image.dtype), scores.sum(axis=0))
        image /= data.shape[0]
        return image

    basis = rng.standard_normal((data.shape[1], count + min(max(16, count // 4), 32)))
    for _ in range(rounds - 1):
        basis = linalg.lu(times_covariance(basis), permute_l=True, check_finite=False)[0]
    basis = linalg.qr(times_covariance(basis), mode="economic", check_finite=False)[0]
    variances, within = top_eigenpairs(basis.T @ times_covariance(basis), count)
    return variances, basis @ within
