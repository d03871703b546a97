"""Removing rows from a vector index."""

import copy

import numpy as np
import pytest

import hashweave as hw
from hashweave.errors import InputError
from tests.index.vectors.reference import METRICS, assert_same, make_vectors, recall

QUERIES, VECTORS = np.split(make_vectors(6300), [300])
ROWS = np.arange(len(VECTORS))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("share", [0.1, 0.3, 0.9])
def test_the_rest_keep_their_numbers_and_their_recall(metric, share):
    """The rows go by region, so that whole partitions are emptied."""
    index = hw.VectorIndex(VECTORS[:5500], metric)
    index.add(VECTORS[5500:])
    kept = VECTORS[:, -1] > np.quantile(VECTORS[:, -1], share)
    index.remove(ROWS[~kept])
    assert (len(index), index.removed.tolist()) == (len(VECTORS), ROWS[~kept].tolist())
    for mask in (None, ROWS % 2 == 0):
        found, eligible = index.search(QUERIES, mask=mask), kept if mask is None else kept & mask
        assert eligible[found.rows].all()
        assert recall(found.rows, metric, QUERIES, VECTORS, eligible) >= 0.94
    assert_same(copy.copy(index).search(QUERIES, 9999), index.search(QUERIES, kept.sum()))


@pytest.mark.parametrize("keep", [True, False])
def test_removed_rows_stay_away_as_the_index_grows_and_empties(keep):
    index = hw.VectorIndex(VECTORS[:100], keep_vectors=keep)
    index.remove([3, 7, 7, 99])
    index.remove(3)
    index.remove([])
    assert index.search(VECTORS[3], mask=ROWS[:100] // 5 == 0).rows.shape == (1, 4)
    for end in (110, 150, 1000):
        index.add(VECTORS[len(index) : end])
        assert sorted(index.search(VECTORS[3], end).rows[0]) == sorted({*range(end)} - {3, 7, 99})
    index.remove({*range(1000)})
    index = copy.copy(index)
    assert index.search(QUERIES).rows.shape == (len(QUERIES), 0)
    index.add(VECTORS[:2])
    assert index.search(VECTORS[1]).rows.tolist() == [[1001, 1000]]
    assert "1,000 removed" in repr(index)


def test_a_saved_file_has_nothing_of_a_removed_row_and_the_version_that_it_needs(tmp_path):
    path, index = tmp_path / "index.hwv", hw.VectorIndex(VECTORS[:500])
    code = index._state.quantiser.encode(VECTORS[7:8])
    traces = [part.tobytes() for part in (VECTORS[7, :2], code["scale"], code["shift"])]
    index.save(path)
    assert (path.read_bytes()[16], [t in path.read_bytes() for t in traces]) == (1, [True] * 3)
    opened = hw.VectorIndex.open(path)
    opened.remove([7])
    opened.save(path)
    assert (path.read_bytes()[16], [t in path.read_bytes() for t in traces]) == (2, [False] * 3)
    opened = hw.VectorIndex.open(path)
    columns = opened._state.segments.columns()
    assert not (columns["planes"] & ~columns["held"][:, None]).any()
    assert opened.search(VECTORS[8], 1).rows.tolist() == [[8]]
    assert opened.removed.tolist() == [7]


@pytest.mark.parametrize(
    ("rows", "problem"),
    [([1, 20], "no row 20"), (-1, "no row -1"), ([True], "flatnonzero"), ([1.5], "float64")],
)
def test_a_wrong_row_removes_none(rows, problem):
    index = hw.VectorIndex(VECTORS[:20])
    with pytest.raises(InputError, match=problem):
        index.remove(rows)
    assert not len(index.removed)
