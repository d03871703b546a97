"""The arithmetic of clusters and partners, against SciPy and plain loops."""

from collections import Counter
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from hashweave.entities import copies
from hashweave.entities.cluster import Edges, cluster
from hashweave.entities.pairs import highest, paired_off, ranks_within
from hashweave.entities.rules import Constraints

NONE = np.empty((2, 0), int)


def together(labels):
    return labels[:, None] == labels


def clustered(chances, n_rows, cut, rules=None, barred=NONE):
    first, second = np.array(list(combinations(range(n_rows), 2))).T
    edges = Edges(first, second, np.ones(len(first)), chances)
    return cluster(
        edges, cut, rules or Constraints(), n_rows, joined=NONE, bound=NONE, barred=barred
    )


@pytest.mark.parametrize("seed", range(5))
def test_with_every_pair_it_is_average_linkage(seed):
    points = np.random.default_rng(seed).random((40, 2))
    gaps = np.array([np.linalg.norm(a - b) for a, b in combinations(points, 2)]) / 2
    expected = fcluster(linkage(gaps, "average"), 0.15, "distance")
    found = clustered(1 - gaps, 40, 0.85)
    assert np.array_equal(together(found.labels), together(expected))
    is_inside = together(expected)[np.triu_indices(40, 1)]
    assert found.chances @ found.stakes == pytest.approx((1 - gaps)[is_inside].sum())


def test_one_stray_pair_does_not_join_two_clusters():
    pairs = [*combinations(range(5), 2), *combinations(range(5, 10), 2), (4, 5)]
    edges = Edges(*np.transpose(pairs), np.ones(21), np.r_[[0.99] * 20, 0.9])
    labels = cluster(edges, 0.5, Constraints(), 10, joined=NONE, bound=NONE, barred=NONE).labels
    assert labels.tolist() == [0] * 5 + [5] * 5


def test_rules_and_bars_hold_for_whole_clusters():
    rng = np.random.default_rng(0)
    same, different = rng.integers(-1, 3, 30), rng.integers(-1, 6, 30)
    barred = [pair for pair in combinations(range(30), 2) if rng.random() < 0.05]
    rules = Constraints([same], [different])
    labels = clustered(rng.uniform(0.6, 1, 435), 30, 0.5, rules, np.transpose(barred)).labels
    assert len(set(labels)) < 16
    for a, b in combinations(range(30), 2):
        if labels[a] == labels[b]:
            assert (a, b) not in barred
            assert same[a] == same[b] or -1 in (same[a], same[b])
            assert different[a] != different[b] or different[a] == -1


def test_assignment_takes_the_best_pair_first():
    rng = np.random.default_rng(0)
    first, second, scores = rng.integers(40, size=300), rng.integers(40, 70, 300), rng.random(300)
    taken, expected = set(), []
    for place in np.argsort(-scores):
        if not {first[place], second[place]} & taken:
            taken |= {first[place], second[place]}
            expected.append(place)
    assert sorted(paired_off(first, second, scores)) == sorted(expected)


def test_the_highest_scores_of_each_row_count_ties_one_by_one():
    rng = np.random.default_rng(0)
    (first, second), scores = rng.integers(30, size=(2, 60)), rng.integers(1, 5, 60).astype("f4")
    own = [scores[(first == row) != (second == row)] for row in range(31)]
    expected = [[*sorted(some, reverse=True), 0, 0, 0][:3] for some in own]
    assert highest(first, second, scores, 31, 3, 0).tolist() == expected


def test_ranks_within_groups_keep_ties_in_their_order():
    rng = np.random.default_rng(0)
    groups, scores = rng.integers(-1, 9, 200), rng.integers(5, size=200)
    expected = [
        ((groups == group) & ((scores > score) | ((scores == score) & (np.arange(200) < at)))).sum()
        for at, (group, score) in enumerate(zip(groups, scores, strict=True))
    ]
    assert ranks_within(groups, scores).tolist() == expected


def test_a_pair_of_originals_stands_for_their_copies():
    originals = np.array([0, 1, 0, 3, 0, 1])
    profile = SimpleNamespace(originals=originals, n_copies=np.bincount(originals, minlength=6))
    judged = [(0, 0), (1, 1), (0, 1), (1, 3)]
    first, second = np.transpose(judged)
    found = copies.within(profile, first, second)
    expected = [
        (a, b, judged.index(pair))
        for a, b in combinations(range(6), 2)
        if (pair := tuple(sorted(originals[[a, b]]))) in judged
    ]
    assert Counter(zip(*found, strict=True)) == Counter(expected)
