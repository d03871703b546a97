"""The records that `dedupe` or `link` works on: their sources, and encoding every part."""

import marshal
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from hashweave._system.batches import CACHE_ROWS
from hashweave._system.workspace import Stored, Workspace, drop
from hashweave.entities.compare import Comparer
from hashweave.entities.encoding import EncodedPart, encoded
from hashweave.entities.inputs import TypedTable, Typing
from hashweave.entities.listing import Listing, Part, Side
from hashweave.entities.propose import Blocker, needs_codes
from hashweave.errors import InputError
from hashweave.features.choosing import settle_sources, tell_unused
from hashweave.features.featurised import Featurised
from hashweave.features.kinds.date import by_name
from hashweave.features.settings import Settings
from hashweave.features.sources import Features, Source, Values, fit_features
from hashweave.features.values import (
    Extracted,
    extract,
    source_values,
    warning_in,
    with_none_for_empty,
)
from hashweave.tables.readers import Table
from hashweave.tables.records import Records
from hashweave.tables.remarks import RowWarnings
from hashweave.tables.schema import Column
from hashweave.views import Array, Mask

_FITTED_ROWS = 20_000


class EncodedRows(NamedTuple):
    """All the rows, in the order of their checksums and then their ids.

    That follows from their content alone, so a sample can be taken by position, and a tie broken by
    row number.
    """

    comparer: Stored[Comparer]
    blocker: Stored[Blocker]
    sides: list[Side]
    checksums: Array
    """Those of the first table."""


@dataclass(frozen=True)
class RecordSet:
    """One table, or for a link the right one and then the left, with the first one's sources."""

    tables: Sequence[TypedTable]
    columns: Sequence[Column]
    """Those that are not ignored."""
    sources: Sequence[Source]
    sample: Values
    extracted: Extracted

    @classmethod
    def of(cls, tables: Sequence[TypedTable], work: Workspace) -> "RecordSet":
        main, extracted = tables[0], dict[Any, Any]()
        if not main.table.size:
            raise InputError("There are no records to compare with.")
        settings = replace(main.settings, goal="neighbors", infers_goal=False, for_entities=True)
        schema = main.typing.schema
        schema = replace(schema, columns=_in_order(schema.columns, settings))
        columns = [column for column in schema.columns if not settings.ignores(column.name)]
        samples = [_by_content(table.sample, columns) for table in tables]
        sources, unused, _ = settle_sources(
            schema, samples[0], settings, main.table.size, extracted, work.progress
        )
        tell_unused(unused, settings, "Not compared")
        sources.sort(key=lambda source: source.name)
        values: dict[str, list[Any]] = {source.name: [] for source in sources}
        share = _FITTED_ROWS / sum(table.table.size for table in tables)
        for table, sample in zip(tables, samples, strict=True):
            extract(sources, schema, sample, lambda *_: None, extracted, work.progress)
            step = int(sample.size / (share * table.table.size + 1)) + 1
            for name, own in values_of(sources, table.typing, sample).items():
                values[name] += own[::step]
        return cls(tables, columns, sources, values, extracted)

    @property
    def n_right(self) -> int:
        """To link two tables: how many of the rows, from the first on, are the right table's."""
        return self.tables[0].table.size * (len(self.tables) > 1)

    @cached_property
    def features(self) -> Features:
        """The sources, fitted on the sample and weighed by how well each tells rows apart."""
        sources = [replace(source, weight=None) for source in self.sources]
        return fit_features(sources, self.sample, self._n_sampled)

    @property
    def emphasis(self) -> Array:
        """By source, the weight that the user gave it, or 1."""
        return np.array([source.weight or 1 for source in self.sources], np.float32)

    def without(self, is_dropped: Mask) -> "RecordSet":
        sources = list(compress(self.sources, ~is_dropped))
        return replace(self, sources=sources, sample={s.name: self.sample[s.name] for s in sources})

    def encode(self, work: Workspace) -> EncodedRows:
        """Type and encode each part, and then count and index them all."""
        features, sizes = self.features, [table.table.size for table in self.tables]
        first = min(CACHE_ROWS, sizes[0], self._n_sampled)
        head = Featurised(features, {n: own[:first] for n, own in self.sample.items()}, first)
        seed = self.tables[0].settings.seed if needs_codes(head, sizes) else None
        parts = [(one.typing, part) for one in self.tables for part in one.table.parts]
        shared = features, self.columns, seed, {} if work.has_workers else self.extracted
        is_costly = any(source.featuriser.costly for source in self.sources)
        results = work.each(
            _encode, shared, parts, "Preparing", [part.size for _, part in parts],
            threads=not is_costly,
        )  # fmt: skip
        done = iter(results)
        for table in self.tables:
            warn_of_remarks(table.remarks, [next(done)[2] for _ in table.table.parts])
        stored, checksums = [one[0] for one in results], [one[1] for one in results]
        listings = [table.table.listing for table in self.tables]
        work.progress("Counting", 0, None)
        rows = work.one(_assemble, head, stored, checksums, listings)
        drop(*stored, *checksums)
        return rows

    @property
    def _n_sampled(self) -> int:
        return len(self.sample[self.sources[0].name])


def _encode(
    work: Workspace,
    features: Features,
    columns: Sequence[Column],
    seed: int | None,
    extracted: Extracted,
    typing: Typing,
    part: Part,
) -> tuple[Stored[EncodedPart], Stored[Array], RowWarnings]:
    records, reader = typing.read(part)
    report = warning_in(reader.remarks, records)
    extract(features.sources, typing.schema, records, report, extracted, work.progress)
    rows = Featurised(features, values_of(features.sources, typing, records), records.size)
    reader.remarks.table = reader.table.derived([], tuple)
    return work.put(encoded(rows, seed)), work.put(_checksums(records, columns)), reader.remarks


def _assemble(
    work: Workspace,
    head: Featurised,
    parts: Sequence[Stored[EncodedPart]],
    stored_checksums: Sequence[Stored[Array]],
    listings: Sequence[Listing],
) -> EncodedRows:
    checksums = np.concatenate([own.get().copy() for own in stored_checksums])
    places, sides, start = np.empty(len(checksums), np.int32), [], 0
    for listing in listings:
        stop = start + len(listing.filled)
        order = _content_order(checksums[start:stop], listing.keys_at(listing.filled))
        places[start + order] = np.arange(start, stop)
        checksums[start:stop] = checksums[start + order]
        sides.append(Side(listing, listing.filled[order], start))
        start = stop
    n_first = len(sides[0].places)
    comparer, codes = Comparer.of(head, parts, places, n_first * (len(sides) > 1))
    blocker = work.share(Blocker.of(comparer, codes))
    return EncodedRows(work.share(comparer), blocker, sides, checksums[:n_first])


def warn_of_remarks(whole: RowWarnings, parts: Sequence[RowWarnings]) -> None:
    """Report each problem once for each file."""
    files = {whole.table.name: RowWarnings(whole.table.derived([], tuple))}
    for part in parts:
        name = part.table.name
        files.setdefault(name, RowWarnings(Table(name, unit=part.table.unit))).absorb(part)
    for remarks in files.values():
        remarks.warn()


def _in_order(columns: Sequence[Column], settings: Settings) -> tuple[Column, ...]:
    """By name. Those whose kind the user gave keep their order, as a date or a place needs."""
    inferred = [column for column in columns if column.name not in settings.kinds]
    inferred.sort(key=lambda column: by_name(column.name))
    return (*(column for column in columns if column.name in settings.kinds), *inferred)


def _by_content(records: Records, columns: Sequence[Column]) -> Records:
    ids = pl.Series(records.ids, dtype=pl.String)
    return records.take(_content_order(_checksums(records, columns), ids).tolist())


def _content_order(checksums: Array, ids: pl.Series) -> Array:
    frame = pl.DataFrame({"sum": checksums, "id": ids})
    return frame.select(pl.arg_sort_by("sum", "id")).to_series().to_numpy().astype(np.int64)


def _checksums(records: Records, columns: Sequence[Column]) -> Array:
    cells = [
        # Whether 7 is an integer hangs on the numbers that were read with it.
        [float(value) if type(value) is int else value for value in own] if column.style else own
        for column in columns
        if (own := column.values(records.cells, as_typed=False)) is not None
    ]
    rows = zip(*cells, strict=True) if cells else [()] * records.size
    return np.array([zlib.crc32(marshal.dumps(row, 2)) for row in rows], np.uint32)


def values_of(sources: Sequence[Source], typing: Typing, records: Records) -> Values:
    """A value of each source for each record, which is None where the table lacks its column."""
    held = with_none_for_empty(source_values(sources, typing.schema, records))
    return {source.name: held.get(source.name) or [None] * records.size for source in sources}
