"""`link`: from a dataset of two tables, by way of its judged pairs, to each left row's partner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from hashweave._system.workspace import Workspace
from hashweave.entities.answers import LabelledPair, located, placed
from hashweave.entities.cluster import Constraints
from hashweave.entities.decide import in_partners
from hashweave.entities.inputs import TypedTable
from hashweave.entities.judged import JudgedPairs
from hashweave.entities.listing import Side, picked
from hashweave.entities.options import DecisionOptions
from hashweave.entities.outcome import LabelledRows
from hashweave.entities.record_set import RecordSet
from hashweave.entities.results import Links
from hashweave.entities.values import by_value
from hashweave.errors import InputError, option, shown
from hashweave.views import Array


@dataclass(frozen=True)
class Linkage:
    """Two tables, judged. They can be decided many times, with other answers, rules or cuts."""

    left: Side
    right: Side
    kinds: Mapping[str, str]
    """By source."""
    alignment: Mapping[str, list[str]]
    """For each left column, the right ones that hold the same."""
    compared: dict[str, list[str]]
    """Likewise, but only the right ones that a source reads."""
    judged: JudgedPairs
    one_to_one: bool

    def decided(
        self,
        given: Sequence[LabelledPair],
        options: DecisionOptions,
        earlier: Sequence[LabelledPair] = (),
    ) -> Links:
        def values(name: str) -> Array:
            own = self.left.listing.column(name)
            other = self.right.listing.column(next(iter(self.alignment.get(own.name) or [name])))
            columns = picked(other, self.right.places), picked(own, self.left.places)
            return by_value(columns, self.kinds.get(other.name))

        rules = Constraints(list(map(values, options.same)), list(map(values, options.different)))
        labels, answers = self._answers([*earlier, *given])
        outcome = in_partners(
            self.judged, answers, rules, options.min_probability, one_to_one=self.one_to_one
        )
        return Links(
            outcome, self.left, self.right, list(self.kinds), options, labels,
            partial(self.decided, earlier=labels), self.compared,
        )  # fmt: skip

    def _answers(self, given: Sequence[LabelledPair]) -> tuple[list[LabelledPair], LabelledRows]:
        found = located(given, self.left, self.right, self.judged)
        labels = [*{answer.ids: answer for answer in found}.values()]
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
) -> Links:
    """Compare, judge and decide two tables that have been aligned."""
    dataset, alignment = RecordSet.of([right, left], work), left.typing.alignment or {}
    read = {name for source in dataset.sources for name in source.columns}
    compared = {name: [one for one in own if one in read] for name, own in alignment.items()}
    if left.table.size and not any(compared.values()):
        raise InputError(
            "No column of the left table seems to hold what one of the right table does. Name a "
            f"pair with {option('align', {'LEFT': 'RIGHT'})}. The right one has: "
            + ", ".join(map(repr, sorted(read)))
        )
    rows = dataset.encode(work)
    theirs, ours = rows.sides
    sources = sorted(dataset.sources, key=lambda source: theirs.listing.place_of(source.column))
    judged = JudgedPairs.of(work, dataset, rows, many_to_one=bool(many_to_one))
    one_to_one = many_to_one is not None and not many_to_one
    kinds = {source.name: source.featuriser.kind for source in sources}
    found = Linkage(ours, theirs, kinds, alignment, compared, judged, one_to_one)
    return work.one(_decided, found, answers, options)


def _decided(
    work: Workspace, found: Linkage, answers: Sequence[LabelledPair], options: DecisionOptions
) -> Links:
    return found.decided(answers, options)
