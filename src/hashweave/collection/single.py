"""The backend for a collection in one file."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from hashweave.collection.backend import Job
from hashweave.collection.model.description import describe_model
from hashweave.collection.model.model import Model
from hashweave.collection.records.attachments import attach
from hashweave.collection.records.column_types import check_table
from hashweave.collection.records.ids import choose_id
from hashweave.collection.records.intake import Intake
from hashweave.collection.records.sample import draw_sample, sample_size
from hashweave.collection.records.schema import find_column
from hashweave.collection.reports import Progress, counted, warn
from hashweave.collection.settings import Settings
from hashweave.collection.storage.creating import check_target
from hashweave.collection.storage.database import Database
from hashweave.collection.storage.snapshot import Snapshot, Warm
from hashweave.collection.storage.store import Store
from hashweave.collection.storage.verify import verify
from hashweave.collection.write import update
from hashweave.collection.write.build import fit_on_sample, write_collection
from hashweave.collection.write.refit import refit

_OUTGROWN = 4


class _Epoch(NamedTuple):
    name: str
    schema: bytes
    model: Model
    warm: Warm


def build_file(path: Path, job: Job, settings: Settings, id: str | None, force: bool) -> None:
    own, progress = job.reading.open(job.records), job.progress
    check_target(path, force, own.path)
    check_table(own)
    id_column = choose_id(own, id, settings.ignore)
    table = attach(own, id_column, job.links, job.views)
    settings.check_columns(table.columns)
    size = sample_size(settings, len(table.columns))
    sample = draw_sample(counted(table, "Reading", progress), size, settings.seed)
    progress("Fitting", 0, None)
    attached, extracted = table.columns[len(own.columns) :], dict[Any, Any]()
    model = fit_on_sample(
        table,
        sample,
        id_column,
        settings,
        attached,
        job.reading.decimal,
        extracted,
        progress=progress,
    )
    del sample
    for remark in write_collection(
        path, model, table, force=force, extracted=extracted, progress=progress
    ):
        warn(remark)


class SingleFile:
    """Any number of threads may share one."""

    def __init__(self, path: Path, filter_seconds: float) -> None:
        self._database, self._filter_seconds = Database(path), filter_seconds
        self._lock = threading.Lock()
        self._epoch: _Epoch | None = None

    @contextmanager
    def reading(self) -> Iterator[Snapshot]:
        with self._database.reading() as store:
            epoch = self._epoch_of(store)
            yield Snapshot(store, epoch.model, epoch.warm, self._filter_seconds)

    def upsert(self, job: Job, ignore: Sequence[str]) -> dict[str, int]:
        table = job.reading.open(job.records)
        with self._database.writing() as store:
            model, before = self._epoch_of(store).model, store.state.n_records
            id_column = find_column(model.schema.id_name or "", table.columns)
            if job.links is not None and id_column is None:
                raise table.error("records that come with links need a column of ids.")
            table = attach(
                table, id_column, job.links, job.views, lambda id: bool(store.rows_of([id]))
            )
            intake = Intake(model.schema, table, job.reading.decimal)
            counts = update.upsert(store, intake, model, ignore, job.progress)
            if before <= max(_OUTGROWN * model.fitted_rows, 100) < store.state.n_records:
                warn(
                    f"The collection has grown from {model.fitted_rows:,} records to "
                    f"{store.state.n_records:,} since its model was fitted. refit would learn from "
                    "them all."
                )
        return counts

    def delete(self, ids: Sequence[str]) -> set[str]:
        with self._database.writing() as store:
            self._epoch_of(store)  # A model that cannot be read is not changed either.
            return update.delete(store, ids)

    def refit(self, progress: Progress, **options: Any) -> None:
        with self._database.writing() as store:
            model = self._epoch_of(store).model
            refit(store, model, model.settings.changed(**options), progress)

    def describe(self) -> dict[str, Any]:
        with self.reading() as snapshot:
            counts = {"records": len(snapshot), "format_version": snapshot.store.version}
            return counts | describe_model(snapshot.model)

    def verify(self, progress: Progress) -> None:
        with self.reading() as snapshot:
            verify(snapshot, progress)

    def close(self) -> None:
        self._database.close()

    def _epoch_of(self, store: Store) -> _Epoch:
        name, schema = store.state.epoch, store.part("schema")
        with self._lock:
            epoch = self._epoch
            if epoch is None or (epoch.name, epoch.schema) != (name, schema):
                warm = epoch.warm if epoch and epoch.name == name else Warm()
                epoch = self._epoch = _Epoch(name, schema, store.model(), warm)
            return epoch
