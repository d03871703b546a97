"""`link`: from a dataset of two tables, by way of its judged pairs, to each left row's partner."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from hashweave._system.workspace import Workspace
from hashweave.entities.answers import LabelledPair, located, placed, standing
from hashweave.entities.decide import in_partners
from hashweave.entities.inputs import TypedTable
from hashweave.entities.judged import JudgedPairs
from hashweave.entities.listing import Listing, Side, picked
from hashweave.entities.missing import blanked, values_for
from hashweave.entities.options import DecisionOptions
from hashweave.entities.outcome import LabelledRows
from hashweave.entities.parts import Input, PartedTable
from hashweave.entities.record_set import RecordSet
from hashweave.entities.results import Links
from hashweave.entities.rules import Constraints
from hashweave.entities.table_model import TableModel
from hashweave.entities.values import by_value
from hashweave.errors import InputError, option, shown
from hashweave.features.sources import Source
from hashweave.features.values import extract, warning_in
from hashweave.tables.alignment import checked_alignment
from hashweave.tables.names import Alignment, find_column
from hashweave.tables.records import Records
from hashweave.tables.schema import Schema
from hashweave.views import Array

Relinking = Callable[[Sequence[LabelledPair], DecisionOptions], Links]

_FEW_ROWS = 100


@dataclass(frozen=True)
class Linkage:
    """Two tables, judged. They can be decided many times, with other answers, rules or cuts."""

    left: Side
    right: Side
    sources: Sequence[tuple[str, str, tuple[str, ...]]]
    """The name, the kind and the right columns of each."""
    alignment: Mapping[str, list[str]]
    """For each left column, the right ones that hold the same."""
    compared: dict[str, list[str]]
    """Likewise, but only the right ones that a source reads."""
    judged: JudgedPairs
    one_to_one: bool
    n_right: int
    """The number of right rows, of which `right` may list only the candidates."""
    clusters: pl.Series | None
    """Those that a collection keeps, by row of `right`."""
    relink: Relinking | None = None
    """Where `right` lists only candidates, the way to link again with other answers."""

    def decided(self, given: Sequence[LabelledPair], options: DecisionOptions) -> Links:
        def values(name: str) -> Array:
            own = self.left.listing.column(name)
            other = self.right.listing.column(next(iter(self.alignment.get(own.name) or [name])))
            missing = {
                "": [v for one in (own, other) for v in values_for(one.name, options.missing)]
            }
            columns = picked(other, self.right.places), picked(own, self.left.places)
            kind = next((kind for source, kind, _ in self.sources if source == other.name), None)
            return by_value([blanked(column, missing) for column in columns], kind)

        rules = Constraints.of(options, values)
        labels, answers = self._answers(given)
        outcome = in_partners(
            self.judged, answers, rules, options.min_probability, one_to_one=self.one_to_one
        )
        columns = {
            source: ([name for name, to in self.compared.items() if {*to} & {*theirs}], theirs)
            for source, _, theirs in self.sources
        }
        return Links(
            outcome, self.left, self.right, columns, options, labels,
            partial(self._again, labels), self.compared, self.n_right, self.clusters,
        )  # fmt: skip

    def _again(
        self,
        earlier: Sequence[LabelledPair],
        more: Sequence[LabelledPair],
        options: DecisionOptions,
    ) -> Links:
        return (self.relink if more and self.relink else self.decided)([*earlier, *more], options)

    def _answers(self, given: Sequence[LabelledPair]) -> tuple[list[LabelledPair], LabelledRows]:
        found = located(given, self.left, self.right, self.judged)
        labels = standing(found, either_way=False)
        left, right, same = placed(labels, self.left, self.right)
        for side, rows in [(self.left, left), (self.right, right)][: 1 + self.one_to_one]:
            for row in (np.bincount(rows[same]) > 1).nonzero()[0].tolist():
                raise InputError(
                    f"The answers give {shown(side.texts[row - side.start])} two partners. Change "
                    "one of them" + ("." if side is self.left else ", or allow many to one.")
                )
        return labels, LabelledRows(right, left, same)


def linked(
    work: Workspace,
    left: TypedTable,
    right: TypedTable,
    many_to_one: bool | None,
    answers: Sequence[LabelledPair],
    options: DecisionOptions,
    clusters: pl.Series | None = None,
) -> Links:
    """Compare, judge and decide two tables that have been aligned."""
    dataset, alignment = RecordSet.of([right, left], work), left.typing.alignment or {}
    compared = _compared(alignment, dataset.sources, is_needed=bool(left.table.size))
    rows = dataset.encode(work)
    theirs, ours = rows.sides
    judged = JudgedPairs.of(work, dataset, rows, many_to_one=bool(many_to_one))
    found = Linkage(
        ours, theirs, _described(dataset.sources, theirs), alignment, compared, judged,
        many_to_one is not None and not many_to_one, theirs.listing.height, clusters,
    )  # fmt: skip
    return work.one(_decided, found, answers, options)


class FewRecords(NamedTuple):
    """A left table whose rows are judged one by one, and whose columns pair without a sample."""

    table: PartedTable
    alignment: Alignment

    @classmethod
    def of(
        cls, table: Input, id: str | None, schema: Schema, asked: Mapping[str, Any] | None
    ) -> "FewRecords | None":
        """None unless it is short, and each column is named like a right one or is `asked`."""
        columns, theirs = table.table.columns, list(schema.by_name)
        alignment = checked_alignment(asked or {}, columns, theirs)
        alignment |= {
            n: [one] for n in columns if n not in alignment and (one := find_column(n, theirs))
        }
        others = [name for name in columns if name not in alignment]
        id_column = table.choose_id(id) if id or others else None
        if others not in ([], [id_column]) or not (short := table.if_short(_FEW_ROWS, id_column)):
            return None
        return cls(short, {name: to for name, to in alignment.items() if name != id_column})

    def typed(self, model: TableModel, decimal: str | None) -> Records:
        typing = replace(model.typing, id_column=None, decimal=decimal, alignment=self.alignment)
        records, reader = typing.read(self.table.sample)
        extract(model.features.sources, typing.schema, records, warning_in(reader.remarks, records))
        reader.table.notes += self.table.notes
        reader.remarks.warn()
        return records

    def right_columns(self, names: Sequence[str]) -> list[str]:
        """Those that hold what these left ones do."""
        return [
            to
            for name in map(self.table.listing.name_of, names)
            for to in self.alignment.get(name, [name])
        ]

    def by_each(self, names: Sequence[str], records: Records, schema: Schema) -> list[Records]:
        """For each of these columns, the records with nothing else."""
        stored = (schema.by_name[name].stored for name in self.right_columns(names))
        return [
            Records(records.size, records.ids, {n: records.cells[n] for n in own}) for own in stored
        ]

    def linkage(
        self,
        model: TableModel,
        records: Records,
        right: Listing,
        candidates: Sequence[Array],
        *,
        one_to_one: bool,
        n_right: int,
        clusters: pl.Series | None,
        relink: Relinking,
    ) -> Linkage:
        """`right` lists the candidates of all the records, and `candidates` places each one's."""
        sources, left = model.features.sources, self.table.listing
        ours, theirs = Side(left, left.filled, right.height), Side(right, right.filled, 0)
        compared = _compared(self.alignment, sources, is_needed=True)
        judged = model.judged(model.typing.read(right.parts[0])[0], records, candidates)
        given = _described(sources, theirs), self.alignment, compared
        return Linkage(ours, theirs, *given, judged, one_to_one, n_right, clusters, relink)


def _compared(alignment: Alignment, sources: Sequence[Source], *, is_needed: bool) -> Alignment:
    read = {name for source in sources for name in source.columns}
    compared = {name: [one for one in own if one in read] for name, own in alignment.items()}
    if is_needed and not any(compared.values()):
        raise InputError(
            "No column of the left table seems to hold what one of the right table does. Name a "
            f"pair with {option('align', {'LEFT': 'RIGHT'})}. The right one has: "
            + ", ".join(map(repr, sorted(read)))
        )
    return compared


def _described(sources: Sequence[Source], right: Side) -> list[tuple[str, str, tuple[str, ...]]]:
    in_order = sorted(sources, key=lambda source: right.listing.place_of(source.column))
    return [(source.name, source.featuriser.kind, source.columns) for source in in_order]


def _decided(
    work: Workspace, found: Linkage, answers: Sequence[LabelledPair], options: DecisionOptions
) -> Links:
    return found.decided(answers, options)
