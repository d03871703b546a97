"""Some rows on their way through the native core, which is where searches and builds spend time."""

from collections.abc import Container, Iterator
from typing import Any

import numpy as np

from hashweave import _native
from hashweave._system.batches import CACHE_ROWS, spans
from hashweave.features.base import Block, TextColumn
from hashweave.features.sources import Features, Source, Values, Vectors
from hashweave.views import Array, Mask


class Featurised:
    """Some rows' features. Each form of them is made when it is first asked for."""

    def __init__(self, features: Features, values: Values, size: int) -> None:
        self.features, self.values, self.size = features, values, size
        self._texts: dict[str, TextColumn | None] = {}
        self._inputs: dict[str, Any] = {}
        self._read: set[str] = set()
        self._compiled: _native.Vectors | None = None
        self._vectors: Vectors | None = None

    @property
    def texts(self) -> dict[str, TextColumn]:
        """By source, the words of those that have any."""
        held = (source for source in self.features.sources if source.name in self.values)
        return {source.name: text for source in held if (text := self._words(source))}

    @property
    def vectors(self) -> Vectors:
        """The features as matrices, which is what a learned encoder takes."""
        if self._vectors is None:
            self._vectors = self.features.transform(self.values, self.size)
        return self._vectors

    @property
    def compiled(self) -> _native.Vectors:
        if self._compiled is None:
            self._compiled = self.features.compiled.vectors(
                self._for_the_core(self.values), self.size
            )
        return self._compiled

    @property
    def present(self) -> Mask:
        """Rows by views."""
        return self.compiled.present().view(np.bool_)

    def codes(self, seed: int, tail: Array, n_bits: int, tolerance: float) -> tuple[Array, Mask]:
        """The signs of `compiled.projections`, and which rows have a view. No vector is kept."""
        inputs = self._for_the_core(self.values)
        codes, usable = self.features.compiled.codes(
            inputs, self.size, seed, tail, n_bits, tolerance
        )
        return codes, usable.view(np.bool_)

    def pieces(self, size: int = CACHE_ROWS) -> Iterator["Featurised"]:
        """The rows in parts of this size, which suits the processor's cache and bounds memory."""
        if self.size <= size:
            yield self
            return
        texts = []
        for span in spans(self.size, size):
            values = {name: column[span] for name, column in self.values.items()}
            yield (piece := Featurised(self.features, values, span.stop - span.start))
            texts.append(piece.texts)
        self._texts |= {name: TextColumn.joined([own[name] for own in texts]) for name in texts[0]}

    def compare(
        self, records: "Featurised", owners: Array, places: Array, source: str | None = None
    ) -> tuple[Array, Array]:
        """For pairs of one of these rows and a record: the products of vectors, and of lengths.

        A record's length counts only the sources that its query has, or else a query that lacks a
        price would prefer the records that lack one too. With `source`, records have no other.
        """
        inputs = records._for_the_core(self.values)
        if source is not None:
            views = zip(self.features.views, inputs, strict=True)
            inputs = [given if view.source == source else None for view, given in views]
        pairs = np.ascontiguousarray(owners, np.int32), np.ascontiguousarray(places, np.int32)
        return self.features.compiled.compare(self.compiled, inputs, records.size, *pairs)

    def _for_the_core(self, wanted: Container[str]) -> list[Any]:
        """Each view's input, but for the sources that can meet nothing in the `wanted` ones."""
        for source in self.features.sources:
            name, kind = source.name, source.featuriser
            if name in self._read or name not in self.values:
                continue
            if kind.tokenised:
                self._inputs[name] = self._words(source)
            elif name in wanted or kind.shares_vocabulary:
                blocks = source.transform(self.values[name])
                self._inputs |= {view: _buffers(block) for view, block in blocks.items()}
            else:
                continue
            self._read.add(name)
        return [self._inputs.get(view.name) for view in self.features.views]

    def _words(self, source: Source) -> TextColumn | None:
        if source.name not in self._texts:
            self._texts[source.name] = source.featuriser.words(self.values[source.name])
        return self._texts[source.name]


def _buffers(block: Block) -> Array | tuple[Array, Array, Array]:
    if isinstance(block, np.ndarray):
        return np.ascontiguousarray(block, np.float32)
    return (
        np.ascontiguousarray(block.indptr, np.int32),
        np.ascontiguousarray(block.indices, np.int32),
        np.ascontiguousarray(block.data, np.float32),
    )
