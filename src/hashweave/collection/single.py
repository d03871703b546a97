"""The backend for a collection in one file, or in memory."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from hashweave._system import forks
from hashweave._system.formats import digest_of
from hashweave._system.reports import Progress, gathered, no_progress, warn
from hashweave._system.runner import InProcess, Runner
from hashweave.collection.backend import InputRecords, Result, digest_of_state
from hashweave.collection.model.description import describe_model
from hashweave.collection.model.fitting import empty_model
from hashweave.collection.model.model import Model
from hashweave.collection.storage.creating import check_target, new_file
from hashweave.collection.storage.database import Database, Transactions, retried
from hashweave.collection.storage.memory import Memory
from hashweave.collection.storage.snapshot import IndexCache, Snapshot
from hashweave.collection.storage.store import Store
from hashweave.collection.storage.verify import verify
from hashweave.collection.write import update
from hashweave.collection.write.append import UNSEARCHABLE
from hashweave.collection.write.build import fit_on_sample, write_collection
from hashweave.collection.write.compact import compact_if_due, with_columns
from hashweave.collection.write.erase import erase, forget_words, unheld
from hashweave.collection.write.forget import after_replacing, revise, within
from hashweave.collection.write.refit import refit
from hashweave.entities.state import DedupeState
from hashweave.features.settings import Settings, sample_size
from hashweave.tables.attachments import attach
from hashweave.tables.column_types import check_table
from hashweave.tables.ids import choose_id
from hashweave.tables.names import find_column
from hashweave.tables.remarks import reported_batches
from hashweave.tables.sample import draw_sample

_OUTGROWN = 4


class _Epoch(NamedTuple):
    name: str
    parts: list[Any]
    model: Model
    warm: IndexCache


def build_single(
    target: Path | Memory, job: InputRecords, settings: Settings, id: str | None, force: bool
) -> None:
    own, progress = job.reading.open(job.records), job.progress
    if isinstance(target, Path):
        check_target(target, force, own.path)
    check_table(own)
    if isinstance(job.records, list | tuple) and not job.records:
        with _created(target, force) as store:
            store.create((model := empty_model(id, settings)).schema, summed=True)
            write_collection(store, model, own)
        return
    id_column = choose_id(own, id, settings.ignore)
    table = attach(own, id_column, job.links, job.views)
    settings.check_columns(table.columns)
    size = sample_size(settings, len(table.columns))
    sample = draw_sample(reported_batches(table, "Reading", progress), size, settings.seed)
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
        is_id_guessed=id is None,
        progress=progress,
    )
    del sample
    with _created(target, force) as store:
        store.create(model.schema, summed=True)
        remarks = write_collection(store, model, table, extracted, progress)
    for remark in remarks:
        warn(remark)


def _created(target: Path | Memory, force: bool) -> AbstractContextManager[Store]:
    return new_file(target, force) if isinstance(target, Path) else target.writing()


def _erased(store: Store, model: Model, n_hidden: int) -> Model:
    return forget_words(store, model, unheld(store, erase(store, model, n_hidden)))


def _revision(store: Store) -> str:
    return digest_of(store.state.name)[:16]


class SingleFile:
    """The `Backend` for one file, or for memory. Any number of threads may share one."""

    def __init__(self, target: Path | Memory, filter_seconds: float) -> None:
        self._database: Transactions = Database(target) if isinstance(target, Path) else target
        self._filter_seconds, self._lock = filter_seconds, forks.new_lock()
        self._epoch: _Epoch | None = None
        self.runner: Runner = InProcess()

    @contextmanager
    def reading(self) -> Iterator[Snapshot]:
        with self._database.reading() as store:
            yield self._snapshot(store)

    def ask(self, question: Callable[[Snapshot], Result], *, brief: bool = True) -> Result:
        return retried(self._database, lambda store: question(self._snapshot(store)), brief)

    def upsert(
        self, job: InputRecords, ignore: Sequence[str], new_columns: bool, force: bool
    ) -> update.UpsertCounts:
        own, decimal, progress = job.reading.open(job.records), job.reading.decimal, job.progress
        with self._database.writing() as store:
            model, before = self._epoch_of(store).model, store.state.n_records
            id_column, settings = (
                find_column(model.schema.id_name or "", own.columns),
                model.settings,
            )
            if job.links is not None and id_column is None:
                raise own.error("records that come with links need a column of ids.")
            table = attach(
                own, id_column, job.links, job.views, lambda id: bool(store.rows_of([id]))
            )
            new = [name for name in model.reader(table).unknown if name not in ignore]
            if is_wider := bool(new) and (new_columns or settings.grows):
                attached = table.columns[len(own.columns) :]
                model = with_columns(store, model, table, new, attached, decimal, progress)
            reader = model.reader(table, decimal)
            n_hidden = store.state.n_hidden
            with gathered() as notes:
                counts = update.upsert(store, reader, model, progress, ignore=ignore, force=force)
            model = _erased(store, replace(model, schema=reader.schema), n_hidden)
            if counts.changed:
                now = Snapshot(store, model)
                revise(store, store.path, lambda kept: after_replacing(kept, now, counts.changed))
            is_due = is_wider or (settings.grows and store.state.n_records >= 2 * model.fitted_rows)
            for note in notes:
                if not (is_due and UNSEARCHABLE in note):
                    warn(note)
            if is_due and store.state.n_records and reader.schema.columns:
                refit(store, model, settings, progress)
                return counts
            compact_if_due(store, model, progress)
            if before <= max(_OUTGROWN * model.fitted_rows, 100) < store.state.n_records:
                warn(
                    f"The collection has grown from {model.fitted_rows:,} records to "
                    f"{store.state.n_records:,} since its model was fitted. refit would learn from "
                    "them all."
                )
        return counts

    def delete(self, chosen: Callable[[Snapshot], Sequence[str]]) -> set[str]:
        with self._database.writing() as store:
            model, rows = self._epoch_of(store).model, store.rows_of(chosen(self._snapshot(store)))
            if rows:
                n_hidden = store.state.n_hidden
                store.remove(list(rows.values()))
                revise(store, store.path, lambda kept: kept.without(rows))
                compact_if_due(store, _erased(store, model, n_hidden), no_progress)
        return set(rows)

    def refit(self, progress: Progress, **options: Any) -> None:
        with self._database.writing() as store:
            model = self._epoch_of(store).model
            refit(store, model, model.settings.changed(**options), progress)
            revise(store, store.path)

    def recall(self) -> bytes | None:
        return retried(self._database, Store.linkage, False)

    def keep(self, content: memoryview, instead_of: str | None, revision: str) -> bool:
        with self._database.writing() as store:
            if _revision(store) == revision:
                store.set_linkage(content)
            elif digest_of_state(store.linkage()) == instead_of:
                state = DedupeState.from_bytes(content, store.path)
                store.set_linkage(within(state, self._snapshot(store)).to_bytes())
            else:
                return False
        return True

    def clear_damaged(self) -> None:
        with self._database.writing() as store:
            revise(store, store.path)

    def revision(self) -> str:
        return retried(self._database, _revision, True)

    def describe(self) -> dict[str, Any]:
        def described(snapshot: Snapshot) -> dict[str, Any]:
            counts = {"records": len(snapshot), "format_version": snapshot.store.version}
            return counts | describe_model(snapshot.model)

        return self.ask(described)

    def verify(self, progress: Progress) -> None:
        self.ask(lambda snapshot: verify(snapshot, progress), brief=False)

    def close(self) -> None:
        self._database.close()

    def _snapshot(self, store: Store) -> Snapshot:
        epoch = self._epoch_of(store)
        return Snapshot(store, epoch.model, epoch.warm, self._filter_seconds)

    def _epoch_of(self, store: Store) -> _Epoch:
        name, parts = store.state.epoch, store.checksums
        with self._lock:
            epoch = self._epoch
            if epoch is None or (epoch.name, epoch.parts) != (name, parts):
                warm = epoch.warm if epoch and epoch.name == name else IndexCache()
                epoch = _Epoch(name, parts, store.model(), warm)
                store.confirm()
                self._epoch = epoch
            return epoch
