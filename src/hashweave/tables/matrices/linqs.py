"""LINQS citation data. NAME.content has a paper a line: its id, its words, its class.

NAME.cites beside it has a link a line, and becomes a symmetric view with a column a paper.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import sparse

from hashweave.errors import FileError, counted
from hashweave.tables.matrices.dataset import Dataset
from hashweave.tables.matrices.opening import files_in, plain_name
from hashweave.tables.readers import read_links
from hashweave.tables.readers.source import DecodedText, SourceFile
from hashweave.views import Array, Matrix

_NUMBER = re.compile(r"[-+]?[0-9.]+([eE][-+]?[0-9]+)?")


def read_linqs(path: Path) -> Dataset:
    """Read the pair of files, given either of them or their folder."""
    content, cites = _find(path, ".content"), _find(path, ".cites")
    if content is None:
        raise FileError(f"{path} needs a .content file of the same name beside it.")
    rows, words, labels = _read_content(content)
    if cites is None:
        return Dataset({"words": words}, labels)
    links, notes = _read_cites(cites, rows)
    return Dataset({"words": words, "links": links}, labels, notes=notes)


def _find(path: Path, suffix: str) -> Path | None:
    if path.is_dir():
        found = [file for file in files_in(path) if plain_name(file).endswith(suffix)]
        if len({plain_name(file) for file in found}) > 1:
            raise FileError(f"{path} holds several {suffix} files. Name one of them.")
    elif plain_name(path).endswith(suffix):
        return path
    else:
        name = Path(plain_name(path)).stem + suffix
        found = [file for file in files_in(path.parent) if plain_name(file) == name]
    return found[0] if found else None


def _lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    source = SourceFile(path)
    with DecodedText(source, source.table("line"), None).open() as stream:
        for number, line in enumerate(stream, 1):
            line = line.strip(" \r\n\ufeff\x1a")
            if line.strip():
                cells = re.split(r" *\t *", line) if "\t" in line else line.split()
                # A last tab after a number leaves the class empty. After a name, it is spare.
                spare = not cells[-1] and not _NUMBER.fullmatch(cells[-2])
                yield number, cells[:-1] if spare else cells


def _read_content(path: Path) -> tuple[dict[str, int], Matrix, Array]:
    rows: dict[str, int] = {}
    values, columns, labels, width = [], [], [], 0
    for number, cells in _lines(path):
        where = f"{path}, line {number}"
        width = width or len(cells)
        if len(cells) != width or width < 3:
            raise FileError(
                f"{where} has {len(cells):,} values. Each line needs an id, its features and a "
                "class, with tabs between them" + (f": {width:,} in all." if rows else ".")
            )
        if cells[0] in rows:
            raise FileError(f"{where} repeats the id {cells[0]!r}. Remove one of the two lines.")
        try:
            features = np.array(cells[1:-1], dtype=np.float32)
        except ValueError as error:
            raise FileError(f"{where} has a feature that is not a number: {error}.") from error
        rows[cells[0]] = len(rows)
        columns.append(np.flatnonzero(features))
        values.append(features[columns[-1]])
        labels.append(cells[-1])
    if not rows:
        raise FileError(f"{path} is empty.")
    ends = np.cumsum([0, *map(len, columns)])
    parts = np.concatenate(values), np.concatenate(columns), ends
    return rows, sparse.csr_array(parts, shape=(len(rows), width - 2)), np.array(labels)


def _read_cites(path: Path, rows: dict[str, int]) -> tuple[Matrix, tuple[str, ...]]:
    table = read_links(path, rows.__contains__)
    named = [pair for batch in table.batches() for pair in batch.frame.iter_rows()]
    known = [(rows[a], rows[b]) for a, b in named if a in rows and b in rows]
    if not known:
        raise FileError(f"{path} links no two papers of the .content file beside it.")
    ends = tuple(np.array(known).T)
    links = sparse.csr_array((np.ones(len(known)), ends), shape=(len(rows), len(rows)))
    notes = tuple(table.notes)
    if lost := len(named) - len(known):
        notes += (f"Left out {counted(lost, 'link')} to papers that have no content.",)
    return (links + links.T > 0).astype(np.float32), notes
