"""The facade: a table in, similar records out."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from hashweave.collection import asking, building, changes, checking
from hashweave.collection.attachments import attach
from hashweave.collection.duplicates import MIN_SCORE, duplicates
from hashweave.collection.filters import FILTER_SECONDS
from hashweave.collection.intake import find_column
from hashweave.collection.pictures import open_records, stored_file
from hashweave.collection.ranking import Request
from hashweave.collection.reports import Progress, no_progress, shown, warn
from hashweave.collection.settings import Settings
from hashweave.collection.snapshot import Reader
from hashweave.collection.survey import counted, draw_sample, evident_id, sample_size
from hashweave.errors import InputError, unknown_name
from hashweave.files import PathLike


class Collection:
    """Records, their model and their codes in one file. Get one from `build` or `open`.

    Any number of threads may share one. Each call sees one state of the file, and sees what other
    processes committed before it. docs/collections.md describes every option.
    """

    def __init__(self, path: PathLike, *, filter_seconds: float = FILTER_SECONDS) -> None:
        if not filter_seconds > 0:
            raise InputError(f"filter_seconds must be above 0, not {filter_seconds!r}.")
        self.path = Path(path)
        self._reader = Reader(self.path, filter_seconds)
        with self._reader.snapshot():
            pass

    @classmethod
    def open(
        cls, path: PathLike, *, filter_seconds: float = FILTER_SECONDS, cluster: Any = None
    ) -> "Collection":
        """Open a collection's file, or the folder of a sharded one.

        `filter_seconds` limits the time that a `where` may take. `cluster` searches the shards.
        """
        if cluster is not None or Path(path).is_dir():
            from hashweave.collection.shards.sharded import ShardedCollection

            return ShardedCollection(path, filter_seconds=filter_seconds, cluster=cluster)
        return cls(path, filter_seconds=filter_seconds)

    @classmethod
    def build(
        cls,
        path: PathLike,
        records: Any,
        *,
        id: str | None = None,
        goal: str | None = None,
        bits: int | None = None,
        method: str | None = None,
        sources: Sequence[str] | None = None,
        ignore: Sequence[str] | None = None,
        kinds: Mapping[str, str] | None = None,
        weights: Mapping[str, float] | None = None,
        embed: Mapping[str, PathLike | None] | Sequence[str] | None = None,
        labels: str | None = None,
        links: Any = None,
        views: Mapping[str, Any] | None = None,
        seed: int = 0,
        force: bool = False,
        encoding: str | None = None,
        separator: str | None = None,
        sheet: str | int | None = None,
        decimal: str | None = None,
        cluster: Any = None,
        shard_rows: int | None = None,
        progress: Progress | None = None,
    ) -> "Collection":
        """Make a collection at `path` from a file, a pandas or Polars frame, or dicts.

        `goal` is "neighbors", to find the same or nearly the same record, or "topics", to find
        records of the same kind. Each column's kind and weight are inferred, and `info` tells
        them; `sources`, `ignore`, `kinds` and `weights` override them. `links` is an edge list
        between ids, and `views` names matrices with a row for each record.

        A folder of images, or a column of their paths, is a source too. The goal is "topics" by
        default where pictures come with words, and "neighbors" otherwise. `embed` names columns
        for pretrained models to read as well, or maps each to a model. See docs/images.md.

        A folder or a pattern of files, a `cluster` or `shard_rows` makes a sharded collection.
        """
        from hashweave.collection.shards import inputs

        settings = Settings(infers_goal=True).changed(
            goal=goal, bits=bits, method=method, sources=sources, ignore=ignore,
            kinds=kinds, weights=weights, embed=embed, labels=labels, seed=seed,
        )  # fmt: skip
        target, report = Path(path), progress or no_progress
        if cluster is not None or shard_rows is not None or inputs.names_several(records):
            from hashweave.collection.shards.building import build_shards

            inputs.refuse_attachments(links, views)
            reading = inputs.Reading(encoding, separator, sheet, decimal)
            build_shards(target, records, settings, id, reading, shard_rows, force, cluster, report)
            return cls.open(target, cluster=cluster)
        own = open_records(records, encoding=encoding, separator=separator, sheet=sheet)
        building.check_target(target, force, own)
        building.check_table(own)
        if id is None:
            id_column = evident_id(own, settings.ignore)
        elif (id_column := find_column(str(id), own.columns)) is None:
            raise unknown_name("id column", id, own.columns)
        table = attach(own, id_column, links, views)
        settings.check_columns(table.columns)
        size = sample_size(settings, len(table.columns))
        sample = draw_sample(counted(table, "Reading", report), size, settings.seed)
        report("Fitting", 0, None)
        attached, extracted = table.columns[len(own.columns) :], dict[Any, Any]()
        model = building.fit_on_sample(
            table, sample, id_column, settings, attached, decimal, extracted, progress=report
        )
        del sample
        for remark in building.write_collection(
            target, model, table, force=force, extracted=extracted, progress=report
        ):
            warn(remark)
        return cls(target)

    def search(
        self,
        query: str | Mapping[str, Any],
        k: int = 10,
        *,
        where: str | None = None,
        rerank: bool | None = None,
        candidates: int | None = None,
        explain: bool = False,
    ) -> pl.DataFrame:
        """The `k` records closest to free text, or to a dict of values for any of the sources.

        The frame holds `rank`, `id`, `distance`, `score` and the record's columns. `where` is an
        SQL expression that hits must pass. `rerank` scores the nearest `candidates` codes by
        their features, by default where that helps. `explain` adds each source's share.
        """
        request = Request(k, where, rerank, candidates, explain)
        with self._reader.snapshot() as snapshot:
            return asking.search(snapshot, query, request)

    def similar(
        self,
        id: str | int,
        k: int = 10,
        *,
        where: str | None = None,
        rerank: bool | None = None,
        candidates: int | None = None,
        explain: bool = False,
    ) -> pl.DataFrame:
        """The `k` other records closest to a stored one, as `search` gives them."""
        request = Request(k, where, rerank, candidates, explain)
        with self._reader.snapshot() as snapshot:
            return asking.similar(snapshot, id, request)

    def match(
        self,
        queries: Any,
        k: int = 1,
        *,
        id: str | None = None,
        where: str | None = None,
        rerank: bool | None = None,
        candidates: int | None = None,
        explain: bool = False,
        encoding: str | None = None,
        separator: str | None = None,
        sheet: str | int | None = None,
        decimal: str | None = None,
        progress: Progress | None = None,
    ) -> pl.DataFrame:
        """Search for each row of another table. The frame starts with `query_id`.

        Query ids come from the column `id`, or else the one named like the collection's ids.
        """
        request = Request(k, where, rerank, candidates, explain)
        table = open_records(queries, encoding=encoding, separator=separator, sheet=sheet)
        frames = self._matches(table, request, id, decimal, progress or no_progress)
        return pl.concat(list(frames), how="vertical_relaxed")

    def _matches(self, *arguments: Any) -> Iterator[pl.DataFrame]:
        """`match` a batch at a time, for results that need not fit in memory."""
        return asking.match(self._reader.snapshot, *arguments)

    def duplicates(
        self,
        *,
        min_score: float = MIN_SCORE,
        where: str | None = None,
        progress: Progress | None = None,
    ) -> pl.DataFrame:
        """Groups of near-identical records: `group`, `id`, `score`, then the record's columns.

        A record joins a group when its score with some member is at least `min_score`.
        """
        with self._reader.snapshot() as snapshot:
            return duplicates(snapshot, min_score, where, progress or no_progress)

    def get(self, id: str | int) -> dict[str, Any]:
        """The record with this id, by column."""
        id = asking.as_id(id)
        with self._reader.snapshot() as snapshot:
            row, schema = snapshot.row_of(id), snapshot.model.schema
            if row is None:
                raise asking.no_such_id(id)
            cells = snapshot.records_at(np.array([row])).cells
        record = {} if schema.id_name is None else {schema.id_name: id}
        return record | {column.name: column.returned(cells)[0] for column in schema.shown}

    def _image_file(self, id: str | int, column: str) -> str | None:
        """Where a stored record's picture lies, if it has one."""
        with self._reader.snapshot() as snapshot:
            return stored_file(snapshot, asking.as_id(id), column, self.path.parent)

    def upsert(
        self,
        records: Any,
        *,
        ignore: Sequence[str] = (),
        links: Any = None,
        views: Mapping[str, Any] | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        sheet: str | int | None = None,
        decimal: str | None = None,
        progress: Progress | None = None,
    ) -> dict[str, int]:
        """Add records, each in place of the one with its id, and count "added" and "replaced".

        Records may lack columns. One that the collection lacks is an error, unless in `ignore`.
        """
        table = open_records(records, encoding=encoding, separator=separator, sheet=sheet)
        with self._reader.snapshot(writing=True) as snapshot:
            id_column = find_column(snapshot.model.schema.id_name or "", table.columns)
            if links is not None and id_column is None:
                raise table.error("records that come with links need a column of ids.")
            table = attach(
                table, id_column, links, views, lambda id: snapshot.row_of(id) is not None
            )
            ignored = [ignore] if isinstance(ignore, str) else ignore
            return changes.upsert(snapshot, table, ignored, decimal, progress or no_progress)

    def delete(self, ids: Iterable[str | int] | str | int) -> int:
        """Delete records, and return how many there were. An unknown id gives a warning."""
        listed = ids if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]
        wanted = list(dict.fromkeys(map(asking.as_id, listed)))
        found = self._delete(wanted)
        if unknown := [id for id in wanted if id not in found]:
            more = f" or {len(unknown) - 10:,} others" if len(unknown) > 10 else ""
            warn(f"No record has the id {', '.join(map(shown, unknown[:10]))}{more}.")
        return len(found)

    def _delete(self, ids: Sequence[str]) -> set[str]:
        with self._reader.snapshot(writing=True) as snapshot:
            store = snapshot.store
            rows = store.rows_of(ids)
            store.set_state(changes.remove(store, snapshot.state, list(rows.values())))
        return set(rows)

    def refit(
        self,
        *,
        goal: str | None = None,
        bits: int | None = None,
        method: str | None = None,
        sources: Sequence[str] | None = None,
        ignore: Sequence[str] | None = None,
        kinds: Mapping[str, str] | None = None,
        weights: Mapping[str, float] | None = None,
        embed: Mapping[str, PathLike | None] | Sequence[str] | None = None,
        labels: str | None = None,
        seed: int | None = None,
        progress: Progress | None = None,
    ) -> None:
        """Learn again from the stored records, and swap model and codes in one transaction.

        An option that is left out keeps the value that it was last given.
        """
        with self._reader.snapshot(writing=True) as snapshot:
            settings = snapshot.model.settings.changed(
                goal=goal, bits=bits, method=method, sources=sources, ignore=ignore,
                kinds=kinds, weights=weights, embed=embed, labels=labels, seed=seed,
            )  # fmt: skip
            changes.refit(snapshot, settings, progress or no_progress)

    def info(self) -> dict[str, Any]:
        """The number of records, the model's settings, and each column's kind and weight."""
        with self._reader.snapshot() as snapshot:
            return checking.describe(snapshot)

    def verify(self, *, progress: Progress | None = None) -> None:
        """Read the whole file and encode every record again. Raises an error if it is damaged."""
        with self._reader.snapshot() as snapshot:
            checking.verify(snapshot, progress or no_progress)

    def close(self) -> None:
        """Let go of the file. A later call opens it again."""
        self._reader.database.close()

    def __len__(self) -> int:
        with self._reader.snapshot() as snapshot:
            return len(snapshot)

    def __contains__(self, id: object) -> bool:
        with self._reader.snapshot() as snapshot:
            return snapshot.row_of(asking.as_id(id)) is not None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Collection({str(self.path)!r})"
