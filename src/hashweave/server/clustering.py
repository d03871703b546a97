"""A collection's clusters, found in the background and kept until the collection changes."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import Any

import polars as pl
from fastapi import HTTPException, Response

from hashweave.collection import Clusters, Collection, no_such_id, revision
from hashweave.reports import gathered
from hashweave.server.answers import answer, noted
from hashweave.server.limits import MAX_LISTED

_PATIENCE_SECONDS = 2.0


class Found:
    """One run of `dedupe`, ready to be listed."""

    def __init__(self, clusters: Clusters, notes: list[str]) -> None:
        self._clusters, self.summary = clusters, noted({"summary": clusters.summary}, notes)
        _, *own, cluster, probability = clusters.records.get_columns()
        self._columns = own
        self._rows = pl.DataFrame([clusters.ids, cluster, probability]).with_row_index("row")
        self._groups = self._rows.group_by("cluster").agg(
            size=pl.len(), probability=pl.col("probability").min()
        )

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
        for row, id, cluster, probability in members.iter_rows():
            if len(records := by_name[cluster]["records"]) < MAX_LISTED:
                records.append({"id": id, "probability": probability, "record": self._record(row)})
        return {"total": groups.height, "clusters": list(by_name.values())}

    def questions(self, count: int) -> dict[str, Any]:
        asked = self._clusters.questions(count)["left_id", "right_id", "probability"].to_dicts()
        ids = [pair[side] for pair in asked for side in ("left_id", "right_id")]
        rows = dict(self._rows.filter(pl.col("id").is_in(ids))["id", "row"].iter_rows())
        for pair in asked:
            pair |= {side: self._record(rows[pair[f"{side}_id"]]) for side in ("left", "right")}
        return {"questions": asked}

    def _record(self, row: int) -> dict[str, Any]:
        return {column.name: column.slice(row, 1).to_list()[0] for column in self._columns}


class Clustering:
    """With `keep`, runs are stored in the collection, as those of `hashweave dedupe` are."""

    def __init__(self, collection: Collection, *, keep: bool) -> None:
        self._collection, self._keep = collection, keep
        self._turn = asyncio.Lock()
        self._newest: tuple[str, asyncio.Task[Found]] | None = None
        self._progress: dict[str, Any] = {}

    async def told(self, part: Callable[[Found], dict[str, Any]]) -> Response:
        """That part of the newest clusters, or else how far the run has come."""
        now = await asyncio.to_thread(revision, self._collection)
        # A run that is under way is not overtaken, or steady writes would never let one finish.
        if self._newest is None or (self._newest[1].done() and self._newest[0] != now):
            self._newest = now, asyncio.create_task(self._run(None))
        task = self._newest[1]
        if not (await asyncio.wait([task], timeout=_PATIENCE_SECONDS))[0]:
            return answer(self._progress, 202)
        if task.exception():
            self._newest = None
        found = task.result()
        return answer(found.summary | await asyncio.to_thread(part, found))

    async def answered(self, answers: list[dict[str, Any]]) -> dict[str, Any]:
        return (await asyncio.shield(asyncio.create_task(self._run(answers or None)))).summary

    async def _run(self, answers: list[dict[str, Any]] | None) -> Found:
        def report(stage: str, done: int, total: int | None) -> None:
            self._progress = {"stage": stage, "done": done, "total": total}

        def work() -> None:
            try:
                with gathered() as notes:
                    run = self._collection.dedupe(answers=answers, keep=self._keep, progress=report)
                result.set_result(Found(run, notes))
            except Exception as error:
                result.set_exception(error)

        async with self._turn:
            report("Reading", 0, None)
            result = Future[Found]()
            result.set_running_or_notify_cancel()
            # A run can take minutes, and a pool's thread would keep the server from stopping.
            Thread(target=work, daemon=True).start()
            return await asyncio.wrap_future(result)
