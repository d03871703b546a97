import numpy as np
from scipy import sparse

from hashweave.encoder.steps.counts import WordCounts
from hashweave.hashers.deep import examples as examples_module
from hashweave.hashers.deep.examples import Examples, augment


def test_two_views_are_augmented_as_in_the_thesis():
    presence = np.array([[True, True], [True, False], [False, True]])
    rows, shown = augment(presence, np.random.default_rng(0))
    copies = sorted(zip(rows.tolist(), shown.astype(int).tolist(), strict=True))
    assert copies == [(0, [0, 1]), (0, [1, 0]), (0, [1, 1]), (1, [1, 0]), (2, [0, 1])]


def test_every_subset_of_the_views_that_a_row_has_turns_up_and_no_other():
    presence = np.tile([True, False, True, True, True], (200, 1))
    rows, shown = augment(presence, np.random.default_rng(0))
    assert len(rows) == 600
    assert shown.any(axis=1).all()
    assert not shown[:, 1].any()
    assert len(np.unique(shown, axis=0)) == 15


def test_an_epoch_reads_every_row_once_and_only_a_block_at_a_time(monkeypatch):
    monkeypatch.setattr(examples_module, "batch_size", lambda row_bytes: 64_000 // row_bytes)
    data, reads = sparse.diags_array(np.arange(1.0, 106)).tocsr(), []

    def read(rows):
        reads.append(len(rows))
        return data[rows]

    examples = Examples(read, (105,), np.ones((105, 1), bool), np.arange(105))
    batches = list(examples.batches(10, np.random.default_rng(0)))

    assert reads == [30, 30, 30, 15]
    rows = np.concatenate([batch.rows for batch in batches])
    assert sorted(rows) == list(range(105))
    assert np.array_equal(np.vstack([batch.values for batch in batches]), data[rows].toarray())


def test_word_counts_are_damped_and_share_out_one_length():
    counts = np.array([[9.0, 7, 1], [0, 5, 0], [-4, 0, 25]])
    for form in (counts, sparse.csr_array(counts)):
        result = WordCounts(np.array([0, 2]), 8.0)(form)
        assert np.allclose(result.toarray(), [[6, 2], [0, 0], [0, 8]])
