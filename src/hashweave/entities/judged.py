"""A dataset's plausible pairs with the judge's last word on them, before any answer or rule."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hashweave._system.workspace import Stored, Workspace
from hashweave.entities.candidates import Known, plausible, proposed, screened
from hashweave.entities.compare import Comparer, Comparisons, Level
from hashweave.entities.judge import rounds
from hashweave.entities.judge.inputs import SETTLED, Inputs
from hashweave.entities.pairs import components, distinct, keys_of, lower_first, places_among
from hashweave.entities.record_set import EncodedRows, RecordSet
from hashweave.entities.repeated import LOG_ODDS
from hashweave.entities.scored import StoredPairs, Verdicts
from hashweave.entities.statistics import TableStatistics
from hashweave.views import Array, Mask

_FEW_SOURCES = 1 / 3
"""By their share of the weight."""
_EVEN_ODDS = 2
"""The information with which a row may reach even odds on those: a value of one row in seven."""
_MOST_PAIRS, _JOINABLE = 1_000_000, -4
"""Of more pairs, those that are ruled out stay only where pairs above these log odds join their
rows, for there they count against a merge."""


@dataclass(frozen=True)
class JudgedPairs:
    """A table's plausible pairs, with the judge's verdicts.

    The pairs are those of originals: each stands for all the rows that are identical to it.
    """

    sources: list[str]
    comparer: Stored[Comparer]
    found: StoredPairs
    kept: Stored[Array]
    """The keys of the proposed pairs that were plausible, from which a later run can start."""

    @classmethod
    def of(
        cls,
        work: Workspace,
        dataset: RecordSet,
        rows: EncodedRows,
        known: Stored[Known | None] | None = None,
        *,
        many_to_one: bool = False,
    ) -> "JudgedPairs":
        """Propose, compare and judge the pairs of these records."""
        keys = proposed(work, rows, known or Stored(None))
        rows.blocker.drop()
        sources = [source.name for source in dataset.sources]
        return cls.among(
            work, rounds.shipped(), sources, dataset.emphasis, rows.comparer, keys, many_to_one
        )

    @classmethod
    def among(
        cls,
        work: Workspace,
        judge: rounds.Judge,
        sources: list[str],
        emphasis: Array,
        comparer: Stored[Comparer],
        keys: Stored[Array],
        many_to_one: bool = False,
    ) -> "JudgedPairs":
        """Compare and judge the pairs that have been proposed."""
        found, repeated, kept = plausible(work, comparer, keys, judge)
        found = judge.adapt(work, comparer, found, many_to_one=many_to_one)
        found = found.with_verdicts(work.each(_final, (comparer, emphasis), found.parts))
        repeated = repeated.with_verdicts(work.each(_certain, (), list(zip(repeated.verdicts))))
        found = StoredPairs.joined([found, repeated])
        if len(found) > _MOST_PAIRS:
            found = found.filtered(work, work.one(_are_telling, found))
        return cls(sources, comparer, found, kept)

    @property
    def profile(self) -> TableStatistics:
        return self.comparer.get().profile

    @cached_property
    def ends(self) -> tuple[Array, Array]:
        """The pairs' first rows, and their second ones."""
        return self.found.ends()

    def with_pairs(self, first: Array, second: Array) -> tuple["JudgedPairs", Array]:
        """A copy with these pairs of rows among its own, and the place of each."""
        if not len(first):
            return self, np.empty(0, np.int64)
        comparer, profile = self.comparer.get(), self.profile
        originals = profile.originals
        one, other = (
            np.where(originals[rows] < 0, rows, originals[rows]) for rows in (first, second)
        )
        keys = lower_first(one, other)
        places = places_among(keys, keys_of(*self.ends))
        if not len(unseen := distinct(keys[places < 0])):
            return self, places
        inputs = Inputs.of(profile)
        more = StoredPairs.of(screened(comparer, inputs, rounds.shipped(), unseen))
        places[places < 0] = len(self.found) + unseen.searchsorted(keys[places < 0])
        return replace(self, found=StoredPairs.joined([self.found, more])), places


def _final(
    work: Workspace, comparer: Comparer, emphasis: Array, pairs: Comparisons, verdicts: Verdicts
) -> Stored[Verdicts]:
    log_odds = verdicts.log_odds + np.einsum("ij,j->i", verdicts.evidence, emphasis - 1)
    log_odds = np.minimum(log_odds, _ceilings(comparer.profile, pairs))
    return work.put(Verdicts(log_odds, verdicts.evidence * emphasis))


def _certain(work: Workspace, verdicts: Verdicts) -> Stored[Verdicts]:
    return work.put(verdicts._replace(log_odds=np.full_like(verdicts.log_odds, LOG_ODDS)))


def _ceilings(profile: TableStatistics, pairs: Comparisons) -> Array:
    """The highest log odds that each pair may have. A row that only names a city matches none."""
    shared = np.einsum("ij,j->i", pairs.levels != Level.MISSING, profile.weights)
    least = np.minimum(profile.information[pairs.first], profile.information[pairs.second])
    return np.where(shared < _FEW_SOURCES, least - _EVEN_ODDS, np.inf)


def _are_telling(work: Workspace, found: StoredPairs) -> Stored[Mask]:
    (first, second), log_odds = found.ends(), found.log_odds()
    may_join = log_odds > _JOINABLE
    groups = components(first[may_join], second[may_join], int(second.max()) + 1)
    return work.share((log_odds > -SETTLED) | (groups[first] == groups[second]))
