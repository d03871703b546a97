"""Headers of several rows, in which a name spans the columns below it."""

import re
from collections.abc import Sequence
from itertools import takewhile

from hashweave.errors import shown
from hashweave.tables.readers.header import SAMPLE_ROWS, YEAR, Row
from hashweave.tables.readers.table import Table

_MOST_TIERS, _ENOUGH_ROWS = 8, 10
_FIGURE = re.compile(r"[-+−(<>]?[$€£]?[\d.,' \u00a0]*\d[%)*]?")
_DIGIT = re.compile(r"\d")
_NO_FIGURE = re.compile(r"(?i)\W*|n/?a|nan|null|none|unknown|[a-z]")


def whole_header(table: Table, rows: Sequence[Row], header: int) -> tuple[int, list[str]]:
    """The index of the header's last row and each column's whole name, given one of its rows."""
    width = len(rows[header])
    rows = [[*map(str.strip, row[:width]), *[""] * (width - len(row))] for row in rows]
    first = last = header
    while last + 2 < len(rows) and last - first + 1 < _MOST_TIERS:
        if not _continues(rows[first : last + 1], rows[last + 1], rows[last + 2 :][:SAMPLE_ROWS]):
            break
        last += 1
    while first and last - first + 1 < _MOST_TIERS and _spans(rows[first - 1 : last + 1]):
        first -= 1
    end = last + _count_descriptions(rows[last + 1 :])
    if first < last:
        table.note(f"the header has {last - first + 1} rows, which are joined into one.")
    if last < end:
        start = shown(" ".join(filter(None, rows[last + 1])))
        table.note(f"skipped what describes the columns below their names, from {start}.")
    return end, _joined(rows[first : last + 1]) if first < last else list(rows[header])


def _count_descriptions(rows: Sequence[Row]) -> int:
    """How many first rows have only words, such as units, above columns that have only figures."""
    body = _filled_cells(rows[_MOST_TIERS:][:SAMPLE_ROWS])
    figures = [
        p for p, own in enumerate(body) if len(own) >= _ENOUGH_ROWS and all(map(_is_figure, own))
    ]
    cells = ([row[place] for place in figures if row[place]] for row in rows[:_MOST_TIERS])
    worded = list(takewhile(lambda own: not any(map(_is_figure, own)), cells))
    # A record may say "ask" in place of its price, and so of every price.
    has_several = len({cell for own in worded for cell in own}) > 1
    is_header = has_several and len(worded) < _MOST_TIERS and len(worded[0]) == len(figures) > 1
    return len(worded) if is_header else 0


def _joined(tiers: Sequence[Row]) -> list[str]:
    """An empty cell above a filled one belongs to the name on its left, as a merged cell does."""
    names, spanning = [], [""] * len(tiers)
    for cells in zip(*tiers, strict=True):
        for level, cell in enumerate(cells):
            if cell and cell != spanning[level]:
                spanning[level:] = [cell, *[""] * (len(tiers) - level - 1)]
        depth = max((level + 1 for level, cell in enumerate(cells) if cell), default=0)
        names.append(" ".join(dict.fromkeys(filter(None, spanning[:depth]))))
    return names


def _open_places(names: Row) -> list[int]:
    """The columns that these names leave without one of their own."""
    return [place for place, name in enumerate(names) if not name or names.count(name) > 1]


def _continues(above: Sequence[Row], row: Row, below: Sequence[Row]) -> bool:
    """Whether a row is a further tier. A first record that is taken for one would be lost."""
    names, filled = _joined(above), {place for place, cell in enumerate(row) if cell}
    body = _filled_cells(below[len(below) // 2 :])
    # The column that names the rows has one heading, which other tiers repeat or leave empty.
    stub = next((place for place, own in enumerate(body) if 4 * len(own) >= len(below)), 0)
    figures = {place for place, own in enumerate(body) if own and all(map(_is_figure, own))}
    headed = (filled & figures) - {stub}
    if not filled or (names[stub] and row[stub] not in ("", names[stub])):
        return False
    if filled == {stub}:
        return len(above) > 1 and stub not in figures
    if any(_is_figure(row[place]) and not YEAR.fullmatch(row[place]) for place in headed):
        return False
    opened = filled.intersection(_open_places(names)) - {stub}
    if headed:
        is_unlike = not any(YEAR.fullmatch(body[p][0]) and _is_figure(row[p]) for p in headed)
        return bool(opened or len(above) > 1) and is_unlike
    spanned = opened | {place - 1 for place in opened}
    is_new = all(
        row[place] not in body[place] and not _DIGIT.search(row[place]) for place in filled
    )
    return bool(opened) and filled <= spanned and is_new


def _spans(tiers: Sequence[Row]) -> bool:
    """Whether the first of these rows tells apart columns that the others name alike."""
    names = _joined(tiers[1:])
    repeats = len(_open_places(names)) - names.count("")
    return (
        repeats > 0 and sum(map(bool, tiers[0])) > 1 and len(_open_places(_joined(tiers))) < repeats
    )


def _filled_cells(rows: Sequence[Row]) -> list[list[str]]:
    """Each column's cells that are not empty."""
    return [list(filter(None, column)) for column in zip(*rows, strict=True)]


def _is_figure(cell: str) -> bool:
    return bool(_FIGURE.fullmatch(cell) or _NO_FIGURE.fullmatch(cell))
