"""Spreading what rows say over the sparse views that link them, as far as that seems safe."""

from itertools import permutations

import numpy as np

from hashweave.encoder.steps.common import Normalise
from hashweave.hashers.multiview.weave.embedded_view import EmbeddedView
from hashweave.views import Array, spread_rows

_ROUNDS = 4
_STEP = 0.7
_JUDGED_AXES = 64


def spreading_strengths(views: list[EmbeddedView]) -> Array:
    """From 0 to 1, how far each view (rows) should carry each other view (columns), without labels.

    A view must look like links, and the rows that share a row's columns must tell of its other
    view. One that carries much less than the best does is left out.
    """
    strengths, carried = np.zeros((2, len(views), len(views)))
    likeness = [_likeness_to_links(view) for view in views]
    for over, other in permutations(range(len(views)), 2):
        if likeness[over]:
            correlation, carried[over, other] = _told(views[over], views[other])
            strengths[over, other] = likeness[over] * _ramp(correlation, 0.02, 0.12)
    best = carried.max(axis=1, keepdims=True)
    return strengths * _ramp(best / max(best.max(), 1e-9), 0.4, 0.8)


def spread(points: Array, views: list[EmbeddedView], strengths: Array) -> Array:
    """Move each point on the sphere toward the rows that it shares columns with."""
    if not strengths.any():
        return points
    step = _STEP * float(strengths.max())
    shares = (step * strengths / strengths.sum()).tolist()
    for _ in range(_ROUNDS):
        moved = (1 - step) * points
        for view, share in zip(views, shares, strict=True):
            if share:
                moved += share * view.columns.spread(points)
        points = Normalise()(moved)
    return points


def _likeness_to_links(view: EmbeddedView) -> float:
    """Links are many small groups that overlap, so principal components hold little of them.

    A few hubs, which the components do hold, would pull all their rows into one point whatever
    those are about. So would a category, of which a row has one; and words lead everywhere.
    """
    if not view.branch.is_sparse:
        return 0.0
    a_row = view.scaled.nnz / view.scaled.shape[0]
    shape = _ramp(-view.held, -0.55, -0.4) * _ramp(a_row, 1.2, 1.8)
    return float(shape and shape * _ramp(-view.columns.breadth, -0.04, -0.02))


def _told(over: EmbeddedView, other: EmbeddedView) -> tuple[float, float]:
    """The correlation, beyond chance, and the covariance of rows with their fellows in `over`."""
    points = other.embedded[:, :_JUDGED_AXES]
    points = spread_rows(points - points.mean(axis=0), other.present)
    both = over.present & other.present
    own, theirs = points[both], over.columns.from_others(points)[both]
    products = np.vecdot(own, theirs).astype(np.float64)
    if not products.any():
        return 0.0, 0.0
    beyond_chance = products.sum() - 5 * np.linalg.norm(products - products.mean())
    return beyond_chance / float(np.linalg.norm(own) * np.linalg.norm(theirs)), products.mean()


def _ramp(value: Array | float, start: float, end: float) -> Array:
    return np.clip((value - start) / (end - start), 0, 1)
