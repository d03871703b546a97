"""A table or a collection as one frame, for results that list every row."""

import marshal
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from hashweave.collection.records.ids import id_texts
from hashweave.collection.search.frames import with_records
from hashweave.collection.search.searchable import Searchable
from hashweave.errors import InputError, option, shown
from hashweave.linkage.pairs import spans
from hashweave.readers.tables import Table
from hashweave.views import Array

_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Listing:
    """A table as the user gets it back."""

    frame: pl.DataFrame
    ids: pl.Series
    """With the type that they came in."""
    id_column: str | None
    filled: Array
    """The rows that are not empty."""

    @property
    def texts(self) -> pl.Series:
        """The ids as a collection stores them."""
        return id_texts(self.ids.alias(""))

    def places_of(self, ids: Sequence[str]) -> Array:
        own = self.texts.gather(self.filled)
        return (
            pl.Series(ids, dtype=pl.String)
            .replace_strict(own, self.filled)
            .to_numpy()
            .astype(np.int64)
        )


def picked(column: pl.Series, places: Array | pl.Series) -> pl.Series:
    """By way of no name, for Polars takes * or ^a$ for a pattern."""
    return column.alias("").gather(places).alias(column.name)


def of_table(table: Table, id_column: str | None, given: Any) -> Listing:
    """`given` is what the table was opened from. A frame's rows come back just as they were."""
    batches = list(table.batches())
    numbers = np.concatenate([np.empty(0, np.int64), *(batch.numbers for batch in batches)])
    blank = pl.DataFrame(schema=dict.fromkeys(table.columns, pl.String))
    frame = pl.concat([batch.frame for batch in batches] or [blank], how="diagonal_relaxed")
    filled = np.arange(frame.height)
    if table.path is None and table.n_rows > frame.height:
        places = pl.Series(filled).clear(table.n_rows).scatter(numbers - 1, filled)
        frame = pl.DataFrame([picked(column, places) for column in frame])
        filled, numbers = numbers - 1, np.arange(1, table.n_rows + 1)
    if isinstance(given, pl.DataFrame) and given.columns == frame.columns:
        frame = given
    found = Listing(
        frame, pl.Series(numbers) if id_column is None else frame[id_column], id_column, filled
    )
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


def of_collection(target: Searchable) -> Listing:
    schema, frames, rows = target.model.schema, [], target.every_row()
    for span in spans(len(rows), _ROWS_AT_ONCE):
        records = target.records_at(rows[span])
        leading = [pl.Series(schema.id_name or "row", records.ids, pl.String)]
        frames.append(with_records(leading, target.model, records))
    frame = pl.concat(frames, how="vertical_relaxed")
    return Listing(frame, frame.to_series(0), frame.columns[0], np.arange(len(rows)))


def ids_and_marks(target: Searchable, rows: Array) -> tuple[list[str], Array]:
    """A mark is a checksum of all that a record's sources read."""
    ids, marks = list[str](), list[int]()
    for span in spans(len(rows), _ROWS_AT_ONCE):
        records = target.sources_at(rows[span])
        ids += records.ids or []
        columns = [*records.cells.values(), *records.extracts.values()]
        marks += [zlib.crc32(marshal.dumps(cells, 2)) for cells in zip(*columns, strict=True)]
    return ids, np.array(marks, np.uint32)


def check_comparable(target: Searchable) -> None:
    if not target.model.features.sources:
        raise InputError("There are no records to compare.")
    if any(source.featuriser.depends_on_python for source in target.model.features.sources):
        raise InputError(
            "This collection is from the first release, and has no words to compare. Run refit."
        )
