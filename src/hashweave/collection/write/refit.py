"""Learning a new model from the stored records, within the transaction that the caller opened."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from hashweave.collection.model.fitting import fit_model, lasting_extracts
from hashweave.collection.model.model import Model
from hashweave.collection.records.rows import Records
from hashweave.collection.records.sample import SAMPLE_BYTES, sample_size, some_places
from hashweave.collection.reports import Remarks
from hashweave.collection.settings import Settings
from hashweave.collection.storage.store import Store
from hashweave.collection.write.append import append
from hashweave.errors import InputError, shown
from hashweave.readers.tables import Table
from hashweave.reports import Progress


def refit(store: Store, old: Model, settings: Settings, progress: Progress) -> None:
    """Fit on the stored records, encode them all again, and close the gaps that deletions left."""
    schema, total = old.schema, store.state.n_records
    if not total:
        raise InputError("The collection is empty, so there is nothing to fit on. Add records.")
    settings.check_columns(list(schema.by_name))
    progress("Fitting", 0, None)
    fitting = int(SAMPLE_BYTES / store.bytes_a_record())
    size = min(sample_size(settings, len(schema.columns)), max(fitting, 1000))
    rows = store.all_rows()[some_places(total, size, settings.seed)]
    kept, extracted = lasting_extracts(old, settings), dict[Any, Any]()
    sample = store.fetch(rows.tolist(), schema.columns, kept)
    sample.folder = store.path.parent
    model = fit_model(schema, sample, settings, total, extracted, progress)
    del sample

    def batches() -> Iterator[Records]:
        costly = [name for name in kept if name in model.costly]
        for _, records in store.drain(schema, costly, summed=True):
            named = list(map(shown, records.ids or []))
            yield replace(records, folder=store.path.parent, positions=named)
            progress("Encoding", store.state.n_rows, total)

    remarks = Remarks(Table(str(store.path), unit="record"))
    append(store, model, batches(), remarks, progress, extracted)
    store.set_model(model)
    remarks.warn()
