"""The facade: a table in, similar records out."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from hashweave._system.files import PathLike
from hashweave._system.reports import Progress, as_html, no_progress, warn
from hashweave.collection.backend import Backend, CodedRecords, InputRecords, Version
from hashweave.collection.deduplication import dedupe_stored
from hashweave.collection.linking import LinkJob, StoredLinker
from hashweave.collection.model.description import describe_model
from hashweave.collection.search import matching, questions
from hashweave.collection.search.duplicates import MIN_SCORE, duplicates
from hashweave.collection.search.queries import with_text
from hashweave.collection.search.replies import Reply, replies, reply_like
from hashweave.collection.search.request import Request
from hashweave.collection.shards.build import build_shards
from hashweave.collection.shards.folder import ShardedFolder
from hashweave.collection.single import SingleFile, build_single
from hashweave.collection.storage.memory import MEMORY, Memory
from hashweave.collection.storage.sandbox import FILTER_SECONDS
from hashweave.entities.answers import LabelledPair, read_answers
from hashweave.entities.dedupe import Deduplication
from hashweave.entities.options import DecisionOptions
from hashweave.entities.results import Clusters, Links
from hashweave.errors import HashweaveError, InputError, shown, unknown_name
from hashweave.features.embed import supplied
from hashweave.features.embed.sources import supply
from hashweave.features.images.columns import image_column
from hashweave.features.settings import Settings
from hashweave.tables.files import names_several
from hashweave.tables.ids import as_id
from hashweave.tables.names import column_names
from hashweave.tables.opening import ReadOptions
from hashweave.tables.readers.forking import surviving_forks


class Collection:
    """Records, their model and their codes, in a file or in shards. Get one from `build` or `open`.

    Any number of threads may share one. Each call sees one state of the file, and sees what other
    processes committed before it.

    A collection pickles as its absolute path, with `filter_seconds` and any `embed` functions, so
    it can be handed to `multiprocessing` or joblib. A `cluster` stays behind, and the receiver
    searches the shards itself. A collection in memory pickles as its content, and is then a
    collection of its own. `copy.deepcopy` does likewise, and never copies a file.

    Attributes:
        path: The file or folder, as it was given.
    """

    def __init__(
        self, path: PathLike, *, filter_seconds: float = FILTER_SECONDS, cluster: Any = None
    ) -> None:
        if not filter_seconds > 0:
            raise InputError(f"filter_seconds must be above 0, not {filter_seconds!r}.")
        self._attach(Path(path), filter_seconds, cluster)
        self._backend.ask(len)

    def _attach(self, home: Path | Memory, filter_seconds: float, cluster: Any = None) -> None:
        self.path = home if isinstance(home, Path) else home.path
        self._home = home.absolute() if isinstance(home, Path) else home
        self._filter_seconds = filter_seconds
        self._backend: Backend = (
            ShardedFolder(home, filter_seconds, cluster)
            if isinstance(home, Path) and (cluster is not None or home.is_dir())
            else SingleFile(home, filter_seconds)
        )
        self._linker = StoredLinker(self._backend, self.path)

    @classmethod
    def open(
        cls,
        path: PathLike,
        *,
        filter_seconds: float = FILTER_SECONDS,
        cluster: Any = None,
        embed: Mapping[str, Any] | None = None,
    ) -> "Collection":
        """Open a collection's file, or the folder of a sharded one.

        `filter_seconds` limits the time that a `where` may take. `cluster` searches the shards.
        `embed` gives back the functions that columns were embedded by.
        """
        opened = cls(path, filter_seconds=filter_seconds, cluster=cluster)
        if embed:
            opened._backend.ask(lambda state: supply(state.model.settings, embed))
        return opened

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
        embed: Mapping[str, Any] | Sequence[str] | None = None,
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
        for pretrained models to read as well, or maps each to a model or a function.

        A folder or a pattern of files, a `cluster` or `shard_rows` makes a sharded collection.
        With the path ":memory:" there is no file, and the collection lasts as long as this object.
        With `[]` for records it starts empty, and learns from what is added.

        `id` names the column of ids. `bits` and `method` set the codes' length and hasher, `labels`
        names a column of classes to learn from, and `seed` fixes what is random. `force` replaces
        an existing file. `encoding`, `separator`, `sheet` and `decimal` say how to read a table,
        where the guess is wrong. `progress` is called with a stage's name, the rows done, and the
        rows in all or None.
        """
        _check_method(method)
        settings = Settings(infers_goal=True).changed(
            goal=goal, bits=bits, method=method, sources=sources, ignore=ignore,
            kinds=kinds, weights=weights, embed=embed, labels=labels, seed=seed,
        )  # fmt: skip
        reading = ReadOptions(encoding, separator, sheet, decimal)
        job = InputRecords(records, reading, links, views, progress or no_progress)
        sharded = cluster is not None or shard_rows is not None or names_several(records)
        if os.fspath(path) == MEMORY:
            if sharded:
                raise InputError("A collection in memory has no shards. Give it one table.")
            build_single(memory := Memory(), job, settings, id, force)
            built = cls.__new__(cls)
            built._attach(memory, FILTER_SECONDS)
            return built
        if sharded:
            build_shards(Path(path), job, settings, id, force, shard_rows, cluster)
            return cls.open(path, cluster=cluster)
        build_single(Path(path), job, settings, id, force)
        return cls(path)

    def search(
        self,
        query: str | Mapping[str, Any] | ArrayLike,
        k: int = 10,
        *,
        text: str | None = None,
        where: str | None = None,
        group_by: str | None = None,
        offset: int = 0,
        min_score: float | None = None,
        rerank: bool | None = None,
        candidates: int | None = None,
        explain: bool = False,
    ) -> pl.DataFrame:
        """The `k` records closest to free text, a vector, or a dict of values for any sources.

        The frame holds `rank`, `id`, `distance`, `score` and the record's columns. `text` is free
        text beside values or a vector. `where` is an SQL expression that hits must pass.
        `group_by` keeps the best hit for each value of a column, `offset` skips so many hits, and
        `min_score` leaves out those that score less. `candidates` is how many rows to score, and
        `rerank=False` ranks by codes alone. `explain` adds each source's share.
        """
        query = with_text(query, text)
        request = Request(k, where, rerank, candidates, explain, group_by, offset, min_score)
        return self._backend.ask(lambda state: questions.search(state, query, request))

    def similar(
        self,
        id: str | int,
        k: int = 10,
        *,
        where: str | None = None,
        group_by: str | None = None,
        offset: int = 0,
        min_score: float | None = None,
        rerank: bool | None = None,
        candidates: int | None = None,
        explain: bool = False,
    ) -> pl.DataFrame:
        """The `k` other records closest to a stored one, as `search` gives them."""
        request = Request(k, where, rerank, candidates, explain, group_by, offset, min_score)
        return self._backend.ask(lambda state: questions.similar(state, id, request))

    def match(
        self,
        queries: Any,
        k: int = 1,
        *,
        id: str | None = None,
        text: str | None = None,
        where: str | None = None,
        group_by: str | None = None,
        min_score: float | None = None,
        rerank: bool | None = None,
        candidates: int | None = None,
        explain: bool = False,
        encoding: str | None = None,
        separator: str | None = None,
        sheet: str | int | None = None,
        decimal: str | None = None,
        align: Mapping[str, Any] | None = None,
        progress: Progress | None = None,
    ) -> pl.DataFrame:
        """Search for each row of a table or an array, or for each of a list of free texts.

        The frame starts with `query_id`, from the column `id`, or else the one named like the
        collection's ids, or else counted from 1. Columns with other names are aligned by their
        content, or as `align` says. `text` names a column to search for alone, as free text.
        """
        request = Request(k, where, rerank, candidates, explain, group_by, 0, min_score)
        reading = ReadOptions(encoding, separator, sheet, decimal)
        frames = self._matcher(queries, request, id, text, reading, align, progress)
        return self._backend.ask(
            lambda state: pl.concat(list(frames(state)), how="vertical_relaxed"), brief=False
        )

    def match_batches(
        self,
        queries: Any,
        k: int = 1,
        *,
        id: str | None = None,
        text: str | None = None,
        records: bool = True,
        where: str | None = None,
        group_by: str | None = None,
        min_score: float | None = None,
        rerank: bool | None = None,
        candidates: int | None = None,
        explain: bool = False,
        encoding: str | None = None,
        separator: str | None = None,
        sheet: str | int | None = None,
        decimal: str | None = None,
        align: Mapping[str, Any] | None = None,
        progress: Progress | None = None,
    ) -> Iterator[pl.DataFrame]:
        """`match` a frame at a time and all from one state, for results that outgrow memory.

        Without `records`, the hits' own columns are left out.
        """
        columns = None if records else ()
        request = Request(k, where, rerank, candidates, explain, group_by, 0, min_score, columns)
        reading = ReadOptions(encoding, separator, sheet, decimal)
        frames = self._matcher(queries, request, id, text, reading, align, progress)
        with self._backend.reading() as state:
            yield from frames(state)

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
        return self._backend.ask(
            lambda state: duplicates(state, min_score, where, progress or no_progress), brief=False
        )

    @surviving_forks
    def dedupe(
        self,
        *,
        answers: Any = None,
        min_probability: float | None = None,
        same: Sequence[str] | None = None,
        different: Sequence[str] | None = None,
        identifiers: Sequence[str] | None = None,
        missing: Any = None,
        ignore: Sequence[str] | None = None,
        relearn: bool = False,
        keep: bool = True,
        progress: Progress | None = None,
    ) -> Clusters:
        """Give every record a cluster, as `hashweave.dedupe` does for a table.

        The plausible pairs, the answers and the cluster ids are kept in the collection, unless
        `keep` is false. The next call seeks pairs only for new records, or with `relearn` for all.
        The cut and the options on columns and values are kept too, until given again: `[]` clears
        one.
        """
        asked = {"min_probability": min_probability, "same": same, "different": different}
        asked |= {"identifiers": identifiers, "missing": missing, "ignore": ignore}
        return dedupe_stored(
            self._backend, self.path, read_answers(answers), asked,
            progress or no_progress, answering=self._answered if keep else None, relearn=relearn,
        )  # fmt: skip

    @surviving_forks
    def link(
        self,
        records: Any,
        *,
        id: str | None = None,
        adapt: bool | None = None,
        many_to_one: bool | None = None,
        align: Mapping[str, Any] | None = None,
        answers: Any = None,
        min_probability: float | None = None,
        same: Sequence[str] | None = None,
        different: Sequence[str] | None = None,
        identifiers: Sequence[str] | None = None,
        missing: Any = None,
        encoding: str | None = None,
        separator: str | None = None,
        sheet: str | int | None = None,
        decimal: str | None = None,
        progress: Progress | None = None,
    ) -> Links:
        """As `hashweave.link`, with the stored records as the right table.

        What `dedupe` has kept holds too: `identifiers`, `missing`, and each partner's cluster. Up
        to 100 records in the collection's own columns are judged one by one, against their closest
        ones. Each takes milliseconds, once a first such call has read the whole collection. Ten or
        more are also linked as one table, which counts if it finds more. `adapt` settles that: true
        for the table, and false for one by one.
        """
        options = DecisionOptions().changed(
            min_probability, missing, same=same, different=different, identifiers=identifiers
        )
        job = LinkJob(
            records, ReadOptions(encoding, separator, sheet, decimal), id, align, many_to_one, adapt
        )
        return self._linked(job, read_answers(answers), options, progress or no_progress)

    def get(self, id: str | int) -> dict[str, Any]:
        """The record with this id, by column."""
        return self._backend.ask(lambda state: questions.record(state, as_id(id)))

    def image_path(self, id: str | int, column: str | None = None) -> Path | None:
        """Where a record's picture lies, or None if it had no readable one.

        `column` is needed only where several hold images.
        """

        def path_in(state: Version) -> Path | None:
            chosen = image_column(describe_model(state.model), column)
            return questions.image_file(state, as_id(id), chosen, self.path.parent)

        return self._backend.ask(path_in)

    @contextmanager
    def codes(self) -> Iterator[CodedRecords]:
        """One state's codes: within the block, iterate for batches of ids and their codes."""
        with self._backend.reading() as state:
            yield CodedRecords(state)

    def upsert(
        self,
        records: Any,
        *,
        ignore: Sequence[str] = (),
        new_columns: bool = False,
        force: bool = False,
        links: Any = None,
        views: Mapping[str, Any] | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        sheet: str | int | None = None,
        decimal: str | None = None,
        progress: Progress | None = None,
    ) -> dict[str, int]:
        """Add records, or update those with the same ids, and count "added" and "replaced".

        A column that a record lacks keeps its stored value, and None clears it. One that the
        collection lacks is an error, unless in `ignore`. With `new_columns` it is added instead,
        and the collection is refitted. Where ids are row numbers, it takes `force` to replace a
        record by an unrelated one.
        """
        reading = ReadOptions(encoding, separator, sheet, decimal)
        job = InputRecords(records, reading, links, views, progress or no_progress)
        done = self._backend.upsert(job, column_names(ignore), new_columns, force)
        return {"added": done.added, "replaced": done.replaced}

    def delete(
        self, ids: Iterable[str | int] | str | int | None = None, *, where: str | None = None
    ) -> int:
        """Erase the records with these ids, or those that pass a filter, and return their number.

        An unknown id gives a warning.
        """
        if where is not None and ids is None:
            return len(self._backend.delete(lambda state: questions.ids_passing(state, where)))
        if ids is None or where is not None:
            raise InputError("Say which records to delete: by their ids or by a filter, not both.")
        listed = ids if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]
        wanted = list(dict.fromkeys(map(as_id, listed)))
        found = self._backend.delete(lambda state: wanted)
        if unknown := [id for id in wanted if id not in found]:
            more = f" or {len(unknown) - 10:,} others" if len(unknown) > 10 else ""
            warn(f"No record has the id {', '.join(map(shown, unknown[:10]))}{more}.")
        return len(found)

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
        embed: Mapping[str, Any] | Sequence[str] | None = None,
        labels: str | None = None,
        seed: int | None = None,
        progress: Progress | None = None,
    ) -> None:
        """Learn again from the stored records, and swap model and codes in one transaction.

        An option that is left out keeps the value that it was last given.
        """
        _check_method(method)
        self._backend.refit(
            progress or no_progress, goal=goal, bits=bits, method=method, sources=sources,
            ignore=ignore, kinds=kinds, weights=weights, embed=embed, labels=labels, seed=seed,
        )  # fmt: skip

    def info(self) -> dict[str, Any]:
        """The number of records, the model's settings, and each column's kind and weight."""
        return self._backend.describe()

    def verify(self, *, progress: Progress | None = None) -> None:
        """Read the whole file and encode every record again. Raises an error if it is damaged."""
        self._backend.verify(progress or no_progress)

    def close(self) -> None:
        """Let go of the file. A later call opens it again."""
        self._backend.close()

    def _answered(
        self, answers: Sequence[LabelledPair], options: DecisionOptions, last: Deduplication
    ) -> Clusters:
        return dedupe_stored(
            self._backend, self.path, answers, {}, no_progress,
            answering=self._answered, answered=(last, options),
        )  # fmt: skip

    def _matcher(
        self,
        queries: Any,
        request: Request,
        id: str | None,
        text: str | None,
        reading: ReadOptions,
        align: Mapping[str, Any] | None,
        progress: Progress | None,
    ) -> Callable[[Version], Iterator[pl.DataFrame]]:
        told = progress or no_progress
        if isinstance(queries, list | tuple) and {*map(type, queries)} - {type(None)} == {str}:
            queries, text = {"text": list(queries)}, "text"
        if isinstance(queries, np.ndarray) and queries.dtype != object:
            table = self._backend.ask(lambda state: matching.vectors_table(state.model, queries))
        else:
            table = reading.open(queries)
        if text is not None:
            return lambda state: matching.match_texts(state, table, request, id, text, told)
        request = replace(request, is_match=True)
        return lambda state: matching.match(state, table, request, id, reading.decimal, told, align)

    def _linked(
        self,
        job: LinkJob,
        answers: Sequence[LabelledPair],
        options: DecisionOptions,
        progress: Progress = no_progress,
    ) -> Links:
        return self._linker.link(job, answers, options, progress, self._linked)

    def __len__(self) -> int:
        return self._backend.ask(len)

    def __contains__(self, id: object) -> bool:
        return self._backend.ask(lambda state: state.row_of(as_id(id)) is not None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> tuple[Path | Memory, float, dict[str, bytes]]:
        models = self._backend.ask(lambda state: state.model.settings.embed)
        return self._home, self._filter_seconds, supplied.pickled(models)

    def __setstate__(self, state: tuple[Path | Memory, float, dict[str, bytes]]) -> None:
        # The file is not read yet: an error while unpickling would hang a `multiprocessing.Pool`.
        home, filter_seconds, functions = state
        self._attach(home, filter_seconds)
        supplied.restore(functions)

    def __copy__(self) -> Self:
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = self.__copy__()
        if isinstance(self._home, Memory):
            twin._attach(deepcopy(self._home, memo), self._filter_seconds)
        return twin

    def __repr__(self) -> str:
        try:
            return f"<Collection {self._headline(self.info())}>"
        except HashweaveError:
            return f"<Collection {str(self.path)!r}, which cannot be read now>"

    def _repr_html_(self) -> str | None:
        try:
            info = self.info()
        except HashweaveError:
            return None
        return as_html([f"Collection {self._headline(info)}."], pl.DataFrame(info["columns"]))

    def _headline(self, info: dict[str, Any]) -> str:
        shards = f" in {len(info['shards']):,} shards" if "shards" in info else ""
        codes = "{bits}-bit codes by {method}, goal {goal}".format_map(info)
        return f"{str(self.path)!r}: {info['records']:,} records{shards}, {codes}"


def _check_method(method: str | None) -> None:
    if method is not None:
        from hashweave.hashers import list_methods

        if method not in list_methods():
            raise unknown_name("method", method, list_methods())


def search_each(collection: Collection, queries: Sequence[Any], request: Request) -> list[Reply]:
    """`search` for a server, which has many queries waiting and no use for frames."""
    return collection._backend.ask(lambda state: replies(state, queries, request))


def search_like(collection: Collection, id: str | int, request: Request) -> Reply:
    """`similar` for a server, which has no use for frames."""
    return collection._backend.ask(lambda state: reply_like(state, id, request))


def revision(collection: Collection) -> str:
    """A word that changes whenever anything stored does."""
    return collection._backend.revision()
