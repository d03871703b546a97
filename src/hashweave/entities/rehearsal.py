"""A made-up left table, on which the judge adapts to a right one before any real record comes.

Its rows are some of the right table's with slips and gaps. Every other one is a stranger, whose
own row is hidden from it, and so shows how alike different things are here.
"""

import random
from dataclasses import replace

import numpy as np

from hashweave._system.workspace import Stored, Workspace
from hashweave.entities.compare import Comparer
from hashweave.entities.inputs import TypedTable
from hashweave.entities.listing import Listing, Side
from hashweave.entities.pairs import keys_of
from hashweave.entities.parts import PartedTable
from hashweave.tables.remarks import RowWarnings
from hashweave.views import Array

_MOST_ROWS = 200
_GAPS, _LOST_WORDS = 0.3, 0.5
"""The shares of its values and of its words that the most careless row lacks."""


def made_up(right: TypedTable) -> TypedTable:
    places = list(range(0, right.sample.size, max(right.sample.size // _MOST_ROWS, 1)))
    records, rng = right.sample.take(places), random.Random(0)
    carelessness = [rng.random() for _ in places]
    for column in right.typing.schema.columns:
        cells = {name: list(records.cells[name]) for name in column.stored}
        for row, level in enumerate(carelessness):
            if rng.random() < _GAPS * level:
                for own in cells.values():
                    own[row] = None
            elif column.type == "text" and not column.dates and (text := cells[column.given][row]):
                cells[column.given][row] = _mistyped(str(text), level, rng)
        records.cells |= cells
    listing = Listing.of(
        right.table.sample.load().frame[places], right.typing.id_column, typed=records
    )
    table = PartedTable.of(listing)
    return replace(right, table=table, sample=records, remarks=RowWarnings(table.sample.origin))


def without_own_rows(
    work: Workspace, comparer: Comparer, right: Side, left: Side, keys: Array
) -> Stored[Array]:
    """The proposed pairs, less those of each stranger with the row that it was made from."""
    originals = comparer.profile.originals
    own, strangers = right.rows_of(left.texts.to_list()), left.start + np.arange(len(left.places))
    hidden = keys_of(originals[own], originals[strangers])[left.places % 2 == 1]
    return work.share(keys[~np.isin(keys, hidden)])


def _mistyped(text: str, level: float, rng: random.Random) -> str:
    if len(words := text.split()) > 2:
        text = " ".join(word for word in words if rng.random() > _LOST_WORDS * level) or text
    if len(text) > 2 and rng.random() < level:
        at = rng.randrange(len(text) - 1)
        text = text[:at] + text[at + 1] + text[at] + text[at + 2 :]
    return text
