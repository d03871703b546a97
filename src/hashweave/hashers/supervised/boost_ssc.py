"""Boosted similarity-sensitive coding."""

import numpy as np
from numpy.random import Generator

from hashweave.encoder.parts import HashFunction
from hashweave.errors import check_integer
from hashweave.hashers.base import check_number, with_parameters
from hashweave.hashers.numerics.labels import Labels, draw_pairs
from hashweave.hashers.numerics.stumps import Stumps
from hashweave.hashers.supervised.base import SupervisedHasher
from hashweave.views import Array, Matrix


@with_parameters
class BoostSSC(SupervisedHasher):
    """Boosted similarity-sensitive coding (Shakhnarovich, 2005): one column's threshold a bit.

    It draws `n_pairs` pairs of `n_samples` labelled rows, half with z = 1 for similar and half with
    z = −1. Each round of GentleBoost, as Torralba, Fergus and Weiss (2008) use it, picks the stump
    for which f = α·[both on one side] + β has the least Σ w·(z − f)², and scales w by exp(−z·f).

    Departure: codes are compared by plain Hamming distance, without the votes α, so a stump must
    have α > 0. Each f is also shrunk by `learning_rate`, at most 1 and by default 16/bits, which
    evens out the votes: a strong stump is picked more than once.
    """

    learning_rate: float | None = None
    n_samples: int = 4000
    n_pairs: int = 20_000

    def _learn(self, data: Matrix, labels: Labels, rng: Generator) -> HashFunction:
        half = check_integer("n_pairs", self.n_pairs, 2, 200_000) // 2
        rate = 16 / self.n_bits if self.learning_rate is None else self.learning_rate
        rate = min(check_number("learning_rate", rate), 1)
        rows, similar = labels.sample(self.n_samples, rng)
        pairs = draw_pairs(similar, half, rng)
        stumps = Stumps.over(data[rows], pairs)
        targets, weights = np.where(pairs.similar, 1.0, -1.0), np.ones(2 * half)
        chosen = []
        for _ in range(self.n_bits):
            weights /= weights.sum()
            chosen.append(_best_stump(stumps, targets, weights))
            sides = stumps.parts(chosen[-1]).astype(np.intp)
            means = np.bincount(sides, weights * targets) / (np.bincount(sides, weights) + 1e-300)
            weights *= np.exp(-rate * targets * means[sides])
        return stumps.function(chosen)


def _best_stump(stumps: Stumps, targets: Array, weights: Array) -> int:
    """The squared error falls by the square of what is maximised here, which has the sign of α."""
    parted = stumps.parted_weight(weights)
    covariances = stumps.parted_weight(weights * (weights @ targets - targets))
    gains = covariances / np.sqrt(np.maximum(parted * (1 - parted), 1e-6))
    return int(np.argmax(np.where(stumps.real, gains, -np.inf)))
