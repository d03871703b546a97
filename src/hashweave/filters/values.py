"""What a text says as an amount, a date or a truth, be it in a filter or in a record."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime

from hashweave.tables.cells.dates import readings
from hashweave.tables.cells.numbers import NumberStyle

TRUTHS = dict.fromkeys(["true", "yes", "t", "y", "on", "1"], 1)
TRUTHS |= dict.fromkeys(["false", "no", "f", "n", "off", "0"], 0)

CURRENCIES = "$€£¥₹₩₽₺₪₫฿"
NUMERAL = r"(?:[0-9]++(?:\.[0-9]*+)?|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"
GROUPED = r"[1-9][0-9]{0,2}(?:[,_ ][0-9]{3}){1,6}(?:\.[0-9]+)?"
ISO_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")

_AMOUNT = re.compile(
    rf"(?P<sign>[-+]?)(?P<before>[{CURRENCIES}]?) ?(?P<digits>{GROUPED}|{NUMERAL}) ?"
    rf"(?P<after>[{CURRENCIES}]?)(?P<unit>%|[^\W\d_]{{0,6}})"
)
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]+")


def amount(text: str, style: NumberStyle | None = None) -> str | None:
    """The plain numeral for `$1,200` or `15%`, if it has one reading in a column of this style."""
    style = style or NumberStyle()
    match = _AMOUNT.fullmatch(unicodedata.normalize("NFKC", text).strip().replace("−", "-"))
    if match is None or match["unit"].lower() not in ("", style.unit):
        return None
    if style.currency and match["before"] + match["after"] not in ("", style.currency):
        return None
    if style.decimal == "," and "," in text:
        return None
    return match["sign"] + re.sub("[,_ ]", "", match["digits"])


def plainly(text: str) -> str:
    """For a message: 1000.50 if the text starts with `€1.000,50`, or else some number."""
    pattern = r"[^\w.,]?([0-9]{1,3}(?:[., ][0-9]{3})+|[0-9]+)(?:[.,]([0-9]{1,2}))?(?![\w.,])"
    if not (match := re.match(pattern, text[:40])):
        return "1299.50"
    return re.sub("[., ]", "", match[1]) + (f".{match[2]}" if match[2] else "")


def moments(text: str) -> list[datetime] | None:
    """Each reading of a date: two for 01/02/2024, none for 31/02/2024, and None for other text."""
    found = readings(text := text.strip())
    if found is None or text.isdigit() or not all(day.day for day in found.days.values()):
        return None
    if found.short_year:
        return [] if text.count("/") == 2 else None
    existing = set()
    for day in found.days.values():
        with suppress(ValueError):
            existing.add(datetime.fromisoformat(f"{day} {found.time or '00:00'}"))
    return sorted(existing)


def spelled(moment: datetime, *, in_utc: bool = False) -> str:
    """Text that sorts as time does. Unless `in_utc`, it is the time on the local clock."""
    if in_utc and moment.tzinfo:
        with suppress(OverflowError):
            moment = moment.astimezone(UTC)
    return moment.replace(tzinfo=None).isoformat(" ")


def folded(text: str) -> str:
    """Undo case beyond ASCII, where SQLite does not. A letter stays one letter, for LIKE's `_`."""
    return _BEYOND_ASCII.sub(
        lambda run: run[0].replace("İ", "i").lower().replace("ς", "σ"),
        unicodedata.normalize("NFC", text),
    )
