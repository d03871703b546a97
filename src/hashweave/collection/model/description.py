"""A model in plain values, as `Collection.info` gives it."""

from collections.abc import Sequence
from typing import Any

from hashweave.collection.model.model import Model
from hashweave.features.embed.embedding import PretrainedEmbedding
from hashweave.features.profile import IGNORED
from hashweave.features.sources import Source


def describe_model(model: Model) -> dict[str, Any]:
    sources = [row for source in model.features.sources for row in _rows(model, source)]
    unused = [
        {"name": name, "kind": IGNORED, "weight": 0.0, "note": reason}
        for name, reason in model.unused.items()
    ]
    return {
        "id_column": model.schema.id_column,
        "goal": model.settings.goal,
        "method": model.coder.method,
        "bits": model.n_bits,
        "rerank": True,
        "fitted_on": model.fitted_rows,
        "columns": sources + unused,
        "sources": [_for_forms(source) for source in model.features.sources],
        "models": _pretrained(model.features.sources),
    }


def _rows(model: Model, source: Source) -> list[dict[str, Any]]:
    """A source of several columns has a row for each, and they share its weight."""
    names = source.columns if len(source.columns) > 1 else [source.name]
    notes = [f"part of {source.name}"] * (len(names) > 1)
    notes += ["weight as asked"] * (source.weight is not None)
    weight = round(model.features.weight_of(source.name), 4)
    shared = {"kind": source.featuriser.kind, "weight": weight, "note": ", ".join(notes)}
    return [{"name": name} | shared for name in names]


def _for_forms(source: Source) -> dict[str, Any]:
    """What a search form must know of a source, so that it need not know the kinds."""
    kind = source.featuriser
    takes = "image" if kind.medium == "image" else "prose" if kind.is_prose else "value"
    return {
        "name": source.name,
        "kind": kind.kind,
        "columns": list(source.columns),
        "takes": None if kind.cells == "sparse" else takes,
    }


def _pretrained(sources: Sequence[Source]) -> list[dict[str, str]]:
    return [
        {"source": source.name, "column": source.column}
        | {"model": source.featuriser.model, "revision": source.featuriser.revision}
        for source in sources
        if isinstance(source.featuriser, PretrainedEmbedding)
    ]
