"""Learning a model from a sample of records: choose the sources, weigh them, learn the codes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from hashweave._system.reports import Progress, no_progress, warn
from hashweave.collection.model.coder import Training
from hashweave.collection.model.model import Model, coder_class
from hashweave.collection.model.quantisers import Quantisers
from hashweave.collection.model.random_signs import RANDOM_SIGNS, RandomSigns
from hashweave.errors import InputError, option
from hashweave.features.choosing import (
    FEWEST_TO_LEARN,
    has_pictures_and_words,
    settle_sources,
    tell_unused,
    weaves_labels,
)
from hashweave.features.embed.embedding import PretrainedEmbedding
from hashweave.features.featurised import Featurised
from hashweave.features.images.columns import file_key
from hashweave.features.kinds import featuriser_class
from hashweave.features.lexicon import Lexicon
from hashweave.features.settings import Settings
from hashweave.features.sources import Features, Source, fit_features
from hashweave.features.text.words import as_label
from hashweave.features.tokens import N_BUCKETS
from hashweave.features.values import Extracted, source_values, with_none_for_empty
from hashweave.tables.cells.text import as_text
from hashweave.tables.records import Records
from hashweave.tables.schema import Schema
from hashweave.views import Matrix


def fit_model(
    schema: Schema,
    sample: Records,
    settings: Settings,
    n_rows: int,
    extracted: Extracted | None = None,
    progress: Progress = no_progress,
) -> Model:
    """Fit on a sample out of `n_rows` records. `extracted` gathers the costly sources' work."""
    sources, unused, settings = settle_sources(
        schema, sample, settings, n_rows, extracted, progress
    )
    tell_unused(unused, settings, "Stored, but not searched by")
    progress("Fitting", 0, None)
    training = fit_sources(sources, schema, sample, settings)
    method = _choose_method(settings, sources, sample.size)
    coder = coder_class(method).fit(
        method, replace(training, labels=_labels(schema, sample, settings))
    )
    rows = Featurised(training.features, training.values, sample.size)
    quantisers = Quantisers.fit(rows)
    model = Model(schema, settings, coder, unused, n_rows, Lexicon.fit(rows, n_rows), quantisers)
    if has_pictures_and_words(sources) and not model.bridges:
        warn(
            "Words will find only records that have words, and a picture only those that have a "
            f"picture. With {FEWEST_TO_LEARN} records or more, {option('goal', 'topics')} "
            "learns to link them."
        )
    return model


def empty_model(id_column: str | None, settings: Settings) -> Model:
    """The model of a collection that has no column yet."""
    features = Features((), np.zeros(N_BUCKETS, np.uint8), np.empty(0))
    coder = RandomSigns.fit(RANDOM_SIGNS, Training(features, {}, 0, settings))
    return Model(Schema(id_column, ()), replace(settings, grows=True), coder, {}, 0)


def fit_sources(
    sources: Sequence[Source], schema: Schema, sample: Records, settings: Settings
) -> Training:
    values = with_none_for_empty(source_values(sources, schema, sample))
    features = fit_features(sources, values, sample.size)
    return Training(features.blurred(values, sample.size), values, sample.size, settings)


def lasting_extracts(old: Model, settings: Settings) -> list[str]:
    """The files' paths, and the work of each source that is still read in the same way."""

    def lasts(source: Source) -> bool:
        column, kind = source.column, source.featuriser
        own = next(one for one in old.features.sources if one.column == column).featuriser.kind
        is_pinned = settings.pins.get(column) == old.settings.pins.get(column)
        return (
            type(kind) is featuriser_class(kind.kind)
            and settings.kinds.get(column, own) == old.settings.kinds.get(column, own)
            and (is_pinned or not isinstance(kind, PretrainedEmbedding))
        )

    same = [s.name for s in old.features.sources if s.featuriser.costly and lasts(s)]
    return [*same, *{file_key(source.column) for source in old.picture_sources}]


def _choose_method(settings: Settings, sources: Sequence[Source], n_rows: int) -> str:
    if settings.method is not None:
        return settings.method
    if settings.labels is not None:
        return "weave" if weaves_labels(settings, sources, n_rows) else "cca-itq"
    if settings.goal == "neighbors":
        return RANDOM_SIGNS
    if n_rows < FEWEST_TO_LEARN:
        warn(
            f"Learning topics takes at least {FEWEST_TO_LEARN} records, and there are {n_rows}. "
            "They are matched by their words until you add more and run refit."
        )
        return RANDOM_SIGNS
    return "weave"


def _labels(schema: Schema, sample: Records, settings: Settings) -> Matrix | None:
    """Each row's class as a number or -1, or if cells list several labels, a matrix of tags."""
    if settings.labels is None:
        return None
    if settings.labels not in schema.by_name:
        raise InputError(f"Column {settings.labels!r} holds the ids, so it cannot hold labels too.")
    values = schema.by_name[settings.labels].values(sample.cells, as_typed=False) or []
    cells = (value if isinstance(value, list) else [value] for value in values)
    labels = [{as_label(as_text(one)) for one in cell} - {"", "-1"} for cell in cells]
    numbers = {label: number for number, label in enumerate(sorted(set().union(*labels)))}
    if len(numbers) < 2:
        raise InputError(f"Column {settings.labels!r} needs at least two different labels.")
    if max(map(len, labels)) == 1:
        return np.array([numbers[min(held)] if held else -1 for held in labels])
    entries = [(row, numbers[label]) for row, held in enumerate(labels) for label in held]
    shape = (len(labels), len(numbers))
    return sparse.csr_array((np.ones(len(entries)), tuple(np.transpose(entries))), shape=shape)
