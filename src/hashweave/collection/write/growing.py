"""Giving a collection more columns, within the transaction that the caller opened."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from hashweave._system.reports import Progress
from hashweave.collection.model.model import Model
from hashweave.collection.settings import sample_size
from hashweave.collection.storage.store import Store
from hashweave.collection.write.compact import compact
from hashweave.tables.column_types import MAX_STORED_COLUMNS, infer_reader, within_limit
from hashweave.tables.readers import Table
from hashweave.tables.sample import draw_sample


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
