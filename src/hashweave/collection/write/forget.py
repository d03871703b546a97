"""Keeping what `dedupe` stored in step with the records."""

from collections.abc import Callable, Collection
from typing import Any, Protocol

import numpy as np

from hashweave._system.formats import DamagedError
from hashweave._system.reports import warn
from hashweave.collection.search.searchable import Searchable
from hashweave.entities.fingerprints import Recogniser, decoy_places
from hashweave.entities.state import DedupeState
from hashweave.views import Array


class StateStore(Protocol):
    """A file or a folder of shards, as the place that holds what `dedupe` keeps."""

    def linkage(self) -> bytes | None: ...

    def set_linkage(self, content: bytes | None) -> None: ...


def revise(
    keeper: StateStore, name: object, change: Callable[[DedupeState], DedupeState] | None = None
) -> None:
    """Change what `dedupe` kept in the collection of this name, or clear it if it is damaged."""
    try:
        state = (
            None if (content := keeper.linkage()) is None else DedupeState.from_bytes(content, name)
        )
    except DamagedError:
        warn(f"The clusters and answers that {name} kept were damaged, and are cleared.")
        keeper.set_linkage(None)
    else:
        if state and change:
            keeper.set_linkage(change(state).to_bytes())


def after_replacing(state: DedupeState, target: Searchable, ids: Collection[str]) -> DedupeState:
    """The state once the records with these ids have other values."""

    def values_of(id: str) -> tuple[Any, ...] | None:
        row = target.row_of(id)
        return None if row is None else _values(target, np.array([row]))[0]

    def decoys() -> list[tuple[Any, ...]]:
        rows = target.every_row()
        return _values(target, rows[decoy_places(len(rows))])

    changed = state.with_replaced(ids, Recogniser(values_of, decoys))
    if n_lost := len(state.answers) - len(changed.answers):
        warn(
            f"{n_lost:,} of the kept answers are dropped, for one of their records is now another."
        )
    return changed


def within(state: DedupeState, target: Searchable) -> DedupeState:
    """The state less the records that the collection does not have."""
    present = target.records_at(target.every_row(), []).ids or ()
    return state.without(set(filter(None, state.ids)).difference(present))


def _values(target: Searchable, rows: Array) -> list[tuple[Any, ...]]:
    records = target.records_at(rows)
    columns = [column.returned(records.cells) for column in target.model.schema.shown]
    return list(zip(*columns, strict=True)) or [()] * len(rows)
