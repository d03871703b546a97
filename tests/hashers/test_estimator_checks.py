"""scikit-learn's own checks, on every method. None is expected to fail.

The checks feed one matrix of reals, which some methods refuse by design. Those are checked through
a subclass that makes their kind of input of it.
"""

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import SkipTestWarning
from sklearn.utils import estimator_checks, get_tags

import hashweave as hw
from hashweave.views import to_dense

QUICK = {"n_iter": 2, "n_pairs": 200, "pretrain_epochs": 1, "finetune_epochs": 1, "svm_rounds": 1}


class FedTwice:
    """A method that relates views needs two, so it is fitted on the matrix and its twin."""

    def fit(self, X, y=None, *, present=None):
        super().fit({"X": X, "twin": X}, y)
        self.n_features_in_ //= 2
        return self

    def encode(self, X, *, present=None):
        return super().encode({"X": X})

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = True
        return tags


class FedClasses(FedTwice):
    """TDRBM also predicts."""

    def predict(self, X, *, present=None):
        return super().predict({"X": X})


class FedSets:
    """MinHash refuses rows with no zeros, which are all one set, so it is shown a zero."""

    def _learn(self, data, rng):
        return super()._learn(sparse.csr_array(np.triu(to_dense(data))), rng)


def checkable(method):
    kind = type(hw.make_hasher(method))
    if kind is hw.MinHash or not get_tags(kind()).input_tags.two_d_array:
        name = f"Fed{kind.__name__}"
        feeding = {hw.MinHash: FedSets, hw.TDRBM: FedClasses}.get(kind, FedTwice)
        # One check pickles it, by this name.
        kind = globals()[name] = type(name, (feeding, kind), {"__module__": __name__})
    # Some methods give at most a bit a column, and one check has a single column.
    hasher = kind(n_bits=1 if "a column a bit" in kind._needs else 2, random_state=0)
    return hasher.set_params(**{key: QUICK[key] for key in QUICK.keys() & hasher.get_params()})


HASHERS = [checkable(method) for method in hw.list_methods()]


@estimator_checks.parametrize_with_checks(HASHERS)
def test_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "hasher", [hw.ITQ(12, random_state=0), hw.KSH(12, random_state=0)], ids=str
)
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
        estimator_checks.check_global_output_transform_pandas,
    ],
)
def test_names_and_frames(hasher, check):
    check(type(hasher).__name__, hasher)


def test_a_method_that_relates_views_declares_that_one_matrix_will_not_do():
    with pytest.warns(SkipTestWarning, match="Can't test estimator CCA"):
        estimator_checks.check_estimator(hw.CCA())
