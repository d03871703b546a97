"""`dedupe` and `link` on one state of a collection, from the user's options to the result."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from hashweave.collection.linking import dedupe as deduping
from hashweave.collection.linking.answers import Said
from hashweave.collection.linking.link import propose
from hashweave.collection.linking.listing import Listing, check_comparable, ids_and_marks, picked
from hashweave.collection.linking.memory import Memory
from hashweave.collection.linking.options import Options, numbered
from hashweave.collection.linking.results import Clusters, Links, Side
from hashweave.collection.records.alignment import SAMPLED_ROWS, Alignment, align, aligned
from hashweave.collection.records.schema import find_column
from hashweave.collection.reports import Progress
from hashweave.collection.search.searchable import Searchable
from hashweave.errors import InputError, option, unknown_name
from hashweave.linkage.clustering import Rules
from hashweave.readers.tables import Table
from hashweave.views import Array


def dedupe(
    target: Searchable,
    listing: Listing,
    older: Memory | None,
    said: Said,
    options: Options,
    again: Callable[[Memory, Said, Options], Clusters],
    progress: Progress,
    *,
    relearn: bool = False,
) -> tuple[Clusters, Memory]:
    """`listing` has every record, and may have more rows, such as empty ones."""
    check_comparable(target)
    rows = target.eligible()
    identities = ids_and_marks(target, rows)
    side = Side(listing, listing.places_of(identities[0]))

    def values(name: str) -> Array:
        return numbered(_column(listing.frame, name))[side.places]

    rules = Rules(list(map(values, options.same)), list(map(values, options.different)))
    found = deduping.dedupe(
        target, rows, identities, older, said, rules, options.cut, progress, relearn=relearn
    )
    memory, clusters = found.memory, np.zeros(listing.frame.height, np.int64)
    certainty = np.full(len(clusters), np.inf)
    clusters[side.places], certainty[side.places] = memory.clusters, found.certainty
    # A row with nothing to compare is a cluster of its own, whose id is not given out again.
    n_blank = len(clusters) - len(rows)
    clusters[clusters == 0] = memory.next_cluster + np.arange(n_blank)
    memory = replace(memory, next_cluster=memory.next_cluster + n_blank)
    result = Clusters(
        found.outcome, side, side, _names(target), options, memory.said,
        lambda more, chosen: again(memory, more, chosen), clusters, certainty, found.n_compared,
    )  # fmt: skip
    return result, memory


def alignment_of(left: Listing, right: Listing, asked: Mapping[str, Any] | None) -> Alignment:
    samples = [
        pl.DataFrame(
            [
                picked(c, np.arange(0, len(c), len(c) // SAMPLED_ROWS + 1))
                for c in one.frame
                if c.name != one.id_column or one.frame.width == 1
            ]
        )
        for one in (left, right)
    ]
    return align(samples[0], samples[1], asked)


def link(
    target: Searchable,
    table: Table,
    listings: tuple[Listing, Listing],
    alignment: Alignment,
    said: Said,
    options: Options,
    decimal: str | None,
    progress: Progress,
    *,
    shared: bool,
) -> Links:
    """The first listing is that of `table`, and the second that of the collection."""
    check_comparable(target)
    (left, right), sources = listings, {column.name for column in target.model.read_columns}
    compared = {
        name: [one for one in others if one in sources] for name, others in alignment.items()
    }
    if left.frame.height and not any(compared.values()):
        raise InputError(
            "No column of the left table seems to hold what one of the right table does. Name a "
            f"pair with {option('align', {'LEFT': 'RIGHT'})}. The right one has: "
            + ", ".join(map(repr, sorted(sources)))
        )
    rows = target.eligible()
    proposed = propose(target, rows, aligned(table, compared), decimal, progress, shared=shared)
    right_ids = list(target.records_at(rows, target.model.schema.columns[:1]).ids or [])
    places = np.r_[right.places_of(right_ids), left.filled]
    left_ids = left.texts.gather(left.filled).to_list()

    def values(name: str) -> Array:
        own = _column(left.frame, name)
        other = _column(right.frame, next(iter(alignment.get(own.name) or [name])))
        return numbered(picked(other, places[: len(rows)]), picked(own, left.filled))

    rules = Rules(list(map(values, options.same)), list(map(values, options.different)))
    sides, names = (Side(left, places), Side(right, places)), _names(target)

    def decided(said: Said, options: Options) -> Links:
        outcome = proposed.decided(left_ids, right_ids, said, rules, options.cut)
        return Links(
            outcome,
            *sides,
            names,
            options,
            said,
            lambda more, chosen: decided(said | more, chosen),
            compared,
        )

    return decided(said, options)


def _names(target: Searchable) -> list[str]:
    return [source.name for source in target.model.features.sources]


def _column(frame: pl.DataFrame, name: str) -> pl.Series:
    if (found := find_column(name, frame.columns)) is None:
        raise unknown_name("column", name, frame.columns)
    return frame[found]
