"""A collection's clusters, found in the background and kept until the collection changes."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import Any

import polars as pl
from fastapi import HTTPException, Response

from hashweave._system.reports import gathered
from hashweave.collection import Clusters, Collection, revision
from hashweave.entities.answers import FINGERPRINTS
from hashweave.errors import InputError
from hashweave.server.answers import answer, noted
from hashweave.server.limits import MAX_LISTED
from hashweave.tables.ids import no_such_id

_PATIENCE_SECONDS = 2.0
_MOST_RESTARTS = 2
_OUTDATED = "The collection keeps changing, so the latest changes are not yet taken into account."


class DedupeRun:
    """One run of `dedupe`, ready to be listed."""

    def __init__(self, collection: Collection, clusters: Clusters, notes: list[str]) -> None:
        self._collection, self._clusters, self._notes = collection, clusters, notes
        _, *own, cluster, probability = clusters.records.get_columns()
        self._names = [column.name for column in own]
        self._rows = pl.DataFrame([clusters.ids, cluster, probability])
        self._groups = self._rows.group_by("cluster").agg(
            size=pl.len(), probability=pl.col("probability").min()
        )

    def summary(self, *, is_outdated: bool = False) -> dict[str, Any]:
        return noted({"summary": self._clusters.summary}, self._notes + [_OUTDATED] * is_outdated)

    def page(self, offset: int, count: int, order: str, id: str | None) -> dict[str, Any]:
        if id is None:
            first = -pl.col("size").cast(pl.Int64) if order == "size" else pl.col("probability")
            groups = self._groups.filter(pl.col("size") > 1).sort(first, "cluster")
        elif (own := self._rows.filter(pl.col("id") == id)).height:
            groups = self._groups.filter(pl.col("cluster") == own["cluster"][0])
        else:
            raise HTTPException(404, str(no_such_id(id)))
        listed = groups.slice(min(offset, groups.height), count).to_dicts()
        by_name: dict[int, Any] = {group["cluster"]: group | {"records": []} for group in listed}
        members = self._rows.filter(pl.col("cluster").is_in(list(by_name)))
        for id, cluster, probability in members.iter_rows():
            records = by_name[cluster]["records"]
            if len(records) < MAX_LISTED and (record := self._record(id)) is not None:
                records.append({"id": id, "probability": probability, "record": record})
        return {"total": groups.height, "clusters": list(by_name.values())}

    def questions(self, count: int) -> dict[str, Any]:
        asked = self._clusters.questions(count)[
            "left_id", "right_id", "probability", *FINGERPRINTS
        ].to_dicts()
        for pair in asked:
            for side in ("left", "right"):
                pair[side] = self._record(pair[f"{side}_id"])
        return {"questions": [pair for pair in asked if None not in (pair["left"], pair["right"])]}

    def _record(self, id: str) -> dict[str, Any] | None:
        """As it is now, so that nothing is shown that was erased while the run went on."""
        try:
            values = list(self._collection.get(id).values())
        except InputError:
            return None
        return dict(zip(self._names, values[len(values) > len(self._names) :], strict=False))


class DedupeRunner:
    """Runs `dedupe` for the server. With `keep`, each run is stored in the collection."""

    def __init__(self, collection: Collection, *, keep: bool) -> None:
        self._collection, self._keep = collection, keep
        self._turn = asyncio.Lock()
        self._newest: tuple[str, asyncio.Task[DedupeRun]] | None = None
        self._progress: dict[str, Any] = {}
        self._n_starts = 0
        """Of runs, since a request was last answered."""

    async def told(self, part: Callable[[DedupeRun], dict[str, Any]]) -> Response:
        """That part of the newest clusters, or else how far the run has come."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            now = await asyncio.to_thread(revision, self._collection)
            # An overtaken run is repeated, but not for ever, or steady writes would leave none.
            may_start = self._n_starts <= _MOST_RESTARTS
            if not self._newest or (
                may_start and self._newest[1].done() and self._newest[0] != now
            ):
                self._newest = now, asyncio.create_task(self._run(None))
                self._n_starts += 1
            began, task = self._newest
            if not (await asyncio.wait([task], timeout=max(deadline - time.monotonic(), 0)))[0]:
                return answer(self._progress, 202)
            if task.exception():
                self._newest, self._n_starts = None, 0
            found = task.result()
            if began == now or not may_start:
                self._n_starts = 0
                summary = found.summary(is_outdated=began != now)
                return answer(summary | await asyncio.to_thread(part, found))

    def discard(self) -> None:
        """Drop the last result, which may hold an erased record, unless a request awaits it."""
        if self._newest and self._newest[1].done() and not self._n_starts:
            self._newest = None

    async def answered(self, answers: list[dict[str, Any]]) -> dict[str, Any]:
        return (await asyncio.shield(asyncio.create_task(self._run(answers or None)))).summary()

    async def _run(self, answers: list[dict[str, Any]] | None) -> DedupeRun:
        def report(stage: str, done: int, total: int | None) -> None:
            self._progress = {"stage": stage, "done": done, "total": total}

        def work() -> None:
            try:
                with gathered() as notes:
                    run = self._collection.dedupe(answers=answers, keep=self._keep, progress=report)
                result.set_result(DedupeRun(self._collection, run, notes))
            except Exception as error:
                result.set_exception(error)

        async with self._turn:
            report("Reading", 0, None)
            result = Future[DedupeRun]()
            result.set_running_or_notify_cancel()
            # A run can take minutes, and a pool's thread would keep the server from stopping.
            Thread(target=work, daemon=True).start()
            return await asyncio.wrap_future(result)
