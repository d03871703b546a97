"""From judged pairs, answers and rules to clusters within one table, or to partners across two."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, logit

from hashweave.entities import copies
from hashweave.entities.cluster import Edges, cluster
from hashweave.entities.copies import RowPairs
from hashweave.entities.correction import Correction
from hashweave.entities.judged import JudgedPairs
from hashweave.entities.outcome import Decisions, LabelledRows, Outcome
from hashweave.entities.pairs import components, lower_first, paired_off, ranks_within
from hashweave.entities.rules import Constraints
from hashweave.entities.statistics import TableStatistics
from hashweave.views import Array, Mask

_STRANGERS = -10
"""A yes about a pair below these log odds joins its two rows, and not at once their clusters."""


def in_clusters(
    judged: JudgedPairs, answers: LabelledRows, rules: Constraints, cut: float
) -> tuple[Outcome, Array]:
    """The outcome, and for each row the lowest row of its cluster. `cut` is a probability."""
    judged, correction, pairs, log_odds, answered = _corrected(
        judged, answers, rules, copies.within
    )
    n_rows = len(judged.profile.originals)
    is_identical = np.equal(*judged.ends)[pairs.origins]
    is_certain = is_identical | rules.identify(pairs.first, pairs.second)
    is_plausible = log_odds[answered] > _STRANGERS
    log_odds[is_certain] = np.inf
    log_odds[~rules.allow(pairs.first, pairs.second)] = -np.inf
    log_odds[answered] = np.where(answers.same, np.inf, -np.inf)
    weights = _weights(pairs, is_identical, log_odds, n_rows)
    edges = Edges(pairs.first, pairs.second, weights, expit(log_odds))
    yes, no = (np.array(answers[:2])[:, own] for own in (answers.same, ~answers.same))
    bound = np.array([pairs.first, pairs.second])[:, is_certain]
    if yes.size:
        # A yes speaks for the clusters that its two rows would be in without it.
        unaided = cluster(edges, cut, rules, n_rows, joined=yes[:, :0], bound=bound, barred=no)[0]
        one, other = unaided[yes[:, is_plausible[answers.same]]]
        (rows,) = np.isin(unaided, np.r_[one[one != other], other[one != other]]).nonzero()
        bound = np.hstack([bound, [unaided[rows], rows]])
    labels, *made = cluster(edges, cut, rules, n_rows, joined=yes, bound=bound, barred=no)
    stakes, refused = _stakes(edges, labels, log_odds, pairs.origins)
    accepted = (labels[pairs.first] == labels[pairs.second]) & (log_odds > logit(cut))
    found = judged, correction, answers, rules, pairs, log_odds
    return Outcome(*found, accepted, stakes, Decisions(*made), refused), labels


def _weights(pairs: RowPairs, is_identical: Mask, log_odds: Array, n_rows: int) -> Array:
    """The pairs of identical rows count as one together, but for rows that have been parted."""
    shared = pairs.origins
    if (is_parted := is_identical & (log_odds < 0)).any():
        first, second, _ = pairs
        groups = components(
            first[is_identical & ~is_parted], second[is_identical & ~is_parted], n_rows
        )
        shared = np.unique(lower_first(groups[first], groups[second]), return_inverse=True)[1]
    return 1 / np.bincount(shared)[shared]


def _stakes(
    edges: Edges, labels: Array, log_odds: Array, origins: Array
) -> tuple[Array, Decisions]:
    """For how many pairs of rows each pair speaks, and the merges that were refused.

    The most typical pair between two clusters speaks for all there. Within one, each has a share.
    """
    sizes, (between, places) = np.bincount(labels), edges.between(labels)
    refused = Decisions(between.chance, sizes[between.first] * sizes[between.second])
    is_inside, own = places < 0, labels[edges.first]
    # Rounded, since two pairs are equally far from their mean.
    oddness = np.abs(edges.chance - np.append(between.chance, 0)[places]).round(3)
    is_barred = np.isin(places, places[log_odds == -np.inf])
    speaks = ~is_inside & ~is_barred & (ranks_within(places, -oddness) == 0)
    shares = (sizes * (sizes - 1) / 2)[own] / np.bincount(own, is_inside * edges.weight)[own].clip(
        1
    )
    shares *= is_inside & (np.diff(origins, prepend=-1) != 0)
    stakes = np.where(speaks, np.append(refused.stakes, 0)[places], shares)
    return stakes * np.isfinite(log_odds), refused


def in_partners(
    judged: JudgedPairs, answers: LabelledRows, rules: Constraints, cut: float, *, one_to_one: bool
) -> Outcome:
    """Each left row takes its likeliest right row. With `one_to_one`, no two take the same."""
    judged, correction, pairs, log_odds, answered = _corrected(
        judged, answers, rules, copies.across
    )
    right, left = pairs.first, pairs.second
    log_odds[rules.identify(right, left) & ~np.isin(left, answers.second[answers.same])] = np.inf
    log_odds[~rules.allow(right, left)] = -np.inf
    log_odds[answered] = np.where(answers.same, np.inf, -np.inf)
    # A left row has one partner at most, so rivals that tie share one chance between them.
    is_first = np.diff(pairs.origins * np.int64(len(left) + 1) + left, prepend=-1) != 0
    totals = np.bincount(left, expit(log_odds) * is_first)[left]
    is_rivalled = (totals > 1) & np.isfinite(log_odds)
    log_odds[is_rivalled] = logit(expit(log_odds[is_rivalled]) / totals[is_rivalled])
    (places,) = (log_odds > -np.inf).nonzero()
    if one_to_one:
        best = places[paired_off(right[places], left[places], log_odds[places])]
    else:
        best = places[ranks_within(left[places], log_odds[places]) == 0]
    is_best, is_likely = np.isin(np.arange(len(left)), best), log_odds > logit(cut)
    made, refused = (
        Decisions(expit(log_odds[some]), np.ones(some.sum()))
        for some in (is_best & is_likely, is_best & ~is_likely)
    )
    stakes = (is_best & np.isfinite(log_odds)).astype(float)
    found = judged, correction, answers, rules, pairs, log_odds
    return Outcome(*found, is_best & is_likely, stakes, made, refused)


def _corrected(
    judged: JudgedPairs,
    answers: LabelledRows,
    rules: Constraints,
    expand: Callable[[TableStatistics, Array, Array], RowPairs],
) -> tuple[JudgedPairs, Correction, RowPairs, Array, Array]:
    """The pairs of rows with their log odds as the answers correct them, and where those are."""
    profile = judged.profile
    pairs = expand(profile, *judged.ends)
    if rules.identifiers:
        judged, origins = judged.with_pairs(*(identified := rules.identified(profile.n_right)))
        pairs = pairs.including(*identified, origins)[0]
    judged, origins = judged.with_pairs(answers.first, answers.second)
    pairs, answered = pairs.including(answers.first, answers.second, origins)
    teaches = np.not_equal(*(rows[origins] for rows in judged.ends)) & _are_news(judged, answers)
    lessons = judged.found[origins[teaches]], answers.same[teaches]
    correction = Correction.fit(*lessons, profile.weights)
    return judged, correction, pairs, correction(judged.found)[pairs.origins], answered


def _are_news(judged: JudgedPairs, answers: LabelledRows) -> Mask:
    """All but the answers that repeat an earlier one, about one of its rows and the same clusters.

    To split a cluster or to join two takes an answer for every pair, but it is one judgement.
    """
    found = np.ones(len(answers.same), np.bool_)
    if len(found) < 2 or judged.profile.n_right:
        return found
    (first, second), originals = judged.ends, judged.profile.originals
    is_likely, seen = judged.found.log_odds() > 0, set[tuple[object, ...]]()
    groups = components(first[is_likely], second[is_likely], len(originals))[originals]
    for place, (one, other, same) in enumerate(zip(*answers, strict=True)):
        said = {(one, groups[other], same), (other, groups[one], same)}
        found[place] = seen.isdisjoint(said)
        seen |= said
    return found
