"""Manhattan hashing."""

import numpy as np
from numpy.random import Generator

from hashweave.encoder.parts import HashFunction
from hashweave.errors import check_integer
from hashweave.hashers.base import SingleViewHasher, with_parameters
from hashweave.hashers.numerics.pca import principal_components
from hashweave.hashers.numerics.rotation import fit_rotation
from hashweave.views import Array, Matrix

_K_MEANS_ROUNDS = 100


@with_parameters
class Manhattan(SingleViewHasher):
    """Manhattan hashing (Kong, Li and Guo, 2012): several levels on each of a few projections.

    The projections are ITQ's after `n_iter` rounds, and k-means cuts each into `n_levels` levels.
    Codes are as far apart as the sum of the differences between their levels.

    Departure: a level is stored in unary, not in binary, so that Hamming distance is that sum.
    `n_bits` counts stored bits, `n_levels` − 1 to a projection, and the last takes what is left. So
    the ranking that the paper gets from 32 bits and a distance of its own takes 48 here.
    """

    n_levels: int = 4
    n_iter: int = 50

    def _learn(self, data: Matrix, rng: Generator) -> HashFunction:
        owners = np.arange(self.n_bits) // (check_integer("n_levels", self.n_levels, 2) - 1)
        n_cuts = np.bincount(owners)
        n_iter = check_integer("n_iter", self.n_iter, 0)
        components = principal_components(data, len(n_cuts), rng)
        scores = components.scores(data)
        rotation = fit_rotation(scores, len(n_cuts), n_iter, rng)
        thresholds = np.concatenate(list(map(_cuts, (scores @ rotation).T, n_cuts)))
        weights = (components.axes @ rotation)[:, owners]
        return HashFunction.linear(weights, centre=components.mean, thresholds=thresholds)


def _cuts(values: Array, count: int) -> Array:
    """The `count` rising borders between k-means clusters on a line."""
    values = np.sort(values)
    totals = np.concatenate([[0], np.cumsum(values)])
    centres = np.quantile(values, (np.arange(count + 1) + 0.5) / (count + 1))
    for _ in range(_K_MEANS_ROUNDS):
        ends = np.r_[0, values.searchsorted((centres[:-1] + centres[1:]) / 2), len(values)]
        sizes = np.diff(ends)
        centres = np.where(sizes > 0, np.diff(totals[ends]) / np.maximum(sizes, 1), centres)
    return (centres[:-1] + centres[1:]) / 2
