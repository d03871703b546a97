"""Opening a table, whichever file format or Python object holds it."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from hashweave.errors import FileError, InputError
from hashweave.tables.readers.arrow import collected, is_frame
from hashweave.tables.readers.delimited import read_delimited
from hashweave.tables.readers.dicts import from_dicts
from hashweave.tables.readers.excel import read_excel
from hashweave.tables.readers.forking import check_threads
from hashweave.tables.readers.frames import from_columns, from_pandas, from_polars
from hashweave.tables.readers.json import read_json
from hashweave.tables.readers.links import links_of_table, links_of_text
from hashweave.tables.readers.parquet import read_parquet
from hashweave.tables.readers.source import SourceFile, detect_encoding
from hashweave.tables.readers.table import MAX_CELL_LENGTH, MAX_COLUMNS, Batch, Table

__all__ = [
    "MAX_CELL_LENGTH",
    "MAX_COLUMNS",
    "Batch",
    "Table",
    "detect_encoding",
    "open_table",
    "read_links",
]

_JSON_START = re.compile(rb'\s*(\[\s*)?\{\s*"')
_OTHER_FORMATS = {
    rb"SQLite format 3\x00": "an SQLite database or a collection",
    rb"\x93NUMPY": "a NumPy array",
    rb"%PDF-": "a PDF document",
    rb"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    rb"ARROW1\x00": "an Arrow file",
    rb"\x89PNG|\xff\xd8\xff": "an image",
    rb"(?i)\s*<(\?xml|!doctype|html|table)\b": "HTML or XML",
}


def open_table(
    source: Any,
    *,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | int | None = None,
) -> Table:
    """Open a path, a frame or series, an Arrow stream, an iterable of dicts or a dict of columns.

    The encoding and separator of text are worked out unless given. `sheet` is the name of a
    workbook's sheet, or its number from 1.
    """
    check_threads()
    if isinstance(source, Table):
        return source
    if isinstance(source, str | os.PathLike):
        return _open_file(SourceFile(Path(source)), encoding, separator, sheet)
    table, source = Table("the records"), collected(source)
    if isinstance(source, pl.Series) or (hasattr(source, "iloc") and source.ndim == 1):
        source = source.to_frame()
    if isinstance(source, pl.DataFrame):
        return from_polars(table, source)
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return from_pandas(table, source)
    if isinstance(source, Mapping):
        return from_columns(table, source)
    if isinstance(source, Iterable) and not isinstance(source, bytes):
        return from_dicts(table, source)
    raise InputError(
        f"Cannot read records from a value of type {type(source).__name__}. "
        "Give a path, a data frame, an Arrow stream, a list of dicts or a dict of columns."
    )


def read_links(source: Any, is_id: Callable[[str], bool], *, encoding: str | None = None) -> Table:
    """Open an edge list as a table of two text columns, `source` and `target`, with no nulls.

    Besides what `open_table` takes, `source` may be an iterable of pairs, or text that has no
    header or is separated by spaces. A first line is a header when `is_id` knows none of its cells.
    """
    if isinstance(source, str | os.PathLike):
        file = SourceFile(Path(source))
        if _format_of(file) == "delimited":
            return links_of_text(file, is_id, encoding)
        source = _open_file(file, encoding, None, None)
        if _format_of(file) == "workbook" and any(map(is_id, source.columns[:2])):
            raise source.error("the first row is a link. Put a header above it: source, target.")
    elif isinstance(source, Iterable) and not (
        isinstance(source, Mapping) or hasattr(source, "columns") or is_frame(source)
    ):
        source = [_named(link) for link in source] or {"source": [], "target": []}
    return links_of_table(open_table(source))


def _named(link: Any) -> Any:
    if isinstance(link, str | Mapping) or not isinstance(link, Iterable):
        return link
    return {f"id {number}": value for number, value in enumerate(link, 1)}


def _open_file(
    source: SourceFile, encoding: str | None, separator: str | None, sheet: str | int | None
) -> Table:
    kind = _format_of(source)
    if kind == "workbook":
        return read_excel(source, sheet)
    if sheet is not None:
        raise InputError(f"{source.name} is not a workbook, so it has no sheet {sheet!r}.")
    if kind == "parquet":
        return read_parquet(source)
    if kind == "json":
        return read_json(source, encoding)
    return read_delimited(source, encoding, separator)


def _format_of(source: SourceFile) -> str:
    """Trust the content before the name: many an .xls is tab-separated text."""
    head = source.head
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "workbook"
    if head.startswith(b"PAR1\x15") or source.suffix in {".parquet", ".pq"}:
        return "parquet"
    for magic, what in _OTHER_FORMATS.items():
        if re.match(magic, head):
            raise _unreadable(source, what)
    if len(re.findall(rb"[\x01-\x08\x0e-\x19]", head)) > max(2, len(head) // 25) and not (
        head.startswith((b"\xff\xfe", b"\xfe\xff"))
    ):
        raise _unreadable(source, "not text")
    start = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    if source.suffix in {".json", ".jsonl", ".ndjson"} or _JSON_START.match(start):
        return "json"
    return "delimited"


def _unreadable(source: SourceFile, what: str) -> FileError:
    return FileError(
        f"{source.name} is {what}. A table must be CSV, TSV, Parquet, JSON, JSON Lines or Excel."
    )
