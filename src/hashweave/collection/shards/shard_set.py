"""All the shards of one manifest, searched as if they were one file.

Rows are numbered through the shards in order, and candidates are merged by their cost and that
number. So ranking sees the very candidates that one file of the same records would give it.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial, reduce
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from hashweave import _native
from hashweave._system.runner import InProcess, Result, Runner
from hashweave._system.threads import Item, overlapped
from hashweave.codes import Codes
from hashweave.collection.candidates.plan import RoundPlan
from hashweave.collection.shards import warm
from hashweave.collection.shards.manifest import Manifest, ShardEntry
from hashweave.collection.storage.snapshot import Snapshot
from hashweave.tables.records import Records
from hashweave.tables.schema import Column
from hashweave.views import Array

_BATCHES_AT_ONCE = 3
_BYTES_FOR_ONE_WORKER = 256_000_000
"""To keep so much warm takes about the memory that a worker needs for building."""


class PlacedShard(NamedTuple):
    """A shard, and its place in the collection."""

    number: int
    start: int
    entry: ShardEntry


class ShardSet:
    """The shards as one `Searchable`. It opens them all, so later changes do not disturb it."""

    def __init__(self, whole: warm.ShardContext, manifest: Manifest, runner: Runner) -> None:
        self.whole, self.manifest, self.runner = whole, manifest, runner
        self.starts = np.cumsum([0, *(entry.rows for entry in manifest.shards)])
        self.parts = [PlacedShard(n, int(self.starts[n]), e) for n, e in enumerate(manifest.shards)]
        self._bytes = sum(entry.size for entry in manifest.shards)
        self._width = runner.width()
        self.overlap = 0 if isinstance(runner, InProcess) else _BATCHES_AT_ONCE
        here = manifest.shards if isinstance(runner, InProcess) else manifest.shards[:1]
        warm.allow_open_files(len(here))
        local = replace(whole, keep=False)
        self._held = [warm.opened(local, entry) for entry in here]
        with self._held[0].snapshot(local) as first:
            self.model = first.model
        self._local = local
        self.format_version = max(self.each(_format_version))

    def __len__(self) -> int:
        return sum(entry.records for entry in self.manifest.shards)

    def answers(
        self, function: Callable[["ShardSet", Item], Result], batches: Iterable[Item]
    ) -> Iterator[tuple[Item, Result]]:
        """Workers that can each hold every shard take batches in turn, and so share the scoring."""
        if not self.overlap or self._bytes > _BYTES_FOR_ONE_WORKER:
            return overlapped(partial(function, self), batches, self.overlap)
        turns = count()

        def dealt(batch: Item) -> Result:
            task = (self.whole, self.manifest, function, batch)
            ((_, found),) = self.runner.run(_answered_alone, [task], [next(turns)])
            return found

        # Two batches a worker, so that none waits for its next.
        return overlapped(dealt, batches, 2 * self.runner.width())

    def propose(self, plan: RoundPlan) -> bytes:
        # Asked afresh for each batch, so that the shards spread over the workers that are left.
        self._width = self.runner.width()
        groups = self._groups(self.parts)
        tasks = [(self.whole, group, plan) for group in groups.values()]
        return _merged(
            plan, (found for _, found in self.runner.run(_proposed, tasks, list(groups)))
        )

    def codes_at(self, rows: Array) -> Codes:
        parts, places = self._at(Snapshot.codes_at, rows)
        return np.concatenate(parts)[places]

    def sources_at(self, rows: Array) -> Records:
        return _joined(*self._at(Snapshot.sources_at, rows))

    def records_at(
        self, rows: Array, columns: Sequence[Column] | None = None, costly: Sequence[str] = ()
    ) -> Records:
        return _joined(*self._at(Snapshot.records_at, rows, columns, costly))

    def bytes_a_record(self) -> float:
        return self._bytes / max(len(self), 1)

    def row_of(self, id: str) -> int | None:
        found = zip(self.parts, self.each(Snapshot.row_of, id), strict=True)
        return next((part.start + row for part, row in found if row is not None), None)

    def eligible(self, where: str | None = None) -> Array:
        found = zip(self.parts, self.each(Snapshot.eligible, where), strict=True)
        return np.concatenate([part.start + rows for part, rows in found])

    def every_row(self, where: str | None = None) -> Array:
        found = zip(self.parts, self.each(Snapshot.every_row, where), strict=True)
        return np.concatenate([part.start + rows for part, rows in found])

    def each(self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        """What `function` gives for each shard's snapshot, called where the shard is warm."""
        return self._some(function, dict.fromkeys(range(len(self.parts)), arguments))

    def files(self) -> list[Callable[[], AbstractContextManager[Snapshot]]]:
        """For each shard, a way to read it in this process. Other readers wait meanwhile."""
        shards = (warm.opened(self._local, entry) for entry in self.manifest.shards)
        return [partial(shard.snapshot, self._local) for shard in shards]

    def openers(self) -> list[tuple[Callable[[], AbstractContextManager[Snapshot]], int]]:
        return [(partial(_snapshot, self._local, one), one.records) for one in self.manifest.shards]

    def _at(
        self, function: Callable[..., Result], rows: Array, *more: Any
    ) -> tuple[list[Result], Array]:
        """Fetch each distinct row from its shard, and say where each of `rows` is among them."""
        distinct, places = np.unique(rows, return_inverse=True)
        split = np.split(distinct, np.searchsorted(distinct, self.starts[1:-1]))
        wanted = {
            part.number: ((own - part.start).astype(np.uint32), *more)
            for part, own in zip(self.parts, split, strict=True)
            if len(own)
        }
        return self._some(function, wanted or {0: (distinct, *more)}), places

    def _some(self, function: Callable[..., Result], wanted: Mapping[int, tuple]) -> list[Result]:
        groups = self._groups([self.parts[number] for number in wanted])
        tasks = [
            (self.whole, function, [(part, wanted[part.number]) for part in group])
            for group in groups.values()
        ]
        answers: dict[int, Result] = {}
        for _, found in self.runner.run(_from_shards, tasks, list(groups)):
            answers |= found
        return [answers[number] for number in wanted]

    def _groups(self, parts: Iterable[PlacedShard]) -> dict[int, list[PlacedShard]]:
        groups: dict[int, list[PlacedShard]] = {}
        for part in parts:
            groups.setdefault(part.number % self._width, []).append(part)
        return groups


def _snapshot(whole: warm.ShardContext, entry: ShardEntry) -> AbstractContextManager[Snapshot]:
    return warm.opened(whole, entry).snapshot(whole)


def _format_version(snapshot: Snapshot) -> int:
    return snapshot.store.version


def _answered_alone(
    whole: warm.ShardContext,
    manifest: Manifest,
    function: Callable[[ShardSet, Item], Result],
    batch: Item,
) -> Result:
    return function(ShardSet(whole, manifest, InProcess()), batch)


def _from_shards(
    whole: warm.ShardContext,
    function: Callable[..., Result],
    calls: Sequence[tuple[PlacedShard, tuple]],
) -> dict[int, Result]:
    warm.allow_open_files(len(calls))
    answers = {}
    for part, arguments in calls:
        with warm.opened(whole, part.entry).snapshot(whole) as snapshot:
            answers[part.number] = function(snapshot, *arguments)
    warm.let_go_of_idle(whole.folder)
    return answers


def _proposed(whole: warm.ShardContext, parts: Sequence[PlacedShard], plan: RoundPlan) -> bytes:
    def proposed(part: PlacedShard) -> bytes:
        with warm.opened(whole, part.entry).snapshot(whole) as snapshot:
            return snapshot.propose(plan, part.start)

    warm.allow_open_files(len(parts))
    return _merged(plan, map(proposed, parts))


def _merged(plan: RoundPlan, lists: Iterable[bytes]) -> bytes:
    return reduce(partial(_native.merged, plan.asked[0]), lists)


def _joined(parts: Sequence[Records], places: Array) -> Records:
    together = Records.joined(parts)
    in_place = np.array_equal(places, np.arange(together.size))
    return together if in_place else together.take(places.tolist())
