"""Taking out of a view what would make arithmetic on it mostly rounding."""

import numpy as np

from hashweave.encoder.parts import Branch
from hashweave.encoder.steps.common import Scale
from hashweave.views import Array, Mask, Matrix, Views, to_dense

_FAR = 1e5
"""A column this many times its own spread from zero loses too many digits in a product."""
_EXTREME = 1e100
"""Beyond this unit or its inverse, sums of squares come near the limits of float64."""


def conditioned_branch(views: Views, name: str) -> Branch:
    """A branch that leaves ordinary data as it is, with no step.

    A column that varies only by rounding is dropped, one far from zero is moved there, and an
    extreme unit is tamed. Sparse columns cannot move, so a constant one is dropped if it would
    drown the others.
    """
    branch = Branch.over(views, name)
    data = branch(views)[0] if branch.is_sparse else views.observed(name)
    low, high = column_bounds(data)
    varies = varying(low, high, views.matrices[name].dtype)
    radii = np.where(varies, high / 2 - low / 2, 0)
    widest = radii.max()
    far = np.abs(low) / _FAR > np.where(varies, radii, widest)
    unit = widest or np.abs(low).max() or 1.0
    factors = np.full(len(low), np.clip(unit, 1 / _EXTREME, _EXTREME) / unit)
    centre = None
    if not branch.is_sparse:
        factors[~varies & (high > low)] = 0
        centre = np.where(far, low, 0) if far.any() else None
    elif widest:
        factors[~varies & far] = 0
    if centre is None and (factors == 1).all():
        return branch
    return branch.then(Scale(factors, centre))


def column_bounds(data: Matrix) -> tuple[Array, Array]:
    """Each column's least and greatest value."""
    low, high = to_dense(data.min(axis=0)), to_dense(data.max(axis=0))
    return low.ravel().astype(np.float64), high.ravel().astype(np.float64)


def varying(low: Array, high: Array, dtype: np.dtype) -> Mask:
    """The columns whose bounds are more than a few roundings apart, for values of type `dtype`."""
    rounding = np.finfo(np.float32 if dtype == np.float32 else np.float64).eps
    return high / 2 - low / 2 > 4 * rounding * np.abs(low)
