"""Workbooks: .xlsx, .xlsm, .xlsb, .xls and .ods."""

import logging
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hashweave.errors import HashweaveError, shown, unknown_name
from hashweave.readers.tables.header import SAMPLE_ROWS, find_header, name_columns, note_header
from hashweave.readers.tables.source import Source
from hashweave.readers.tables.table import Batch, Table

# A sheet is held in memory whole, empty cells included.
MAX_SHEET_CELLS = 50_000_000
MAX_WORKBOOK_BYTES = 2_000_000_000
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')

# Without a handler, its remarks on empty columns would be printed.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())


def read_excel(source: Source, sheet: str | int | None) -> Table:
    import fastexcel

    table = source.table("row")
    try:
        _check_size(table, source.unpacked())
        book = fastexcel.read_excel(source.unpacked().read_bytes())
        name, cells = _choose_sheet(table, book, sheet)
        rows = [[cell or "" for cell in row] for row in cells.head(5 * SAMPLE_ROWS).iter_rows()]
        header = find_header(rows)
        if header is None:
            raise table.error(f"the sheet {shown(name)} is empty, or starts too far down.")
        typed = _load(book, name, skip_rows=header + 1) if header + 1 < cells.height else None
    except HashweaveError:
        raise
    except (
        fastexcel.FastExcelError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
        pl.exceptions.PanicException,
    ) as error:
        reason = str(error).partition("\n")[0]
        raise table.error(
            f"not a readable workbook ({reason}). If it is a zip archive, unpack it; "
            "if it has a password or is damaged, save it again without one."
        ) from error
    used = [index for index, column in enumerate(cells) if column[header:].count()]
    note_header(table, rows, header, header + 1)
    table.columns = name_columns(table, [rows[header][index] for index in used])
    body = cells.slice(header + 1)
    columns = [
        body.to_series(index)
        if typed is None
        else _restore_type(body.to_series(index), typed.to_series(index))
        for index in used
    ]
    frame = pl.DataFrame(dict(zip(table.columns, columns, strict=True)))
    batch = Batch(frame, np.arange(frame.height, dtype=np.int64) + header + 2)
    table.estimated_rows = frame.height
    table.pieces = lambda: [batch]
    return table


def _check_size(table: Table, path: Path) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise table.error(
                f"the workbook unpacks to more than the limit of {MAX_WORKBOOK_BYTES:,} bytes. "
                "Save the sheet as CSV."
            )
        for part in archive.namelist():
            if not part.startswith("xl/worksheets/"):
                continue
            with archive.open(part) as file:
                corner = _DIMENSION.search(file.read(4096))
            if corner is None:
                continue
            width = sum((code - 64) * 26**place for place, code in enumerate(corner[1][::-1]))
            if width * int(corner[2]) > MAX_SHEET_CELLS:
                raise table.error(
                    f"a sheet reaches to cell {(corner[1] + corner[2]).decode()}, past the "
                    f"limit of {MAX_SHEET_CELLS:,} cells. Delete stray cells, or save it as CSV."
                )


def _load(book: Any, name: str, *, skip_rows: int = 0, **options: Any) -> pl.DataFrame:
    sheet = book.load_sheet(
        name, header_row=None, skip_rows=skip_rows, schema_sample_rows=None, **options
    )
    return sheet.to_polars() if sheet.width else pl.DataFrame()


def _choose_sheet(table: Table, book: Any, wanted: str | int | None) -> tuple[str, pl.DataFrame]:
    """Load the sheet asked for as text, or else the first visible one that holds a table."""
    names: list[str] = book.sheet_names
    if not names:
        raise table.error("the workbook has no sheets. If it is damaged, save it again.")
    if wanted is not None:
        numbered = {str(number): name for number, name in enumerate(names, 1)}
        name = str(wanted) if wanted in names else numbered.get(str(wanted), "")
        if not name:
            raise unknown_name("sheet", wanted, names)
    else:
        name = max(names, key=lambda each: _promise(book, each))
        if others := [shown(each) for each in names if each != name]:
            table.note(
                f"read the sheet {shown(name)} and not {', '.join(others)}. Choose with --sheet."
            )
    return name, _load(book, name, dtypes="string")


def _promise(book: Any, name: str) -> tuple[bool, bool, bool]:
    if len(book.sheet_names) == 1:
        return True, True, True
    sheet = book.load_sheet(name, header_row=None, n_rows=2, dtypes="string")
    return sheet.total_height > 1, sheet.visible == "visible", sheet.width > 1


def _restore_type(text: pl.Series, typed: pl.Series) -> pl.Series:
    """Keep a column's numbers or booleans where all of its cells are of that kind."""
    if typed.dtype == pl.Boolean and typed.count() == text.count():
        return typed
    if typed.dtype.is_numeric() and text.cast(pl.Float64, strict=False).count() == text.count():
        # A workbook has no integers, only floats that happen to be whole.
        whole = ((typed == typed.round()) & (typed.abs() < 2**53)).all()
        return typed.cast(pl.Int64 if whole else pl.Float64)
    if typed.dtype.is_temporal() and text.drop_nulls().str.ends_with(" 00:00:00").all():
        return text.str.strip_suffix(" 00:00:00")
    return text
