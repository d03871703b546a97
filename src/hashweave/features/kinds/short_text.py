"""Short text, as its words and their runs of characters, which survive typos."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from hashweave.features.base import TextColumn, TokenRules
from hashweave.features.kinds.long_text import LongText
from hashweave.features.profile import Guess, Profile, mostly
from hashweave.features.text.words import folded_column
from hashweave.tables.cells.alphabet import in_latin

_MOST_NAME_WORDS = 4
_LOOKED_AT = 2000
_ADDRESS, _IN_ADDRESS = re.compile(r"(?:https?://(?:www\.)?|www\.)(\S+)"), re.compile("[-./]")


@dataclass(frozen=True, eq=False)
class ShortText(LongText, kind="short text", version=2):
    inferred_for = "other text of up to 40 words on average"
    alike_by = (
        "words, and their runs of 3 and 4 characters, so typos cost little, and "
        "in names initials and consonants"
    )

    saved = (*LongText.saved, "names")

    names: bool = False
    """Whether the values look like names, which people shorten to initials and spell by ear."""

    @classmethod
    def recognise(cls, column: Profile) -> Guess | None:
        return Guess(cls.kind)

    def fit(self, values: Sequence[Any]) -> Self:
        fitted = super().fit(values)
        texts = fitted._placeholders.texts(values[:: len(values) // _LOOKED_AT + 1])
        return replace(
            fitted, names=fitted.grams and mostly(_is_name, list(filter(None, texts)), 0.8)
        )

    def words(self, values: Sequence[Any]) -> TextColumn:
        folded, latin = folded_column(self._placeholders.texts(values)), ""
        if self.grams and not folded.isascii():
            rows = ["" if row.isascii() else in_latin(row) for row in folded.split("\0")[:-1]]
            latin = " " + " \0 ".join(rows) + " \0"
        return TextColumn(folded, self._rules, latin)

    def spelling(self, values: Sequence[Any]) -> TextColumn:
        """A web address counts by its parts, whatever its scheme."""
        text = self.words(values)
        parted = _ADDRESS.sub(lambda found: _IN_ADDRESS.sub(" ", found[1]), text.folded)
        return text._replace(folded=parted)

    @cached_property
    def _rules(self) -> int:
        return self.grams * (TokenRules.RUNS.value + self.names * TokenRules.NAMES.value)


def _is_name(text: str) -> bool:
    return len(text.split()) <= _MOST_NAME_WORDS and not any(map(str.isdigit, text))
