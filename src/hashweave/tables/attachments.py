"""Links and matrices that come beside a table, joined to it as further columns."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from hashweave._system.batches import BATCH_ROWS, batch_size
from hashweave.errors import FileError, InputError, option, shown
from hashweave.tables.cells.text import id_texts
from hashweave.tables.matrices.arrays import read_array
from hashweave.tables.readers import Batch, Table, read_links
from hashweave.tables.remarks import RowWarnings
from hashweave.tables.schema import SPARSE_ENTRY
from hashweave.views import Array, Matrix, as_views

LINKS = "links"


def attach(
    table: Table,
    id_column: str | None,
    links: Any = None,
    views: Mapping[str, Any] | None = None,
    is_stored: Callable[[str], bool] | None = None,
) -> Table:
    """`table` with a column for each view, and one of the ids that each row is linked with."""
    matrices = {name: _load_matrix(name, given) for name, given in (views or {}).items()}
    added = [*matrices, *([] if links is None else [LINKS])]
    if not added:
        return table
    for name in added:
        if name in table.columns or added.count(name) > 1:
            raise InputError(f"There are two sources named {name!r}. Rename the column or view.")
    neighbors = None if links is None else _neighbors(table, id_column, links, is_stored)
    dense_width = sum(m.shape[1] for m in matrices.values() if not sparse.issparse(m))
    n_filled = cache(lambda: sum(map(len, table.batches())))

    def rows_for(name: str, batch: Batch, done: int) -> Array:
        """A view may have rows for the table's empty ones, or leave them out."""
        if batch.numbers[-1] == done + len(batch) or matrices[name].shape[0] == n_filled():
            return np.arange(done, done + len(batch))
        return batch.numbers - 1

    def pieces() -> Iterator[Batch]:
        done = 0
        for batch in table.batches(min(batch_size(4 * dense_width), BATCH_ROWS)):
            rows = {name: rows_for(name, batch, done) for name in matrices}
            if all(rows[name][-1] < matrix.shape[0] for name, matrix in matrices.items()):
                columns = [_as_column(matrices[name][rows[name]]).alias(name) for name in rows]
                columns += [neighbors(batch).alias(LINKS)] if neighbors else []
                yield replace(batch, frame=batch.frame.hstack(columns))
            done += len(batch)
        for name, matrix in matrices.items():
            if matrix.shape[0] not in (done, table.n_rows):
                raise InputError(
                    f"View {name!r} has {matrix.shape[0]:,} rows, but {table.name} has "
                    f"{table.n_rows:,}. Give it one row for each record, in the same order."
                )
            if empty := matrix.shape[0] - done:
                table.note(f"{empty:,} empty rows are left out, and theirs of view {name!r} too.")

    return table.derived([*table.columns, *added], pieces)


def _load_matrix(name: str, given: Any) -> Matrix:
    if isinstance(given, str | os.PathLike):
        try:
            given = read_array(Path(given), mapped=True)
        except FileError as error:
            raise FileError(f"Cannot read view {name!r}. {error}") from error
    views = as_views({name: given})
    if sparse.issparse(given):
        views.check_finite()
    return views.matrices[name]


def _as_column(rows: Matrix) -> pl.Series:
    if not sparse.issparse(rows):
        return pl.Series(np.ascontiguousarray(rows, np.float32)).arr.to_list()
    entries = np.empty(rows.nnz, SPARSE_ENTRY)
    entries["column"], entries["value"] = rows.indices, rows.data
    parts = np.split(entries, rows.indptr[1:-1])
    return pl.Series([part.tobytes() or None for part in parts], dtype=pl.Binary)


def _neighbors(
    table: Table, id_column: str | None, links: Any, is_stored: Callable[[str], bool] | None
) -> Callable[[Batch], pl.Series]:
    def ids_of(batch: Batch) -> pl.Series:
        if id_column is None:
            return pl.Series(batch.numbers).cast(pl.String)
        return id_texts(batch.frame[id_column].alias("")).fill_null("")

    ids = pl.Series(dtype=pl.String)
    for batch in table.batches():
        ids.append(ids_of(batch))
    if not len(ids):
        return ids_of
    ids = ids.rechunk().sort()

    def is_id(text: str) -> bool:
        return _find(ids, pl.Series([text]))[0] is not None or bool(is_stored and is_stored(text))

    edges = _read_edges(read_links(links, is_id), ids, strangers_expected=is_stored is not None)
    both_ways = pl.concat([edges, edges.select(source="target", target="source")])
    lists = both_ways.group_by("source").agg(pl.col("target").unique().sort()).sort("source")
    return lambda batch: lists["target"].gather(_find(lists["source"], ids_of(batch)))


def _read_edges(links: Table, ids: pl.Series, strangers_expected: bool) -> pl.DataFrame:
    remarks, frames, any_known = RowWarnings(links), [], False
    for batch in links.batches():
        frames.append(batch.frame)
        for end in batch.frame:
            strangers = _find(ids, end).is_null().arg_true()
            any_known |= len(strangers) < len(end)
            for place in [] if strangers_expected else strangers:
                problem = "links name ids that are not in the table, and are kept all the same"
                remarks.add(problem, batch.positions[place], shown(end[place]))
    if not any_known:
        raise links.error(
            f"no link names a record. The records' ids look like {shown(ids[0])}: "
            f"check which column gives them ({option('id')})."
        )
    remarks.warn()
    return pl.concat(frames)


def _find(ordered: pl.Series, wanted: pl.Series) -> pl.Series:
    """The place of each wanted text among the sorted ones, or null."""
    places = ordered.search_sorted(wanted).clip(upper_bound=len(ordered) - 1)
    return places.scatter((ordered.gather(places) != wanted).arg_true(), None)
