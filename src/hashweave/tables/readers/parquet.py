"""Parquet files, streamed by Polars."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from hashweave._system.batches import BATCH_BYTES
from hashweave.errors import MissingExtraError, import_extra, shown
from hashweave.tables.readers.frames import convert, kept_types, typed_batch
from hashweave.tables.readers.header import name_columns
from hashweave.tables.readers.source import SourceFile
from hashweave.tables.readers.table import Batch, Table

_FIRST_ROWS, _MOST_ROWS = 256, 500_000
_BLAME = ("Parquet file", "Copy or export it again.")
_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
# Spark's INT96 timestamps are read as nanoseconds, and those that do not fit all become this one.
_OVERFLOW = "2262-04-11 23:47:16.854775807"


def read_parquet(source: SourceFile) -> Table:
    table, path = source.table("row"), source.unpacked().resolve()
    with table.reporting(*_BLAME), path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 4))
        if (end := file.read()) == b"PARE":
            raise table.error("the file is encrypted. Export it again without a key.")
        if end != b"PAR1":
            raise ValueError("it is cut short, or of another format")
        try:
            schema = _scan(path).collect_schema()
        except _FAILURES:
            path = _plain_copy(table, path, source.scratch())
            schema = _scan(path).collect_schema()
        table.check_width(len(schema))
        kept = pl.nth(_readable(table, _scan(path), schema.names()))
        scan = _scan(path).select(kept)
        table.columns = name_columns(table, scan.collect_schema().names())
        height = table.estimated_rows = scan.select(pl.len()).collect().item()
        dtypes = kept_types(scan)

    def pieces() -> Iterator[Batch]:
        start, length = 0, _FIRST_ROWS
        while start < height:
            # To hold the source is to keep its temporary copy.
            with source.table("row").reporting(*_BLAME):
                frame = scan.slice(start, length).collect()
                batch = typed_batch(table, frame, dtypes, start)
                unconverted = []
                for place, stored in enumerate(frame):
                    is_lost = False
                    if "time_unit='ns'" in repr(stored.dtype):
                        again = _scan(path, {**schema, stored.name: _coarser(stored.dtype)})
                        again = again.select(kept).slice(start, length)
                        is_lost = _mend_overflow(table, batch, place, again)
                    if stored.dtype != dtypes[place] and not is_lost:
                        unconverted.append(stored.alias(table.columns[place]))
            yield replace(batch, unconverted=pl.DataFrame(unconverted)) if unconverted else batch
            start += length
            # Every slice decodes its pages anew, so take as many rows as memory allows.
            fitting = 4 * BATCH_BYTES * length // max(1, int(frame.estimated_size()))
            length = max(1, min(fitting, 16 * length, _MOST_ROWS))

    table.pieces = pieces
    return table


def _scan(path: Path, schema: Any = None) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False, schema=schema)


def _readable(table: Table, scan: pl.LazyFrame, names: list[str]) -> list[int]:
    """List the columns whose first rows can be read, and note the others."""
    places = list(range(len(names)))
    with suppress(*_FAILURES):
        scan.head(_FIRST_ROWS).collect()
        return places
    for place, name in enumerate(names):
        try:
            scan.select(pl.nth(place)).head(_FIRST_ROWS).collect()
        except _FAILURES as error:
            places.remove(place)
            if not places:
                raise
            table.note(
                f"left out the column {shown(name)}, which cannot be read "
                f"({str(error).splitlines()[0]}). To keep it, export it again as text."
            )
    return places


def _plain_copy(table: Table, path: Path, copy: Path) -> Path:
    """Polars refuses a whole file for one type that it does not know, such as a geometry."""
    try:
        pa, pq = (import_extra(name, "parquet") for name in ("pyarrow", "pyarrow.parquet"))
    except MissingExtraError as error:
        raise table.error(f"Polars does not know a type in it, or it is damaged. {error}") from None
    with pq.ParquetFile(
        path, coerce_int96_timestamp_unit="us", arrow_extensions_enabled=False
    ) as file:
        names = name_columns(table, file.schema_arrow.names)
        schema = pa.schema(zip(names, file.schema_arrow.types, strict=True))
        with pq.ParquetWriter(copy, schema, store_schema=False) as writer:
            for batch in file.iter_batches(16 * _FIRST_ROWS):
                writer.write(pa.record_batch(batch.columns, schema))
    table.note(
        "it has types that Polars does not know, so columns are read as they are stored: "
        "a geometry as hexadecimal WKB, a time with a zone in UTC, a duration as a count."
    )
    return copy


def _coarser(dtype: Any) -> Any:
    """Give the type with microseconds for nanoseconds, at any depth."""
    if isinstance(dtype, pl.Struct):
        return pl.Struct({name: _coarser(inner) for name, inner in dtype})
    if isinstance(dtype, pl.List):
        return pl.List(_coarser(dtype.inner))
    if hasattr(dtype, "key"):
        return _coarser(pl.List(pl.Struct({"key": dtype.key, "value": dtype.value})))
    return pl.Datetime("us") if dtype == pl.Datetime("ns") else dtype


def _mend_overflow(table: Table, batch: Batch, place: int, again: pl.LazyFrame) -> bool:
    """Take the cells that nanoseconds cannot hold from the rows in microseconds. True if any."""
    name, column = table.columns[place], batch.frame.to_series(place).alias("")
    text = column.list.join(" ") if column.dtype == pl.List else column
    if (lost := text.str.contains(_OVERFLOW, literal=True).fill_null(False)).any():
        try:
            wide = convert(again.select(pl.nth(place)).collect().to_series(), column.dtype)
            batch.frame.replace_column(place, column.zip_with(~lost, wide).alias(name))
        except pl.exceptions.SchemaError:
            table.note(
                f"in {shown(name)}, {_OVERFLOW} may stand for any date that is out of range."
            )
    return lost.any()
