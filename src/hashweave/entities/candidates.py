"""From a dataset to its plausible pairs: propose, compare and screen, part by part."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hashweave._system.batches import (
    spans,
)
from hashweave._system.reports import Progress, no_progress
from hashweave.entities.compare import Comparer, Comparisons
from hashweave.entities.judge.inputs import Verdicts
from hashweave.entities.judge.rounds import Judge
from hashweave.entities.pairs import distinct, highest, keys_of, ranks_within, rows_of
from hashweave.entities.propose import Blocker, onward
from hashweave.entities.record_set import RecordSet
from hashweave.views import Array, Mask

_PAIRS_AT_ONCE = 100_000
_HOPELESS, _LIKELY = -8.5, -3.5
"""Log odds by the screen: below which a pair is dropped, and above which it suggests others."""
_RIVALS = 3
"""A row keeps so many of its best pairs however poor they are, for they show what chance gives."""
_TRIED_AS_COPIES, _SURELY_A_COPY = 6, 3


@dataclass(frozen=True)
class CandidatePairs:
    """Pairs, with the verdicts of one of the judge's rounds."""

    pairs: Comparisons
    verdicts: Verdicts

    @cached_property
    def keys(self) -> Array:
        return keys_of(self.pairs.first, self.pairs.second)

    def __getitem__(self, which: Array | slice) -> "CandidatePairs":
        return CandidatePairs(self.pairs[which], Verdicts(*(part[which] for part in self.verdicts)))

    @classmethod
    def joined(cls, parts: Sequence["CandidatePairs"]) -> "CandidatePairs":
        verdicts = map(np.concatenate, zip(*(part.verdicts for part in parts), strict=True))
        return cls(Comparisons.joined([part.pairs for part in parts]), Verdicts(*verdicts))


def proposed(
    dataset: RecordSet, is_new: Mask | None = None, progress: Progress = no_progress
) -> tuple[Comparer, Array]:
    """The rows ready to be compared, and the keys of the new ones' pairs with their neighbors."""
    comparer, blocker = Comparer(dataset), Blocker(dataset)
    for start, part in dataset.parts():
        comparer.add(part)
        blocker.add(start, part)
        progress("Preparing", start + part.size, dataset.size)
    comparer.count()
    originals, is_original = comparer.profile.originals, comparer.profile.is_original
    is_query, found = is_original, [np.empty(0, np.int64)]
    if is_new is not None:
        is_query = np.isin(np.arange(dataset.size), originals[is_new])
    for done, keys in blocker.neighbors(is_query, is_original):
        found.append(keys)
        progress("Finding neighbors", done - dataset.n_right, dataset.size - dataset.n_right)
    return comparer, distinct(np.concatenate(found))


def plausible(
    comparer: Comparer, keys: Array, judge: Judge, progress: Progress = no_progress
) -> CandidatePairs:
    """The proposed pairs that are worth judging in full, and the ones that they suggest."""
    profile, parts = comparer.profile, []
    n_rows, best = len(profile.originals), np.empty((0, len(profile.originals)), np.float32)
    for span in spans(len(keys), _PAIRS_AT_ONCE):
        part = screened(comparer, keys[span], judge)
        best = -np.sort(-np.vstack([best, _best(part, n_rows)]), axis=0)[:_RIVALS]
        parts.append(part[_is_kept(part, best[-1], profile.n_right)])
        progress("Comparing", min(span.stop, len(keys)), len(keys))
    found = CandidatePairs.joined(
        [part[_is_kept(part, best[-1], profile.n_right)] for part in parts]
    )
    if profile.n_right:
        return found[~_are_with_copies(comparer, found, judge)]
    pairs, log_odds = found.pairs, found.verdicts.log_odds
    is_likely = log_odds > _LIKELY
    more = onward(pairs.first[is_likely], pairs.second[is_likely], log_odds[is_likely], n_rows)
    more = more[~np.isin(more, found.keys, assume_unique=True)]
    (copied,) = (profile.n_copies > 1).nonzero()
    return CandidatePairs.joined(
        [found, screened(comparer, np.r_[more, keys_of(copied, copied)], judge)]
    )


def screened(comparer: Comparer, keys: Array, judge: Judge) -> CandidatePairs:
    pairs, profile = comparer.compare(*rows_of(keys)), comparer.profile
    return CandidatePairs(pairs, judge.screen(profile, pairs, is_link=profile.n_right > 0))


def _best(found: CandidatePairs, n_rows: int) -> Array:
    rows, log_odds = np.r_[found.pairs.first, found.pairs.second], found.verdicts.log_odds
    return highest(rows, np.tile(log_odds, 2), n_rows, _RIVALS, -np.inf)


def _is_kept(found: CandidatePairs, least: Array, n_right: int) -> Mask:
    log_odds = found.verdicts.log_odds
    is_kept = (log_odds > _HOPELESS) | (log_odds >= least[found.pairs.second])
    return is_kept if n_right else is_kept | (log_odds >= least[found.pairs.first])


def _are_with_copies(comparer: Comparer, found: CandidatePairs, judge: Judge) -> Mask:
    """In a link, the pairs whose right row is a copy of the left row's best, and so no rival."""
    right, left, log_odds = found.pairs.first, found.pairs.second, found.verdicts.log_odds
    ranks = ranks_within(left, log_odds)
    best = np.zeros(len(comparer.profile.originals), np.int32)
    best[left[ranks == 0]] = right[ranks == 0]
    (tried,) = ((ranks > 0) & (ranks <= _TRIED_AS_COPIES) & (log_odds > _LIKELY)).nonzero()
    rivals = comparer.compare(right[tried], best[left[tried]])
    are_copies = np.zeros(len(left), np.bool_)
    are_identical = (comparer.keys[rivals.first] == comparer.keys[rivals.second]).all(axis=1)
    screen = judge.screen(comparer.profile, rivals, is_link=False)
    are_copies[tried] = screen.log_odds > np.where(are_identical, 0, _SURELY_A_COPY)
    return are_copies
