"""Kernel-based supervised hashing."""

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize

from hashweave.encoder.parts import HashFunction
from hashweave.encoder.steps.common import Linear
from hashweave.errors import check_integer
from hashweave.hashers.base import with_parameters
from hashweave.hashers.numerics import kernels
from hashweave.hashers.numerics.labels import Labels
from hashweave.hashers.numerics.sampling import sample_rows
from hashweave.hashers.numerics.subspace import leading_eigenvector
from hashweave.hashers.supervised.base import SupervisedHasher
from hashweave.views import Array, Mask, Matrix

_RIDGE = 1e-4


@with_parameters
class KSH(SupervisedHasher):
    """Supervised hashing with kernels (Liu, Wang, Ji, Jiang and Chang, 2012): fit code products.

    With K the centred Gaussian kernel values of `n_samples` labelled rows at `n_anchors` random
    rows, and S = ±1 for similar and other pairs, it lowers ‖H·Hᵀ/bits − S‖² over H = sign(K·A), a
    bit at a time. Each starts as an eigenvector of the relaxed problem, and is refined for `n_iter`
    steps with a sigmoid for the sign. `sigma` defaults to the root mean square distance between
    rows. Departures: L-BFGS takes the place of Nesterov's method, and a small ridge on A takes the
    place of that method's slow progress along faint directions, which keeps few labels from being
    learned by heart.
    """

    n_anchors: int = 300
    n_samples: int = 2000
    sigma: float | None = None
    n_iter: int = 30

    def _learn(self, data: Matrix, labels: Labels, rng: Generator) -> HashFunction:
        n_anchors = check_integer("n_anchors", self.n_anchors, 1)
        n_iter = check_integer("n_iter", self.n_iter, 0)
        rows, similar = labels.sample(self.n_samples, rng)
        sample = data[sample_rows(data.shape[0], kernels.WIDTH_ROWS, rng)]
        scale = kernels.unit_spread(sample)
        # With as many anchors as labelled rows, any bits could be fitted and none would generalise.
        anchors = data[sample_rows(data.shape[0], min(n_anchors, max(len(rows) // 2, 8)), rng)]
        width = kernels.scaled_width(self.sigma, scale) or 1.0
        kernel = kernels.gaussian_kernel(scale(anchors), width)
        centre = kernel(scale(sample)).mean(axis=0)
        features = kernel(scale(data[rows])) - centre
        whitening = _whitening(features)
        weights = _greedy_bits(features @ whitening, similar, self.n_bits, n_iter)
        return HashFunction((scale, kernel, Linear.of(whitening @ weights, centre=centre)))


def _whitening(features: Array) -> Array:
    """The map that makes the paper's generalised eigenproblem, with the ridge, a plain one."""
    values, vectors = np.linalg.eigh(features.T @ features / len(features))
    return vectors / np.sqrt(values + max(_RIDGE * values.sum(), 1e-20))


def _greedy_bits(features: Array, similar: Mask, n_bits: int, n_iter: int) -> Array:
    features = features.astype(np.float32)
    residue = np.where(similar, np.float32(n_bits), np.float32(-n_bits))
    relaxed = (features.T @ (residue @ features)).astype(np.float64)
    chosen = []
    for _ in range(n_bits):
        start = leading_eigenvector(relaxed)
        options = [start, _refined(start, features, residue, n_iter)] if n_iter else [start]
        codes = np.where(np.array(options) @ features.T > 0, np.float32(1), np.float32(-1))
        best = np.argmax([code @ residue @ code for code in codes])
        chosen.append(options[best])
        residue -= np.outer(codes[best], codes[best])
        relaxed -= np.outer(codes[best] @ features, codes[best] @ features)
    return np.column_stack(chosen)


def _refined(start: Array, features: Array, residue: Array, n_iter: int) -> Array:
    """Raise φᵀ·R·φ, where φ = tanh(K·a/2) is the paper's smooth sign."""
    size = float(np.abs(residue[0]).sum()) * len(residue) or 1.0

    def loss(weights: Array) -> tuple[float, Array]:
        soft = np.tanh(features @ weights.astype(np.float32) / 2)
        pull = residue @ soft
        return -float(soft @ pull) / size, -(pull * (1 - soft**2) @ features).astype(float) / size

    options = {"maxiter": n_iter, "maxfun": 2 * n_iter, "gtol": 1e-9}
    return minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
