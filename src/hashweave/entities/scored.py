"""Pairs of rows with their comparisons and verdicts, in one piece or in stored parts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from hashweave._system.workspace import Stored, Workspace, drop
from hashweave.entities.compare import Comparisons
from hashweave.entities.pairs import by_run
from hashweave.views import Array, Mask


class Verdicts(NamedTuple):
    """What a round of the judge makes of some pairs."""

    log_odds: Array
    evidence: Array
    """Pairs by sources: the match weights, in natural log odds."""


@dataclass(frozen=True)
class CandidatePairs:
    """Pairs, with the verdicts of one of the judge's rounds."""

    pairs: Comparisons
    verdicts: Verdicts

    def __getitem__(self, which: Array | slice) -> "CandidatePairs":
        return CandidatePairs(self.pairs[which], Verdicts(*(part[which] for part in self.verdicts)))


@dataclass(frozen=True)
class StoredPairs:
    """`CandidatePairs` that wait in parts. Only a few numbers of each pair are held at once."""

    comparisons: Sequence[Stored[Comparisons]]
    verdicts: Sequence[Stored[Verdicts]]
    sizes: Sequence[int]

    @classmethod
    def of(cls, found: CandidatePairs, work: Workspace | None = None) -> "StoredPairs":
        put: Callable[[Any], Stored[Any]] = work.put if work else Stored
        return cls([put(found.pairs)], [put(found.verdicts)], [len(found.pairs)])

    @classmethod
    def joined(cls, several: Sequence["StoredPairs"]) -> "StoredPairs":
        fields = zip(*(vars(one).values() for one in several), strict=True)
        return cls(*([part for parts in own for part in parts] for own in fields))

    def __len__(self) -> int:
        return sum(self.sizes)

    def __iter__(self) -> Iterator[CandidatePairs]:
        return (CandidatePairs(pairs.get(), verdicts.get()) for pairs, verdicts in self.parts)

    def __getitem__(self, places: Array) -> CandidatePairs:
        pairs = Comparisons(
            *self._gathered(self.comparisons, places, lambda one: vars(one).values())
        )
        return CandidatePairs(pairs, self.verdicts_at(places))

    @property
    def parts(self) -> list[tuple[Stored[Comparisons], Stored[Verdicts]]]:
        return list(zip(self.comparisons, self.verdicts, strict=True))

    def verdicts_at(self, places: Array) -> Verdicts:
        return Verdicts(*self._gathered(self.verdicts, places, iter))

    def ends(self) -> tuple[Array, Array]:
        """The first rows, and the second ones."""
        return self._whole(self.comparisons, "first"), self._whole(self.comparisons, "second")

    def likeness(self) -> Array:
        return self._whole(self.comparisons, "likeness")

    def log_odds(self) -> Array:
        return self._whole(self.verdicts, "log_odds")

    def with_verdicts(self, verdicts: Sequence[Stored[Verdicts]]) -> "StoredPairs":
        """The same pairs, judged again. The old verdicts are dropped."""
        drop(*self.verdicts)
        return StoredPairs(self.comparisons, verdicts, self.sizes)

    def filtered(self, work: Workspace, is_kept: Stored[Mask]) -> "StoredPairs":
        """Some of the pairs. These are dropped."""
        starts = accumulate(self.sizes, initial=0)
        parts = [(*part, start) for part, start in zip(self.parts, starts, strict=False)]
        found = StoredPairs.joined(work.each(_filtered, (is_kept,), parts))
        drop(*self.comparisons, *self.verdicts, is_kept)
        return found

    def _whole(self, parts: Sequence[Stored[Any]], name: str) -> Array:
        found = np.empty(len(self), getattr(parts[0].get(), name).dtype)
        for part, size, stop in zip(parts, self.sizes, accumulate(self.sizes), strict=True):
            found[stop - size : stop] = getattr(part.get(), name)
        return found

    def _gathered(
        self, parts: Sequence[Stored[Any]], places: Array, arrays_of: Callable[[Any], Any]
    ) -> list[Array]:
        found = [np.empty((len(places), *a.shape[1:]), a.dtype) for a in arrays_of(parts[0].get())]
        for number, chosen, own in by_run(places, self.sizes):
            for whole, array in zip(found, arrays_of(parts[number].get()), strict=True):
                whole[chosen] = array.take(own, axis=0)
        return found


def _filtered(
    work: Workspace, is_kept: Mask, pairs: Comparisons, verdicts: Verdicts, start: int
) -> StoredPairs:
    (places,) = is_kept[start : start + len(pairs)].nonzero()
    return StoredPairs.of(CandidatePairs(pairs, verdicts)[places], work)
