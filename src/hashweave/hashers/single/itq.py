"""Iterative quantisation."""

from numpy.random import Generator

from hashweave.encoder.parts import HashFunction
from hashweave.errors import check_integer
from hashweave.hashers.base import SingleViewHasher, with_parameters
from hashweave.hashers.numerics.pca import principal_components
from hashweave.hashers.numerics.rotation import fit_rotation
from hashweave.views import Matrix


@with_parameters
class ITQ(SingleViewHasher):
    """Iterative quantisation (Gong and Lazebnik, 2011): principal components, turned to fit a cube.

    With V the top components, `n_iter` rounds lower ‖B − V·R‖² over bits B and rotations R.
    Departure: R is rectangular where there are more bits than components, so any length works.
    """

    n_iter: int = 50

    def _learn(self, data: Matrix, rng: Generator) -> HashFunction:
        n_iter = check_integer("n_iter", self.n_iter, 0)
        components = principal_components(data, self.n_bits, rng)
        rotation = fit_rotation(components.scores(data), self.n_bits, n_iter, rng)
        return HashFunction.linear(components.axes @ rotation, centre=components.mean)
