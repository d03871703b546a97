"""The sources that pretrained models give: which model reads which column, and at what revision."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import permutations
from typing import Any

import numpy as np

from hashweave.errors import InputError, option
from hashweave.features.embed import supplied
from hashweave.features.embed.embedding import PretrainedEmbedding
from hashweave.features.kinds import newest_kinds
from hashweave.features.settings import Settings, embedding_name
from hashweave.features.sources import Source
from hashweave.tables.schema import Schema


def with_embeddings(
    sources: Sequence[Source], schema: Schema, settings: Settings
) -> tuple[list[Source], Settings]:
    """Add the embeddings that were asked for, each tied to a model that the settings record."""
    found, pins = [], {}
    for source in sources:
        for one in (source, *_beside(source, schema, settings)):
            if isinstance(one.featuriser, PretrainedEmbedding):
                tied = _tied(type(one.featuriser), one.column, settings)
                pins[one.column] = list(tied.pin)
                one = replace(one, featuriser=tied)
            found.append(one)
    return found, replace(settings, pins=pins)


def _beside(source: Source, schema: Schema, settings: Settings) -> list[Source]:
    name, kind = embedding_name(source.column), source.featuriser.kind
    is_wanted = source.column in settings.embed and not settings.ignores(name)
    if not is_wanted or isinstance(source.featuriser, PretrainedEmbedding):
        return []
    readers = [found for found in newest_kinds().values() if issubclass(found, PretrainedEmbedding)]
    reader = next((found for found in readers if found.medium == source.featuriser.medium), None)
    if reader is None:
        raise InputError(
            f"Column {source.column!r} is of kind {kind!r}, and pretrained models read only text "
            f"and images. Leave it out of {option('embed')}, or change its kind with "
            f"{option('kinds')}."
        )
    if name in schema.by_name:
        raise InputError(
            f"Rename column {name!r}: an embedding of {source.column!r} has that name."
        )
    return [Source(name, source.columns, reader(), settings.weights.get(name))]


def _tied(kind: Any, column: str, settings: Settings) -> PretrainedEmbedding:
    """A name on the hub moves on to newer revisions, so it is looked up once and then kept."""
    if column in settings.pins:
        return kind(*settings.pins[column])
    return kind.named(settings.embed.get(column, ""))


def lend_pictures(sources: Sequence[Source], extracts: dict[str, Sequence[Any]]) -> None:
    """Where one model embeds both, let queries' pictures stand in for the texts that they lack."""
    kinds = {s.name: s.featuriser for s in sources if isinstance(s.featuriser, PretrainedEmbedding)}
    for (given, lender), (name, kind) in permutations(kinds.items(), 2):
        is_joint = lender.pin.has_two_towers and lender.pin.files == kind.pin.files
        if is_joint and (lender.medium, kind.medium) == ("image", "text") and given in extracts:
            pictures = [
                own and kind.extract_of(np.frombuffer(own, "<f2")[None]) for own in extracts[given]
            ]
            texts = extracts.get(name, pictures)
            extracts[name] = [
                text or picture for text, picture in zip(texts, pictures, strict=True)
            ]


def supply(settings: Settings, functions: Mapping[str, supplied.Function]) -> None:
    """Give back the functions that these columns were embedded by."""
    for column, function in functions.items():
        pinned = supplied.pin(settings.embed.get(column, ""))
        if pinned is None or not callable(function):
            raise InputError(
                f"embed gives back the function that a column was embedded by, and {column!r} "
                "has none. refit takes a new one."
            )
        supplied.register(function, pinned.digest)
