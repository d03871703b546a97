"""Tables that come with types: Polars and pandas frames, and Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl

from hashweave.readers.tables.header import name_columns
from hashweave.readers.tables.source import Source
from hashweave.readers.tables.table import BATCH_BYTES, Batch, Table
from hashweave.readers.tables.values import ColumnType, as_text, plain, to_series

_PIECE_ROWS = 100_000
_FIRST_PARQUET_ROWS = 256
_WIDE_INTEGERS = {"UInt64", "Int128", "UInt128"}


def from_polars(table: Table, frame: pl.DataFrame) -> Table:
    table.columns = name_columns(table, frame.columns)
    table.estimated_rows = frame.height
    dtypes = _kept_types(frame.lazy())

    def pieces() -> Iterator[Batch]:
        for start in range(0, frame.height, _PIECE_ROWS):
            yield _batch(table, frame.slice(start, _PIECE_ROWS), dtypes, start)

    table.pieces = pieces
    return table


def from_pandas(table: Table, frame: Any) -> Table:
    """Convert column by column, which needs no pyarrow and copes with mixed columns."""
    table.check_width(frame.shape[1])
    columns = [
        (name, frame.index.get_level_values(level))
        for level, name in enumerate(frame.index.names)
        if name is not None and name not in frame.columns
    ]
    columns += [(name, frame.iloc[:, index]) for index, name in enumerate(frame.columns)]
    names = name_columns(table, [as_text(name) for name, _ in columns])
    series = (series_of(table, values) for _, values in columns)
    return from_polars(table, pl.DataFrame(dict(zip(names, series, strict=True))))


def series_of(table: Table, values: Any) -> pl.Series:
    """Make a Polars column from an array, a pandas column or any sequence."""
    if isinstance(values, pl.Series):
        return values
    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf" and values.ndim <= 2:
        array = np.asarray(values)
        odd_float = dtype.kind == "f" and dtype.itemsize not in (4, 8)
        return pl.Series(array.astype(np.float64 if odd_float else dtype.newbyteorder("=")))
    cells = values.tolist() if hasattr(values, "iloc") else list(values)
    if _are_vectors(cells):
        return series_of(table, np.stack(cells))
    cells = plain(cells)
    try:
        return to_series(cells, ColumnType().see(cells).dtype)
    except UnicodeError as error:
        raise table.error(f"a cell is not valid Unicode ({error}). Decode it again.") from None


def _are_vectors(cells: list[Any]) -> bool:
    if set(map(type, cells)) != {np.ndarray} or cells[0].ndim != 1 or cells[0].dtype.kind != "f":
        return False
    return len({(cell.shape, cell.dtype) for cell in cells}) == 1 and cells[0].size > 0


def read_parquet(source: Source) -> Table:
    table = source.table("row")
    with _reporting(table):
        scan = pl.scan_parquet(source.unpacked().resolve(), glob=False, hive_partitioning=False)
        table.columns = name_columns(table, scan.collect_schema().names())
        height = table.estimated_rows = scan.select(pl.len()).collect().item()
        dtypes = _kept_types(scan)

    def pieces() -> Iterator[Batch]:
        start, length = 0, _FIRST_PARQUET_ROWS
        while start < height:
            with _reporting(source.table("row")):
                frame = scan.slice(start, length).collect()
            yield _batch(table, frame, dtypes, start)
            start += length
            # Every slice decodes its pages anew, so take as many rows as memory allows.
            fitting = 4 * BATCH_BYTES * length // max(1, int(frame.estimated_size()))
            length = max(1, min(fitting, 16 * length, 5 * _PIECE_ROWS))

    table.pieces = pieces
    return table


@contextmanager
def _reporting(table: Table) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise table.error(
            f"not a readable Parquet file ({reason}). It may be cut short: copy or export it again."
        ) from error


def _kept_types(frame: pl.LazyFrame) -> list[pl.DataType]:
    """Choose each column's type in the batches: boolean, integer, float, list or text."""
    kept: list[pl.DataType] = []
    for index, dtype in enumerate(frame.collect_schema().dtypes()):
        if isinstance(dtype, pl.List | pl.Array):
            inner = dtype.inner
            listed = not inner.is_nested() and inner != pl.Boolean
            kept.append(pl.List(_scalar_type(inner, False)) if listed else pl.String())
            continue
        fits = str(dtype) not in _WIDE_INTEGERS
        if not fits:
            lost = pl.nth(index).cast(pl.Int64, strict=False).null_count()
            fits = frame.select(lost == pl.nth(index).null_count()).collect().item()
        kept.append(_scalar_type(dtype, fits))
    return kept


def _scalar_type(dtype: Any, fits: bool) -> pl.DataType:
    if dtype.is_integer() and (fits or str(dtype) not in _WIDE_INTEGERS):
        return pl.Int64()
    if dtype.is_float():
        return pl.Float64() if dtype == pl.Float64 else pl.Float32()
    return pl.Boolean() if dtype == pl.Boolean else pl.String()


def _batch(table: Table, frame: pl.DataFrame, dtypes: list[pl.DataType], start: int) -> Batch:
    columns = {
        name: _convert(column, dtype)
        for name, column, dtype in zip(table.columns, frame, dtypes, strict=True)
    }
    positions = np.arange(start + 1, start + frame.height + 1, dtype=np.int64)
    return Batch(pl.DataFrame(columns), positions)


def _convert(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    source = column.dtype
    if isinstance(source, pl.List | pl.Array) and isinstance(dtype, pl.List):
        if source.inner in (pl.Binary, pl.Duration):
            return to_series(plain(column.to_list()), dtype)
    elif source.is_nested() or source in (pl.Binary, pl.Duration, pl.Object):
        return to_series(plain(column.to_list()), dtype)
    column = column.alias("").cast(dtype)
    if source == pl.Datetime:
        return column.str.replace(r"\.0+($|[-+Z])", "${1}")
    return column.fill_nan(None) if dtype.is_float() else column
