"""A task's pairs as the judge meets them, with their truth."""

import warnings
from dataclasses import dataclass

import numpy as np

from benchmarks.linkage_sets import Task
from hashweave._system.workspace import Stored, Workspace
from hashweave.entities.candidates import plausible, proposed
from hashweave.entities.compare import Comparisons
from hashweave.entities.inputs import typed_left, typed_table, unstacked
from hashweave.entities.judge.inputs import Adapter, Inputs
from hashweave.entities.judge.network import Network
from hashweave.entities.judge.rounds import Judge
from hashweave.entities.pairs import rows_of
from hashweave.entities.parts import Input
from hashweave.entities.record_set import RecordSet
from hashweave.entities.scored import CandidatePairs, StoredPairs, Verdicts
from hashweave.entities.statistics import TableStatistics
from hashweave.features.settings import Settings
from hashweave.tables.opening import ReadOptions


@dataclass
class Example:
    family: str
    profile: TableStatistics
    pairs: Comparisons
    same: np.ndarray
    verdicts: Verdicts | None
    """Those of the last round that has been trained."""
    many_to_one: bool
    weight: float = 1
    is_adapted: bool = False

    @property
    def inputs(self) -> Inputs:
        """For the next round."""
        if self.verdicts is None:
            return Inputs.of(self.profile)
        found = StoredPairs.of(CandidatePairs(self.pairs, self.verdicts))
        adapter = Adapter.of(self.profile, found, self.many_to_one)
        return adapter.inputs(found, is_adapted=self.is_adapted)

    @property
    def is_of_one_thing(self) -> bool:
        """Or mostly. Such a table is seldom real, and teaches that a shared word will do."""
        n_rows = self.profile.is_original.sum()
        n_same = (self.same & (self.pairs.first != self.pairs.second)).sum()
        return not self.profile.n_right and n_same > max(1, n_rows * (n_rows - 1) / 5)

    def judge(self, network: Network) -> None:
        """Go on to the round after this one. To save memory, the evidence loses some digits."""
        log_odds, evidence = network(self.inputs, self.pairs, self.verdicts)
        self.verdicts, self.is_adapted = Verdicts(log_odds, evidence.astype(np.float16)), True


def prepared(task: Task, work: Workspace) -> RecordSet:
    """The dataset as `dedupe` or `link` would have it."""
    warnings.simplefilter("ignore")
    *left, right = (Input(table, ReadOptions()).read(work, "id", ()) for table in task.tables)
    typed = typed_table(right, Settings(), None)
    tables = [typed, typed_left(left[0], typed, None, None)] if left else [unstacked(typed)]
    return RecordSet.of(tables, work)


def example(task: Task, screen: Judge | None) -> Example:
    """With no screen yet, it has every proposed pair."""
    dataset = prepared(task, work := Workspace())
    rows = dataset.encode(work)
    comparer, sides, keys = rows.comparer.get(), rows.sides, proposed(work, rows, Stored(None))
    if screen:
        stored = plausible(work, rows.comparer, keys, screen).found
        found = stored[np.arange(len(stored))]
        pairs = found.pairs
        verdicts = Verdicts(found.verdicts.log_odds, found.verdicts.evidence.astype(np.float16))
    else:
        pairs, verdicts = comparer.compare(*rows_of(keys.get())), None
    ids, is_shared = [id for side in sides for id in side.texts], False
    if dataset.n_right:
        originals = comparer.profile.originals
        right, left = (
            dict(zip(side.texts, originals[start:].tolist(), strict=False))
            for side, start in zip(sides, (0, dataset.n_right), strict=True)
        )
        true = {(right[b], left[a]) for a, b in task.truth.rows() if a in left and b in right}
        same = [
            pair in true for pair in zip(pairs.first.tolist(), pairs.second.tolist(), strict=True)
        ]
        is_shared = len({one for one, _ in true}) < 0.95 * len(true)
    else:
        clusters = dict(task.truth.rows())
        labels = np.unique([clusters[id] for id in ids], return_inverse=True)[1]
        same = labels[pairs.first] == labels[pairs.second]
    # Some users say that a link is many to one, and the others leave it to the judge.
    is_told = is_shared and len(ids) % 3 == 0
    return Example(task.family, comparer.profile, pairs, np.array(same, bool), verdicts, is_told)
