"""A part of a filter with its type, and the ways to use it as another type."""

import re
from dataclasses import dataclass, replace
from enum import IntEnum

from hashweave.errors import InputError
from hashweave.filters.tokens import quoted
from hashweave.filters.values import TRUTHS, amount, moments, plainly
from hashweave.tables.cells.numbers import NumberStyle


class Precedence(IntEnum):
    """How tightly SQL binds. Older SQLites parse only 100 brackets deep, so none is to spare."""

    OR = 1
    AND = 2
    NOT = 3
    COMPARISON = 4
    BITS = 5
    SUM = 6
    PRODUCT = 7
    CONCAT = 8
    ATOM = 9


@dataclass(slots=True)
class Expr:
    sql: str
    type: str
    """A column's type, numeric (whole or not), amount (such as `$1,200`), null, row or any."""
    level: Precedence = Precedence.ATOM
    written: str = ""
    """The user's own words for it."""
    literal: str | None = None
    """A literal as typed, without its quotes."""
    origin: str = ""
    """`id`, `column`, `constant`, `bare` for unquoted text, or the function or sign behind it."""
    style: NumberStyle | None = None
    as_typed: str | None = None
    """The SQL for its text, if it is a column that is read as numbers but returned as text."""
    as_date: str | None = None
    """The SQL for its text with the year first, if it is a column that is read as dates."""
    is_code: bool = False
    nocase: bool = False
    parts: tuple["Expr", ...] = ()
    """A row's items. With no brackets round it, what a comparison, `&`, `|` or `||` joins."""

    def at(self, level: int) -> str:
        return self.sql if self.level >= level else f"({self.sql})"

    @property
    def operand(self) -> str:
        """The SQL for it as one side of a comparison."""
        return self.at(Precedence.BITS)

    @property
    def is_numeric(self) -> bool:
        return self.type in ("integer", "number", "numeric")

    @property
    def is_stored(self) -> bool:
        return self.origin in ("id", "column")

    @property
    def said(self) -> str:
        """The user's words, for a message."""
        return self.written if len(self.written) <= 80 else self.written[:80] + "..."


def text_literal(text: str, written: str = "") -> Expr:
    return Expr(quoted(text), "text", written=written, literal=text)


def number_literal(numeral: str, written: str = "") -> Expr:
    type = "integer" if numeral.lstrip("-+").isdigit() else "number"
    return Expr(numeral, type, written=written, literal=numeral)


def as_text(term: Expr) -> Expr:
    """The term where text is wanted: `02134` keeps its zero, in the filter and in a column."""
    if term.as_typed:
        return replace(term, sql=term.as_typed, type="text", as_typed=None, style=None)
    if term.literal is not None and (term.type == "amount" or has_zero_first(term)):
        return text_literal(term.literal, term.written)
    return term


def as_date(term: Expr) -> Expr:
    """The term where a date is wanted: 01/02/2024 is the day that its column made of it."""
    if term.as_date is None:
        return term
    return Expr(term.as_date, "text", written=term.written, origin=term.origin)


def as_number(term: Expr, style: NumberStyle | None = None) -> Expr:
    """A literal such as `$1,200` or `'200'` as a number. Any other term is left as it is."""
    if term.literal is None or term.type not in ("text", "amount"):
        return term
    text = term.literal
    if numeral := amount(text, style):
        return number_literal(numeral, term.written)
    if text.lower() in ("true", "false", "yes", "no"):
        return number_literal(str(TRUTHS[text.lower()]), term.written)
    if moments(text) is not None:
        raise InputError(
            f"The filter has the date {term.said} where a number belongs. For seconds since 1970, "
            f"write date(seconds, 'unixepoch') > '2024-01-31'. For arithmetic, put spaces round "
            f"the signs."
        )
    unit = style and (style.currency or style.unit)
    raise InputError(
        f"The filter has {term.said} where a number belongs. Write it plainly, with a decimal "
        f"point and no grouping or unit, such as {plainly(text)}."
        + (f" The column's numbers are in {unit}." if unit else "")
        + ("" if re.search("[0-9]", text) else " Texts are joined with ||.")
    )


def has_zero_first(term: Expr) -> bool:
    return bool(re.match("0[0-9]", term.literal or ""))
