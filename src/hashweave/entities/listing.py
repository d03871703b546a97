"""A table as one frame, for results that list every row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from hashweave.entities.fingerprints import Recogniser, checksum, decoy_places, fingerprint
from hashweave.errors import option, shown, unknown_name
from hashweave.tables.cells.text import id_texts
from hashweave.tables.names import find_column, is_named_id
from hashweave.tables.readers import Table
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
    is_numbered: bool
    """Whether the ids are row numbers, which move when the table is sorted."""

    @property
    def texts(self) -> pl.Series:
        """The ids as a collection stores them."""
        return id_texts(self.ids.alias(""))

    def column(self, name: str) -> pl.Series:
        """The column that the user means."""
        if (found := find_column(name, self.frame.columns)) is None:
            raise unknown_name("column", name, self.frame.columns)
        return self.frame[found]

    def values(self, place: int) -> list[Any]:
        """A row's, but for its id."""
        cells = zip(self.frame.columns, self.frame.row(place), strict=True)
        return [value for name, value in cells if name != self.id_column]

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

    def find(self, id: str, earlier: str, taken: str | None = None) -> tuple[str, str] | None:
        """The id and the fingerprint of the record that had these, if it is still there.

        `taken` is that of the answer's other record, which may be a copy of this one.
        """
        # A spreadsheet turns 7 into 7.0, and a CSV that is made for one has '=a for =a.
        spellings = (id, id.removesuffix(".0"), id.removeprefix("'"))
        id = next((spelling for spelling in spellings if spelling in self.rows), id)
        current = self._recogniser.current(id, earlier)
        if earlier and self.listing.is_numbered and (current != earlier or id == taken):
            for other in self._by_checksum.get(earlier[:9], ()):
                if other != taken and fingerprint(self._values(other) or ()) == earlier:
                    return other, earlier
        return None if current is None else (id, current)

    def fingerprints(self, name: str, places: Array) -> pl.Series:
        rows = map(self.listing.values, places.tolist())
        return pl.Series(name, list(map(fingerprint, rows)), pl.String)

    def ids(self, name: str, places: Array) -> pl.Series:
        return picked(self.listing.ids, places).alias(name)

    def columns(self, prefix: str, places: Array | pl.Series) -> list[pl.Series]:
        shown = (column for column in self.listing.frame if column.name != self.listing.id_column)
        return [picked(column, places).alias(prefix + column.name) for column in shown]

    def _values(self, id: str) -> list[Any] | None:
        row = self.rows.get(id)
        return None if row is None else self.listing.values(int(self.places[row - self.start]))

    def _decoys(self) -> list[list[Any]]:
        return list(map(self.listing.values, self.places[decoy_places(len(self.places))].tolist()))

    @cached_property
    def _recogniser(self) -> Recogniser:
        return Recogniser(self._values, self._decoys)

    @cached_property
    def _by_checksum(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for id in self.texts:
            found.setdefault(checksum(self._values(id) or ()), []).append(id)
        return found


def picked(column: pl.Series, places: Array | pl.Series) -> pl.Series:
    """The column's values at these places. Polars would take a name like * for a pattern."""
    return column.alias("").gather(places).alias(column.name)


def of_table(table: Table, id_column: str | None, given: Any) -> Listing:
    """The table's rows as the user gets them back: as they were, if `given` is a frame."""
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
    numerals = id_texts(given_ids.alias("")).cast(pl.Int64, strict=False).to_numpy()
    counts = any(np.array_equal(numerals, numbers + shift) for shift in (0, -1))
    is_numbered = counts and not is_named_id(id_column)
    found = Listing(frame, given_ids, id_column, filled, as_read, is_numbered)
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
