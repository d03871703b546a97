"""Isotropic hashing."""

import numpy as np
from numpy.random import Generator

from hashweave.encoder.parts import HashFunction
from hashweave.errors import check_integer
from hashweave.hashers.base import SingleViewHasher, with_parameters
from hashweave.hashers.numerics.pca import principal_components, top_eigenpairs
from hashweave.hashers.numerics.rotation import random_rotation
from hashweave.views import Array, Matrix


@with_parameters
class IsoHash(SingleViewHasher):
    """Isotropic hashing (Kong and Li, 2012): principal components, turned to equal variances.

    With Λ the components' variances, it finds an orthogonal Q for which QᵀΛQ has a constant
    diagonal, by at most `n_iter` rounds of lift and projection.
    Departure: Λ is padded with zeros where there are more bits than components.
    """

    n_iter: int = 100

    def _learn(self, data: Matrix, rng: Generator) -> HashFunction:
        n_iter = check_integer("n_iter", self.n_iter, 0)
        mean, axes, variances = principal_components(data, self.n_bits, rng)
        spectrum = variances * (self.n_bits / variances.sum())
        rotation = _lift_and_project(spectrum, self.n_bits, n_iter, rng)
        return HashFunction.linear(axes @ rotation, centre=mean)


def _lift_and_project(spectrum: Array, n_bits: int, n_iter: int, rng: Generator) -> Array:
    """Alternate between the nearest matrix with a unit diagonal and the nearest with `spectrum`."""
    rotation = random_rotation(len(spectrum), n_bits, rng)
    for _ in range(n_iter):
        covariance = (rotation.T * spectrum) @ rotation
        if np.abs(covariance.diagonal() - 1).max() < 1e-5:
            break
        np.fill_diagonal(covariance, 1)
        rotation = top_eigenpairs(covariance, len(spectrum))[1].T
    return rotation
