"""What is learned of a large table once, so that a record can be judged against a few of its rows.

The table's term frequencies stand in for those of the candidates, and the judge adapts in a
rehearsal. So a record's probabilities do not depend on the records that come with it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from hashweave._system.workspace import Stored, Workspace
from hashweave.entities import rehearsal
from hashweave.entities.candidates import plausible, proposed
from hashweave.entities.compare import Comparer
from hashweave.entities.encoding import Wording, encoded
from hashweave.entities.inputs import TypedTable, Typing
from hashweave.entities.judge import rounds
from hashweave.entities.judge.frozen import FrozenJudge
from hashweave.entities.judged import JudgedPairs
from hashweave.entities.pairs import keys_of
from hashweave.entities.record_set import RecordSet, values_of
from hashweave.entities.scored import CandidatePairs, StoredPairs
from hashweave.entities.statistics import TableStatistics, first_identical, logged, originals_of
from hashweave.features.featurised import Featurised
from hashweave.features.sources import Features
from hashweave.tables.records import Records
from hashweave.views import Array

_SALTS = np.random.default_rng(0).integers(2**64, size=4096, dtype=np.uint64)
"""One for each place in a word, and from the end on one for each column."""


class Frequencies(NamedTuple):
    """How often each of some hashes occurs."""

    hashes: Array
    counts: Array

    @classmethod
    def of(cls, hashes: Array) -> "Frequencies":
        distinct, counts = np.unique(np.append(hashes, np.uint64(0)), return_counts=True)
        return cls(distinct, counts.astype(np.int32))

    def at(self, hashes: Array) -> Array:
        places = self.hashes.searchsorted(hashes).clip(max=len(self.hashes) - 1)
        return self.counts[places] * (self.hashes[places] == hashes)


@dataclass(frozen=True)
class TableModel:
    """All that it takes to judge a record against any rows of a table. It holds no row."""

    features: Features
    typing: Typing
    emphasis: Array
    size: int
    judge: FrozenJudge
    comparer: Comparer
    """That of the rehearsal, less its rows."""
    words: Frequencies
    values: Frequencies
    n_held: Array
    """By source, how many originals have a value."""

    @classmethod
    def of(cls, work: Workspace, table: TypedTable) -> "TableModel":
        dataset = RecordSet.of([table, rehearsal.made_up(table)], work)
        rows = dataset.encode(work)
        keys = proposed(work, rows, Stored(None))
        keys = work.one(rehearsal.without_own_rows, rows.comparer, *rows.sides, keys)
        found = plausible(work, rows.comparer, keys, rounds.shipped()).found
        learned = work.one(_learned, rows.comparer, found)
        return cls(dataset.features, table.typing, dataset.emphasis, table.table.size, *learned)

    def judged(self, right: Records, left: Records, candidates: Sequence[Array]) -> JudgedPairs:
        """The pairs of each left record with its candidates, which are places among the right."""
        names, found = [source.name for source in self.features.sources], []
        for row, places in enumerate(candidates):
            comparer = self._comparer(right.take(places.tolist()), left.take([row]))
            is_original = comparer.profile.is_original
            (rows,) = (is_original[:-1] & is_original[-1]).nonzero()
            keys = Stored(keys_of(rows, np.array([len(places)])))
            own = JudgedPairs.among(
                Workspace(), self.judge, names, self.emphasis, Stored(comparer), keys
            )
            for one in own.found:
                first, second = places[one.pairs.first], np.full(len(one.pairs), right.size + row)
                pairs = replace(
                    one.pairs, first=first.astype(np.int32), second=second.astype(np.int32)
                )
                found.append(StoredPairs.of(CandidatePairs(pairs, one.verdicts)))
        if len(candidates) > 1 or len(candidates[0]) < right.size:
            comparer = self._comparer(right, left)
        profile = replace(comparer.profile, originals=np.arange(right.size + left.size, dtype="i4"))
        return replace(
            own,
            comparer=Stored(replace(comparer, profile=profile)),
            found=StoredPairs.joined(found),
        )

    def _comparer(self, right: Records, left: Records) -> Comparer:
        both, features = Records.joined([right, left]), self.features
        part = encoded(
            Featurised(features, values_of(features.sources, self.typing, both), both.size)
        )
        profile, rows = self._profile(part.keys, right.size), np.arange(both.size, dtype=np.int32)
        wording = Wording.of(features, [part.words], rows, profile.is_original, right.size)
        return replace(
            self.comparer, wording=self._weighed(wording, right.size), keys=part.keys,
            measured=part.measured, profile=profile,
        )  # fmt: skip

    def _profile(self, keys: Array, n_right: int) -> TableStatistics:
        """As if the left rows had been counted with the table. A newer right row counts once."""
        is_met, whole = keys[:, None] == keys[None, n_right:], self.comparer.profile
        least = np.vstack([np.ones_like(keys[:n_right], np.bool_), is_met[:n_right].any(axis=0)])
        counts = np.maximum(self.values.at(_salted(keys)), least) + is_met.any(axis=1)
        rarities = np.log((self.n_held + 2) / counts.clip(max=self.n_held + 1), dtype=np.float32)
        information, firsts = (rarities * (keys > 0)).sum(axis=1), first_identical(keys, n_right)
        originals = originals_of(keys, firsts, information, whole.extent.usual_information)
        return replace(
            whole,
            n_right=n_right,
            originals=originals,
            counts=logged(counts - 1),
            information=information,
        )

    def _weighed(self, wording: Wording, n_right: int) -> Wording:
        """With the rarities that native/likeness/counting.cpp would give among all the rows."""
        hashes, cells = _uses(wording)
        uses = wording.uses[: len(cells)].copy()
        rarity, elsewhere, share = uses.view(np.uint8).reshape(-1, 8).T[4:7]
        is_left = cells >= n_right * wording.n_columns
        n_rows = self.comparer.profile.extent.sizes[0] + 1
        on_the_right = np.maximum(self.words.at(hashes), np.where(is_left, elsewhere, 1))
        counts = np.minimum(on_the_right + np.where(is_left, 1, elsewhere), n_rows)
        rarity[:] = np.minimum(16 * (np.log((n_rows + 1) / (counts + 0.5)) + 0.25) + 0.5, 255)
        elsewhere[is_left] = np.minimum(on_the_right[is_left], 255)
        lengths = np.sqrt(np.bincount(cells, np.square(rarity, dtype=float)))
        share[:] = np.maximum(255.0 * rarity / lengths[cells] + 0.5, 1)
        return wording._replace(uses=uses, gram_weights=self.comparer.wording.gram_weights)


def _learned(
    work: Workspace, comparer: Comparer, found: StoredPairs
) -> tuple[FrozenJudge, Comparer, Frequencies, Frequencies, Array]:
    profile, wording, none = comparer.profile, comparer.wording, np.empty(0)
    is_counted = profile.is_original & (np.arange(wording.n_rows) < profile.n_right)
    keys, (hashes, cells) = comparer.keys[is_counted], _uses(wording)
    words = Frequencies.of(hashes[is_counted[cells // wording.n_columns]])
    by_row: dict[str, Any] = dict.fromkeys(["originals", "counts", "information"], none)
    rowless = replace(
        comparer, keys=none, measured={},
        wording=wording._replace(letters=none, entries=none, uses=none, starts=none),
        profile=replace(profile, whole=profile.extent, **by_row),
    )  # fmt: skip
    judge = FrozenJudge.of(rounds.shipped(), profile, found)
    return judge, rowless, words, Frequencies.of(_salted(keys)[keys > 0]), (keys > 0).sum(axis=0)


def _salted(keys: Array) -> Array:
    return keys + _SALTS[: -keys.shape[1] - 1 : -1]


def _uses(wording: Wording) -> tuple[Array, Array]:
    """For each use of a word: a hash of its letters and its column, and the number of its cell."""
    sizes = (wording.entries[::2] >> 56).astype(np.int64)
    stops = sizes.cumsum()
    salts = _SALTS[np.arange(len(wording.letters)) - (stops - sizes).repeat(sizes)]
    hashes = np.diff((salts * wording.letters).cumsum()[stops - 1], prepend=np.uint64(0))
    cells = np.arange(len(wording.starts) - 1, dtype=np.int32).repeat(np.diff(wording.starts))
    words = wording.uses[: len(cells)].astype(np.uint32)
    return hashes[words] + _SALTS[-1 - cells % wording.n_columns], cells
