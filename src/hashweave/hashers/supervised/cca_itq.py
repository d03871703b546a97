"""Iterative quantisation of the directions that predict the labels."""

import numpy as np
from numpy.random import Generator
from scipy import linalg

from hashweave.encoder.parts import HashFunction
from hashweave.errors import check_integer
from hashweave.hashers.base import check_number, with_parameters
from hashweave.hashers.numerics.labels import Labels
from hashweave.hashers.numerics.pca import fix_signs, top_eigenpairs
from hashweave.hashers.numerics.rotation import fit_rotation
from hashweave.hashers.numerics.sampling import sample_rows
from hashweave.hashers.numerics.subspace import Subspace
from hashweave.hashers.supervised.base import SupervisedHasher
from hashweave.views import Array, Matrix

_ROWS = 100_000
_EXACT_TAGS = 2048


@with_parameters
class CCAITQ(SupervisedHasher):
    """CCA-ITQ (Gong and Lazebnik, 2011): directions that correlate with labels, turned to a cube.

    Canonical correlation analysis between the rows and their tags gives directions, each is scaled
    by its correlation, and `n_iter` rounds of ITQ rotate them. `ridge` is added to the variances,
    as a share of their total. Similar pairs are correlated with each other instead of with tags.

    Departures: the directions lie among the leading principal components, unlabelled rows count in
    the covariance and the rotation, and more than 2,048 tags are taken not to overlap.
    """

    ridge: float = 1e-4
    n_iter: int = 50

    def _learn(self, data: Matrix, labels: Labels, rng: Generator) -> HashFunction:
        ridge = check_number("ridge", self.ridge, positive=False)
        n_iter = check_integer("n_iter", self.n_iter, 0)
        space = Subspace.of(data, self.n_bits, rng)
        whitening = 1 / np.sqrt(space.variances + ridge)
        rows, tags = labels.coupled(_ROWS, rng)
        points = space.coordinates(data[rows]) * whitening
        points -= points.mean(axis=0)
        moments = _between_pairs(points, tags) if labels.are_pairs else _explained(points, tags)
        values, vectors = top_eigenpairs(moments, self.n_bits)
        correlations = np.maximum(values, 0) ** (1 if labels.are_pairs else 0.5)
        kept = correlations >= 1e-4 * correlations[0]
        directions = (whitening[:, None] * fix_signs(vectors) * correlations)[:, kept]
        scores = space.coordinates(data[sample_rows(data.shape[0], _ROWS, rng)]) @ directions
        return space.planes(directions @ fit_rotation(scores, self.n_bits, n_iter, rng))


def _explained(points: Array, tags: Matrix) -> Array:
    """Cxy·Cyy⁻¹·Cyx, whose eigenvalues for white points are the squared correlations."""
    sums, sizes = tags.T @ points, tags.sum(axis=0)
    if len(sizes) > _EXACT_TAGS:
        return (sums.T / np.maximum(sizes, 1)) @ sums / len(points)
    scatter = (tags.T @ tags).toarray() - np.outer(sizes, sizes) / len(points)
    scatter[np.diag_indices_from(scatter)] += 1e-4
    return sums.T @ linalg.solve(scatter, sums, assume_a="pos") / len(points)


def _between_pairs(points: Array, tags: Matrix) -> Array:
    """The covariance of one row of a similar pair with the other, in both orders."""
    links = tags @ tags.T
    links.setdiag(0)
    return points.T @ (links @ points) / links.sum()
