"""Choosing the sources: each column's kind, as it is asked for or as it is inferred."""

from collections.abc import Mapping

from hashweave._system.reports import warn
from hashweave.collection.model.pictures import file_key
from hashweave.collection.settings import Settings
from hashweave.errors import InputError, option
from hashweave.features.inference import infer_kind
from hashweave.features.kinds import featuriser_class
from hashweave.features.profile import IGNORED, Guess, Profile
from hashweave.features.sources import Source
from hashweave.tables.records import Records
from hashweave.tables.schema import Column, Schema

_GUESSING_ROWS = 5000
_BINARY = ("vector", "sparse")


def choose_sources(
    schema: Schema, sample: Records, settings: Settings, n_rows: int
) -> tuple[list[Source], dict[str, str]]:
    """The sources, and for each other column the reason why it is none."""
    guesses, profiles = _guesses(schema, sample, settings, n_rows)
    used = {name: guess.kind for name, guess in guesses.items() if guess.kind != IGNORED}
    if not used:
        # With nothing better to go by, even a column that looks useless is searched.
        doubted = (name for name, guess in guesses.items() if guess.fallback)
        used = {name: guesses[name].fallback for name in doubted}
    if not used:
        reasons = "; ".join(f"{name!r}: {guess.reason}" for name, guess in guesses.items())
        raise InputError(
            f"No column can be a source ({reasons}). Name one with {option('sources')}."
        )
    if len(used) == 1 and used.keys().isdisjoint(settings.kinds):
        used = {name: featuriser_class(kind).if_only_source or kind for name, kind in used.items()}
    sources = []
    for kind in map(featuriser_class, dict.fromkeys(used.values())):
        for columns in kind.grouped([profiles[name] for name in used if used[name] == kind.kind]):
            weight = next((settings.weights[c] for c in columns if c in settings.weights), None)
            sources.append(Source("+".join(columns), columns, kind(), weight))
    sources.sort(key=lambda source: schema.by_name[source.column].number)
    return sources, {name: guess.reason for name, guess in guesses.items() if name not in used}


def _guesses(
    schema: Schema, sample: Records, settings: Settings, n_rows: int
) -> tuple[dict[str, Guess], dict[str, Profile]]:
    asked = {column.name: _as_asked(column, settings) for column in schema.columns}
    table: dict[str, Profile] = {}
    profiles = {
        column.name: _profile(column, sample, settings, n_rows, table)
        for column in schema.columns
        if (guess := asked[column.name]) is None or guess.kind != IGNORED
    }
    table |= {name: profile for name, profile in profiles.items() if asked[name] is None}
    guesses = {
        name: guess or infer_kind(table[name], needed=settings.asks_for(name))
        for name, guess in asked.items()
    }
    for guess in guesses.values():
        if guess.warning:
            warn(guess.warning)
    return guesses, profiles


def _as_asked(column: Column, settings: Settings) -> Guess | None:
    name = column.name
    if name == settings.labels:
        return Guess(IGNORED, reason="labels")
    if settings.ignores(name):
        return Guess(IGNORED, reason="as asked")
    is_id = not column.shown and column.type == "text"
    if settings.sources and (column.shown or is_id) and not settings.asks_for(name):
        return Guess(IGNORED, reason="not among the sources asked for")
    if (kind := settings.asked_kind(name)) is None:
        return None
    cells = "number" if column.cells == "boolean" else column.cells
    if kind.cells != cells and (kind.cells is not None or cells in _BINARY):
        raise InputError(
            f"Column {name!r} is stored as {column.type}, so it cannot be of kind {kind.kind!r}."
        )
    return Guess(kind.kind)


def _profile(
    column: Column, sample: Records, settings: Settings, n_rows: int, table: Mapping[str, Profile]
) -> Profile:
    values = column.values(sample.cells, as_typed=column.type == "text") or []
    held = [value for value in values if value is not None]
    step = len(held) // _GUESSING_ROWS + 1
    return Profile(
        column.name,
        held[::step],
        column.cells,
        attached=not column.shown,
        folder=sample.folder,
        trusts_paths=file_key(column.name) in sample.extracts or column.name in settings.embed,
        share=sample.size / n_rows / step,
        for_topics=settings.goal == "topics",
        for_entities=settings.for_entities,
        table=table,
    )
