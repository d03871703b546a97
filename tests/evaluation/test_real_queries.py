"""The rows of a comparison whose queries keep their real values."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.metrics import average_precision_score

import hashweave as hw
from hashweave.evaluation import Dataset, compare

PIXELS, DIGITS = (part[:1000] for part in load_digits(return_X_y=True))
QUERIES, DATABASE = np.split(np.random.default_rng(0).permutation(1000), [100])


def compared(methods, bits=32, **views):
    return compare(
        Dataset({"x": PIXELS} | views, DIGITS),
        methods,
        bits=bits,
        seeds=[0],
        metrics="map",
        references=False,
    )


def mean_precision(scores):
    relevant = DIGITS[QUERIES, None] == DIGITS[DATABASE]
    return np.mean(list(map(average_precision_score, relevant, scores)))


def test_a_real_query_ranks_as_the_index_does():
    hasher = hw.make_hasher("itq", n_bits=32, random_state=0).fit(PIXELS[DATABASE])
    index = hw.HammingIndex(hasher.encode(PIXELS[DATABASE]))
    found = index.search_real(hasher.project(PIXELS[QUERIES]), len(index))
    expected = mean_precision(np.take_along_axis(found.scores, found.rows.argsort(), 1))
    binary, real = compared("itq,itq:query=real").summary()["map"]
    assert real == pytest.approx(expected, abs=2e-3)
    assert binary != pytest.approx(expected, abs=2e-3)


def test_pq_nears_exact_search_as_its_bits_grow():
    pytest.importorskip("faiss")
    exact = mean_precision(-cdist(PIXELS[QUERIES], PIXELS[DATABASE]))
    short, long = compared("pq", [8, 200]).summary()["map"]
    assert abs(long - exact) < 1e-3 < abs(short - exact)


@pytest.mark.parametrize(
    ("method", "options", "reason"),
    [
        ("smmh:query=real", {"x": PIXELS[:, :32], "y": PIXELS[:, 32:], "bits": 8}, "not the signs"),
        ("pq", {"bits": 12}, "whole bytes"),
        ("pq", {"x": sparse.csr_array(PIXELS)}, "dense views"),
    ],
)
def test_a_row_that_cannot_be_had_says_why(method, options, reason):
    pytest.importorskip("faiss")
    (failure,) = compared(method, **options).failures
    assert reason in failure
