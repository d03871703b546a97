"""The routes that answer from a collection. Ids stay out of paths, so that any id can be named."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Annotated, Any

from fastapi import APIRouter, File, Form, HTTPException, Query, Request, Response, UploadFile

from hashweave.collection import (
    Collection,
    NoFiles,
    Reply,
    image_column,
    no_such_id,
    search_each,
    search_like,
)
from hashweave.errors import InputError
from hashweave.features.images.files import MAX_PIXELS, thumbnail
from hashweave.server import limits
from hashweave.server.answers import answer
from hashweave.server.guards import UPLOAD_PATH
from hashweave.server.messages import Hits, ImageSearch, Problem, Search, Similar
from hashweave.server.turns import Turns

_THUMBNAIL_THREADS = 2

Id = Annotated[str, Query(description="The record's id.")]


def _router() -> APIRouter:
    return APIRouter(responses={"4XX": {"model": Problem, "description": "A client's mistake."}})


def _on(threads: Executor, work: Callable[[], Response]) -> asyncio.Future[Response]:
    return asyncio.get_running_loop().run_in_executor(threads, work)


def _check_id(collection: Collection, id: str | int) -> None:
    if id not in collection:
        raise HTTPException(404, str(no_such_id(str(id))))


def _hits(reply: Reply) -> Response:
    if reply.error is not None:
        raise reply.error
    return answer({"hits": reply.hits} | ({"notes": reply.notes} if reply.notes else {}))


def search_routes(collection: Collection) -> APIRouter:
    router, turns = _router(), Turns(collection)

    @router.post("/search", response_model=Hits)
    async def search(body: Search) -> Response:
        """The records closest to free text, or to values for some columns."""
        query = body.query if isinstance(body.query, str) else NoFiles(body.query)
        return _hits(await turns.search(query, body.request()))

    @router.post("/similar", response_model=Hits)
    async def similar(body: Similar) -> Response:
        """The other records closest to a stored one."""

        def find() -> Reply:
            _check_id(collection, body.id)
            return search_like(collection, body.id, body.request())

        return _hits(await turns.alone(find))

    @router.post(UPLOAD_PATH, response_model=Hits)
    async def search_by_image(
        http: Request,
        image: Annotated[UploadFile, File(description="The picture to search by.")],
        request: Annotated[
            str,
            Form(
                description="A JSON object with any fields of /search, whose query is then an "
                "object of other columns' values; and column, if several columns hold images."
            ),
        ] = "{}",
    ) -> Response:
        """The records closest to an uploaded picture."""
        if strays := (await http.form()).keys() - {"image", "request"}:
            cause = f"There is no field {min(strays)[:60]!r}. Options go in request, as JSON."
            raise HTTPException(422, cause)
        body = ImageSearch.model_validate_json(request.encode(errors="replace"))

        def find() -> Reply:
            column = image_column(collection.info(), body.column)
            query = NoFiles(body.query | {column: image.file.read()})
            return search_each(collection, [query], body.request())[0]

        return _hits(await turns.alone(find))

    return router


def record_routes(collection: Collection) -> APIRouter:
    router, threads = _router(), ThreadPoolExecutor(_THUMBNAIL_THREADS)

    @router.get("/record", response_model=dict[str, Any])
    def record(id: Id) -> Response:
        """A stored record, by column."""
        try:
            return answer(collection.get(id))
        except InputError as error:
            raise HTTPException(404, str(error)) from error

    @router.get(
        "/thumbnail",
        response_class=Response,
        responses={200: {"content": {"image/jpeg": {}}}},
    )
    async def record_thumbnail(
        id: Id,
        column: Annotated[str | None, Query(description="If several hold images.")] = None,
    ) -> Response:
        """A stored record's picture, as a JPEG of at most 320 pixels a side."""

        def make() -> Response:
            _check_id(collection, id)
            path = collection.image_path(id, column)
            content = None if path is None else thumbnail(str(path))
            if not isinstance(content, bytes):
                raise HTTPException(404, "The record has no picture, or its file is gone.")
            return Response(content, 200, {"Cache-Control": "private, max-age=60"}, "image/jpeg")

        return await _on(threads, make)

    return router


def state_routes(collection: Collection, name: str) -> APIRouter:
    router = _router()

    @router.get("/info")
    def info() -> dict[str, Any]:
        """The number of records, each column's kind and weight, and this server's limits."""
        stated = {
            "k": limits.MAX_K,
            "candidates": limits.MAX_CANDIDATES,
            "body_bytes": limits.MAX_BODY_BYTES,
            "upload_bytes": limits.MAX_UPLOAD_BYTES,
            "image_pixels": MAX_PIXELS,
            "filter_seconds": limits.FILTER_SECONDS,
        }
        return {"name": name} | collection.info() | {"limits": stated}

    @router.get("/health")
    def health() -> dict[str, str]:
        """Whether the collection can be read: 200 if so, and 503 if not. It needs no token."""
        len(collection)
        return {"status": "ok"}

    return router
