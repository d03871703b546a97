"""All of a table's sources together: their weights, and the one vector that they give a row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from hashweave import _native
from hashweave._system.batches import CACHE_ROWS, spans
from hashweave._system.formats import pack_arrays, read_fields, unpack_arrays
from hashweave.features import tokens
from hashweave.features.base import CROWD, Block, Featuriser
from hashweave.features.kinds import freeze, thaw
from hashweave.tables.cells.placeholders import FreeText
from hashweave.views import Array, Mask, Matrix, to_dense

Values = Mapping[str, Sequence[Any]]
"""For any of the sources, by name, a value for each row."""

_SHARED = 0
_RARITY_STEP = 1 / 16
_WEIGHING_ROWS = 1000


@dataclass(frozen=True)
class Source:
    """Some columns and the way they are read. One column may give several sources."""

    name: str
    columns: tuple[str, ...]
    featuriser: Featuriser
    weight: float | None = None
    """The weight that the user chose, if any."""

    def transform(self, values: Sequence[Any]) -> dict[str, Block]:
        """Each of its views by name, before rarity and weight."""
        salt = 0 if self.featuriser.shares_vocabulary else tokens.hash_label(self.name)
        blocks = self.featuriser.transform(values, salt)
        return {_view_name(self, part): block for part, block in blocks.items()}

    @property
    def column(self) -> str:
        """The first column, which for most kinds is the only one."""
        return self.columns[0]

    def to_json(self, prefix: str, arrays: dict[str, Array]) -> dict[str, Any]:
        return {
            "name": self.name,
            "column": self.column if len(self.columns) == 1 else self.columns,
            "featuriser": freeze(self.featuriser, prefix, arrays),
            "weight": self.weight,
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any], prefix: str, arrays: dict[str, Array]) -> "Source":
        fields = read_fields(saved, "name", "column", "featuriser", "weight")
        name, column, featuriser, weight = fields.values()
        columns = (column,) if isinstance(column, str) else tuple(column)
        return cls(name, columns, thaw(featuriser, prefix, arrays), weight)


class View(NamedTuple):
    """One block of features, and its place in a row's vector."""

    name: str
    source: str
    group: int
    """Views that share a vocabulary share a group. Any other view is a group of its own."""
    start: int | None
    """The first column of a dense view. Sparse views all lie in the first N_BUCKETS columns."""


@dataclass(frozen=True)
class Vectors:
    """The features of some rows."""

    blocks: dict[str, Block]
    """By view, rows of unit length or zero. A view may be absent where no row has it."""
    present: Mask
    """Rows by views."""
    matrix: Matrix
    """The sum of the blocks, each in its place and scaled by the root of its weight."""
    energy: Array
    """Rows by groups: the squared length of that part of `matrix`."""


@dataclass(frozen=True, eq=False)
class Features:
    """Fitted sources."""

    sources: tuple[Source, ...]
    rarity: Array
    """Each token's inverse document frequency, in steps of `_RARITY_STEP`."""
    weights: Array
    """One for each view."""

    @cached_property
    def views(self) -> list[View]:
        views: list[View] = []
        start, n_groups = tokens.N_BUCKETS, 1
        for source in self.sources:
            for part, width in (source.featuriser.dense_widths() or {"": 0}).items():
                shared = source.featuriser.shares_vocabulary
                name, group = _view_name(source, part), _SHARED if shared else n_groups
                views.append(View(name, source.name, group, start if width else None))
                start, n_groups = start + width, n_groups + (not shared)
        return views

    @cached_property
    def by_name(self) -> dict[str, Source]:
        return {source.name: source for source in self.sources}

    @cached_property
    def embeddings(self) -> list[int]:
        """The places of the views that are embeddings."""
        kinds = (self.by_name[view.source].featuriser for view in self.views)
        return [place for place, kind in enumerate(kinds) if kind.is_embedding]

    @cached_property
    def by_whole_words(self) -> "Features":
        """The features that topics are learned from."""
        sources = tuple(replace(s, featuriser=s.featuriser.by_whole_words()) for s in self.sources)
        return replace(self, sources=sources)

    def spellings(self, text: str) -> dict[str, str]:
        """By source that has words, the text as a folded column of it would hold it."""
        columns = {one.name: one.featuriser.words([FreeText(text)]) for one in self.sources}
        return {name: column.folded for name, column in columns.items() if column}

    @cached_property
    def width(self) -> int:
        dense = [sum(source.featuriser.dense_widths().values()) for source in self.sources]
        return tokens.N_BUCKETS + sum(dense)

    @cached_property
    def compiled(self) -> _native.Features:
        """The twin of `transform` in the native core, which `Featurised` calls."""
        counting = {source.name: source.featuriser.counts_tokens for source in self.sources}
        views = zip(self.views, self.weights.tolist(), strict=True)
        settings = [(v.group, v.start or 0, weight, counting[v.source]) for v, weight in views]
        return _native.Features(settings, np.ascontiguousarray(self.rarity))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "compiled"}

    def blurred(self, sample: Values, n_rows: int) -> "Features":
        """A copy that is safe to store, in which a rare token is like an unseen one."""
        sources = tuple(
            replace(source, featuriser=source.featuriser.blurred(sample[source.name]))
            for source in self.sources
        )
        is_common = (self.rarity <= _steps(CROWD, n_rows)) & (n_rows >= CROWD)
        rarity = np.where(is_common, self.rarity, _steps(1, n_rows))
        return Features(sources, rarity, self.weights)

    @property
    def knows_rare_tokens(self) -> bool:
        """Whether a token that one row had can be told from one that none had."""
        top, gap = int(self.rarity.max()), np.log(2) / _RARITY_STEP
        return bool(((self.rarity < top) & (self.rarity > top - gap - 1)).any())

    def weight_of(self, source: str) -> float:
        return float(self.weights[[view.source == source for view in self.views]].sum())

    def transform(self, values: Values, n_rows: int) -> Vectors:
        blocks = {}
        present = np.zeros((n_rows, len(self.views)), np.bool_)
        energy = np.zeros((n_rows, len(self.views) + 1), np.float32)
        texts, narrow, parts = [], [], []
        raw = self._raw_blocks(values)
        for index, view in enumerate(self.views):
            if view.name not in raw:
                continue
            block, present[:, index] = at_unit_length(raw[view.name])
            blocks[view.name] = block
            if view.group == _SHARED:
                texts.append(self.place(index, block))
                continue
            energy[:, view.group] = present[:, index] * self.weights[index]
            if view.start is None and block.nnz <= 4 * n_rows:
                narrow.append((index, block))
            else:
                parts.append(self.place(index, block))
        if texts:
            parts.append(add_all(texts))
            energy[:, _SHARED] = _squared_lengths(parts[-1])
        if narrow or not parts:
            parts.append(self._place_together(narrow, n_rows))
        return Vectors(blocks, present, add_all(parts), energy)

    def _place_together(self, blocks: list[tuple[int, Block]], n_rows: int) -> Matrix:
        """The sum of blocks with few entries. One sort costs less than a matrix for each."""
        if not blocks:
            return sparse.csr_array((n_rows, self.width), dtype=np.float32)
        if len(blocks) == 1:
            return self.place(*blocks[0])
        scales = np.sqrt(self.weights).astype(np.float32)
        offsets = np.array([block.indptr for _, block in blocks])
        rows = np.tile(np.arange(n_rows, dtype=np.int32), len(blocks)).repeat(
            np.diff(offsets).ravel()
        )
        columns = np.concatenate([block.indices for _, block in blocks])
        values = np.concatenate([block.data * scales[index] for index, block in blocks])
        return sparse.csr_array((values, (rows, columns)), shape=(n_rows, self.width))

    def place(self, index: int, block: Block) -> Matrix:
        """One view's part of the rows' vectors."""
        start, scale = self.views[index].start, np.float32(np.sqrt(self.weights[index]))
        rows = block if start is None else sparse.csr_array(block)
        buffers = (rows.data * scale, rows.indices + start if start else rows.indices, rows.indptr)
        return sparse.csr_array(buffers, shape=(block.shape[0], self.width))

    def unit_rows(self, source: str, values: Sequence[Any]) -> Matrix:
        """A source's views side by side, in rows of unit length or zero."""
        blocks = [at_unit_length(block)[0] for block in self._raw_blocks({source: values}).values()]
        return blocks[0] if len(blocks) == 1 else at_unit_length(np.hstack(blocks))[0]

    def _raw_blocks(self, values: Values) -> dict[str, Block]:
        blocks = {}
        for source in self.sources:
            if source.name in values:
                for name, block in source.transform(values[source.name]).items():
                    if source.featuriser.counts_tokens:
                        block.data *= self.rarity.take(block.indices)
                    blocks[name] = block
        return blocks

    def to_bytes(self) -> bytes:
        arrays = {"rarity": self.rarity, "weights": self.weights}
        sources = [source.to_json(f"{n}.", arrays) for n, source in enumerate(self.sources)]
        return pack_arrays(arrays, "sources", sources)

    @classmethod
    def from_bytes(cls, content: bytes) -> "Features":
        arrays, listed = unpack_arrays(content, "sources")
        shared = {name: array for name, array in arrays.items() if not name[0].isdigit()}
        sources = tuple(Source.from_json(one, f"{n}.", arrays) for n, one in enumerate(listed))
        return cls(sources, **read_fields(shared, "rarity", "weights"))


def fit_features(sources: Sequence[Source], sample: Values, n_rows: int) -> Features:
    """Fit each source on the sample, then learn how rare tokens are and how much sources count."""
    fitted = tuple(
        replace(source, featuriser=source.featuriser.fit(sample[source.name])) for source in sources
    )
    features = Features(fitted, _rarity(fitted, sample, n_rows), np.empty(0))
    return replace(features, weights=_weights(features, sample))


def add_all(matrices: Sequence[Matrix]) -> Matrix:
    """Add by halves, so that the cost does not grow with the square of their number."""
    if len(matrices) == 1:
        return matrices[0]
    middle = len(matrices) // 2
    return add_all(matrices[:middle]) + add_all(matrices[middle:])


def _view_name(source: Source, part: str) -> str:
    return f"{source.name}/{part}" if part else source.name


def _squared_lengths(matrix: Matrix) -> Array:
    squares = np.zeros(matrix.shape[0])
    filled = matrix.indptr[1:] > matrix.indptr[:-1]
    squares[filled] = np.add.reduceat(
        np.square(matrix.data, dtype="f8"), matrix.indptr[:-1][filled]
    )
    return squares


def at_unit_length(block: Block) -> tuple[Block, Mask]:
    """The rows at unit length, and which are not zero. A sparse block is changed in place."""
    dense = isinstance(block, np.ndarray)
    if not dense and len(block.data) <= block.shape[0]:
        sizes = block.indptr[1:] - block.indptr[:-1]
        if sizes.max(initial=0) <= 1 and (block.data == 1).all():
            return block, sizes > 0
    squares = np.square(block, dtype="f8").sum(axis=1) if dense else _squared_lengths(block)
    factors = (1 / np.sqrt(np.maximum(squares, 1e-60))).astype(np.float32)
    if dense:
        return block * factors[:, None], squares > 0
    block.data *= np.repeat(factors, np.diff(block.indptr))
    return block, squares > 0


def _rarity(sources: Sequence[Source], sample: Values, n_rows: int) -> Array:
    frequencies = np.zeros(tokens.N_BUCKETS, np.int64)
    counting = [source for source in sources if source.featuriser.counts_tokens]
    for span in spans(n_rows, CACHE_ROWS) if counting and n_rows else ():
        held = add_all([one.transform(sample[one.name][span])[one.name] for one in counting])
        np.add.at(frequencies, held.indices, 1)
    return _steps(frequencies, n_rows)


def _steps(frequencies: Array | int, n_rows: int) -> Array:
    # Even a token that every row holds counts a little, or a table of one row would have nothing.
    idf = np.log((n_rows + 1) / (frequencies + 1)) + 0.25
    return np.rint(idf / _RARITY_STEP).clip(0).astype(np.uint8)


def _weights(features: Features, sample: Values) -> Array:
    """Weigh each view by how well it tells rows apart. Inferred weights average 1 a source."""
    by_source = []
    for source in features.sources:
        values = sample[source.name]
        held = [value for value in values if value is not None]
        some = held[:: len(held) // _WEIGHING_ROWS + 1]
        blocks = features._raw_blocks({source.name: some}).values()
        share = max(len(held), 1) / len(values)
        powers = np.array([_telling_power(*at_unit_length(block), share) for block in blocks])
        by_source.append(powers / len(powers))
    typical = np.mean([weights.sum() for weights in by_source])
    return np.concatenate(
        [
            weights / typical if source.weight is None else weights * source.weight / weights.sum()
            for source, weights in zip(features.sources, by_source, strict=True)
        ]
    )


def _telling_power(block: Block, present: Mask, share: float) -> float:
    """From ln(1 / mean cos²) over pairs of rows, and less for a view that few of them have.

    It grows a little faster than that: a record's closest rivals share its brand or its town.
    """
    squares = np.square(to_dense(block @ block.T), dtype="f8")
    n_present = int(present.sum())
    mean = (squares.sum() - squares.trace() + 1) / (n_present * (n_present - 1) + 2)
    coverage = share * max(n_present, 1) / max(len(present), 1)
    return (-np.log(np.clip(mean, 1e-4, 0.999))) ** 1.3 * coverage**2
