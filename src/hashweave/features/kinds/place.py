"""A place: a latitude with its longitude, alike as far as it is near on the globe."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from hashweave.errors import InputError
from hashweave.features import tokens
from hashweave.features.base import Block, Featuriser, TextColumn, by_gap
from hashweave.features.profile import ENOUGH, Evidence, Guess, Profile, mostly
from hashweave.tables.names import LATITUDE, LONGITUDE, is_named
from hashweave.views import Array

_DEGREES = r"([-+]?[0-9]{1,3}(?:\.[0-9]+)?) ?°? ?([NSEW]?)"
_PAIR = re.compile(rf"(POINT ?)?[(\[]? ?{_DEGREES} ?[,; ] ?{_DEGREES} ?[)\]]?")
_FINE = re.compile(r"-?[0-9]{1,3}\.[0-9]{3,8}")
_RADIUS_KM = 6371.0
_GAPS_KM = (0.001, 0.03, 0.2, 1, 5, 25, 150, 1000)
_N_SCALES = 6
_MEASURED = 1000


@dataclass(frozen=True, eq=False)
class Place(Featuriser, kind="place"):
    """Overlapping cells of several sizes, from the gaps between places to their whole spread."""

    inferred_for = "latitude with longitude, in two columns or one"
    alike_by = "their distance on the globe"

    saved = ("finest", "coarsest")
    format_version = 2
    as_typed = False
    stands_alone = False

    finest: float = 0.1
    coarsest: float = 3000.0
    """The cells' widths in kilometres."""

    @classmethod
    def recognise(cls, column: Profile) -> Guess | None:
        if column.numeric:
            is_ours = any(column.name in pair for pair in _pairs(list(column.table.values())))
        else:
            is_ours = bool(column.texts) and mostly(_is_fine_pair, column.texts)
        return Guess(cls.kind, Evidence.SPELLED) if is_ours else None

    @classmethod
    def grouped(cls, columns: Sequence[Profile]) -> list[tuple[str, ...]]:
        groups = _pairs(columns)
        rest = [c for c in columns if c.numeric and not any(c.name in pair for pair in groups)]
        if len(rest) % 2:
            raise InputError(
                f"Column {rest[-1].name!r} is half of a place. Give the kind 'place' to the column "
                "of latitudes and to that of longitudes."
            )
        groups += [_ordered(*rest[start : start + 2]) for start in range(0, len(rest), 2)]
        return [*groups, *((column.name,) for column in columns if not column.numeric)]

    def read(self, columns: Sequence[Sequence[Any]], ids: Sequence[str] | None) -> Sequence[Any]:
        pairs = map(_parsed, columns[0]) if len(columns) == 1 else zip(*columns, strict=True)
        return [pair if pair and _is_place(*pair) else None for pair in pairs]

    def fit(self, values: Sequence[Any]) -> Self:
        distinct = np.unique(np.array([pair for pair in values if pair]).reshape(-1, 2), axis=0)
        if len(distinct) < ENOUGH:
            return self
        points = _points(distinct)
        some = points[:: len(points) // _MEASURED + 1]
        gaps = _RADIUS_KM * np.linalg.norm(some[:, None] - some, axis=2)
        # Among all the places, the nearest is nearer than among some of them.
        nearest = np.median(np.sort(gaps, axis=1)[:, 1]) * np.sqrt(len(some) / len(points))
        finest = max(float(nearest) / 4, 0.02)
        return replace(self, finest=finest, coarsest=max(float(np.median(gaps)) / 2, 10 * finest))

    def transform(self, values: Sequence[Any], salt: int) -> dict[str, Block]:
        latitude, longitude = np.array([pair or (0, 0) for pair in values], float).reshape(-1, 2).T
        present = np.array([pair is not None for pair in values], bool)[:, None, None]
        groups = []
        for step in range(_N_SCALES):
            width = self.finest * (self.coarsest / self.finest) ** (step / (_N_SCALES - 1))
            angle = width / _RADIUS_KM
            bands, heights = tokens.bells(np.radians(latitude) / angle)
            # Each band of latitude has as many cells as fit round it.
            around = np.maximum(np.floor(2 * np.pi * np.cos(bands * angle) / angle), 1)
            cells, widths = tokens.bells(longitude[:, None] / 360 * around)
            keys = bands[:, :, None] * 2**24 + cells % around[:, :, None].astype(np.int64)
            groups.append(
                (keys.reshape(-1, 9), (present * heights[:, :, None] * widths).reshape(-1, 9))
            )
        return {"": tokens.weighted(groups, salt)}

    def spelling(self, values: Sequence[Any]) -> TextColumn:
        return TextColumn("".join(f" {p[0]:.8g} {p[1]:.8g} \0" if p else "  \0" for p in values))

    def comparable(self, values: Sequence[Any]) -> Array:
        degrees = np.array([pair or (np.nan, np.nan) for pair in values], float)
        return _points(degrees.reshape(-1, 2))

    def levels(self, first: Array, second: Array) -> Array:
        return by_gap(_RADIUS_KM * np.linalg.norm(first - second, axis=1), _GAPS_KM)

    def read_free_text(self, text: str) -> Any:
        return self.read([[text]], None)[0] if _is_fine_pair(text.strip(), 1) else None


def _points(degrees: Array) -> Array:
    """On a globe of radius 1."""
    latitude, longitude = np.radians(degrees).T
    ring = np.cos(latitude)
    return np.stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)], 1)


def _is_place(latitude: Any, longitude: Any) -> bool:
    """Programs write 0, 0 where they know no place."""
    if not (isinstance(latitude, int | float) and isinstance(longitude, int | float)):
        return False
    return abs(latitude) <= 90 and -180 <= longitude <= 360 and (latitude, longitude) != (0, 0)


def _parsed(value: Any) -> tuple[float, float] | None:
    """From 48.86, 2.35 or 48.86° N 2.35° E, or the other way round from POINT (2.35 48.86)."""
    if not isinstance(value, str) or (found := _PAIR.fullmatch(value.strip())) is None:
        return None
    first, second = (float(found[n]) * (-1 if found[n + 1] in ("S", "W") else 1) for n in (2, 4))
    return (second, first) if found[1] or found[3] in ("E", "W") else (first, second)


def _is_fine_pair(text: str, decimals: int = 2) -> bool:
    found = _PAIR.fullmatch(text)
    return found is not None and all(len(found[n].partition(".")[2]) >= decimals for n in (2, 4))


def _within(column: Profile, limit: float) -> bool:
    return column.n_distinct > 1 and (np.abs(column.numbers) <= limit).mean() >= 0.9


def _pairs(columns: Sequence[Profile]) -> list[tuple[str, ...]]:
    numeric = [column for column in columns if column.numeric and len(column.numbers)]
    latitudes = [c.name for c in numeric if is_named(c.name, LATITUDE) and _within(c, 90)]
    longitudes = [c.name for c in numeric if is_named(c.name, LONGITUDE) and _within(c, 360)]
    if latitudes and len(latitudes) == len(longitudes):
        return list(zip(latitudes, longitudes, strict=True))
    # With no names to go by: the table's only two columns of finely given degrees, side by side.
    fine = [c for c in numeric if len(c.texts) >= ENOUGH and mostly(_FINE.fullmatch, c.texts, 0.7)]
    if len(fine) != 2 or (fine[0], fine[1]) not in pairwise(columns):
        return []
    are_degrees = all(_within(c, 180) and np.median(np.abs(c.numbers)) > 1 for c in fine)
    return [_ordered(*fine)] if are_degrees and any(_within(c, 90) for c in fine) else []


def _ordered(first: Profile, second: Profile) -> tuple[str, ...]:
    """Latitude comes first, unless the values or the names x and y say otherwise."""
    is_reversed = (np.abs(first.numbers) > 90).any() or first.name.lower() == "x"
    return (second.name, first.name) if is_reversed else (first.name, second.name)
