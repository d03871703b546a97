"""`dedupe` and `link` on typed rows, and for a collection with what is kept between runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hashweave._system.formats import DamagedError
from hashweave._system.reports import Progress, warn
from hashweave.collection.backend import Backend, Version
from hashweave.collection.resolving.aligning import typed_left, unstacked
from hashweave.collection.resolving.inputs import TypedTable, dataset_of, typed_collection
from hashweave.entities.answers import LabelledPair
from hashweave.entities.dedupe import Answering, Deduplication, no_clusters
from hashweave.entities.judged import JudgedPairs
from hashweave.entities.link import Linkage
from hashweave.entities.listing import Listing
from hashweave.entities.options import DecisionOptions
from hashweave.entities.results import Clusters
from hashweave.entities.state import DedupeState
from hashweave.errors import FileError, InputError, option
from hashweave.features.profile import IGNORED
from hashweave.tables.readers import Table


def deduplication(typed: TypedTable, progress: Progress) -> Deduplication:
    dataset, (side,), checksums = dataset_of([unstacked(typed)], progress)
    del typed
    return Deduplication.of(dataset, side, checksums, None, progress)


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
    """The options that are `asked` override those that were kept.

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


def linkage(
    table: Table,
    listing: Listing,
    right: TypedTable,
    asked: Mapping[str, Any] | None,
    many_to_one: bool | None,
    decimal: str | None,
    progress: Progress,
) -> Linkage:
    """`table` and `listing` are the left table's."""
    left, alignment = typed_left(table, listing, right, asked, decimal, progress)
    dataset, (theirs, ours), _ = dataset_of([right, left], progress)
    read = {name for source in dataset.sources for name in source.columns}
    compared = {name: [one for one in own if one in read] for name, own in alignment.items()}
    if len(listing.filled) and not any(compared.values()):
        raise InputError(
            "No column of the left table seems to hold what one of the right table does. Name a "
            f"pair with {option('align', {'LEFT': 'RIGHT'})}. The right one has: "
            + ", ".join(map(repr, sorted(read)))
        )
    sources = sorted(dataset.sources, key=lambda source: right.listing.place_of(source.column))
    judged = JudgedPairs.of(dataset, progress, many_to_one=bool(many_to_one))
    one_to_one = many_to_one is not None and not many_to_one
    kinds = {source.name: source.featuriser.kind for source in sources}
    return Linkage(ours, theirs, kinds, alignment, compared, judged, one_to_one)
