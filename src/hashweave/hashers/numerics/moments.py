"""Second moments and regressions between views that rows may lack."""

from collections.abc import Sequence
from itertools import combinations_with_replacement, pairwise
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from hashweave.encoder.parts import Branch
from hashweave.encoder.steps.combine import Impute, Regress
from hashweave.encoder.steps.common import Linear
from hashweave.hashers.numerics.pca import principal_components
from hashweave.hashers.numerics.threads import product
from hashweave.views import Array, Mask, Matrix, spread_rows


class Block(NamedTuple):
    """One view as a dense matrix over all rows, with zeros in the rows that lack it."""

    values: Array
    present: Mask


def reduce_view(
    branch: Branch, data: Matrix, present: Mask, count: int, rng: Generator
) -> tuple[Branch, Block]:
    """Extend `branch`, whose output is `data`, by centring and at most `count` principal axes."""
    mean, axes, _ = principal_components(data, count, rng)
    step = Linear.of(axes, centre=mean)
    return branch.then(step), Block(spread_rows(step(data), present), present)


def spans(blocks: Sequence[Block]) -> list[slice]:
    """Where each block's columns lie when the blocks are joined."""
    ends = np.cumsum([0] + [block.values.shape[1] for block in blocks]).tolist()
    return [slice(start, end) for start, end in pairwise(ends)]


def pairwise_moments(blocks: Sequence[Block]) -> Array:
    """The moments of the joined blocks, each pair averaged over the rows that have both.

    Averages over different rows need not fit together, so negative eigenvalues are then clipped.
    """
    where = spans(blocks)
    moments = np.zeros((where[-1].stop, where[-1].stop))
    for first, second in combinations_with_replacement(range(len(blocks)), 2):
        shared = np.count_nonzero(blocks[first].present & blocks[second].present)
        block = product(blocks[first].values.T, blocks[second].values) / max(shared, 1)
        moments[where[first], where[second]] = block
        moments[where[second], where[first]] = block.T
    if all(block.present.all() for block in blocks):
        return moments
    values, vectors = np.linalg.eigh(moments)
    return (vectors * np.maximum(values, 0)) @ vectors.T


def mean_variances(moments: Array, blocks: Sequence[Block]) -> Array:
    """For each column, the mean variance of its block, or 1 if the block is constant."""
    variances = [moments[span, span].diagonal() for span in spans(blocks)]
    return np.concatenate([np.full(len(part), part.mean() or 1.0) for part in variances])


def fit_imputation(blocks: Sequence[Block], ridge: float) -> Impute:
    """Predict missing centred blocks from the others, with `ridge` relative to their variance."""
    moments = pairwise_moments(blocks)
    penalised = moments + np.diag(ridge * mean_variances(moments, blocks))
    return Impute(Regress(tuple(block.values.shape[1] for block in blocks), penalised, moments))
