"""Supervised discrete hashing."""

import numpy as np
from numpy.random import Generator

from hashweave.encoder.parts import HashFunction
from hashweave.encoder.steps.common import Linear
from hashweave.errors import InputError, check_integer
from hashweave.hashers.base import check_number, with_parameters
from hashweave.hashers.numerics import kernels
from hashweave.hashers.numerics.labels import Labels
from hashweave.hashers.numerics.ridge import ridge_map
from hashweave.hashers.numerics.sampling import sample_rows
from hashweave.hashers.supervised.base import SupervisedHasher
from hashweave.views import Array, Matrix

_WIDTH = 0.5
_KERNEL_RIDGE = 1e-2
_SWEEPS = 10


@with_parameters
class SDH(SupervisedHasher):
    """Supervised discrete hashing (Shen, Shen, Liu and Shen, 2015): bits that predict the labels.

    With Y the labels and K the Gaussian kernel values at `n_anchors` random rows, it minimises

        ‖Y − B·W‖² + ridge·‖W‖² + nu·‖B − K·P‖²

    over a classifier W, a hash function P and bits B = ±1, by turns, for `n_iter` rounds. B is
    never relaxed: each of its columns has a closed form given the others.

    Departures: `sigma` defaults to half the root mean square distance between rows, where the
    authors take 0.4 on rows of unit length; and at most `n_samples` labelled rows are read.
    """

    _needs = ("classes or tags",)

    n_anchors: int = 1000
    sigma: float | None = None
    ridge: float = 1.0
    nu: float = 1e-5
    n_iter: int = 5
    n_samples: int = 20_000

    def _learn(self, data: Matrix, labels: Labels, rng: Generator) -> HashFunction:
        if labels.are_pairs:
            raise InputError("SDH predicts classes or tags. For similar pairs, use 'ksh'.")
        n_anchors = check_integer("n_anchors", self.n_anchors, 1)
        ridge, nu = check_number("ridge", self.ridge), check_number("nu", self.nu, positive=False)
        n_iter = check_integer("n_iter", self.n_iter, 1)
        rows, tags = labels.coupled(check_integer("n_samples", self.n_samples, 4), rng)
        scale = kernels.unit_spread(data[sample_rows(data.shape[0], kernels.WIDTH_ROWS, rng)])
        anchors = scale(data[sample_rows(data.shape[0], n_anchors, rng)])
        kernel = kernels.gaussian_kernel(anchors, kernels.scaled_width(self.sigma, scale) or _WIDTH)
        features = kernel(scale(data[rows]))
        centre = features.mean(axis=0)
        features -= centre
        to_weights = ridge_map(features, _KERNEL_RIDGE)

        bits = rng.choice([-1.0, 1.0], (len(rows), self.n_bits))
        for _ in range(n_iter):
            classifier = ridge_map(bits, ridge)(tags)
            fitted = features @ to_weights(bits) + bits.mean(axis=0)
            _descend(bits, classifier @ classifier.T, tags @ classifier.T + nu * fitted)
        planes = Linear.of(to_weights(bits), centre=centre, offset=bits.mean(axis=0))
        return HashFunction((scale, kernel, planes))


def _descend(bits: Array, coupling: Array, pull: Array) -> None:
    """Discrete cyclic coordinate descent on tr(B·coupling·Bᵀ) − 2·tr(Bᵀ·pull), in place."""
    coupling = coupling - np.diag(coupling.diagonal())
    for _ in range(_SWEEPS):
        before = bits.copy()
        for bit in range(bits.shape[1]):
            bits[:, bit] = np.where(pull[:, bit] > bits @ coupling[bit], 1, -1)
        if np.array_equal(bits, before):
            return
