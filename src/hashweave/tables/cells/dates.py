"""Dates as people write them: 1951-03-02, 2/3/51, 19510302, 2. März 1951, 1951年3月2日.

Stored codes depend on these rules, so released ones never change.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from hashweave.tables.cells.alphabet import fold

ORDERS = ("dmy", "mdy", "ymd")

_MONTHS = """
january januar janvier enero gennaio janeiro januari jaenner yanvar yanvarya styczen stycznia ocak;
february februar fevrier febrero febbraio fevereiro februari fevral fevralya luty lutego subat;
march marz maerz mrz mars marzo marco maart mrt mart marta marzec marca;
april avril abril aprile aprel aprelya kwiecien kwietnia nisan;
may mai mayo maggio maio mei maj maya maja mayis;
june juni juin junio giugno junho iyun iyunya czerwiec czerwca haziran;
july juli juillet julio luglio julho iyul iyulya lipiec lipca temmuz;
august aout agosto augustus augusti avgust avgusta sierpien sierpnia agustos;
september septembre septiembre setiembre settembre setembro sentyabr sentyabrya wrzesien wrzesnia
eylul;
october oktober octobre octubre ottobre outubro oktyabr oktyabrya pazdziernik pazdziernika ekim;
november novembre noviembre novembro noyabr noyabrya listopad listopada kasim;
december dezember decembre diciembre dicembre dezembro dekabr dekabrya grudzien grudnia aralik"""
_WEEKDAYS = """monday tuesday wednesday thursday friday saturday sunday montag dienstag mittwoch
donnerstag freitag samstag sonntag lundi mardi mercredi jeudi vendredi samedi dimanche lunes martes
miercoles jueves viernes sabado domingo lunedi martedi mercoledi giovedi venerdi sabato domenica"""
_FILLERS = "st nd rd th er o de del of the at um den le g goda r t 年 月 日 号 년 월 일"
_TIME = re.compile(
    r"(?<![0-9])([0-9]{1,2}):([0-9]{2})(:[0-9]{2}(?:\.[0-9]+)?)?(?: ?([ap])\.?m\.?)?"
    r"(?: ?(?:(z|utc|gmt)(?![a-z]))?([-+][0-9]{2}(?::?[0-9]{2})?)?)(?: [a-z]{1,3}[sd]?t(?![a-z]))?"
)
_COMPACT_TIME = re.compile(r"(?<=^[0-9]{8})t([0-9]{2})([0-9]{2})([0-9]{2})")
_PART = re.compile(r"[0-9]+|[a-z]+|[^-./,' ]")
_DAYS_IN = (31, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_LONGEST = 64
_ENOUGH_YEARS, _CLEAR_GAP = 20, 6
_LAST_YEAR = 2039
"""The latest that a column of two-digit years is taken to end."""


class Day(NamedTuple):
    """A date. A month or a day that is not known is 0, and a year of two digits is below 100."""

    year: int
    month: int
    day: int

    @property
    def exists(self) -> bool:
        return 1 <= self.month <= 12 and self.day <= _DAYS_IN[self.month]

    def __str__(self) -> str:
        text = f"{self.year:04}-{self.month:02}-{self.day:02}"
        return text.removesuffix("-00").removesuffix("-00")


class Readings(NamedTuple):
    days: dict[str, Day]
    """By the order of the parts, or under "" if there is only one way to read them."""
    time: str = ""
    short_year: bool = False


@dataclass(frozen=True)
class DateStyle:
    """How a column writes its dates."""

    order: str = ""
    """One of `ORDERS`, for the values that leave it open, or nothing if no value showed it."""
    first_year: int = 1931
    """Where the hundred years begin that a year of two digits may mean."""

    def day(self, text: str) -> Day | None:
        """A date that does not exist, as after a slip of the finger, keeps its digits."""
        if (found := readings(text)) is None:
            return None
        orders = [order for order in ("", self.order, *ORDERS) if order in found.days]
        day = found.days[next((order for order in orders if found.days[order].exists), orders[0])]
        if found.short_year:
            return day._replace(year=self.first_year + (day.year - self.first_year) % 100)
        return day

    def iso(self, text: str) -> str | None:
        """The date with its year first, and then any time of day."""
        day, found = self.day(text), readings(text)
        return None if day is None or found is None else f"{day} {found.time}".strip()

    def fitted_to(self, texts: Iterable[str]) -> "DateStyle":
        """This style, but in the order that these values show, if they show one."""
        cast = votes(texts)
        best = [order for order in cast if cast[order] == max(cast.values())]
        if self.order in best or not 0 < len(best) < len(cast | Counter(ORDERS[:2])):
            return self
        return replace(self, order=min(best, key=ORDERS.index))


def votes(texts: Iterable[str]) -> Counter[str]:
    """For each order, how many of the texts can be a date in it."""
    days = (found.days for found in filter(None, map(readings, texts)))
    return Counter(order for own in days for order, day in own.items() if order and day.exists)


def is_ambiguous(text: str) -> bool:
    found = readings(text)
    return found is not None and len({day for day in found.days.values() if day.exists}) > 1


def infer_date_style(texts: Sequence[str]) -> DateStyle | None:
    """The style, if more than four in five of the distinct values are dates."""
    distinct, days, misses = list(dict.fromkeys(texts)), [], 0
    for text in distinct:
        found = readings(text)
        if found and (existing := [day for day in found.days.values() if day.exists]):
            days.append((existing[0], found.short_year))
        elif (misses := misses + 1) > len(distinct) / 5:
            return None
    if not days:
        return None
    if all(text.isdigit() for text in distinct):
        # Many numbers can be read as dates, so it takes a spread of months or of likely years.
        is_likely = (
            sum(not short and 1800 <= day.year <= 2100 for day, short in days) > len(days) / 2
        )
        is_spread = len({day.month for day, _ in days}) > 6 and len(days) >= 20
        if not (is_spread or (is_likely and len(distinct[0]) == 8)):
            return None
    years, style = [day.year for day, short in days if not short], DateStyle().fitted_to(distinct)
    if len(days) >= _ENOUGH_YEARS and 2 * len(years) < len(days):
        every = {day.year for day in map(style.day, distinct) if day and day.exists}
        return replace(style, first_year=_first_year(every))
    return replace(style, first_year=median_low(years) - 50) if years else style


def _first_year(years: Iterable[int]) -> int:
    """The middle of the longest run of two-digit years that a column does not have."""
    held = sorted({year % 100 for year in years})
    gaps = [(later - year, year) for year, later in pairwise([*held, held[0] + 100])]
    gap, last = max(gaps)
    if gap < _CLEAR_GAP:
        return DateStyle.first_year
    return _LAST_YEAR - (_LAST_YEAR - last) % 100 + gap // 2 - 99


@lru_cache(maxsize=2**16)
def readings(text: str) -> Readings | None:
    """The ways to read a text as a date, or None if it does not have the form of one."""
    if not 5 <= len(text) <= _LONGEST:
        return None
    text, time = _without_time(fold(text))
    numbers, month = [], 0
    for part in _PART.findall(text):
        if "0" <= part[0] <= "9":
            numbers.append(part)
        elif (meaning := _words().get(part)) is None:
            return None
        else:
            month = meaning or month
    if len(numbers) == 1 and not month and 5 < len(digits := numbers[0]) <= 8 and digits == text:
        return _compact(digits, time)
    if any(len(number) not in (1, 2, 4) for number in numbers):
        return None
    sizes, values = "".join("y" if len(n) == 4 else "n" for n in numbers), list(map(int, numbers))
    if month:
        return _with_month(month, sizes, values, time)
    if sizes in ("yn", "ny") and "." not in text and (len(text) == 7 or not text.isascii()):
        return Readings({"": Day(max(values), min(values), 0)}, time)
    if sizes == "ynn":
        return Readings({"": Day(*values)}, time)
    if sizes != "nny" and not (sizes == "nnn" and len(numbers[2]) == 2):
        return None
    orders = ORDERS if sizes == "nnn" and len(numbers[0]) == 2 else ORDERS[:2]
    return Readings({order: _in_order(order, values) for order in orders}, time, sizes == "nnn")


def _with_month(month: int, sizes: str, values: list[int], time: str) -> Readings | None:
    if sizes in ("y", "yn", "ny"):
        return Readings({"": Day(max(values), month, min(values) if values[1:] else 0)}, time)
    return Readings({"": Day(values[1], month, values[0])}, time, True) if sizes == "nn" else None


def _compact(digits: str, time: str) -> Readings | None:
    """Digits alone, from which a spreadsheet may have dropped a zero in front."""
    digits = digits.zfill(len(digits) + len(digits) % 2)
    pairs = [int(digits[start : start + 2]) for start in range(0, len(digits), 2)]
    if len(pairs) == 3:
        return Readings({order: _in_order(order, pairs) for order in ORDERS}, time, True)
    first, last = int(digits[:4]), int(digits[4:])
    days = {"ymd": Day(first, *pairs[2:])} if 1000 <= first <= 2200 else {}
    if 1800 <= last <= 2200:
        days |= {order: _in_order(order, [*pairs[:2], last]) for order in ORDERS[:2]}
    if days.keys() == {"ymd"}:
        days = {"": days["ymd"]}
    return Readings(days, time) if days else None


def _in_order(order: str, values: list[int]) -> Day:
    year, month, day = (values[order.index(part)] for part in "ymd")
    return Day(year, month, day)


def _without_time(text: str) -> tuple[str, str]:
    text = _COMPACT_TIME.sub(r" \1:\2:\3", text)
    if ":" not in text or (found := _TIME.search(text)) is None:
        return text, ""
    hour, minute, seconds, half, utc, offset = found.groups()
    hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
    time = f"{hours:02}:{minute}{seconds or ':00'}{offset or ('Z' if utc else '')}"
    return f"{text[: found.start()]} {text[found.end() :]}".strip(), time


@cache
def _words() -> dict[str, int]:
    """Each month's names and their clear abbreviations; and 0 for the words that may be there."""
    words = {day[:size]: 0 for day in _WEEKDAYS.split() for size in (2, 3, 4, 5, len(day))}
    months: dict[str, set[int]] = {}
    for number, names in enumerate(_MONTHS.split(";"), 1):
        for name in names.split():
            for size in range(3, len(name) + 1):
                months.setdefault(name[:size], set()).add(number)
    clear = {name: min(numbers) for name, numbers in months.items() if len(numbers) == 1}
    return words | dict.fromkeys(_FILLERS.split(), 0) | clear
