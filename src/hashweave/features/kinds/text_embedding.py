"""Text, as the vector that a pretrained model gives it."""

from collections.abc import Sequence
from dataclasses import dataclass

from hashweave.features.base import Unreadable
from hashweave.features.embed.embedding import PretrainedEmbedding
from hashweave.tables.cells.placeholders import FreeText


@dataclass(frozen=True, eq=False)
class TextEmbedding(PretrainedEmbedding, kind="text embedding"):
    inferred_for = "only on request"
    alike_by = (
        "the cosine of a pretrained model's vectors; a search goes by a long text's best passage"
    )

    is_prose = True
    medium = "text"
    default_model = "sentence-transformers/all-MiniLM-L6-v2"

    def extract(self, values: Sequence[str]) -> list[bytes | Unreadable]:
        return [*self._embed(values)]

    def read_free_text(self, text: str) -> str:
        return FreeText(text)
