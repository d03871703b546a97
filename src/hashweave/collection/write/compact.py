"""Closing the gaps that deleted and replaced records leave, with the same model and codes."""

from collections.abc import Sequence

from hashweave._system.reports import Progress
from hashweave.collection.model.model import Coded, Model
from hashweave.collection.storage.store import Store
from hashweave.tables.schema import Column

_FEWEST_GAPS = 200


def compact_if_due(store: Store, model: Model, progress: Progress) -> None:
    """A gap keeps its code. With one to every two records at most, moving them all pays off."""
    before = store.state
    if before.n_rows - before.n_records <= max(before.n_records // 2, _FEWEST_GAPS):
        return
    compact(store, model, progress)


def compact(store: Store, model: Model, progress: Progress, more: Sequence[Column] = ()) -> None:
    """The records gain the columns `more` on the way."""
    before = store.state
    codes, live = store.blocks.codes(0, before.n_rows, model.code_bytes), store.live()
    for rows, records in store.drain(
        model.schema, model.costly, summed=store.blocks.summed, more=more
    ):
        chunks = model.chunks(model.featurised(records))
        store.append(records, Coded(codes[rows], live[rows], chunks))
        progress("Compacting", store.state.n_rows, before.n_records)
