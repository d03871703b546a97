"""For each source that is an embedding, a code of a bit a dimension, as in `VectorIndex`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hashweave._system.formats import pack_arrays, read_fields, unpack_arrays
from hashweave.features.base import CROWD
from hashweave.features.featurised import Featurised
from hashweave.features.sources import Features
from hashweave.index.vectors.quantiser import MAX_WIDTH, VectorQuantiser, sample_size
from hashweave.views import Array, Mask

_ARRAYS = ("origin", "shuffles", "centres")
_MOST_VALUES = 20_000_000


@dataclass(frozen=True, eq=False)
class Quantisers:
    by_source: dict[str, VectorQuantiser]

    @classmethod
    def fit(cls, sample: Featurised) -> "Quantisers | None":
        """A quantiser for each source that is an embedding, or None if none is."""
        found = {}
        for source in sample.features.sources:
            width = sum(source.featuriser.dense_widths().values())
            if source.featuriser.is_embedding and width <= MAX_WIDTH:
                held = [value for value in sample.values[source.name] if value is not None]
                size = min(sample_size(len(held)), _MOST_VALUES // width)
                drawn = [
                    held[row] for row in np.random.default_rng(0).permutation(len(held))[:size]
                ]
                rows, present = unit_rows(sample.features, source.name, drawn)
                found[source.name] = _fitted(rows[present], len(held))
        return cls(found) if found else None

    @property
    def row_type(self) -> np.dtype:
        return np.dtype([("", one.code_type) for one in self.by_source.values()])

    def encode(self, records: Featurised) -> bytes:
        """A `row_type` for each record. Its scale is -1 for a source that it lacks."""
        codes = np.zeros(records.size, self.row_type)
        for field, (name, quantiser) in zip(
            codes.dtype.names or (), self.by_source.items(), strict=True
        ):
            values = records.values.get(name) or [None] * records.size
            rows, present = unit_rows(records.features, name, values)
            codes[field]["scale"] = -1
            codes[field][present] = quantiser.encode(rows[present])
        return codes.tobytes()

    def without_rows(self, content: bytes, places: list[int]) -> bytes:
        """What `encode` gave, as if these rows had no vectors."""
        codes = np.frombuffer(content, self.row_type).copy()
        codes[places] = np.zeros(1, self.row_type)
        for field in codes.dtype.names or ():
            codes[field]["scale"][places] = -1
        return codes.tobytes()

    def decode(self, content: bytes, skipped: int) -> dict[str, tuple[Array, Mask]]:
        """By source, the rows' codes, and which rows have it."""
        codes, found = np.frombuffer(content, self.row_type)[skipped:], {}
        for field, name in zip(codes.dtype.names or (), self.by_source, strict=True):
            present, own = codes[field]["scale"] >= 0, codes[field].copy()
            own["scale"][~present] = 0
            found[name] = own, present
        return found

    def to_bytes(self) -> bytes:
        numbered = enumerate(self.by_source.values())
        arrays = {f"{n}.{name}": getattr(one, name) for n, one in numbered for name in _ARRAYS}
        return pack_arrays(arrays, "sources", list(self.by_source))

    @classmethod
    def from_bytes(cls, content: bytes) -> "Quantisers":
        arrays, sources = unpack_arrays(content, "sources")
        read_fields(
            arrays, *(f"{number}.{name}" for number in range(len(sources)) for name in _ARRAYS)
        )
        return cls(
            {
                source: VectorQuantiser("cosine", *(arrays[f"{number}.{name}"] for name in _ARRAYS))
                for number, source in enumerate(sources)
            }
        )


def _fitted(rows: Array, n_rows: int) -> VectorQuantiser:
    """A centre of a few rows would be all but their vectors, so it moves to the origin."""
    quantiser = VectorQuantiser.fit(rows if len(rows) >= CROWD else rows[:0], "cosine", n_rows)
    if len(quantiser.centres) == 1:
        return quantiser
    nearest = quantiser.core.assign(quantiser.core.place(rows))
    is_crowded = np.bincount(nearest, minlength=len(quantiser.centres)) >= CROWD
    return replace(quantiser, centres=quantiser.centres * is_crowded[:, None])


def unit_rows(features: Features, source: str, values: Sequence[Any]) -> tuple[Array, Mask]:
    rows = np.asarray(features.unit_rows(source, values), np.float32)
    return rows, np.logical_or.reduce(rows != 0, axis=1)
