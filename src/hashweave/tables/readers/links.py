"""Edge lists: two ids a row, often with no header."""

import csv
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np
import polars as pl

from hashweave._system.batches import BATCH_ROWS
from hashweave.errors import shown
from hashweave.tables.cells.text import id_texts
from hashweave.tables.readers.dialect import allow_long_cells
from hashweave.tables.readers.source import DecodedText, SourceFile
from hashweave.tables.readers.table import MAX_CELL_LENGTH, Batch, Table

LINK_COLUMNS = ["source", "target"]
_END_NAMES = [("source", "target"), ("src", "dst"), ("from", "to")]
_SEPARATORS = ("\t", ",", ";", "|", None)

IsId = Callable[[str], bool]


def links_of_table(table: Table) -> Table:
    """Pick the two id columns of a table that has names for them."""
    if len(table.columns) < 2:
        raise table.error("an edge list needs two columns of ids.")
    ends = _end_columns(table, table.columns)

    def pieces() -> Iterator[Batch]:
        for batch in table.batches():
            ids = (_as_ids(table, batch.frame.to_series(index)) for index in ends)
            frame = pl.DataFrame(dict(zip(LINK_COLUMNS, ids, strict=True)))
            yield _complete(table, Batch(frame, batch.positions))

    return table.derived(LINK_COLUMNS, pieces)


def _as_ids(table: Table, column: pl.Series) -> pl.Series:
    if column.dtype.is_nested():
        raise table.error(f"column {column.name!r} holds lists. Give each link a row of its own.")
    return id_texts(column.alias(""))


def _complete(table: Table, batch: Batch) -> Batch:
    lacking = (batch.frame["source"].is_null() | batch.frame["target"].is_null()).arg_true()
    if len(lacking):
        raise table.error(
            "a link needs two ids. Add the other, or remove it.", int(batch.positions[lacking[0]])
        )
    return batch


def _end_columns(table: Table, names: Sequence[str]) -> tuple[int, int]:
    folded = [name.strip().casefold() for name in names]
    named = (pair for pair in _END_NAMES if set(pair) <= set(folded))
    # pandas writes its row numbers first, under no name.
    start = int(len(names) > 2 and folded[0] in ("", "column_1"))
    first, second = next((map(folded.index, pair) for pair in named), (start, start + 1))
    if len(names) > 2:
        table.note(f"took the ids from columns {first + 1} and {second + 1}, and no other values.")
    return first, second


def links_of_text(source: SourceFile, is_id: IsId, encoding: str | None) -> Table:
    table = source.table("line")
    text = DecodedText(source, table, encoding)
    table.columns = list(LINK_COLUMNS)
    table.estimated_rows = source.estimated_lines()
    allow_long_cells()
    head = [line for _, line in islice(_lines(table, text, is_id), 200)]
    if not head:
        return table
    separator = max(
        _SEPARATORS,
        key=lambda each: _evidence([_split(line, each) for line in head], is_id),
    )
    rows = [_split(line, separator) for line in head]
    skipped = _count_header_rows(rows, is_id)
    if skipped:
        table.note(f"skipped {shown(head[skipped - 1])} as the header: it names no record.")
    first, second = _end_columns(table, rows[skipped - 1] if skipped else ["id"] * len(rows[0]))
    width = max(len(rows[min(skipped, len(rows) - 1)]), len(rows[max(0, skipped - 1)]), 2)

    def pieces() -> Iterator[Batch]:
        lines = islice(_lines(table, text, is_id), skipped, None)
        while True:
            sources, targets, positions = [], [], []
            for position, line in islice(lines, BATCH_ROWS):
                cells = _split(line, separator)
                if len(cells) <= max(first, second) or any(cells[width:]):
                    raise table.error(
                        f"expected {width} values but found {len(cells)}: {shown(line)}. "
                        "Write one link a line, as two ids.",
                        position,
                    )
                sources.append(cells[first] or None)
                targets.append(cells[second] or None)
                positions.append(position)
            if not positions:
                return
            frame = pl.DataFrame(
                [sources, targets], dict.fromkeys(LINK_COLUMNS, pl.String), orient="col"
            )
            yield _complete(table, Batch(frame, np.array(positions, np.int64)))

    table.pieces = pieces
    return table


def _lines(table: Table, text: DecodedText, is_id: IsId) -> Iterator[tuple[int, str]]:
    """Yield the numbered lines, without empty ones and comments."""
    with text.open() as stream:
        for position, line in enumerate(stream, 1):
            line = line.strip(" \r\n\ufeff\x1a")
            if not line.strip('\t,;|" '):
                continue
            if line[0] in "#%" and not _starts_with_id(line, is_id):
                continue
            if len(line) > MAX_CELL_LENGTH and all(
                max(map(len, _split(line, each))) > MAX_CELL_LENGTH for each in _SEPARATORS
            ):
                raise table.long_cell(position)
            yield position, line


def _starts_with_id(line: str, is_id: IsId) -> bool:
    """Tell an id such as #12 from a comment."""
    return any(is_id(_split(line, separator)[0]) for separator in _SEPARATORS)


def _split(line: str, separator: str | None) -> list[str]:
    if '"' in line:
        return next(csv.reader([line], delimiter=separator or " ", skipinitialspace=True))
    if separator and " " in line:
        return [cell.strip(" ") for cell in line.split(separator)]
    return line.split(separator)


def _evidence(rows: list[list[str]], is_id: IsId) -> tuple[int, int]:
    split = [row for row in rows if len(row) > 1]
    return sum(is_id(cell) for row in split for cell in row[:2]), len(split)


def _count_header_rows(rows: list[list[str]], is_id: IsId) -> int:
    """Count the title lines and the header. A row that looks like a link is never among them."""
    titles = next((index for index, row in enumerate(rows[:10]) if any(row[1:])), 0)
    if any(is_id(cell) for row in rows[:titles] for cell in row):
        return 0
    named = not any(is_id(cell) or cell.isdecimal() for cell in rows[titles])
    return titles + named if len(rows[titles]) > 1 else 0
