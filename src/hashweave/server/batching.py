"""Searches take turns, and those that wait with the same options go as one batch.

Side by side they would spend their time handing Python's lock to and fro. No search waits for
company: a batch is whatever arrived while the one before it ran.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

from hashweave.collection import Collection, Reply, Request, search_each
from hashweave.features.images.files import without_files

Result = TypeVar("Result")

_THREADS = 4
_STILL_SECONDS, _PATIENCE_SECONDS = 0.02, 0.1
_MOST_TOGETHER = 64
_STEPS = 6
"""Of the event loop between batches: enough for answers to leave, and for requests to get here."""


class SearchBatcher:
    """Runs searches one batch at a time, on a pool of threads."""

    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._threads, self._turn = ThreadPoolExecutor(_THREADS), asyncio.Lock()
        self._waiting: dict[Request, tuple[list[Any], asyncio.Task[list[Reply]]]] = {}

    async def search(self, query: Any, request: Request) -> Reply:
        if request not in self._waiting or len(self._waiting[request][0]) >= _MOST_TOGETHER:
            queries: list[Any] = []
            self._waiting[request] = queries, asyncio.create_task(self._batch(queries, request))
        queries, task = self._waiting[request]
        place = len(queries)
        queries.append(query)
        # One client that hangs up must not cancel the others' answers.
        return (await asyncio.shield(task))[place]

    async def alone(self, work: Callable[[], Result]) -> Result:
        async with self._turn:
            pending = await self._started(work)
        return await pending

    def replies(self, queries: list[Any], request: Request) -> list[Reply]:
        with without_files():
            return search_each(self._collection, queries, request)

    async def _batch(self, queries: list[Any], request: Request) -> list[Reply]:
        async with self._turn:
            for _ in range(_STEPS):
                await asyncio.sleep(0)
            if self._waiting.get(request, [None])[0] is queries:
                del self._waiting[request]
            pending = await self._started(lambda: self.replies(queries, request))
        return await pending

    async def _started(self, work: Callable[[], Result]) -> asyncio.Future[Result]:
        """Only slow work still runs on return. It is overtaken, or it would stall the rest."""
        running = self._threads.submit(work)
        # The event loop wants Python's lock too, so it stands still for as long as most work takes.
        if not wait([running], _STILL_SECONDS).done:
            await asyncio.wait([pending := asyncio.wrap_future(running)], timeout=_PATIENCE_SECONDS)
            return pending
        return asyncio.wrap_future(running)
