"""From pairs of originals back to pairs of rows, of which some are identical."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hashweave.entities.pairs import keys_of, places_among
from hashweave.entities.statistics import TableStatistics
from hashweave.views import Array

_LISTED = 4
"""A row is paired with at most so many of a set of identical rows, so that pairs stay few."""


class RowPairs(NamedTuple):
    first: Array
    second: Array
    origins: Array
    """The place of the pair of originals that each stands for."""

    def including(self, first: Array, second: Array, origins: Array) -> tuple["RowPairs", Array]:
        """A copy with these pairs too, and their places. `first` is the lower row of each."""
        if not len(first):
            return self, origins
        places = places_among(keys_of(first, second), keys_of(self.first, self.second))
        (new,) = (places < 0).nonzero()
        places[new] = len(self.first) + np.arange(len(new))
        parts = zip(self, (first, second, origins), strict=True)
        return RowPairs(*(np.r_[old, more[new]] for old, more in parts)), places


def within(profile: TableStatistics, first: Array, second: Array) -> RowPairs:
    """The pairs of one table's rows. An identical row is paired with a few before it."""
    counts, row_at = profile.n_copies, _copies(profile)
    is_own = first == second
    widths = counts[first].clip(max=_LISTED)
    heights = np.where(is_own, counts[second], counts[second].clip(max=_LISTED))
    origins, across, down = _grids(widths, heights)
    is_own = is_own[origins]
    across = np.where(is_own, down - 1 - across, across)
    origins, across, down = (part[across >= 0] for part in (origins, across, down))
    one, other = row_at(first[origins], across), row_at(second[origins], down)
    return RowPairs(np.minimum(one, other), np.maximum(one, other), origins)


def across(profile: TableStatistics, first: Array, second: Array) -> RowPairs:
    """The pairs of two tables' rows. Identical left rows start at different right ones."""
    counts, row_at = profile.n_copies.clip(min=1), _copies(profile)
    origins, step, down = _grids(counts[first].clip(max=_LISTED), counts[second])
    right, left = first[origins], second[origins]
    return RowPairs(row_at(right, (down + step) % counts[right]), row_at(left, down), origins)


def _copies(profile: TableStatistics) -> Callable[[Array, Array], Array]:
    """A function from originals and numbers to the rows that are those copies of them."""
    rows = np.arange(len(profile.originals), dtype=np.int32)
    originals = np.where(profile.originals < 0, rows, profile.originals)
    order = originals.argsort(kind="stable").astype(np.int32)
    starts = originals[order].searchsorted(rows)
    return lambda own, numbers: order[starts[own] + numbers]


def _grids(widths: Array, heights: Array) -> tuple[Array, Array, Array]:
    """For each cell of each grid: the grid's place, the column and the row."""
    sizes = widths * heights
    places = np.arange(len(sizes)).repeat(sizes)
    cells = np.arange(len(places)) - (sizes.cumsum() - sizes)[places]
    return places, cells % widths[places], cells // widths[places]
