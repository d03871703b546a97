"""Building a sharded collection: fit once, write the shards in any order, then the manifest.

Until then the folder `building` holds the plan, the model and a receipt for each finished shard,
which is what an interrupted build goes on from.
"""

import json
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hashweave._system.files import replacing, scratch_root
from hashweave._system.formats import digest_of
from hashweave._system.release import RELEASE
from hashweave._system.reports import Progress, warn
from hashweave._system.runner import InProcess, Runner, runner_of
from hashweave.collection.backend import InputRecords
from hashweave.collection.model.file import model_bytes, read_model
from hashweave.collection.model.model import Model
from hashweave.collection.shards import manifest
from hashweave.collection.shards.manifest import BUILDING, LOCK, MANIFEST, Manifest, ShardEntry
from hashweave.collection.shards.shard_set import ShardSet
from hashweave.collection.shards.survey import FileCounts, count_files, sample_of_files
from hashweave.collection.shards.warm import ShardContext
from hashweave.collection.storage.sandbox import FILTER_SECONDS
from hashweave.collection.storage.sealed import drafting, locked
from hashweave.collection.write.build import fit_on_sample, write_collection
from hashweave.collection.write.forget import revise, within
from hashweave.entities.state import DedupeState
from hashweave.errors import FileError, InputError, already_exists, check_integer, option
from hashweave.features.settings import Settings, sample_size
from hashweave.tables.column_types import check_table
from hashweave.tables.files import InputFile, common_names, find_files, id_of_files, rows_between
from hashweave.tables.opening import ReadOptions
from hashweave.tables.readers import Table
from hashweave.tables.schema import Schema, widest

_USUAL_SHARDS = 8
_FEWEST_ROWS, _MOST_ROWS = 50_000, 1_000_000
_MOST_SHARDS_A_FILE = 32
"""Each shard of a file reads it from the start, so the cost of reading grows with their number."""
_MOST_REMARKS = 40


@dataclass(frozen=True)
class Span:
    """The rows of one input file that make one shard."""

    file: int
    start: int
    stop: int
    numbered_from: int
    """The number of the file's first row among the rows of all files."""


@dataclass(frozen=True)
class Plan:
    """How the input files are cut into shards."""

    job: str
    """A digest of the inputs and options. Only the same job may use what this one finished."""
    columns: list[str]
    spans: list[Span]
    remarks: list[str]


@dataclass(frozen=True)
class Receipt:
    """The record that a worker leaves of a finished shard."""

    job: str
    entry: ShardEntry
    model: str
    schema: dict[str, Any]
    remarks: list[str]


def build_shards(
    path: Path,
    given: InputRecords,
    settings: Settings,
    id: str | None,
    force: bool,
    shard_rows: int | None,
    cluster: Any,
) -> None:
    refuse_attachments(given.links, given.views)
    runner, folder = runner_of(cluster), path.resolve()
    reading, progress = given.reading, given.progress
    if shard_rows is not None:
        shard_rows = check_integer("shard_rows", shard_rows, 1, 2**31)
    files = find_files(given.records, folder)
    _check_target(path, force)
    options = [RELEASE, settings.to_json(), id, asdict(reading), shard_rows]
    job = digest_of([options, [asdict(file) for file in files]])
    is_new = not folder.exists()
    folder.mkdir(exist_ok=True)
    with locked(folder / LOCK):
        _check_target(path, force)
        work = folder / BUILDING
        plan = _earlier_plan(work, job)
        if plan is None:
            work.mkdir(exist_ok=True)
            try:
                id_column = id_of_files(files, reading, id, settings.ignore)
                counted = count_files(files, reading, id_column, work, runner, progress)
                model, columns = _fit(counted, reading, id, id_column, settings, runner, progress)
            except BaseException:
                shutil.rmtree(folder if is_new else work, ignore_errors=True)
                raise
            plan = Plan(job, columns, _spans(counted, shard_rows), _remarks(counted, columns))
            with replacing(work / "model") as scratch:
                scratch.write_bytes(model_bytes(model))
            manifest.write_json(work / "plan.json", asdict(plan))
        receipts = _write_shards(folder, plan, files, reading, runner, progress)
        _finish(folder, receipts)
    remarks = list(dict.fromkeys(plan.remarks + [line for r in receipts for line in r.remarks]))
    for remark in remarks[:_MOST_REMARKS]:
        warn(remark)
    if len(remarks) > _MOST_REMARKS:
        warn(f"There are {len(remarks) - _MOST_REMARKS:,} more remarks like these.")


def _check_target(path: Path, force: bool) -> None:
    if not path.parent.is_dir():
        raise FileError(f"Cannot write {path}: there is no folder {path.parent}.")
    if not path.exists():
        return
    if not path.is_dir():
        raise FileError(
            f"{path} already exists as a file, and a sharded collection is a folder. "
            "Remove it, or choose another name."
        )
    names = {child.name for child in path.iterdir()}
    if names and not manifest.is_ours(path):
        raise FileError(f"The folder {path} holds other files. Choose a new or an empty one.")
    if MANIFEST in names and not force:
        raise already_exists(path)


def _earlier_plan(work: Path, job: str) -> Plan | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        saved = json.loads((work / "plan.json").read_bytes())
        if saved["job"] == job:
            read_model(work / "model")
            return Plan(**saved | {"spans": [Span(**span) for span in saved["spans"]]})
        warn("An unfinished build had other files or options, so this one starts afresh.")
    if work.exists():
        shutil.rmtree(work)
    return None


def _fit(
    counted: Sequence[FileCounts],
    reading: ReadOptions,
    id: str | None,
    id_column: str | None,
    settings: Settings,
    runner: Runner,
    progress: Progress,
) -> tuple[Model, list[str]]:
    filled = [file for file in counted if file.rows]
    together = Table("a sample of the files")
    for file in filled:
        own = common_names(file.columns, together.columns)
        together.columns = list(dict.fromkeys([*together.columns, *own]))
        check_table(together)
    settings.check_columns(together.columns)
    progress("Sampling", 0, None)
    size = sample_size(settings, len(together.columns))
    sample = sample_of_files(filled, reading, together.columns, size, settings.seed, runner)
    progress("Fitting", 0, None)
    model = fit_on_sample(
        together,
        sample,
        id_column,
        settings,
        decimal=reading.decimal,
        is_id_guessed=id is None,
        folder=Path(filled[0].file.path).parent,
        progress=progress,
    )
    return model, together.columns


def _remarks(counted: Sequence[FileCounts], columns: Sequence[str]) -> list[str]:
    remarks = []
    for file in counted:
        own = common_names(file.columns, columns)
        if not file.rows:
            remarks.append(f"{file.file.path}: there are no rows.")
        elif lacking := [name for name in columns if name not in own]:
            listed = ", ".join(map(repr, lacking[:10]))
            remarks.append(f"{file.file.path}: it lacks columns that other files have: {listed}.")
        remarks += file.notes
    return remarks


def _spans(counted: Sequence[FileCounts], shard_rows: int | None) -> list[Span]:
    """A shard for each file, or several of equal size. The number of workers plays no part."""
    total, before = sum(file.rows for file in counted), 0
    usual = min(max(-(-total // _USUAL_SHARDS), _FEWEST_ROWS), _MOST_ROWS)
    spans = []
    for number, file in enumerate(counted):
        if shard_rows is not None:
            count = -(-file.rows // shard_rows)
        else:
            count = min(max(round(file.rows / usual), 1), _MOST_SHARDS_A_FILE, file.rows)
        for piece in range(count):
            start, stop = file.rows * piece // count, file.rows * (piece + 1) // count
            spans.append(Span(number, start, stop, before + 1))
        before += file.numbered
    return spans


def _write_shards(
    folder: Path,
    plan: Plan,
    files: Sequence[InputFile],
    reading: ReadOptions,
    runner: Runner,
    progress: Progress,
) -> list[Receipt]:
    earlier = (_finished(folder, plan.job, number) for number in range(len(plan.spans)))
    receipts = {number: receipt for number, receipt in enumerate(earlier) if receipt}
    if receipts:
        warn(f"Resumed a build: {len(receipts):,} of {len(plan.spans):,} shards were finished.")
    left = [(number, span) for number, span in enumerate(plan.spans) if number not in receipts]
    tasks = [
        (folder, plan.job, number, span, files[span.file], reading, plan.columns)
        for number, span in left
    ]
    done = sum(receipt.entry.rows for receipt in receipts.values())
    total = sum(span.stop - span.start for span in plan.spans)
    progress("Encoding", done, total)
    for place, receipt in runner.run(_write_shard, tasks):
        receipts[left[place][0]], done = receipt, done + receipt.entry.rows
        progress("Encoding", done, total)
    return [receipts[number] for number in range(len(plan.spans))]


def _finished(folder: Path, job: str, number: int) -> Receipt | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        saved = json.loads((folder / BUILDING / f"shard-{number}.json").read_bytes())
        receipt = Receipt(**saved | {"entry": ShardEntry(**saved["entry"])})
        if (
            receipt.job == job
            and (folder / receipt.entry.file).stat().st_size == receipt.entry.size
        ):
            return receipt
    return None


def _write_shard(
    folder: Path,
    job: str,
    number: int,
    span: Span,
    file: InputFile,
    reading: ReadOptions,
    columns: Sequence[str],
) -> Receipt:
    # Dask runs a task again if the worker that held its result is lost.
    if receipt := _finished(folder, job, number):
        return receipt
    table = rows_between(file.open(reading), span.start, span.stop, columns)
    model = read_model(folder / BUILDING / "model")
    with drafting(scratch_root.get()) as draft:
        store = draft.store
        # The manifest's checksum covers a whole shard, so its records need none of their own.
        store.create(model.schema, summed=False, first_id=span.numbered_from)
        remarks = write_collection(store, model, table)
        if store.state.n_records != span.stop - span.start or InputFile.at(file.path) != file:
            raise file.changed()
        schema, digest = json.loads(store.part("schema")), store.model_digest()
        entry = manifest.deliver(draft, folder, number)
    # The file's own notes are in the plan. These would take the span's ends for the file's.
    receipt = Receipt(job, entry, digest, schema, [r for r in remarks if r not in table.notes])
    manifest.write_json(folder / BUILDING / f"shard-{number}.json", asdict(receipt))
    return receipt


def _finish(folder: Path, receipts: Sequence[Receipt]) -> None:
    try:
        model = manifest.one_model(receipt.model for receipt in receipts)
    except FileError:
        shutil.rmtree(folder / BUILDING)
        raise
    schema = widest(Schema.from_json(receipt.schema) for receipt in receipts)
    shards = tuple(receipt.entry for receipt in receipts)
    listed, kept = Manifest(model, schema, shards), manifest.LinkageFile(folder)
    revise(kept, folder, DedupeState.rebuilt)
    listed.write(folder)
    shutil.rmtree(folder / BUILDING, ignore_errors=True)
    manifest.remove_unlisted(folder, shards)
    whole = ShardContext(folder, model, schema, FILTER_SECONDS, keep=False)
    revise(kept, folder, lambda state: within(state, ShardSet(whole, listed, InProcess())))


def refuse_attachments(links: Any, views: Any) -> None:
    if links is not None or views:
        raise InputError(
            f"A sharded collection takes no {option('links')} or {option('views')}. Put each "
            "record's links, or its vector, in a list column of its file; "
            f"{option('kinds', {'COL': 'links'})} marks a column of links."
        )
