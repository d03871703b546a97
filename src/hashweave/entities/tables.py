"""`dedupe` and `link` for tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from hashweave._system.reports import Progress, no_progress
from hashweave.entities.aligning import typed_left, unstacked
from hashweave.entities.answers import read_answers
from hashweave.entities.dedupe import Deduplication
from hashweave.entities.inputs import TypedTable, dataset_of, typed_table
from hashweave.entities.judged import JudgedPairs
from hashweave.entities.link import Linkage
from hashweave.entities.listing import Listing, of_table
from hashweave.entities.options import DecisionOptions
from hashweave.entities.results import Clusters, Links
from hashweave.errors import InputError, option
from hashweave.features.settings import Settings
from hashweave.tables.ids import choose_id
from hashweave.tables.names import column_names, find_column
from hashweave.tables.opening import ReadOptions
from hashweave.tables.readers import Table
from hashweave.tables.readers.forking import surviving_forks


@surviving_forks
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
    options = DecisionOptions().changed(min_probability, same=same, different=different)
    labels = read_answers(answers)
    table = ReadOptions(encoding, separator, sheet).open(records)
    settings = Settings().changed(
        sources=sources, ignore=ignore, kinds=kinds, weights=weights, embed=embed, seed=seed
    )
    id_column, progress = choose_id(table, id, settings.ignore), progress or no_progress
    found = deduplication(
        typed_table(table, records, id_column, settings, decimal, progress), progress
    )
    return found.decided(labels, options, None)[0]


@surviving_forks
def link(
    left: Any,
    right: Any,
    *,
    id: str | None = None,
    right_id: str | None = None,
    many_to_one: bool | None = None,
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

    It sees for itself whether left rows share partners. `many_to_one=True` tells it that they do,
    and `False` demands that they do not. `align` maps a left column to the right one that holds the
    same, to a list of its parts, or to None. `sources`, `kinds`, `weights` and `embed` name right
    columns, `same` and `different` left ones, and `ignore` either.
    `id` and `right_id` name each table's column of ids. The other options are those of `dedupe`.
    """
    options = DecisionOptions().changed(min_probability, same=same, different=different)
    labels = read_answers(answers)
    ours, theirs = map(ReadOptions(encoding, separator, sheet).open, (left, right))
    ignored = column_names(ignore or ())
    own_id = choose_id(ours, id, ignored)
    their_id = choose_id(theirs, right_id or find_column(id or "", theirs.columns), ignored)
    settings = Settings().changed(
        ignore=[name for name in ignored if name in theirs.columns or name not in ours.columns],
        sources=sources, kinds=kinds, weights=weights, embed=embed, seed=seed,
    )  # fmt: skip
    progress = progress or no_progress
    typed = typed_table(theirs, right, their_id, settings, decimal, progress)
    asked = {name: None for name in ignored if name in ours.columns} | dict(align or {})
    found = linkage(
        ours, of_table(ours, own_id, left), typed, asked, many_to_one, decimal, progress
    )
    return found.decided(labels, options)


def deduplication(typed: TypedTable, progress: Progress) -> Deduplication:
    dataset, (side,), checksums = dataset_of([unstacked(typed)], progress)
    del typed
    return Deduplication.of(dataset, side, checksums, None, progress)


def linkage(
    table: Table,
    listing: Listing,
    right: TypedTable,
    asked: Mapping[str, Any] | None,
    many_to_one: bool | None,
    decimal: str | None,
    progress: Progress,
) -> Linkage:
    """Align, compare and judge two tables. `table` and `listing` are the left one's."""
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
