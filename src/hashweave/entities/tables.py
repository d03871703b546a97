"""`dedupe` and `link` for tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from hashweave._system.reports import Progress, no_progress
from hashweave._system.runner import runner_of
from hashweave._system.workspace import Workspace
from hashweave.entities.answers import LabelledPair, read_answers
from hashweave.entities.dedupe import Deduplication, History
from hashweave.entities.inputs import TypedTable, typed_left, typed_table
from hashweave.entities.link import linked
from hashweave.entities.options import DecisionOptions
from hashweave.entities.parts import Input
from hashweave.entities.results import Clusters, Links
from hashweave.features.settings import Settings
from hashweave.tables.column_types import check_table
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
    cluster: Any = None,
    progress: Progress | None = None,
) -> Clusters:
    """Find the rows of a file, a frame or dicts that are the same thing. No file is left behind.

    Rows in one cluster never differ in a column of `same`, and never agree in one of `different`.
    `answers` are pairs that the user has judged, as for `Clusters.answer`, and `min_probability` is
    the cut for accepting a pair. A folder or a glob of files is one table, and a `cluster` does the
    work. The other options are those of `Collection.build`.
    """
    options = DecisionOptions().changed(min_probability, same=same, different=different)
    labels = read_answers(answers)
    table = Input(records, ReadOptions(encoding, separator, sheet))
    settings = Settings().changed(
        sources=sources, ignore=ignore, kinds=kinds, weights=weights, embed=embed, seed=seed
    )
    work = Workspace(progress or no_progress, runner_of(cluster), table.folder)
    found = Deduplication.of(work, _typed(work, table, id, settings, decimal))
    return work.one(_clusters, found, labels, options)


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
    cluster: Any = None,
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
    ours, theirs = (Input(one, ReadOptions(encoding, separator, sheet)) for one in (left, right))
    ignored, own, others = column_names(ignore or ()), ours.table.columns, theirs.table.columns
    own_id = ours.choose_id(id, ignored)
    settings = Settings().changed(
        ignore=[name for name in ignored if name in others or name not in own],
        sources=sources, kinds=kinds, weights=weights, embed=embed, seed=seed,
    )  # fmt: skip
    work = Workspace(progress or no_progress, runner_of(cluster), theirs.folder or ours.folder)
    typed = _typed(work, theirs, right_id or find_column(id or "", others), settings, decimal)
    asked = {name: None for name in ignored if name in own} | dict(align or {})
    left_table = typed_left(ours.read(work, own_id, ignored), typed, asked, decimal)
    return linked(work, left_table, typed, many_to_one, labels, options)


def _typed(
    work: Workspace, given: Input, id: str | None, settings: Settings, decimal: str | None
) -> TypedTable:
    id_column = given.choose_id(id, settings.ignore)
    check_table(given.table)
    settings.check_columns(given.table.columns)
    ignored = list(filter(settings.ignores, given.table.columns))
    return typed_table(given.read(work, id_column, ignored), settings, decimal)


def _clusters(
    work: Workspace, found: Deduplication, labels: Sequence[LabelledPair], options: DecisionOptions
) -> Clusters:
    return found.decided(labels, options, History())[0]
