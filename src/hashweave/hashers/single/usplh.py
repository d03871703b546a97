"""Unsupervised sequential projection learning."""

import numpy as np
from numpy.random import Generator

from hashweave.encoder.parts import HashFunction
from hashweave.errors import InputError
from hashweave.hashers.base import SingleViewHasher, check_number, with_parameters
from hashweave.hashers.numerics.sampling import sample_rows
from hashweave.hashers.numerics.subspace import Subspace, deflated, leading_eigenvector
from hashweave.views import Array, Matrix

_ROWS = 10_000


@with_parameters
class USPLH(SingleViewHasher):
    """Sequential projection learning (Wang, Kumar and Chang, 2010): each bit mends earlier ones.

    A bit errs on close rows that it parts and on distant rows that it joins. Those become similar
    and dissimilar pseudo-labels S, from four regions that each hold `region_share` of the rows. The
    next plane is the top eigenvector of Σ decayᵃᵍᵉ·XᵀSX + eta·C, where X and its covariance C are
    what is left once the planes so far are projected out.

    Departures: both terms are means, not sums, so that `eta` does not depend on the number of rows,
    and the planes lie among the leading principal components.
    """

    _needs = ("a column a bit",)

    eta: float = 0.125
    decay: float = 0.5
    region_share: float = 0.125

    def _learn(self, data: Matrix, rng: Generator) -> HashFunction:
        eta, decay = check_number("eta", self.eta), check_number("decay", self.decay)
        share = check_number("region_share", self.region_share)
        if decay > 1 or share > 0.25:
            raise InputError(f"decay is at most 1 and region_share 0.25, not {decay} and {share}.")
        self._need_columns(data.shape[1])
        space = Subspace.of(data, self.n_bits, rng)
        points = space.coordinates(data[sample_rows(data.shape[0], _ROWS, rng)])
        covariance = np.diag(space.variances)
        mistakes = np.zeros_like(covariance)
        normals = []
        for _ in range(self.n_bits):
            normals.append(leading_eigenvector(mistakes + eta * covariance))
            values = points @ normals[-1]
            mistakes = decay * (mistakes + _pseudo_labels(points, values, share))
            points -= np.outer(values, normals[-1])
            covariance = deflated(covariance, normals[-1])
        return space.planes(np.column_stack(normals))


def _pseudo_labels(points: Array, values: Array, share: float) -> Array:
    """XᵀSX for one plane. S is constant between two regions, so their means are all it takes."""
    order, border = np.argsort(values, kind="stable"), np.count_nonzero(values <= 0)
    below, above = order[:border], order[border:]
    size = min(max(1, int(share * len(points))), len(below) // 2, len(above) // 2)
    if size == 0:
        return np.zeros((points.shape[1],) * 2)
    regions = (below[:size], below[-size:], above[:size], above[-size:])
    far_below, just_below, just_above, far_above = (points[rows].mean(axis=0) for rows in regions)
    similar = np.outer(just_below, just_above)
    dissimilar = np.outer(just_below, far_below) + np.outer(just_above, far_above)
    return similar - dissimilar + (similar - dissimilar).T
