"""What every registered method promises."""

import pickle
from contextlib import suppress

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import hashweave as hw
from tests.planted import clusters, precision, rows_of

NEED_TWO_VIEWS = {"cca", "cmfh", "cvss", "dlfh", "smmh", "srbm", "ldrbm", "tdrbm"}

ALL_VIEWS, ALL_LABELS = clusters(300)
VIEWS, LABELS = rows_of(ALL_VIEWS, slice(240)), ALL_LABELS[:240]
UNSEEN, UNSEEN_LABELS = rows_of(ALL_VIEWS, slice(240, None)), ALL_LABELS[240:]


def new(method, n_bits=12, random_state=0):
    return hw.make_hasher(method, n_bits=n_bits, random_state=random_state)


def needed(hasher, labels=LABELS):
    return labels if hasher.supervision == "required" else None


def fit(method, views=VIEWS, labels=LABELS, present=None, **parameters):
    hasher = new(method, **parameters)
    return hasher.fit(views, needed(hasher, labels), present=present)


def beats_chance(hasher, present=None):
    """Chance is a quarter. The weakest honest methods, with 12 random bits, reach about 0.4."""
    database = hasher.encode(VIEWS, present=present)
    return precision(hasher.encode(UNSEEN), database, UNSEEN_LABELS, LABELS) > 0.33


@pytest.fixture(scope="module", params=hw.list_methods())
def method(request):
    return request.param


@pytest.fixture(scope="module")
def fitted(method):
    return fit(method)


def test_finds_planted_classes(fitted):
    assert beats_chance(fitted)


def test_codes_are_packed_and_padded_with_zeros(fitted):
    codes = fitted.encode(UNSEEN)
    assert (codes.dtype, codes.shape) == (np.uint8, (60, 2))
    assert not (codes[:, 1] & 0x0F).any()
    assert np.array_equal(fitted.transform(UNSEEN), codes)
    assert fitted.project(UNSEEN).dtype == np.float32
    assert fitted.encode(rows_of(UNSEEN, slice(0))).shape == (0, 2)


def test_a_clone_in_a_pipeline_gives_the_same_codes_whatever_the_order_of_views(fitted):
    pipeline = make_pipeline("passthrough", clone(fitted))
    codes = pipeline.fit_transform(dict(reversed(VIEWS.items())), needed(fitted))
    assert np.array_equal(codes, fitted.encode(VIEWS))
    assert np.array_equal(pipeline.transform(UNSEEN), fitted.encode(UNSEEN))


def test_a_saved_model_encodes_alike(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    encoder = hw.load(tmp_path / "model")
    assert encoder.n_bits == 12
    for views in (UNSEEN, {"shape": UNSEEN["shape"]}):
        assert np.array_equal(encoder.encode(views), fitted.encode(views))
        assert np.allclose(encoder.project(views), fitted.project(views), atol=1e-6)


def test_a_fitted_hasher_can_be_sent_to_a_worker(fitted):
    codes = fitted.encode({"colour": UNSEEN["colour"]})
    sent = pickle.loads(pickle.dumps(fitted))
    assert np.array_equal(sent.encode({"colour": UNSEEN["colour"]}), codes)


def test_a_hasher_pickled_before_it_had_a_parameter_gets_the_default():
    hasher = hw.MDSH(12, sigma=2.0)
    del hasher.min_weight
    assert pickle.loads(pickle.dumps(hasher)).get_params() == hw.MDSH(12, sigma=2.0).get_params()


def test_a_row_alone_gets_its_code_in_the_batch(fitted):
    alone = [fitted.encode(rows_of(VIEWS, [row])) for row in range(0, 240, 4)]
    assert np.array_equal(np.vstack(alone), fitted.encode(VIEWS)[::4])


def test_sparse_and_dense_forms_of_a_row_get_one_code(fitted):
    swapped = {name: sparse.coo_matrix(matrix) for name, matrix in UNSEEN.items()}
    swapped["words"] = UNSEEN["words"].toarray()
    assert np.array_equal(fitted.encode(swapped), fitted.encode(UNSEEN))


def test_a_view_left_out_is_a_view_marked_missing(fitted):
    has = np.arange(60) % 2 == 0
    hidden = {**UNSEEN, "shape": np.where(has[:, None], UNSEEN["shape"], np.nan)}
    codes = fitted.encode(hidden, present={"shape": has})
    without = fitted.encode({name: UNSEEN[name] for name in ("colour", "words")})
    assert np.array_equal(codes, np.where(has[:, None], fitted.encode(UNSEEN), without))


def test_an_empty_sparse_row_carries_no_evidence(fitted):
    empty, colour = sparse.csr_array((60, 60)), {"colour": UNSEEN["colour"]}
    assert np.array_equal(fitted.encode({**colour, "words": empty}), fitted.encode(colour))
    assert len(np.unique(fitted.encode({"words": empty}), axis=0)) == 1


def test_learns_from_untidy_data(method):
    """Missing views, empty rows, a constant column and 40 copies of one row, all at once."""
    rows = np.r_[np.arange(240), np.zeros(40, int)]
    views = rows_of(VIEWS, rows)
    views["colour"][:, 3] = 7.0
    views["words"] = sparse.diags_array((rows % 9 != 4).astype(float)) @ views["words"]
    present = {"colour": rows % 9 != 4, "shape": rows % 3 != 1}
    views["shape"][~present["shape"]] = np.nan
    before = {name: matrix.copy() for name, matrix in views.items()}

    hasher = fit(method, views, LABELS[rows], present)

    assert len(np.unique(hasher.encode(views, present=present)[240:], axis=0)) == 1
    assert beats_chance(hasher)
    assert np.array_equal(views["shape"], before["shape"], equal_nan=True)
    assert (views["words"] != before["words"]).nnz == 0


@pytest.mark.parametrize("name", ["shape", "words"])
def test_learns_from_a_lone_matrix_or_says_why_not(method, name):
    if method in NEED_TWO_VIEWS or (method, name) == ("minhash", "shape"):
        with pytest.raises(hw.HashweaveError, match=r"two or more|no zeros"):
            fit(method, VIEWS[name])
        return
    hasher = fit(method, VIEWS[name])
    codes = hasher.encode(VIEWS[name])
    assert len(np.unique(codes, axis=0)) > 1
    assert np.array_equal(hasher.encode(VIEWS[name][:1]), codes[:1])


@pytest.mark.parametrize(("n_rows", "width"), [(2, 8), (5, 8), (60, 5), (40, 1)])
def test_small_input_works_or_is_refused_in_plain_words(method, n_rows, width):
    views = {name: VIEWS[name][:n_rows, :width] for name in ("colour", "shape")}
    with suppress(hw.HashweaveError):
        assert fit(method, views, LABELS[:n_rows], n_bits=32).encode(views).shape == (n_rows, 4)


def test_identical_rows_work_or_are_refused_in_plain_words(method):
    views = rows_of(VIEWS, np.zeros(40, int))
    with suppress(hw.HashweaveError):
        assert len(np.unique(fit(method, views, LABELS[:40]).encode(views), axis=0)) == 1


def test_bad_calls_are_named(method, fitted):
    with pytest.raises(NotFittedError):
        new(method).encode(VIEWS)
    with pytest.raises(hw.HashweaveError, match="n_bits"):
        fit(method, n_bits=0)
    with pytest.raises(hw.HashweaveError, match="Too few rows"):
        fit(method, rows_of(VIEWS, [0]), LABELS[:1])
    with pytest.raises(hw.HashweaveError, match=r"'color'.*Did you mean 'colour'.*'words'"):
        fitted.encode({"color": VIEWS["colour"]})
    with pytest.raises(hw.HashweaveError, match="Row 7 has no view"):
        fitted.encode(VIEWS, present=dict.fromkeys(VIEWS, np.arange(240) != 7))
