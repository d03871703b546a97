"""What a network is fed: rows scaled for Gaussian units, made dense a few batches at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import sparse

from hashweave._system.batches import batch_size
from hashweave.encoder.parts import Branch, Embedding
from hashweave.encoder.steps.base import Step
from hashweave.encoder.steps.common import Linear, Normalise, run
from hashweave.hashers.numerics.conditioning import conditioned_branch
from hashweave.hashers.numerics.pca import principal_components
from hashweave.hashers.numerics.sampling import sample_rows
from hashweave.hashers.numerics.scaling import inverse_frequencies, z_scores
from hashweave.views import Array, Mask, Matrix, Views, to_dense

SAMPLE_ROWS = 20_000
"""Scales, thresholds and second stages are fitted on at most this many rows."""

_SPARSE_COMPONENTS = 64


class Minibatch(NamedTuple):
    """Rows with their views side by side. `known` marks the views that each row has, and `shown`
    those that the network may see; both have a column for each view."""

    rows: Array
    values: Array
    known: Mask
    shown: Mask


@dataclass(frozen=True)
class Examples:
    """The training set. `read` gives the scaled, joined values of any rows, zero where missing."""

    read: Callable[[Array], Matrix]
    widths: tuple[int, ...]
    presence: Mask
    rows: Array

    @classmethod
    def of_matrix(cls, data: Matrix, steps: tuple[Step, ...]) -> "Examples":
        n_rows, width = data.shape[0], run(steps, data[:1]).shape[1]
        presence = np.ones((n_rows, 1), dtype=np.bool_)
        return cls(lambda rows: run(steps, data[rows]), (width,), presence, np.arange(n_rows))

    @classmethod
    def of_views(cls, views: Views, embedding: Embedding) -> "Examples":
        first = views.take(slice(1))
        widths = tuple(branch(first)[0].shape[1] for branch in embedding.branches)
        rows = np.arange(len(views))
        return cls(lambda rows: embedding(views.take(rows)), widths, views.presence, rows)

    def only(self, rows: Array) -> "Examples":
        return Examples(self.read, self.widths, self.presence, rows)

    def sample(self, most: int, rng: Generator) -> "Examples":
        return self.only(self.rows[sample_rows(len(self.rows), most, rng)])

    def whole(self, rows: Array) -> Minibatch:
        """These rows, showing every view that they have."""
        values = to_dense(self.read(rows).astype(np.float32))
        return Minibatch(rows, values, self.presence[rows], self.presence[rows])

    def batches(self, size: int, rng: Generator) -> Iterator[Minibatch]:
        """One epoch in random order, of the rows augmented with copies that hide some views."""
        copied, shown = augment(self.presence[self.rows], rng)
        order = rng.permutation(len(copied))
        rows, shown = self.rows[copied[order]], shown[order]
        # Scaling has a cost for each call, so several batches are read at once.
        block = size * max(1, batch_size(16 * sum(self.widths)) // size)
        for start in range(0, len(rows), size):
            if start % block == 0:
                values = self.whole(rows[start : start + block]).values
            span, place = slice(start, start + size), start % block
            yield Minibatch(
                rows[span], values[place : place + size], self.presence[rows[span]], shown[span]
            )


def augment(presence: Mask, rng: Generator) -> tuple[Array, Mask]:
    """Each row as it is, and twice more with the two sides of a random split of its views.

    For two views that is the thesis's [A₁, A₂], [A₁, 0] and [0, A₂]. For more, an epoch still has
    three copies of a row, and every subset of views turns up in time. A lone view is not copied.
    """
    several = np.flatnonzero(presence.sum(axis=1) > 1)
    known = presence[several]
    ranks = np.where(known, rng.random(known.shape), np.inf).argsort(axis=1).argsort(axis=1)
    side = ranks < rng.integers(1, known.sum(axis=1))[:, None]
    rows = np.concatenate([np.arange(len(presence)), several, several])
    return rows, np.concatenate([presence, side, known & ~side])


def gaussian_steps(data: Matrix, rng: Generator) -> tuple[Step, ...]:
    """Steps to centred columns of variance 1 on average, which Gaussian units assume.

    Z-scores would blow a sparse matrix's rare columns up and give each a row of weights to train,
    so it is replaced by the principal components of its idf-weighted unit rows.
    """
    data = data[sample_rows(data.shape[0], SAMPLE_ROWS, rng)]
    if not sparse.issparse(data):
        return (z_scores(data),)
    weigh = (inverse_frequencies(data), Normalise())
    mean, axes, variances = principal_components(run(weigh, data), _SPARSE_COMPONENTS, rng)
    return (*weigh, Linear.of(axes / np.sqrt(variances.mean()), centre=mean))


def gaussian_embedding(views: Views, rng: Generator) -> Embedding:
    """The views scaled and joined. A missing one is zero, which after scaling is its mean."""
    return Embedding(tuple(_gaussian_branch(views, name, rng) for name in views.names))


def _gaussian_branch(views: Views, name: str, rng: Generator) -> Branch:
    branch = conditioned_branch(views, name)
    rows = np.flatnonzero(views.present[name])
    data, _ = branch(views.take(rows[sample_rows(len(rows), SAMPLE_ROWS, rng)]))
    return branch.then(*gaussian_steps(data, rng))
