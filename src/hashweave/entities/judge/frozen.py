"""A judge that has adapted to one link, and then judges any left row on its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hashweave._system.workspace import Stored, Workspace
from hashweave.entities.compare import Comparer
from hashweave.entities.judge.inputs import Adapter, Context, Inputs, ScoreRanks, by_row
from hashweave.entities.judge.rounds import Judge
from hashweave.entities.pairs import highest
from hashweave.entities.scored import CandidatePairs, StoredPairs
from hashweave.entities.statistics import TableStatistics
from hashweave.views import Array


@dataclass(frozen=True)
class FrozenJudge(Judge):
    learned: Sequence[Inputs]
    """What each later round was told of that link as a whole, and of none of its rows."""

    @classmethod
    def of(cls, judge: Judge, profile: TableStatistics, found: StoredPairs) -> "FrozenJudge":
        """Adapt to these screened pairs."""
        adapter, learned = Adapter.of(profile, found, many_to_one=False), list[Inputs]()
        screened, none = found[np.arange(len(found))], np.empty(0, np.int32)
        pairs, verdicts = screened.pairs, screened.verdicts
        for network in judge.rounds[1:]:
            inputs = adapter.inputs(found, is_adapted=bool(learned))
            verdicts = network(inputs, pairs, verdicts)
            found = StoredPairs.of(CandidatePairs(pairs, verdicts))
            context = _of_rows(inputs, (none, none), none.astype("f4"), none.astype("f4"), 0)
            learned.append(replace(inputs, of_rows=inputs.of_rows[:0].copy(), context=context))
        return cls(judge.rounds, learned)

    def adapt(
        self,
        work: Workspace,
        comparer: Stored[Comparer],
        found: StoredPairs,
        *,
        many_to_one: bool = False,
    ) -> StoredPairs:
        """The pairs of one left row, with the final verdicts in place of the screen's."""
        of_rows = Inputs.of(comparer.get().profile).of_rows
        screened = found[np.arange(len(found))]
        pairs, verdicts = screened.pairs, screened.verdicts
        for network, inputs in zip(self.rounds[1:], self.learned, strict=True):
            ends = pairs.first, pairs.second
            context = _of_rows(inputs, ends, verdicts.log_odds, pairs.likeness, len(of_rows))
            verdicts = network(replace(inputs, of_rows=of_rows, context=context), pairs, verdicts)
        return StoredPairs.of(CandidatePairs(pairs, verdicts))


def _of_rows(
    inputs: Inputs, ends: tuple[Array, Array], log_odds: Array, likeness: Array, n_rows: int
) -> Context:
    """The context of these inputs, with what these pairs say of their rows."""
    context = inputs.context
    assert context
    degrees, odds, _ = by_row(ends, log_odds, n_rows)
    partners = np.zeros(n_rows + 1, np.int32), np.empty(0, np.int32), np.empty(0, np.float32)
    by_odds = ScoreRanks(highest(*ends, log_odds / 6, n_rows, 4, -2), context.by_odds.ranked)
    by_likeness = ScoreRanks(highest(*ends, likeness, n_rows, 4, 0), context.by_likeness.ranked)
    return context._replace(
        degrees=degrees.astype(np.float32), odds=odds.astype(np.float64), partners=partners,
        by_odds=by_odds, by_likeness=by_likeness,
    )  # fmt: skip
