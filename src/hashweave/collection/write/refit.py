"""Learning a new model from the stored records, within the transaction that the caller opened."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from hashweave.collection.model.fitting import fit_model
from hashweave.collection.model.model import Model
from hashweave.collection.records.pictures import file_key
from hashweave.collection.records.rows import Records
from hashweave.collection.records.sample import SAMPLE_BYTES, sample_size, some_places
from hashweave.collection.reports import Progress, Remarks
from hashweave.collection.settings import Settings
from hashweave.collection.storage.store import Store
from hashweave.collection.write.append import append
from hashweave.errors import InputError, shown
from hashweave.features.embed.embedding import Embedding
from hashweave.features.kinds import featuriser_class
from hashweave.features.sources import Source
from hashweave.readers.tables import Table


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
    kept, extracted = _lasting_extracts(old, settings), dict[Any, Any]()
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


def _lasting_extracts(old: Model, settings: Settings) -> list[str]:
    """The files' paths, and the work of each source that is still read in the same way."""

    def lasts(source: Source) -> bool:
        column, kind = source.column, source.featuriser
        own = next(one for one in old.features.sources if one.column == column).featuriser.kind
        is_pinned = settings.pins.get(column) == old.settings.pins.get(column)
        return (
            type(kind) is featuriser_class(kind.kind)
            and settings.kinds.get(column, own) == old.settings.kinds.get(column, own)
            and (is_pinned or not isinstance(kind, Embedding))
        )

    same = [s.name for s in old.features.sources if s.featuriser.costly and lasts(s)]
    return [*same, *{file_key(source.column) for source in old.picture_sources}]
