"""New records beside the stored ones that have their ids."""

import numpy as np

from hashweave.collection.model.model import Model
from hashweave.errors import option, shown
from hashweave.tables.ids import is_row_number
from hashweave.tables.names import is_named_id
from hashweave.tables.readers import Table
from hashweave.tables.record_reader import RecordReader
from hashweave.tables.records import Records
from hashweave.views import Array

_RELATED = 0.4
"""The cosine, over the sources that a new record gives, below which it is another thing."""


def check_related(new: Records, old: Records, model: Model, table: Table) -> None:
    """Refuse to replace a record by an unrelated one that merely has the same row number.

    Unless the table just numbers its own rows, new values for a few columns are a correction, and
    so are any under a column that the first table's author called id.
    """
    if not model.schema.numbers_rows or model.settings.grows or not model.features.sources:
        return
    places, ids = _places(new, old), old.ids or []
    ours, theirs = model.featurised(new), model.featurised(old)
    products, lengths = ours.compare(theirs, places, np.arange(old.size))
    weights = theirs.present * model.features.weights
    is_most = (weights * ours.present[places]).sum(axis=1) >= weights.sum(axis=1) / 2
    is_most &= not is_named_id(model.schema.id_column)
    counts_itself = new.size > 1 and any(
        new.ids == [str(number + shift) for number in np.asarray(new.numbers)] for shift in (0, -1)
    )
    is_stranger = (products < _RELATED * lengths) & (is_most | counts_itself)
    if strangers := [places[n] for n in is_stranger.nonzero()[0] if is_row_number(ids[n])]:
        raise table.error(
            f"the id {shown((new.ids or [])[min(strangers)])} is the row number of an unrelated "
            f"record. To add the rows as new ones, give {option('ignore', [model.schema.id_name])}"
            f"; to replace the records, {option('force', True)}.",
            np.asarray(new.positions)[min(strangers)],
        )


def complete(new: Records, old: Records, model: Model, reader: RecordReader) -> None:
    """Give the new records the stored values of the columns that they lack."""
    places, lacking = _places(new, old), reader.table.lacking()
    positions = np.asarray(new.positions)[places]
    for column in model.schema.columns:
        heading, kept = reader.headings.get(column.name), np.arange(old.size)
        if heading is not None:
            kept = kept[np.isin(positions, lacking.get(heading, ()))]
        extracts = [name for name, own in model.extracted_from.items() if own == column.name]
        for names, ours, theirs in (
            (column.stored, new.cells, old.cells),
            (extracts, new.extracts, old.extracts),
        ):
            for name in names if len(kept) else ():
                ours[name] = values = list(ours.get(name) or [None] * new.size)
                for place, row in zip(places[kept].tolist(), kept.tolist(), strict=True):
                    values[place] = theirs[name][row]


def changed_ids(new: Records, old: Records) -> set[str]:
    """The ids of those complete new records that differ from the stored ones."""
    ours = new.take(_places(new, old).tolist())
    rows = (
        zip(own.ids or [], *(own.cells[name] for name in old.cells), strict=True)
        for own in (ours, old)
    )
    return {one[0] for one, other in zip(*rows, strict=True) if one != other}


def _places(new: Records, old: Records) -> Array:
    """Where each old record's successor is among the new ones."""
    places = {id: place for place, id in enumerate(new.ids or [])}
    return np.array([places[id] for id in old.ids or []], np.int64)
