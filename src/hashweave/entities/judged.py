"""A dataset's plausible pairs with the judge's last word on them, before any answer or rule."""

from dataclasses import dataclass, replace

import numpy as np

from hashweave._system.reports import Progress
from hashweave.entities.candidates import CandidatePairs, plausible, proposed, screened
from hashweave.entities.compare import Comparer, Comparisons, Level
from hashweave.entities.judge import rounds
from hashweave.entities.judge.inputs import Verdicts
from hashweave.entities.pairs import distinct, lower_first, places_among, unordered
from hashweave.entities.record_set import RecordSet
from hashweave.entities.statistics import TableStatistics
from hashweave.views import Array, Mask

_FEW_SOURCES = 1 / 3
"""By their share of the weight."""
_EVEN_ODDS = 2
"""The information with which a row may reach even odds on those: a value of one row in seven."""


@dataclass(frozen=True)
class JudgedPairs:
    """A table's plausible pairs, with the judge's verdicts.

    The pairs are those of originals: each stands for all the rows that are identical to it.
    """

    sources: list[str]
    comparer: Comparer
    found: CandidatePairs
    kept: Array
    """The keys of the proposed pairs that were plausible, from which a later run can start."""

    @classmethod
    def of(
        cls,
        dataset: RecordSet,
        progress: Progress,
        *,
        known: tuple[Mask, Array, Array] | None = None,
        many_to_one: bool = False,
    ) -> "JudgedPairs":
        """Propose, compare and judge the pairs of these records.

        `known` says which rows are new, and gives the pairs that an earlier run kept.
        """
        judge = rounds.shipped()
        comparer, keys = proposed(dataset, known[0] if known else None, progress)
        if known:
            one, other = (comparer.profile.originals[rows] for rows in known[1:])
            is_usable = (one >= 0) & (other >= 0)
            keys = distinct(np.r_[keys, unordered(one[is_usable], other[is_usable])])
        found = plausible(comparer, keys, judge, progress)
        keys = keys[places_among(keys, found.keys) >= 0]
        progress("Judging", 0, None)
        log_odds, evidence = judge.adapt(
            comparer.profile, found.pairs, found.verdicts, many_to_one=many_to_one
        )
        log_odds += evidence @ (dataset.emphasis - 1)
        evidence *= dataset.emphasis
        log_odds = np.minimum(log_odds, _ceilings(comparer.profile, found.pairs))
        names = [source.name for source in dataset.sources]
        return cls(names, comparer, CandidatePairs(found.pairs, Verdicts(log_odds, evidence)), keys)

    def with_pairs(self, first: Array, second: Array) -> tuple["JudgedPairs", Array]:
        """A copy with these pairs of rows among its own, and the place of each."""
        originals = self.comparer.profile.originals
        one, other = (
            np.where(originals[rows] < 0, rows, originals[rows]) for rows in (first, second)
        )
        keys, grown = lower_first(one, other), self
        if len(unseen := distinct(keys[places_among(keys, self.found.keys) < 0])):
            more = screened(self.comparer, unseen, rounds.shipped())
            grown = replace(self, found=CandidatePairs.joined([self.found, more]))
        return grown, places_among(keys, grown.found.keys)


def _ceilings(profile: TableStatistics, pairs: Comparisons) -> Array:
    """The highest log odds that each pair may have. A row that only names a city matches none."""
    shares_little = (pairs.levels != Level.MISSING) @ profile.weights < _FEW_SOURCES
    least = profile.information[[pairs.first, pairs.second]].min(axis=0)
    return np.where(shares_little, least - _EVEN_ODDS, np.inf)
