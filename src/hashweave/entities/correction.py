"""What answers teach: a correction of the judge's log odds.

It is a Bayesian logistic regression whose prior is no correction at all. The prior is a mixture of
widths, so that a judge which the answers bear out stays as it was, and any answer may be a slip.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from hashweave._system.batches import CACHE_ROWS, spans
from hashweave.entities.compare import Level, Term
from hashweave.entities.scored import CandidatePairs, StoredPairs
from hashweave.views import Array, Mask

_WIDTHS = {0.3: 0.4, 1: 0.5, 2.5: 0.1}
"""How far wrong the judge may be on a table, and the prior probability of each."""
_CUT, _SLOPE, _EVIDENCE, _DETAIL = 2.5, 0.15, 0.15, 0.5
"""At a width of 1, the deviations of a shift of the log odds, of a share of them, of a share of a
source's match weight, and of the weight of one of its `_DETAILS`."""
_DETAILS = {
    Term.EQUAL: 255,
    Term.INNER_RAREST: 100,
    Term.OUTER_RAREST: 100,
    Term.FEWEST_NUMBERS: 100,
    Term.MOST_NUMBERS: 100,
    Term.SHARED_NUMBERS_MASS: 100,
}
"""Each with a byte that is large for it."""
_SLIP = 0.01
_UNSURPRISING = 1
"""The log odds in its own favour that a lone yes, or a lone no, is taken to have had at least."""


class Posterior(NamedTuple):
    """Laplace's approximation, under a prior of one width."""

    mean: Array
    root: Array
    """Its product with its transpose is the covariance."""
    log_evidence: float


@dataclass(frozen=True)
class Correction:
    weights: Array
    """By source, its share in telling rows apart."""
    coefficients: Array
    basis: Array
    """Orthonormal columns that span the answered pairs' terms. Across them the prior stands."""
    doubt: Posterior
    """What the answers leave open along those, if the judge is as wrong here as it often is."""

    @classmethod
    def fit(cls, answered: CandidatePairs, same: Mask, weights: Array) -> "Correction":
        signs = 2.0 * same - 1
        basis, given = np.linalg.qr(signs * _flat(answered, weights).T)
        margins = _winsorised(signs * answered.verdicts.log_odds, same)
        fits = {width: _posterior(given.T, margins, width) for width in _WIDTHS}
        shares = softmax([np.log(_WIDTHS[width]) + fit.log_evidence for width, fit in fits.items()])
        mean = shares @ np.array([fit.mean for fit in fits.values()])
        return cls(weights, basis @ mean, basis, fits[1])

    def __call__(self, found: StoredPairs) -> Array:
        """The corrected log odds."""
        log_odds = found.log_odds().astype(np.float64)
        if self.coefficients.any():
            pieces = (part[span] for part in found for span in spans(len(part.pairs), CACHE_ROWS))
            log_odds += np.concatenate(
                [_flat(own, self.weights) @ self.coefficients for own in pieces]
            )
        return log_odds

    def evidence(self, some: CandidatePairs) -> Array:
        """Pairs by sources: the corrected match weights."""
        if not self.coefficients.any():
            return some.verdicts.evidence
        whole, own = _terms(some, self.weights)
        added = own * self.coefficients[whole.shape[1] :].reshape(own.shape[1:])
        return some.verdicts.evidence + added.sum(axis=2)

    def shifts(self, some: CandidatePairs, count: int) -> Array:
        """Pairs by `count` draws: how far further answers might yet move their log odds."""
        draws = np.random.default_rng(0).standard_normal((len(self.coefficients), count))
        along = self.basis.T @ draws
        return _flat(some, self.weights) @ (draws + self.basis @ (self.doubt.root @ along - along))


def _terms(some: CandidatePairs, weights: Array) -> tuple[Array, Array]:
    """What the correction is linear in: near 0 for a close call, and with prior deviations of 1.

    The first part is pairs by terms of the whole pair, and the second pairs by sources by terms.
    """
    (log_odds, evidence), pairs = some.verdicts, some.pairs
    whole = [np.full(len(pairs), _CUT), _SLOPE * log_odds, pairs.overlaps / 255 - 0.6]
    scale = np.sqrt(weights / weights.max()) * (pairs.levels != Level.MISSING)
    details = pairs.terms[:, :, list(_DETAILS)] / np.array(list(_DETAILS.values())) - 0.3
    likeness = pairs.terms[:, :, Term.LIKENESS] / 255 - 0.8
    own = [_EVIDENCE * evidence, scale * likeness, _DETAIL * scale[:, :, None] * details]
    return np.column_stack(whole), np.dstack(own)


def _flat(some: CandidatePairs, weights: Array) -> Array:
    whole, own = _terms(some, weights)
    return np.hstack([whole, own.reshape(len(whole), own.shape[1] * own.shape[2])])


def _winsorised(margins: Array, same: Mask) -> Array:
    """The most surprising yes counts as the next most surprising, and so for no.

    So it takes two answers to move the cut far, and one wrong answer costs little.
    """
    for own in (same, ~same):
        lowest = np.sort(np.append(margins[own], [_UNSURPRISING] * 2))
        margins = np.where(own, margins.clip(lowest[1]), margins)
    return margins


def _posterior(given: Array, margins: Array, width: float) -> Posterior:
    """By Newton's method, in which an answer counts as far as it seems to be no slip.

    `margins` are the log odds that the judge gave each answer, and `given` is signed to match.
    """
    prior = np.eye(given.shape[1]) / width**2
    found, precision = np.zeros(given.shape[1]), prior
    # The first steps trust every answer, or a run of surprising ones would all pass for slips.
    for slip in [0] * 10 + [_SLIP] * 15 if len(margins) else ():
        right = expit(margins + given @ found) + 1e-12
        trust = right / (right + slip)
        precision = prior + given.T * (trust * right * (1 - right)) @ given
        step = np.linalg.solve(precision, given.T @ (trust * (1 - right)) - prior @ found)
        found = found + step / max(1, np.abs(given @ step).max() / 3)
    merit = np.log(_SLIP + expit(margins + given @ found)).sum() - found @ prior @ found / 2
    lower = np.linalg.cholesky(precision)
    return Posterior(found, np.linalg.inv(lower).T, merit - np.log(lower.diagonal() * width).sum())
