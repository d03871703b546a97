"""Kernelised locality-sensitive hashing."""

import numpy as np
from numpy.random import Generator

from hashweave.encoder.parts import HashFunction
from hashweave.encoder.steps.common import Linear
from hashweave.errors import check_integer
from hashweave.hashers.base import SingleViewHasher, with_parameters
from hashweave.hashers.numerics import kernels
from hashweave.hashers.numerics.sampling import sample_rows
from hashweave.views import Array, Matrix


@with_parameters
class KLSH(SingleViewHasher):
    """Kernelised LSH (Kulis and Grauman, 2009): random hyperplanes in a kernel's feature space.

    The mean of `subset_size` of the `n_anchors` sampled rows is nearly Gaussian there. Whitened, it
    is the plane with weights K^−½·e on the anchors' kernel values, where K is their centred kernel
    matrix and e marks the subset. The kernel is Gaussian, and `sigma` defaults to the root mean
    square distance between rows.
    """

    n_anchors: int = 300
    subset_size: int = 30
    sigma: float | None = None

    def _learn(self, data: Matrix, rng: Generator) -> HashFunction:
        n_anchors = check_integer("n_anchors", self.n_anchors, 2)
        subset_size = check_integer("subset_size", self.subset_size, 1)
        anchors = data[sample_rows(data.shape[0], n_anchors, rng)]
        scale = kernels.unit_spread(anchors)
        width = kernels.scaled_width(self.sigma, scale) or 1.0
        kernel = kernels.gaussian_kernel(scale(anchors), width)
        gram = kernel(kernel.anchors)
        # Once centred, a subset gives the same plane as the rest, and all anchors give none.
        members = np.arange(len(gram)) < min(subset_size, len(gram) // 2)
        subsets = rng.permuted(np.tile(members, (self.n_bits, 1)), axis=1)
        weights = _centred_inverse_root(gram) @ subsets.T
        return HashFunction((scale, kernel, Linear.of(weights, centre=gram.mean(axis=0))))


def _centred_inverse_root(gram: Array) -> Array:
    means = gram.mean(axis=0)
    values, vectors = np.linalg.eigh(gram - means - means[:, None] + means.mean())
    kept = values > max(1e-8 * values[-1], 1e-12)
    return (vectors[:, kept] / np.sqrt(values[kept])) @ vectors[:, kept].T
