"""What was decided about some pairs, how good that is expected to be, and what to ask next."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from hashweave.levels import MISSING
from hashweave.linkage.clustering import Decisions
from hashweave.linkage.correction import Correction, pool
from hashweave.linkage.evidence import Evidence
from hashweave.linkage.pairs import Pairs
from hashweave.views import Array, Mask

_CLOSE_CALL, _MANY_CLOSE_CALLS = np.log(9), 0.3
_TELLING, _OFTEN, _ALWAYS, _FEW = 0.15, 0.25, 0.92, 20
_DIFFERS = 5
"""The first level at which two values are more unlike than alike."""


@dataclass(frozen=True)
class Outcome:
    pairs: Pairs
    log_odds: Array
    accepted: Mask
    evidence: Evidence
    correction: Correction
    made: Decisions
    refused: Decisions
    topics: Array
    """Pairs with the same number are about the same rows, or the same clusters."""
    matters: Mask
    """The pairs that a change of the cut could accept."""
    is_learned: bool
    """Whether the data gave the probabilities, rather than likeness alone."""
    weighed: Array | None = None
    """What each source adds to each pair's log odds, where `evidence` does not say."""

    def by_source(self, places: Array) -> Array:
        terms = self.evidence.terms(self.pairs.compared.take(places))
        own = terms.match if self.weighed is None else self.weighed[places]
        return own + self.correction.by_source(terms)

    def expected(self) -> tuple[float, float]:
        """Precision and recall, if the probabilities are right, and no true pair went unseen."""
        found, missed = (
            float(expit(part.log_odds) @ part.sizes) for part in (self.made, self.refused)
        )
        n_accepted = float(self.made.sizes.sum())
        return found / n_accepted if n_accepted else 1.0, found / (
            found + missed
        ) if found + missed else 1.0

    def doubts(self, names: Sequence[str], n_answers: int) -> list[str]:
        """Why the expected figures may be wrong."""
        found, decisions = [], np.r_[self.made.log_odds, self.refused.log_odds]
        n_close = int((np.abs(decisions) < _CLOSE_CALL).sum())
        if not self.is_learned and not n_answers and len(self.made.sizes) + n_close:
            found.append("it has too few rows or columns to go by more than likeness")
        elif n_close > _MANY_CLOSE_CALLS * len(self.made.sizes):
            found.append(f"matches fade into lookalikes, with {n_close:,} close calls")
        if self.weighed is not None:  # Decoys have shown how much may differ.
            return found
        levels, weights = self.pairs.compared.levels[self.accepted], self.evidence.weights
        for number in (weights >= _TELLING * weights.sum()).nonzero()[0]:
            own = levels[levels[:, number] != MISSING, number]
            differing = (own >= _DIFFERS).sum() / max(len(own), _FEW)
            # A column that never agrees is only written in another way each time.
            if _OFTEN * (1 if number == weights.argmax() else 2) < differing < _ALWAYS:
                found.append(
                    f"{names[number]!r} differs in {differing:.0%} of the accepted pairs, which "
                    "may be households, editions or variants"
                )
        return found

    def questions(self, count: int) -> Array:
        """The places of the pairs that are most worth an answer."""
        places = pool(self.log_odds, np.isfinite(self.log_odds) & self.matters)
        terms = self.evidence.terms(self.pairs.compared.take(places))
        return places[
            self.correction.questions(terms, self.log_odds[places], self.topics[places], count)
        ]
