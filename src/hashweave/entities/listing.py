"""A table as one frame, for results that list every row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from hashweave.errors import option, shown, unknown_name
from hashweave.features.cleaning import id_texts
from hashweave.readers.tables import Table
from hashweave.readers.tables.names import find_column
from hashweave.views import Array


@dataclass(frozen=True)
class Listing:
    """A table as the user gets it back."""

    frame: pl.DataFrame
    ids: pl.Series
    """With the type that they came in."""
    id_column: str | None
    filled: Array
    """The rows that are not empty."""
    as_read: pl.DataFrame
    """Those rows, with the types that a reader gives."""

    @property
    def texts(self) -> pl.Series:
        """The ids as a collection stores them."""
        return id_texts(self.ids.alias(""))

    def column(self, name: str) -> pl.Series:
        """The column that the user means."""
        if (found := find_column(name, self.frame.columns)) is None:
            raise unknown_name("column", name, self.frame.columns)
        return self.frame[found]

    def place_of(self, name: str) -> int:
        """A column's place. One that is not listed comes last."""
        return [*self.frame.columns, name].index(name)


@dataclass(frozen=True)
class Side:
    """One table, and for each of its rows in a dataset their place in that table."""

    listing: Listing
    places: Array
    start: int
    """The number of its first row in the dataset."""

    @cached_property
    def texts(self) -> list[str]:
        """The ids as a collection stores them, in the dataset's order."""
        return self.listing.texts.gather(self.places).to_list()

    @cached_property
    def rows(self) -> dict[str, int]:
        """By id, its row in the dataset."""
        return {id: row for row, id in enumerate(self.texts, self.start)}

    def ids(self, name: str, places: Array) -> pl.Series:
        return picked(self.listing.ids, places).alias(name)

    def columns(self, prefix: str, places: Array | pl.Series) -> list[pl.Series]:
        shown = (column for column in self.listing.frame if column.name != self.listing.id_column)
        return [picked(column, places).alias(prefix + column.name) for column in shown]


def picked(column: pl.Series, places: Array | pl.Series) -> pl.Series:
    """By way of no name, for Polars takes * or ^a$ for a pattern."""
    return column.alias("").gather(places).alias(column.name)


def of_table(table: Table, id_column: str | None, given: Any) -> Listing:
    """`given` is what the table was opened from. A frame's rows come back just as they were."""
    batches = list(table.batches())
    numbers = np.concatenate([np.empty(0, np.int64), *(batch.numbers for batch in batches)])
    blank = pl.DataFrame(schema=dict.fromkeys(table.columns, pl.String))
    frame = pl.concat([batch.frame for batch in batches] or [blank], how="diagonal_relaxed")
    as_read, filled = frame, np.arange(frame.height)
    if table.path is None and table.n_rows > frame.height:
        places = pl.Series(filled).clear(table.n_rows).scatter(numbers - 1, filled)
        frame = pl.DataFrame([picked(column, places) for column in frame])
        filled, numbers = numbers - 1, np.arange(1, table.n_rows + 1)
    if isinstance(given, pl.DataFrame) and given.columns == frame.columns:
        frame = given
    given_ids = pl.Series(numbers) if id_column is None else frame[id_column]
    found = Listing(frame, given_ids, id_column, filled, as_read)
    ids = found.texts.gather(filled).fill_null("")
    for place in ((ids.str.strip_chars() == "") | ~ids.is_first_distinct()).arg_true()[:1]:
        position = np.concatenate([batch.positions for batch in batches])[place]
        problem = (
            f"the id {shown(ids[place])} is a duplicate"
            if ids[place].strip()
            else "the id is empty"
        )
        raise table.error(
            f"{problem}. Give each row its own, or number rows with "
            f"{option('ignore', [id_column])}.",
            position,
        )
    return found
