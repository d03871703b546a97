"""What answers teach: a correction of the log odds that the data gave, and what to ask next.

It is a Bayesian logistic regression whose prior is no correction at all. How wide that prior is
follows from the answers, so that a model which they bear out stays as it was.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from hashweave.linkage.evidence import Evidence, Terms
from hashweave.linkage.pairs import Pairs, spans
from hashweave.linkage.regression import regression
from hashweave.views import Array, Mask

# The widest prior's deviations: for the cut, for a source's unlikeness, and for its evidence.
_CUT, _UNLIKENESS, _EVIDENCE = 5.0, 7.0, 0.6
_WIDTHS = (0.02, 0.3, 1.0, 2.0)
_WIDTH_COSTS = 3.0
"""In nats, for each step to a wider prior."""
_ANSWERS_A_WIDTH, _RAISE_AN_ANSWER = 10, 0.025
_SUREST = 12
_POOL, _UNLIKELY = 3000, -4
_MISJUDGED = 200
"""The variance that the model's own log odds may have, for a pair that is unlike any answered."""
_CLEAR_NO, _CLEAR_YES = 100, 4
"""How many answers the clear cases count as."""
_CLEARLY_NOT, _SUREST_ONE_IN = -2, 30


class Answers(NamedTuple):
    """The places of the pairs that the user has judged, and whether each is the same thing."""

    places: Array
    same: Mask

    def imposed_on(self, log_odds: Array) -> Array:
        log_odds = log_odds.copy()
        log_odds[self.places] = np.where(self.same, np.inf, -np.inf)
        return log_odds


def inputs(terms: Terms) -> Array:
    """Scaled so that each has a prior deviation of 1."""
    cut = np.full((len(terms.match), 1), _CUT)
    return np.hstack([cut, _UNLIKENESS * (terms.likeness - terms.present), _EVIDENCE * terms.match])


@dataclass(frozen=True)
class Correction:
    coefficients: Array
    precision: Array
    """Of the coefficients under the widest prior, which leaves most to ask about."""
    most: float
    """The most that it adds. Below the cut lie far more pairs than answers can speak for."""

    @classmethod
    def fit(
        cls, pairs: Pairs, evidence: Evidence, log_odds: Array, answers: Answers
    ) -> "Correction":
        """Some clear cases count as answered, or a run of one answer would carry off the rest."""
        order = log_odds.argsort(kind="stable")
        places, same, weights = [answers.places], [answers.same], [np.ones(len(answers.same))]
        clear_no = order[: (log_odds < _CLEARLY_NOT).sum()]
        clear_yes = order[len(order) - (log_odds > -_UNLIKELY).sum() // _SUREST_ONE_IN :]
        for some, is_same, weight in ((clear_no, False, _CLEAR_NO), (clear_yes, True, _CLEAR_YES)):
            places.append(some := some[:: len(some) // 200 + 1][: 200 * len(answers.same)])
            same.append(np.full(len(some), is_same))
            weights.append(np.full(len(some), min(weight / max(len(some), 1), 1)))
        chosen, outcomes, counts = map(np.concatenate, (places, same, weights))
        given, offsets = (
            inputs(evidence.terms(pairs.compared.take(chosen))),
            _bounded(log_odds[chosen]),
        )
        fits = [regression(given, offsets, outcomes, width, counts) for width in _WIDTHS]
        # A few answers are more likely exceptions than a pattern.
        allowed = fits[
            : 1 + sum(width * _ANSWERS_A_WIDTH <= len(answers.same) for width in _WIDTHS[1:])
        ]
        best = np.argmax([fit.merit - _WIDTH_COSTS * step for step, fit in enumerate(allowed)])
        return cls(
            fits[best].coefficients,
            fits[-1].precision,
            max(1, _RAISE_AN_ANSWER * len(answers.same)),
        )

    def __call__(self, terms: Terms, log_odds: Array) -> Array:
        if not self.coefficients.any():
            return log_odds
        return _bounded(log_odds) + np.minimum(inputs(terms) @ self.coefficients, self.most)

    def of_pairs(self, pairs: Pairs, evidence: Evidence, log_odds: Array) -> Array:
        if not self.coefficients.any():
            return log_odds
        pieces = (
            (evidence.terms(pairs.compared.take(span)), log_odds[span])
            for span in spans(len(pairs))
        )
        return np.concatenate([self(*piece) for piece in pieces])

    def by_source(self, terms: Terms) -> Array:
        return np.add(*np.split((inputs(terms) * self.coefficients)[:, 1:], 2, axis=1))

    def questions(self, terms: Terms, log_odds: Array, topics: Array, count: int) -> Array:
        """The places of the pairs whose answers would teach most, given those before them.

        Of the pairs that share a number in `topics`, one is enough.
        """
        given, spread = inputs(terms), np.linalg.inv(self.precision)
        is_open, chosen = np.ones(len(given), np.bool_), list[int]()
        while len(chosen) < count and is_open.any():
            leverage = given @ spread
            variances = (leverage * given).sum(axis=1)
            moderated = expit(log_odds / np.sqrt(1 + np.pi / 8 * (variances + _MISJUDGED)))
            doubts = np.maximum(moderated * (1 - moderated), 1e-9)
            # By how much an answer would narrow the log odds of all the doubtful pairs.
            narrowing = (leverage @ (given.T * doubts @ given) * leverage).sum(axis=1)
            gains = doubts * narrowing / (variances + 1 / doubts)
            chosen.append(best := int(np.where(is_open, gains, -1).argmax()))
            spread = spread - np.outer(leverage[best], leverage[best]) / (
                variances[best] + 1 / doubts[best]
            )
            is_open &= topics != topics[best]
        return np.array(chosen, np.int64)


def pool(log_odds: Array, is_open: Array) -> Array:
    """The pairs to choose questions from: a fair sample of those that are at all likely."""
    (places,) = is_open.nonzero()
    likely = places[log_odds[places] > _UNLIKELY]
    closest = places[np.abs(log_odds[places]).argsort(kind="stable")[: _POOL // 10]]
    return np.union1d(closest, likely[:: len(likely) // _POOL + 1])


def _bounded(log_odds: Array) -> Array:
    """Sources that depend on each other make a model surer than it has a right to be."""
    return _SUREST * np.arcsinh(log_odds / _SUREST)
