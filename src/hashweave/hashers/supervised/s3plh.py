"""Semi-supervised sequential projection learning."""

import numpy as np
from numpy.random import Generator

from hashweave.encoder.parts import HashFunction
from hashweave.hashers.base import check_number, with_parameters
from hashweave.hashers.numerics.labels import Labels, signed_weights
from hashweave.hashers.numerics.subspace import Subspace, deflated, leading_eigenvector
from hashweave.hashers.supervised.base import SupervisedHasher
from hashweave.views import Matrix


@with_parameters
class S3PLH(SupervisedHasher):
    """Sequential projection learning with labels (Wang, Kumar and Chang, 2010): SSH, bit by bit.

    Each plane is the top eigenvector of XᵀSX + eta·C, as in SSH. Every pair that it gets wrong then
    gains weight in S, by `alpha` times the product of the pair's projections over the data's total
    variance, and the plane is projected out of the covariance C. S covers `n_samples` rows at most.

    Departures: similar pairs, dissimilar pairs and rows each enter as a mean, not a sum; the
    planes lie among the leading principal components; and the authors keep `alpha` below one over
    the longest row's squared length, which is about 0.5 in these units.
    """

    eta: float = 0.1
    alpha: float = 10.0
    n_samples: int = 2000

    def _learn(self, data: Matrix, labels: Labels, rng: Generator) -> HashFunction:
        eta = check_number("eta", self.eta, positive=False)
        alpha = check_number("alpha", self.alpha)
        rows, similar = labels.sample(self.n_samples, rng)
        space = Subspace.of(data, self.n_bits, rng)
        points = space.coordinates(data[rows]).astype(np.float32)
        weights, covariance = signed_weights(similar), np.diag(space.variances)
        steps = weights * np.float32(alpha)
        signs = np.sign(weights)
        normals = []
        for _ in range(self.n_bits):
            normals.append(leading_eigenvector(points.T @ (weights @ points) + eta * covariance))
            values = points @ normals[-1].astype(np.float32)
            weights -= steps * np.minimum(signs * np.outer(values, values), 0)
            covariance = deflated(covariance, normals[-1])
        return space.planes(np.column_stack(normals))
