"""Laying rows out in aligned columns of plain text."""

from collections.abc import Iterator, Sequence
from typing import Any

from rich.cells import cell_len, chop_cells, set_cell_size

from hashweave.errors import visible

_GAP = "  "
_NARROWEST = 16
_WIDEST = 100
_MOST_LINES = 3
# An id that is cut or wrapped cannot be pasted into the next command.
_WHOLE = {"id", "query_id"}


def cell_text(value: Any, *, exact: bool) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and not exact:
        return f"{value:.4g}" if abs(value) < 0.001 else repr(round(value, 4))
    if isinstance(value, list):
        return ", ".join(cell_text(item, exact=exact) for item in value)
    return visible(str(value))


class Layout:
    """Column widths, chosen from the first rows so that later ones can be streamed.

    With a `width`, long cells wrap and the last columns give way. Without one, every value is
    shown whole and each row takes one line, which suits grep and less.
    """

    def __init__(
        self,
        names: Sequence[str],
        numeric: Sequence[bool],
        rows: Sequence[Sequence[str]],
        *,
        width: int | None,
    ) -> None:
        self._numeric = numeric
        self._whole = [
            width is None or number or name in _WHOLE
            for name, number in zip(names, numeric, strict=True)
        ]
        wanted = [max(1, *map(cell_len, column)) for column in zip(names, *rows, strict=True)]
        self.widths = [min(size, _WIDEST) for size in wanted]
        if width is not None:
            self.widths = self._squeezed(width)
        self.hidden = names[len(self.widths) :]

    def _squeezed(self, room: int) -> list[int]:
        widths: list[int] = []
        for wanted, whole in zip(self.widths, self._whole, strict=True):
            least = wanted if whole else min(wanted, _NARROWEST)
            if widths and sum(widths) + len(_GAP) * len(widths) + least > room:
                break
            widths.append(least)
        for _ in range(room - sum(widths) - len(_GAP) * (len(widths) - 1)):
            short = [index for index, size in enumerate(widths) if size < self.widths[index]]
            if short:
                widths[min(short, key=widths.__getitem__)] += 1
        return widths

    def rule(self) -> str:
        return _GAP.join("-" * width for width in self.widths)

    def lines(self, row: Sequence[str]) -> Iterator[str]:
        cells = [self._fit(row[index], index) for index in range(len(self.widths))]
        for level in range(max(map(len, cells))):
            parts = []
            for lines, width, numeric in zip(cells, self.widths, self._numeric, strict=False):
                text = lines[level] if level < len(lines) else ""
                padding = " " * (width - cell_len(text))
                parts.append(padding + text if numeric else text + padding)
            yield _GAP.join(parts).rstrip(" ")

    def _fit(self, text: str, index: int) -> list[str]:
        width = self.widths[index]
        if self._whole[index] or cell_len(text) <= width:
            return [text]
        lines: list[str] = []
        while len(lines) < _MOST_LINES - 1 and cell_len(text) > width:
            line = chop_cells(text[: 4 * width], max(width, 2))[0]
            if text[len(line) : len(line) + 1] != " " and " " in line[width // 2 :]:
                line = line[: line.rindex(" ")]
            lines.append(line)
            text = text[len(line) :].lstrip(" ")
        return [*lines, self._cut(text, width)]

    def _cut(self, text: str, width: int) -> str:
        if cell_len(text[: 4 * width]) <= width and len(text) <= 4 * width:
            return text
        return set_cell_size(text[: 4 * width], max(0, width - 3)).rstrip() + "..."
