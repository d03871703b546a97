"""Long text, as its words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from hashweave.features import tokens
from hashweave.features.base import Block
from hashweave.features.profile import Evidence, Guess, Profile
from hashweave.features.text import terms
from hashweave.features.text.placeholders import FreeText
from hashweave.features.text.words import code_points, folded_column
from hashweave.features.worded import Worded


@dataclass(frozen=True, eq=False)
class LongText(Worded, kind="long text", version=2):
    saved = (*Worded.saved, "grams")
    medium = "text"
    is_prose = True
    counts_tokens = True
    # A model number may sit in one record's name and in another's description.
    shares_vocabulary = True

    grams: bool = False
    """Whether parts of words count too."""

    @classmethod
    def recognise(cls, column: Profile) -> Guess | None:
        return Guess(cls.kind, Evidence.SHAPE) if column.n_words > 40 else None

    def fit(self, values: Sequence[Any], goal: str) -> Self:
        return replace(self._with_placeholders(values), grams=goal == "neighbors")

    def transform(self, values: Sequence[Any], salt: int) -> dict[str, Block]:
        folded = folded_column(self._placeholders.texts(values))
        return {"": tokens.count(self._tokens(folded), len(values), salt)}

    def read_free_text(self, text: str) -> Any:
        return FreeText(text)

    def _tokens(self, folded: str) -> list[tokens.Tokens]:
        rows = tokens.row_numbers(points := code_points(folded))
        return tokens.words(points, rows) + (terms.stems(points, rows) if self.grams else [])
