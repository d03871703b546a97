"""Weave with labels that follow the weaker of two groupings, which it would not find alone."""

import numpy as np
import pytest
from scipy import sparse

import hashweave as hw
from hashweave.evaluation import Dataset, compare
from tests.planted import precision, rows_of

RNG = np.random.default_rng(0)
LOUD, QUIET = RNG.integers(6, size=800), RNG.integers(3, size=800)
VIEWS = {
    name: 3 * RNG.standard_normal((6, 24))[LOUD]
    + 0.8 * RNG.standard_normal((3, 24))[QUIET]
    + RNG.standard_normal((800, 24))
    for name in "ab"
}
TRAINING, UNSEEN = rows_of(VIEWS, slice(600)), rows_of(VIEWS, slice(600, None))


def weave(**options):
    return hw.Weave(32, n_anchors=100, random_state=0, **options)


def across(hasher, truth=QUIET):
    """Unseen rows' one view against their other."""
    codes = (hasher.encode({name: UNSEEN[name]}) for name in "ab")
    return precision(*codes, truth[600:], truth[600:], k=30)


def some_labels(count):
    return np.where(np.arange(600) < count, QUIET[:600], -1)


def test_labels_are_ignored_unless_asked_for():
    hasher = weave().fit(TRAINING, QUIET[:600])
    assert np.array_equal(hasher.encode(UNSEEN), weave().fit(TRAINING, "junk").encode(UNSEEN))
    assert across(hasher) < 0.6


@pytest.mark.parametrize("count", [60, 600])
def test_any_share_of_labels_teaches_every_view(count):
    assert across(weave(supervised=True).fit(TRAINING, some_labels(count))) > 0.8


def test_a_sample_keeps_the_few_labelled_rows():
    assert across(weave(supervised=True, max_rows=120).fit(TRAINING, some_labels(60))) > 0.75


def test_one_label_of_each_class_is_enough_and_none_is_named():
    labels = np.full(600, -1)
    labels[np.unique(LOUD, return_index=True)[1]] = np.arange(6)
    assert across(weave(supervised=True).fit(TRAINING, labels), LOUD) > 0.8
    with pytest.raises(hw.HashweaveError, match="No row with values has a label"):
        weave(supervised=True).fit(TRAINING, some_labels(0))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_row_may_have_several_tags(form):
    tags = np.hstack([np.eye(3)[QUIET], np.eye(2)[LOUD % 2]])[:600]
    tags[300:] = 0
    hasher = weave(supervised=True).fit(TRAINING, form(tags))
    assert across(hasher, 2 * QUIET + LOUD % 2) > 0.75


def test_labels_may_lie_on_rows_that_lack_a_view():
    labels = some_labels(200)
    assert across(weave(supervised=True).fit(TRAINING, labels, present={"a": labels < 0})) > 0.8


def test_more_classes_than_axes_still_bring_their_rows_together():
    rng, groups = np.random.default_rng(0), np.arange(900) // 3
    rows = rng.standard_normal((900, 24))
    rows[:, :8] = rng.standard_normal((300, 8))[groups] + 0.1 * rows[:, :8]
    plain, taught = (
        weave(supervised=wanted).fit(rows[:750], groups[:750]).encode(rows[750:])
        for wanted in (False, True)
    )
    found = [precision(codes, codes, groups[750:], groups[750:], k=3) for codes in (plain, taught)]
    assert found[1] > found[0] + 0.15


def test_compare_gives_labels_to_the_weave_that_asks_for_them():
    methods = [f"weave:n_anchors=100{more}" for more in ("", ":supervised=true", ":labels=true")]
    result = compare(Dataset(VIEWS, QUIET), methods, metrics="map", seeds=[0], references=False)
    plain, supervised, labelled = result.summary()["map"]
    assert supervised == labelled > plain + 0.3
