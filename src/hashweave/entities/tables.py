"""`dedupe` and `link` for tables."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from hashweave._system.reports import Progress, no_progress
from hashweave._system.runner import runner_of
from hashweave._system.workspace import Workspace
from hashweave.entities.answers import LabelledPair, read_answers
from hashweave.entities.dedupe import Deduplication, History
from hashweave.entities.inputs import TypedTable, typed_left, typed_table
from hashweave.entities.link import linked
from hashweave.entities.missing import Missing
from hashweave.entities.options import DecisionOptions
from hashweave.entities.parts import Input, PartedTable
from hashweave.entities.results import Clusters, Links
from hashweave.entities.stacking import are_tables, stacked, table_names
from hashweave.errors import InputError, option, unknown_name
from hashweave.features.settings import Settings
from hashweave.tables.column_types import check_table
from hashweave.tables.names import column_names, find_column
from hashweave.tables.opening import ReadOptions
from hashweave.tables.readers.forking import surviving_forks


@surviving_forks
def dedupe(
    records: Any,
    *,
    id: str | Sequence[str] | None = None,
    align: Mapping[str, Any] | None = None,
    duplicate_free: Sequence[str | int] | None = None,
    answers: Any = None,
    min_probability: float | None = None,
    same: Sequence[str] | None = None,
    different: Sequence[str] | None = None,
    identifiers: Sequence[str] | None = None,
    missing: Any = None,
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
    """Find the rows of a table, or of a list of tables, that are the same thing.

    Rows in one cluster never differ in a column of `same`, and never agree in one of `different`.
    Those that agree in one of `identifiers` are one thing. `missing` has values that mean none, as
    a list or by column. `answers` are pairs that the user has judged, as for `Clusters.answer`, and
    `min_probability` is the cut for accepting a pair.

    Several tables go by their files' stems, or by their numbers from 1. Their columns are paired as
    in `link`, under the names of the first, and `align` corrects that. `id` may name a column for
    each, and `duplicate_free` names those that have no duplicates of their own.

    A folder or a glob of files is one table, and a `cluster` does the work. No file is left behind.
    The other options are those of `Collection.build`.
    """
    options = DecisionOptions().changed(
        min_probability, missing, same=same, different=different, identifiers=identifiers,
        duplicate_free=duplicate_free,
    )  # fmt: skip
    is_several, ids = are_tables(records), [] if id is None else column_names(id)
    names: Sequence[Any] = table_names(records) if is_several else [None]
    if not is_several and (align or options.duplicate_free or ids[1:]):
        given = option("duplicate_free") if options.duplicate_free else f"A second {option('id')}"
        raise InputError(f"{option('align') if align else given} needs several tables.")
    for name in set(options.duplicate_free).difference(map(str, names)):
        raise unknown_name("table", name, map(str, names))
    labels = read_answers(answers, with_tables=is_several)
    inputs = [
        Input(
            one,
            ReadOptions(
                encoding, separator, None if is_several and not _is_workbook(one) else sheet
            ),
        )
        for one in (records if is_several else [records])
    ]
    settings = Settings().changed(
        sources=sources, ignore=ignore, kinds=kinds, weights=weights, embed=embed, seed=seed
    )
    folder = next(filter(None, (one.folder for one in inputs)), None)
    work = Workspace(progress or no_progress, runner_of(cluster), folder)
    if is_several:
        tables = _read_each(work, dict(zip(names, inputs, strict=True)), ids, settings)
        typed = stacked(work, tables, settings, align or {}, decimal, options.missing)
    else:
        typed = _typed(work, inputs[0], next(iter(ids), None), settings, decimal, options.missing)
    options.check_columns(typed.table.listing.blank.columns)
    return work.one(_clusters, Deduplication.of(work, typed), labels, options)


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
    identifiers: Sequence[str] | None = None,
    missing: Any = None,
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
    columns, `same`, `different` and `identifiers` left ones, and `ignore` and `missing` either.
    `id` and `right_id` name each table's column of ids. The other options are those of `dedupe`.
    """
    options = DecisionOptions().changed(
        min_probability, missing, same=same, different=different, identifiers=identifiers
    )
    labels = read_answers(answers)
    ours, theirs = (Input(one, ReadOptions(encoding, separator, sheet)) for one in (left, right))
    ignored, own, others = column_names(ignore or ()), ours.table.columns, theirs.table.columns
    options.check_columns([*dict.fromkeys(own + others)])
    own_id = ours.choose_id(id, ignored)
    settings = Settings().changed(
        ignore=[name for name in ignored if name in others or name not in own],
        sources=sources, kinds=kinds, weights=weights, embed=embed, seed=seed,
    )  # fmt: skip
    work = Workspace(progress or no_progress, runner_of(cluster), theirs.folder or ours.folder)
    typed = _typed(
        work, theirs, right_id or find_column(id or "", others), settings, decimal, options.missing
    )
    asked = {name: None for name in ignored if name in own} | dict(align or {})
    left_table = typed_left(ours.read(work, own_id, ignored), typed, asked, decimal)
    return linked(work, left_table, typed, many_to_one, labels, options)


def _typed(
    work: Workspace,
    given: Input,
    id: str | None,
    settings: Settings,
    decimal: str | None,
    missing: Missing,
) -> TypedTable:
    id_column = given.choose_id(id, settings.ignore)
    check_table(given.table)
    settings.check_columns(given.table.columns)
    ignored = list(filter(settings.ignores, given.table.columns))
    return typed_table(given.read(work, id_column, ignored), settings, decimal, missing)


def _is_workbook(given: Any) -> bool:
    return isinstance(given, str | PathLike) and Path(given).suffix.lower().startswith(".xls")


def _read_each(
    work: Workspace, inputs: Mapping[Any, Input], ids: Sequence[str], settings: Settings
) -> dict[Any, PartedTable]:
    """Each table has its ids in the first of these columns that it has, or else in its own."""
    columns = list(dict.fromkeys(name for one in inputs.values() for name in one.table.columns))
    for name in ids:
        if not find_column(name, columns):
            raise unknown_name("id column", name, columns)
    found = {}
    for name, given in inputs.items():
        own = given.table.columns
        check_table(given.table)
        id = next(filter(None, (find_column(one, own) for one in ids)), None)
        found[name] = given.read(
            work, given.choose_id(id, settings.ignore), list(filter(settings.ignores, own))
        )
    return found


def _clusters(
    work: Workspace, found: Deduplication, labels: Sequence[LabelledPair], options: DecisionOptions
) -> Clusters:
    return found.decided(labels, options, History())[0]
