"""No method takes rounding for signal, or loses signal in rounding."""

from contextlib import suppress

import numpy as np
import pytest
from scipy import sparse

import hashweave as hw
from tests.planted import clusters, hamming, precision, rows_of

VIEWS, LABELS = clusters(96)
COLOUR = VIEWS["colour"]
ONE_BUT_FOR_ROUNDING = 1 + np.random.default_rng(0).integers(-2, 3, (96, 20)) * 2.0**-52
NEED_TWO_VIEWS = {"cca", "cmfh", "cvss", "dlfh", "smmh", "srbm", "ldrbm", "tdrbm"}
QUICK = {"n_iter": 5, "n_pairs": 1000, "pretrain_epochs": 3, "finetune_epochs": 2}
METHODS = [*sorted(set(hw.list_methods()) - {"minhash"}), "weave:neighbors", "weave:both"]

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.parametrize("method", METHODS)]


def fitted(method, data):
    """A fitted hasher, and the views that it was fitted on."""
    name, _, goal = method.partition(":")
    hasher = hw.make_hasher(name, n_bits=9, random_state=0, **({"goal": goal} if goal else {}))
    hasher.set_params(**{key: QUICK[key] for key in QUICK.keys() & hasher.get_params()})
    views = {"a": data, "b": data[:, ::-1]} if name in NEED_TWO_VIEWS else {"a": data}
    return hasher.fit(views, LABELS if hasher.supervision == "required" else None), views


def codes_of(method, data):
    hasher, views = fitted(method, data)
    return hasher.encode(views)


def share_of_classes(method, data):
    codes = codes_of(method, data)
    return precision(codes, codes, LABELS, LABELS)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_no_bit_of_equal_rows_rests_on_rounding(method, form, offset):
    """Whether rounding differs from row to row depends on the CPU, but its size does not."""
    data = form(COLOUR[[0] * 96] + offset)
    if method in {"agh", "boost-ssc", "cvss", "dsh", "spec"}:
        with pytest.raises(hw.HashweaveError, match=r"rows that differ|varies|one bit a column"):
            fitted(method, data)
        return
    hasher, views = fitted(method, data)
    values = np.abs(hasher.project(views))
    assert ((values == 0) | (values > 1e-14 * (100 + offset))).all()
    codes = np.vstack([hasher.encode(views), hasher.encode(rows_of(views, [0]))])
    assert len(np.unique(codes, axis=0)) == 1


@pytest.mark.parametrize("offset", [0, 1e9, 1e13])
def test_a_row_of_few_dimensions_gets_one_code_alone_and_in_a_batch(method, offset):
    for data in (COLOUR[LABELS % 2], np.outer(np.arange(96), COLOUR[0]), COLOUR[:, :3]):
        with suppress(hw.HashweaveError):
            hasher, views = fitted(method, data + offset)
            alone = [hasher.encode(rows_of(views, [row])) for row in range(0, 96, 5)]
            assert np.array_equal(np.vstack(alone), hasher.encode(views)[::5])


@pytest.mark.parametrize("size", [1, 1e18])
def test_columns_that_vary_only_by_rounding_count_as_constant(method, size):
    shaky = codes_of(method, np.hstack([COLOUR, size * ONE_BUT_FOR_ROUNDING]))
    still = codes_of(method, np.hstack([COLOUR, np.zeros((96, 20))]))
    assert np.array_equal(hamming(shaky, shaky), hamming(still, still))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_large_constant_column_does_not_hide_the_classes(method, form):
    data = form(np.column_stack([COLOUR - 5, np.full(96, 1e18 / 3)]))
    assert share_of_classes(method, data) > 0.45  # 0.25 by chance


@pytest.mark.parametrize("unit", [1e-200, 1e-50, 1e50, 1e200])
def test_an_extreme_unit_does_not_hide_the_classes(method, unit):
    assert share_of_classes(method, COLOUR * unit) > 0.45
