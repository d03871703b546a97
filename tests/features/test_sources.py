import numpy as np
import pytest

from hashweave.features.kinds.category import Category
from hashweave.features.kinds.code import Code
from hashweave.features.kinds.date import Date
from hashweave.features.kinds.number import Number
from hashweave.features.kinds.tags import Tags, split_tags
from hashweave.features.kinds.vector import Vector
from hashweave.features.sources import Features, Source, fit_features


def fitted(**columns):
    sources = [Source(name, (name,), kind()) for name, (kind, _) in columns.items()]
    values = {name: column for name, (_, column) in columns.items()}
    return fit_features(sources, values, len(next(iter(values.values())))), values


def test_a_weight_is_squared_coverage_times_a_power_of_the_log_of_one_over_mean_squared_cosine():
    features, _ = fitted(
        two=(Category, [row % 2 for row in range(800)]),
        eight=(Category, [row % 8 for row in range(800)]),
        half=(Category, [row % 8 if row < 400 else None for row in range(800)]),
    )
    expected = np.log([2, 8, 8]) ** 1.3 * [1, 1, 1 / 4]
    assert features.weights == pytest.approx(expected / expected.mean(), rel=0.02)


def test_numbers_grow_less_alike_with_their_distance_in_rank():
    features, _ = fitted(size=(Number, [1.05**row for row in range(400)]))
    asked = [1.05**row for row in (200, 201, 210, 240, 330)] + [None, "text", 1e300]
    vectors = features.transform({"size": asked}, len(asked))
    cosines = (vectors.matrix @ vectors.matrix.T).toarray()[0]
    assert (np.diff(cosines[:5]) < 0).all()
    assert cosines[[0, 4]] == pytest.approx([1, 0])
    assert vectors.present[:, 0].tolist() == [True] * 5 + [False, False, True]


def test_a_date_is_read_alike_alone_and_among_many():
    texts = ["2024-01-31", "1900-01-01", "9999-12-31", "2024-13-45", "31/01/2024", "2024-01", None]
    texts += ["2024-01-31T10:00:00", " 2024-01-31", "2024-01-3x", "\uff12024-01-31", ""]
    kind = Date(missing=["1900-01-01"])
    alone = np.concatenate([kind.comparable([text]) for text in texts])
    np.testing.assert_array_equal(kind.comparable(texts * 10), np.tile(alone, (10, 1)))
    spelt = [row.strip() for row in kind.spelling(texts[:5]).folded.split("\0")]
    assert spelt == ["20240131", "", "", "20241345", "20240131", ""]


@pytest.mark.parametrize("digits", ["0171234567", "00042", "1111111", "0123456789", "44171234567"])
def test_a_code_of_bare_digits_is_spelt_as_one_with_marks(digits):
    kind = Code().fit(["0171234567", "0179876543"])
    assert kind.words([digits]).folded == kind.words([f"{digits[:3]}-{digits[3:]}"]).folded


def test_tags_are_a_set_however_they_are_written():
    for written in [
        "Red, dark blue",
        "dark blue|red",
        "['red', 'Dark Blue']",
        ["RED", "dark blue"],
    ]:
        assert sorted(split_tags(written)) == ["dark blue", "red"]


def test_saved_features_give_the_same_vectors():
    rng = np.random.default_rng(0)
    features, values = fitted(
        tags=(Tags, [rng.choice(list("abcdef"), 2).tolist() for _ in range(30)]),
        size=(Number, rng.random(30).tolist()),
        place=(Vector, [rng.random(4, np.float32).tobytes() for _ in range(30)]),
    )
    loaded = Features.from_bytes(features.to_bytes())
    assert (loaded.transform(values, 30).matrix != features.transform(values, 30).matrix).nnz == 0
