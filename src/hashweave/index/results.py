"""What searches return: named tuples of arrays, which a notebook shows as a table."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_SHOWN = 10


class Nearest(NamedTuple):
    """`rows` and `distances`, with one line for each query, in order of distance and then row."""

    rows: NDArray[np.int64]
    distances: NDArray[np.int32]

    def __repr__(self) -> str:
        return _as_text(self)

    def _repr_html_(self) -> str:
        return _ranked(self.rows, self.distances, "distance")


class Scored(NamedTuple):
    """`rows` and `scores`, with one line for each query, best first and then by row."""

    rows: NDArray[np.int64]
    scores: NDArray[np.float32]

    def __repr__(self) -> str:
        return _as_text(self)

    def _repr_html_(self) -> str:
        return _ranked(self.rows, self.scores, "score")


class Within(NamedTuple):
    """Query `i` found `rows[offsets[i] : offsets[i + 1]]`, in order of distance and then row."""

    offsets: NDArray[np.int64]
    rows: NDArray[np.int64]
    distances: NDArray[np.int32]

    def __repr__(self) -> str:
        return _as_text(self)

    def _repr_html_(self) -> str:
        spans = [slice(*ends) for ends in pairwise(self.offsets[: _SHOWN + 2])]
        lines = [_hits(self.rows[span], self.distances[span]) for span in spans]
        return _by_query(lines, len(self.offsets) - 1, len(self.rows), "distance")


class Pairs(NamedTuple):
    """Pairs of rows with `first < second`, in order of `first` and then `second`."""

    first: NDArray[np.int64]
    second: NDArray[np.int64]
    distances: NDArray[np.int32]

    def __repr__(self) -> str:
        return _as_text(self)

    def _repr_html_(self) -> str:
        lines = np.column_stack([column[: _SHOWN + 1] for column in self]).tolist()
        return _table(f"{len(self.first):,} pairs.", self._fields, lines)


def _as_text(result: Nearest | Scored | Within | Pairs) -> str:
    """A field to a line, with long arrays cut short sooner than NumPy would."""
    with np.printoptions(threshold=100, precision=4):
        fields = "".join(
            f"    {name}={array!r},".replace("\n", "\n     " + " " * len(name)) + "\n"
            for name, array in result._asdict().items()
        )
    return f"{type(result).__name__}(\n{fields})"


def _ranked(rows: NDArray[Any], values: NDArray[Any], measure: str) -> str:
    lines = list(map(_hits, rows[: _SHOWN + 1], values))
    return _by_query(lines, len(rows), rows.size, measure)


def _hits(rows: NDArray[Any], values: NDArray[Any]) -> list[str]:
    cells = [f"{row} ({value:.4g})" for row, value in zip(rows[:_SHOWN], values, strict=False)]
    return cells + ["…"] * (len(rows) > _SHOWN)


def _by_query(lines: list[list[str]], n_queries: int, n_hits: int, measure: str) -> str:
    width = max(map(len, lines), default=0)
    header = ["query", *range(1, width + 1)]
    padded = [[query, *line, *[""] * (width - len(line))] for query, line in enumerate(lines)]
    caption = f"{n_hits:,} hits for {n_queries:,} queries, as row ({measure})."
    return _table(caption, header, padded)


def _table(caption: str, header: Sequence[object], lines: Sequence[Sequence[object]]) -> str:
    """It holds only numbers and our own words, so nothing is escaped."""
    shown = [*lines[:_SHOWN], *[["…"] * len(header)] * (len(lines) > _SHOWN)]
    head = "".join(f"<th>{name}</th>" for name in header)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in line)}</tr>" for line in shown)
    return f"<p>{caption}</p><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
