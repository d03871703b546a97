"""The routes that show a collection's clusters, ask about them, and take answers."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response

from hashweave.server.answers import answer
from hashweave.server.clustering import DedupeRunner
from hashweave.server.limits import MAX_LISTED
from hashweave.server.messages import (
    Answers,
    ClusterPage,
    Questions,
    Summary,
    Working,
    must_be,
    whole_number,
)
from hashweave.server.routes import common

_WORKING: dict[int | str, dict[str, Any]] = {
    202: {"model": Working, "description": "The records are still being compared. Ask again."}
}

Count = Annotated[
    int, Query(description="How many to give.", examples=[1]), *whole_number(1, MAX_LISTED)
]
Offset = Annotated[int, Query(description="How many to skip."), *whole_number(0, 10**12)]
Order = Annotated[
    Literal["size", "doubt"],
    Query(description="The largest first, or the least sure."),
    must_be("size or doubt"),
]
Id = Annotated[str | None, Query(description="Give only this record's cluster, of any size.")]


def linkage_routes(clustering: DedupeRunner, writable: bool) -> APIRouter:
    router, writing = common.router(), common.router(allowed=writable)

    @router.get("/clusters", response_model=ClusterPage, responses=_WORKING)
    async def clusters(
        count: Count = 20, offset: Offset = 0, order: Order = "size", id: Id = None
    ) -> Response:
        """The clusters of two records or more. The first call after a change runs dedupe."""
        return await clustering.told(lambda found: found.page(offset, count, order, id))

    @router.get("/questions", response_model=Questions, responses=_WORKING)
    async def questions(count: Count = 10) -> Response:
        """The pairs whose answers would teach dedupe most."""
        return await clustering.told(lambda found: found.questions(count))

    @writing.post("/answers", response_model=Summary)
    async def answers(body: Answers) -> Response:
        """Say which pairs are the same. They are kept, and learned from. It needs --writable."""
        return answer(await clustering.answered([one.model_dump() for one in body.answers]))

    router.include_router(writing)
    return router
