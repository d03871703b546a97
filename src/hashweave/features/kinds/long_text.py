"""Long text, as its words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hashweave.features import tokens
from hashweave.features.base import Block, Featuriser
from hashweave.features.cleaning import code_points
from hashweave.features.profile import Evidence, Guess, Profile


@dataclass(frozen=True)
class LongText(Featuriser, kind="long text"):
    saved = ("grams",)
    medium = "text"
    is_prose = True
    counts_tokens = True
    # A model number may sit in one record's name and in another's description.
    shares_vocabulary = True

    grams: bool = False

    @classmethod
    def recognise(cls, column: Profile) -> Guess | None:
        return Guess(cls.kind, Evidence.SHAPE) if column.n_words > 40 else None

    def transform(self, values: Sequence[Any], salt: int) -> dict[str, Block]:
        points = code_points(values)
        rows = tokens.row_numbers(points)
        found = tokens.words(points, rows)
        if self.grams:
            found += tokens.grams(points, rows)
        return {"": tokens.count(found, len(values), salt)}

    def read_free_text(self, text: str) -> str:
        return text
