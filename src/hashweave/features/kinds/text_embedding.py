"""Text, as the vector that a pretrained model gives it."""

from collections.abc import Sequence
from dataclasses import dataclass

from hashweave.features.base import Unreadable
from hashweave.features.embed.embedding import Embedding

_LONGEST_TEXT = 20_000
"""Characters; far more than these models read, and a bound on the work of tokenising."""


@dataclass(frozen=True, eq=False)
class TextEmbedding(Embedding, kind="text embedding"):
    is_prose = True
    medium = "text"
    default_model = "sentence-transformers/all-MiniLM-L6-v2"

    def extract(self, values: Sequence[str]) -> list[bytes | Unreadable]:
        texts = [text[:_LONGEST_TEXT].encode(errors="replace").decode() for text in values]
        return [*self._embed(texts)]

    def read_free_text(self, text: str) -> str:
        return text

    def _blank(self) -> str:
        return "blank"
