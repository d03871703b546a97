"""Finding the header among the first rows of a file or sheet, and naming the columns."""

import re
from collections.abc import Sequence
from statistics import median_high

from hashweave.errors import shown
from hashweave.readers.tables.table import Table

SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 30
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")
_NAME = re.compile(r"(?i)^\s*(?!(na|nan|null|none|unknown)\s*$)[^\W\d]{2}")

Row = Sequence[str]


def extent(row: Row) -> int:
    """Count the cells up to the last one that holds something."""
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell.strip()), 0)


def _filled(row: Row) -> list[int]:
    return [index for index, cell in enumerate(row) if cell.strip()]


def find_header(rows: Sequence[Row]) -> int | None:
    """Return the index of the header, below any title, comments and empty rows."""
    used = [(index, cells) for index, row in enumerate(rows) if (cells := _filled(row))]
    if not used:
        return None
    if _name_over_prose(rows):
        return 0
    margin = min(cells[0] for _, cells in used)
    # The later half of the sample is data even under a long preamble.
    width = median_high(cells[-1] + 1 - margin for _, cells in used[len(used) // 2 :])
    if (below_gap := _names_over_numbers(rows, [index for index, _ in used], width)) is not None:
        return below_gap
    for order, (index, cells) in enumerate(used[: min(_MOST_TITLE_ROWS, len(used) - 1) + 1]):
        reach = cells[-1] + 1 - margin
        first = rows[index][cells[0]].lstrip()
        if first.startswith("# ") and reach != width:
            continue
        if reach >= width and (len(cells) > 1 or width <= 2):
            return index
        # A header may leave its last columns unnamed, so a short row needs a sign of being a title.
        set_apart = any(not _filled(row) for row in rows[index + 1 : index + 5])
        above_names = any(_all_names(rows[later], width) for later, _ in used[order + 1 :][:5])
        titled = set_apart or 2 * len(cells) <= width or first.endswith(":")
        if len(cells) > 1 and not (titled and above_names):
            return index
    return used[0][0]


def _name_over_prose(rows: Sequence[Row]) -> bool:
    """Tell whether one word stands directly above lines like "Smith, John", and is no title."""
    if len(rows) < 2 or len(rows[0]) != 1 or len(rows[1]) < 2:
        return False
    return rows[0][0].isidentifier() and rows[1][1].startswith(" ")


def _names_over_numbers(rows: Sequence[Row], used: list[int], width: int) -> int | None:
    """Find a header that only an empty row sets apart from a preamble as wide as the table."""
    order = next((at for at in range(1, min(len(used), 8)) if used[at] > used[at - 1] + 1), None)
    if order is None or len(used) < order + 3 or not _all_names(rows[used[order]], width):
        return None

    def numeric(indexes: list[int], column: int) -> list[bool]:
        cells = ("".join(rows[index][column : column + 1]).strip() for index in indexes)
        return [bool(_NUMBER.fullmatch(cell)) for cell in cells]

    for column, name in enumerate(rows[used[order]]):
        if (
            _NAME.search(name)
            and all(numeric(used[order + 1 :][:20], column))
            and not any(numeric(used[:order], column))
        ):
            return used[order]
    return None


def _all_names(row: Row, width: int) -> bool:
    cells = [cell.strip() for cell in row if cell.strip()]
    return len(cells) >= width and not any(_NUMBER.fullmatch(cell) for cell in cells)


def note_header(table: Table, rows: Sequence[Row], header: int, position: int) -> None:
    """Say what was skipped above the header, and warn of a header that looks like a record."""
    above = [cells for row in rows[:header] if (cells := [cell for cell in row if cell.strip()])]
    if above:
        table.note(
            f"the header is in {table.unit} {position}; "
            f"skipped the text above it, from {shown(' '.join(above[0]))}."
        )
    number = next((cell for cell in rows[header] if _NUMBER.fullmatch(cell.strip())), None)
    if number is not None:
        table.note(
            f"took {table.unit} {position} as the header although it holds the number "
            f"{shown(number)}. If it is a record, add a header above it."
        )


def name_columns(table: Table, header: Row) -> list[str]:
    """Make the names distinct and non-empty, and say which were changed."""
    table.check_width(len(header))
    wanted = [cell.lstrip("\ufeff").strip() for cell in header]
    reserved = set(wanted)
    names: dict[str, None] = {}
    changes = []
    for number, name in enumerate(wanted, 1):
        if not name or name in names:
            stem = name or f"column_{number}"
            why = f"repeats {shown(name)}" if name else "has no name"
            name, copy = stem, 1
            while name in reserved:
                copy += 1
                name = f"{stem}_{copy}"
            reserved.add(name)
            changes.append(f"column {number} {why}, so it is called {shown(name)}")
        names[name] = None
    if changes:
        more = f"; likewise {len(changes) - 3} more" if len(changes) > 3 else ""
        table.note("; ".join(changes[:3]) + more + ".")
    return list(names)
