"""Rewriting the records with the same codes: to close the gaps of deleted ones, or add columns."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from hashweave._system.reports import Progress
from hashweave.collection.model.model import Coded, Model
from hashweave.collection.storage.store import Store
from hashweave.features.settings import sample_size
from hashweave.tables.column_types import MAX_STORED_COLUMNS, infer_reader, within_limit
from hashweave.tables.readers import Table
from hashweave.tables.sample import draw_sample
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


def with_columns(
    store: Store,
    model: Model,
    table: Table,
    names: Sequence[str],
    attached: Collection[str],
    decimal: str | None,
    progress: Progress,
) -> Model:
    """The model with these columns of the table, which are no sources until it is refitted."""
    schema, settings = model.schema, model.settings
    sample = draw_sample(table.batches(), sample_size(settings, len(names)), settings.seed)
    if not sample.n_rows:
        return model
    if len(schema.columns) + len(names) > MAX_STORED_COLUMNS:
        raise table.error(f"a collection holds at most {MAX_STORED_COLUMNS} columns.")
    frame = sample.batch.frame[list(names)]
    typed = infer_reader(table, frame, None, settings, attached, decimal).schema.columns
    more = [replace(column, number=len(schema.columns) + column.number) for column in typed]
    more = list(within_limit(more, schema.columns))
    compact(store, model, progress, more)
    return replace(model, schema=replace(schema, columns=(*schema.columns, *more)))
