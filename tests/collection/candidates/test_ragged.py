import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hashweave.collection.candidates.ragged import Candidates, merged, united

COSTS = st.sampled_from([-(2**31), -1, 0, 1, 2, 2**31 - 1])
ROWS = st.sampled_from([0, 1, 2, 3, 2**40, 2**40 + 1])
PAIRS = st.dictionaries(st.tuples(st.integers(0, 3), ROWS), st.tuples(COSTS, st.integers(0, 2)))


def candidates(triples):
    queries, costs, rows = np.array(sorted(triples), np.int64).reshape(-1, 3).T
    return Candidates(queries.astype(np.int32), rows, costs.astype(np.int32))


def listed(found):
    return list(zip(found.queries, found.costs, found.rows, strict=True))


@given(PAIRS, st.lists(st.integers(0, 7), min_size=4, max_size=4))
def test_merging_in_any_order_equals_sorting_everything(pairs, depths):
    parts = [
        [(q, cost, row) for (q, row), (cost, n) in pairs.items() if n == part] for part in range(3)
    ]
    everything = sorted(triple for part in parts for triple in part)
    expected = [
        t for q, depth in enumerate(depths) for t in [t for t in everything if t[0] == q][:depth]
    ]
    assert listed(merged(map(candidates, parts), np.array(depths))) == expected


@given(PAIRS)
def test_a_pair_that_two_generators_propose_counts_once(pairs):
    parts = [
        [(q, cost, row) for (q, row), (cost, n) in pairs.items() if n != part] for part in range(2)
    ]
    parts[1] = [(q, cost // 2, row) for q, cost, row in parts[1]]
    lowest = {(q, row): cost for q, cost, row in sorted([*parts[0], *parts[1]], reverse=True)}
    found = listed(united(list(map(candidates, parts))))
    assert found == [(q, cost, row) for (q, row), cost in sorted(lowest.items())]
