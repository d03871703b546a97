"""Minimal loss hashing."""

from typing import Any

import numpy as np
from numpy.random import Generator

from hashweave.encoder.parts import Embedding, HashFunction
from hashweave.errors import check_integer
from hashweave.hashers.base import SingleViewHasher, check_number, joined, with_parameters
from hashweave.hashers.numerics.kernels import squared_distances
from hashweave.hashers.numerics.labels import (
    MOST_SAMPLES,
    Labels,
    SimilarityPairs,
    draw_pairs,
    read_labels,
)
from hashweave.hashers.numerics.sampling import sample_rows
from hashweave.hashers.numerics.subspace import Subspace, unit_rows
from hashweave.views import Array, Mask, Matrix, Views

_BATCH = 128
_BATCHES_AN_EPOCH = 40
_MOMENTUM = 0.9


@with_parameters
class MLH(SingleViewHasher):
    """Minimal loss hashing (Norouzi and Fleet, 2011): planes trained on a hinge loss of pairs.

    At Hamming distance m, a similar pair costs max(m − rho + 1, 0) and any other costs
    penalty·max(rho − m + 1, 0). That loss is a step function of the planes, so stochastic gradient
    descent lowers a bound on it, as in a structural SVM: it finds the codes of highest score plus
    `epsilon` times the loss, and moves the planes from those toward the actual codes.

    Without `y`, each of `n_samples` rows is similar to its `n_neighbors` nearest. `rho` defaults to
    30% of the bits. `loss_curve_` holds the mean loss in each of `n_iter` epochs, over which the
    step falls from `learning_rate` toward zero.

    Departures: the authors choose `rho` by validation, as `compare` does for `mlh:rho=4/8/12`; and
    the planes lie among the leading principal components, and pass through the mean.
    """

    supervision = "optional"

    rho: int | None = None
    penalty: float = 1.0
    epsilon: float = 0.01
    learning_rate: float = 1.0
    n_neighbors: int = 50
    n_samples: int = 4000
    n_iter: int = 50

    def _fit(self, views: Views, y: Any, rng: Generator) -> tuple[Embedding, HashFunction]:
        labels, embedding = None if y is None else read_labels(y, views), joined(views)
        return embedding, self._learn(embedding(views), rng, labels)

    def _learn(self, data: Matrix, rng: Generator, labels: Labels | None = None) -> HashFunction:
        n_neighbors = check_integer("n_neighbors", self.n_neighbors, 1)
        n_samples = check_integer("n_samples", self.n_samples, 4, MOST_SAMPLES)
        self._need_rows(data.shape[0], 3)
        space = Subspace.of(data, self.n_bits, rng)
        if labels is None:
            points = space.coordinates(data[sample_rows(data.shape[0], n_samples, rng)])
            similar = _neighborhoods(points, n_neighbors)
        else:
            rows, similar = labels.sample(n_samples, rng)
            points = space.coordinates(data[rows])
        return space.planes(self._descend(unit_rows(points).astype(np.float32), similar, rng).T)

    def _descend(self, points: Array, similar: Mask, rng: Generator) -> Array:
        n_iter = check_integer("n_iter", self.n_iter, 1)
        epsilon = check_number("epsilon", self.epsilon)
        rates = check_number("learning_rate", self.learning_rate) * (1 - np.arange(n_iter) / n_iter)
        half = n_iter * _BATCHES_AN_EPOCH * _BATCH // 2
        pairs = draw_pairs(similar, half, rng)
        epochs = rng.permutation(2 * half).reshape(n_iter, _BATCHES_AN_EPOCH, _BATCH)
        hinges = self._hinges()
        normals = unit_rows(rng.standard_normal((self.n_bits, points.shape[1]), dtype=np.float32))
        velocity = np.zeros_like(normals)
        self.loss_curve_ = []
        for rate, batches in zip(rates.tolist(), epochs, strict=True):
            total = 0.0
            for batch in batches:
                chosen = SimilarityPairs(*(part[batch] for part in pairs))
                loss, gradient = _bound_gradient(normals, points, chosen, epsilon * hinges)
                velocity = _MOMENTUM * velocity - rate * gradient
                normals = unit_rows(normals + velocity)
                total += loss / epsilon
            self.loss_curve_.append(total / len(batches))
        return normals

    def _hinges(self) -> Array:
        """The loss at each Hamming distance: a row for dissimilar pairs, then one for similar."""
        rho = round(0.3 * self.n_bits) if self.rho is None else self.rho
        excess = np.arange(self.n_bits + 1) - check_integer("rho", rho, 0, self.n_bits)
        penalty = check_number("penalty", self.penalty)
        return np.maximum([penalty * (1 - excess), 1 + excess], 0).astype(np.float32)


def _neighborhoods(points: Array, count: int) -> Mask:
    """Mark each row and its nearest: at most a tenth of the rows, so that most are left."""
    count = max(1, min(count, len(points) // 10))
    similar = np.eye(len(points), dtype=np.bool_)
    for start in range(0, len(points), 512):
        squares = squared_distances(points[start : start + 512], points)
        np.fill_diagonal(squares[:, start:], np.inf)
        nearest = np.argpartition(squares, count - 1, axis=1)[:, :count]
        np.put_along_axis(similar[start : start + 512], nearest, True, axis=1)
    return similar


def _bound_gradient(
    normals: Array, points: Array, pairs: SimilarityPairs, hinges: Array
) -> tuple[float, Array]:
    """The mean loss of some pairs, and the gradient of its bound."""
    rows = points[np.concatenate([pairs.left, pairs.right])]
    values = rows @ normals.T
    ours, theirs = np.split(values, 2)
    losses = hinges[pairs.similar.astype(np.intp)]
    distances = np.count_nonzero((ours > 0) != (theirs > 0), axis=1)
    excess = np.concatenate(_worst_codes(ours, theirs, losses)).astype(np.float32) - (values > 0)
    return float(losses[np.arange(len(losses)), distances].mean()), excess.T @ rows / len(losses)


def _worst_codes(ours: Array, theirs: Array, losses: Array) -> tuple[Mask, Mask]:
    """Loss-adjusted inference: the 0/1 codes g, h with the most g·ours + h·theirs + loss.

    The best codes at distance m differ in the m bits that gain most by differing.
    """
    gains = np.maximum(ours, theirs) - np.maximum(ours + theirs, 0)
    order = np.argsort(-gains, axis=1)
    scores = losses.copy()
    scores[:, 1:] += np.cumsum(np.take_along_axis(gains, order, axis=1), axis=1)
    differ = np.empty(gains.shape, dtype=np.bool_)
    np.put_along_axis(differ, order, np.arange(gains.shape[1]) < scores.argmax(axis=1)[:, None], 1)
    shared = ours + theirs > 0
    return np.where(differ, ours > theirs, shared), np.where(differ, ours <= theirs, shared)
