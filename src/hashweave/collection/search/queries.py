"""Reading one query: free text, or values for some of the columns."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby, islice
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from hashweave._system.reports import warn
from hashweave.collection.model.model import Model
from hashweave.collection.model.queries import FreeTexts, Queries
from hashweave.errors import InputError, shown, task, unknown_name
from hashweave.features.base import Unreadable
from hashweave.features.embed.sources import lend_pictures
from hashweave.features.images.columns import query_picture
from hashweave.features.sources import Source
from hashweave.features.values import extract, source_values
from hashweave.tables.cells.placeholders import is_placeholder
from hashweave.tables.cells.text import as_text
from hashweave.tables.names import find_column
from hashweave.tables.readers import MAX_CELL_LENGTH, open_table
from hashweave.tables.records import Records

ARBITRARY = "The model has seen none of the query's words or values, so the hits are arbitrary."


_OPERATOR = re.compile(r"""(?<!\S)(?:(-?)["“]([^"“”]*\w[^"“”]*)["”]|-([^\W\d_]\S*))(?!\w)""")
_TEXTS_AT_ONCE = 64
"""To explain free text, it is scored against the hits of its whole batch, so that is small."""


class _Mixed(NamedTuple):
    """Free text, and beside it values that take its place in their own sources."""

    text: str
    values: Any


class ReadQuery(NamedTuple):
    """One query as a record, and the free text that this was read from, if any."""

    record: Records
    free_texts: FreeTexts | None


def with_text(query: Any, text: str | None) -> Any:
    if not isinstance(text, str | None):
        raise InputError(f"text must be text, not {type(text).__name__}.")
    if not (text and text.strip()):
        return query
    return f"{query} {text}" if isinstance(query, str) else _Mixed(text, query)


def as_queries(model: Model, query: str | Mapping[str, Any]) -> Queries:
    """One query, which must have a code."""
    queries = model.queries(*read_query(model, query))
    if not queries.sorts[0].is_usable:
        raise nothing_to_search_by(model)
    if not model.coder.knows(queries.features)[0]:
        warn(ARBITRARY)
    return queries


def read_query(model: Model, query: Any) -> ReadQuery:
    read = _read(model, query)
    if model.picture_sources:
        lend_pictures(model.features.sources, read.record.extracts)
    return read


def _read(model: Model, query: Any) -> ReadQuery:
    if isinstance(query, str):
        return _free_text(model, query)
    if isinstance(query, _Mixed):
        record, (read, texts) = (
            _read(model, query.values).record,
            _free_text(model, query.text),
        )
        given = source_values(model.features.sources, model.schema, record)
        record.extracts |= {name: own for name, own in read.extracts.items() if name not in given}
        return ReadQuery(record, texts and texts._replace(given=frozenset(given)))
    if isinstance(query, Mapping):
        return ReadQuery(_by_column(model, query), None)
    if is_vector(query):
        return ReadQuery(_by_column(model, {vector_column(model, len(query)): query}), None)
    raise InputError(
        "A query is text, a vector, or a dict of values by column, not "
        f"{type(query).__name__}. For a table of queries, use match."
    )


def in_batches(model: Model, read: Iterable[ReadQuery], most: int) -> Iterator[Queries]:
    """The queries in their order, and together as far as they have one form."""
    for form, run in groupby(read, lambda query: query.free_texts and query.free_texts[1:]):
        while some := list(islice(run, most if form is None else min(most, _TEXTS_AT_ONCE))):
            texts = [own.texts[0] for _, own in some if own]
            records = Records.joined([query.record for query in some])
            yield model.queries(records, None if form is None else FreeTexts(texts, *form))


def is_vector(query: Any) -> bool:
    if isinstance(query, np.ndarray):
        return query.ndim == 1 and query.dtype.kind in "iuf"
    return (
        isinstance(query, list | tuple) and bool(query) and all(isinstance(x, Real) for x in query)
    )


def vector_column(model: Model, width: int) -> str:
    """The one source that holds vectors of this length."""
    widths = {column.name: column.width for column in model.read_columns if column.type == "vector"}
    fitting = [name for name, own in widths.items() if own == width]
    if len(fitting) != 1:
        listed = ", ".join(f"{name!r} ({own:,})" for name, own in widths.items()) or "none"
        raise InputError(
            f"The query has {width:,} numbers, which must fit just one source of vectors. "
            f"There are: {listed}. A dict can name the column."
        )
    return fitting[0]


def nothing_to_search_by(model: Model) -> InputError:
    sources = model.features.sources
    if len(model.picture_sources) == len(sources):
        return InputError(
            "The collection knows only pictures, so search by one, as with "
            f"{task('search by picture')}. "
            "For words to find pictures, build it from a table that also has their captions."
        )
    kind_of: dict[str, str] = {}
    for source in sources:
        kind_of |= {name: source.featuriser.kind for name in source.columns if name not in kind_of}
    kinds = ", ".join(f"{name!r} ({kind})" for name, kind in list(kind_of.items())[:50])
    return InputError(f"The query has nothing to search by. Give a value for one of: {kinds}.")


def _free_text(model: Model, text: str) -> ReadQuery:
    """A record that has the text in every source that can make something of it."""
    if len(text) > MAX_CELL_LENGTH:
        raise InputError(f"A query may have at most {MAX_CELL_LENGTH:,} characters.")
    records, phrases = Records(1, None, {}), list[tuple[str, bool]]()
    if model.lexicon and (operators := _OPERATOR.findall(text)):
        phrases = [(phrase or word, not (minus or word)) for minus, phrase, word in operators]
        text = " ".join(
            _OPERATOR.sub(lambda found: found[2] if found[1] == "" else "", text).split()
        )
    for source in model.features.sources:
        value = source.featuriser.read_free_text(text)
        if source.featuriser.reads_dates and value:
            dates = model.schema.by_name[source.column].dates
            value = (dates and dates.iso(value)) or value
        if value is not None and source.featuriser.costly:
            value = source.featuriser.extract([value])[0] if as_text(value) else None
            value = value if isinstance(value, bytes) else None
        if value is not None:
            records.extracts[source.name] = [value]
    return ReadQuery(records, FreeTexts([text.strip()], frozenset(), tuple(phrases)))


def _by_column(model: Model, query: Mapping[str, Any]) -> Records:
    values = {}
    for name, value in query.items():
        column = find_column(str(name), model.schema.names)
        if column is None:
            raise unknown_name("column", name, model.schema.names)
        if column in values:
            raise InputError(f"The query names column {column!r} twice. Give it one value.")
        values[column] = value
    pictures = {
        column: query_picture(column, values.pop(column))
        for column in dict.fromkeys(source.column for source in model.picture_sources)
        if column in values
    }
    records = _from_values(model, values)
    for source in model.picture_sources:
        if (picture := pictures.get(source.column)) is not None:
            (described,) = records.extracts[source.name] = source.featuriser.extract([picture])
            if isinstance(described, Unreadable):
                raise InputError(f"Cannot use the query's picture: {described}.")
    return records


def _from_values(model: Model, query: Mapping[str, Any]) -> Records:
    # Pictures are left out here too, so that no other spelling of a name can make one be read.
    worded = (source for source in model.features.sources if source.featuriser.medium != "image")
    sources = {name for source in worded for name in source.columns}
    given = {name: value for name, value in query.items() if value is not None}
    idle = [name for name in given if name not in sources]
    if idle and model.schema.id_name not in idle:
        warn(f"Column {idle[0]!r} is not a source, so it does not count. A filter can test it.")
    records, unread = Records(1, None, {}), {}
    for name in filter(sources.__contains__, given):
        if cells := model.schema.by_name[name].plain_cells(given[name]):
            records.cells |= cells
        else:
            unread[name] = [given[name]]
    if unread:
        # Such a value as "$1,299" or a list is read just as a table's would be.
        table = open_table(unread)
        table.name = "the query"
        for batch in table.batches():
            records.cells |= model.reader(table).records(batch).cells
        _check_numbers(model, records)

    def refuse(source: Source, place: int, reason: str) -> None:
        raise InputError(f"Cannot use the query's {source.column!r}: {reason}")

    extract(model.features.sources, model.schema, records, refuse)
    return records


def _check_numbers(model: Model, query: Records) -> None:
    numeric = (source for source in model.features.sources if source.featuriser.cells == "number")
    for column in (model.schema.by_name[name] for source in numeric for name in source.columns):
        (value,) = column.values(query.cells, as_typed=False) or [None]
        if isinstance(value, str) and not is_placeholder(value):
            unit = column.style and (column.style.unit or column.style.currency)
            raise InputError(
                f"Column {column.name!r} holds numbers{f' in {unit}' if unit else ''}, "
                f"and {shown(value)} is not one."
            )
