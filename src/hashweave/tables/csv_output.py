"""Frames as CSV in which no cell is a formula to a spreadsheet."""

from collections.abc import Iterable, Iterator

import polars as pl

from hashweave._system.batches import BATCH_ROWS

_FORMULA = r"^(?:[\t\r\n]|\s*[-+=@＝＋－＠])"
_NUMBER = r"[-+]?(?:[0-9]+(?:[.,][0-9]+)*\.?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?%?"
_TELEPHONE = r"\+(?:[-./() \u00a0]{0,3}[0-9]){7,17}(?: ?(?i:x|ext\.?) ?[0-9]{1,6})?"
_HARMLESS = f"^(?:{_NUMBER}|{_TELEPHONE}|-)$"


def slices(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    for frame in frames:
        if frame.width:
            yield from frame.iter_slices(BATCH_ROWS) if frame.height else [frame]


def csv_texts(frames: Iterable[pl.DataFrame], raw: bool) -> Iterator[str]:
    """The header and the rows. Unless `raw`, no cell is a formula to a spreadsheet."""
    for order, frame in enumerate(slices(frames)):
        if order == 0:
            names = pl.Series(frame.columns, dtype=pl.String)
            header = [
                pl.Series(str(i), [x]) for i, x in enumerate(names if raw else guarded(names))
            ]
            yield pl.DataFrame(header).write_csv(include_header=False)
        columns = [_csv_column(column.alias(str(i)), raw) for i, column in enumerate(frame)]
        yield pl.DataFrame(columns).write_csv(include_header=False)


def _csv_column(column: pl.Series, raw: bool) -> pl.Series:
    if column.dtype.is_float():
        return column.fill_nan(None)
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return column
    if column.dtype.is_nested():
        lines = column.to_frame("value").write_ndjson().split("\n")[:-1]
        cells = [line.removeprefix('{"value":').removesuffix("}") for line in lines]
        return pl.Series(column.name, [None if x == "null" else x for x in cells], dtype=pl.String)
    text = column.cast(pl.String)
    return text if raw else guarded(text)


def guarded(text: pl.Series) -> pl.Series:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    risky = (text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)).fill_null(False)
    return ("'" + text).zip_with(risky, text).alias(text.name) if risky.any() else text
