"""From compared pairs to clusters within one table, or to partners across two."""

import numpy as np

from hashweave.linkage.clustering import Clustering, Decisions, Rules, cluster, components
from hashweave.linkage.correction import Answers, Correction
from hashweave.linkage.decoys import Calibrated, assigned
from hashweave.linkage.evidence import Evidence, Terms
from hashweave.linkage.outcome import Outcome
from hashweave.linkage.pairs import Pairs, keys_of, spans
from hashweave.views import Array

_HOPELESS = 4
"""Rows that no pair comes this close to the cut for are in different clusters."""


def in_clusters(
    pairs: Pairs, evidence: Evidence, answers: Answers, rules: Rules, cut: float, n_rows: int
) -> tuple[Outcome, Clustering]:
    """`cut` is in log odds. The answers must not contradict each other."""
    log_odds = pairs.each(lambda some: evidence.log_odds(evidence.terms(some)))
    correction = Correction.fit(pairs, evidence, log_odds, answers)

    def judge(terms: Terms) -> Array:
        return correction(terms, evidence.log_odds(terms))

    log_odds = correction.of_pairs(pairs, evidence, log_odds)
    log_odds = answers.imposed_on(
        np.where(rules.allow(pairs.first, pairs.second), log_odds, -np.inf)
    )

    def connected(is_link: Array) -> Array:
        return components(pairs.first[is_link], pairs.second[is_link], n_rows)

    regions = connected(log_odds > min(cut, 0) - _HOPELESS)
    is_inside = regions[pairs.first] == regions[pairs.second]
    inside = pairs[is_inside]
    found = cluster(
        inside.first,
        inside.second,
        inside.each(lambda some: evidence.terms(some).as_matrix()),
        judge,
        cut,
        connected(log_odds == np.inf),
        rules,
        log_odds[is_inside] == -np.inf,
    )
    one, other = found.labels[pairs.first], found.labels[pairs.second]
    accepted = (one == other) & (log_odds > cut)
    (places,) = accepted.nonzero()
    some = evidence.terms(pairs.compared.take(places[next(spans(len(places)))]))
    is_learned = len(places) >= 10 and (evidence.by_counts(some) > 0).mean() > 0.5
    topics = keys_of(np.minimum(one, other), np.maximum(one, other))
    return Outcome(
        pairs,
        log_odds,
        accepted,
        evidence,
        correction,
        found.made,
        found.refused,
        topics,
        np.ones(len(pairs), np.bool_),
        is_learned,
    ), found


def in_partners(
    pairs: Pairs,
    calibrated: Calibrated,
    answers: Answers,
    rules: Rules,
    cut: float,
    *,
    shared: bool,
) -> Outcome:
    """With `shared`, a second row may be the partner of several first ones."""
    evidence, first, second = calibrated.evidence, pairs.first, pairs.second
    correction = Correction.fit(pairs, evidence, calibrated.log_odds, answers)
    log_odds = correction.of_pairs(pairs, evidence, calibrated.log_odds)
    log_odds = answers.imposed_on(np.where(rules.allow(first, second), log_odds, -np.inf))
    best = assigned(first, second, log_odds, log_odds > -np.inf, shared=shared)
    is_best = np.isin(np.arange(len(pairs)), best)
    made, refused = (
        Decisions(log_odds[some], np.ones(some.sum()))
        for some in (is_best & (log_odds > cut), is_best & (log_odds <= cut))
    )
    return Outcome(
        pairs, log_odds, is_best & (log_odds > cut), evidence, correction, made, refused, first,
        is_best, calibrated.is_settled and (evidence.weights > 0).sum() > 1, calibrated.by_source,
    )  # fmt: skip
