"""The arithmetic of linkage, against plain loops and planted answers."""

from itertools import combinations

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from hashweave.levels import MISSING, Compared
from hashweave.linkage.clustering import Rules, cluster
from hashweave.linkage.decoys import assigned
from hashweave.linkage.evidence import Evidence


def together(labels):
    return labels[:, None] == labels


def clustered(scores, n_rows, cut, rules=None, barred=None):
    first, second = np.array(list(combinations(range(n_rows), 2))).T
    sums = np.column_stack([scores, scores, scores, np.ones(len(scores))]).astype(np.float32)
    is_barred = np.zeros(len(scores), bool) if barred is None else barred
    start = np.arange(n_rows)
    return cluster(
        first,
        second,
        sums,
        lambda terms: terms.match[:, 0],
        cut,
        start,
        rules or Rules(),
        is_barred,
    ).labels


@pytest.mark.parametrize("seed", range(5))
def test_with_every_pair_it_is_average_linkage(seed):
    points = np.random.default_rng(seed).random((40, 2))
    gaps = np.array([np.linalg.norm(a - b) for a, b in combinations(points, 2)])
    expected = fcluster(linkage(gaps, "average"), 0.3, "distance")
    # So steep that the little which a cluster's size adds to its odds decides nothing.
    assert np.array_equal(together(clustered(1e5 * (0.3 - gaps), 40, 0)), together(expected))


def test_rules_and_bars_hold_for_whole_clusters():
    rng = np.random.default_rng(0)
    same, different = rng.integers(-1, 3, 30), rng.integers(-1, 6, 30)
    barred = rng.random(435) < 0.05
    labels = clustered(rng.uniform(1, 9, 435), 30, 0, Rules([same], [different]), barred)
    assert len(set(labels)) < 16
    for (a, b), is_barred in zip(combinations(range(30), 2), barred, strict=True):
        if labels[a] == labels[b]:
            assert not is_barred
            assert same[a] == same[b] or -1 in (same[a], same[b])
            assert different[a] != different[b] or different[a] == -1


def test_assignment_takes_the_best_pair_first():
    rng = np.random.default_rng(0)
    first, second, scores = (
        rng.integers(40, size=300),
        40 + rng.integers(30, size=300),
        rng.random(300),
    )
    taken, expected = set(), []
    for place in np.argsort(-scores):
        if not {first[place], second[place]} & taken:
            taken |= {first[place], second[place]}
            expected.append(place)
    assert sorted(assigned(first, second, scores, scores >= 0, shared=False)) == sorted(expected)


def test_the_levels_of_planted_matches_are_learned():
    rng, rates = np.random.default_rng(0), np.array([0.95, 0.9, 0.8, 0.7, 0.85, 0.9])

    def drawn(count, agreeing):
        levels = np.where(rng.random((count, 6)) < agreeing, 0, 7).astype(np.uint8)
        levels[rng.random((count, 6)) < 0.1] = MISSING
        return Compared(levels, (levels == 0).astype("f4"), np.full((count, 6), 0.01, "f4"))

    pairs = Compared.joined([drawn(3000, rates), drawn(20_000, 0.01)])
    model = Evidence.unfitted(np.ones(6), np.full(6, 0.01), drawn(50_000, 0.01), 1e7).fitted(
        pairs, 1e7
    )
    assert model.match[:, 0] == pytest.approx(rates, abs=0.03)
    assert model.shares[0] * 1e7 == pytest.approx(3000, rel=0.07)
    assert not model.terms(pairs).match[pairs.levels == MISSING].any()
