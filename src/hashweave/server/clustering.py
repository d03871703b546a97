"""A collection's clusters, found in the background and kept until the collection changes."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import Any

from fastapi import Response

from hashweave._system.reports import gathered
from hashweave.collection import Collection, revision
from hashweave.server.answers import answer, problem
from hashweave.server.review import OUTDATED, DedupeRun

_PATIENCE_SECONDS = 2.0
_MOST_RESTARTS = 2


class DedupeRunner:
    """Runs `dedupe` for the server. With `keep`, each run is stored in the collection."""

    def __init__(self, collection: Collection, *, keep: bool) -> None:
        self._collection, self._keep = collection, keep
        self._turn = asyncio.Lock()
        self._newest: tuple[str, asyncio.Task[DedupeRun]] | None = None
        self._progress: dict[str, Any] = {}
        self._n_starts = 0
        """Of runs, since a request was last answered."""

    async def told(self, part: Callable[[DedupeRun], dict[str, Any] | str]) -> Response:
        """That part of the newest clusters, as CSV if it is text. Or else the run's progress."""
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
                return await asyncio.to_thread(_response, found, part, began != now)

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


def _response(
    run: DedupeRun, part: Callable[[DedupeRun], dict[str, Any] | str], is_outdated: bool
) -> Response:
    with gathered() as notes:
        content = part(run)
    if not isinstance(content, str):
        return answer(run.summary(notes + [OUTDATED] * is_outdated) | content)
    # An outdated file could hold a record that has been erased.
    return problem(409, OUTDATED) if is_outdated else Response(content, media_type="text/csv")
