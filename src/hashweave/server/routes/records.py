"""The routes that read, add and delete records."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Response

from hashweave._system.reports import gathered
from hashweave.collection import Collection
from hashweave.errors import InputError
from hashweave.features.images.files import thumbnail, without_files
from hashweave.server.answers import answer, noted
from hashweave.server.messages import Delete, Deleted, Upsert, Upserted
from hashweave.server.routes import common

_THUMBNAIL_THREADS = 2
_RECORD = {"id": "007", "name": "Sony turntable PS-LX350H"}

Id = Annotated[str, Query(description="The record's id.", examples=["007"])]


def record_routes(collection: Collection) -> APIRouter:
    router, threads = common.router(), ThreadPoolExecutor(_THUMBNAIL_THREADS)

    @router.get("/record", response_model=dict[str, Any], responses=common.example(_RECORD))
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
            common.check_id(collection, id)
            path = collection.image_path(id, column)
            content = None if path is None else thumbnail(str(path))
            if not isinstance(content, bytes):
                raise HTTPException(404, "The record has no picture, or its file is gone.")
            return Response(content, 200, {"Cache-Control": "private, max-age=60"}, "image/jpeg")

        return await common.on(threads, make)

    return router


def write_routes(collection: Collection, writable: bool, changed: Callable[[], None]) -> APIRouter:
    router, thread = common.router(allowed=writable), ThreadPoolExecutor(1)

    async def written(work: Callable[[], Response]) -> Response:
        response = await common.on(thread, work)
        changed()
        return response

    @router.post("/records", response_model=Upserted)
    async def upsert(body: Upsert) -> Response:
        """Add or update records, all or none. It needs --writable."""

        def work() -> Response:
            with gathered() as notes, without_files():
                return answer(noted(collection.upsert(body.records), notes))

        return await written(work)

    @router.post("/records/delete", response_model=Deleted)
    async def delete(body: Delete) -> Response:
        """Delete records by their ids or by a filter. It needs --writable."""

        def work() -> Response:
            with gathered() as notes:
                count = collection.delete(body.ids, where=body.where)
                return answer(noted({"deleted": count}, notes))

        return await written(work)

    return router
