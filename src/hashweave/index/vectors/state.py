"""All that an index holds at one moment, and how it grows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from hashweave import _native
from hashweave.errors import InputError
from hashweave.index.arguments import Floats
from hashweave.index.vectors.depth import N_TRIALS, Depth
from hashweave.index.vectors.originals import batches, joined
from hashweave.index.vectors.quantiser import VectorQuantiser, sample_size
from hashweave.index.vectors.segments import VectorSegments

_GROWTH_TO_MEASURE = 1.25
_GROWTH_TO_FIT = 2


class Size(NamedTuple):
    """Rows unlike those that were fitted lie far from every centre, and add much to `mass`."""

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
        n_rows = self.size.rows + len(vectors)
        if n_rows > _native.MAX_ROWS:
            raise InputError(f"An index holds at most {_native.MAX_ROWS:,} rows.")
        if not len(vectors):
            return self
        matrices = joined(self.matrices or (), vectors)
        can_learn = self.matrices is not None or not self.size.rows
        if can_learn and n_rows > _GROWTH_TO_FIT * self.when_fitted.rows:
            return self._fitted(matrices)
        codes = self.quantiser.encode(vectors)
        size = self.size.plus(codes)
        if can_learn and size.exceeds(_GROWTH_TO_FIT, self.when_fitted):
            return self._fitted(matrices)
        grown = replace(self._keeping(matrices), segments=self.segments.extended(codes), size=size)
        if can_learn and size.exceeds(_GROWTH_TO_MEASURE, self.when_measured):
            return grown._measured(self._reader(matrices), _draw(n_rows, N_TRIALS))
        return grown

    def _fitted(self, matrices: tuple[Floats, ...]) -> Self:
        n_rows, reader = sum(map(len, matrices)), self._reader(matrices)
        drawn = _draw(n_rows, sample_size(n_rows) + N_TRIALS)
        # Rows that drew the centres towards them would be too easy as trials.
        sample, trials = drawn[: sample_size(n_rows)], drawn[-N_TRIALS:]
        quantiser = VectorQuantiser.fit(reader.read(sample, False), self.quantiser.metric, n_rows)
        codes = np.empty(n_rows, quantiser.code_type)
        for some in batches((n_rows, quantiser.width)):
            codes[some] = quantiser.encode(reader.read(np.arange(some.start, some.stop), False))
        size, segments = Size().plus(codes), VectorSegments(quantiser).extended(codes)
        fitted = replace(self._keeping(matrices), segments=segments, size=size, when_fitted=size)
        return fitted._measured(reader, trials)

    def _measured(self, reader: _native.Originals, rows: np.ndarray) -> Self:
        depth = Depth.measure(self.segments, reader.read(rows, False), rows, reader.merits)
        return replace(self, depth=depth, when_measured=self.size)

    def _keeping(self, matrices: tuple[Floats, ...]) -> Self:
        return self if self.matrices is None else replace(self, matrices=matrices)

    def _reader(self, matrices: tuple[Floats, ...]) -> _native.Originals:
        return _native.Originals(self.quantiser.core, matrices)


def _draw(n_rows: int, count: int) -> np.ndarray:
    return np.random.default_rng(0).choice(n_rows, min(count, n_rows), replace=False)
