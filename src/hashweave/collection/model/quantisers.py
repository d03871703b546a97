"""For each source that is an embedding, a code of a bit a dimension, as in `VectorIndex`."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hashweave._system.formats import pack_arrays, read_fields, unpack_arrays
from hashweave.features.base import CROWD
from hashweave.features.featurised import Featurised
from hashweave.features.sources import at_unit_length
from hashweave.index.vectors.quantiser import MAX_WIDTH, VectorQuantiser, sample_size
from hashweave.index.vectors.segments import VectorSegments
from hashweave.views import Array, Mask

_ARRAYS = ("origin", "shuffles", "centres")
_MOST_VALUES = 20_000_000
_CONTINUES = np.uint32(1 << 31)
"""In the first source's partition, it marks an entry as a passage of the record before it."""


class VectorRows(NamedTuple):
    """The index of one source's vectors in some rows, which may have several each, or none."""

    segments: VectorSegments
    rows: Array
    slack: float

    def nearest(
        self, queries: Array, depth: int, mask: Mask | None, probes_all: bool
    ) -> tuple[Array, Array]:
        """The rows of each query's nearest vectors, and their estimated cosines.

        The quantiser alone says which partitions are read, so any shard reads the same ones.
        """
        if not len(self.rows):
            return np.empty(0, np.int64), np.empty(0)
        allowed, depth = None if mask is None else mask[self.rows], min(depth, len(self.rows))
        slack, units = np.inf if probes_all else self.slack, at_unit_length(queries)[0]
        places, cosines = self.segments.core.estimates(units, allowed, depth, slack, 0)
        return np.where(places < 0, -1, self.rows[places]), cosines


@dataclass(frozen=True, eq=False)
class Quantisers:
    by_source: dict[str, VectorQuantiser]
    slacks: dict[str, float]
    """For those with partitions, how widely a query reads. Without one it reads them all."""

    @classmethod
    def fit(cls, sample: Featurised) -> "Quantisers | None":
        """A quantiser for each source that is an embedding, or None if none is."""
        found, slacks = {}, {}
        for source in sample.features.sources:
            width = sum(source.featuriser.dense_widths().values())
            if source.featuriser.is_embedding and width <= MAX_WIDTH:
                held = [value for value in sample.values[source.name] if value is not None]
                size = min(sample_size(len(held)), _MOST_VALUES // width)
                drawn = [
                    held[row] for row in np.random.default_rng(0).permutation(len(held))[:size]
                ]
                some = Featurised(sample.features, {source.name: drawn}, len(drawn))
                rows, present = at_unit_length(some.dense(source.name))
                found[source.name] = _fitted(rows[present], len(held))
                if (slack := found[source.name].slack(rows[present])) < np.inf:
                    slacks[source.name] = slack
        return cls(found, slacks) if found else None

    @property
    def row_type(self) -> np.dtype:
        return np.dtype([("", one.code_type) for one in self.by_source.values()])

    def encode(self, records: Featurised) -> bytes:
        """A `row_type` for each record, and after it one for each of its passages.

        The scale is -1 for a source that has no vector there.
        """
        passages = {name: records.passages(name) for name in self.by_source}
        sizes = np.ones(records.size, np.int64)
        for some in filter(None, passages.values()):
            sizes = np.maximum(sizes, 1 + np.bincount(some.owners, minlength=records.size))
        codes, firsts = self._blank(sizes.sum()), sizes.cumsum() - sizes
        for part, (name, quantiser) in self._fields.items():
            places, vectors = firsts, records.dense(name)
            if own := passages[name]:
                steps = 1 + np.arange(len(own.owners)) - own.owners.searchsorted(own.owners)
                places, vectors = (
                    np.r_[places, firsts[own.owners] + steps],
                    np.r_[vectors, own.vectors],
                )
            vectors, present = at_unit_length(vectors)
            codes[part][places[present]] = quantiser.encode(vectors[present])
        codes["f0"]["partition"] |= _CONTINUES
        codes["f0"]["partition"][firsts] ^= _CONTINUES
        return codes.tobytes()

    def without_rows(self, content: bytes, places: list[int]) -> bytes:
        """What `encode` gave, as if these rows had no vectors."""
        codes = np.frombuffer(content, self.row_type).copy()
        is_first = codes["f0"]["partition"] < _CONTINUES
        is_gone = np.isin(is_first.cumsum() - 1, places)
        codes[is_gone] = self._blank(1)
        return codes[is_first | ~is_gone].tobytes()

    def indexed(self, blocks: list[bytes], skipped: int, n_rows: int) -> dict[str, VectorRows]:
        """By source, an index of what `encode` gave, less its first `skipped` rows."""
        codes, found = np.frombuffer(b"".join(blocks), self.row_type), {}
        rows = (codes["f0"]["partition"] < _CONTINUES).cumsum() - 1 - skipped
        if rows.max(initial=-1) != n_rows - 1:
            raise ValueError("the vectors of some rows are missing")
        for part, (name, quantiser) in self._fields.items():
            is_held = (rows >= 0) & (codes[part]["scale"] >= 0)
            own, segments = codes[part][is_held], VectorSegments(quantiser)
            own["partition"] &= _CONTINUES - 1
            segments = segments.extended(own) if len(own) else segments
            found[name] = VectorRows(segments, rows[is_held], self.slacks.get(name, np.inf))
        return found

    @property
    def _fields(self) -> dict[str, tuple[str, VectorQuantiser]]:
        return dict(zip(self.row_type.names or (), self.by_source.items(), strict=True))

    def _blank(self, count: int) -> Array:
        codes = np.zeros(count, self.row_type)
        for part in self._fields:
            codes[part]["scale"] = -1
        return codes

    def to_bytes(self) -> bytes:
        numbered = enumerate(self.by_source.values())
        arrays = {f"{n}.{name}": getattr(one, name) for n, one in numbered for name in _ARRAYS}
        for number, name in enumerate(self.by_source):
            if name in self.slacks:
                arrays[f"{number}.slack"] = np.array([self.slacks[name]])
        return pack_arrays(arrays, "sources", list(self.by_source))

    @classmethod
    def from_bytes(cls, content: bytes) -> "Quantisers":
        arrays, sources = unpack_arrays(content, "sources")
        found, slacks = {}, {}
        for number, source in enumerate(sources):
            if (slack := arrays.pop(f"{number}.slack", None)) is not None:
                slacks[source] = slack.item()
        read_fields(arrays, *(f"{n}.{name}" for n in range(len(sources)) for name in _ARRAYS))
        for number, source in enumerate(sources):
            own = (arrays[f"{number}.{name}"] for name in _ARRAYS)
            found[source] = VectorQuantiser("cosine", *own)
        return cls(found, slacks)


def _fitted(rows: Array, n_rows: int) -> VectorQuantiser:
    """A centre of a few rows would be all but their vectors, so it moves to the origin."""
    quantiser = VectorQuantiser.fit(rows if len(rows) >= CROWD else rows[:0], "cosine", n_rows)
    if len(quantiser.centres) == 1:
        return quantiser
    nearest = quantiser.core.assign(quantiser.core.place(rows))
    is_crowded = np.bincount(nearest, minlength=len(quantiser.centres)) >= CROWD
    return replace(quantiser, centres=quantiser.centres * is_crowded[:, None])
