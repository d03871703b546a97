"""Making a collection's file: fit a model on a sample, then write every record with that model."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from hashweave._system.reports import Progress, no_progress
from hashweave.collection.model.fitting import fit_model
from hashweave.collection.model.model import Model
from hashweave.collection.storage.store import Store
from hashweave.collection.write.append import append
from hashweave.errors import HashweaveError, option, shown
from hashweave.features.settings import Settings
from hashweave.features.values import Extracted
from hashweave.tables.column_types import infer_reader
from hashweave.tables.ids import count_rows
from hashweave.tables.readers import Table
from hashweave.tables.remarks import reported_batches
from hashweave.tables.sample import Sample


def fit_on_sample(
    table: Table,
    sample: Sample,
    id_column: str | None,
    settings: Settings,
    attached: Collection[str] = (),
    decimal: str | None = None,
    extracted: Extracted | None = None,
    *,
    is_id_guessed: bool = False,
    folder: Path | None = None,
    progress: Progress = no_progress,
) -> Model:
    """The model for a table, or for several in `folder` that have the columns of `table`."""
    if not sample.n_rows:
        raise table.error("there are no rows to build a collection from.")
    reader = infer_reader(table, sample.batch.frame, id_column, settings, attached, decimal)
    ids = reader.ids(sample.batch)
    seen: dict[str, int] = {}
    for id, position in zip(ids or [], sample.batch.positions.tolist(), strict=False):
        if seen.setdefault(id, position) != position:
            raise _repeated(table, id, seen[id], position)
    # Positions stand in for row numbers here: a model only counts how often each id is linked.
    records = reader.records(sample.batch, ids or list(map(str, sample.batch.positions)))
    records.folder = folder or records.folder
    is_counted = bool(is_id_guessed and ids and count_rows(ids))
    schema = replace(reader.schema, counts_rows=is_counted)
    return fit_model(schema, records, settings, sample.n_rows, extracted, progress)


def write_collection(
    store: Store,
    model: Model,
    table: Table,
    extracted: Extracted | None = None,
    progress: Progress = no_progress,
) -> list[str]:
    """Fill a store's new tables from `table`, and return the remarks for the user."""
    reader = model.reader(table, settled=True)
    batches = reported_batches(table, "Encoding", progress)
    records = (reader.records(batch, reader.ids(batch)) for batch in batches)
    append(store, model, records, reader.remarks, progress, extracted, ahead=True)
    store.set_model(replace(model, schema=reader.schema))
    progress("Indexing ids", 0, None)
    if repeated := store.index_ids():
        raise _repeated(table, repeated[0], *_positions(table, repeated[1:]))
    return reader.remarks.lines()


def _positions(table: Table, rows: Sequence[int]) -> list[int]:
    done, positions = 0, []
    for batch in table.batches():
        positions += [batch.positions[row - done] for row in rows if 0 <= row - done < len(batch)]
        done += len(batch)
    return positions


def _repeated(table: Table, id: str, first: int, second: int) -> HashweaveError:
    return table.error(
        f"the id {shown(id)} is a duplicate of that on {table.unit} {first}. "
        f"Make the ids unique, name another column with {option('id')}, or put this one in "
        f"{option('ignore')} to number rows.",
        second,
    )
