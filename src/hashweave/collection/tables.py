"""`dedupe` and `link` for tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from hashweave._system.reports import Progress, no_progress
from hashweave.collection.resolving.inputs import typed_table
from hashweave.collection.resolving.running import deduplication, linkage
from hashweave.collection.settings import Settings
from hashweave.entities.answers import read_answers
from hashweave.entities.listing import of_table
from hashweave.entities.options import DecisionOptions
from hashweave.entities.results import Clusters, Links
from hashweave.tables.ids import choose_id
from hashweave.tables.names import column_names, find_column
from hashweave.tables.opening import ReadOptions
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
