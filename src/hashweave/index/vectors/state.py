"""All that an index holds at one moment, and how it grows and shrinks."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hashweave import _native
from hashweave.errors import InputError
from hashweave.index.arguments import Floats
from hashweave.index.vectors.depth import N_TRIALS, Depth
from hashweave.index.vectors.originals import batches, joined
from hashweave.index.vectors.quantiser import VectorQuantiser, sample_size
from hashweave.index.vectors.segments import VectorSegments, removed_codes

_GROWTH_TO_MEASURE = 1.25
_GROWTH_TO_FIT = 2


class Size(NamedTuple):
    """The rows that are held. Those unlike the fitted lie far from centres, and add much `mass`."""

    rows: int = 0
    mass: float = 0.0

    def plus(self, codes: np.ndarray) -> "Size":
        return Size(self.rows + len(codes), self.mass + np.square(codes["scale"], dtype="f8").sum())

    def exceeds(self, factor: float, other: "Size") -> bool:
        return self.rows > factor * other.rows or self.mass > factor * other.mass


@dataclass(frozen=True, eq=False)
class IndexState:
    segments: VectorSegments
    matrices: tuple[Floats, ...] | None
    """The vectors in turn, if kept. Those from a saved index have a column of checksums."""
    depth: Depth = Depth()  # noqa: RUF009
    size: Size = Size()  # noqa: RUF009
    when_measured: Size = Size()  # noqa: RUF009
    when_fitted: Size = Size()  # noqa: RUF009

    @classmethod
    def empty(cls, metric: str, width: int, *, keep_vectors: bool) -> Self:
        quantiser = VectorQuantiser.fit(np.empty((0, width), np.float32), metric, 0)
        return cls(VectorSegments(quantiser), () if keep_vectors else None)

    @property
    def quantiser(self) -> VectorQuantiser:
        return self.segments.quantiser

    @cached_property
    def originals(self) -> _native.Originals | None:
        return None if self.matrices is None else self._reader(self.matrices)

    def extended(self, vectors: Floats) -> Self:
        """A copy with more rows. Given its vectors, an index that has outgrown its fit relearns."""
        if len(self.segments) + len(vectors) > _native.MAX_ROWS:
            raise InputError(f"An index holds at most {_native.MAX_ROWS:,} rows.")
        if not len(vectors):
            return self
        matrices = joined(self.matrices or (), vectors)
        can_learn = self.matrices is not None or not len(self.segments)
        if can_learn and self.size.rows + len(vectors) > _GROWTH_TO_FIT * self.when_fitted.rows:
            return self._fitted(matrices)
        codes = self.quantiser.encode(vectors)
        size = self.size.plus(codes)
        if can_learn and size.exceeds(_GROWTH_TO_FIT, self.when_fitted):
            return self._fitted(matrices)
        grown = replace(self._keeping(matrices), segments=self.segments.extended(codes), size=size)
        if can_learn and size.exceeds(_GROWTH_TO_MEASURE, self.when_measured):
            return grown._measured(self._reader(matrices))
        return grown

    def without(self, rows: NDArray[np.int64]) -> Self:
        """A copy less these rows. Given its vectors, an index that has shrunk much relearns."""
        segments = self.segments.without(rows)
        size = Size(segments.n_held, segments.mass)
        shrunk = replace(self, segments=segments, size=size)
        if self.matrices is not None and self.when_fitted.exceeds(_GROWTH_TO_FIT, size):
            return shrunk._fitted(self.matrices)
        if self.matrices is not None and self.when_measured.exceeds(_GROWTH_TO_MEASURE, size):
            return shrunk._measured(self._reader(self.matrices))
        return shrunk

    def _fitted(self, matrices: tuple[Floats, ...]) -> Self:
        reader = self._reader(matrices)
        held = self._held(reader)
        n_rows = len(held)
        drawn = _draw(held, sample_size(n_rows) + N_TRIALS)
        # Rows that drew the centres towards them would be too easy as trials.
        sample, trials = drawn[: sample_size(n_rows)], drawn[-N_TRIALS:]
        quantiser = VectorQuantiser.fit(reader.read(sample, False), self.quantiser.metric, n_rows)
        codes = removed_codes(quantiser, reader.n_rows)
        for some in batches((n_rows, quantiser.width)):
            codes[held[some]] = quantiser.encode(reader.read(held[some], False))
        segments = VectorSegments(quantiser).extended(codes)
        size = Size(n_rows, segments.mass)
        fitted = replace(self._keeping(matrices), segments=segments, size=size, when_fitted=size)
        return fitted._measured(reader, trials)

    def _measured(self, reader: _native.Originals, rows: np.ndarray | None = None) -> Self:
        rows = _draw(self._held(reader), N_TRIALS) if rows is None else rows
        depth = Depth.measure(self.segments, reader.read(rows, False), rows, reader.merits)
        return replace(self, depth=depth, when_measured=self.size)

    def _held(self, reader: _native.Originals) -> NDArray[np.int64]:
        return np.delete(np.arange(reader.n_rows), self.segments.removed)

    def _keeping(self, matrices: tuple[Floats, ...]) -> Self:
        return self if self.matrices is None else replace(self, matrices=matrices)

    def _reader(self, matrices: tuple[Floats, ...]) -> _native.Originals:
        return _native.Originals(self.quantiser.core, matrices)


def _draw(rows: np.ndarray, count: int) -> np.ndarray:
    return np.random.default_rng(0).choice(rows, min(count, len(rows)), replace=False)
