"""The functions that a filter may call."""

import math
from collections.abc import Callable
from typing import NamedTuple


class Function(NamedTuple):
    takes: str
    """A letter for each argument, the last for any more: text, number, date, condition, value."""
    gives: str
    """A type, or nothing for that of its values."""
    least: int
    most: int
    example: str


CALLBACK = "hashweave_read"
"""Ours, and not for users. It takes the number of one of a filter's readers, and a cell."""
CLOCK_FUNCTIONS = {"date", "time", "datetime", "julianday", "strftime"}
MATH_FUNCTIONS: dict[str, Callable[..., float]] = {
    **{name: getattr(math, name) for name in ("sqrt", "pow", "exp", "floor", "ceil", "sin", "cos")},
    "ln": math.log,
}
"""SQLite has these from 3.35, and then only in some builds."""

FUNCTIONS = {
    name: Function(*signature)
    for names, signature in {
        "lower upper": ("t", "text", 1, 1, "name"),
        "trim ltrim rtrim": ("t", "text", 1, 2, "name"),
        "length": ("t", "integer", 1, 1, "name"),
        "instr": ("t", "integer", 2, 2, "name, 'word'"),
        "substr": ("tn", "text", 2, 3, "name, 1, 3"),
        "like": ("t", "boolean", 2, 3, "'a%', name"),
        "glob": ("t", "boolean", 2, 2, "'a*', name"),
        "typeof": ("v", "text", 1, 1, "price"),
        "coalesce min max": ("v", "", 2, 127, "price, 0"),
        "ifnull nullif": ("v", "", 2, 2, "price, 0"),
        "iif": ("cv", "", 2, 127, "price > 100, 'high', 'low'"),
        "abs floor ceil": ("n", "", 1, 1, "price"),
        "round": ("n", "number", 1, 2, "price, 2"),
        "sqrt ln exp sin cos": ("n", "number", 1, 1, "price"),
        "pow": ("n", "number", 2, 2, "price, 2"),
        "date time datetime": ("dv", "text", 0, 127, "'now', '-7 days'"),
        "julianday": ("dv", "number", 0, 127, "day"),
        "strftime": ("vdv", "text", 1, 127, "'%Y', day"),
    }.items()
    for name in names.split()
}
