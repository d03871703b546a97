"""`dedupe` for a collection: its records as a typed table, and what is kept between runs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hashweave._system.batches import spans
from hashweave._system.formats import DamagedError
from hashweave._system.reports import Progress, warn
from hashweave._system.workspace import Stored, Workspace
from hashweave.collection.backend import Backend, Opener, Version, digest_of_state
from hashweave.collection.model.fitting import lasting_extracts
from hashweave.collection.search.frames import with_records
from hashweave.entities.answers import LabelledPair
from hashweave.entities.dedupe import Answering, Deduplication, History, no_clusters
from hashweave.entities.inputs import TypedTable, Typing
from hashweave.entities.missing import Missing
from hashweave.entities.options import DecisionOptions
from hashweave.entities.parts import ReadFile, stored_part, surveyed
from hashweave.entities.results import Clusters
from hashweave.entities.state import DedupeState
from hashweave.errors import FileError, option
from hashweave.features.profile import IGNORED
from hashweave.tables.names import find_column, is_named_id
from hashweave.tables.readers import Batch, Table
from hashweave.views import Array


def workspace_for(backend: Backend, path: Path, progress: Progress) -> Workspace:
    """Workers elsewhere see the collection, and so the folder that it lies in."""
    return Workspace(progress, backend.runner, path.resolve().parent)


def dedupe_stored(
    backend: Backend,
    path: Path,
    answers: Sequence[LabelledPair],
    asked: Mapping[str, Any],
    progress: Progress,
    *,
    answering: Answering | None,
    relearn: bool = False,
    answered: tuple[Deduplication, DecisionOptions] | None = None,
) -> Clusters:
    """The clusters of a collection's records, going on from what an earlier run kept.

    The options that are `asked` override those that were kept.

    `answering` is how the result takes more answers. Without it, nothing is kept. `answered`
    is of the result that was given these answers, whose options hold for the new result alone.
    """
    (last, own_options), keeps = answered or (None, None), answering is not None
    # Of two runs at once, the later starts again from what the other kept, so no answer is lost.
    while True:
        work, revision = workspace_for(backend, path, progress), backend.revision()
        before, older, options = _recalled(work, backend, path, relearn, may_clear=keeps)
        columns = backend.ask(lambda state: state.model.schema.names)
        options = options.of_columns(columns).changed(**asked)
        options.check_columns(columns)
        typed = stored_table(work, backend, path, options.ignore, options.missing)
        if not typed.table.size:
            return no_clusters(typed.table.listing, answers, options)
        if last and last.digest == typed.digest:
            last = replace(last, side=replace(last.side, listing=typed.table.listing))
        else:
            last = Deduplication.of(work, typed, None if relearn else older)
        found, history, content = work.one(
            _decided, last, older, answers, options, own_options, keeps
        )
        found = last.answered_by(answering, found, history)
        if content is None or digest_of_state(content.data) == before:
            return found
        try:
            if backend.keep(content.data, before, revision):
                return found
        except FileError as error:
            if answers:
                raise
            warn(f"The clusters are not kept for the next run. {error}")
            return found


def stored_table(
    work: Workspace,
    backend: Backend,
    path: Path,
    ignore: Sequence[str] = (),
    missing: Missing | None = None,
) -> TypedTable:
    """The records of the newest state, each file's read by the process that the runner chooses."""

    def read(state: Version) -> TypedTable:
        schema, settings = state.model.schema, state.model.settings
        none = state.records_at(np.empty(0, np.int64))
        id_column, origin = schema.id_name or "row", Table(str(path), unit="record")
        columns = with_records([pl.Series(id_column, [], pl.String)], state.model, none).columns
        ignored = {find_column(name, columns) or name: IGNORED for name in ignore}
        settings = replace(settings, kinds=settings.kinds | ignored)
        unhashed = {id_column, *filter(settings.ignores, columns)}
        files, sizes = zip(*state.openers(), strict=True)
        shared = origin, id_column, unhashed
        found = work.each(_read, shared, list(zip(files)), "Reading", sizes, threads=False)
        are_numbers = schema.numbers_rows and not is_named_id(schema.id_column)
        table = work.one(surveyed, found, origin, columns, id_column, are_numbers)
        for name in ignore:
            table.listing.name_of(name)
        return TypedTable.of(table, Typing(schema, id_column, missing=missing or {}), settings)

    return backend.ask(read, brief=False)


def _read(
    work: Workspace, origin: Table, id_column: str, unhashed: Collection[str], opened: Opener
) -> ReadFile:
    with opened() as snapshot:
        rows, model = snapshot.every_row(), snapshot.model
    lasting, found = lasting_extracts(model, model.settings), []
    for span in spans(len(rows)):
        with opened() as snapshot:
            records = snapshot.records_at(rows[span], model.schema.columns, lasting)
        frame = with_records([pl.Series(id_column, records.ids, pl.String)], model, records)
        numbers = np.arange(span.start, span.stop) + 1
        found.append(
            stored_part(work, Batch(frame, numbers, numbers), origin, id_column, unhashed, records)
        )
    return ReadFile([one[0] for one in found], [one[1] for one in found], len(rows), [])


def _recalled(
    work: Workspace, backend: Backend, path: Path, relearn: bool, may_clear: bool
) -> tuple[str | None, Stored[DedupeState] | None, DecisionOptions]:
    """The digest of what was kept, that itself, and its options."""
    try:
        if (content := backend.recall()) is None:
            return None, None, DecisionOptions()
        older, options = work.one(_parsed, np.frombuffer(content, np.uint8), path)
        return digest_of_state(content), older, options
    except DamagedError as error:
        if not relearn:
            raise FileError(
                f"The clusters and answers that {path} keeps are damaged. Restore it from a copy, "
                f"or clear them with {option('relearn', True)}."
            ) from error
    if may_clear:
        backend.clear_damaged()
    return None, None, DecisionOptions()


def _parsed(
    work: Workspace, content: Array, path: Path
) -> tuple[Stored[DedupeState], DecisionOptions]:
    state = DedupeState.from_bytes(content.data, path)
    return work.share(state), state.options


def _decided(
    work: Workspace,
    last: Deduplication,
    older: DedupeState | None,
    answers: Sequence[LabelledPair],
    options: DecisionOptions,
    own_options: DecisionOptions | None,
    keeps: bool,
) -> tuple[Clusters, History, Array | None]:
    """The result, what it hands on, and the bytes to keep."""
    found, history = last.decided(answers, options, last.history(older))
    content = np.frombuffer(last.state(history, options).to_bytes(), np.uint8) if keeps else None
    if own_options and own_options != options:
        found, history = last.decided([], own_options, history)
    return found, history, content
