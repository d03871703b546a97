"""Learning a new model from the stored records, and encoding a file's records with it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from hashweave._system.reports import Progress, warn
from hashweave.collection.model.fitting import fit_model, lasting_extracts
from hashweave.collection.model.model import Model
from hashweave.collection.search.searchable import Searchable
from hashweave.collection.storage.snapshot import Snapshot
from hashweave.collection.storage.store import Store
from hashweave.collection.write.append import append
from hashweave.errors import InputError, shown
from hashweave.features.settings import Settings, sample_size
from hashweave.features.values import Extracted
from hashweave.tables.readers import Table
from hashweave.tables.records import Records
from hashweave.tables.remarks import RowWarnings
from hashweave.tables.sample import SAMPLE_BYTES, some_places


def refit(store: Store, old: Model, settings: Settings, progress: Progress) -> None:
    """Fit a new model and encode a file's records with it, in the caller's transaction."""
    extracted = dict[Any, Any]()
    model = refitted(Snapshot(store, old), settings, store.path, extracted, progress)
    for remark in encode_again(store, old, model, store.path, extracted, progress, summed=True):
        warn(remark)


def refitted(
    target: Searchable, settings: Settings, path: Path, extracted: Extracted, progress: Progress
) -> Model:
    """A model of the stored records. `extracted` gathers the costly sources' work on a sample."""
    schema, total = target.model.schema, len(target)
    if not total:
        raise InputError("The collection is empty, so there is nothing to fit on. Add records.")
    settings.check_columns(list(schema.by_name))
    progress("Fitting", 0, None)
    fitting = int(SAMPLE_BYTES / target.bytes_a_record())
    size = min(sample_size(settings, len(schema.columns)), max(fitting, 1000))
    rows = target.every_row()[some_places(total, size, settings.seed)]
    sample = target.records_at(rows, schema.columns, lasting_extracts(target.model, settings))
    sample.folder = path.parent
    return fit_model(schema, sample, settings, total, extracted, progress)


def encode_again(
    store: Store,
    old: Model,
    model: Model,
    path: Path,
    extracted: Extracted,
    progress: Progress,
    *,
    summed: bool,
) -> list[str]:
    """Swap a file's model and codes, close the gaps that deletions left, and return any remarks."""
    total = store.state.n_records
    costly = [name for name in lasting_extracts(old, model.settings) if name in model.costly]

    def batches() -> Iterator[Records]:
        for _, records in store.drain(old.schema, costly, summed=summed):
            named = list(map(shown, records.ids or []))
            yield replace(records, folder=path.parent, positions=named)
            progress("Encoding", store.state.n_rows, total)

    remarks = RowWarnings(Table(str(path), unit="record"))
    append(store, model, batches(), remarks, progress, extracted)
    store.set_model(model)
    return remarks.lines()
