"""Linear maps that make views agree: the eigenproblem behind CCA and its relatives."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy import linalg

from hashweave.encoder.parts import Branch, Embedding
from hashweave.encoder.steps.combine import Mean
from hashweave.encoder.steps.common import Linear
from hashweave.errors import InputError
from hashweave.hashers.numerics.moments import Block, mean_variances, reduce_view, spans
from hashweave.hashers.numerics.pca import fix_signs
from hashweave.hashers.numerics.scaling import scaled_branch
from hashweave.views import Array, Views


def check_paired(method: str, views: Views) -> None:
    """Refuse views that give a cross-view method nothing to relate."""
    if len(views.names) < 2:
        raise InputError(
            f"{method} relates views to each other, so it needs a dict of two or more. "
            "For one view, use 'weave' or 'itq'."
        )
    paired = views.presence.sum(axis=1) > 1
    for name, present in views.present.items():
        if np.count_nonzero(present & paired) < 2:
            raise InputError(
                f"Too few rows: {method} needs at least 2 that have view {name!r} and another one."
            )


def linear_views(views: Views, count: int, rng: Generator) -> tuple[list[Branch], list[Block]]:
    """Each view scaled, centred and cut to `count` principal axes. Dense views stay linear."""
    starts = [scaled_branch(views, name, unit_rows=False) for name in views.names]
    reduced = [reduce_view(branch, *branch(views), count, rng) for branch in starts]
    return [branch for branch, _ in reduced], [block for _, block in reduced]


def own_moments(moments: Array, blocks: Sequence[Block]) -> Array:
    """`moments` with only each view's own block."""
    return linalg.block_diag(*(moments[span, span] for span in spans(blocks)))


def best_directions(
    gain: Array, moments: Array, blocks: Sequence[Block], ridge: float
) -> tuple[Array, Array]:
    """The stationary points of wᵀ·gain·w under Σᵥ wᵥᵀ(Cᵥᵥ + ridge)wᵥ = 1, best first."""
    penalty = max(ridge, 1e-12) * mean_variances(moments, blocks)
    values, vectors = linalg.eigh(gain, own_moments(moments, blocks) + np.diag(penalty))
    return values[::-1], fix_signs(vectors[:, ::-1])


def shared_space(branches: Sequence[Branch], blocks: Sequence[Block], maps: Array) -> Embedding:
    """Send each view through its rows of `maps`, and average the views that a row has."""
    steps = [Linear.of(maps[span]) for span in spans(blocks)]
    return Embedding(tuple(map(Branch.then, branches, steps)), Mean())
