"""Density-sensitive hashing."""

import numpy as np
from numpy.random import Generator

from hashweave.encoder.parts import HashFunction
from hashweave.encoder.steps.common import Linear
from hashweave.errors import InputError, check_integer
from hashweave.hashers.base import SingleViewHasher, check_number, with_parameters
from hashweave.hashers.numerics.anchors import CLUSTER_ROWS, k_means
from hashweave.hashers.numerics.kernels import squared_distances, unit_spread
from hashweave.hashers.numerics.neighbors import smallest_in_rows
from hashweave.hashers.numerics.sampling import sample_rows
from hashweave.views import Array, Matrix, squared_norms, to_dense


@with_parameters
class DSH(SingleViewHasher):
    """Density-sensitive hashing (Jin, Li, Lin and Cai, 2014): planes between adjacent clusters.

    `n_iter` rounds of k-means make `alpha` groups for each bit. Every group and each of its
    `n_adjacent` nearest propose the plane midway between their centres. The bits are the planes
    of highest entropy, estimated from the centres and the sizes of their groups.
    """

    alpha: float = 1.5
    n_adjacent: int = 3
    n_iter: int = 3

    def _learn(self, data: Matrix, rng: Generator) -> HashFunction:
        n_groups = max(2, int(np.ceil(check_number("alpha", self.alpha) * self.n_bits)))
        n_adjacent = check_integer("n_adjacent", self.n_adjacent, 1)
        n_iter = check_integer("n_iter", self.n_iter, 1)
        sample = data[sample_rows(data.shape[0], CLUSTER_ROWS, rng)]
        scale = unit_spread(sample)
        centres, sizes = k_means(scale(sample), n_groups, n_iter, rng)
        squares = squared_distances(centres, centres)
        pairs = _adjacent_pairs(squares, n_adjacent)
        if len(pairs) < self.n_bits:
            raise InputError(
                f"Too few rows that differ: DSH found {len(sizes):,} groups with {len(pairs):,} "
                f"planes between them, for {self.n_bits} bits. Add rows, ask for fewer bits, "
                "raise alpha or n_adjacent, or use 'lsh' or 'itq'."
            )
        first, second = pairs[_by_entropy(pairs, squares, sizes)[: self.n_bits]].T
        norms = squared_norms(centres)
        planes = Linear.of(
            to_dense(centres[first] - centres[second]).T,
            centre=scale.centre,
            offset=(norms[second] - norms[first]) / 2 / scale.factors[0],
        )
        return HashFunction((planes,))


def _adjacent_pairs(squares: Array, count: int) -> Array:
    nearest = smallest_in_rows(squares, count + 1)
    pairs = np.column_stack([np.arange(nearest.size) // nearest.shape[1], nearest.ravel()])
    return np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]], axis=1), axis=0)


def _by_entropy(pairs: Array, squares: Array, sizes: Array) -> Array:
    """The planes in order of falling entropy, which is that of ever less even splits."""
    on_one_side = np.array([sizes @ (squares[first] < squares[second]) for first, second in pairs])
    return np.argsort(np.abs(2 * on_one_side - sizes.sum()), kind="stable")
