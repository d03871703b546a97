"""`link`: from a dataset of two tables, by way of its judged pairs, to each left row's partner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from hashweave.entities.answers import LabelledPair, located, placed
from hashweave.entities.cluster import Constraints
from hashweave.entities.decide import in_partners
from hashweave.entities.judged import JudgedPairs
from hashweave.entities.listing import Side, picked
from hashweave.entities.options import DecisionOptions
from hashweave.entities.outcome import LabelledRows
from hashweave.entities.results import Links
from hashweave.entities.values import by_value
from hashweave.errors import InputError, shown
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
            for row in (np.bincount(rows[same]) > 1).nonzero()[0]:
                raise InputError(
                    f"The answers give {shown(side.texts[row - side.start])} two partners. Change "
                    "one of them" + ("." if side is self.left else ", or allow many to one.")
                )
        return labels, LabelledRows(right, left, same)
