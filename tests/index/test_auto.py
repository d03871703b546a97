"""`auto` builds tables when they pay, and only then. Its choices come from counts, not clocks."""

import numpy as np
import pytest

from hashweave.index import HammingIndex
from tests.index.reference import assert_nearest, assert_within, by_tables, make_codes


@pytest.fixture(scope="module")
def codes():
    return np.random.default_rng(0).integers(256, size=(100_000, 16), dtype=np.uint8)


def test_a_few_queries_build_nothing(codes):
    index = HammingIndex(codes)
    size = index.nbytes
    for query in codes[:20]:
        index.within(query, 2)
    assert (index.nbytes, by_tables(index)) == (size, 0)


def test_many_single_queries_bring_tables(codes):
    index = HammingIndex(codes)
    size = index.nbytes
    for query in codes[:2000]:
        found = index.within(query, 2)
    assert by_tables(index) > 500
    assert index.nbytes > size
    assert_within(found, codes, codes[1999:2000], 2)


def test_one_long_batch_builds_them_for_itself(codes):
    index = HammingIndex(codes)
    assert np.array_equal(index.search(codes[:20_000], 1).rows[:, 0], np.arange(20_000))
    assert by_tables(index) > 19_000


def test_queries_under_a_wide_mask_bring_tables_too(codes):
    index, mask = HammingIndex(codes), np.arange(len(codes)) % 2 == 0
    for _ in range(3):
        found = index.within(codes[:1000], 2, mask)
    assert found.rows.tolist() == list(range(0, 1000, 2))
    assert by_tables(index) >= 1000


def test_no_tables_for_far_neighbors(codes):
    index = HammingIndex(codes)
    size = index.nbytes
    index.search(codes[:3000], 10)
    index.search(codes[:1], 10)
    assert index.nbytes == size


def test_no_tables_for_codes_that_crowd_into_few_buckets(codes):
    crowded = codes.copy()
    crowded[:, :8] = 0
    index = HammingIndex(crowded)
    size = index.nbytes
    index.within(crowded[:5000], 2)
    assert index.nbytes == size


def test_tables_are_set_aside_while_they_fail_and_then_taken_up_again(codes):
    index = HammingIndex(codes)
    index.search(codes[:20_000], 1)
    strangers = np.random.default_rng(1).integers(256, size=(300, 16), dtype=np.uint8)
    before = by_tables(index)
    found = index.search(strangers, 1)
    assert by_tables(index) == before
    assert_nearest(type(found)(found.rows[:5], found.distances[:5]), codes, strangers[:5], 1)
    index.search(codes[:300], 1)
    assert before + 200 < by_tables(index)


def test_added_rows_are_found_at_once_and_join_the_tables_later(codes):
    index = HammingIndex(codes[:60_000], method="mih")
    index.search(codes[0], 1)
    index.add(codes[60_000:])
    size = index.nbytes
    assert index.search(codes[-1], 1).rows.item() == 99_999
    assert index.nbytes == size
    index.search(codes[:10_000], 1)
    assert index.search(codes[-1], 1).rows.item() == 99_999
    assert index.nbytes > size


@pytest.mark.parametrize(("noise", "radius", "tables"), [(0.5, 20, 1), (0.5, 90, 0), (0.08, 20, 0)])
def test_pairs_use_tables_for_a_small_radius_among_spread_codes(noise, radius, tables):
    codes = make_codes(np.random.default_rng(0), 20_000, 256, n_centres=1, noise=noise)
    index = HammingIndex(codes)
    found, expected = index.pairs(radius), HammingIndex(codes, method="scan").pairs(radius)
    assert all(map(np.array_equal, found, expected))
    assert by_tables(index) == tables
