"""What each source's level says about a pair, learned without labels (Fellegi and Sunter, 1969).

Their model has two classes, matches and random pairs, and takes whatever is not random for a match:
two restaurants on one street, or two cameras of one make. So a third class takes such lookalikes.
Nothing in the counts says which class is which, but a match is also alike as a whole.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from hashweave.levels import CLASH, EQUAL, MISSING, Compared
from hashweave.views import Array

# How the levels usually fall, which is all that a small table has to go by.
_USUAL_MATCH = np.array([0.55, 0.13, 0.08, 0.06, 0.05, 0.03, 0.02, 0.06, 0.01, 0.01]) * 20
_USUAL_RANDOM = np.array([0.5, 0.5, 0.5, 0.5, 1, 3, 10, 80, 0.5, 2])
_LAST_NEAR = 3
_CLASH_KEEPS = 0.6
"""The share of a value's likeness that is left if a number in it differs."""
_MISSING_COUNTS = 0.3
"""How much a missing source counts against a pair that has only its likeness to show."""
_OWN_SHARE = 0.15
"""The least share of the random pairs at a level that are taken to be no matches."""
_STEEPNESS = 20
_LEAST_ALIKE, _SURELY_ALIKE = 0.45, 0.78
_ROUNDS = 15


class Terms(NamedTuple):
    """Pairs by sources, and 0 where a value is missing. Those of two clusters are their means."""

    match: Array
    """The log of how much likelier the level is in a match than in a random pair."""
    lookalike: Array
    likeness: Array
    present: Array

    def as_matrix(self) -> Array:
        return np.hstack(self, dtype=np.float32)

    @classmethod
    def mean_of(cls, sums: Array) -> "Terms":
        """From sums of rows of `as_matrix`. A pair that lacks a value has no say in its source."""
        *parts, counts = np.split(sums, len(cls._fields), axis=1)
        match, lookalike, likeness = (part / np.maximum(counts, 1) for part in parts)
        return cls(match, lookalike, likeness, np.minimum(counts, 1))


@dataclass(frozen=True, eq=False)
class Evidence:
    weights: Array
    """By source, how well it tells records apart."""
    usual_chance: Array
    """By source, the geometric mean of its values' `chance`."""
    random: Array
    match: Array
    lookalike: Array
    """Sources by levels: their shares among the pairs of that class that have both values."""
    shares: Array
    """Of all pairs, the matches and the lookalikes."""

    @classmethod
    def unfitted(
        cls, weights: Array, usual_chance: Array, random: Compared, n_pairs: float
    ) -> "Evidence":
        levels = _shares(random, None, _USUAL_RANDOM)
        match = _shares(random, np.zeros(len(random.levels)), _USUAL_MATCH)
        return cls(
            weights, usual_chance, levels, match, levels, np.full(2, (n_pairs + 1e4) ** -0.5)
        )

    def fitted(self, pairs: Compared, n_pairs: float) -> "Evidence":
        """By expectation maximisation. Of all `n_pairs`, those not in `pairs` count as random."""
        whole = self.likeness(self.terms(pairs))
        matches = expit(_STEEPNESS * (whole - 0.75))
        lookalikes, model = (1 - matches) * expit(_STEEPNESS * (whole - 0.3)), self
        for _ in range(_ROUNDS):
            model = self.given(pairs, matches, lookalikes, n_pairs)
            match, lookalike = model._against_random(model.terms(pairs))
            total = np.logaddexp(np.logaddexp(match, lookalike), 0)
            matches, lookalikes = np.exp(match - total), np.exp(lookalike - total)
        return model

    def given(
        self, pairs: Compared, matches: Array, lookalikes: Array, n_pairs: float
    ) -> "Evidence":
        """If each pair is a match, or a lookalike, with these probabilities."""
        return replace(
            self,
            match=_shares(pairs, matches, _USUAL_MATCH),
            lookalike=_shares(pairs, lookalikes, 5 * self.random + 0.1),
            shares=(np.array([matches.sum(), lookalikes.sum()]) + 1)
            / (n_pairs + _USUAL_RANDOM.sum()),
        )

    def terms(self, pairs: Compared) -> Terms:
        levels, sources = pairs.levels, np.arange(len(self.weights))
        # Some of the records that have a value are the record itself, in other rows.
        own = (self.shares[0] * self.match[:, EQUAL]).astype(np.float32)
        by_chance = np.log(np.maximum(pairs.chance - own, _OWN_SHARE * pairs.chance, dtype="f4"))
        rarer = (np.log(self.usual_chance, dtype="f4") - np.log(pairs.chance, dtype="f4")) / 2
        is_equal, is_near = levels == EQUAL, levels <= _LAST_NEAR

        def weighed(shares: Array, by_level: Array) -> Array:
            plain, if_equal = (
                by_level[sources, levels],
                np.log(shares[:, EQUAL], dtype="f4") - by_chance,
            )
            if_near = np.minimum(plain + rarer, np.maximum(if_equal, 0))
            return np.where(is_equal, if_equal, np.where(is_near, if_near, plain))

        return Terms(
            weighed(self.match, self.by_level),
            weighed(self.lookalike, self._by_level_of(self.lookalike)),
            np.where(levels >= CLASH, np.float32(_CLASH_KEEPS), np.float32(1)) * pairs.likeness,
            (levels != MISSING).astype(np.float32),
        )

    @cached_property
    def by_level(self) -> Array:
        """Sources by levels: what each adds to the log odds of a match, for a usual value."""
        return self._by_level_of(self.match)

    def _by_level_of(self, shares: Array) -> Array:
        others = np.maximum(self.random - self.shares[0] * self.match, _OWN_SHARE * self.random)
        return np.pad(np.log(shares / others, dtype="f4"), ((0, 0), (0, 1)))

    def likeness(self, terms: Terms, *, whole: bool = False) -> Array:
        """The weighted mean over the sources that both have. With `whole`, others count against."""
        held = terms.present @ self.weights
        held += whole * _MISSING_COUNTS * (self.weights.sum() - held)
        return terms.likeness @ self.weights / np.maximum(held, 1e-9)

    def by_counts(self, terms: Terms) -> Array:
        """The log odds of a match against either other class."""
        match, lookalike = self._against_random(terms)
        return match - np.logaddexp(0, lookalike)

    def by_likeness(self, terms: Terms) -> Array:
        """The log odds that likeness alone gives. In a lone column, counts can show nothing."""
        return _STEEPNESS * (self.likeness(terms, whole=True) - _SURELY_ALIKE)

    def log_odds(self, terms: Terms) -> Array:
        return np.maximum(self.by_counts(terms), self.by_likeness(terms))

    def _against_random(self, terms: Terms) -> tuple[Array, Array]:
        whole, priors = self.likeness(terms), np.log(self.shares)
        too_unlike = np.logaddexp(0, _STEEPNESS * (_LEAST_ALIKE - whole))
        too_alike = np.logaddexp(0, _STEEPNESS / 2 * (whole - _SURELY_ALIKE))
        return (
            priors[0] + terms.match.sum(axis=1) - too_unlike,
            priors[1] + terms.lookalike.sum(axis=1) - too_alike,
        )


def _shares(pairs: Compared, weights: Array | None, usual: Array) -> Array:
    counts = [np.bincount(own, weights, MISSING + 1)[:MISSING] for own in pairs.levels.T]
    totals = np.array(counts) + usual
    return totals / totals.sum(axis=1, keepdims=True)
