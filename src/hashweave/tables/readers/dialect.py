"""Working out how a delimited file separates its cells."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass

from hashweave.errors import InputError
from hashweave.tables.readers.header import SAMPLE_ROWS, find_header
from hashweave.tables.readers.table import MAX_LINE_LENGTH

_SEPARATORS = "\t;,|"
# Enough to see that a file is too wide, and more than a spreadsheet pads its rows to.
_WIDEST_SAMPLE = 20_000
_NAMED = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t]*(?:\r\n|\r|\n)', re.IGNORECASE)


@dataclass(frozen=True)
class SplitRows:
    """The first rows of a file as one separator splits them, with the lines that they span."""

    separator: str
    spaced: bool
    rows: list[list[str]]
    last_lines: list[int]

    def first_line(self, row: int) -> int:
        return self.last_lines[row - 1] + 1 if row else 1


def allow_long_cells() -> None:
    """Lift the csv module's process-wide limit, which is below this package's own."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE_LENGTH))


def sniff(text: str, separator: str | None, suffix: str) -> SplitRows:
    """Split the start of a file by the separator that gives the most regular table."""
    allow_long_cells()
    if declared := _DECLARATION.match(text):
        text = "\n" + text[declared.end() :]
        separator = separator or declared[1]
    if separator is not None:
        return _split(text, _checked(separator))
    usual = "\t" if suffix in {".tsv", ".tab"} else ","
    samples = [_split(text, each) for each in _SEPARATORS if each in text or each == usual]
    best = max(samples, key=lambda sample: (_regularity(sample), sample.separator == usual))
    return best if _regularity(best)[0] else _split(text, usual)


def _checked(separator: str) -> str:
    character = _NAMED.get(separator.lower(), separator)
    if len(character) != 1 or character in '"\r\n':
        raise InputError(
            f"The separator must be one character, such as ';', or 'tab', not {separator!r}."
        )
    return character


def _split(text: str, separator: str, spaced: bool = False) -> SplitRows:
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=spaced)
    rows, last_lines, used = [], [], 0
    for row in reader:
        rows.append(row[:_WIDEST_SAMPLE])
        last_lines.append(reader.line_num)
        used += bool(row)
        if used == SAMPLE_ROWS:
            break
    # "id, name, price": the spaces belong to the separator, and may stand before a quote.
    header = find_header(rows)
    if not spaced and header is not None:
        names = rows[header][1:]
        if names and all(name.startswith(" ") for name in names):
            return _split(text, separator, spaced=True)
    return SplitRows(separator, spaced, rows, last_lines)


def _regularity(sample: SplitRows) -> tuple[float, int]:
    """Score a split by the share of rows as wide as their header, then by the header's width."""
    header = find_header(sample.rows)
    if header is None or len(sample.rows[header]) < 2:
        return 0.0, 0
    width = len(sample.rows[header])
    used = [row for row in sample.rows if any(cell.strip() for cell in row)]
    widths = Counter(len(row) for row in used)
    on_top = used[0] is sample.rows[header]
    if not on_top and widths[width] < 2:
        return 0.0, 0
    # Cells with quotes left at an edge were cut inside a quoted cell, or not cut between two.
    torn = sum(any(cell.count('"') % 2 and cell.endswith('"') for cell in row) for row in used)
    # A list such as a|b|c in every row splits evenly too, but leaves the header whole.
    return max(0.0, (widths[width] - torn / 2) / len(used)) + 0.25 * on_top, width
