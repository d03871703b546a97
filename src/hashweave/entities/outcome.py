"""What was decided about some pairs of rows, how good that is expected to be, and what to ask."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

import numpy as np

from hashweave._system.batches import spans
from hashweave.entities.copies import RowPairs
from hashweave.entities.correction import Correction
from hashweave.entities.judged import JudgedPairs
from hashweave.entities.pairs import components
from hashweave.entities.questions import most_telling
from hashweave.entities.rules import Constraints
from hashweave.entities.scored import CandidatePairs
from hashweave.errors import counted
from hashweave.views import Array, Mask

_CLOSE_CALL, _MANY_CLOSE_CALLS = 0.15, 0.25
_NEGLIGIBLE = 0.02
"""The judge leaves every lookalike a small chance, which must not add up to missed pairs."""


class LabelledRows(NamedTuple):
    """Pairs of rows that the user has judged, with the lower row first."""

    first: Array
    second: Array
    same: Mask


class Decisions(NamedTuple):
    """Merges that were made or refused."""

    chances: Array
    stakes: Array
    """How many pairs of rows each would join."""


@dataclass(frozen=True)
class Outcome:
    judged: JudgedPairs
    correction: Correction
    answers: LabelledRows
    rules: Constraints
    pairs: RowPairs
    log_odds: Array
    """Infinite for a pair that is identical, answered, or against a rule."""
    accepted: Mask
    stakes: Array
    """For how many pairs of rows an answer about this one would speak. 0 if it is no question."""
    made: Decisions
    refused: Decisions
    urgent: Array = field(default_factory=lambda: np.empty(0, np.int64))
    """The places of the pairs to ask about before any other."""

    @classmethod
    def empty(cls) -> "Outcome":
        """The outcome for a table of no rows."""
        none, nothing = np.empty(0, np.int64), cast(Any, None)
        pairs, decisions = RowPairs(none, none, none), Decisions(none, none)
        given = nothing, nothing, LabelledRows(none, none, none > 0), Constraints()
        return cls(*given, pairs, none * 1.0, none > 0, none, decisions, decisions)

    def compared(self, places: Array) -> CandidatePairs:
        """These pairs as the judge saw them."""
        return self.judged.found[self.pairs.origins[places]]

    def evidence(self, places: Array) -> dict[str, Array]:
        """By source, the match weights of these pairs."""
        if not len(places):
            return {}
        found = np.empty((len(places), len(self.judged.sources)))
        order = self.pairs.origins[places].argsort(kind="stable")  # So each part is read once.
        for some in (order[span] for span in spans(len(places))):
            found[some] = self.correction.evidence(self.compared(places[some]))
        return dict(zip(self.judged.sources, found.T, strict=True))

    def expected(self) -> tuple[float | None, float | None]:
        """Precision and recall if no true pair went unseen, and None if no pair is accepted."""
        found, missed = (
            float((part.chances * (part.chances > least)) @ part.stakes)
            for part, least in ((self.made, 0), (self.refused, _NEGLIGIBLE))
        )
        if not found:
            return None, None
        return found / float(self.made.stakes.sum()), found / (found + missed)

    def doubts(self) -> list[str]:
        """Why the expected figures may be wrong."""
        chances, stakes = map(np.concatenate, zip(self.made, self.refused, strict=True))
        is_close = np.abs(chances - 0.5) < 0.5 - _CLOSE_CALL
        if stakes @ is_close > _MANY_CLOSE_CALLS * self.made.stakes.sum() > 0:
            return [
                f"matches fade into lookalikes, with {counted(int(is_close.sum()), 'close call')}"
            ]
        return []

    def questions(self, count: int) -> Array:
        """The places of the pairs that are most worth an answer."""
        if not len(self.stakes):
            return self.urgent
        places = np.setdiff1d(self.stakes.nonzero()[0], self.urgent, assume_unique=True)

        def shifts(some: Array, n_draws: int) -> Array:
            return self.correction.shifts(self.compared(places[some]), n_draws)

        rows, n_rows = np.array(self.pairs[:2]), len(self.judged.profile.originals)
        first, second = rows[:, self.log_odds == np.inf]
        ends = components(first, second, n_rows)[rows[:, places]]
        best = most_telling(self.log_odds[places], self.stakes[places], ends, shifts, count)
        return np.r_[self.urgent, places[best]][:count]
