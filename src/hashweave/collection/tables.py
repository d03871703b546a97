"""`dedupe` and `link` for tables, by way of a collection in memory."""

from collections.abc import Mapping, Sequence
from typing import Any

from hashweave.collection.collection import Collection
from hashweave.collection.linking.answers import read_answers
from hashweave.collection.linking.listing import of_table
from hashweave.collection.linking.options import Options
from hashweave.collection.linking.results import Clusters, Links
from hashweave.collection.records.ids import choose_id
from hashweave.collection.records.reading import Reading
from hashweave.collection.records.schema import find_column
from hashweave.collection.reports import Progress, no_progress
from hashweave.collection.resolving import dedupe_table, link_rows
from hashweave.collection.settings import column_names
from hashweave.collection.storage.memory import MEMORY


def dedupe(
    records: Any,
    *,
    id: str | None = None,
    answers: Any = None,
    min_probability: float | None = None,
    same: Sequence[str] | None = None,
    different: Sequence[str] | None = None,
    sources: Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
    kinds: Mapping[str, str] | None = None,
    weights: Mapping[str, float] | None = None,
    embed: Mapping[str, Any] | Sequence[str] | None = None,
    seed: int = 0,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | int | None = None,
    decimal: str | None = None,
    progress: Progress | None = None,
) -> Clusters:
    """Find the rows of a file, a frame or dicts that are the same thing. No file is left behind.

    Rows in one cluster never differ in a column of `same`, and never agree in one of `different`.
    `answers` are pairs that the user has judged, as for `Clusters.answer`, and `min_probability` is
    the cut for accepting a pair. The other options are those of `Collection.build`.
    """
    options, said = Options.checked(min_probability, same, different), read_answers(answers)
    table = Reading(encoding, separator, sheet).open(records)
    id_column = choose_id(table, id, column_names(ignore or ()))
    collection = Collection.build(
        MEMORY, table, id=id_column, goal="neighbors", sources=sources, ignore=ignore, kinds=kinds,
        weights=weights, embed=embed, seed=seed, decimal=decimal, progress=progress,
    )  # fmt: skip
    listing = of_table(table, id_column, records)
    return dedupe_table(collection._backend, listing, said, options, progress or no_progress)


def link(
    left: Any,
    right: Any,
    *,
    id: str | None = None,
    right_id: str | None = None,
    many_to_one: bool = False,
    align: Mapping[str, Any] | None = None,
    answers: Any = None,
    min_probability: float | None = None,
    same: Sequence[str] | None = None,
    different: Sequence[str] | None = None,
    sources: Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
    kinds: Mapping[str, str] | None = None,
    weights: Mapping[str, float] | None = None,
    embed: Mapping[str, Any] | Sequence[str] | None = None,
    seed: int = 0,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | int | None = None,
    decimal: str | None = None,
    progress: Progress | None = None,
) -> Links:
    """Find each left row's partner in the right table, or that it has none.

    A right row has at most one partner too, unless `many_to_one`. `align` maps a left column to the
    right one that holds the same, to a list of its parts, or to None. `sources`, `kinds`, `weights`
    and `embed` name right columns, `same` and `different` left ones, and `ignore` either.
    `id` and `right_id` name each table's column of ids. The other options are those of `dedupe`.
    """
    options, said = Options.checked(min_probability, same, different), read_answers(answers)
    ours, theirs = map(Reading(encoding, separator, sheet).open, (left, right))
    ignored = column_names(ignore or ())
    own_id = choose_id(ours, id, ignored)
    their_id = choose_id(theirs, right_id or find_column(id or "", theirs.columns), ignored)
    collection = Collection.build(
        MEMORY, theirs, id=their_id, goal="neighbors", sources=sources, kinds=kinds, embed=embed,
        ignore=[name for name in ignored if name in theirs.columns or name not in ours.columns],
        weights=weights, seed=seed, decimal=decimal, progress=progress,
    )  # fmt: skip
    idle = {name: None for name in ignored if name in ours.columns}
    return link_rows(
        collection._backend, ours, of_table(ours, own_id, left), of_table(theirs, their_id, right),
        idle | dict(align or {}), said, options, decimal, progress or no_progress,
        shared=many_to_one,
    )  # fmt: skip
