"""Tables that come with types: Polars and pandas frames, and dicts of columns."""

from collections.abc import Iterable, Mapping, Sized
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from hashweave._system.batches import spans
from hashweave.tables.cells.text import holds_matrices
from hashweave.tables.readers.header import name_columns
from hashweave.tables.readers.table import Batch, Table
from hashweave.tables.readers.values import ColumnType, lossless_text, plain, to_series

_WIDE_INTEGERS = {"UInt64", "Int128", "UInt128"}
_TICKS_A_DAY = {"D": 1, "ms": 864e5, "us": 864e8, "ns": 864e11}
# Polars writes dates up to some 262,000 years away, and crashes on the rest.
_FARTHEST_DAY = 95e6
_AS_PYTHON = "%Y-%m-%d %H:%M:%S%.9f"


def from_polars(table: Table, frame: pl.DataFrame) -> Table:
    table.columns = name_columns(table, frame.columns)
    table.estimated_rows = frame.height
    dtypes = kept_types(frame.lazy())
    table.pieces = lambda: (
        typed_batch(table, frame[span], dtypes, span.start) for span in spans(frame.height)
    )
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
    names = name_columns(table, [lossless_text(name) for name, _ in columns])
    series = (series_of(table, values) for _, values in columns)
    return from_polars(table, pl.DataFrame(dict(zip(names, series, strict=True))))


def from_columns(table: Table, columns: Mapping[Any, Any]) -> Table:
    names = name_columns(table, [lossless_text(name) for name in columns])
    series = {}
    for name, values in zip(names, columns.values(), strict=True):
        if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
            raise table.error(
                f"a dict is read as columns, but {name!r} holds a single value. "
                "To give one record, put it in a list: [{...}]."
            )
        series[name] = series_of(table, values if isinstance(values, Sized) else list(values))
        if len(series[name]) != len(series[names[0]]):
            raise table.error(
                f"column {name!r} has {len(series[name])} values but {names[0]!r} has "
                f"{len(series[names[0]])}. Give one value a row, with None for a missing one."
            )
    return from_polars(table, pl.DataFrame(series))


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
    try:
        cells = plain(cells)
        return to_series(cells, ColumnType().see(cells).dtype)
    except RecursionError:
        raise table.error("a value is nested too deeply. Flatten it.") from None
    except UnicodeError as error:
        raise table.error(f"a cell is not valid Unicode ({error}). Decode it again.") from None


def _are_vectors(cells: list[Any]) -> bool:
    if set(map(type, cells)) != {np.ndarray} or cells[0].ndim != 1 or cells[0].dtype.kind != "f":
        return False
    return len({(cell.shape, cell.dtype) for cell in cells}) == 1 and cells[0].size > 0


def kept_types(frame: pl.LazyFrame) -> list[pl.DataType]:
    """Choose each column's type in the batches: boolean, integer, float, list, matrix or text."""
    kept: list[pl.DataType] = []
    for index, dtype in enumerate(map(_storage, frame.collect_schema().dtypes())):
        if isinstance(dtype, pl.List | pl.Array):
            inner = _storage(dtype.inner)
            if isinstance(inner, pl.List | pl.Array) and inner.inner.is_float():
                kept.append(pl.List(pl.List(_scalar_type(inner.inner, False))))
                continue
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


def typed_batch(table: Table, frame: pl.DataFrame, dtypes: list[pl.DataType], start: int) -> Batch:
    columns = {
        name: convert(column, dtype)
        for name, column, dtype in zip(table.columns, frame, dtypes, strict=True)
    }
    positions = np.arange(start + 1, start + frame.height + 1, dtype=np.int64)
    return Batch(pl.DataFrame(columns), positions)


def _storage(dtype: Any) -> Any:
    """An extension type, such as a geometry, is read as the type that it is stored in."""
    return dtype.ext_storage() if hasattr(dtype, "ext_storage") else dtype


def convert(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    column = column.alias("")
    if _storage(column.dtype) != column.dtype:
        column = column.ext.storage()
    if column.dtype in (pl.Date, pl.Datetime):
        return _moments(column).str.replace(r"\.0+($|[-+Z])", "${1}")
    if holds_matrices(dtype):
        return column.cast(dtype)
    listed = isinstance(dtype, pl.List)
    item = column.dtype.inner if listed else column.dtype  # type: ignore[attr-defined]
    if item.is_numeric() or item in (pl.String, pl.Boolean, pl.Categorical, pl.Enum):
        column = column.cast(dtype)
        return column.fill_nan(None) if dtype.is_float() else column
    return to_series(plain(_values(column, None if listed else _AS_PYTHON)), dtype)


def _values(column: pl.Series, form: str | None) -> list[Any]:
    """Give Python values. Dates at any depth are text, for Python's own end with the year 9999."""
    dtype = column.dtype
    if _storage(dtype) != dtype:
        return _values(column.ext.storage(), form)
    if dtype in (pl.Date, pl.Datetime, pl.Duration):
        return _moments(column, form).to_list()
    if not dtype.is_nested():
        return column.to_list()
    values: Iterable[Any]
    if isinstance(dtype, pl.Struct):
        fields = {field.name: _values(field, form) for field in column.struct.unnest()}
        values = (
            {name: cells[row] for name, cells in fields.items()} for row in range(len(column))
        )
    elif isinstance(dtype, pl.List | pl.Array):
        lists = column.alias("").cast(pl.List(dtype.inner))
        sizes = lists.list.len().fill_null(0)
        items = iter(_values(lists.filter(sizes > 0).explode(), form))
        values = (list(islice(items, size)) for size in sizes)
    else:
        entries = _values(column.map.entries(), form)
        values = ({lossless_text(x["key"]): x["value"] for x in cell or ()} for cell in entries)
    return [None if null else x for x, null in zip(values, column.is_null(), strict=True)]


def _moments(column: pl.Series, form: str | None = None) -> pl.Series:
    """Write dates, timestamps or durations as text, however far off they are."""
    days = column.to_physical() / _TICKS_A_DAY[getattr(column.dtype, "time_unit", "D")]
    far = (days.abs() > _FARTHEST_DAY).arg_true()
    near = column.clone().scatter(far, None)
    if column.dtype == pl.Duration:
        text = to_series(near.to_list(), pl.String())
    elif form and isinstance(column.dtype, pl.Datetime):
        text = near.dt.to_string(form + "%:z" * bool(column.dtype.time_zone))
        text = text.str.replace(r"(\.0{9}|(\.\d{6})000)($|[-+])", "${2}${3}")
    else:
        text = near.cast(pl.String)
    return text.scatter(far, pl.Series(map(str, column[far].to_numpy()), dtype=pl.String))
