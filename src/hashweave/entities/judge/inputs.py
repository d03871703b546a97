"""What the judge's networks are told, besides the comparisons themselves.

The first round knows only the pair and the table's profile. Each later one also gets the context
that the round before it implies: how each source behaves among likely matches and among near
misses, as in expectation maximisation, and how a pair stands among its rows' other pairs.
native/entities/inputs.cpp makes each pair's own numbers out of these.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

from hashweave import _native
from hashweave.entities.compare import Comparisons, Level, Term
from hashweave.entities.pairs import highest
from hashweave.entities.scored import StoredPairs, Verdicts
from hashweave.entities.statistics import TableStatistics
from hashweave.views import Array, Mask

SUREST = 12
"""The judge's log odds lie within this of 0."""
SETTLED = 8
"""Once a round has adapted to the table, later ones leave log odds beyond this alone."""

_LARGEST = 30_000
"""The judge has not been trained on larger tables, so it is told of none."""
_COUNTED_PAIRS = 50_000
_USUAL_LEVELS = np.array([2, 0.5, 0.3, 0.3, 0.3, 0.5, 0.2])
_PARTNER = 0.05
_QUANTILES = (0.1, 0.5, 0.9, 0.99)


class ScoreRanks(NamedTuple):
    """What some score of the pairs says of the rows."""

    top: Array
    """Each row's four highest scores."""
    ranked: Array
    """The highest scores of the rows that seek a match, in ascending order, and the second ones."""

    @classmethod
    def of(cls, ends: tuple[Array, Array], scores: Array, floor: int, asking: Mask) -> "ScoreRanks":
        top = highest(*ends, scores, len(asking), 4, floor)
        (rows,) = asking.nonzero()
        return cls(top, np.sort(top[rows[:: len(rows) // _LARGEST + 1], :2].T.copy()))


class Context(NamedTuple):
    """What the verdicts of the round before imply."""

    summary: Array
    degrees: Array
    odds: Array
    """By row, the sum of its pairs' probabilities, and of their odds."""
    partners: tuple[Array, Array, Array]
    """A sparse matrix of rows by rows: the probabilities that are worth counting."""
    by_odds: ScoreRanks
    by_likeness: ScoreRanks
    is_adapted: bool
    """Whether that was already a later round."""


@dataclass(frozen=True)
class Inputs:
    """What a round reads. A pair of a row with itself stands for that row's identical copies."""

    of_levels: Array
    """Sources by levels by numbers: all that is the same for every pair at that level."""
    of_table: Array
    of_rows: Array
    """Rows by two: how much they say beside the usual row, and how many copies they have."""
    weights: Array
    is_link: bool
    context: Context | None = None

    @classmethod
    def of(cls, profile: TableStatistics, *, within_a_table: bool = False) -> "Inputs":
        """Those of the first round. `within_a_table` is for pairs of a link's right rows."""
        is_link = profile.n_right > 0 and not within_a_table
        (sizes, usual, copied_share), traits = profile.extent, profile.traits
        usual, n_originals = usual + np.float32(0.1), sum(sizes) if profile.n_right else sizes[0]
        numbers = [
            is_link,
            *(np.log1p(np.minimum(sizes if is_link else sizes[:1] * 2, _LARGEST)) / 8),
            np.log(len(profile.weights)) / 3,
            -np.log(np.square(profile.weights).sum()) / 2,
            np.log1p(usual / np.log(n_originals + 1)) / 2,
            copied_share**0.5,
        ]
        of_table = np.array(numbers, np.float32)
        copies = np.log(profile.n_copies.clip(1), dtype=np.float32) / 2
        of_rows = np.column_stack([(profile.information / usual).clip(max=2), copies])
        by_source = np.hstack([traits, np.tile(of_table, (len(traits), 1))])
        of_levels = _by_level(by_source, np.eye(len(Level))[None].repeat(len(traits), 0))
        return cls(of_levels, of_table, of_rows, profile.weights, is_link)

    def unsettled(self, pairs: Comparisons, before: Verdicts | None) -> Array:
        """The places of the pairs to judge. The others keep their verdicts."""
        if before is None or not (self.context and self.context.is_adapted):
            return np.arange(len(pairs), dtype=np.int32)
        return (np.abs(before.log_odds) < SETTLED).nonzero()[0].astype(np.int32)

    def of_pairs(self, pairs: Comparisons, before: Verdicts | None, places: Array) -> Array:
        """Pairs by numbers."""
        return _native.describe_pairs(self, pairs, places, before and before.log_odds)


@dataclass(frozen=True)
class Adapter:
    """Makes the inputs of the later rounds. It holds what is the same in all of them."""

    first: Inputs
    n_right: int
    many_to_one: bool
    """Whether the user said so."""
    ends: tuple[Array, Array]
    asking: Mask
    """The rows that seek a match."""
    by_likeness: ScoreRanks
    sampled: Array
    """The places of the pairs whose levels are counted."""
    levels: Array
    by_the_rest: Array
    """For those by sources: near 1 where the other sources are full, and all but equal."""

    @classmethod
    def of(cls, profile: TableStatistics, found: StoredPairs, many_to_one: bool) -> "Adapter":
        first, ends = Inputs.of(profile), found.ends()
        asking = profile.is_original.copy()
        asking[: profile.n_right] = False
        sampled = np.arange(0, len(found), len(found) // _COUNTED_PAIRS + 1)
        pairs, weights = found[sampled].pairs, profile.weights / 255
        alike, held = (pairs.terms[:, :, term] * weights for term in (Term.LIKENESS, Term.PRESENT))
        alike, held = (part.sum(axis=1, keepdims=True) - part for part in (alike, held))
        rest = (alike / (0.9 * held + 0.1 * (1 - 255 * weights) + 1e-6)).clip(0, 1) ** 12
        by_likeness = ScoreRanks.of(ends, found.likeness(), 0, asking)
        given = first, profile.n_right, many_to_one, ends, asking, by_likeness
        return cls(*given, sampled, pairs.levels, rest)

    def inputs(self, found: StoredPairs, *, is_adapted: bool) -> Inputs:
        """Those of the round after the one that gave these verdicts."""
        (first, second), log_odds, n_rows = self.ends, found.log_odds(), len(self.asking)
        degrees, totals, chances = by_row(self.ends, log_odds, n_rows)
        (kept,) = ((chances > _PARTNER) & (not self.first.is_link)).nonzero()
        half = chances[kept].astype(np.float32), (first[kept], second[kept])
        partners = (matrix := sparse.csr_array(half, (n_rows, n_rows))) + matrix.T
        by_odds = ScoreRanks.of(self.ends, log_odds / 6, -2, self.asking)
        context = Context(
            self._summary(degrees, by_odds), degrees.astype(np.float32), totals,
            (partners.indptr.astype(np.int32), partners.indices.astype(np.int32), partners.data),
            by_odds, self.by_likeness, is_adapted,
        )  # fmt: skip
        own = self._of_levels(context, found.verdicts_at(self.sampled))
        of_levels = np.concatenate([self.first.of_levels, own], axis=2)
        return replace(self.first, of_levels=of_levels, context=context)

    def _summary(self, degrees: Array, by_odds: ScoreRanks) -> Array:
        """How many rows seem to have a match, how many each, and how alike their nearest are."""
        best, second = expit(6 * by_odds.ranked).mean(axis=1)
        right = degrees[: self.n_right]
        found = [
            best**0.5,
            second**0.5,
            np.log1p(degrees.sum() / (best * self.asking.sum() + 1)) / 2,
            ((right - 1).clip(0).sum() / (right.sum() + 1)) ** 0.5,
            self.many_to_one,
            *np.quantile(self.by_likeness.ranked, _QUANTILES, axis=1).ravel(),
        ]
        return np.array(found, np.float32)

    def _of_levels(self, context: Context, verdicts: Verdicts) -> Array:
        (first, second), (log_odds, evidence) = (own[self.sampled] for own in self.ends), verdicts
        # Each row counts about once, however large its cluster.
        once = 1 / np.maximum((context.degrees[first] + context.degrees[second]) / 2, 1)
        is_copy, by_source = first == second, self.first.weights
        # This holds a pair's log odds against a sixth of the best, as it did in training.
        is_best = log_odds >= context.by_odds.top[second, 0]
        weights = [
            (expit(log_odds) * once)[:, None],
            np.where(is_copy[:, None], 1, expit(log_odds[:, None] - evidence.clip(max=0)))
            * once[:, None],
            (is_best | is_copy)[:, None],
            self.by_the_rest * once[:, None],
            (expit(-log_odds) * expit(log_odds / 2 + 2))[:, None],
        ]
        shares = np.stack([_shares(self.levels, own) for own in weights], axis=2)
        # Slips befall every source alike, so one that differs far more often tells things apart.
        at_most = shares[:, :-1, [0, 3]].cumsum(axis=1)
        differing = np.log(1.02 - at_most[:, :2]).reshape(len(shares), -1)
        own = [
            np.sqrt(shares[:, :-1, :4]).reshape(len(shares), -1),
            np.tile(context.summary, (len(shares), 1)),
            differing - by_source @ differing,
        ]
        usual = np.tensordot(by_source, np.log(shares[:, :, [0, 3]]), 1)
        by_level = np.dstack([np.log(shares), np.log(shares[:, :, [0, 3]]) - usual]) / 4
        return _by_level(np.hstack(own), by_level)


def by_row(ends: tuple[Array, Array], log_odds: Array, n_rows: int) -> tuple[Array, Array, Array]:
    """By row the sums of its pairs' probabilities and of their odds; and the probabilities."""
    (first, second), odds = ends, np.exp(log_odds, dtype=np.float64) * np.not_equal(*ends)
    chances = odds / (1 + odds)
    degrees, totals = (
        np.bincount(first, own, n_rows) + np.bincount(second, own, n_rows)
        for own in (chances, odds)
    )
    return degrees, totals, chances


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
