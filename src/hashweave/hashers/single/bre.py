"""Binary reconstructive embedding."""

from typing import Any

import numpy as np
from numpy.random import Generator

from hashweave.encoder.parts import Embedding, HashFunction
from hashweave.errors import check_integer
from hashweave.hashers.base import SingleViewHasher, joined, with_parameters
from hashweave.hashers.numerics.labels import Labels, draw_pairs, read_labels
from hashweave.hashers.numerics.sampling import sample_rows
from hashweave.hashers.numerics.subspace import Subspace, unit_rows
from hashweave.views import Array, Matrix, Views

_NEAR, _FAR = 0.05, 0.02
_PAIRS_A_ROW = 16
_MOST_SAMPLES = 5000


@with_parameters
class BRE(SingleViewHasher):
    """Binary reconstructive embedding (Kulis and Darrell, 2009): Hamming distances fit true ones.

    A bit is the sign of Σ w·κ(anchor, x) over `n_anchors` rows of its own, with the linear kernel
    on centred rows of unit length. The loss is the mean of (d − Hamming distance/bits)² over the
    nearest 5% and the farthest 2% of the pairs of `n_samples` rows, with d = ¼‖x − x′‖². Given `y`,
    d is 0 for similar pairs and 1 for others. Each of `n_iter` rounds sets one weight of every bit
    to its exact optimum, so `loss_curve_` never rises.

    Departures: d has ¼ for the paper's ½, since centred rows can point opposite ways. Near pairs
    keep their distance, for a target of 0 makes the bits repeat each other. The kernel is taken
    among the leading principal components.
    """

    supervision = "optional"

    n_anchors: int = 50
    n_samples: int = 1000
    n_iter: int = 150

    def _fit(self, views: Views, y: Any, rng: Generator) -> tuple[Embedding, HashFunction]:
        labels, embedding = None if y is None else read_labels(y, views), joined(views)
        return embedding, self._learn(embedding(views), rng, labels)

    def _learn(self, data: Matrix, rng: Generator, labels: Labels | None = None) -> HashFunction:
        n_anchors = check_integer("n_anchors", self.n_anchors, 1)
        n_samples = check_integer("n_samples", self.n_samples, 4, _MOST_SAMPLES)
        n_iter = check_integer("n_iter", self.n_iter, 0)
        space = Subspace.of(data, self.n_bits, rng)
        if labels is None:
            points = unit_rows(space.coordinates(data[sample_rows(data.shape[0], n_samples, rng)]))
            pairs, targets = _nearest_and_farthest(points)
        else:
            rows, similar = labels.sample(n_samples, rng)
            points = unit_rows(space.coordinates(data[rows]))
            drawn = draw_pairs(similar, _PAIRS_A_ROW * len(rows), rng)
            pairs, targets = np.array([drawn.left, drawn.right]), 1.0 - drawn.similar
        anchors = rng.integers(len(points), size=(self.n_bits, n_anchors))
        normals = np.array([rng.standard_normal(n_anchors) @ points[own] for own in anchors])
        self.loss_curve_ = _descend(normals, points, anchors, pairs, targets, n_iter, rng)
        return space.planes(unit_rows(normals).T)


def _nearest_and_farthest(points: Array) -> tuple[Array, Array]:
    pairs = np.array(np.triu_indices(len(points), 1))
    distances = (1 - (points @ points.T)[*pairs]) / 2
    order = np.argsort(distances, kind="stable")
    near, far = order[: int(_NEAR * len(order))], order[-int(_FAR * len(order)) - 1 :]
    kept = np.sort(np.concatenate([near, far]))
    return pairs[:, kept], distances[kept]


def _descend(
    normals: Array,
    points: Array,
    anchors: Array,
    pairs: Array,
    targets: Array,
    n_iter: int,
    rng: Generator,
) -> list[float]:
    """Improve `normals` in place, and return the loss before and after each round.

    With a linear kernel, changing an anchor's weight moves the normal along that anchor.
    """
    left, right = np.ascontiguousarray(pairs)
    gram, values, step = points @ points.T, normals @ points.T, 1 / len(normals)
    parted = (values > 0)[:, left] != (values > 0)[:, right]
    errors = targets - step * parted.sum(axis=0)
    parted = np.ascontiguousarray(parted)
    losses = [float(np.mean(errors**2))]
    for _ in range(n_iter):
        for bit, anchor in enumerate(anchors[:, rng.integers(anchors.shape[1])]):
            errors += step * parted[bit]
            costs = step - 2 * errors  # of parting each pair, over `step`
            shift = _best_shift(values[bit], gram[anchor], left, right, costs)
            signs = values[bit] + shift * gram[anchor] > 0
            proposed = signs.take(left) != signs.take(right)
            if costs @ proposed < costs @ parted[bit]:
                values[bit] += shift * gram[anchor]
                normals[bit] += shift * points[anchor]
                parted[bit] = proposed
            errors -= step * parted[bit]
        losses.append(float(np.mean(errors**2)))
    return losses


def _best_shift(values: Array, slopes: Array, left: Array, right: Array, costs: Array) -> float:
    """The t for which the signs of `values + t·slopes` part the pairs at the least total cost.

    Each row flips at one t, and a pair's state differs from its first only between the flips of its
    two rows. A running sum over the sorted flips therefore prices every interval.
    """
    moving = np.abs(slopes) > 1e-9
    flips = np.divide(-values, slopes, out=np.full(len(values), np.inf), where=moving)
    order = np.argsort(flips)
    first_signs = np.where(moving, slopes < 0, values > 0)
    # One gather fetches a row's rank and its first sign.
    keys = np.empty(len(values), dtype=np.int32)
    keys[order] = 2 * np.arange(len(values)) + first_signs[order]
    ours, theirs = keys.take(left), keys.take(right)
    changes = costs * (1 - 2 * (((ours ^ theirs) & 1) ^ (ours > theirs)))
    totals = np.bincount(left, changes, len(values)) - np.bincount(right, changes, len(values))
    flips = flips[order[: np.count_nonzero(moving)]]
    if not len(flips):
        return 0.0
    ends = np.concatenate([[flips[0] - 1], flips, [flips[-1] + 1]])
    prices = np.concatenate([[0], np.cumsum(totals[order[: len(flips)]])])
    best = np.argmin(np.where(np.diff(ends) > 1e-9 * (1 + np.abs(ends[1:])), prices, np.inf))
    return float(ends[best] + ends[best + 1]) / 2
