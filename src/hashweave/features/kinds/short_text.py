"""Short text, as its words and their runs of characters, which survive typos."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from hashweave.features import tokens
from hashweave.features.kinds.long_text import LongText
from hashweave.features.profile import Guess, Profile, mostly
from hashweave.features.text import terms
from hashweave.features.text.alphabet import in_latin
from hashweave.features.text.words import code_points

_MOST_NAME_WORDS = 4
_LOOKED_AT = 2000


@dataclass(frozen=True, eq=False)
class ShortText(LongText, kind="short text", version=2):
    saved = (*LongText.saved, "names")

    names: bool = False
    """Whether the values look like names, which people shorten to initials and spell by ear."""

    @classmethod
    def recognise(cls, column: Profile) -> Guess | None:
        return Guess(cls.kind)

    def fit(self, values: Sequence[Any], goal: str) -> Self:
        fitted = super().fit(values, goal)
        texts = fitted._placeholders.texts(values[:: len(values) // _LOOKED_AT + 1])
        return replace(
            fitted, names=fitted.grams and mostly(_is_name, list(filter(None, texts)), 0.8)
        )

    def _tokens(self, folded: str) -> list[tokens.Tokens]:
        found = self._of(folded)
        if self.grams and not folded.isascii():
            latin = "\0".join(f" {in_latin(row)} " for row in folded.split("\0")[:-1]) + "\0"
            found += [part._replace(weight=part.weight * terms.LIGHT) for part in self._of(latin)]
        return found

    def _of(self, folded: str) -> list[tokens.Tokens]:
        rows = tokens.row_numbers(points := code_points(folded))
        found = tokens.words(points, rows)
        if self.grams:
            found += terms.runs(points, rows)
        if self.names:
            found += terms.name_parts(points, rows)
        return found


def _is_name(text: str) -> bool:
    return len(text.split()) <= _MOST_NAME_WORDS and not any(map(str.isdigit, text))
