"""Tags: a set of whole values, as a list or as text with separators."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from hashweave.features import tokens
from hashweave.features.base import CROWD, Block, TextColumn
from hashweave.features.profile import Evidence, Guess, Profile, mostly
from hashweave.features.text.words import as_label, folded_column
from hashweave.features.worded import Worded
from hashweave.tables.cells.placeholders import FreeText, is_placeholder
from hashweave.tables.cells.text import SEPARATORS, as_written
from hashweave.tables.names import name_words

_NAMES = {"tags", "keywords", "genres", "labels", "categories"}
_LONGEST_PHRASE = 4


def split_items(value: object) -> Sequence[Any]:
    """The items in a list, or in text such as `a, b`, `a|b` or `["a", "b"]`."""
    if isinstance(value, list | tuple):
        return value
    text = as_written(value)
    items = SEPARATORS.split(text)
    is_bracketed = text.startswith("[") and text.endswith("]")
    return [item.strip("[]\"' ") for item in items] if is_bracketed else items


def split_tags(value: object) -> list[str]:
    """The items as labels, less the usual placeholders."""
    return [as_label(t) for t in map(as_written, split_items(value)) if not is_placeholder(t)]


@dataclass(frozen=True, eq=False)
class Tags(Worded, kind="tags", version=2):
    inferred_for = "lists, or recurring items between `,`, `;` or `|`"
    alike_by = "shared items"

    saved = (*Worded.saved, "seen")
    medium = "text"
    counts_tokens = True

    seen: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint32))

    @classmethod
    def recognise(cls, column: Profile) -> Guess | None:
        if column.cells == "list":
            return Guess(cls.kind, Evidence.NAMED)
        return Guess(cls.kind, Evidence.PARSED) if _are_tags(column) else None

    def fit(self, values: Sequence[Any]) -> Self:
        items = (item for value in values for item in self._items(value))
        fitted = self._with_placeholders(items, few_valued=not self.counts_tokens)
        return replace(fitted, seen=np.unique(fitted._tokens(values).hashes))

    def blurred(self, values: Sequence[Any]) -> Self:
        hashes, counts = np.unique(self._tokens(values).hashes, return_counts=True)
        return replace(self, seen=hashes[counts >= CROWD])

    def transform(self, values: Sequence[Any], salt: int) -> dict[str, Block]:
        return {"": tokens.count([self._tokens(values)], len(values), salt)}

    def words(self, values: Sequence[Any]) -> TextColumn | None:
        rows = (self._placeholders.texts(self._items(value)) for value in values)
        return TextColumn(folded_column(list(map(" ".join, rows))))

    def read_free_text(self, text: str) -> Any:
        return self._phrases_seen(text) or None

    def _items(self, value: Any) -> Sequence[Any]:
        return split_items(value)

    def _labels(self, items: Sequence[Any]) -> list[str]:
        """Each item's one spelling, or the empty string if it is missing."""
        return list(map(as_label, self._placeholders.texts(items)))

    def _tokens(self, values: Sequence[Any]) -> tokens.Tokens:
        rows = ({*self._labels(self._items(value))} - {""} for value in values)
        return tokens.listed([list(map(tokens.hash_label, labels)) for labels in rows])

    def _phrases_seen(self, text: str) -> list[str]:
        """The runs of words in `text` that were values in training, longest first."""
        words = SEPARATORS.sub(" ", self._labels([FreeText(text)])[0]).split()
        phrases = (
            " ".join(words[start : start + size])
            for size in range(_LONGEST_PHRASE, 0, -1)
            for start in range(len(words) - size + 1)
        )
        return [FreeText(phrase) for phrase in phrases if tokens.hash_label(phrase) in self._seen]

    @cached_property
    def _seen(self) -> frozenset[int]:
        return frozenset(self.seen.tolist())


def _are_tags(column: Profile) -> bool:
    texts = column.texts
    if column.cells != "text" or not texts or np.mean([len(text) for text in texts]) > 500:
        return False
    if sum(map(bool, map(SEPARATORS.search, texts))) < 0.02 * len(texts):
        return False
    lists = [split_tags(text) for text in texts]
    items = {item for row in lists for item in row}
    sizes = Counter(map(len, lists))
    if len(texts) - sizes[1] < 0.05 * len(texts) or not items:
        return False
    if not mostly(lambda item: item.count(" ") < 3, list(items)):
        return False
    # Names such as "Smith, John" and datelines come in two parts nearly every time.
    recur = len(items) <= column.n_distinct / 2 and sizes[2] < 0.8 * len(texts)
    return recur or not _NAMES.isdisjoint(name_words(column.name))
