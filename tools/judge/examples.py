"""A task's pairs as the judge meets them, with their truth."""

import warnings
from dataclasses import dataclass

import numpy as np

from benchmarks.linkage_sets import Task
from hashweave._system.reports import no_progress
from hashweave.entities.aligning import typed_left, unstacked
from hashweave.entities.candidates import plausible, proposed
from hashweave.entities.compare import Comparisons
from hashweave.entities.inputs import dataset_of, typed_table
from hashweave.entities.judge.inputs import Context, Inputs, Verdicts
from hashweave.entities.judge.network import Network
from hashweave.entities.judge.rounds import Judge
from hashweave.entities.listing import of_table
from hashweave.entities.pairs import rows_of
from hashweave.entities.statistics import TableStatistics
from hashweave.features.settings import Settings
from hashweave.tables.readers import open_table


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
        given = self.profile, self.pairs, self.profile.n_right > 0
        if self.verdicts is None:
            return Inputs(*given)
        return Context(*given, self.verdicts, self.is_adapted, self.many_to_one)

    @property
    def is_of_one_thing(self) -> bool:
        """Or mostly. Such a table is seldom real, and teaches that a shared word will do."""
        n_rows = self.profile.is_original.sum()
        n_same = (self.same & (self.pairs.first != self.pairs.second)).sum()
        return not self.profile.n_right and n_same > max(1, n_rows * (n_rows - 1) / 5)

    def judge(self, network: Network) -> None:
        """Go on to the round after this one. To save memory, the evidence loses some digits."""
        log_odds, evidence = network(self.inputs)
        self.verdicts, self.is_adapted = Verdicts(log_odds, evidence.astype(np.float16)), True


def prepared(task: Task):
    """The dataset and its sides, as `dedupe` or `link` would have them."""
    warnings.simplefilter("ignore")
    tables = [open_table(table) for table in task.tables]
    typed = [typed_table(tables[-1], None, "id", Settings(), None, no_progress)]
    if len(tables) == 2:
        listing = of_table(tables[0], "id", None)
        typed.append(typed_left(tables[0], listing, typed[0], None, None, no_progress)[0])
    return dataset_of(typed if typed[1:] else [unstacked(typed[0])], no_progress)[:2]


def example(task: Task, screen: Judge | None) -> Example:
    """With no screen yet, it has every proposed pair."""
    dataset, sides = prepared(task)
    comparer, keys = proposed(dataset)
    if screen:
        found = plausible(comparer, keys, screen)
        pairs = found.pairs
        verdicts = Verdicts(found.verdicts.log_odds, found.verdicts.evidence.astype(np.float16))
    else:
        pairs, verdicts = comparer.compare(*rows_of(keys)), None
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
    is_told = is_shared and dataset.size % 3 == 0
    return Example(task.family, comparer.profile, pairs, np.array(same, bool), verdicts, is_told)
