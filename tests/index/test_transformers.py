"""The pipeline steps, against scikit-learn's own neighbors on bits that NumPy unpacked."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.cluster import DBSCAN
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer
from sklearn.pipeline import make_pipeline

import hashweave as hw
from hashweave.errors import InputError

BITS = np.random.default_rng(0).integers(2, size=(200, 21), dtype=np.uint8)
BITS[1] = BITS[0]
CODES = np.packbits(BITS, axis=1)
X, Y = load_digits(return_X_y=True)


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize("queries", [slice(150), slice(150, None)])
def test_the_graph_is_scikit_learns_up_to_ties(mode, queries):
    ours = hw.HammingNeighbors(4, mode=mode).fit(CODES[:150]).transform(CODES[queries])
    reference = KNeighborsTransformer(n_neighbors=4, mode=mode, metric="hamming").fit(BITS[:150])
    theirs = reference.transform(BITS[queries])
    assert (ours.format, ours.shape, ours.dtype) == (theirs.format, theirs.shape, theirs.dtype)
    assert np.array_equal(ours.indptr, theirs.indptr)
    assert np.allclose(ours.data, theirs.data * (21 if mode == "distance" else 1))
    apart = (BITS[queries, None] != BITS[:150]).sum(axis=2)
    rows = np.repeat(np.arange(len(apart)), np.diff(ours.indptr))
    assert np.array_equal(apart[rows, ours.indices], apart[rows, theirs.indices])


def test_an_estimator_reads_the_graph_with_its_zeros():
    ours = make_pipeline(hw.HammingNeighbors(50), DBSCAN(3.5, min_samples=2, metric="precomputed"))
    theirs = DBSCAN(3.5 / 21, min_samples=2, metric="hamming").fit_predict(BITS)
    assert theirs[0] == theirs[1] >= 0
    assert np.array_equal(ours.fit_predict(CODES), theirs)


def test_bits_with_and_without_padding():
    assert np.array_equal(hw.BitUnpacker(21).fit_transform(CODES), BITS)
    assert np.array_equal(hw.BitUnpacker().fit_transform(CODES), np.pad(BITS, ((0, 0), (0, 3))))


@pytest.mark.parametrize(
    "steps",
    [
        (hw.BitUnpacker(), KNeighborsClassifier()),
        (hw.HammingNeighbors(), KNeighborsClassifier(metric="precomputed")),
    ],
    ids=["bits", "graph"],
)
def test_a_grid_search_beats_packed_bytes(steps):
    hasher = hw.ITQ(32, random_state=0)
    packed = make_pipeline(hasher, KNeighborsClassifier()).fit(X[:900], Y[:900])
    search = GridSearchCV(make_pipeline(hasher, *steps), {"itq__n_bits": [3, 32]}, cv=2)
    search = pickle.loads(pickle.dumps(search.fit(X[:900], Y[:900])))
    assert search.best_params_ == {"itq__n_bits": 32}
    assert search.score(X[900:], Y[900:]) > packed.score(X[900:], Y[900:]) + 0.05


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frames_pass_between_the_steps(library):
    plain = make_pipeline(hw.ITQ(12, random_state=0), hw.BitUnpacker(12))
    framed = clone(plain).set_output(transform=library)
    frame = framed.fit_transform(X)
    assert type(frame).__module__.startswith(library)
    names = [f"bitunpacker{bit}" for bit in range(12)]
    assert list(frame.columns) == list(framed.get_feature_names_out()) == names
    assert np.array_equal(frame, plain.fit_transform(X))
    graph = hw.HammingNeighbors().fit(framed[0].transform(X))
    assert len(graph.get_feature_names_out()) == len(X)


@pytest.mark.parametrize("step", [hw.BitUnpacker(), hw.HammingNeighbors()], ids=str)
def test_what_is_no_code_of_that_length_is_refused(step):
    with pytest.raises(NotFittedError):
        step.transform(CODES)
    with pytest.raises(InputError, match="must be packed uint8"):
        clone(step).fit(X)
    with pytest.raises(InputError, match="2 bytes a row"):
        clone(step).fit(CODES).transform(CODES[:, :2])


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_neighbors": 0}, "n_neighbors must be"),
        ({"n_neighbors": 200}, "needs 201 training rows"),
        ({"mode": "distances"}, "Did you mean 'distance'"),
    ],
)
def test_bad_parameters(parameters, message):
    with pytest.raises(InputError, match=message):
        hw.HammingNeighbors(**parameters).fit_transform(CODES)
