"""Cells as text. Stored codes depend on these rules, so they never change."""

import json
import re
from collections.abc import Collection

import polars as pl

MISSING = frozenset({"", "?", "-", "na", "n/a", "nan", "null"})
"""What is missing in any column, where no kind decides that from the column's other values."""
SEPARATORS = re.compile(r"[|;,、，；]")
"""What stands between the items of a list that is written as text."""


def as_text(value: object) -> str:
    """Spell a cell as text, with the empty string for a missing one."""
    if isinstance(value, str):
        text = value.strip()
        return "" if len(text) <= 4 and text.lower() in MISSING else text
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, list | tuple):
        return ", ".join(filter(None, map(as_text, value)))
    return str(value)


def as_written(value: object) -> str:
    """Like `as_text`, but that a text such as NA stays."""
    return value.strip() if isinstance(value, str) else as_text(value)


def holds_matrices(dtype: pl.DataType) -> bool:
    """Whether cells are lists of lists. A batch has only those of floats; others are JSON text."""
    return isinstance(dtype, pl.List) and isinstance(dtype.inner, pl.List)


def id_texts(series: pl.Series) -> pl.Series:
    """Ids as text. Spreadsheets and pandas turn 7 into 7.0, which is undone."""
    if holds_matrices(series.dtype):
        return pl.Series(
            [x if x is None else json.dumps(x) for x in series.to_list()], dtype=pl.String
        )
    if series.dtype.is_nested():
        return pl.Series([as_text(value) for value in series.to_list()], dtype=pl.String)
    text = series.cast(pl.String)
    return text.str.strip_suffix(".0") if series.dtype.is_float() else text


def without_missing(series: pl.Series, marks: Collection[str] = MISSING) -> pl.Series:
    """Put null for the texts that mean a missing value."""
    if series.dtype != pl.String:
        return series
    missing = series.str.strip_chars().str.to_lowercase().is_in(list(marks))
    return series.clone().scatter(missing.arg_true(), None)
