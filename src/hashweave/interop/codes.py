"""The ids and codes of one state of a collection, single or sharded, a batch at a time."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np

from hashweave.codes import Codes
from hashweave.collection.model import Model
from hashweave.collection.shards.merging import ShardSet
from hashweave.collection.snapshot import Snapshot
from hashweave.views import Array

_BATCH_ROWS = 200_000

Coded = tuple[Sequence[str], Codes]


class CodedRecords:
    """The records that a search can find. Deleted ones, and those with no source, have no code."""

    def __init__(self, state: Any) -> None:
        self.model: Model = state.model
        self.width = (self.model.n_bits + 7) // 8
        is_sharded = isinstance(state, ShardSet)
        self._openers = state.openers() if is_sharded else [lambda: nullcontext(state)]
        self.count = 0
        for opened in self._openers:
            with opened() as snapshot:
                self.count += len(_live_rows(snapshot))

    def batches(self) -> Iterator[Coded]:
        # No shard is held across a yield, for the caller may fail and never come back.
        for opened in self._openers:
            with opened() as snapshot:
                rows = _live_rows(snapshot)
                codes = snapshot.store.codes(0, snapshot.state.n_rows, self.width)
            for start in range(0, len(rows), _BATCH_ROWS):
                some = rows[start : start + _BATCH_ROWS]
                with opened() as snapshot:
                    ids = snapshot.store.fetch(some.tolist(), []).ids
                yield ids or [], codes[some]


def _live_rows(snapshot: Snapshot) -> Array:
    """As `Snapshot.eligible`, but without building the index."""
    live = np.ones(snapshot.state.n_rows, np.bool_)
    live[snapshot.store.hidden(0, snapshot.state)] = False
    return np.flatnonzero(live)
