"""Rows under another table's columns: a link's left table, or a second export below a first."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from itertools import compress
from statistics import median_low

import numpy as np
import polars as pl

from hashweave.entities.listing import picked
from hashweave.tables.alignment import SAMPLED_ROWS, align, scrambled
from hashweave.tables.cells.dates import DateStyle, infer_date_style
from hashweave.tables.cells.text import id_texts, without_missing
from hashweave.tables.names import Alignment
from hashweave.views import Mask

_EXCELS_DAY_0, _LAST_DAY = date(1899, 12, 30), 80_000
_SHARED_DAYS = 0.2
_FEWEST_STACKED, _STRAY = 5, 0.02


def sampled(frame: pl.DataFrame) -> pl.DataFrame:
    """Enough of each column to align it."""
    return scrambled(frame, SAMPLED_ROWS)


def stacked_exports(frame: pl.DataFrame, names: Sequence[str]) -> list[Alignment]:
    """For each export below the largest, which of that one's columns its own belong in."""
    filled, found = {name: is_filled(frame[name]) for name in names}, []
    for main, other in _exports(filled):
        (rows,) = np.any([filled[name] for name in other], axis=0).nonzero()
        own = pl.DataFrame([picked(frame[name], rows) for name in other])
        theirs = pl.DataFrame([frame[name] for name in main]).filter(filled[main[0]])
        found.append(align(sampled(own), sampled(theirs)))
    return [alignment for alignment in found if any(alignment.values())]


def _exports(masks: Mapping[str, Mask]) -> Iterator[tuple[list[str], list[str]]]:
    """The columns that only the largest export has, and in turn those of each other export."""
    counts = {name: int(own.sum()) for name, own in masks.items()}
    n_rows = max(map(len, masks.values()), default=0)
    names = [n for n in counts if _FEWEST_STACKED <= counts[n] <= n_rows - _FEWEST_STACKED]
    if not names:
        return
    names.sort(key=lambda name: -counts[name])
    filled = np.array([masks[name] for name in names], np.float32)
    both = filled @ filled.T
    apart = both <= _STRAY * np.outer(both.diagonal(), both.diagonal()) / n_rows
    # A column that two exports share meets some that are apart from each other.
    leads = (own for own in apart if own.any() and not apart[np.ix_(~own, ~own)].any())
    is_main = ~(rest := next(leads, np.zeros(len(names), np.bool_)))
    while rest.any():
        is_apart = apart[rest.argmax()]
        yield list(compress(names, is_main & is_apart)), list(compress(names, rest & ~is_apart))
        rest = rest & is_apart


def is_filled(column: pl.Series) -> Mask:
    return without_missing(column.alias("")).is_not_null().to_numpy()


def day_numbers(ours: pl.DataFrame, theirs: pl.DataFrame) -> dict[str, DateStyle | None]:
    """Our columns that hold Excel's day numbers where theirs has dates, or the other way round.

    Each comes with its style if it is the one with dates.
    """
    found, others = {}, {column.name: _days(column) for column in theirs}
    for column in ours:
        style, days = _days(column)
        for name, (other_style, other) in others.items():
            if days and other and (style is None) != (other_style is None):
                few, many = sorted([days, other], key=len)
                is_within = min(many) <= median_low(few) <= max(many)
                is_named_alike = name.casefold() == column.name.casefold()
                if (is_named_alike and is_within) or len(few & many) >= _SHARED_DAYS * len(few) + 2:
                    found[column.name] = style
    return found


def _days(column: pl.Series) -> tuple[DateStyle | None, set[int]]:
    """A column's style if it has dates, and the numbers of the days that it may mean."""
    if column.dtype.is_nested() or column.dtype == pl.Binary:
        return None, set()
    texts = without_missing(id_texts(column.alias(""))).drop_nulls()
    numbers = texts.cast(pl.Float64, strict=False)
    if len(texts) and numbers.is_between(1, _LAST_DAY).sum() > 0.9 * len(texts):
        return None, set(numbers.cast(pl.Int64, strict=False).drop_nulls())
    style = infer_date_style(texts.to_list())
    return style, {n for text in texts if style and (n := _day_number(text, style)) is not None}


def _day_number(text: str, style: DateStyle) -> int | None:
    try:
        return (date(*style.day(text) or (0, 0, 0)) - _EXCELS_DAY_0).days
    except ValueError:
        return None


def respelt(frame: pl.DataFrame, days: Mapping[str, DateStyle | None]) -> pl.DataFrame:
    """The frame with these columns' dates as day numbers, or the other way round."""

    def other_way(text: str, style: DateStyle | None) -> str:
        if style:
            return str(_day_number(text, style) or text)
        whole = text.strip().partition(".")[0]
        is_day = whole.isdecimal() and len(whole) < 6
        return str(_EXCELS_DAY_0 + timedelta(int(whole))) if is_day else text

    def column(own: pl.Series) -> pl.Series:
        texts = (text and other_way(text, days[own.name]) for text in id_texts(own.alias("")))
        return pl.Series(own.name, list(texts), pl.String)

    return pl.DataFrame([column(own) if own.name in days else own for own in frame])
