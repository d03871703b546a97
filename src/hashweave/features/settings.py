"""The user's choices of sources and codes. A collection keeps them, for `refit` to ask the same."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

from hashweave._system.formats import read_fields, write_fields
from hashweave.codes import MAX_BITS
from hashweave.errors import InputError, check_integer, unknown_name
from hashweave.features.base import Featuriser
from hashweave.features.embed import supplied
from hashweave.features.kinds import featuriser_class
from hashweave.features.profile import IGNORED
from hashweave.tables.names import column_names

DEFAULT_BITS = {"neighbors": 256, "topics": 128}

_STORED = (
    "goal", "bits", "method", "sources", "ignore", "kinds", "weights", "labels", "seed", "embed",
    "pins", "infers_goal",
)  # fmt: skip
_SAMPLE_CELLS = 3_000_000


@dataclass(frozen=True)
class Settings:
    goal: str = "neighbors"
    bits: int | None = None
    method: str | None = None
    sources: list[str] = field(default_factory=list)
    ignore: list[str] = field(default_factory=list)
    kinds: dict[str, str] = field(default_factory=dict)
    weights: dict[str, float] = field(default_factory=dict)
    labels: str | None = None
    seed: int = 0
    embed: dict[str, str] = field(default_factory=dict)
    """By column, a pretrained model as the user named it, or "" for the usual one."""
    pins: dict[str, list[str]] = field(default_factory=dict)
    """By column, the exact model that was found under that name."""
    infers_goal: bool = False
    """Whether no goal was asked for, so that each fit chooses one from the sources."""
    grows: bool = False
    """Whether it started empty, so that it takes any column, and is refitted as it doubles."""
    for_entities: bool = False
    """Whether the sources are chosen for `dedupe` or `link`. It is never stored."""

    @property
    def n_bits(self) -> int:
        return self.bits or DEFAULT_BITS[self.goal]

    def to_json(self) -> dict[str, Any]:
        return write_fields(self, *_STORED, *["grows"] * self.grows)

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Settings":
        optional = {"embed": {}, "pins": {}, "infers_goal": False, "grows": False}
        return cls(**read_fields({**optional, **saved}, *_STORED, "grows"))

    def changed(self, **options: Any) -> "Settings":
        """Check the options that are not None, and let them override these settings."""
        given = {name: _CHECKS[name](value) for name, value in options.items() if value is not None}
        ignore = given.get("ignore", [])
        wanted = [*given.get("sources", []), *given.get("kinds", {}), *given.get("weights", {})]
        embed = given.get("embed", {})
        wanted += [*embed, *map(embedding_name, embed)]
        for name in set(ignore).intersection(wanted):
            if given.get("kinds", {}).get(name) != IGNORED:
                raise InputError(f"Column {name!r} is both ignored and asked for. Choose one.")
        revived = {name for name in self.kinds if self.kinds[name] == IGNORED and name in wanted}
        kinds = {name: kind for name, kind in self.kinds.items() if name not in revived}
        merged = {
            "ignore": [name for name in self.ignore if name not in wanted] + ignore,
            "kinds": kinds | given.get("kinds", {}),
            "weights": self.weights | given.get("weights", {}),
            "embed": self.embed | embed,
            "pins": {name: pin for name, pin in self.pins.items() if name not in embed},
            "infers_goal": self.infers_goal and "goal" not in given,
        }
        if "goal" in given:
            given.setdefault("method", None)
        if self.labels in ignore:
            given.setdefault("labels", None)
        return replace(self, **given | merged)

    def check_columns(self, columns: list[str]) -> None:
        if self.grows:  # They may be yet to come.
            return
        labels = [] if self.labels is None else [self.labels]
        embeddings = set(map(embedding_name, self.embed))
        weighed = [name for name in (*self.ignore, *self.weights) if name not in embeddings]
        for name in (*self.sources, *weighed, *self.kinds, *self.embed, *labels):
            if name not in columns:
                raise unknown_name("column", name, columns)
        if self.labels is not None and self.asks_for(self.labels):
            raise InputError(f"Column {self.labels!r} holds the labels, so it cannot be a source.")

    def asks_for(self, column: str) -> bool:
        named = any(column in one for one in (self.sources, self.kinds, self.weights, self.embed))
        return named and not self.ignores(column)

    def asked_kind(self, column: str) -> type[Featuriser] | None:
        kind = self.kinds.get(column, IGNORED)
        return None if kind == IGNORED else featuriser_class(kind)

    def ignores(self, column: str) -> bool:
        weightless = self.weights.get(column) == 0
        return column in self.ignore or self.kinds.get(column) == IGNORED or weightless


def embedding_name(column: str) -> str:
    return f"{column}:embedding"


def _embed(value: Any) -> dict[str, str]:
    models = value if isinstance(value, Mapping) else dict.fromkeys(column_names(value))
    for model in models.values():
        if not (isinstance(model, str | os.PathLike | None) or callable(model)):
            raise InputError(
                f"A model is a name on the hub, a folder, a function or None, not {model!r}."
            )
    return {
        str(column): supplied.register(model) if callable(model) else os.fspath(model or "")
        for column, model in models.items()
    }


def _goal(value: Any) -> str:
    goal = "neighbors" if value == "neighbours" else value
    if not isinstance(goal, str) or goal not in DEFAULT_BITS:
        raise unknown_name("goal", goal, DEFAULT_BITS)
    return goal


def _by_column(option: str, value: Any) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{option} must be a dict by column name, not {value!r}.")
    return {str(name): one for name, one in value.items()}


def _kinds(value: Any) -> dict[str, str]:
    return {
        name: IGNORED if kind in (IGNORED, "ignore") else featuriser_class(kind).kind
        for name, kind in _by_column("kinds", value).items()
    }


def _weights(value: Any) -> dict[str, float]:
    for name, weight in _by_column("weights", value).items():
        number = float(weight) if isinstance(weight, Real) else math.nan
        if number != 0 and not 1e-6 <= number <= 1e6:
            raise InputError(
                f"The weight of {name!r} must be 0, or a number from 0.000001 to 1,000,000, "
                f"not {weight!r}. An average source has 1."
            )
    return {str(name): float(weight) for name, weight in value.items()}


_CHECKS: dict[str, Any] = {
    "goal": _goal,
    "bits": lambda value: check_integer("bits", value, 1, MAX_BITS),
    "method": str,
    "sources": column_names,
    "ignore": column_names,
    "kinds": _kinds,
    "weights": _weights,
    "embed": _embed,
    "labels": str,
    "seed": lambda value: check_integer("seed", value, 0, 2**63 - 1),
}


def sample_size(settings: Settings, n_columns: int) -> int:
    """Token frequencies settle early, but learned codes keep gaining from more rows."""
    learns = settings.goal == "topics" or settings.method is not None or settings.labels is not None
    return min(150_000 if learns else 50_000, _SAMPLE_CELLS // max(n_columns, 1))
