"""Short text, as its words and its character n-grams, which survive typos."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from hashweave.features.kinds.long_text import LongText
from hashweave.features.profile import Evidence, Guess, Profile, looks_like_code


@dataclass(frozen=True)
class ShortText(LongText, kind="short text"):
    @classmethod
    def recognise(cls, column: Profile) -> Guess | None:
        is_code = column.numeric and looks_like_code(column.name) and column.variety > 0.05
        return Guess(cls.kind, Evidence.NAMED if is_code else Evidence.NOTHING)

    def fit(self, values: Sequence[Any], goal: str) -> Self:
        return replace(self, grams=goal == "neighbors")
