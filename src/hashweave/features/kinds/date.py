"""A date, in one column or in three: alike where it is near, or a slip of the finger away."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, Self

import numpy as np

from hashweave.features import tokens
from hashweave.features.base import UNLIKE, Block, Featuriser, TextColumn
from hashweave.features.profile import ENOUGH, IGNORED, Evidence, Guess, Profile, mostly
from hashweave.tables.cells.dates import DateStyle, Day, infer_date_style, readings
from hashweave.tables.cells.text import as_written
from hashweave.tables.names import is_named, name_words
from hashweave.views import Array

_PART_NAMES = {
    "y": re.compile(r"[a-z]*(year|jahr|jaar)|yr|yy|yyyy|y|annee|an|ano|anno|god|rok|yil|年"),
    "m": re.compile(r"[a-z]*(month|monat|maand)|mon|mo|mm|m|mois|mes|mese|mesyats|miesiac|ay|月"),
    "d": re.compile(r"[a-z]*(day|tag|dag)|dd|d|jour|dia|giorno|den|dzien|gun|日"),
}
_RANGES = {"y": (1000, 2200), "m": (1, 12), "d": (1, 31)}
_STAND_INS = {Day(1, 1, 1), Day(1753, 1, 1), Day(1899, 12, 30), Day(1900, 1, 1), Day(1970, 1, 1)}
_WORTH_ARRAYS = 50
_DIGIT_VALUES = (
    np.repeat(np.eye(3, dtype=int), [4, 2, 2], 0) * np.c_[[1000, 100, 10, 1, 10, 1, 10, 1]]
)
_ISO = re.compile(r"([0-9]{4})(?:-([0-9]{2}))?(?:-([0-9]{2}))?(?:$|[ T])")
_IN_FREE_TEXT = re.compile(r"[0-9]{1,4}([-./])[0-9A-Za-z]{1,9}\1[0-9]{1,4}|(?<![0-9])[0-9]{8}")

_PLACES = np.array([10_000, 100, 1])
_TRIPLES = np.array(list(combinations(range(6), 3)))
"""Of the digits yymmdd. One slip leaves half of them as they were, and two a fifth."""
_SCALES = np.array([3.0, 20.0, 150.0, 1500.0])
"""The widths in days of the overlapping bins."""
# The shares of a date's squared length.
_SLIPS, _NEARNESS, _SWAP, _EXACT = 0.4, np.array([0.2, 0.14, 0.08, 0.03]), 0.1, 0.05


@dataclass(frozen=True, eq=False)
class Date(Featuriser, kind="date"):
    inferred_for = "dates in any usual spelling; year, month and day side by side"
    alike_by = "being near, one digit apart, or swapped in day and month"

    saved = ("order", "first_year", "missing")
    format_version = 2
    reads_dates = True
    stands_alone = False

    order: str = ""
    first_year: int = DateStyle.first_year
    missing: Sequence[str] = ()
    """The dates that stand in for none in this column."""

    @classmethod
    def recognise(cls, column: Profile) -> Guess | None:
        if any(column.name in group for group in _in_threes(column.neighbors(2))):
            return Guess(cls.kind, Evidence.SPELLED)
        if column.cells not in ("text", "number") or infer_date_style(column.texts) is None:
            return None
        times = {found.time for found in map(readings, column.counts) if found}
        # Midnight may have been moved into a time zone, summer time included.
        if len(column.texts) >= ENOUGH and len(times) > 4 and not column.times_tell:
            return Guess(IGNORED, Evidence.SPELLED, "timestamps", cls.kind)
        return Guess(cls.kind, Evidence.SPELLED)

    @classmethod
    def grouped(cls, columns: Sequence[Profile]) -> list[tuple[str, ...]]:
        groups = _in_threes(columns, asked=True)
        alone = [(c.name,) for c in columns if not any(c.name in group for group in groups)]
        return [*groups, *alone]

    def read(self, columns: Sequence[Sequence[Any]], ids: Sequence[str] | None) -> Sequence[Any]:
        if len(columns) == 1:
            return columns[0]
        days = (Day(*map(_part, parts)) for parts in zip(*columns, strict=True))
        return [f"{y:04}-{m:02}-{d:02}" if y or m or d else None for y, m, d in days]

    def fit(self, values: Sequence[Any]) -> Self:
        texts = list(filter(None, map(as_written, values)))
        style = infer_date_style(texts[:: len(texts) // 5000 + 1]) or DateStyle()
        fitted = replace(self, order=style.order, first_year=style.first_year)
        counts = Counter(filter(None, map(fitted._day, texts)))
        usual = max((counts[day] for day in counts.keys() - _STAND_INS), default=0)
        return replace(fitted, missing=sorted(str(d) for d in _STAND_INS if counts[d] > 2 * usual))

    def transform(self, values: Sequence[Any], salt: int) -> dict[str, Block]:
        return {"": tokens.weighted(_features(self._days(values)), salt)}

    def words(self, values: Sequence[Any]) -> TextColumn:
        numbers = (self._days(values) @ _PLACES).tolist()
        return TextColumn("".join(f" {number or ''} \0" for number in numbers))

    def spelling(self, values: Sequence[Any]) -> TextColumn:
        """The day's digits and then those of any time, or else what digits a mangled date has."""

        def spelt(text: str) -> str:
            if (day := self._day(text)) is None:
                return "" if readings(text) else re.sub("[^0-9]", "", text)
            clock = re.sub("[^0-9]", "", found.time[:8]) if (found := readings(text)) else ""
            return f"{day.year:04}{day.month:02}{day.day:02} {clock if clock.strip('0') else ''}"

        texts, digits, others = self._plain_days(values)
        spellings = {text: spelt(text) for text in {texts[place] for place in others}}
        digits[others] = 0
        rows = digits.view("U8").ravel().tolist()
        for place in others:
            rows[place] = spellings[texts[place]]
        return TextColumn(" " + " \0 ".join(rows) + " \0" if rows else "")

    def comparable(self, values: Sequence[Any]) -> Array:
        """The year, the month, the day, the number of the day, and its digits in base 16."""
        days = self._days(values)
        digits = days[:, [0, 0, 0, 0, 1, 1, 2, 2]] // [1000, 100, 10, 1, 10, 1, 10, 1] % 10
        rows = np.column_stack([days, _numbers(days), digits @ 16 ** np.arange(8)])
        return np.where(days.any(axis=1, keepdims=True), rows, np.nan)

    def levels(self, first: Array, second: Array) -> Array:
        is_missing = np.isnan(first[:, 0] + second[:, 0])
        a, b = (np.nan_to_num(rows).astype(np.int64).T for rows in (first, second))
        changed, gaps = a[4] ^ b[4], np.abs(a[3] - b[3])
        slips = np.bitwise_count(
            (changed | changed >> 1 | changed >> 2 | changed >> 3) & 0x11111111
        )
        is_swapped = (a[0] == b[0]) & (a[1] == b[2]) & (a[2] == b[1])
        is_vaguer = ((a[:3] == b[:3]) | (a[:3] == 0) | (b[:3] == 0)).all(axis=0)
        conditions = [
            slips == 0, is_vaguer | is_swapped | ((slips == 1) & (gaps > 3)), gaps <= 3,
            gaps <= 14, slips == 2, gaps <= 60, gaps <= 400,
        ]  # fmt: skip
        return np.where(is_missing, np.nan, np.select(conditions, range(UNLIKE), UNLIKE))

    def read_free_text(self, text: str) -> Any:
        part = _IN_FREE_TEXT.search(text[:1000])
        for candidate in (text.strip(), part[0] if part else ""):
            if (day := self._style.day(candidate)) and day.exists and not _is_bare(candidate):
                return candidate
        return None

    def _days(self, values: Sequence[Any]) -> Array:
        if len(values) < _WORTH_ARRAYS:
            days = [self._day(as_written(value)) or (0, 0, 0) for value in values]
            return np.array(days, np.int64).reshape(-1, 3)
        texts, digits, others = self._plain_days(values)
        found = (digits.astype(np.int64) - ord("0")) @ _DIGIT_VALUES
        read = {text: self._day(text) or (0, 0, 0) for text in {texts[place] for place in others}}
        found[others] = np.array([read[texts[place]] for place in others], np.int64).reshape(-1, 3)
        return found

    def _plain_days(self, values: Sequence[Any]) -> tuple[list[str], Array, list[int]]:
        """The texts, eight code points of each, and where those are not the digits of its day.

        They are in most columns, whose days are like 2024-01-31, and so need no reading one by one.
        """
        texts = [value if type(value) is str else as_written(value) for value in values]
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        points = np.array(texts, "U10").view(np.uint32).reshape(-1, 10)
        digits = points[:, [0, 1, 2, 3, 5, 6, 8, 9]].copy()
        is_plain = (lengths == 10) & (points[:, [4, 7]] == ord("-")).all(axis=1)
        is_plain &= (digits - ord("0") < 10).all(axis=1) & (points[:, 0] != ord("9"))
        for day in self.missing:
            is_plain &= ~np.strings.startswith(points.view("U10").ravel(), day)
        others = (~is_plain).nonzero()[0].tolist()
        for place in others:
            texts[place] = texts[place].strip()
        return texts, digits, others

    def _day(self, text: str) -> Day | None:
        if iso := _ISO.match(text):
            day: Day | None = Day(int(iso[1]), int(iso[2] or 0), int(iso[3] or 0))
        else:
            day = self._style.day(text)
        if day is None or day.year == 9999 or (self.missing and str(day) in self.missing):
            return None
        return day

    @cached_property
    def _style(self) -> DateStyle:
        return DateStyle(self.order, self.first_year)


def by_name(name: str) -> tuple[list[str], int, str]:
    """A key that sorts columns by name, but with a date's year, month and day side by side."""
    for role, pattern in enumerate(_PART_NAMES.values()):
        if is_named(name, pattern):
            return ["", *(w for w in name_words(name) if not is_named(w, pattern))], role, name
    return [name], 0, name


def _is_bare(text: str) -> bool:
    """Six or seven digits among words are more likely anything else."""
    return text.isdigit() and len(text) < 8


def _numbers(days: Array) -> Array:
    """Days since 1970. A date that lacks its day or month stands for the middle."""
    year, month, day = days.T
    months = ((year - 1970) * 12 + np.where(month, month.clip(1, 12) - 1, 6)).astype("M8[M]")
    return months.astype("M8[D]").astype(np.int64) + np.where(day, day - 1, 15)


def _features(days: Array) -> list[tuple[Array, Array]]:
    """Each row's tokens and their weights, which are 0 for those that need a part it lacks."""
    year, month, day = days.T
    digits = np.stack([part // unit % 10 for part in days.T for unit in (10, 1)], axis=1)
    known = np.repeat(days > 0, 2, axis=1)
    is_whole = known.all(axis=1, keepdims=True)
    keys = [digits[:, _TRIPLES] @ [100, 10, 1] + 1000 * np.arange(len(_TRIPLES))]
    weights = [known[:, _TRIPLES].all(axis=2) * np.sqrt(_SLIPS / len(_TRIPLES))]

    number = _numbers(days)
    precision = np.where(year == 0, np.inf, np.where(month == 0, 150, np.where(day == 0, 20, 1)))
    for scale, share in zip(_SCALES, _NEARNESS, strict=True):
        bins, heights = tokens.bells(number / scale)
        keys.append(bins)
        weights.append(heights * np.sqrt(share) * (precision <= scale)[:, None])

    swapped = (year * 100 + np.minimum(month, day)) * 100 + np.maximum(month, day)
    keys += [swapped[:, None], (days @ _PLACES)[:, None]]
    weights += [is_whole * _SWAP**0.5, known.any(axis=1, keepdims=True) * _EXACT**0.5]
    return list(zip(keys, weights, strict=True))


def _part(value: Any) -> int:
    """A year, a month or a day, or 0."""
    text = as_written(value)
    if text.isascii() and text.isdigit():
        return int(text) if len(text) <= 4 else 0
    found = readings(f"{text} 2000")
    return found.days[""].month if found and "" in found.days else 0


def _in_threes(columns: Sequence[Profile], *, asked: bool = False) -> list[tuple[str, ...]]:
    """The columns of year, month and day that stand side by side, in any usual order."""
    groups: list[tuple[str, ...]] = []
    for trio in zip(columns, columns[1:], columns[2:], strict=False):
        for order in ("ymd", "dmy", "mdy"):
            roles = dict(zip(order, trio, strict=True))
            names = tuple(roles[role].name for role in "ymd")
            is_free = not any(name in group for group in groups for name in names)
            if is_free and all(_holds(role, roles[role], asked) for role in "ymd"):
                groups.append(names)
    return groups


def _holds(role: str, column: Profile, asked: bool) -> bool:
    low, high = _RANGES[role]
    if column.n_distinct < 2 - asked or column.n_distinct > high - low + 10:
        return False
    if not mostly(lambda text: low <= _part(text) <= high, list(column.counts), 0.8):
        return False
    if role == "y" or is_named(column.name, _PART_NAMES[role]):
        return True
    # With no name to go by, the values must reach the top of their range.
    return max(map(_part, column.counts)) >= (12 if role == "m" else 28)
