"""Putting views with different units on one footing."""

import numpy as np

from hashweave.encoder.parts import Branch
from hashweave.encoder.steps.common import Normalise, Scale
from hashweave.hashers.numerics.conditioning import conditioned_branch
from hashweave.views import Array, Matrix, Views


def scaled_branch(views: Views, name: str, *, unit_rows: bool = True) -> Branch:
    """Idf weights for a sparse view or z-scores for a dense one, then rows of unit length.

    Without `unit_rows`, a dense view's rows have unit length on average, and the map is linear.
    """
    branch = conditioned_branch(views, name)
    data, _ = branch(views)
    if branch.is_sparse:
        return branch.then(inverse_frequencies(data), Normalise())
    scores = z_scores(data)
    varying = int(np.count_nonzero(scores.factors))
    if varying <= 2 or not unit_rows:
        # Unit length would leave one number only its sign, and two only their angle.
        return branch.then(Scale(scores.factors / np.sqrt(max(varying, 1)), scores.centre))
    return branch.then(scores, Normalise())


def inverse_frequencies(data: Matrix) -> Scale:
    """Smoothed idf weights, over the largest value so that no unit is too small or too large."""
    frequencies = np.bincount(data.indices, minlength=data.shape[1])
    weights = 1 + np.log((1 + data.shape[0]) / (1 + frequencies))
    return Scale(weights / np.abs(data.data).max())


def z_scores(data: Array) -> Scale:
    """Zero mean and unit variance for each column. A constant column becomes zero."""
    spread = data.std(axis=0)
    varies = (data.max(axis=0) > data.min(axis=0)) & (spread > 0)
    return Scale(np.divide(1, spread, out=np.zeros_like(spread), where=varies), data.mean(axis=0))
