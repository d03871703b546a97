"""Columns of images: where each picture's file lies, and pictures in queries."""

import io
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hashweave.errors import InputError, unknown_name
from hashweave.features.images.files import Given, check_may_read, locate
from hashweave.tables.cells.text import as_text
from hashweave.tables.records import Records


def file_key(column: str) -> str:
    """The name of the extracts that hold a column's absolute paths. No source has such a name."""
    return f"\tfile\t{column}"


def files_of(column: str, values: Sequence[Any], records: Records) -> list[str]:
    """Each record's file, or "". The records keep them, for thumbnails and for later models."""
    known = records.extracts.get(file_key(column)) or [None] * records.size
    paths = [
        stored_or_moved(stored, text, records.folder) if text else ""
        for stored, text in zip(known, map(as_text, values), strict=True)
    ]
    records.extracts[file_key(column)] = [os.fsencode(path) or None for path in paths]
    return paths


def stored_or_moved(stored: bytes | None, text: str, folder: Path | None) -> str:
    there = stored is not None and os.path.exists(stored)  # noqa: PTH110
    return os.fsdecode(stored) if stored and there else locate(text, folder)


def image_column(info: Mapping[str, Any], wanted: str | None = None) -> str:
    """The column that a query's picture is for, in a collection that `info` describes."""
    pictured = (source for source in info["sources"] if source["takes"] == "image")
    columns = list(dict.fromkeys(source["columns"][0] for source in pictured))
    if not columns:
        raise InputError(
            "The collection has no source of images. Build it from a folder of images, or from a "
            "table with a column of their paths."
        )
    if wanted is not None and wanted not in columns:
        raise unknown_name("column of images", wanted, columns)
    if wanted is None and len(columns) > 1:
        raise InputError(f"Several columns hold images: {columns}. Name the one that is meant.")
    return wanted or columns[0]


def query_picture(column: str, value: Any) -> Given | None:
    """A path, a file's content or a Pillow image, in the form that the kinds of images take."""
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    if value is None or (isinstance(value, str) and not as_text(value)):
        return None
    check_may_read(value)
    if isinstance(value, str | os.PathLike):
        return locate(os.fsdecode(value), None)
    if hasattr(value, "getexif"):
        content = io.BytesIO()
        value.save(content, "PNG" if value.mode == "P" else "TIFF", exif=_orientation(value))
        return content.getvalue()
    raise InputError(
        f"Column {column!r} takes a path, the bytes of an image file or a Pillow image, "
        f"not {type(value).__name__}."
    )


def _orientation(picture: Any) -> Any:
    exif, tag = type(picture.getexif())(), 0x0112
    exif[tag] = picture.getexif().get(tag, 1)
    return exif
