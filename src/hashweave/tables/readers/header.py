"""Finding the header among the first rows of a file or sheet, and naming the columns."""

import re
from collections.abc import Sequence
from statistics import fmean, median_high

from hashweave.errors import shown
from hashweave.tables.readers.table import Table
from hashweave.tables.readers.values import storable

SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 30
_COLUMNS_COMPARED = 50
YEAR = re.compile(r"(1[89]|20)\d\d")
_NO_NAME = re.compile(r"(?i)[.:?-]+|[<>]=? ?[\d.,]+|n/a|unknown")
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")
_NAME = re.compile(r"(?i)^\s*(?!(na|nan|null|none|unknown)\s*$)[^\W\d]{2}")
_VALUE = re.compile(r"\d|\w@\w|://")
# A value that is seldom a column's name: an address, a date, a telephone number, a code.
_TELLING = re.compile(r"\w@\w|://|^(?![-+]?(0|[1-9]\d{0,5})([.,]\d+)?$)(\D*\d){3}")
_USUAL_NAME = re.compile(
    r"(?i)\w* ?name|\w+ id|(\w+_)?(id|title|description|e-?mail|phone|address|city|country|born"
    r"|sku|product|item|price|amount|quantity|customer|company)"
)
_USUAL_DETAIL = re.compile(r"(?i)\b(report|export(ed)?|generated|created|printed|updated|as of)\b")

Row = Sequence[str]


def extent(row: Row) -> int:
    """Count the cells up to the last one that holds something."""
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell.strip()), 0)


def _filled(row: Row) -> list[int]:
    return [index for index, cell in enumerate(row) if cell.strip()]


def find_header(rows: Sequence[Row]) -> int | None:
    """Return the index of the header, below any title, comments and empty rows."""
    if not any(map(_filled, rows)):
        return None
    if _name_over_prose(rows):
        return 0
    start = table_start(rows)
    rows = [row[start:] for row in rows]
    used = [(index, cells) for index, row in enumerate(rows) if (cells := _filled(row))]
    margin = min(cells[0] for _, cells in used)
    # The later half of the sample is data even under a long preamble.
    width = median_high(cells[-1] + 1 - margin for _, cells in used[len(used) // 2 :])
    for order, (index, cells) in enumerate(used[: min(_MOST_TITLE_ROWS, len(used) - 1) + 1]):
        reach = cells[-1] + 1 - margin
        first = rows[index][cells[0]].lstrip()
        if first.startswith("# ") and reach != width:
            continue
        # A header may leave its last columns unnamed, so a short row needs a sign of being a title.
        set_apart = any(not _filled(row) for row in rows[index + 1 : index + 5])
        above_names = any(_all_names(rows[later], width) for later, _ in used[order + 1 :][:5])
        above_names |= any(_heads_years(rows[later], width) for later, _ in used[order + 1 :][:12])
        titled = set_apart or 2 * len(cells) <= width or first.endswith(":")
        whole = reach >= width and (len(cells) > 1 or width <= 2)
        if whole or (len(cells) > 1 and not (titled and above_names)):
            return _below_details(rows, [later for later, _ in used[order:]], width)
    return used[0][0]


def table_start(rows: Sequence[Row]) -> int:
    """The first column of the table, where an empty one parts it from a few labels on its left."""
    used = [cells for cells in map(_filled, rows) if cells]
    start = min(cells[0] for cells in used[len(used) // 2 :])
    beside = sum(cells[0] < start for cells in used)
    is_parted = not any(start - 1 in cells for cells in used)
    return start if is_parted and 0 < beside <= min(_MOST_TITLE_ROWS, len(used) / 2) else 0


def _name_over_prose(rows: Sequence[Row]) -> bool:
    """Tell whether one word stands directly above lines like "Smith, John", and is no title."""
    if len(rows) < 2 or len(rows[0]) != 1 or len(rows[1]) < 2:
        return False
    return rows[0][0].isidentifier() and rows[1][1].startswith(" ")


def _below_details(rows: Sequence[Row], used: list[int], width: int) -> int:
    """Choose between the first row and a row of names below it, which needs two signs to win."""
    top = _cells(rows[used[0]])
    dated = any(map(_TELLING.search, top)) and not _usual_names(top[:1])
    best, most = used[0], 1
    for order, index in enumerate(used[1:-1][:_MOST_TITLE_ROWS], 1):
        row, names = rows[index], _cells(rows[index])
        is_detail = _is_label(row) or names[0].lower().endswith(" by")
        is_record = any(map(_NO_NAME.fullmatch, names)) or len(set(names[1:])) == 1 < len(names) - 1
        if is_detail or is_record or not _all_names(row, width) or any(map(_TELLING.search, names)):
            continue
        above, below = (
            [rows[at] for at in part] for part in (used[:order], used[order + 1 :][:20])
        )
        short = all(len(_cells(each)) < width for each in above)
        signs = (
            any(map(_heads_values, row, _columns(row, above), _columns(row, below))),
            order < 8 and used[order - 1] + 1 < index == used[order + 1] - 1,
            min(2, max(0, _usual_names(names) - sum(map(_usual_names, [top, *below])))),
            2 * all(map(_is_label, above)),
            short or dated or ": " in top[0],
            short and any(cell[0].isdigit() for each in above for cell in _cells(each)),
            dated and bool(_USUAL_DETAIL.search(top[0])),
        )
        if sum(signs) > most:
            best, most = index, sum(signs)
    return best


def _heads_values(name: str, above: list[str], below: list[str]) -> bool:
    """Tell whether a word stands over numbers, dates or the like, with none such above it."""
    fits = bool(_NAME.search(name)) and len(below) > 1 and all(map(_VALUE.search, below))
    return fits and set(map(_shape, below)).isdisjoint(map(_shape, [name, *above]))


def _cells(row: Row) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def _columns(top: Row, rows: Sequence[Row]) -> list[list[str]]:
    """List what `rows` hold in each of the first columns of `top`."""
    places = range(min(len(top), _COLUMNS_COMPARED))
    return [_cells([row[place] for row in rows if place < len(row)]) for place in places]


def _shape(cell: str) -> str:
    """Reduce a cell to what its fellows share: 2024-01-31 becomes 9-9-9."""
    if mark := re.search(r"@|://", cell):
        return mark[0]
    return "9" if _NUMBER.fullmatch(cell) else re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", cell))


def _is_label(row: Row) -> bool:
    return [cell.endswith(":") for cell in _cells(row)[:2]] in ([True], [True, False])


def _usual_names(row: Row) -> int:
    return sum(bool(_USUAL_NAME.fullmatch(cell.strip())) for cell in row[:_COLUMNS_COMPARED])


def _all_names(row: Row, width: int) -> bool:
    cells = _cells(row)
    return len(cells) >= width and not any(map(_NUMBER.fullmatch, cells))


def _heads_years(row: Row, width: int) -> bool:
    """Such as Country, 2020, 2021."""
    cells = _cells(row)
    return len(cells) >= max(width, 3) and bool(YEAR.fullmatch(cells[1])) and _counts_on(cells[1:])


def _likeness(cell: str, below: list[str]) -> str:
    """Say whether a column's first cell is a "name" or a "value", "maybe" one, or either."""
    if not below or not (_NAME.search(cell) or _VALUE.search(cell)):
        return "either"
    shapes, share = set(map(_shape, below)), fmean(map(bool, map(_VALUE.search, below)))
    if not _VALUE.search(cell):
        if cell in below:
            return "either" if _usual_names([cell]) else "maybe"
        return "name" if share > 0.9 or _usual_names([cell]) else "either"
    if _shape(cell) not in shapes:
        # Streets and titles take so many shapes that a new one says nothing.
        return "name" if len(shapes) < 3 else "either"
    return "value" if share > 0.5 and _TELLING.search(cell) else "either"


def _counts_on(cells: Row) -> bool:
    """Tell whether these are such as 7, 8, 9 or C01, C02, C03."""
    if not (first := re.fullmatch(r"(\D*)(\d{1,18})", cells[0])):
        return False
    numbers = range(int(first[2]), int(first[2]) + len(cells))
    return list(cells) == [first[1] + str(number).zfill(len(first[2])) for number in numbers]


def read_header(table: Table, rows: Sequence[Row], start: int, position: int) -> bool:
    """Tell whether the table's first row holds names, and say what was skipped or is in doubt."""
    where, top = f"{table.unit} {position}", [cell.strip() for cell in rows[start]]
    columns = _columns(top, [row for row in rows[start:][:SAMPLE_ROWS] if row != rows[start]])
    verdicts = dict(zip(map(_likeness, top, columns), top, strict=False))
    # Ids count on downwards, and the names of numbered columns across.
    has_ids = len(columns[0]) > 1 and _counts_on([top[0], *columns[0][:3]])
    numbered = _counts_on(_cells(top)) and (len(_cells(top)) > 1 or top[0] == "0")
    named = numbered or "name" in verdicts or not (has_ids or "value" in verdicts)
    if above := next(filter(None, map(_cells, rows[:start])), None):
        table.note(
            f"the {'header' if named else 'first record'} is in {where}; "
            f"skipped the text above it, from {shown(' '.join(above))}."
        )
    number = next(filter(_NUMBER.fullmatch, top), None)
    alike = verdicts.get("value") or ("name" not in verdicts and verdicts.get("maybe"))
    if not named:
        table.note(
            f"{where} is like the rows below it, so it is read as a record, and the columns are "
            "called column_1 and so on. To name them, add a header above it."
        )
    elif number or alike:
        doubt = f"the number {shown(number)}" if number else f"{shown(alike)}, like the rows below"
        table.note(
            f"took {where} as the header although it holds {doubt}. "
            "If it is a record, add a header above it."
        )
    return named


def name_columns(table: Table, header: Row, named: bool = True) -> list[str]:
    """Make the names distinct and non-empty, and say which were changed."""
    table.check_width(len(header))
    if not named:
        return [f"column_{number}" for number in range(1, len(header) + 1)]
    wanted = [storable(cell).lstrip("\ufeff").strip() for cell in header]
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
