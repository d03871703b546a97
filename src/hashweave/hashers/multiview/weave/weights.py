"""How far to trust each view, judged without labels: by whether its neighbors are confirmed."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import sparse

from hashweave.encoder.steps.common import Normalise
from hashweave.hashers.multiview.weave.embedded_view import EmbeddedView, representative_rows
from hashweave.hashers.multiview.weave.spreading import spreading_strengths
from hashweave.hashers.numerics import graphs
from hashweave.hashers.numerics.neighbors import Neighbors, smallest_in_rows
from hashweave.hashers.numerics.pca import principal_components
from hashweave.views import Array, Mask, Matrix, squared_norms

_SAMPLE_ROWS = 2000
_NEIGHBORS = 20
_WIDE = 32
_CONFIRMED_BY_ANOTHER = 0.005
_CONFIRMED_BY_ITSELF = 0.015


class Weights(NamedTuple):
    """For each view, its share of the say, and how far the others are spread over it."""

    shares: Array
    spreading: Array
    are_given: bool

    @property
    def alike(self) -> Array:
        """Equal shares for the views that are no noise, unless the user gave the shares."""
        return self.shares if self.are_given else (self.shares > 0) / np.count_nonzero(self.shares)


def weigh_views(
    views: list[EmbeddedView], given: Array | None, rng: Generator, *, spreads: bool
) -> Weights:
    strengths = spreading_strengths(views) if spreads else np.zeros((len(views),) * 2)
    if given is not None:
        return Weights(given, strengths[:, given > 0].max(axis=1) * given / given.max(), True)
    presence = np.column_stack([view.present for view in views])
    # A sample of a large graph has few links within it, so it may miss what spreading has shown.
    confirmed = (strengths + strengths.T).sum(axis=1) > 0
    shares = _shares(views, representative_rows(presence, _SAMPLE_ROWS, rng), confirmed)
    return Weights(shares, strengths.max(axis=1), False)


def _shares(views: list[EmbeddedView], rows: Array, confirmed: Mask) -> Array:
    """Weights that sum to one: √(best agreement with another view) × reliability, on `rows`.

    A view that agrees with no other, and whose own halves do not agree either, is noise. It gets no
    weight, unless all views look like that. `confirmed` marks views that are known to be no noise.
    """
    if len(views) == 1:
        return np.ones(1)
    present = [view.present[rows] for view in views]
    links = [
        graphs.among_all_rows(_links(view.embedded[view.places(rows)], view.rng), mask)
        for view, mask in zip(views, present, strict=True)
    ]
    best = np.zeros(len(views))
    for first, second in combinations(range(len(views)), 2):
        agreement = _agreement(links[first], links[second], present[first] & present[second])
        best[[first, second]] = np.maximum(best[[first, second]], agreement)
    own = np.array([_self_agreement(view, rows) for view in views])
    real = confirmed | (best > _CONFIRMED_BY_ANOTHER) | (own > _CONFIRMED_BY_ITSELF)
    # Agreement is mutual, so it cannot tell which of two views is the better one. Split-half
    # reliability can, for a view wide enough that half of its columns should tell the same. It says
    # nothing if the halves do not agree at all, as when sparse rows of a sample share no columns.
    wide = np.array([view.scaled.shape[1] >= _WIDE for view in views])
    measured = wide & (own > _CONFIRMED_BY_ITSELF)
    # It is a rough measure, so it acts only below half of the best, and within bounds.
    relative = own / own.max(where=measured, initial=_CONFIRMED_BY_ITSELF)
    reliability = np.where(measured, np.clip(2 * relative, 0.3, 1), 1)
    weights = np.sqrt(np.maximum(best, _CONFIRMED_BY_ANOTHER)) * reliability
    weights *= real if real.any() else 1
    return weights / weights.sum()


def _links(points: Array, rng: Generator) -> Matrix:
    """Each point's nearest others. Ties fall at random, or any two views would share them."""
    if len(points) < 2:
        return sparse.csr_array((len(points), len(points)))
    points = points.astype(np.float32)
    gaps = squared_norms(points) / 2 - points @ points.T
    gaps += 1e-5 * rng.random(gaps.shape, dtype=np.float32)
    np.fill_diagonal(gaps, np.inf)
    nearest = smallest_in_rows(gaps, max(1, min(_NEIGHBORS, len(points) // 5)))
    return graphs.directed_graph(Neighbors(nearest, np.zeros(nearest.shape)))


def _agreement(first: Matrix, second: Matrix, among: Mask) -> float:
    """The share of links between the rows `among` that both graphs have: 0 by chance, 1 at best.

    It is zero where the excess over chance is within five standard deviations.
    """
    rows = np.flatnonzero(among)
    first, second = first[rows][:, rows], second[rows][:, rows]
    by_chance = first.nnz * second.nnz / max(len(rows) * (len(rows) - 1), 1)
    excess = first.multiply(second).sum() - by_chance
    # Links are often mutual and so count twice, which doubles the variance.
    if excess <= 5 * np.sqrt(2 * by_chance):
        return 0.0
    return float(excess / (np.sqrt(first.nnz * second.nnz) - by_chance))


def _self_agreement(view: EmbeddedView, rows: Array) -> float:
    """The agreement between two random halves of a view's columns."""
    data, rng = view.scaled[view.places(rows)], view.rng
    # A category's halves agree even if it is random, for a value in one rules out the other.
    if view.is_discrete or min(data.shape) < 2:
        return 0.0
    halves = [data[:, columns] for columns in np.array_split(rng.permutation(data.shape[1]), 2)]
    # Rows had unit length as a whole, which ties the halves' lengths, so each is scaled afresh.
    halves = [Normalise()(half) for half in halves]
    scores = [Normalise()(principal_components(half, 32, rng).scores(half)) for half in halves]
    everyone = np.ones(data.shape[0], dtype=np.bool_)
    return _agreement(_links(scores[0], rng), _links(scores[1], rng), everyone)
