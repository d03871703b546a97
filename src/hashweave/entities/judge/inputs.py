"""What the judge's networks are told, besides the comparisons themselves.

The first round knows only the pair and the table's profile. Each later one also gets the context
that the round before it implies: how each source behaves among likely matches and among near
misses, as in expectation maximisation, and how a pair stands among its rows' other pairs.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

from hashweave.entities.compare import Comparisons, Level, Term
from hashweave.entities.pairs import highest
from hashweave.entities.statistics import TableStatistics
from hashweave.views import Array

SUREST = 12
"""The judge's log odds lie within this of 0."""

_LARGEST = 30_000
"""The judge has not been trained on larger tables, so it is told of none."""
_SETTLED = 8
"""Once a round has adapted to the table, later ones leave log odds beyond this alone."""
_COUNTED_PAIRS = 100_000
_USUAL_LEVELS = np.array([2, 0.5, 0.3, 0.3, 0.3, 0.5, 0.2])
_PARTNER = 0.05
_QUANTILES = (0.1, 0.5, 0.9, 0.99)


class Verdicts(NamedTuple):
    """What a round makes of some pairs."""

    log_odds: Array
    evidence: Array
    """Pairs by sources: the match weights, in natural log odds."""


@dataclass(frozen=True)
class Inputs:
    """The features that the first round reads.

    A pair of a row with itself stands for that row's identical copies.
    """

    profile: TableStatistics
    pairs: Comparisons
    is_link: bool

    def unsettled(self) -> tuple[Array, Verdicts]:
        """The places of the pairs to judge, and the verdicts that the others keep."""
        shape = self.pairs.levels.shape
        blank = Verdicts(np.full(shape[0], SUREST, np.float32), np.zeros(shape, np.float32))
        return np.arange(len(self.pairs)), blank

    def of_levels(self) -> Array:
        """Sources by levels by numbers: all that is the same for every pair at that level."""
        traits = self.profile.traits
        by_source = np.hstack([traits, np.tile(self.of_table, (len(traits), 1))])
        return _by_level(by_source, np.eye(len(Level))[None].repeat(len(traits), 0))

    def of_pairs(self, places: Array) -> Array:
        """Pairs by numbers."""
        pairs, profile = self.pairs[places], self.profile
        held = (pairs.levels != Level.MISSING) @ profile.weights
        information = profile.information[[pairs.first, pairs.second]] / self._usual_information
        return _side_by_side(
            np.broadcast_to(self.of_table, (len(pairs), len(self.of_table))),
            pairs.overlaps / np.float32(255),
            held,
            (pairs.levels == Level.EQUAL) @ profile.weights / (held + 1e-6),
            pairs.terms[:, :, Term.LIKENESS] @ profile.weights / (255 * held + 1e-6),
            self.likeness[places],
            *self._ends(information.clip(max=2)),
            *self._ends(self._copies[[pairs.first, pairs.second]]),
        )

    @cached_property
    def of_table(self) -> Array:
        profile, is_original = self.profile, self.profile.is_original
        sizes = [is_original[: profile.n_right or None].sum(), is_original[profile.n_right :].sum()]
        copied = (profile.n_copies > 1).sum() / is_original.sum()
        found = [
            self.is_link,
            *(np.log1p(np.minimum(sizes if self.is_link else sizes[:1] * 2, _LARGEST)) / 8),
            np.log(len(profile.weights)) / 3,
            -np.log(np.square(profile.weights).sum()) / 2,
            np.log1p(self._usual_information / np.log(is_original.sum() + 1)) / 2,
            copied**0.5,
        ]
        return np.array(found, np.float32)

    @cached_property
    def likeness(self) -> Array:
        """How alike each pair is, from 0 to 1. A missing value counts a little against it."""
        terms, weights = self.pairs.terms, self.profile.weights / 255
        by_source = np.maximum(terms[:, :, Term.GRAM_COSINE], terms[:, :, Term.NEARNESS])
        total = by_source @ weights + terms[:, :, Term.LIKENESS] @ weights
        return total / (0.6 + 1.4 * (terms[:, :, Term.PRESENT] @ weights))

    @cached_property
    def _usual_information(self) -> np.float32:
        return np.median(self.profile.information[self.profile.is_original]) + np.float32(0.1)

    @cached_property
    def _copies(self) -> Array:
        return np.log(self.profile.n_copies.clip(1), dtype=np.float32) / 2

    def _ends(self, both: Array) -> list[Array]:
        """From a number for each pair's two rows. Only in a link does their order matter."""
        return [np.minimum(*both), np.maximum(*both), (both[0] - both[1]) * self.is_link]


@dataclass(frozen=True)
class Context(Inputs):
    """The features that a later round reads, given the verdicts of the one before."""

    before: Verdicts
    is_adapted: bool
    """Whether that was already a later round."""
    many_to_one: bool
    """Whether the user said so."""

    def unsettled(self) -> tuple[Array, Verdicts]:
        if not self.is_adapted:
            return super().unsettled()
        (places,) = (np.abs(self.before.log_odds) < _SETTLED).nonzero()
        return places, Verdicts(*(part.copy() for part in self.before))

    def of_levels(self) -> Array:
        sample = slice(0, None, len(self.pairs) // _COUNTED_PAIRS + 1)
        pairs, (log_odds, evidence) = self.pairs[sample], (part[sample] for part in self.before)
        # Each row counts about once, however large its cluster.
        once = 1 / np.maximum(self._degrees[[pairs.first, pairs.second]].mean(axis=0), 1)
        is_copy = pairs.first == pairs.second
        is_best = log_odds >= self._standings[0].top[0, pairs.second]
        weights = [
            (expit(log_odds) * once)[:, None],
            np.where(is_copy[:, None], 1, expit(log_odds[:, None] - evidence.clip(max=0)))
            * once[:, None],
            (is_best | is_copy)[:, None],
            self._by_the_rest(pairs) * once[:, None],
            (expit(-log_odds) * expit(log_odds / 2 + 2))[:, None],
        ]
        shares = np.stack([_shares(pairs.levels, own) for own in weights], axis=2)
        by_source = np.hstack(
            [np.sqrt(shares[:, :-1, :4]).reshape(len(shares), -1), self._summaries(len(shares))]
        )
        # Slips befall every source alike, so one that differs far more often tells things apart.
        at_most = shares[:, :-1, [0, 3]].cumsum(axis=1)
        differing = np.log(1.02 - at_most[:, :2]).reshape(len(shares), -1)
        by_source = np.hstack([by_source, differing - self.profile.weights @ differing])
        usual = np.tensordot(self.profile.weights, np.log(shares[:, :, [0, 3]]), 1)
        own = _by_level(
            by_source, np.dstack([np.log(shares), np.log(shares[:, :, [0, 3]]) - usual]) / 4
        )
        return np.concatenate([super().of_levels(), own], axis=2)

    def of_pairs(self, places: Array) -> Array:
        first, second = self.pairs.first[places], self.pairs.second[places]
        log_odds, ends = self.before.log_odds[places], np.array([first, second])
        others = (self._degrees[ends] - expit(log_odds)).clip(0)
        shared = (self._partners[first] * self._partners[second]).sum(axis=1)
        rivals = np.log1p((self._odds[ends] - np.exp(log_odds, dtype=np.float64)).clip(0))
        standings = (part for one in self._standings for part in self._standing(one, places))
        return _side_by_side(
            super().of_pairs(places),
            self._summaries(len(first)),
            log_odds / 6,
            np.log1p(shared),
            *self._ends(shared / (others + 0.3)),
            *self._ends(np.log1p(others)),
            *self._ends((log_odds - rivals) / 6),
            *standings,
        )

    def _by_the_rest(self, pairs: Comparisons) -> Array:
        """Pairs by sources: near 1 where the other sources are full, and all but equal."""
        weights = self.profile.weights / 255
        alike, held = (pairs.terms[:, :, term] * weights for term in (Term.LIKENESS, Term.PRESENT))
        alike, held = (part.sum(axis=1, keepdims=True) - part for part in (alike, held))
        return (alike / (0.9 * held + 0.1 * (1 - 255 * weights) + 1e-6)).clip(0, 1) ** 12

    def _summaries(self, count: int) -> Array:
        return np.broadcast_to(self._summary, (count, len(self._summary)))

    @cached_property
    def _summary(self) -> Array:
        """How many rows seem to have a match, how many each, and how alike their nearest are."""
        by_odds, by_likeness = self._standings
        best, second = expit(6 * by_odds.ranked[:2]).mean(axis=1)
        right = self._degrees[: self.profile.n_right]
        found = [
            best**0.5,
            second**0.5,
            np.log1p(self._degrees.sum() / (best * by_odds.ranked.shape[1] + 1)) / 2,
            ((right - 1).clip(0).sum() / (right.sum() + 1)) ** 0.5,
            self.many_to_one,
            *np.quantile(by_likeness.ranked[:2], _QUANTILES, axis=1).ravel(),
        ]
        return np.array(found, np.float32)

    @cached_property
    def _standings(self) -> tuple["ScoreRanks", "ScoreRanks"]:
        return self._ranked(self.before.log_odds / 6, -2), self._ranked(self.likeness, 0)

    def _ranked(self, scores: Array, floor: float) -> "ScoreRanks":
        first, second = self.pairs.first, self.pairs.second
        scores = np.where(first == second, np.float32(floor), scores)
        top = highest(np.r_[first, second], np.tile(scores, 2), self._n_rows, 4, floor)
        asking = self.profile.is_original & (np.arange(self._n_rows) >= self.profile.n_right)
        return ScoreRanks(scores, top, np.sort(top[:2, asking]))

    def _standing(self, among: "ScoreRanks", places: Array) -> list[Array]:
        """A pair's leads over its rows' other pairs, and how many rows do as well.

        A row's second best is a decoy: it shows how well a row does that has no match.
        """
        scores, top = (
            among.scores[places],
            among.top[:, [self.pairs.first[places], self.pairs.second[places]]],
        )
        n_rows = among.ranked.shape[1]
        as_good = [
            np.log((n_rows + 1 - one.searchsorted(scores)) / (n_rows + 1)) / 4
            for one in among.ranked
        ]
        return [
            *self._ends(scores - np.where(scores >= top[0], top[1], top[0])),
            *self._ends(scores - np.where(scores >= top[1], top[2], top[1])),
            *self._ends(top[3]),
            *as_good,
        ]

    @property
    def _n_rows(self) -> int:
        return len(self.profile.originals)

    def _by_row(self, values: Array) -> Array:
        first, second = self.pairs.first, self.pairs.second
        values = values * (first != second)
        return np.bincount(first, values, self._n_rows) + np.bincount(second, values, self._n_rows)

    @cached_property
    def _degrees(self) -> Array:
        return self._by_row(expit(self.before.log_odds)).astype(np.float32)

    @cached_property
    def _odds(self) -> Array:
        return self._by_row(np.exp(self.before.log_odds, dtype=np.float64))

    @cached_property
    def _partners(self) -> sparse.csr_array:
        """Rows by rows: the probabilities that are worth counting."""
        first, second, chances = self.pairs.first, self.pairs.second, expit(self.before.log_odds)
        kept = (chances > _PARTNER) & (first != second) & (not self.is_link)
        half = sparse.csr_array((chances[kept], (first[kept], second[kept])), (self._n_rows,) * 2)
        return half + half.T


class ScoreRanks(NamedTuple):
    """Some score of the pairs, and what it says of the rows."""

    scores: Array
    top: Array
    """Each row's highest scores."""
    ranked: Array
    """The highest scores of the rows that seek a match, in ascending order, and the second ones."""


def _shares(levels: Array, weights: Array) -> Array:
    """Sources by levels: their shares among these pairs, of those that have the value."""
    n_sources = levels.shape[1]
    cells = (levels + len(Level) * np.arange(n_sources)).ravel()
    counts = np.bincount(
        cells, np.broadcast_to(weights, levels.shape).ravel(), len(Level) * n_sources
    )
    counts = counts.reshape(n_sources, -1) + np.append(_USUAL_LEVELS, 1)
    return counts / counts[:, :-1].sum(axis=1, keepdims=True)


def _by_level(by_source: Array, by_level: Array) -> Array:
    return np.concatenate([by_source[:, None].repeat(len(Level), 1), by_level], 2, dtype=np.float32)


def _side_by_side(*parts: Array) -> Array:
    return np.concatenate(
        [part.T if part.ndim == 2 else part[None] for part in parts], dtype="f4"
    ).T
