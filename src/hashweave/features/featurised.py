"""Some rows on their way through the native core, which is where searches and builds spend time."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hashweave import _native
from hashweave.features.base import Block, Text
from hashweave.features.sources import Features, Values, Vectors
from hashweave.views import Array, Mask


class Featurised:
    """Each form of the rows' features is made when it is first asked for."""

    def __init__(self, features: Features, values: Values, size: int) -> None:
        self.features, self.values, self.size = features, values, size
        self._texts: dict[str, Text] | None = None
        self._inputs: list[Any] | None = None
        self._compiled: _native.Vectors | None = None
        self._vectors: Vectors | None = None

    @property
    def texts(self) -> dict[str, Text]:
        """By source, the words of those that have any."""
        if self._texts is None:
            held = (source for source in self.features.sources if source.name in self.values)
            texts = ((one.name, one.featuriser.words(self.values[one.name])) for one in held)
            self._texts = {name: text for name, text in texts if text is not None}
        return self._texts

    @property
    def vectors(self) -> Vectors:
        """As matrices, which is what a learned encoder takes."""
        if self._vectors is None:
            self._vectors = self.features.transform(self.values, self.size)
        return self._vectors

    @property
    def compiled(self) -> _native.Vectors:
        if self._compiled is None:
            self._compiled = self.features.compiled.vectors(self._for_the_core(), self.size)
        return self._compiled

    @property
    def present(self) -> Mask:
        """Rows by views."""
        return self.compiled.present().view(np.bool_)

    def pieces(self, size: int) -> Iterator["Featurised"]:
        """So many rows at a time, which suits the processor's cache and bounds the memory."""
        if self.size <= size:
            yield self
            return
        for start in range(0, self.size, size):
            values = {name: column[start : start + size] for name, column in self.values.items()}
            yield Featurised(self.features, values, min(size, self.size - start))

    def compare(
        self, records: "Featurised", owners: Array, places: Array, source: str | None = None
    ) -> tuple[Array, Array]:
        """For pairs of one of these rows and a record: the products of vectors, and of lengths.

        A record's length counts only the sources that its query has, or else a query that lacks a
        price would prefer the records that lack one too. With `source`, records have no other.
        """
        inputs = records._for_the_core()
        if source is not None:
            views = zip(self.features.views, inputs, strict=True)
            inputs = [given if view.source == source else None for view, given in views]
        pairs = np.ascontiguousarray(owners, np.int32), np.ascontiguousarray(places, np.int32)
        return self.features.compiled.compare(self.compiled, inputs, records.size, *pairs)

    def _for_the_core(self) -> list[Any]:
        if self._inputs is None:
            found: dict[str, Any] = {}
            for source in self.features.sources:
                if (values := self.values.get(source.name)) is None:
                    continue
                if not source.featuriser.tokenised:
                    found |= {n: _buffers(block) for n, block in source.transform(values).items()}
                elif self._texts is None:
                    found[source.name] = source.featuriser.words(values)
                else:
                    found[source.name] = self._texts[source.name]
            self._inputs = [found.get(view.name) for view in self.features.views]
        return self._inputs


def _buffers(block: Block) -> Array | tuple[Array, Array, Array]:
    if isinstance(block, np.ndarray):
        return np.ascontiguousarray(block, np.float32)
    return (
        np.ascontiguousarray(block.indptr, np.int32),
        np.ascontiguousarray(block.indices, np.int32),
        np.ascontiguousarray(block.data, np.float32),
    )
