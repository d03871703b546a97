"""What the user says about pairs, by their ids."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hashweave.errors import InputError, shown
from hashweave.features.cleaning import id_texts
from hashweave.features.profile import name_words
from hashweave.readers.tables import open_table
from hashweave.readers.tables.names import named_column
from hashweave.reports import warn
from hashweave.views import Array, Mask

Labels = dict[tuple[str, str], bool]
"""By the left id and the right one, whether they are the same thing."""

COLUMNS = ("left_id", "right_id", "same")

_WORDS = dict.fromkeys(["true", "yes", "y", "1", "same"], True)
_WORDS |= dict.fromkeys(["false", "no", "n", "0", "different"], False)
_SKIPS = ("", "skip", "?")


def read_answers(source: Any) -> Labels:
    """From a table with `left_id`, `right_id` and `same`. Of two for one pair, the later holds."""
    if source is None:
        return {}
    table, labels = open_table(source), Labels()
    table.name = table.name if isinstance(source, str | Path) else "the answers"
    headings = {plain_heading(name): name for name in table.columns}
    for batch in table.batches():
        names = (headings.get(name) or named_column(name, table, "column") for name in COLUMNS)
        columns = [id_texts(batch.frame[name].alias("")).fill_null("") for name in names]
        for left, right, same, position in zip(*columns, batch.positions, strict=True):
            if (word := same.strip().lower()) in _SKIPS:
                continue
            if word not in _WORDS:
                raise table.error(f"'same' is {shown(same)}. Write yes, no or skip.", position)
            labels.pop((left, right), None)
            labels[left, right] = _WORDS[word]
    return labels


def plain_heading(name: str) -> str:
    """Left ID is left_id. Any other column keeps its name."""
    plain = "_".join(name_words(name))
    return plain if plain in COLUMNS else name


def _meant(id: str, rows: Mapping[str, int]) -> str:
    """A spreadsheet turns 7 into 7.0, and a CSV that is made for one has '=a for =a."""
    spellings = (id, id.removesuffix(".0"), id.removeprefix("'"))
    return next((spelling for spelling in spellings if spelling in rows), id)


def respelt(labels: Labels, left: Mapping[str, int], right: Mapping[str, int]) -> Labels:
    """With the ids as the tables have them, so that an answer replaces an earlier one."""
    return {
        (_meant(one, left), _meant(other, right)): same for (one, other), same in labels.items()
    }


def placed(
    labels: Labels, left: Mapping[str, int], right: Mapping[str, int], *, quietly: bool = False
) -> tuple[Array, Array, Mask]:
    """The rows of each answer whose ids are known, and whether they are the same."""
    rows = [
        (left.get(_meant(one, left)), right.get(_meant(other, right)), same)
        for (one, other), same in labels.items()
    ]
    known = [row for row in rows if None not in row]
    if len(known) < len(rows) and not quietly:
        one, other = next(pair for pair, row in zip(labels, rows, strict=True) if None in row)
        problem = f"no record has the id {shown(other if one in left else one)}"
        if not known:
            raise InputError(f"The answers do not fit the table: {problem}.")
        warn(f"{len(rows) - len(known):,} of the answers are not used. For one, {problem}.")
    first, second, same = np.array(known, np.int64).reshape(-1, 3).T
    return first, second, same.astype(np.bool_)
