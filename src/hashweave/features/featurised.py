"""Some rows on their way through the native core, which is where searches and builds spend time."""

from collections.abc import Container, Iterator
from typing import Any

import numpy as np

from hashweave import _native
from hashweave._system.batches import CACHE_ROWS, spans
from hashweave.features.base import Block, TextColumn
from hashweave.features.passages import Passages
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
        self._vectors: tuple[Features, Vectors] | None = None

    @property
    def texts(self) -> dict[str, TextColumn]:
        """By source, the words of those that have any."""
        held = (source for source in self.features.sources if source.name in self.values)
        return {source.name: text for source in held if (text := self._words(source))}

    def vectors(self, features: Features) -> Vectors:
        """As matrices, which is what a learned encoder takes, and by the features that it wants."""
        if self._vectors is None or self._vectors[0] is not features:
            self._vectors = features, features.transform(self.values, self.size)
        return self._vectors[1]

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

    def dense(self, source: str) -> Array:
        """The vectors of a source that is an embedding, with zeros for a row that lacks one."""
        self._for_the_core([source])
        if (vectors := self._inputs.get(source)) is None:
            (width,) = self.features.by_name[source].featuriser.dense_widths().values()
            return np.zeros((self.size, width), np.float32)
        return vectors

    def passages(self, source: str) -> Passages | None:
        values = self.values.get(source)
        return self.features.by_name[source].featuriser.passages(values) if values else None

    def compare(
        self,
        records: "Featurised",
        owners: Array,
        places: Array,
        parts: bytes | None = None,
        source: str | None = None,
    ) -> tuple[Array, Array]:
        """For pairs of one of these rows and a record: the products of vectors, and of lengths.

        They have a line for each part, and `parts` says in which one each group of views counts.
        A record's length counts only the sources that its query has, or else a query that lacks a
        price would prefer the records that lack one too. With `source`, records have no other.
        With `parts`, a record counts by its best passage.
        """
        inputs, views = records._for_the_core(self.values), self.features.views
        if source is not None:
            inputs = [
                own if view.source == source else None
                for view, own in zip(views, inputs, strict=True)
            ]
        passages: list[Any] = [None] * len(views)
        for place in self.features.embeddings if parts else ():
            passages[place] = (
                None if inputs[place] is None else records.passages(views[place].source)
            )
        return self.features.compiled.compare(
            self.compiled, inputs, passages, records.size, owners.astype(np.int32),
            places.astype(np.int32), parts or bytes(len(views) + 1),
        )  # fmt: skip

    def equal_values(self, records: "Featurised", owners: Array, places: Array) -> Mask | None:
        """Which of such pairs have one and the same text in some source, or None if none has."""
        found = None
        for source in self.features.sources:
            is_shared = source.name in self.values and source.name in records.values
            if not (is_shared and source.featuriser.tokenised):
                continue
            asked, held = self._words(source), records._words(source)
            if asked is None or held is None:
                continue
            column = f"\0{held.folded}"
            for query, value in enumerate(asked.folded.split("\0")):
                if value.strip() and f"\0{value}\0" in column:
                    is_it = np.array([own == value for own in held.folded.split("\0")])[places]
                    found = is_it & (owners == query) | (False if found is None else found)
        return found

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
