"""The values that the user says are none, such as unknown@example.com."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from hashweave.errors import InputError, option, shown
from hashweave.tables.cells.text import as_written, id_texts
from hashweave.tables.names import find_column

Missing = Mapping[str, Sequence[str]]
"""By column, in lower case. Those under `ANY_COLUMN` hold for all."""
ANY_COLUMN = ""


def read_missing(given: Any) -> Missing:
    """From a value or a list of them, which hold for any column, or a dict of those by column."""

    def texts(values: Any) -> list[str]:
        is_several = isinstance(values, Iterable) and not isinstance(values, str)
        listed = list(values) if is_several else [values]
        for value in listed:
            if isinstance(value, Iterable) != isinstance(value, str) or not as_written(value):
                raise InputError(f"{option('missing')} takes texts or numbers, not {shown(value)}.")
        return sorted({as_written(value).lower() for value in listed})

    by_column = given if isinstance(given, Mapping) else {ANY_COLUMN: given}
    return {str(name): own for name, values in by_column.items() if (own := texts(values))}


def values_for(name: str, missing: Missing) -> list[str]:
    """Those that are missing in this column."""
    holding = (own for key, own in missing.items() if key == ANY_COLUMN or find_column(key, [name]))
    return [value for own in holding for value in own]


def blanked(column: pl.Series, missing: Missing) -> pl.Series:
    """The column with null for these values."""
    values = values_for(column.name, missing)
    if not values or column.dtype.is_nested() or column.dtype == pl.Binary:
        return column
    texts = id_texts(own := column.alias("")).str.strip_chars().str.to_lowercase()
    return own.clone().scatter(texts.is_in(values).arg_true(), None).alias(column.name)


def blanked_frame(frame: pl.DataFrame, missing: Missing) -> pl.DataFrame:
    return pl.DataFrame([blanked(column, missing) for column in frame]) if missing else frame
