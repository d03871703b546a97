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
    if unit_rows and not is_narrow(scores(data)):
        return branch.then(scores, Normalise())
    length = np.sqrt(max(int(np.count_nonzero(scores.factors)), 1))
    return branch.then(Scale(scores.factors / length, scores.centre))


def is_narrow(points: Array) -> bool:
    """Whether centred points lie on a line or a plane, however many columns spell that out.

    Unit length would leave the first only their signs, and the second only their angles.
    """
    sketch = points @ np.random.default_rng(0).standard_normal((points.shape[1], 8))
    *_, third, _, first = np.linalg.eigvalsh(sketch.T @ sketch)
    return bool(third <= 1e-10 * first)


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
