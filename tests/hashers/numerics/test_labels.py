import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import hashweave as hw
from hashweave.hashers.numerics.labels import draw_pairs, read_labels
from hashweave.views import as_views

TAGS = np.array([[1, 0], [0, 1], [0, 0], [1, 0], [0, 1]])


def sample(y, n_rows=5, most=100):
    labels = read_labels(y, as_views(np.ones((n_rows, 1))))
    return labels.sample(most, np.random.default_rng(0))


@pytest.mark.parametrize(
    "y",
    [
        [7, 0, -1, 7, 0],
        np.array([7, 0, np.nan, 7, 0], dtype=np.float32),
        np.array([[7], [0], [-1], [7], [0]]),
        ["a", "b", None, "a", "b"],
        ["a", "b", float("nan"), "a", "b"],
        ["a", "b", -1, "a", "b"],
        [True, False, None, True, False],
        pd.Series(["a", "b", None, "a", "b"], dtype="string", index=[4, 3, 2, 1, 0]),
        pd.Series([1, 2, None, 1, 2], dtype="Int64"),
        pd.Categorical(["a", "b", None, "a", "b"]),
        pl.Series(["a", "b", None, "a", "b"]),
        pl.Series([1, 2, None, 1, 2]),
        TAGS,
        TAGS.tolist(),
        TAGS > 0,
        2 * TAGS - 1,
        np.where(TAGS, 1, np.nan),
        pd.DataFrame(TAGS),
        sparse.csr_matrix(TAGS),
        sparse.dok_array(TAGS),
        {"similar": [(0, 3), (4, 1)]},
        {"similar": {(0, 3), (3, 0), (2, 2), (1, 4)}},
        {"similar": np.array([[0, 3], [1, 4]], dtype=np.uint8)},
    ],
)
def test_every_form_says_the_same(y):
    rows, similar = sample(y)
    assert rows.tolist() == [0, 1, 3, 4]
    assert np.array_equal(similar, np.tile(np.eye(2), (2, 2)))


def test_sharing_one_tag_is_enough_and_similarity_is_not_passed_on():
    expected = [[1, 1, 0], [1, 1, 1], [0, 1, 1]]
    assert sample([[1, 0], [1, 1], [0, 1]], 3)[1].tolist() == expected
    assert sample({"similar": [(0, 1), (1, 2)]}, 3)[1].tolist() == expected


def test_a_tag_that_all_rows_have_leaves_nothing_to_learn():
    with pytest.raises(hw.HashweaveError, match="no tag that all rows share"):
        sample(np.column_stack([TAGS, np.ones(5)]))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "needs labels"),
        ([0, 1, 0], "y has 3 rows, but X has 5"),
        ([0, 1, 2, 3, 4], "No two rows"),
        ([-1] * 5, "No two rows"),
        ([3, 3, 3, -1, 3], "at least two classes"),
        ([0, 0.5, 1, 0, 1], "0.5 in row 1"),
        ([["a"], ["a", "b"], [], ["b"], ["a"]], "a list in row 0"),
        ("label", "shape"),
        (np.array([[0, 3], [1, 4]]), "cannot hold 3"),
        ([["a", "b"]] * 5, "must hold numbers"),
        ({"pairs": [(0, 1)]}, "one key 'similar'"),
        ({"similar": [0, 1]}, "pairs of row numbers"),
        ({"similar": [(0, 1), (2,)]}, "pairs of row numbers"),
        ({"similar": [(0, 1), (2, 5)]}, "Pair 1 of y names row 5"),
        ({"similar": [(0, -1)]}, "Pair 0 of y names row -1"),
        ({"similar": [(1, 1)]}, "No two rows"),
        ({"similar": [(0, 1), (1, 2), (0, 2)]}, "nothing to tell apart"),
    ],
)
def test_bad_labels_are_named(y, message):
    with pytest.raises(hw.HashweaveError, match=message):
        sample(y)


def test_a_sample_keeps_small_groups_together():
    rows, similar = sample(np.arange(20_000) // 2, 20_000, most=200)
    assert len(set(rows)) == 200
    assert np.array_equal(similar, rows[:, None] // 2 == rows // 2)
    assert (similar.sum(axis=1) == 2).all()


def test_a_sample_has_similar_rows_however_rare_they_are():
    assert sample(np.maximum(np.arange(5000), 1), 5000, most=10)[1].sum() == 12


def test_a_sample_has_dissimilar_rows_however_rare_they_are():
    assert not sample(np.arange(5000) == 77, 5000, most=10)[1].all()


def test_drawn_pairs_are_what_they_claim():
    _, similar = sample(np.arange(30) % 3, 30)
    pairs = draw_pairs(similar, 200, np.random.default_rng(0))
    assert np.array_equal(pairs.similar, pairs.left % 3 == pairs.right % 3)
    assert pairs.similar.sum() == 200
    assert (pairs.left != pairs.right).all()


def test_a_damaged_matrix_of_labels_is_refused():
    tags = sparse.csc_array(np.eye(4)[np.arange(40) % 4])
    tags.indices[3] = 10**8
    with pytest.raises(hw.HashweaveError, match="y is a damaged sparse matrix"):
        hw.make_hasher("cca-itq", n_bits=2).fit(np.random.default_rng(0).random((40, 8)), tags)
