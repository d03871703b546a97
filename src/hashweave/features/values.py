"""What each source takes of some records, and the work that a costly source does only once."""

from collections.abc import Callable, MutableMapping, Sequence
from typing import Any

from hashweave._system.reports import Progress, no_progress
from hashweave.features.base import Unreadable
from hashweave.features.images.columns import files_of
from hashweave.features.sources import Source, Values
from hashweave.tables.cells.text import as_text
from hashweave.tables.records import Records
from hashweave.tables.remarks import RowWarnings
from hashweave.tables.schema import Schema

Extracted = MutableMapping[tuple[str, Any], bytes | Unreadable]
"""The costly sources' results so far, by source and value."""
Complaint = Callable[[Source, int, str], None]
"""Is told of a value that cannot be read: the source, the record's place and the reason."""

_EXTRACTS_AT_ONCE = 256


def source_values(sources: Sequence[Source], schema: Schema, records: Records) -> Values:
    """What each source's featuriser takes, for the sources that the records have."""
    found = {}
    for source in sources:
        if source.name in records.extracts:
            found[source.name] = records.extracts[source.name]
        elif (
            not source.featuriser.costly and (values := _read(source, schema, records)) is not None
        ):
            found[source.name] = values
    return found


def _read(source: Source, schema: Schema, records: Records) -> Sequence[Any] | None:
    kind, stored = source.featuriser, [schema.by_name[name] for name in source.columns]
    given = [
        column.as_dates(records.cells)
        if kind.reads_dates
        else column.values(records.cells, as_typed=kind.as_typed)
        for column in stored
    ]
    if all(values is None for values in given):
        return None
    columns = [[None] * records.size if values is None else values for values in given]
    return source.featuriser.read(columns, records.ids)


def warning_in(remarks: RowWarnings, records: Records) -> Complaint:
    """A complaint that adds each unreadable value to the warnings of the records' table."""

    def report(source: Source, place: int, reason: str) -> None:
        problem = f"column {source.column!r} has values that cannot be read, and count as missing"
        remarks.add(problem, records.positions[place], reason)

    return report


def extract(
    sources: Sequence[Source],
    schema: Schema,
    records: Records,
    unreadable: Complaint,
    done: Extracted | None = None,
    progress: Progress = no_progress,
) -> None:
    """Fill in `records.extracts` for the costly sources that lack them.

    With `done`, a build does not work through its sample twice.
    """
    known = {} if done is None else done
    for source in sources:
        if not source.featuriser.costly or source.name in records.extracts:
            continue
        values = _read(source, schema, records)
        if values is None:
            continue
        if source.featuriser.medium == "image":
            values = files_of(source.column, values, records)
        keys = [(source.name, v if isinstance(v, bytes) else as_text(v)) for v in values]
        wanted = [key for key in dict.fromkeys(keys) if key[1] and key not in known]
        for start in range(0, len(wanted), _EXTRACTS_AT_ONCE):
            progress(f"Computing {source.featuriser.kind} features", start, len(wanted))
            some = wanted[start : start + _EXTRACTS_AT_ONCE]
            results = source.featuriser.extract([value for _, value in some])
            known.update(zip(some, results, strict=True))
        found = [known.get(key) for key in keys]
        for place, result in enumerate(found):
            if isinstance(result, Unreadable):
                unreadable(source, place, result)
        records.extracts[source.name] = [r if isinstance(r, bytes) else None for r in found]


def with_none_for_empty(values: Values) -> Values:
    return {
        name: [None if v == [] else v for v in column] if list in map(type, column) else column
        for name, column in values.items()
    }
