"""A looser way to group a table than the one that the judge took: households for people, say.

The judge takes the stricter reading, since a false merge destroys data. The looser one shows as
many clusters that agree in some telling sources, and differ in the rest.
"""

from dataclasses import dataclass

import numpy as np

from hashweave import _native
from hashweave.entities.compare import Level
from hashweave.entities.judged import JudgedPairs
from hashweave.entities.outcome import Outcome
from hashweave.entities.pairs import components
from hashweave.entities.scored import CandidatePairs
from hashweave.views import Array, Mask

_TRIED_SOURCES, _TRIED_PAIRS = 8, 1000
_FEWEST_PAIRS, _LEAST_SHARE = 10, 0.05
"""How many clusters it must join with another, and what share of them all."""
_AGREEING = 0.7
"""A source is common to a group if it agrees in this share of the group's pairs."""
_LEAST_WEIGHT = 0.3
"""The share of all the sources' weight that those must have."""
_ANSWERS_TO_CHOOSE = 2


@dataclass(frozen=True)
class Grouping:
    anchor: int
    """The source whose values make the groups."""
    separating: Mask
    """The sources that tell a group's members apart. To ignore them is to choose this reading."""

    def joins(self, some: CandidatePairs) -> Mask:
        """The pairs on which the two readings differ: of one group, but clearly not one member."""
        levels = some.pairs.levels
        is_present, agrees = levels != Level.MISSING, levels <= Level.CONTAINED

        def share_agreeing(sources: Mask) -> Array:
            return agrees[:, sources].sum(axis=1) / is_present[:, sources].sum(axis=1).clip(1)

        is_grouped = (levels[:, self.anchor] == Level.EQUAL) & (
            share_agreeing(~self.separating) >= _AGREEING
        )
        differs = is_present[:, self.separating].any(axis=1) & (
            share_agreeing(self.separating) <= 0.5
        )
        return is_grouped & differs & (some.verdicts.log_odds < 0)

    def questions(self, outcome: Outcome) -> Array:
        """The places of two pairs that would decide it."""
        (places,) = (outcome.stakes * ~outcome.accepted).nonzero()
        places = places[self.joins(outcome.compared(places))]
        # The middle ones are neither near copies nor the group's oddest.
        places = places[outcome.log_odds[places].argsort(kind="stable")]
        return (
            np.unique(places[[len(places) // 3, 2 * len(places) // 3]]) if len(places) else places
        )

    @staticmethod
    def is_chosen(same: Mask) -> bool | None:
        """Whether the answers about pairs that it `joins` choose it, or None if they do not say.

        It takes two, so that one slip does not regroup the table.
        """
        lead = int(same.sum()) - 2 * int((~same).sum())
        return None if 0 <= lead < _ANSWERS_TO_CHOOSE else lead > 0


def looser_reading(judged: JudgedPairs) -> Grouping | None:
    """The weightiest grouping of the judge's clusters, if any is weighty enough."""
    comparer, profile, best, found = judged.comparer.get(), judged.profile, 0.0, None
    (first, second), is_likely = judged.found.ends(), judged.found.log_odds() > 0
    labels = components(first[is_likely], second[is_likely], len(profile.originals))
    (rows,) = ((labels == np.arange(len(labels))) & profile.is_original).nonzero()
    for anchor in np.argsort(-profile.weights, kind="stable")[:_TRIED_SOURCES].tolist():
        keys = comparer.keys[rows, anchor]
        leaders = _native.first_equal(keys)
        (joined,) = ((leaders != np.arange(len(rows))) & (keys > 0)).nonzero()
        if len(joined) < max(_FEWEST_PAIRS, _LEAST_SHARE * len(rows)):
            continue
        some = joined[:: len(joined) // _TRIED_PAIRS + 1]
        levels = comparer.compare(rows[leaders[some]], rows[some]).levels
        n_present = (levels != Level.MISSING).sum(axis=0)
        separating = (levels <= Level.CONTAINED).sum(axis=0) < _AGREEING * n_present
        weight = profile.weights @ (~separating * n_present) / len(some)
        merit = weight * (len(joined) / len(rows)) ** 0.25
        if separating.any() and weight >= _LEAST_WEIGHT and merit > best:
            best, found = merit, Grouping(anchor, separating)
    return found
