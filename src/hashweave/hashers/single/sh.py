"""Spectral hashing."""

import numpy as np
from numpy.random import Generator

from hashweave.encoder.parts import HashFunction
from hashweave.encoder.steps.common import Cosine, Linear
from hashweave.hashers.base import SingleViewHasher
from hashweave.hashers.numerics.pca import principal_components
from hashweave.views import Array, Matrix


class SH(SingleViewHasher):
    """Spectral hashing (Weiss, Torralba and Fergus, 2008).

    It takes the data to be uniform in the box of its principal components. The smoothest functions
    on a side [a, b] are then cos(kπ(x − a)/(b − a)), and the bits are the signs of those with the
    lowest frequencies. A long side gives several bits, so any length works.
    """

    def _learn(self, data: Matrix, rng: Generator) -> HashFunction:
        components = principal_components(data, self.n_bits, rng)
        scores = components.scores(data)
        low, lengths = scores.min(axis=0), np.ptp(scores, axis=0)
        sides, frequencies = _lowest_modes(np.where(lengths > 0, lengths, 1), self.n_bits)
        phases = Linear.of(
            components.axes[:, sides] * frequencies,
            centre=components.mean,
            offset=-low[sides] * frequencies,
        )
        return HashFunction((phases, Cosine()))


def _lowest_modes(lengths: Array, count: int) -> tuple[Array, Array]:
    """The side and the frequency of each of the `count` slowest cosines."""
    frequencies = np.pi * np.arange(1, count + 1) / lengths[:, None]
    lowest = np.argsort(frequencies, axis=None, kind="stable")[:count]
    return lowest // count, frequencies.ravel()[lowest]
