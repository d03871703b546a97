"""Workbooks: .xlsx, .xlsm, .xlsb, .xls and .ods."""

import logging
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from hashweave.errors import option, shown, unknown_name
from hashweave.tables.readers.header import (
    SAMPLE_ROWS,
    find_header,
    name_columns,
    read_header,
    table_start,
)
from hashweave.tables.readers.source import SourceFile
from hashweave.tables.readers.table import Batch, Table
from hashweave.tables.readers.tiers import whole_header

# A sheet is held in memory whole, empty cells included.
MAX_SHEET_CELLS = 50_000_000
MAX_WORKBOOK_BYTES = 2_000_000_000
_REMEDY = "If it is a zip archive, unpack it; otherwise save it again, with no password."
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')
_FILLED_CELL = re.compile(rb'\br="([A-Z]{1,3})(\d{1,9})"[^<>/]*>\s*<[^/]')
_MOMENT = r"^[-+]?\d{4,}-\d\d-\d\d \d\d:"
_DAY = 86_400_000
# A workbook stores both dates and durations as days. No duration is taken to last ten years.
_LONGEST = 3_653 * _DAY

# Without a handler, its remarks on empty columns would be printed.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())


def read_excel(source: SourceFile, sheet: str | int | None) -> Table:
    import fastexcel

    table = source.table("row")
    with table.reporting("workbook", _REMEDY):
        _check_size(table, source.unpacked())
        book = fastexcel.read_excel(source.unpacked().read_bytes())
        name, cells = _choose_sheet(table, book, sheet)
        rows = [[cell or "" for cell in row] for row in cells.head(5 * SAMPLE_ROWS).iter_rows()]
        header = find_header(rows)
        if header is None:
            raise table.error(f"the sheet {shown(name)} is empty, or starts too far down.")
        named = read_header(table, rows, header, header + 1)
        start = table_start(rows)
        if any(column[len(rows) :].count() for column in cells.get_columns()[:start]):
            start = 0
        if any(cell for row in rows[header:] for cell in row[:start]):
            table.note("skipped the labels to the left of the table.")
        used = [n for n, column in enumerate(cells) if n >= start and column[header:].count()]
        rows = [[row[index].removeprefix("1899-12-31 ") for index in used] for row in rows]
        header, names = whole_header(table, rows, header) if named else (header, rows[header])
        table.columns = name_columns(table, names, named)
        columns = _typed_columns(book, name, cells, header + named)
    frame = pl.DataFrame(dict(zip(table.columns, (columns[index] for index in used), strict=True)))
    batch = Batch(frame, np.arange(frame.height, dtype=np.int64) + header + named + 1)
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
            if part.startswith("xl/worksheets/"):
                with archive.open(part) as file:
                    _check_reach(table, file)


def _check_reach(table: Table, sheet: IO[bytes]) -> None:
    """Believe a declared size that keeps the limit. A larger one may count cells with no value."""
    xml = sheet.read(4096)
    corner = _DIMENSION.search(xml)
    if corner is None or _area(corner[1], int(corner[2])) <= MAX_SHEET_CELLS:
        return
    right, bottom = b"", 0
    while xml:
        for column, row in _FILLED_CELL.findall(xml):
            right, bottom = max(right, column.rjust(3)), max(bottom, int(row))
        if _area(right.strip(), bottom) > MAX_SHEET_CELLS:
            raise table.error(
                f"a sheet reaches to cell {right.strip().decode()}{bottom}, past the "
                f"limit of {MAX_SHEET_CELLS:,} cells. Delete stray cells, or save it as CSV."
            )
        xml = (more := sheet.read(1 << 20)) and xml[-200:] + more


def _area(column: bytes, row: int) -> int:
    return row * sum((code - 64) * 26**place for place, code in enumerate(column[::-1]))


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
                f"read the sheet {shown(name)} and not {', '.join(others)}. "
                f"Choose with {option('sheet')}."
            )
    return name, _load(book, name, dtypes="string")


def _promise(book: Any, name: str) -> tuple[bool, bool, bool]:
    if len(book.sheet_names) == 1:
        return True, True, True
    sheet = book.load_sheet(name, header_row=None, n_rows=2, dtypes="string")
    return sheet.total_height > 1, sheet.visible == "visible", sheet.width > 1


def _typed_columns(book: Any, name: str, cells: pl.DataFrame, start: int) -> list[pl.Series]:
    """Load the rows from `start` again, for the types that their text does not show."""
    import fastexcel

    def has_durations(column: str) -> bool:
        try:
            return _load(book, name, skip_rows=start, use_columns=[column]).dtypes == [pl.Duration]
        except fastexcel.UnsupportedColumnTypeCombinationError:
            return True  # Every other mixture is read as text.

    body = cells.slice(start)
    timed = {text.name: "duration" for text in body if text.str.contains(_MOMENT).any()}
    typed = _load(book, name, skip_rows=start, dtypes=timed) if body.height else body
    return [
        _restore_times(text, values.to_physical(), has_durations)
        if text.name in timed
        else _restore_type(text, values)
        for text, values in zip(body, typed, strict=True)
    ]


def _restore_times(
    text: pl.Series, spans: pl.Series, has_durations: Callable[[str], bool]
) -> pl.Series:
    """Write as hours what comes as a moment near the workbook's first day, and is no date."""
    spans = spans.set(~text.str.contains(_MOMENT).fill_null(False), None)
    near, hours = spans.is_between(-_LONGEST, _LONGEST), spans.is_between(0, _DAY, closed="left")
    beside_times = near.all() and (hours & (spans > 0)).any()
    if beside_times or ((near & ~hours).any() and has_durations(text.name)):
        hours = near
    elif not near.all():
        # Among dates, day 0 of a workbook that counts from 1904 is a true date.
        hours &= text != "1904-01-01 00:00:00"
    places = hours.arg_true()
    text = text.clone().scatter(places, pl.Series(map(_clock, spans[places]), dtype=pl.String))
    dates = text.filter(~hours.fill_null(False)).drop_nulls()
    if spans.count() == text.count() and dates.str.ends_with(" 00:00:00").all():
        return text.str.strip_suffix(" 00:00:00")
    return text


def _clock(milliseconds: int) -> str:
    minutes, rest = divmod(abs(milliseconds), 60_000)
    text = f"{'-' * (milliseconds < 0)}{minutes // 60:02}:{minutes % 60:02}:{rest / 1000:06.3f}"
    return text.removesuffix(".000")


def _restore_type(text: pl.Series, typed: pl.Series) -> pl.Series:
    """Keep a column's numbers or booleans where all of its cells are of that kind."""
    if typed.dtype == pl.Boolean and typed.count() == text.count():
        return typed
    if typed.dtype.is_numeric() and text.cast(pl.Float64, strict=False).count() == text.count():
        # A workbook has no integers, only floats that happen to be whole.
        whole = ((typed == typed.round()) & (typed.abs() < 2**53)).all()
        return typed.cast(pl.Int64 if whole else pl.Float64)
    return text
