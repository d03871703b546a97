"""Choosing the sources: each column's kind, as it is asked for or as it is inferred."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from hashweave._system.reports import Progress, no_progress, warn
from hashweave.errors import InputError, first_few, option
from hashweave.features.embed.sources import with_embeddings
from hashweave.features.images.columns import file_key
from hashweave.features.inference import infer_kind
from hashweave.features.kinds import featuriser_class
from hashweave.features.profile import BINARY_CELLS, IGNORED, Guess, Profile
from hashweave.features.settings import Settings
from hashweave.features.sources import Source
from hashweave.features.values import Extracted, extract
from hashweave.tables.records import Records
from hashweave.tables.schema import Column, Schema

_GUESSING_ROWS = 5000
FEWEST_TO_LEARN = 20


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
    if kind.cells != cells and (kind.cells is not None or cells in BINARY_CELLS):
        stored = cells if cells in BINARY_CELLS else column.type
        raise InputError(
            f"Column {name!r} is stored as {stored}, so it cannot be of kind {kind.kind!r}."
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


def has_pictures_and_words(sources: Sequence[Source]) -> bool:
    return {"text", "image"} <= {source.featuriser.medium for source in sources}


def settle_sources(
    schema: Schema,
    sample: Records,
    settings: Settings,
    n_rows: int,
    extracted: Extracted | None = None,
    progress: Progress = no_progress,
) -> tuple[list[Source], dict[str, str], Settings]:
    """The sources, the unused columns, and the settings in full. The sample gains its extracts."""
    sources, unused = choose_sources(schema, sample, settings, n_rows)
    sources, settings = with_embeddings(sources, schema, settings)
    _extract(sources, schema, sample, settings, extracted, progress)
    return sources, unused, _with_goal(settings, sources, sample.size)


def tell_unused(unused: dict[str, str], settings: Settings, lead: str) -> None:
    asked = {name for name in unused if settings.ignores(name) or name == settings.labels}
    left = [f"{name!r} ({reason})" for name, reason in unused.items() if name not in asked]
    if left and not settings.sources:
        warn(f"{lead}: {first_few(left, 10)}. To use one, give it a weight or a kind.")


def _with_goal(settings: Settings, sources: Sequence[Source], n_rows: int) -> Settings:
    """Only learned codes can link words with pictures, or weave labels into several sources."""
    if not settings.infers_goal:
        return settings
    links = has_pictures_and_words(sources) and n_rows >= FEWEST_TO_LEARN
    weaves = settings.method in (None, "weave") and weaves_labels(settings, sources, n_rows)
    return replace(settings, goal="topics" if links or weaves else "neighbors")


def _extract(
    sources: Sequence[Source],
    schema: Schema,
    sample: Records,
    settings: Settings,
    extracted: Extracted | None,
    progress: Progress,
) -> None:
    """Single faults are reported when the records are stored. Only a total one stops the fit."""
    faults: dict[Source, str] = {}
    extract(
        sources,
        schema,
        sample,
        lambda source, _, why: faults.update({source: why}),
        extracted,
        progress,
    )
    for source, reason in faults.items():
        is_needed = settings.asks_for(source.column) or len(sources) == 1
        if is_needed and not any(sample.extracts[source.name]):
            raise InputError(
                f"No image in column {source.column!r} can be read. For one, {reason}. "
                "A relative path starts in the table's folder."
            )


def weaves_labels(settings: Settings, sources: Sequence[Source], n_rows: int) -> bool:
    return settings.labels is not None and len(sources) > 1 and n_rows >= FEWEST_TO_LEARN
