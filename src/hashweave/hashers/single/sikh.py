"""Shift-invariant kernel hashing."""

import numpy as np
from numpy.random import Generator

from hashweave.encoder.parts import HashFunction
from hashweave.encoder.steps.common import Cosine, Linear
from hashweave.hashers.base import SingleViewHasher, with_parameters
from hashweave.hashers.numerics import kernels
from hashweave.hashers.numerics.sampling import sample_rows
from hashweave.views import Matrix


@with_parameters
class SIKH(SingleViewHasher):
    """Shift-invariant kernel hashing (Raginsky and Lazebnik, 2009): random Fourier features, cut.

    A bit is the sign of cos(ω·x + b) + t, with ω from N(0, I/σ²), b uniform on [0, 2π] and t on
    [−1, 1]. With K(d) = exp(−d²/2σ²), rows d apart differ in it with probability
    8/π² · Σₘ (1 − K(m·d))/(4m² − 1). `sigma` defaults to the radius of a typical neighborhood.
    """

    sigma: float | None = None

    def _learn(self, data: Matrix, rng: Generator) -> HashFunction:
        sample = data[sample_rows(data.shape[0], kernels.WIDTH_ROWS, rng)]
        scale = kernels.unit_spread(sample)
        width = kernels.scaled_width(self.sigma, scale) or kernels.neighbor_distance(scale(sample))
        frequencies = rng.standard_normal((data.shape[1], self.n_bits), dtype=np.float32) / width
        phases = Linear.of(frequencies, offset=rng.uniform(0, 2 * np.pi, self.n_bits))
        return HashFunction((scale, phases, Cosine(rng.uniform(-1, 1, self.n_bits))))
