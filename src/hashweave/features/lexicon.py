"""What a model knows of words: which sources have them, and how common each word is."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from hashweave import _native
from hashweave._system.formats import read_fields, write_fields
from hashweave.features.base import TextColumn
from hashweave.features.featurised import Featurised
from hashweave.features.sources import Features
from hashweave.features.text.respelling import respellings
from hashweave.features.text.words import folded_column
from hashweave.views import Array

_STORED = ("fields", "n_records")


class Terms(NamedTuple):
    """The words that some queries look for."""

    content: bytes
    """With their weights, as the native core reads them."""
    full: list[int]
    """For each query, about what a record scores that has them all."""


@dataclass(frozen=True, eq=False)
class Lexicon:
    fields: dict[str, list[float]]
    """By source, the weight of its words and their usual number."""
    n_records: int
    counts: bytes
    """How many records of the sample hold each word."""

    @classmethod
    def fit(cls, sample: Featurised, n_records: int) -> "Lexicon | None":
        """The lexicon of a sample, or None if no source has words."""
        if not (texts := sample.texts):
            return None
        weights = {name: sample.features.weight_of(name) for name in texts}
        heaviest = max(weights.values())
        fields = {
            name: [(weights[name] / heaviest) ** 0.5, _native.usual_length(text, sample.size)]
            for name, text in texts.items()
        }
        return cls(fields, n_records, _native.word_chunk(_of(fields, texts), sample.size, False))

    def postings(self, records: Featurised) -> bytes:
        """The records' words, as they are stored."""
        return _native.word_chunk(_of(self.fields, records.texts), records.size, True)

    def terms(self, queries: Featurised, free_texts: Sequence[str] | None = None) -> Terms:
        fields = _of(self.fields, queries.texts)
        if free_texts is None:
            return Terms(*self.compiled.terms(fields, queries.size, None))
        # Tags and categories take only the values that they know out of it.
        fields.append((TextColumn(folded_column(free_texts)), 1, 1))
        others = [
            "".join([self._as_read(queries.features, other) for other in respellings(text)])
            for text in free_texts
        ]
        return Terms(*self.compiled.terms(fields, queries.size, others))

    def scores(self, terms: Terms, records: Featurised, source: str) -> Array:
        """Queries by records: the BM25 of one source alone, which stored postings cannot tell."""
        texts = {source: records.texts[source]}
        chunk = _native.word_chunk(_of(self.fields, texts), records.size, True)
        found = _native.Postings([chunk], 0).scores(terms.content, len(terms.full))
        return found / _native.WHOLE_WEIGHT

    def _as_read(self, features: Features, text: str) -> str:
        """One folded row with the words of free text, in the spelling of each source."""
        rows = {folded_column([text]): None}
        for kind in (features.by_name[name].featuriser for name in self.fields):
            if kind.tokenised and (column := kind.words([kind.read_free_text(text)])):
                rows[column.folded] = None
        return "".join(rows).replace("\0", "") + "\0"

    @cached_property
    def compiled(self) -> _native.Lexicon:
        return _native.Lexicon(self.counts, self.n_records)

    def to_bytes(self) -> bytes:
        return zlib.compress(
            json.dumps(write_fields(self, *_STORED)).encode() + b"\n" + self.counts
        )

    @classmethod
    def from_bytes(cls, content: bytes) -> "Lexicon":
        line, _, counts = zlib.decompress(content).partition(b"\n")
        return cls(**read_fields(json.loads(line), *_STORED), counts=counts)


def _of(
    fields: dict[str, list[float]], texts: dict[str, TextColumn]
) -> list[tuple[tuple[str, int, str], float, float]]:
    return [(text, fields[name][0], fields[name][1]) for name, text in texts.items()]
