"""`link` for a collection: a table against all its records, or a few against their closest."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from hashweave._system.formats import DamagedError
from hashweave._system.reports import Progress, warn
from hashweave.collection.backend import Backend, Version, digest_of_state
from hashweave.collection.deduplication import stored_table, workspace_for
from hashweave.collection.model.fitting import lasting_extracts
from hashweave.collection.model.model import Model
from hashweave.collection.search.frames import with_records
from hashweave.collection.search.ranking import find
from hashweave.collection.search.request import Request
from hashweave.entities.answers import LabelledPair
from hashweave.entities.inputs import typed_left
from hashweave.entities.link import FewRecords, linked
from hashweave.entities.listing import Listing, spellings
from hashweave.entities.missing import Missing
from hashweave.entities.options import DecisionOptions
from hashweave.entities.parts import Input
from hashweave.entities.results import Links
from hashweave.entities.state import DedupeState, KeptClusters
from hashweave.entities.table_model import TableModel
from hashweave.errors import option
from hashweave.tables.names import find_column
from hashweave.tables.opening import ReadOptions
from hashweave.tables.records import Records
from hashweave.views import Array

_CANDIDATES = 12
_FEWEST_RECORDS = 10
"""Fewer do not show how alike different records are, nor how true pairs differ."""
_GAIN = 1.1
"""A short table is linked as a whole if that gives so many times the links, as it does where true
pairs differ by more than a rehearsal foresees."""
_DRIFT = 0.2
"""The terms are counted again once the number of records has changed by this share."""


class LinkJob(NamedTuple):
    """The records to link, as the user gave them."""

    records: Any
    reading: ReadOptions
    id: str | None
    align: Mapping[str, Any] | None
    many_to_one: bool | None
    adapt: bool | None


class StoredLinker:
    """Links records to a collection. It holds what it has counted and read for the next call."""

    def __init__(self, backend: Backend, path: Path) -> None:
        self._backend, self._path = backend, path
        self._kept: tuple[str, str | None, KeptClusters] = "", None, KeptClusters(None)
        self._model: tuple[object, TableModel] | None = None

    def link(
        self,
        job: LinkJob,
        answers: Sequence[LabelledPair],
        options: DecisionOptions,
        progress: Progress,
        again: Callable[[LinkJob, Sequence[LabelledPair], DecisionOptions], Links],
    ) -> Links:
        """`again` makes this call anew, for an answer may name a record that was not read."""
        table, kept = Input(job.records, job.reading), self._kept_clusters()
        model, n_records = self._backend.ask(lambda state: (state.model, len(state)))
        columns, schema, decimal = table.table.columns, model.schema, job.reading.decimal
        options.check_columns([*dict.fromkeys([*columns, *schema.names])])
        missing = kept.missing_with(options.missing)
        id = job.id or find_column(schema.id_column or "", columns)
        may_rehearse = n_records >= _FEWEST_RECORDS and not job.adapt
        few = FewRecords.of(table, id, schema, job.align) if may_rehearse else None
        if not (few and _can_seek(model, few, kept.known_with(options, few.alignment))):
            work = workspace_for(self._backend, self._path, progress)
            right = stored_table(work, self._backend, self._path, missing=missing)
            left = typed_left(table.read(work, table.choose_id(id), ()), right, job.align, decimal)
            options = kept.known_with(options, left.typing.alignment or {})
            clusters = kept.of(right.table.listing.ids)
            return linked(work, left, right, job.many_to_one, answers, options, clusters)
        key = schema.names, model.settings, model.features.weights.tobytes(), missing
        learned = self._table_model(key, n_records, missing, progress)
        options, records = kept.known_with(options, few.alignment), few.typed(learned, decimal)
        sought = [records, *few.by_each(options.identifiers, records, schema)]
        listing, candidates = self._backend.ask(
            lambda state: _candidates(state, sought, answers, learned.typing.id_column)
        )
        job = job._replace(
            records=few.table.listing.parts[0].load().frame, reading=ReadOptions(decimal=decimal)
        )
        found = few.linkage(
            learned, records, listing, candidates, one_to_one=job.many_to_one is False,
            n_right=n_records, clusters=kept.of(listing.ids), relink=partial(again, job),
        )  # fmt: skip
        links, size = found.decided(answers, options), records.size
        if job.adapt is None and size >= _FEWEST_RECORDS and _GAIN * links.pairs.height < size:
            adapted = again(job._replace(adapt=True), answers, options)
            return adapted if adapted.pairs.height > _GAIN * links.pairs.height + 1 else links
        return links

    def _table_model(
        self, key: object, size: int, missing: Missing, progress: Progress
    ) -> TableModel:
        held = self._model
        if not (held and held[0] == key and abs(size - held[1].size) <= _DRIFT * held[1].size):
            work = workspace_for(self._backend, self._path, progress)
            table = stored_table(work, self._backend, self._path, missing=missing)
            self._model = held = key, TableModel.of(work, table)
        return held[1]

    def _kept_clusters(self) -> KeptClusters:
        (revision, digest, kept), now = self._kept, self._backend.revision()
        if now != revision:
            try:
                if (newest := digest_of_state(content := self._backend.recall())) != digest:
                    kept = KeptClusters(
                        DedupeState.from_bytes(content, self._path) if content else None
                    )
            except DamagedError:
                warn(
                    f"The clusters and rules that {self._path} keeps are damaged, and are not used."
                )
                return KeptClusters(None)
            self._kept = now, newest, kept
        return kept


def _can_seek(model: Model, few: FewRecords, options: DecisionOptions) -> bool:
    """Whether a search finds the records that share an identifier."""
    searched = {column.name for column in model.read_columns}
    for name in set(few.right_columns(options.identifiers)) - searched:
        warn(
            f"The identifier {name!r} is no source, so every record is read. To spare that, refit "
            f"with {option('kinds', {name: 'code'})}."
        )
        return False
    return True


def _candidates(
    state: Version,
    sought: Sequence[Records],
    answers: Sequence[LabelledPair],
    id_column: str | None,
) -> tuple[Listing, list[Array]]:
    """Some stored records, and for each record that is sought the places of its closest ones.

    Each of `sought` has the same records. Those that an answer names are listed too.
    """
    model, size = state.model, sought[0].size
    owners, rows = _closest(state, Records.joined(sought))
    closest = [np.unique(rows[owners % size == owner]) for owner in range(size)]
    closest = [own if len(own) else state.every_row()[:1] for own in closest]
    named = (state.row_of(id) for answer in answers for id in spellings(answer.right_id))
    rows = np.unique(np.concatenate([*closest, np.array([r for r in named if r is not None], int)]))
    records = state.records_at(rows, model.schema.columns, lasting_extracts(model, model.settings))
    frame = with_records([pl.Series(id_column, records.ids, pl.String)], model, records)
    return Listing.of(frame, id_column, typed=records), list(map(rows.searchsorted, closest))


def _closest(state: Version, records: Records) -> tuple[Array, Array]:
    hits = find(state, state.model.queries(records), Request(_CANDIDATES))
    return hits.queries, hits.rows
