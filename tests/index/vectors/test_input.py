"""The forms that vectors come in, and the errors that name a bad one."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse

import hashweave as hw
from tests.index.vectors.reference import assert_same, make_vectors

VECTORS = make_vectors(300, 8).round(1).astype("f2").astype("f4")


def mapped(path, vectors):
    np.save(path, vectors)
    return np.load(path, mmap_mode="r")


@pytest.mark.parametrize(
    "form",
    [
        lambda _: VECTORS.tolist(),
        lambda _: VECTORS.astype("f2"),
        lambda _: np.asfortranarray(VECTORS, ">f8"),
        lambda _: pl.Series(VECTORS.tolist()),
        lambda _: iter(np.split(VECTORS, [0, 1, 200])),
        lambda path: mapped(path, VECTORS),
        lambda path: mapped(path, VECTORS.astype("f2")),
    ],
)
def test_every_form_gives_the_same_index(tmp_path, form):
    index = hw.VectorIndex(form(tmp_path / "vectors.npy"))
    assert_same(index.search(VECTORS.tolist()), hw.VectorIndex(VECTORS).search(VECTORS))


def test_an_array_is_copied_and_a_memory_map_is_not(tmp_path):
    array, on_disk = VECTORS.copy(), mapped(tmp_path / "vectors.npy", VECTORS)
    index = hw.VectorIndex(array, "l2")
    array[:] = 0
    assert not index.search(VECTORS, 1).scores.any()
    assert np.shares_memory(hw.VectorIndex(on_disk)._state.matrices[0], on_disk)


@pytest.mark.parametrize(
    ("value", "fault"),
    [
        (np.nan, "holds NaN"),
        (np.inf, "holds an infinity"),
        (0, "is all zeros"),
        (1e200, "is longer"),
    ],
)
def test_a_bad_vector_is_named_and_changes_nothing(value, fault):
    bad, index = VECTORS.astype("f8"), hw.VectorIndex(VECTORS)
    bad[207] = value
    with np.errstate(over="ignore"):
        forms = bad, bad.astype("f4") if value < 1e30 else bad
    for form in forms:
        for call in (hw.VectorIndex, index.add, lambda x: index.add(iter(np.split(x, 3)))):
            with pytest.raises(hw.HashweaveError, match=f"Row 207 of the vectors {fault}"):
                call(form)
        with pytest.raises(hw.HashweaveError, match=f"Row 207 of the queries {fault}"):
            index.search(form)
    assert len(index) == len(VECTORS)


@pytest.mark.parametrize("metric", ["ip", "l2"])
def test_zero_vectors_serve_the_other_metrics(metric):
    index = hw.VectorIndex([[0, 0], [3, 4], [-1, 0]], metric)
    expected = {"ip": [[0, 0, 0], [25, 0, -3]], "l2": [[0, 1, 5], [0, 5, 32**0.5]]}[metric]
    np.testing.assert_allclose(index.search([[0, 0], [3, 4]]).scores, expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda index: index.add(np.ones((2, 9))), "Row 0 of the vectors has 9 values.* is 8"),
        (lambda index: index.search(np.ones(7, "f4")), "Row 0 of the queries has 7 values"),
        (lambda index: index.add([[1] * 8, [1] * 7]), "Row 1 of the vectors has 7 values"),
        (lambda index: index.add([[1] * 8, None]), "Row 1 of the vectors is NoneType"),
        (lambda _: hw.VectorIndex(iter([VECTORS, np.ones((1, 3))])), "Row 300 of the vectors"),
        (lambda _: hw.VectorIndex(sparse.eye_array(3)), "dense matrix"),
        (lambda _: hw.VectorIndex([]), "To start an empty index"),
        (lambda _: hw.VectorIndex(VECTORS, "cosin"), "Did you mean 'cosine'"),
        (lambda index: index.search("words"), "matrix of numbers"),
        (lambda index: index.search(VECTORS, 0), "k "),
        (lambda index: index.search(VECTORS, candidates=0), "candidates"),
        (lambda index: index.search(VECTORS, mask=[True]), "mask has 1 values"),
        (lambda index: index.search(VECTORS, mask=np.arange(300)), "one boolean for each row"),
    ],
)
def test_mistakes_are_explained(call, message):
    with pytest.raises(hw.HashweaveError, match=message):
        call(hw.VectorIndex(VECTORS))
