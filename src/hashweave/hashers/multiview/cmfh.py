"""Collective matrix factorisation hashing."""

from typing import Any

import numpy as np
from numpy.random import Generator

from hashweave.encoder.parts import Embedding, HashFunction
from hashweave.encoder.steps.combine import patterns
from hashweave.errors import check_integer
from hashweave.hashers.base import Hasher, check_number, codes_of_given_rows, with_parameters
from hashweave.hashers.numerics import cca
from hashweave.hashers.numerics.ridge import ridge_map
from hashweave.views import Array, Views, select_rows


@with_parameters
class CMFH(Hasher):
    """Collective matrix factorisation hashing (Ding, Guo and Zhou, 2014): one factor for all views.

    With M centred views Xᵥ, it minimises

        Σᵥ (‖Xᵥ − V·Uᵥ‖²/M + mu·‖V − Xᵥ·Pᵥ‖²) + gamma·(‖V‖² + Σᵥ ‖Uᵥ‖² + ‖Pᵥ‖²)

    over the factor V, the bases Uᵥ and the projections Pᵥ, by turns, for `n_iter` rounds. A view's
    bits are the signs of Xᵥ·Pᵥ, and a row with several views takes their mean's signs.

    Departures: there may be more than two views, and a row counts only in those that it has; views
    are scaled to rows of about unit length, and cut to `n_components` principal axes. `mu` grows
    with the square of that length, so the default stands for the authors' 100 on histograms.

    Attributes:
        training_codes_: The signs of V, under which the paper stores the training rows.
        objective_: The objective after each round.
    """

    _needs = ("two or more views",)

    mu: float = 2000.0
    gamma: float = 0.01
    n_iter: int = 100
    n_components: int = 256

    def _fit(self, views: Views, y: Any, rng: Generator) -> tuple[Embedding, HashFunction]:
        mu, gamma = check_number("mu", self.mu), check_number("gamma", self.gamma)
        n_iter = check_integer("n_iter", self.n_iter, 1)
        n_components = check_integer("n_components", self.n_components, 1)
        cca.check_paired("CMFH", views)
        branches, blocks = cca.linear_views(views, n_components, rng)
        data, share = [select_rows(*block) for block in blocks], 1 / len(blocks)
        to_projections = [ridge_map(part, gamma / mu) for part in data]

        # A random mix of the columns, so that the first rounds are not spent on leaving noise.
        factor = np.sum([x @ rng.normal(size=(x.shape[1], self.n_bits)) for x, _ in blocks], axis=0)
        self.objective_: list[float] = []
        for _ in range(n_iter):
            parts = [select_rows(factor, present) for _, present in blocks]
            bases = [ridge_map(v, gamma / share)(x) for v, x in zip(parts, data, strict=True)]
            projections = [solve(v) for solve, v in zip(to_projections, parts, strict=True)]
            terms = zip(blocks, bases, projections, strict=True)
            pull = np.sum([x @ (share * u.T + mu * p) for (x, _), u, p in terms], axis=0)
            curvatures = np.array([share * u @ u.T + mu * np.eye(self.n_bits) for u in bases])
            for pattern, rows in patterns(views.presence):
                curvature = curvatures[list(pattern)].sum(axis=0) + gamma * np.eye(self.n_bits)
                factor[rows] = pull[rows] @ np.linalg.inv(curvature)
            value = gamma * _squares(factor, *bases, *projections)
            for x, u, p, (_, present) in zip(data, bases, projections, blocks, strict=True):
                v = select_rows(factor, present)
                value += share * _squares(x - v @ u) + mu * _squares(v - x @ p)
            self.objective_.append(value)

        self.training_codes_ = codes_of_given_rows(factor > 0, views)
        return cca.shared_space(branches, blocks, np.vstack(projections)), HashFunction(())


def _squares(*matrices: Array) -> float:
    return float(sum(np.vdot(matrix, matrix) for matrix in matrices))
