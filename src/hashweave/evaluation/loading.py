"""From a path, or records in memory, to a data set."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hashweave.errors import InputError
from hashweave.tables.matrices import Dataset, holds_matrices, read_matrices
from hashweave.tables.matrices.arrays import SUFFIXES, read_array
from hashweave.tables.matrices.dataset import as_pairs
from hashweave.views import Array


def read_dataset(
    source: Any,
    *,
    labels: str | None = None,
    pairs: Any = None,
    groups: str | None = None,
    id: str | None = None,
    sources: Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
    kinds: Mapping[str, str] | None = None,
    links: Any = None,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | int | None = None,
    decimal: str | None = None,
) -> Dataset:
    """Read a folder of views, a file of matrices, or any table that `Collection.build` takes.

    `labels` names the column, variable or file that holds them. `pairs` is an edge list of the
    rows that are relevant to each other: by id for a table, and else by row number from 0.

    The rest is for tables. `groups` names a column whose rows a split keeps together, and the
    others mean what they do in `Collection.build`.
    """
    if isinstance(source, np.ndarray) or hasattr(source, "tocsr") or _has_matrices(source):
        raise InputError("Wrap matrices as Dataset(views, labels) first.")
    reading: dict[str, Any] = {"encoding": encoding, "separator": separator, "sheet": sheet}
    columns: dict[str, Any] = {"groups": groups, "id": id, "sources": sources, "ignore": ignore}
    columns |= {"kinds": kinds, "links": links, "decimal": decimal}
    if isinstance(source, str | os.PathLike) and (holds_matrices(source) or Path(source).is_dir()):
        if given := [name for name, value in (reading | columns).items() if value]:
            raise InputError(f"{given[0]} is an option for tables, and {source} is not one.")
        dataset = read_matrices(source, labels=labels)
        ids = None
    else:
        from hashweave.evaluation.tables import table_dataset
        from hashweave.tables.readers import open_table

        dataset, ids = table_dataset(open_table(source, **reading), labels=labels, **columns)
    if pairs is not None:
        dataset.pairs = _read_pairs(pairs, ids, dataset.n_rows)
    return dataset


def _has_matrices(source: Any) -> bool:
    return isinstance(source, Mapping) and all(getattr(v, "ndim", 0) == 2 for v in source.values())


def _read_pairs(source: Any, ids: list[str] | None, n_rows: int) -> Array:
    from hashweave.tables.readers import read_links

    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in SUFFIXES:
        return as_pairs(read_array(Path(source)), n_rows)
    rows = {name: row for row, name in enumerate(ids or map(str, range(n_rows)))}
    if len(rows) < n_rows:
        raise InputError("Pairs name rows by id, and some ids repeat. Choose a unique id column.")
    table, found = read_links(source, rows.__contains__), []
    for batch in table.batches():
        for pair, position in zip(batch.frame.iter_rows(), batch.positions, strict=True):
            if strangers := [name for name in pair if name not in rows]:
                example = next(iter(rows))
                problem = f"no row is called {strangers[0]!r}. The first one is {example!r}."
                raise table.error(problem, int(position))
            found.append([rows[name] for name in pair])
    return np.array(found, dtype=np.int64).reshape(-1, 2)
