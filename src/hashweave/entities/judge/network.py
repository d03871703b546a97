"""One round of the judge: a network over a pair's sources, in any number and order.

The same two layers read each source, and give its match weight and a short description. A head
then takes the weights' sum, the descriptions' mean and maximum, and the numbers of the whole pair.
native/entities/network.cpp runs it, and tools/judge/ trains it.
"""

from dataclasses import dataclass

import numpy as np

from hashweave import _native
from hashweave._system.batches import spans
from hashweave.entities.compare import Comparisons
from hashweave.entities.judge.inputs import SUREST, Inputs
from hashweave.entities.scored import Verdicts
from hashweave.views import Array


@dataclass(frozen=True)
class Network:
    layers: dict[str, Array]
    """By name: a matrix of inputs by outputs, whose last row is any bias."""

    def __call__(
        self, inputs: Inputs, pairs: Comparisons, before: Verdicts | None = None
    ) -> Verdicts:
        levels = self.layers["levels"]
        # Not by BLAS, whose sums depend on its number of threads.
        by_level = (
            np.einsum("ij,jk->ik", np.concatenate(inputs.of_levels), levels[:-1]) + levels[-1]
        )
        blank = np.zeros(len(pairs), np.float32), np.zeros(pairs.levels.shape, np.float32)
        log_odds, evidence = (own.astype(np.float32) for own in before) if before else blank
        places = inputs.unsettled(pairs, before)
        for some in (places[span] for span in spans(len(places))):
            whole = inputs.of_pairs(pairs, before, some)
            log_odds[some], evidence[some] = _native.judge_pairs(
                self.layers, by_level, pairs, some, whole
            )
        log_odds = np.where(pairs.first == pairs.second, SUREST, log_odds.clip(-SUREST, SUREST))
        return Verdicts(log_odds, evidence)
