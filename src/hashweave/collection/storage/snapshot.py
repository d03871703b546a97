"""One consistent state of a file, and what is kept warm from one state to the next."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from hashweave._system import forks
from hashweave._system.formats import parsing
from hashweave._system.threads import Item, Result, overlapped
from hashweave.codes import Codes
from hashweave.collection.candidates.plan import RoundPlan
from hashweave.collection.candidates.segments import Segments
from hashweave.collection.model.model import Model
from hashweave.collection.storage import sandbox
from hashweave.collection.storage.indexed import FilterIndexes
from hashweave.collection.storage.sandbox import FILTER_SECONDS
from hashweave.collection.storage.state import FileState
from hashweave.collection.storage.store import Store
from hashweave.filters import Filter
from hashweave.tables.records import Records
from hashweave.tables.schema import Column
from hashweave.views import Array, Mask

_REMEMBERED_FILTERS = 16


class IndexCache:
    """The indexes and the filters' results of one epoch, which any number of threads share."""

    def __init__(self) -> None:
        self.lock = forks.new_lock()
        self.loaded: list[tuple[FileState, Segments]] = []
        """The newest state, and before it the one in which its large segment was made."""
        self.filters: dict[str, tuple[FileState, Mask]] = {}
        self.indexed = FilterIndexes()


@dataclass
class Snapshot:
    """One state of a file as a `Searchable`, which lasts as long as the store's transaction."""

    store: Store
    model: Model
    warm: IndexCache = field(default_factory=IndexCache)
    filter_seconds: float = FILTER_SECONDS
    overlap: int = 0
    _segments: Segments | None = None

    def __len__(self) -> int:
        return self.store.state.n_records

    @property
    def segments(self) -> Segments:
        if self._segments is None:
            with self.warm.lock:
                self._segments = self._load()
        return self._segments

    def answers(
        self, function: Callable[["Snapshot", Item], Result], batches: Iterable[Item]
    ) -> Iterator[tuple[Item, Result]]:
        return overlapped(partial(function, self), batches, self.overlap)

    def propose(self, plan: RoundPlan, first_row: int = 0) -> bytes:
        passing = None if plan.where is None else self._passing(plan.where)
        if plan.shown_groups:
            passing = (
                np.ones(self.store.state.n_rows, np.bool_) if passing is None else passing.copy()
            )
            passing[self.store.rows_with(*plan.shown_groups)] = False
        return self.segments.propose(plan, passing, first_row)

    def eligible(self, where: str | None = None) -> Array:
        live = self.segments.live
        return np.flatnonzero(live if where is None else live & self._passing(where))

    def every_row(self, where: str | None = None) -> Array:
        rows = self.store.all_rows()
        return rows if where is None else rows[self._passing(where)[rows]]

    def codes_at(self, rows: Array) -> Codes:
        return self.segments.codes_at(rows)

    def read_codes(self, start: int) -> Codes:
        return self.store.blocks.codes(start, self.store.state.n_rows, self.model.code_bytes)

    def read_chunks(self, table: str, start: int) -> tuple[list[bytes], int]:
        return self.store.chunks.read(table, start, self.store.state.n_rows)

    def bytes_a_record(self) -> float:
        return self.store.bytes_a_record()

    def sources_at(self, rows: Array) -> Records:
        return self.store.fetch(rows.tolist(), self.model.source_columns, self.model.costly)

    def records_at(
        self, rows: Array, columns: Sequence[Column] | None = None, costly: Sequence[str] = ()
    ) -> Records:
        return self.store.fetch(
            rows.tolist(), self.model.schema.shown if columns is None else columns, costly
        )

    def row_of(self, id: str) -> int | None:
        return self.store.rows_of([id]).get(id)

    def files(self) -> list[Callable[[], AbstractContextManager["Snapshot"]]]:
        return [lambda: nullcontext(self)]

    def openers(self) -> list[tuple[Callable[[], AbstractContextManager["Snapshot"]], int]]:
        return [(self.files()[0], len(self))]

    def _load(self) -> Segments:
        state = self.store.state
        # What is loaded may be of a later state, or of a history that a restored backup has undone.
        known = [pair for pair in self.warm.loaded if pair[0].precedes(state)]
        seen, older = known[-1] if known else (None, None)
        if seen and older and seen.name == state.name:
            return older
        live = self.store.live((seen, older.live) if seen and older else None)
        with parsing(self.store.path):
            segments = Segments.load(self, live, older)
        self.store.confirm()
        base = [pair for pair in known[:1] if pair[1].parts[0] is segments.parts[0]]
        self.warm.loaded = [*base, (state, segments)]
        return segments

    def _passing(self, where: str) -> Mask:
        """The rows that pass. Records never change, so a known filter runs only on new rows."""
        check, state = Filter(where, self.model.schema), self.store.state
        with self.warm.lock:
            seen, mask = self.warm.filters.pop(check.key, (None, None))
        if seen is None or mask is None or not seen.precedes(state):
            mask = None
        if mask is None:
            mask = self.warm.indexed.passing(check, self.store, self.filter_seconds)
        start = 0 if mask is None else len(mask)
        if mask is None or start < state.n_rows:
            more = sandbox.passing(
                check, self.store.connection, start, state.n_rows, self.filter_seconds
            )
            mask = more if mask is None else np.concatenate([mask, more])
            self.store.confirm()
        if check.is_repeatable:
            with self.warm.lock:
                self.warm.filters[check.key] = (state, mask)
                if len(self.warm.filters) > _REMEMBERED_FILTERS:
                    del self.warm.filters[next(iter(self.warm.filters))]
        return mask
