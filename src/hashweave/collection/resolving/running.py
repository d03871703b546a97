"""`dedupe` and `link` on typed rows, and for a collection with what is kept between runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hashweave.collection.backend import Backend, Version
from hashweave.collection.resolving.aligning import typed_left, unstacked
from hashweave.collection.resolving.inputs import Typed, dataset_of, typed_collection
from hashweave.entities.answers import Labels
from hashweave.entities.dedupe import Deduplication
from hashweave.entities.judged import Judged
from hashweave.entities.link import Linkage
from hashweave.entities.listing import Listing
from hashweave.entities.options import Options
from hashweave.entities.results import Clusters
from hashweave.entities.state import State
from hashweave.errors import FileError, InputError, option
from hashweave.features.profile import IGNORED
from hashweave.readers.tables import Table
from hashweave.readers.tables.names import column_names
from hashweave.reports import Progress, no_progress, warn


def deduplication(
    typed: Typed, progress: Progress, older: State | None = None, last: Deduplication | None = None
) -> Deduplication:
    """`last` serves again if it is of the same rows."""
    dataset, (side,), checksums = dataset_of([unstacked(typed)], progress)
    del typed
    if last and last.side.texts == side.texts and np.array_equal(last.checksums, checksums):
        return replace(last, side=side)
    return Deduplication.of(dataset, side, checksums, older, progress)


def dedupe_stored(
    backend: Backend,
    name: object,
    labels: Labels,
    options: Options,
    progress: Progress,
    *,
    relearn: bool = False,
    keep: bool = True,
    ignore: Sequence[str] | None = None,
    last: Deduplication | None = None,
) -> Clusters:
    def typed(state: Version) -> Typed:
        found = typed_collection(state, name, progress)
        settings = replace(found.settings, kinds=dict(found.settings.kinds))
        for column in column_names(ignore or ()):
            settings.kinds[found.listing.column(column).name] = IGNORED
        return replace(found, settings=settings)

    def answering(more: Labels, chosen: Options) -> Clusters:
        return dedupe_stored(backend, name, more, chosen, no_progress, ignore=ignore, last=last)

    # Of two runs at once, the later starts again from what the other kept, so no answer is lost.
    while True:
        before = backend.recall()
        older = None if before is None else State.from_bytes(before, name)
        last = deduplication(
            backend.ask(typed, brief=False), progress, None if relearn else older, last
        )
        found, state = last.decided(labels, options, older, answering if keep else None)
        try:
            if not keep or (content := state.to_bytes()) == before or backend.keep(content, before):
                return found
        except FileError as error:
            if labels:
                raise
            warn(f"The clusters are not kept for the next run. {error}")
            return found


def linkage(
    table: Table,
    listing: Listing,
    right: Typed,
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
    judged = Judged.of(dataset, progress, many_to_one=bool(many_to_one))
    one_to_one = many_to_one is not None and not many_to_one
    return Linkage(ours, theirs, [s.name for s in sources], alignment, compared, judged, one_to_one)
