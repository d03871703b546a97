"""Long text, as its words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from hashweave.features.base import TextColumn, TokenRules
from hashweave.features.profile import Evidence, Guess, Profile
from hashweave.features.text.words import folded_column
from hashweave.features.worded import Tokenised
from hashweave.tables.cells.placeholders import FreeText


@dataclass(frozen=True, eq=False)
class LongText(Tokenised, kind="long text", version=2):
    inferred_for = "text of over 40 words on average"
    alike_by = "words, and their starts and ends, which meet plurals, prefixes and typos"

    saved = (*Tokenised.saved, "grams")
    medium = "text"
    is_prose = True

    grams: bool = False
    """Whether parts of words count too."""

    @classmethod
    def recognise(cls, column: Profile) -> Guess | None:
        return Guess(cls.kind, Evidence.SHAPE) if column.n_words > 40 else None

    def fit(self, values: Sequence[Any]) -> Self:
        return replace(self._with_placeholders(values), grams=True)

    def by_whole_words(self) -> Self:
        return replace(self, grams=False) if self.grams else self

    def words(self, values: Sequence[Any]) -> TextColumn:
        folded = folded_column(self._placeholders.texts(values))
        return TextColumn(folded, TokenRules.STEMS if self.grams else 0)

    def read_free_text(self, text: str) -> Any:
        return FreeText(text)
