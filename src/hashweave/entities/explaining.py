"""Why two rows were joined, or were not."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from hashweave.entities.outcome import Outcome
from hashweave.entities.scored import StoredPairs
from hashweave.views import Array

_STEP = 1e-3
"""What a step of a path costs besides its doubt, so that of two sure paths the shorter wins."""


class Summand(NamedTuple):
    """A term of a pair's log odds that belongs to no source."""

    term: str
    evidence: float
    note: str


def summands(outcome: Outcome, first: int, second: int) -> tuple[dict[str, float], list[Summand]]:
    """The sources' match weights and the other terms, which together make the pair's log odds."""
    ends = np.array([first]), np.array([second])
    judged, places = outcome.judged.with_pairs(*ends)
    pair, correction = judged.found[places], outcome.correction
    weights = correction.evidence(pair)[0].astype(np.float64).round(3) + 0.0
    own, corrected = pair.verdicts.log_odds[0], correction(StoredPairs.of(pair))[0]
    listed = outcome.log_odds[(outcome.pairs.first == first) & (outcome.pairs.second == second)]
    rivals = listed[0] - corrected if len(listed) and np.isfinite(listed[0]) else 0
    taught = corrected - own - (correction.evidence(pair) - pair.verdicts.evidence).sum()
    found = [
        Summand("prior", _prior(outcome), "The log odds of two rows that are drawn at random."),
        Summand("answers", taught, "What the answers about other pairs have taught."),
        Summand("rivals", rivals, "Other right rows fit as well, and share one chance with this."),
    ]
    found = [one._replace(evidence=round(float(one.evidence), 3)) for one in found]
    rest = corrected + rivals - weights.sum() - sum(one.evidence for one in found)
    note = "What the sources say together, and how the pair stands among its rows' other pairs."
    if judged is not outcome.judged:
        note = "What the sources say together. The pair was no candidate, so it is judged alone."
    found.insert(1, Summand("context", round(float(rest), 3), note))
    found = found[:2] + [one for one in found[2:] if one.evidence]
    return dict(zip(judged.sources, weights.tolist(), strict=True)), found + _settled(
        outcome, *ends
    )


def path(outcome: Outcome, members: Array, start: int, end: int) -> list[tuple[int, float]]:
    """The surest chain of pairs among a cluster's rows: each next row, and that pair's chance."""
    first, second, _ = outcome.pairs
    is_inside = np.isin(first, members) & np.isin(second, members) & (outcome.log_odds > -np.inf)
    costs = np.logaddexp(0, -outcome.log_odds[is_inside]) + _STEP
    ends = members.searchsorted(first[is_inside]), members.searchsorted(second[is_inside])
    graph = sparse.csr_array((costs, ends), (len(members),) * 2)
    steps, goal = [members.searchsorted(start)], members.searchsorted(end)
    onward = dijkstra(graph, directed=False, indices=goal, return_predecessors=True)[1]
    while onward[steps[-1]] >= 0:
        steps.append(onward[steps[-1]])
    return [
        (int(members[other]), float(np.exp(_STEP - graph[min(one, other), max(one, other)])))
        for one, other in pairwise(steps)
    ]


def _prior(outcome: Outcome) -> float:
    n_rows, n_right = len(outcome.judged.profile.originals), outcome.judged.profile.n_right
    n_right_rows = outcome.judged.profile.extent.sizes[0] if n_right else 0
    n_pairs = n_right_rows * (n_rows - n_right) if n_right else n_rows * (n_rows - 1) / 2
    n_matches = min(
        sum(one.chances @ one.stakes for one in (outcome.made, outcome.refused)), n_pairs
    )
    return float(np.log((n_matches + 0.5) / (n_pairs - n_matches + 0.5)))


def _settled(outcome: Outcome, first: Array, second: Array) -> list[Summand]:
    """What overrides the judge, if anything does."""
    answers, originals = outcome.answers, outcome.judged.profile.originals
    for same in answers.same[(answers.first == first) & (answers.second == second)]:
        note = f"An answer says that they {'are the same' if same else 'differ'}."
        return [Summand("answer", np.inf if same else -np.inf, note)]
    if rule := outcome.rules.deciding(first, second):
        return [Summand("rule", np.inf if rule[1] else -np.inf, rule[0])]
    if originals[first[0]] == originals[second[0]] >= 0:
        return [Summand("identical", np.inf, "They are identical in all that is compared.")]
    return []
