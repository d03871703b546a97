"""A collection's model: its columns, its fitted sources and its coder."""

import json
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hashweave._system.formats import parsing, read_fields
from hashweave._system.reports import Progress, no_progress
from hashweave._system.threads import Result
from hashweave.codes import Codes
from hashweave.collection.model.coder import Coder
from hashweave.collection.model.learned import Learned
from hashweave.collection.model.quantisers import Quantisers
from hashweave.collection.model.queries import FreeTexts, Queries, Sort, parts_of, sort_of
from hashweave.collection.model.random_signs import RANDOM_SIGNS, RandomSigns
from hashweave.encoder.encoder import from_bytes, to_bytes
from hashweave.features.choosing import has_pictures_and_words
from hashweave.features.featurised import Featurised
from hashweave.features.images.columns import file_key
from hashweave.features.lexicon import Lexicon
from hashweave.features.settings import Settings
from hashweave.features.sources import Features, Source
from hashweave.features.values import Extracted, extract, source_values, warning_in
from hashweave.tables.readers import Table
from hashweave.tables.record_reader import RecordReader
from hashweave.tables.records import Records
from hashweave.tables.remarks import RowWarnings
from hashweave.tables.schema import Column, Schema
from hashweave.views import Mask

FORMAT_VERSION = 3
"""The highest version of a collection, and of an exported model, that this release reads."""
PARTS = ("schema", "summary", "features", "encoder")

_LATER_PARTS = ("lexicon", "quantisers")
_MOST_REMEMBERED = 10_000


class Coded(NamedTuple):
    """The codes and index entries of some records, which are stored beside their cells."""

    codes: Codes
    usable: Mask
    chunks: dict[str, bytes]
    """What the generators of candidates need, by the table that holds it."""


def coder_class(method: str) -> type[Coder]:
    return {RANDOM_SIGNS: RandomSigns}.get(method, Learned)


@dataclass(frozen=True, eq=False)
class Model:
    schema: Schema
    settings: Settings
    coder: Coder
    unused: dict[str, str]
    """Why each column that is no source is none."""
    fitted_rows: int
    lexicon: Lexicon | None = None
    """None where no source has words, which is so in every file of version 1."""
    quantisers: Quantisers | None = None

    @property
    def features(self) -> Features:
        return self.coder.features

    @property
    def n_bits(self) -> int:
        return self.coder.encoder.n_bits

    @property
    def code_bytes(self) -> int:
        return (self.n_bits + 7) // 8

    @property
    def format_version(self) -> int:
        """The lowest version of the format that can hold this model."""
        kinds = (source.featuriser.format_version for source in self.features.sources)
        is_third = bool(self.quantisers and self.quantisers.slacks) or (
            self.coder.has_topics and self.features.by_whole_words.sources != self.features.sources
        )
        own = 3 if is_third else 1 + bool(self.quantisers)
        return max(self.schema.format_version, own, 1 + self.settings.grows, *kinds)

    @cached_property
    def learned_topics(self) -> bool:
        """Whether the codes know what the features do not, and so have a part in the score."""
        return self.bridges or self.coder.has_topics

    @cached_property
    def bridges(self) -> bool:
        """Whether the codes were learned so that words and pictures can find each other."""
        return self.coder.layout is not None and has_pictures_and_words(self.features.sources)

    @cached_property
    def picture_sources(self) -> list[Source]:
        return [source for source in self.features.sources if source.featuriser.medium == "image"]

    @cached_property
    def read_columns(self) -> list[Column]:
        """The columns that any source reads."""
        names = dict.fromkeys(name for source in self.features.sources for name in source.columns)
        return [self.schema.by_name[name] for name in names]

    @cached_property
    def source_columns(self) -> list[Column]:
        """The columns to fetch for reranking. A costly source has its extracts in their place."""
        cheap = [source for source in self.features.sources if not source.featuriser.costly]
        return [self.schema.by_name[name] for source in cheap for name in source.columns]

    @cached_property
    def costly(self) -> list[str]:
        """The names of the extracts that a record has."""
        return list(self.extracted_from)

    @cached_property
    def extracted_from(self) -> dict[str, str]:
        """The column of each."""
        costly = {one.name: one.column for one in self.features.sources if one.featuriser.costly}
        return costly | {file_key(source.column): source.column for source in self.picture_sources}

    def reader(
        self, table: Table, decimal: str | None = None, *, settled: bool = False
    ) -> RecordReader:
        """A reader of the table's rows for this model."""
        sources = (source for source in self.features.sources if source.featuriser.as_typed)
        as_typed = {name for source in sources for name in source.columns}
        return RecordReader(self.schema, table, decimal, settled=settled, as_typed=as_typed)

    def featurised(self, records: Records) -> Featurised:
        values = source_values(self.features.sources, self.schema, records)
        return Featurised(self.features, values, records.size)

    def extract(
        self,
        records: Records,
        remarks: RowWarnings,
        done: Extracted | None = None,
        progress: Progress = no_progress,
    ) -> Records:
        """The same records, with the work of the costly sources done."""
        report = warning_in(remarks, records)
        extract(self.features.sources, self.schema, records, report, done, progress)
        return records

    def encode(self, records: Records) -> Coded:
        whole = self.featurised(records)
        codes, usable = zip(*map(self.coder.encode, whole.pieces()), strict=True)
        words = self.chunks(whole)
        return Coded(np.concatenate(codes), np.concatenate(usable), words)

    def chunks(self, records: Featurised) -> dict[str, bytes]:
        found = {"words": self.lexicon.postings(records)} if self.lexicon else {}
        return found | ({"vectors": self.quantisers.encode(records)} if self.quantisers else {})

    def queries(self, records: Records, free_texts: FreeTexts | None = None) -> Queries:
        """The records as queries. `free_texts` are what they were read from, if anything."""
        features, given = self.featurised(records), free_texts and free_texts.given
        texts = free_texts.texts if free_texts else None
        terms = self.lexicon.terms(features, texts) if self.lexicon else None
        codes, usable, projections = self.coder.encode_queries(features)
        present, width = features.present.tobytes(), len(self.features.views)
        sorts = [
            self.remembered(_sort, present[row * width : (row + 1) * width], is_usable, given)
            for row, is_usable in enumerate(usable.tolist())
        ]
        parts = self.remembered(_parts, given)
        return Queries(features, sorts, parts, codes, projections, terms, free_texts)

    def remembered(self, function: Callable[..., Result], *arguments: Hashable) -> Result:
        """What `function` gives for this model and these arguments, worked out only once."""
        if (found := self._results.get(key := (function, *arguments))) is None:
            if len(self._results) > _MOST_REMEMBERED:
                self._results.clear()
            found = self._results[key] = function(self, *arguments)
        return found

    @cached_property
    def _results(self) -> dict[Hashable, Any]:
        return {}

    def to_parts(self) -> dict[str, bytes]:
        summary = {
            "method": self.coder.method,
            "layout": self.coder.layout,
            "unused": self.unused,
            "fitted_rows": self.fitted_rows,
            "settings": self.settings.to_json(),
        }
        return {
            "schema": self.schema.to_bytes(),
            "summary": json.dumps(summary).encode(),
            "features": self.features.to_bytes(),
            "encoder": to_bytes(self.coder.encoder),
        } | {name: part.to_bytes() for name in _LATER_PARTS if (part := getattr(self, name))}

    @classmethod
    def from_parts(cls, parts: Mapping[str, bytes], origin: str) -> "Model":
        with parsing(origin):
            schema, summary, features, encoder, lexicon, quantisers = read_fields(
                {**dict.fromkeys(_LATER_PARTS), **parts}, *PARTS, *_LATER_PARTS
            ).values()
            method, layout, unused, fitted_rows, settings = read_fields(
                json.loads(summary), "method", "layout", "unused", "fitted_rows", "settings"
            ).values()
            kind, settings = coder_class(method), Settings.from_json(settings)
            coder = kind(
                method, Features.from_bytes(features), from_bytes(encoder, origin), layout,
                has_topics=settings.goal == "topics" and not kind.keeps_angles,
            )  # fmt: skip
            return cls(
                Schema.from_json(json.loads(schema)),
                settings,
                coder,
                unused,
                fitted_rows,
                lexicon and Lexicon.from_bytes(lexicon),
                quantisers and Quantisers.from_bytes(quantisers),
            )


def _parts(model: Model, given: frozenset[str] | None) -> bytes:
    """A picture counts as much as all the words beside it, unless the user has weighed them."""
    is_even = has_pictures_and_words(model.features.sources) and not model.settings.weights
    return parts_of(model.features, given, parts_pictures=is_even)


def _sort(model: Model, present: bytes, is_usable: bool, given: frozenset[str] | None) -> Sort:
    worded = model.lexicon.fields if model.lexicon else {}
    embedded = model.quantisers.by_source if model.quantisers else {}
    return sort_of(
        model.features, present, model.remembered(_parts, given), worded, embedded,
        is_usable=is_usable, is_free_text=given is not None,
    )  # fmt: skip
