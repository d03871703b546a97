"""The routes that answer from a collection. Ids stay out of paths, so that any id can be named."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from typing import Annotated, Any

import polars as pl
from fastapi import APIRouter, File, Form, HTTPException, Query, Request, Response, UploadFile

from hashweave.collection import Collection, NoFiles, gathered, image_column, no_such_id
from hashweave.errors import InputError
from hashweave.features.images.files import MAX_PIXELS, thumbnail
from hashweave.server import limits
from hashweave.server.answers import answer
from hashweave.server.guards import UPLOAD_PATH
from hashweave.server.messages import Hits, ImageSearch, Problem, Search, Similar

_SEARCH_THREADS = 4
_STILL_SECONDS, _PATIENCE_SECONDS = 0.005, 0.1
_THUMBNAIL_THREADS = 2

Id = Annotated[str, Query(description="The record's id.")]


def _router() -> APIRouter:
    return APIRouter(responses={"4XX": {"model": Problem, "description": "A client's mistake."}})


def _on(threads: Executor, work: Callable[[], Response]) -> asyncio.Future[Response]:
    return asyncio.get_running_loop().run_in_executor(threads, work)


def _check_id(collection: Collection, id: str | int) -> None:
    if id not in collection:
        raise HTTPException(404, str(no_such_id(str(id))))


def search_routes(collection: Collection) -> APIRouter:
    router, threads, turn = _router(), ThreadPoolExecutor(_SEARCH_THREADS), asyncio.Lock()

    async def hits(find: Callable[[], pl.DataFrame]) -> Response:
        def answered() -> Response:
            with gathered() as notes:
                found = find().to_dicts()
            return answer({"hits": found, "notes": notes} if notes else {"hits": found})

        # Searches side by side spend their time handing Python's lock to and fro, so they take
        # turns. Only a slow one is overtaken, or it would stall the rest.
        async with turn:
            work = threads.submit(answered)
            # For the same reason the event loop stands still, for as long as most searches take.
            if wait([work], _STILL_SECONDS).done:
                return work.result()
            pending = asyncio.wrap_future(work)
            await asyncio.wait([pending], timeout=_PATIENCE_SECONDS)
        return await pending

    @router.post("/search", response_model=Hits)
    async def search(body: Search) -> Response:
        """The records closest to free text, or to values for some columns."""
        query = body.query if isinstance(body.query, str) else NoFiles(body.query)
        return await hits(lambda: collection.search(query, **body.options()))

    @router.post("/similar", response_model=Hits)
    async def similar(body: Similar) -> Response:
        """The other records closest to a stored one."""

        def find() -> pl.DataFrame:
            _check_id(collection, body.id)
            return collection.similar(body.id, **body.options())

        return await hits(find)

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

        def find() -> pl.DataFrame:
            column = image_column(collection.info(), body.column)
            query = NoFiles(body.query | {column: image.file.read()})
            return collection.search(query, **body.options())

        return await hits(find)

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
