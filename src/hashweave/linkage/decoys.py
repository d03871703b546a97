"""The probability of a pair of rows from two tables, with decoys to show what chance looks like.

Rows are paired off, best pair first: these are the targets. Without those pairs they are paired off
again: these are the decoys, and look like the targets of rows that have no true partner. What tells
the two apart weighs the sources, and how far they overlap tells how many targets are false.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from hashweave.levels import CLASH, EQUAL, MISSING, Compared
from hashweave.linkage.evidence import Evidence, Terms
from hashweave.linkage.pairs import Pairs, mutually_best, ranks_within
from hashweave.linkage.regression import regression
from hashweave.views import Array, Mask

_TURNS = 3
_FITTED_ON = 20_000
_TRUSTED_FROM = 15
"""With this many decoys, they count as much as a pair's likeness on its own."""
_SCALE = 10
"""Roughly the log odds between two records that are quite unlike and two that are equal."""
_LEAD = 0.5
_FEW_TRUE = 0.1
_LEAST_ALIKE, _MORE_FOR_A_SOURCE, _SAYS_ENOUGH = 0.31, 0.05, 0.55
_UNSEEN_ROWS = 100
_TWINS, _EQUAL_IN_TWINS, _TRIED_AS_TWINS = 0.7, 0.4, 6


class Calibrated(NamedTuple):
    log_odds: Array
    by_source: Array
    """Pairs by sources: what each adds to the log odds."""
    evidence: Evidence
    is_settled: bool
    """Whether there were enough decoys to go by."""


def assigned(first: Array, second: Array, scores: Array, is_open: Mask, *, shared: bool) -> Array:
    """The places of the pairs that win their rows, best first. A `shared` second row may win often.

    The rows of both tables have one numbering.
    """
    (places,) = is_open.nonzero()
    if shared:
        return places[ranks_within(first[places], scores[places]) == 0]
    is_taken, chosen = (
        np.zeros(max(first.max(initial=0), second.max(initial=0)) + 1, bool),
        [places[:0]],
    )
    while len(places):
        chosen.append(best := places[mutually_best(first[places], second[places], scores[places])])
        is_taken[first[best]] = is_taken[second[best]] = True
        places = places[~(is_taken[first[places]] | is_taken[second[places]])]
    return np.concatenate(chosen)


def calibrate(
    pairs: Pairs,
    cosines: Array,
    evidence: Evidence,
    n_rows: tuple[int, int],
    compare: Callable[[Array, Array], Pairs],
    *,
    shared: bool,
) -> Calibrated:
    """`cosines` are those of the pairs' whole vectors, which also see parts of words."""
    terms = evidence.terms(pairs.compared)
    likeness = evidence.likeness(terms, whole=True)
    by_source = _SCALE * terms.likeness * evidence.weights / evidence.weights.sum()
    scores = overall = _SCALE * (likeness + cosines) / 2
    most = _ceiling(terms, evidence, overall, n_rows[1])
    everything = np.ones(len(pairs), np.bool_)
    for turn in range(1, _TURNS + 1):
        targets = assigned(pairs.first, pairs.second, scores, everything, shared=shared)
        is_rival = ~_of_twins(pairs, scores, targets, evidence, compare, shared)
        standing = _standing(pairs, scores, is_rival, shared)
        is_rival[targets] = False
        decoys = assigned(pairs.first, pairs.second, scores, is_rival, shared=shared)
        by_chance = _standing(pairs, scores, is_rival, shared)[decoys]
        is_rival[decoys] = False
        third = assigned(pairs.first, pairs.second, scores, is_rival, shared=shared)
        by_chance += _bias(standing[targets], by_chance, scores[decoys], scores[third])
        start, slope = _against_decoys(standing[targets], by_chance)
        if turn == _TURNS or len(decoys) < _TRUSTED_FROM:
            break
        matches, lookalikes = np.zeros((2, len(pairs)))
        matches[targets], lookalikes[decoys] = (
            expit(np.minimum(start + slope * standing, most)[targets]),
            1,
        )
        evidence = evidence.given(pairs.compared, matches, lookalikes, n_rows[0] * n_rows[1])
        terms = evidence.terms(pairs.compared)
        by_source, by_cosine = _weighed(
            pairs.compared, terms, cosines, evidence, matches, lookalikes
        )
        scores = by_source.sum(axis=1) + by_cosine + overall
    trust = len(decoys) ** 2 / (len(decoys) ** 2 + _TRUSTED_FROM**2)
    log_odds = trust * (start + slope * standing) + (1 - trust) * 2 * _SCALE * (likeness - 0.55)
    return Calibrated(np.minimum(log_odds, most), slope * by_source, evidence, trust >= 0.5)


def _ceiling(terms: Terms, evidence: Evidence, overall: Array, n_rows: int) -> Array:
    """The best of many strangers stands out from the second best too, and is no match for that.

    So a pair must share more than chance gives among so many rows, or else be alike in most of it.
    """
    by_rarity = terms.match.sum(axis=1) - np.log(n_rows + _UNSEEN_ROWS)
    # Of many sources, strangers agree in some. A title or two may differ much, and still match.
    n_sources = evidence.weights.sum() ** 2 / np.square(evidence.weights).sum()
    least = _LEAST_ALIKE + _MORE_FOR_A_SOURCE * np.clip(n_sources - 3, 0, 3)
    says_enough = terms.present @ evidence.weights > _SAYS_ENOUGH * evidence.weights.sum()
    return np.maximum(by_rarity, np.where(says_enough, 3 * (overall - least * _SCALE), -np.inf))


def _of_twins(
    pairs: Pairs,
    scores: Array,
    targets: Array,
    evidence: Evidence,
    compare: Callable[[Array, Array], Pairs],
    shared: bool,
) -> Mask:
    """The pairs of a row with a duplicate of its target, which are neither rivals nor decoys."""
    found = np.zeros(len(pairs), np.bool_)
    for own, others in [(pairs.first, pairs.second), (pairs.second, pairs.first)][: 2 - shared]:
        partners = np.full(own.max(initial=0) + 1, -1)
        partners[own[targets]] = others[targets]
        is_tried = (partners[own] >= 0) & (partners[own] != others)
        (tried,) = (is_tried & (ranks_within(own, scores) < _TRIED_AS_TWINS)).nonzero()
        compared = compare(others[tried], partners[own[tried]]).compared
        terms = evidence.terms(compared)
        equal = (compared.levels == EQUAL) @ evidence.weights
        is_alike = evidence.likeness(terms) >= _TWINS
        is_alike &= equal >= _EQUAL_IN_TWINS * (terms.present @ evidence.weights)
        found[tried] |= is_alike & ~_clashes(compared).any(axis=1)
    return found


def _standing(pairs: Pairs, scores: Array, is_rival: Mask, shared: bool) -> Array:
    """Each pair's score, with a part of its lead over the best other pair of either of its rows."""
    (places,) = is_rival.nonzero()
    rivals = np.full(len(pairs), floor := np.quantile(scores, 0.25) if len(scores) else 0)
    for rows in [pairs.first, pairs.second][: 2 - shared]:
        ranks = np.full(len(pairs), 2)
        ranks[places] = ranks_within(rows[places], scores[places]).clip(max=2)
        top = np.full((3, rows.max(initial=0) + 1), floor)
        top[ranks, rows] = scores
        rivals = np.maximum(rivals, top[(ranks == 0).astype(int), rows])
    return scores + _LEAD * (scores - rivals)


def _bias(targets: Array, decoys: Array, second: Array, third: Array) -> float:
    """How far false targets stand above the decoys, where that decides the result.

    The best of many strangers leads the second by twice as much as the second does the third. If
    few targets are true, the rest would pass on that lead alone.
    """
    if not len(third):
        return 0
    lead = 2 * max(np.median(second) - np.median(third), 0)
    clear = (targets > np.quantile(decoys, 0.98) + lead).mean()
    return float(lead * np.clip(2 - clear / _FEW_TRUE, 0, 1))


def _against_decoys(targets: Array, decoys: Array) -> tuple[float, float]:
    """The log odds of a true target, as a line over its standing.

    The false ones are spread as the decoys are, and half of those lie below the decoys' median.
    So the ratio of the two densities is that share times 1 + the odds.
    """
    from scipy.optimize import minimize

    if len(decoys) < 2:
        return 0, 1
    centre, spread = np.median(decoys), np.std(decoys) + 0.1
    values = (np.r_[targets, decoys] - centre) / spread
    signs = np.where(np.arange(len(values)) < len(targets), -1, 1)
    n_false = min(2 * (targets <= centre).sum() + 1, len(targets))

    def cost(line: Array) -> float:
        odds = np.log(n_false / len(decoys)) + np.logaddexp(0, line[0] + line[1] * values)
        return np.logaddexp(0, signs * odds).sum() + (line[1] - 3) ** 2 / 8

    start, slope = minimize(cost, np.array([-5.0, 3.0]), bounds=[(-60, 10), (1, 20)]).x
    return start - slope * centre / spread, slope / spread


def _clashes(compared: Compared) -> Mask:
    return (compared.levels >= CLASH) & (compared.levels != MISSING)


def _weighed(
    compared: Compared,
    terms: Terms,
    cosines: Array,
    evidence: Evidence,
    matches: Array,
    decoys: Array,
) -> tuple[Array, Array]:
    """What each source, and the cosine, adds in a regression of likely targets against decoys."""
    kinds = [
        terms.likeness,
        terms.present,
        compared.levels == EQUAL,
        _clashes(compared),
        terms.match / 5,
    ]
    (rows,) = (matches + decoys > 0.01).nonzero()
    rows = rows[:: len(rows) // _FITTED_ON + 1]
    given = np.column_stack(
        [*(kind[rows] for kind in kinds), 2 * cosines[rows], np.full(len(rows), 10)]
    )
    shares = _SCALE * evidence.weights / evidence.weights.sum()
    usual = np.zeros(given.shape[1])
    usual[: 2 * len(shares)] = np.r_[shares, -shares / 2]
    fit = regression(given, given @ usual, matches[rows] > 0, 0.7, (matches + decoys)[rows])
    *by_kind, by_cosine, _ = usual + fit.coefficients
    factors = np.reshape(by_kind, (len(kinds), -1)).astype(np.float32)
    by_source = sum((kind * own for kind, own in zip(kinds, factors, strict=True)), np.float32(0))
    return np.asarray(by_source), 2 * by_cosine * cosines
