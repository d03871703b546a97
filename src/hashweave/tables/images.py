"""A folder of images as a table, with the captions that lie beside them."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl

from hashweave.tables.cells.text import as_text
from hashweave.tables.readers import MAX_CELL_LENGTH, Table, detect_encoding, open_table

FOLDER_COLUMN = "image"
SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".avif")


def is_image_folder(records: Any) -> bool:
    if not isinstance(records, str | os.PathLike) or not Path(records).is_dir():
        return False
    return any(names_an_image(path.name) for path in _visible_files(Path(records)))


def folder_table(folder: Path) -> Table:
    """A row for each image. Its path starts with the folder's name, so that it is a lasting id."""
    root = Path(os.path.abspath(folder))  # noqa: PTH100 - a link keeps the name that it was given
    files = set(_visible_files(root))
    named = sorted(path for path in files if names_an_image(path.name))
    images = [path for path in named if _is_unicode(path)]
    captions = {path: path.with_suffix(".txt") for path in images}
    columns: dict[str, Any] = {
        FOLDER_COLUMN: [p.relative_to(root.parent).as_posix() for p in images]
    }
    guesses: set[str] = set()
    if not files.isdisjoint(captions.values()):
        columns["caption"] = [
            _caption(file, guesses) if file in files else None for file in captions.values()
        ]
    table = open_table(pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String)))
    table.name, table.path, table.unit = str(folder), root, "image"
    if guesses:
        table.note(
            f"some captions are not UTF-8, so were read as {' or '.join(sorted(guesses))}. "
            "If letters look wrong, save them as UTF-8."
        )
    if others := sorted(files.difference(images, captions.values())):
        listed = ", ".join(repr(str(path.relative_to(root))) for path in others[:5])
        table.note(f"files that are not named as images are left out ({len(others):,}): {listed}.")
    return table


def _visible_files(root: Path) -> Iterable[Path]:
    for place, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(place, name) for name in names if not name.startswith("."))


def _is_unicode(path: Path) -> bool:
    return not any("\ud800" <= character <= "\udfff" for character in str(path))


def _caption(file: Path, guesses: set[str]) -> str | None:
    if not file.is_file():
        return None
    with file.open("rb") as opened:
        content = opened.read(4 * MAX_CELL_LENGTH + 4)
    encoding = detect_encoding(content)
    if not (content.isascii() or encoding.startswith("utf")):
        guesses.add(encoding)
    return content.decode(encoding, "replace").strip()


def names_an_image(text: str) -> bool:
    return text.lower().endswith(SUFFIXES) and "://" not in text


def name_images(values: Iterable[Any]) -> bool:
    """Whether most values that are present end as the names of image files do."""
    texts = list(filter(None, map(as_text, values)))
    return bool(texts) and sum(map(names_an_image, texts)) >= 0.75 * len(texts)
