"""Anchor graph hashing."""

import numpy as np
from numpy.random import Generator
from scipy import sparse

from hashweave._system.batches import CACHE_ROWS, spans
from hashweave.encoder.parts import HashFunction
from hashweave.encoder.steps.anchors import NearestAnchors, SecondLayer
from hashweave.encoder.steps.common import Linear
from hashweave.errors import InputError, check_integer
from hashweave.hashers.base import SingleViewHasher, with_parameters
from hashweave.hashers.numerics import kernels
from hashweave.hashers.numerics.anchors import CLUSTER_ROWS, k_means
from hashweave.hashers.numerics.pca import fix_signs, top_eigenpairs
from hashweave.hashers.numerics.sampling import sample_rows
from hashweave.views import Array, Matrix

_K_MEANS_ROUNDS = 5
_ZERO = 1e-8


@with_parameters
class AGH(SingleViewHasher):
    """Anchor graph hashing (Liu, Wang, Kumar and Chang, 2011): eigenvectors of a low-rank graph.

    Z ties each row to its `n_neighbors` nearest of `n_anchors` k-means centres, and the graph is
    Z·Λ⁻¹·Zᵀ with Λ the column sums of Z. Its smoothest eigenvectors are linear in Z, which extends
    them to new rows. `n_layers=1` takes their signs. Two layers take half as many, and cut each
    side again so that rows parted by the first cut agree in the second bit.

    The defaults are from Zhang's thesis; the paper has 300 anchors and 2 neighbors. `n_anchors`
    is 200, or two for each eigenvector if that is more. Ties weigh exp(−d²/2σ²), where σ is
    `sigma`, and √2·σ defaults to the mean distance to the last of the nearest anchors.
    """

    n_layers: int = 2
    n_anchors: int | None = None
    n_neighbors: int = 5
    sigma: float | None = None

    def _learn(self, data: Matrix, rng: Generator) -> HashFunction:
        n_second = self.n_bits // 2 if check_integer("n_layers", self.n_layers, 1, 2) == 2 else 0
        n_first = self.n_bits - n_second
        n_anchors = max(200, 2 * n_first) if self.n_anchors is None else self.n_anchors
        n_anchors = check_integer("n_anchors", n_anchors, n_first + 1)
        n_neighbors = check_integer("n_neighbors", self.n_neighbors, 2)
        sample = data[sample_rows(data.shape[0], CLUSTER_ROWS, rng)]
        scale = kernels.unit_spread(sample)
        points = scale(sample)
        # With nearly an anchor for each row, the graph would fall into many pieces.
        n_anchors = min(n_anchors, max(points.shape[0] // 4, n_first + 1))
        anchors, _ = k_means(points, n_anchors, _K_MEANS_ROUNDS, rng)
        if anchors.shape[0] <= n_first:
            raise InputError(
                f"Too few rows that differ: AGH needs {n_first + 1:,} anchors for {self.n_bits} "
                f"bits, and found {anchors.shape[0]:,}. Add rows, ask for fewer bits, or use 'itq'."
            )
        nearest = _nearest(points, anchors, n_neighbors, kernels.scaled_width(self.sigma, scale))
        blocks = (points[span] for span in spans(points.shape[0], CACHE_ROWS))
        ties = sparse.vstack([sparse.csr_array(nearest(block)) for block in blocks], format="csr")
        embed = Linear.of(_eigenfunctions(ties, n_first), centre=ties.mean(axis=0))
        second = (_second_layer(ties, embed(ties)[:, :n_second]),) if n_second else ()
        return HashFunction((scale, nearest, embed, *second))


def _nearest(points: Matrix, anchors: Matrix, count: int, width: float | None) -> NearestAnchors:
    count = min(count, anchors.shape[0])
    if width is None:
        some = points[:: points.shape[0] // kernels.WIDTH_ROWS + 1]
        squares = np.partition(kernels.squared_distances(some, anchors), count - 1, axis=1)
        width = max(float(np.sqrt(squares[:, count - 1] / 2).mean()), 1e-6)
    return NearestAnchors(anchors, count, 0.5 / width**2)


def _degrees(ties: Matrix) -> Array:
    return np.maximum(ties.sum(axis=0), 1e-12)


def _eigenfunctions(ties: Matrix, count: int) -> Array:
    """W such that Z·W holds the graph's top eigenvectors after the constant, at unit variance."""
    roots = np.sqrt(_degrees(ties))
    reduced = (ties.T @ ties).toarray() / np.outer(roots, roots)
    # A graph in several pieces repeats the eigenvalue 1, so the constant is removed by name.
    values, vectors = top_eigenpairs(reduced - 2 * np.outer(roots, roots) / ties.shape[0], count)
    return fix_signs(vectors) / roots[:, None] * np.sqrt(ties.shape[0] / np.maximum(values, 1e-9))


def _second_layer(ties: Matrix, first: Array) -> SecondLayer:
    """The b⁺ and b⁻ for which (y⁺ − b⁺, b⁻ − y⁻) is balanced and smoothest on the graph."""
    positive, sizes = (first > _ZERO).astype(np.float64), np.abs(first)
    crossing = positive - ties @ (ties.T @ positive / _degrees(ties)[:, None])  # L·1₊
    cut = (crossing * positive).sum(axis=0)
    total = (crossing * sizes).sum(axis=0) / np.where(cut > 1e-9, cut, np.inf)
    upper = sizes.mean(axis=0) + (1 - positive.mean(axis=0)) * total
    return SecondLayer(upper, total - upper, _ZERO)
