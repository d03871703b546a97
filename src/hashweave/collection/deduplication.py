"""`dedupe` for a collection: its records as a typed table, and what is kept between runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from hashweave._system.batches import (
    spans,
)
from hashweave._system.formats import DamagedError
from hashweave._system.reports import Progress, warn
from hashweave.collection.backend import Backend, Version
from hashweave.collection.model.fitting import lasting_extracts
from hashweave.collection.search.frames import with_records
from hashweave.collection.search.searchable import Searchable
from hashweave.entities.aligning import unstacked
from hashweave.entities.answers import LabelledPair
from hashweave.entities.dedupe import Answering, Deduplication, no_clusters
from hashweave.entities.inputs import SAMPLED_ROWS, TypedTable, dataset_of
from hashweave.entities.listing import Listing
from hashweave.entities.options import DecisionOptions
from hashweave.entities.results import Clusters
from hashweave.entities.state import DedupeState
from hashweave.errors import FileError, option
from hashweave.features.profile import IGNORED
from hashweave.tables.names import is_named_id
from hashweave.tables.readers import Table
from hashweave.tables.records import Records
from hashweave.tables.remarks import RowWarnings


def dedupe_stored(
    backend: Backend,
    name: object,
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
    last, own_options = answered or (None, None)

    def typed(state: Version) -> TypedTable:
        found = typed_collection(state, name, progress)
        settings = replace(found.settings, kinds=dict(found.settings.kinds))
        for column in options.ignore:
            settings.kinds[found.listing.column(column).name] = IGNORED
        return replace(found, settings=settings)

    # Of two runs at once, the later starts again from what the other kept, so no answer is lost.
    while True:
        before, older = _recalled(backend, name, relearn, may_clear=answering is not None)
        columns = backend.ask(lambda state: state.model.schema.names)
        options = (older.options.of_columns(columns) if older else DecisionOptions()).changed(
            **asked
        )
        if not (records := backend.ask(typed, brief=False)).records.size:
            return no_clusters(records.listing, answers, options)
        dataset, (side,), checksums = dataset_of([unstacked(records)], progress)
        del records
        if last and last.side.texts == side.texts and np.array_equal(last.checksums, checksums):
            last = replace(last, side=side)
        else:
            last = Deduplication.of(dataset, side, checksums, None if relearn else older, progress)
        del dataset
        found, state = last.decided(answers, options, older, answering)
        if own_options and own_options != options:
            found = last.decided([], own_options, state, answering)[0]
        try:
            if not answering or state.to_bytes() == before or backend.keep(state, before):
                return found
        except FileError as error:
            if answers:
                raise
            warn(f"The clusters are not kept for the next run. {error}")
            return found


def _recalled(
    backend: Backend, name: object, relearn: bool, may_clear: bool
) -> tuple[bytes | None, DedupeState | None]:
    try:
        content = backend.recall()
        return content, None if content is None else DedupeState.from_bytes(content, name)
    except DamagedError as error:
        if not relearn:
            raise FileError(
                f"The clusters and answers that {name} keeps are damaged. Restore it from a copy, "
                f"or clear them with {option('relearn', True)}."
            ) from error
    if may_clear:
        backend.clear_damaged()
    return None, None


def typed_collection(target: Searchable, name: object, progress: Progress) -> TypedTable:
    model, rows, frames, parts = target.model, target.every_row(), [], []
    lasting = lasting_extracts(model, model.settings)
    for span in spans(len(rows), SAMPLED_ROWS):
        parts.append(part := target.records_at(rows[span], model.schema.columns))
        if lasting:
            extracts = target.sources_at(rows[span]).extracts
            part.extracts = {source: extracts[source] for source in lasting}
        ids = pl.Series(model.schema.id_name or "row", part.ids, pl.String)
        frames.append(with_records([ids], model, part))
        progress("Reading", min(span.stop, len(rows)), len(rows))
    frame, records = pl.concat(frames, how="vertical_relaxed"), Records.joined(parts)
    records.positions = records.ids or ()
    ids, every = frame.to_series(0), np.arange(len(rows))
    is_numbered = model.schema.numbers_rows and not is_named_id(model.schema.id_column)
    listing = Listing(frame, ids, ids.name, every, frame, is_numbered)
    remarks = RowWarnings(Table(str(name), unit="record"))
    return TypedTable(listing, model.schema, records, model.settings, remarks)
