"""Tags: a set of whole values, as a list or as text with separators."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from hashweave.features import tokens
from hashweave.features.base import Block, Featuriser
from hashweave.features.cleaning import SEPARATORS, as_label, as_text
from hashweave.features.profile import Evidence, Guess, Profile, mostly, name_words

_NAMES = {"tags", "keywords", "genres", "labels", "categories"}
_LONGEST_PHRASE = 4


def split_tags(value: object) -> list[str]:
    """The tags in a list, or in text such as `a, b`, `a|b` or `["a", "b"]`."""
    if isinstance(value, list | tuple):
        items = list(value)
    else:
        text = as_text(value)
        items = SEPARATORS.split(text)
        if text.startswith("[") and text.endswith("]"):
            items = [item.strip("[]\"' ") for item in items]
    return list(filter(None, map(as_label, items)))


@dataclass(frozen=True, eq=False)
class Tags(Featuriser, kind="tags"):
    saved = ("seen",)
    medium = "text"
    counts_tokens = True

    seen: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint32))

    @classmethod
    def recognise(cls, column: Profile) -> Guess | None:
        if column.cells == "list":
            return Guess(cls.kind, Evidence.NAMED)
        return Guess(cls.kind, Evidence.PARSED) if _are_tags(column) else None

    def fit(self, values: Sequence[Any], goal: str) -> Self:
        return replace(self, seen=np.unique(self._tokens(values).hashes))

    def transform(self, values: Sequence[Any], salt: int) -> dict[str, Block]:
        return {"": tokens.count([self._tokens(values)], len(values), salt)}

    def read_free_text(self, text: str) -> Any:
        return self._phrases_seen(text) or None

    def _tokens(self, values: Sequence[Any]) -> tokens.Tokens:
        return tokens.listed([list({*map(tokens.hash_label, split_tags(v))}) for v in values])

    def _phrases_seen(self, text: str) -> list[str]:
        """The runs of words in `text` that were values in training, longest first."""
        words = SEPARATORS.sub(" ", as_label(text)).split()
        phrases = (
            " ".join(words[start : start + size])
            for size in range(_LONGEST_PHRASE, 0, -1)
            for start in range(len(words) - size + 1)
        )
        return [phrase for phrase in phrases if tokens.hash_label(phrase) in self._seen]

    @cached_property
    def _seen(self) -> frozenset[int]:
        return frozenset(self.seen.tolist())


def _are_tags(column: Profile) -> bool:
    texts = column.texts
    if column.cells != "text" or not texts or np.mean([len(text) for text in texts]) > 500:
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
