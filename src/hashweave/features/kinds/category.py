"""A category: one value out of a few, taken whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from hashweave.features import tokens
from hashweave.features.base import UNLIKE, Block, TextColumn
from hashweave.features.kinds.short_text import ShortText
from hashweave.features.kinds.tags import Tags
from hashweave.features.profile import Evidence, Guess, Profile, mostly
from hashweave.features.text.words import folded_column
from hashweave.tables.cells.text import as_text
from hashweave.tables.names import looks_like_code, looks_like_key
from hashweave.views import Array


@dataclass(frozen=True, eq=False)
class Category(Tags, kind="category", version=2):
    inferred_for = (
        "a dozen short values that fill nine cells in ten; repeating values of up to three "
        "letters; true and false"
    )
    alike_by = "being equal, but for case and accents"

    as_typed = False
    if_only_source = ShortText.kind
    counts_tokens = False
    stands_alone = False

    @classmethod
    def recognise(cls, column: Profile) -> Guess | None:
        if column.cells == "boolean":
            return Guess(cls.kind, Evidence.PARSED)
        # No typo is worth looking for in a value of three letters.
        is_brief = mostly(lambda text: len(text) <= 3 and text.isascii(), column.texts)
        if not (column.is_few_valued or (is_brief and column.repeats)) or column.n_words > 3:
            return None
        is_named = looks_like_key(column.name) or (is_brief and looks_like_code(column.name))
        return Guess(cls.kind, Evidence.NAMED if column.numeric and is_named else Evidence.SHAPE)

    def words(self, values: Sequence[Any]) -> TextColumn | None:
        named = [value if isinstance(value, str) else "" for value in values]
        return TextColumn(folded_column(self._placeholders.texts(named)))

    def read_free_text(self, text: str) -> Any:
        return next(iter(self._phrases_seen(text)), None)

    def transform(self, values: Sequence[Any], salt: int) -> dict[str, Block]:
        rows, hashes = self._tokens(values)
        columns = tokens.buckets(hashes, salt).astype(np.int32)
        offsets = rows.searchsorted(np.arange(len(values) + 1, dtype=np.uint32)).astype(np.int32)
        shape = (len(values), tokens.N_BUCKETS)
        return {"": csr_array((np.ones(len(rows), np.float32), columns, offsets), shape=shape)}

    def spelling(self, values: Sequence[Any]) -> TextColumn:
        return TextColumn(folded_column(self._placeholders.texts(values)))

    def comparable(self, values: Sequence[Any]) -> Array:
        rows, hashes = self._tokens(values)
        labels = np.full((len(values), 1), np.nan)
        labels[rows, 0] = hashes
        return labels

    def levels(self, first: Array, second: Array) -> Array:
        return UNLIKE * np.sign(np.abs(first - second)[:, 0])

    def _items(self, value: Any) -> Sequence[Any]:
        return [value]

    def _tokens(self, values: Sequence[Any]) -> tokens.Tokens:
        try:
            distinct = list(set(values))
        except TypeError:  # A list, taken whole as a category, cannot be a key.
            return self._tokens(list(map(as_text, values)))
        labels = dict(zip(distinct, self._labels(distinct), strict=True))
        table = {key: tokens.hash_label(label) if label else -1 for key, label in labels.items()}
        hashes = np.fromiter(map(table.__getitem__, values), np.int64, len(values))
        (rows,) = (hashes >= 0).nonzero()
        return tokens.Tokens(rows.astype(np.uint32), hashes[rows].astype(np.uint32))
