"""What the routes share."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, TypeVar

from fastapi import APIRouter, Depends, HTTPException

from hashweave.collection import Collection
from hashweave.server.messages import Problem
from hashweave.tables.ids import no_such_id

Result = TypeVar("Result")


def router(*, allowed: bool = True) -> APIRouter:
    """One that is not `allowed` is described, but refuses."""

    async def refuse() -> None:
        raise HTTPException(403, "This server only reads. Start it with --writable and a token.")

    return APIRouter(
        responses={"4XX": {"model": Problem, "description": "A client's mistake."}},
        dependencies=[] if allowed else [Depends(refuse)],
    )


def example(answer: dict[str, Any]) -> dict[int | str, dict[str, Any]]:
    """The OpenAPI example for a route whose answer has no model to carry one."""
    return {200: {"content": {"application/json": {"example": answer}}}}


def on(threads: Executor, work: Callable[[], Result]) -> asyncio.Future[Result]:
    return asyncio.get_running_loop().run_in_executor(threads, work)


def check_id(collection: Collection, id: str | int) -> None:
    if id not in collection:
        raise HTTPException(404, str(no_such_id(str(id))))
