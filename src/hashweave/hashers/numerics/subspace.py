"""The leading principal components as a workspace: dense, centred, narrow and free of units."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import linalg

from hashweave.encoder.parts import HashFunction
from hashweave.hashers.numerics.pca import centred_product, fix_signs, principal_components
from hashweave.views import Array, Matrix

DIMENSIONS = 256


class Subspace(NamedTuple):
    """Coordinates whose `variances` add up to 1. One of their units is `unit` of the data's."""

    mean: Array
    axes: Array
    variances: Array
    unit: float

    @classmethod
    def of(cls, data: Matrix, n_bits: int, rng: Generator) -> "Subspace":
        """`DIMENSIONS` components, or one a bit if that is more. Narrower data loses nothing."""
        mean, axes, variances = principal_components(data, max(DIMENSIONS, n_bits), rng)
        return cls(mean, axes, variances / variances.sum(), float(np.sqrt(variances.sum())))

    def coordinates(self, data: Matrix) -> Array:
        return centred_product(data, self.mean, self.axes) / self.unit

    def planes(self, normals: Array) -> HashFunction:
        """The sides of planes through the mean, given a column of coordinates for each."""
        return HashFunction.linear(self.axes @ normals, centre=self.mean)


def unit_rows(points: Array) -> Array:
    return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12)


def leading_eigenvector(symmetric: Array) -> Array:
    last = len(symmetric) - 1
    vectors = linalg.eigh(symmetric, subset_by_index=(last, last))[1]
    if not vectors.size:  # LAPACK can find none in a tight cluster of eigenvalues
        vectors = np.linalg.eigh(symmetric)[1][:, -1:]
    return fix_signs(vectors)[:, 0]


def deflated(covariance: Array, direction: Array) -> Array:
    """The covariance that is left once a unit `direction` is projected out of the data."""
    image = covariance @ direction
    change = np.outer(direction, image - direction * (direction @ image) / 2)
    return covariance - change - change.T
