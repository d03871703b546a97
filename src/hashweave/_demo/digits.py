"""scikit-learn's handwritten digits, described in three ways and searched by short codes."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from sklearn.datasets import load_digits

from hashweave.evaluation import Dataset, compare
from hashweave.hashers import make_hasher
from hashweave.index import HammingIndex
from hashweave.views import Array

_BITS = 32
_SHADES = np.array(list(" .+#"))


def scenes() -> Iterator[tuple[str, pl.DataFrame | str]]:
    """A query's neighbors as pictures, then the precision of several methods."""
    digits = load_digits()
    views = _describe(digits.images)
    known = {name: view[:-1] for name, view in views.items()}
    hasher = make_hasher("weave", n_bits=_BITS, random_state=0).fit(known)
    index = HammingIndex(hasher.encode(known))
    found = index.search(hasher.encode({"profiles": views["profiles"][-1:]}), k=6)
    captions = ["query", *(f"{distance} bits" for distance in found.distances[0])]
    yield (
        f"{len(digits.images):,} handwritten digits, {_BITS} bits each, learned unlabelled from "
        f"{', '.join(views)}.\nAn unseen digit, known by its profiles alone, and its neighbors:",
        _draw(digits.images[[-1, *found.rows[0]]], captions),
    )

    methods = ["weave", "chmis-aw", "itq", "lsh"]
    scores = compare(Dataset(views, digits.target), methods, bits=_BITS, seeds=[0]).summary()
    yield (
        "The share of the nearest 100 that show the query's digit, over held-back queries:",
        scores.select("method", "bits", "precision@100"),
    )


def _describe(images: Array) -> dict[str, Array]:
    edges = [np.abs(np.diff(images, axis=axis)).reshape(len(images), -1) for axis in (1, 2)]
    return {
        "pixels": images.reshape(len(images), -1),
        "edges": np.hstack(edges),
        "profiles": np.hstack([images.sum(axis=1), images.sum(axis=2)]),
    }


def _draw(images: Array, captions: list[str]) -> str:
    shades = _SHADES[np.minimum(images // 4, 3).astype(int)]
    lines = [["".join(row) for row in rows] for rows in shades.transpose(1, 0, 2)]
    return "\n".join("  ".join(f"{cell:^8}" for cell in line) for line in [*lines, captions])
