"""A table as the user gets it back, and finding its rows by their ids."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from hashweave._system.workspace import Stored
from hashweave.entities.fingerprints import Recogniser, checksum, decoy_places, fingerprint
from hashweave.entities.pairs import by_run
from hashweave.errors import InputError, shown, unknown_name
from hashweave.tables.cells.text import id_texts
from hashweave.tables.ids import as_id, no_such_id
from hashweave.tables.names import Alignment, find_column
from hashweave.tables.readers import Batch, Table
from hashweave.tables.records import Records
from hashweave.views import Array

TABLE = "table"
"""The column that tells several tables' rows apart."""


def key_of(table: object, id: object) -> str:
    """What names a row among several tables, whose ids may repeat."""
    return f"{as_id(table)}:{as_id(id)}"


def spellings(id: str) -> list[str]:
    """A spreadsheet turns 7 into 7.0, and a CSV that is made for one has '=a for =a."""
    return [id, id.removesuffix(".0"), id.removeprefix("'"), id.replace(":'", ":", 1)]


class StackedTable(NamedTuple):
    """One of several tables that are listed as one."""

    name: str | int
    height: int
    alignment: Alignment
    """For each of its columns, the one in which it is compared."""


@dataclass(frozen=True)
class Part:
    """Some consecutive rows of a table."""

    rows: Stored[Batch]
    size: int
    blank: pl.DataFrame
    """No rows, but the columns and the types of the whole table."""
    origin: Table
    """What they were read from, for messages."""
    typed: Stored[Records] | None = None
    """Their cells, if they come from a collection."""
    before: int = 0
    """How many rows the files before this part's own have."""

    def load(self) -> Batch:
        batch = self.rows.get()
        if batch.frame.schema == self.blank.schema:
            return batch
        return replace(batch, frame=pl.concat([self.blank, batch.frame], how="diagonal_relaxed"))


@dataclass(frozen=True)
class Listing:
    """A table as the user gets it back."""

    blank: pl.DataFrame
    parts: Sequence[Part]
    stored_ids: Stored[pl.Series]
    id_column: str | None
    filled: Array
    """The rows that are not empty."""
    is_numbered: bool
    """Whether the ids are row numbers, which move when the table is sorted."""
    tables: Sequence[StackedTable] = ()

    @classmethod
    def of(
        cls,
        frame: pl.DataFrame,
        id_column: str | None,
        origin: Table | None = None,
        typed: Records | None = None,
    ) -> "Listing":
        """A frame in memory as one part."""
        numbers, blank = np.arange(1, frame.height + 1), frame.clear()
        part = Part(
            Stored(Batch(frame, numbers, numbers)),
            frame.height,
            blank,
            origin or Table("the records"),
            Stored(typed) if typed else None,
        )
        ids = pl.Series(numbers) if id_column is None else frame[id_column]
        return cls(blank, [part], Stored(ids), id_column, numbers - 1, id_column is None)

    @property
    def key_columns(self) -> list[str]:
        """Those that name a row."""
        return [TABLE] * bool(self.tables) + ([] if self.id_column is None else [self.id_column])

    @property
    def height(self) -> int:
        return sum(part.size for part in self.parts)

    @property
    def ids(self) -> pl.Series:
        """With the type that they came in."""
        return self.stored_ids.get()

    def table_numbers(self, places: Array) -> Array:
        """For each of these rows, the place of its table among `tables`."""
        return np.cumsum([table.height for table in self.tables]).searchsorted(places, "right")

    def tables_at(self, places: Array) -> pl.Series:
        return pl.Series([table.name for table in self.tables]).gather(self.table_numbers(places))

    def keys_at(self, places: Array) -> pl.Series:
        """The ids of these rows as a collection stores them, or as `key_of` gives them."""
        texts = id_texts(picked(self.ids, places).alias(""))
        return self.tables_at(places).cast(pl.String) + ":" + texts if self.tables else texts

    def whole(self) -> pl.DataFrame:
        return pl.concat([self.blank, *(part.load().frame for part in self.parts)])

    def name_of(self, name: str) -> str:
        """The name of the column that the user means."""
        if (found := find_column(name, self.blank.columns)) is None:
            raise unknown_name("column", name, self.blank.columns)
        return found

    def column(self, name: str) -> pl.Series:
        """The column that the user means."""
        name = self.name_of(name)
        return pl.concat([self.blank[name], *(part.load().frame[name] for part in self.parts)])

    def at(self, places: Array | pl.Series) -> pl.DataFrame:
        """These rows. In a series, a null gives an empty one."""
        if isinstance(places, pl.Series):
            return _picked_rows(self.whole(), places)
        frames, order = [self.blank], [np.empty(0, np.int64)]
        for part, chosen, own in self.by_part(places):
            frames.append(_picked_rows(part.load().frame, own))
            order.append(chosen)
        return _picked_rows(pl.concat(frames), np.concatenate(order).argsort())

    def by_part(self, places: Array) -> Iterator[tuple[Part, Array, Array]]:
        """Each part that has some of these rows, which of them it has, and their places in it."""
        runs = by_run(places, [part.size for part in self.parts])
        return ((self.parts[number], chosen, own) for number, chosen, own in runs)

    def values(self, places: Array) -> list[list[Any]]:
        """Those of some rows, but for their ids."""
        rows, names, keys = self.at(places).iter_rows(), self.blank.columns, self.key_columns
        return [[v for n, v in zip(names, row, strict=True) if n not in keys] for row in rows]

    def place_of(self, name: str) -> int:
        """A column's place. One that is not listed comes last."""
        return [*self.blank.columns, name].index(name)


@dataclass(frozen=True)
class Side:
    """One table, and for each of its rows in a dataset their place in that table."""

    listing: Listing
    places: Array
    start: int
    """The number of its first row in the dataset."""

    @property
    def texts(self) -> pl.Series:
        """The rows' keys, in the dataset's order."""
        return self.listing.keys_at(self.places)

    def row_of(self, given: Any) -> int:
        """The row in the dataset that the user means by an id, or by a table and an id."""
        is_pair = isinstance(given, tuple | list) and len(given) == 2
        key = key_of(*given) if is_pair and self.listing.tables else as_id(given)
        if (row := int(self.rows_of([key])[0])) >= 0:
            return row
        if self.listing.tables:
            raise InputError(
                f"No record is {shown(key)}. Name one by its table and its id, as in "
                f"{shown(self.texts[0])}."
            )
        raise no_such_id(key)

    def rows_of(self, ids: Sequence[str]) -> Array:
        """For each id, its row in the dataset, or -1."""
        if not (len(ids) and len(self.places)):
            return np.full(len(ids), -1)
        (texts, order), wanted = self._sorted, pl.Series(ids, dtype=pl.String)
        places = texts.search_sorted(wanted).to_numpy().clip(max=len(texts) - 1)
        return np.where((texts.gather(places) == wanted).to_numpy(), order[places] + self.start, -1)

    def find(self, id: str, earlier: str, taken: str | None = None) -> tuple[str, str] | None:
        """The id and the fingerprint of the record that had these, if it is still there.

        `taken` is that of the answer's other record, which may be a copy of this one.
        """
        id = (written := spellings(id))[(self.rows_of(written) >= 0).argmax()]
        current = self._recogniser.current(id, earlier)
        if earlier and self.listing.is_numbered and (current != earlier or id == taken):
            for other in self.texts.gather((self._checksums == earlier[:9]).nonzero()[0]):
                if other != taken and fingerprint(self._values(other) or ()) == earlier:
                    return other, earlier
        return None if current is None else (id, current)

    def fingerprints(self, name: str, places: Array) -> pl.Series:
        return pl.Series(name, list(map(fingerprint, self.listing.values(places))), pl.String)

    def ids(self, name: str, places: Array | pl.Series) -> pl.Series:
        return picked(self.listing.ids, places).alias(name)

    def named(self, side: str, places: Array) -> list[pl.Series]:
        """The columns `SIDE_id` of these rows, and for several tables `SIDE_table`."""
        tables = (
            [self.listing.tables_at(places).alias(f"{side}_table")] if self.listing.tables else []
        )
        return [*tables, self.ids(f"{side}_id", places)]

    def columns(self, prefix: str, rows: pl.DataFrame) -> list[pl.Series]:
        """The columns of some of its rows, but for the ids."""
        return [
            own.alias(prefix + own.name) for own in rows if own.name not in self.listing.key_columns
        ]

    def _values(self, id: str) -> list[Any] | None:
        (row,) = self.rows_of([id])
        return None if row < 0 else self.listing.values(self.places[[row - self.start]])[0]

    def _decoys(self) -> list[list[Any]]:
        return self.listing.values(self.places[decoy_places(len(self.places))])

    @cached_property
    def _sorted(self) -> tuple[pl.Series, Array]:
        order = (texts := self.texts).arg_sort()
        return texts.gather(order), order.to_numpy().astype(np.int64)

    @cached_property
    def _recogniser(self) -> Recogniser:
        return Recogniser(self._values, self._decoys)

    @cached_property
    def _checksums(self) -> Array:
        """By row of the dataset, how its fingerprint starts."""
        found = np.empty(len(self.places), "U9")
        for _, chosen, _ in self.listing.by_part(self.places):
            found[chosen] = list(map(checksum, self.listing.values(self.places[chosen])))
        return found


def picked(column: pl.Series, places: Array | pl.Series) -> pl.Series:
    """The column's values at these places. Polars would take a name like * for a pattern."""
    return column.alias("").gather(places).alias(column.name)


def _picked_rows(frame: pl.DataFrame, places: Array | pl.Series) -> pl.DataFrame:
    return pl.DataFrame([picked(column, places) for column in frame])
