"""Numbers as people write them: $1,299.00, 1.299,00 €, 15 %, (42), 2.5 kg."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal

import polars as pl

from hashweave.errors import InputError

EXACT_IN_FLOAT = 2**53

__all__ = ["NumberStyle", "infer_number_style", "written_out"]

_NEEDED_SHARE = 0.9
# Lists of codes are often nearly all digits (ICD-9 has V57 among 428 and 250.83), so a few tell.
_CODE_SHARE = 0.005

_SIGNS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "￥": "¥", "INR": "₹"}
_CURRENCY = (
    r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|JPY|INR|CHF|CAD|AUD|NZD|CNY|RMB|HKD|SGD|KRW|SEK|NOK|DKK|PLN"
    r"|CZK|HUF|RUB|TRY|BRL|MXN|ZAR|kr\.?|Rs\.?|Fr\.|Rp|zł|Kč|руб\.?)"
)
_PARTS = (
    rf"^(?<open>\()? ?(?<sign>[-+])? ?(?<before>{_CURRENCY})? ?(?<inner>[-+(])? ?"
    r"(?<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?(?:[eE][-+]?[0-9]{1,3})?)(?:[.,]-|\.)?"
    rf"(?<trailing>-)?(?<early>\))? ?(?<after>{_CURRENCY})?"
    r' ?(?<unit>[%‰"″]|[°/]?\p{L}{1,6}[²³]?(?:/\p{L}{1,4}[²³]?)?\.?|°)? ?(?<close>\))?$'
)
_CODE = r"^(?:0[0-9]+|[0-9]{17,}|\p{Lu}{1,3}-?[0-9]+(?:\.[0-9]+)?)$"
# "1.2k" beside "900" is no 1.2 of a unit, and "5M" may be metres, so neither is read.
_MAGNITUDES = ["k", "K", "M", "B", "bn", "mn", "Mio", "Mio.", "万", "億"]

_SCIENTIFIC = re.compile(r"[1-9]\.[0-9]+[eE]\+?[01]?[0-9]")

_DIGIT_ZEROS = "٠۰०০๐０"
_RESPELLED = {
    **dict.fromkeys("\u2212\u2012\u2013\u2010\u2011\uff0d", "-"),
    **dict.fromkeys("\u00a0\u2007\u2009\u202f\u3000", " "),
    **dict.fromkeys("\u2019\u02bc\u066c", "'"),
    **dict.fromkeys("\u200e\u200f\u061c", ""),
    "\u066b": ".",
    "．": ".",
    "，": ",",
    "％": "%",
    "\u066a": "%",
    "＄": "$",
    "＋": "+",
    **{
        digit: str(unicodedata.digit(digit))
        for zero in _DIGIT_ZEROS
        for digit in map(chr, range(ord(zero), ord(zero) + 10))
    },
}


@dataclass(frozen=True)
class NumberStyle:
    """How a column writes its numbers.

    `ambiguous` is a value such as "1,234" whose reading the column did not settle. `decimal` is
    then a guess, which the caller should confirm or report. `points_group` is false for a column
    with decimal commas that gave no sign of whether "1.234" would be grouped or written plainly.
    """

    decimal: str = "."
    currency: str = ""
    unit: str = ""
    ambiguous: str | None = None
    points_group: bool = True

    def parse(self, values: pl.Series) -> pl.Series:
        """Read values as Float64, with null for what is not a number in this column's terms.

        A value that can be read in only one way is, so "399.5" and "399,5" both work in any style.
        `decimal` settles the rest. Another unit or currency gives null: 500 g is not 500 kg.
        """
        if values.dtype.is_numeric():
            numbers = values.cast(pl.Float64)
        elif values.dtype.is_nested() or values.dtype == pl.Object:
            numbers = pl.repeat(None, len(values), dtype=pl.Float64, eager=True)
        else:
            numbers = self._parse_text(values.cast(pl.String).alias("text"))
        number = pl.col("number")
        finite = numbers.to_frame("number").select(pl.when(number.is_finite()).then(number))
        return finite.to_series().alias(values.name)

    def _parse_text(self, text: pl.Series) -> pl.Series:
        numbers = text.cast(pl.Float64, strict=False)
        # Most columns are plain, and a cast is many times faster than the patterns.
        left = numbers.is_null() & text.is_not_null()
        if self.decimal == ",":
            left |= text.str.contains(".", literal=True).fill_null(False)
        rows = left.arg_true()
        if not len(rows):
            return numbers
        return numbers.scatter(rows, self._read(_dissect(text.gather(rows))))

    def _read(self, parts: pl.DataFrame) -> pl.Series:
        readings = ("point", "comma") if self.decimal == "." else ("comma", "point")
        fits = pl.col("unit").is_in(["", self.unit])
        if self.currency:
            fits &= pl.col("currency").is_in(["", self.currency])
        if not self.points_group:
            fits &= (pl.col("point") == pl.col("comma")).fill_null(True) | ~_has_point()
        return parts.select(pl.when(fits).then(pl.coalesce(readings))).to_series()


def infer_number_style(values: pl.Series, *, decimal: str | None = None) -> NumberStyle | None:
    """Find the style in which nine in ten of the values are numbers, unless they look like codes.

    `decimal`, "." or ",", settles the decimal mark.
    """
    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
    if values.dtype.is_numeric():
        return NumberStyle(decimal or ".")
    if values.dtype.is_nested() or values.dtype == pl.Object:
        return None
    text = values.cast(pl.String).alias("text").drop_nulls().str.strip_chars()
    text = text.filter(text != "")
    if not len(text) or text.str.contains(r"^\D{0,12}\d.{0,60}$").sum() < _NEEDED_SHARE * len(text):
        return None
    parts = _dissect(text)
    codes = text.str.contains(_CODE) & (parts["currency"] == "")
    if codes.sum() > _CODE_SHARE * len(text):
        return None
    numbers = parts.filter(pl.coalesce("point", "comma").is_not_null())
    unit = _usual(numbers["unit"], 1 - _NEEDED_SHARE)
    currency = _usual(numbers["currency"], 0)
    mark, ambiguous = (decimal, None) if decimal else _decimal_mark(numbers, currency)
    grouped = numbers.filter(_has_point() & pl.col("comma").is_not_null()).height > 0
    style = NumberStyle(mark, currency, unit, ambiguous, mark == "." or grouped or bool(decimal))
    return style if style._read(numbers).count() >= _NEEDED_SHARE * len(text) else None


def _has_point() -> pl.Expr:
    return pl.col("text").str.contains(r"[0-9]\.[0-9]")


def _usual(marks: pl.Series, least_share: float) -> str:
    """Return the commonest mark, provided that more than `least_share` of the values carry it."""
    given = marks.filter(marks != "")
    if not len(given):
        return ""
    usual: str = given.mode().sort()[0]
    return usual if (given == usual).sum() > least_share * len(marks) else ""


def _decimal_mark(numbers: pl.DataFrame, currency: str) -> tuple[str, str | None]:
    points, commas = numbers["comma"].null_count(), numbers["point"].null_count()
    mark = "," if commas > points else "."
    doubtful = numbers.filter(pl.col("point") != pl.col("comma"))["text"]
    # A stray value in the other style does not unsettle a column.
    if not len(doubtful) or max(points, commas) > 9 * min(points, commas):
        return mark, None
    if currency in ("$", "£", "¥", "₹") and not commas and doubtful.str.contains(",").all():
        return ".", None
    return mark, doubtful[0]


def _dissect(text: pl.Series) -> pl.DataFrame:
    """Give each value's currency, its unit, and its reading with either decimal mark."""
    cleaned = pl.col("text").str.replace_many(_RESPELLED).str.strip_chars()
    parts = text.to_frame("text").with_columns(parts=cleaned.str.extract_groups(_PARTS))

    def count(marks: str, *names: str) -> pl.Expr:
        return pl.sum_horizontal(pl.col(name).is_in(list(marks)).fill_null(False) for name in names)

    opened, closed = count("(", "open", "inner"), count(")", "early", "close")
    minuses = count("-", "sign", "inner", "trailing") + opened
    signs = minuses + count("+", "sign", "inner")
    unit = pl.col("unit").fill_null("")
    readable = (opened == closed) & (signs <= 1) & ~unit.is_in(_MAGNITUDES)
    sign = pl.when(readable).then(1.0 - 2.0 * minuses)
    return parts.unnest("parts").select(
        "text",
        point=sign * _reading(".", ","),
        comma=sign * _reading(",", "."),
        currency=pl.coalesce("before", "after", pl.lit("")).replace(_SIGNS),
        unit=unit.str.strip_suffix(".").str.to_lowercase().str.replace(r"^(\p{L}{2,})s$", "${1}"),
    )


def _reading(decimal: str, grouping: str) -> pl.Expr:
    group = f"[{grouping}' ]"
    thousands = rf"[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+"
    lakhs = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if grouping == "," else ""
    valid = rf"^(?:[0-9]*|{thousands}{lakhs})(?:[{decimal}][0-9]+)?(?:[eE][-+]?[0-9]+)?$"
    digits = pl.col("digits")
    plain = digits.str.replace_all(group, "").str.replace(decimal, ".", literal=True)
    return pl.when(digits.str.contains(valid)).then(plain.cast(pl.Float64, strict=False))


def written_out(text: str) -> str:
    """3125550147 for a spreadsheet's 3.125550147E+09. Any other text stays as it is."""
    return f"{Decimal(text):f}" if _SCIENTIFIC.fullmatch(text) else text
