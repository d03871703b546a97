"""Discrete latent factor hashing."""

from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from hashweave.encoder.parts import Embedding, HashFunction
from hashweave.errors import InputError, check_integer
from hashweave.hashers.base import Hasher, check_number, codes_of_given_rows, with_parameters
from hashweave.hashers.numerics import cca
from hashweave.hashers.numerics.labels import read_labels
from hashweave.hashers.numerics.ridge import ridge_map
from hashweave.hashers.numerics.sampling import sample_rows
from hashweave.views import Array, Mask, Views

_FEWEST_DRAWN = 16


@with_parameters
class DLFH(Hasher):
    """Discrete latent factor hashing (Jiang and Li, 2019): codes from labels, then a map a view.

    Row i has a code Uᵢ = ±1 in one view and row j a code Vⱼ in the other, and the two are similar
    with probability sigmoid(sharpness·Uᵢ·Vⱼ/bits). Each of `n_iter` rounds draws as many rows as
    there are bits, and raises a bound on the likelihood of all rows' similarity to those, a column
    of codes at a time. A ridge regression with penalty `ridge` then predicts each view's codes.

    Departures: with more than two views, each is fitted against each of the others in turn; views
    are scaled, and cut to `n_components` principal axes; and a round draws at least 16 rows. A row
    with several views takes the signs of their mean.

    Attributes:
        training_codes_: By view, the learned codes, under which the paper stores the training rows.
            They come from the labels alone, and are zero for a row that has none.
    """

    supervision = "required"
    _needs = ("two or more views",)

    sharpness: float = 8.0
    n_iter: int = 30
    ridge: float = 1e-2
    n_components: int = 256

    def _fit(self, views: Views, y: Any, rng: Generator) -> tuple[Embedding, HashFunction]:
        slope = check_number("sharpness", self.sharpness) / self.n_bits
        n_iter, ridge = check_integer("n_iter", self.n_iter, 1), check_number("ridge", self.ridge)
        n_components = check_integer("n_components", self.n_components, 1)
        cca.check_paired("DLFH", views)
        labels = read_labels(y, views)
        for name, present in views.present.items():
            if not present[labels.rows].any():
                raise InputError(f"DLFH needs labels in each view, and no row of {name!r} has one.")

        n_views, n_rows = len(views.names), len(labels.rows)
        codes = rng.choice([-1.0, 1.0], (n_views, n_rows, self.n_bits))
        for turn in range(n_iter):
            drawn = sample_rows(n_rows, max(self.n_bits, _FEWEST_DRAWN), rng)
            similar = (labels.tags @ labels.tags[drawn].T).toarray() > 0
            for view in range(n_views):
                other = (view + 1 + turn % (n_views - 1)) % n_views
                _ascend(codes[view], codes[other][drawn], similar, slope)

        branches, blocks = cca.linear_views(views, n_components, rng)
        maps = []
        for (values, present), bits in zip(blocks, codes, strict=True):
            known = present[labels.rows]
            maps.append(ridge_map(values[labels.rows[known]], ridge)(bits[known]))
        self.training_codes_ = {
            name: codes_of_given_rows(bits > 0, views.take(labels.rows))
            for name, bits in zip(views.names, codes, strict=True)
        }
        return cca.shared_space(branches, blocks, np.vstack(maps)), HashFunction(())


def _ascend(codes: Array, others: Array, similar: Mask, slope: float) -> None:
    """Move each column of `codes` to the top of a quadratic bound on the likelihood, in place."""
    curvature = len(others) * slope**2 / 4
    odds = slope * codes @ others.T
    excess = similar - expit(odds)
    for bit, column in enumerate(others.T):
        flips = np.flatnonzero(codes[:, bit] * slope * (excess @ column) + curvature < 0)
        codes[flips, bit] *= -1
        odds[flips] += 2 * slope * np.outer(codes[flips, bit], column)
        excess[flips] = similar[flips] - expit(odds[flips])
