"""The routes that give hits."""

from typing import Annotated, Any

from fastapi import APIRouter, File, Form, HTTPException, Request, Response, UploadFile

from hashweave.collection import Collection, Reply, search_like, with_text
from hashweave.features.images.columns import image_column
from hashweave.server.answers import answer, noted
from hashweave.server.batching import SearchBatcher
from hashweave.server.messages import (
    BatchResults,
    Hits,
    ImageSearch,
    Search,
    SearchBatch,
    Similar,
    must_be,
)
from hashweave.server.routes import common


def _hits(reply: Reply) -> Response:
    if reply.error is not None:
        raise reply.error
    return answer(_result(reply))


def _result(reply: Reply) -> dict[str, Any]:
    found = noted({"hits": reply.hits}, reply.notes)
    return found if reply.error is None else found | {"error": str(reply.error)}


def search_routes(collection: Collection) -> APIRouter:
    router, batcher = common.router(), SearchBatcher(collection)

    @router.post("/search", response_model=Hits)
    async def search(body: Search) -> Response:
        """The records closest to free text, to values for some columns, or to a vector."""
        return _hits(await batcher.search(with_text(body.query, body.text), body.request()))

    @router.post("/search/batch", response_model=BatchResults)
    async def search_batch(body: SearchBatch) -> Response:
        """Many searches with the same options, from one state of the collection."""
        found = await batcher.alone(lambda: batcher.replies(body.queries, body.request()))
        return answer({"results": list(map(_result, found))})

    @router.post("/similar", response_model=Hits)
    async def similar(body: Similar) -> Response:
        """The other records closest to a stored one."""

        def find() -> Reply:
            common.check_id(collection, body.id)
            return search_like(collection, body.id, body.request())

        return _hits(await batcher.alone(find))

    @router.post("/search/image", response_model=Hits)
    async def search_by_image(
        http: Request,
        image: Annotated[
            UploadFile, File(description="The picture to search by."), must_be("a file")
        ],
        request: Annotated[
            str,
            Form(
                description="A JSON object with any fields of /search, whose query is then an "
                "object of other columns' values; and column, if several columns hold images.",
                examples=['{"k": 1, "columns": ["name"]}'],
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
            query = with_text(body.query | {column: image.file.read()}, body.text)
            return batcher.replies([query], body.request())[0]

        return _hits(await batcher.alone(find))

    return router
