"""The ways to merge whichever views a row has."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse

from hashweave.encoder.steps.base import Combiner, Step
from hashweave.encoder.steps.common import run
from hashweave.views import Array, Mask, Matrix


@dataclass(frozen=True, eq=False)
class Join(Combiner, name="join"):
    """Put the views side by side. The result is sparse if any of them is."""

    def __call__(self, parts: list[Matrix], presence: Mask) -> Matrix:
        if len(parts) == 1:
            return parts[0]
        if any(sparse.issparse(part) for part in parts):
            return sparse.hstack([sparse.csr_array(part) for part in parts], format="csr")
        return np.hstack(parts)


@dataclass(frozen=True, eq=False)
class Mean(Combiner, name="mean"):
    """Average the views that a row has, which must be dense and of one width."""

    def __call__(self, parts: list[Array], presence: Mask) -> Array:
        return np.sum(parts, axis=0) / np.maximum(presence.sum(axis=1, keepdims=True), 1)


@dataclass(frozen=True, eq=False)
class Regress(Combiner, name="regress"):
    """Predict a target by ridge regression from the views that a row has.

    `moments` are the second moments of the joined views, with the ridge penalty already on their
    diagonal, and `cross` their moments with the target. Those give the regression for any subset
    of views, so none has to be stored, or even seen in training.
    """

    widths: tuple[int, ...]
    moments: Array
    cross: Array

    @cached_property
    def _solved(self) -> Callable[[tuple[bool, ...]], tuple[Mask, Array]]:
        @lru_cache(maxsize=max(8, 2**24 // self.cross.size))
        def solve(pattern: tuple[bool, ...]) -> tuple[Mask, Array]:
            known = np.repeat(pattern, self.widths)
            return known, np.linalg.solve(self.moments[np.ix_(known, known)], self.cross[known])

        return solve

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_solved"}

    def __call__(self, parts: list[Array], presence: Mask) -> Array:
        joined = np.hstack(parts)
        predicted = np.zeros((len(joined), self.cross.shape[1]))
        for pattern, rows in patterns(presence):
            known, weights = self._solved(pattern)
            predicted[rows] = joined[rows][:, known] @ weights
        return predicted


@dataclass(frozen=True, eq=False)
class Impute(Combiner, name="impute"):
    """Join the views, with the missing ones predicted from the others by `regression`."""

    regression: Regress

    def __call__(self, parts: list[Array], presence: Mask) -> Array:
        joined = np.hstack(parts)
        rows = np.flatnonzero(~presence.all(axis=1))
        if len(rows):
            predicted = self.regression([part[rows] for part in parts], presence[rows])
            joined[rows] += predicted * np.repeat(~presence[rows], self.regression.widths, axis=1)
        return joined


@dataclass(frozen=True, eq=False)
class Complete(Combiner, name="complete"):
    """Add up one term for each view, and make up for the missing terms from predictions.

    A view gives its own term and, beside it, its prediction of the sum of all other terms. Those
    count by the share of the other views' `weights` that is missing. A row with a single view is
    then multiplied by `lone`.
    """

    weights: Array
    lone: Array

    def __call__(self, parts: list[Array], presence: Mask) -> Array:
        terms, predictions = np.split(np.array(parts), 2, axis=2)
        counts = presence.sum(axis=1)
        missing = (~presence @ self.weights) / np.maximum(counts, 1)
        shares = missing / np.maximum(1 - self.weights, 1e-9)[:, None]
        total = (terms + shares[:, :, None] * predictions).sum(axis=0)
        total[counts == 1] = total[counts == 1] @ self.lone
        return total


@dataclass(frozen=True, eq=False)
class Prefer(Combiner, name="prefer"):
    """Hide the views that are not `trusted` from `combiner`, in rows that have a trusted one."""

    trusted: Mask
    combiner: Combiner

    @classmethod
    def where_needed(cls, trusted: Mask, combiner: Combiner) -> Combiner:
        return combiner if trusted.all() else cls(trusted, combiner)

    def __call__(self, parts: list[Array], presence: Mask) -> Matrix:
        shown = presence & (self.trusted | ~(presence & self.trusted).any(axis=1, keepdims=True))
        return self.combiner([part * shown[:, [view]] for view, part in enumerate(parts)], shown)


@dataclass(frozen=True, eq=False)
class Abreast(Combiner, name="abreast"):
    """Merge each stretch of the views' columns in a way of its own, and join the results.

    A stretch has one of the `widths`, one of the `combiners`, and one of the `chains` after that.
    """

    widths: tuple[int, ...]
    combiners: tuple[Combiner, ...]
    chains: tuple[tuple[Step, ...], ...]

    def __call__(self, parts: list[Array], presence: Mask) -> Array:
        cuts = np.cumsum(self.widths)[:-1]
        stretches = zip(*(np.split(part, cuts, axis=1) for part in parts), strict=True)
        ways = zip(stretches, self.combiners, self.chains, strict=True)
        return np.hstack([run(chain, merge(list(own), presence)) for own, merge, chain in ways])


def patterns(presence: Mask) -> Iterator[tuple[tuple[bool, ...], Array]]:
    """Each distinct row of `presence`, with the numbers of the rows that equal it."""
    order = np.lexsort(presence.T)
    changes = np.flatnonzero(np.diff(presence[order], axis=0).any(axis=1)) + 1
    for rows in np.split(order, changes):
        if len(rows):
            yield tuple(presence[rows[0]].tolist()), rows
