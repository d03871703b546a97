"""The native core against NumPy, on sources of every shape."""

import numpy as np
import pytest
from scipy import sparse

from hashweave.encoder.steps.hashed import HashedSigns
from hashweave.features.featurised import Featurised
from hashweave.features.kinds import featuriser_class
from hashweave.features.sources import Source, fit_features

N_ROWS = 700


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdefgh"), rng.integers(2, 8))) for _ in range(200)]
    makers = {
        "short text": lambda: " ".join(rng.choice(words, 3)),
        "long text": lambda: " ".join(rng.choice(words, 60)),
        "code": lambda: f"ab-{rng.integers(9999)}",
        "category": lambda: words[rng.integers(5)],
        "tags": lambda: list(rng.choice(words[:20], 3)),
        "number": lambda: float(rng.normal()),
        "date": lambda: f"20{rng.integers(10, 20)}-0{rng.integers(1, 9)}-15",
        "vector": lambda: rng.normal(size=12).astype("<f4").tobytes(),
    }
    values = {
        kind: [make() if rng.random() < 0.7 else None for _ in range(N_ROWS)]
        for kind, make in makers.items()
    }
    sources = [Source(kind, (kind,), featuriser_class(kind)()) for kind in makers]
    return Featurised(fit_features(sources, values, N_ROWS), values, N_ROWS)


def test_the_same_views_are_present(rows):
    assert np.array_equal(rows.present, rows.vectors(rows.features).present)


def test_products_and_lengths_equal_those_of_the_matrices(rows):
    owners, places = np.random.default_rng(1).integers(N_ROWS, size=(2, 3000))
    matrix, energy = rows.vectors(rows.features).matrix, rows.vectors(rows.features).energy
    (products,), (lengths,) = rows.compare(rows, owners, places)
    held = (energy[places] * (energy[owners] > 0)).sum(axis=1)
    # NumPy lets the hashed columns of two sources collide, which is rare.
    assert (
        np.isclose(products, matrix[owners].multiply(matrix[places]).sum(axis=1), atol=1e-5).mean()
        > 0.99
    )
    assert np.allclose(lengths, np.sqrt(energy[owners].sum(axis=1) * held), atol=1e-5)
    by_source = [
        rows.compare(rows, owners, places, None, one.name)[0][0] for one in rows.features.sources
    ]
    assert np.allclose(sum(by_source), products, atol=1e-5)


@pytest.mark.parametrize("n_bits", [1, 77, 256, 600])
def test_projections_equal_the_encoder_s(rows, n_bits):
    tail = np.random.default_rng(2).normal(size=(len(rows.features.views), n_bits)).astype("f4")
    flagged = sparse.hstack(
        [rows.vectors(rows.features).matrix, sparse.csr_array(rows.present.astype("f4"))]
    )
    expected = HashedSigns(5, tail)(flagged)
    # Entries are rounded to a 4,096th of the row's length, and a few fall the other way.
    errors = np.abs(rows.compiled.projections(5, tail, n_bits) - expected)
    assert np.median(errors) < 1e-6
    assert errors.max() < 0.05


def test_a_row_is_projected_alike_in_any_batch(rows):
    tail = np.zeros((len(rows.features.views), 64), np.float32)
    pieces = [piece.compiled.projections(0, tail, 64) for piece in rows.pieces(33)]
    assert np.array_equal(np.vstack(pieces), rows.compiled.projections(0, tail, 64))
