"""The routes that link a record, show a collection's clusters, and take answers about them."""

from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response

from hashweave._system.reports import gathered
from hashweave.collection import Collection
from hashweave.errors import InputError, unknown_name
from hashweave.features.images.files import without_files
from hashweave.server.answers import answer, noted
from hashweave.server.clustering import DedupeRunner
from hashweave.server.limits import MAX_LISTED
from hashweave.server.messages import (
    AnswerPage,
    Answers,
    Audited,
    ClusterPage,
    Explanation,
    Link,
    Linked,
    Questions,
    Recognised,
    Summary,
    Working,
    must_be,
    whole_number,
)
from hashweave.server.routes import common
from hashweave.tables.cells.text import as_written
from hashweave.tables.names import find_column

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
Text = Annotated[
    str | None,
    Query(description="Give the clusters of the records that a search finds, of any size."),
]
Rows = Annotated[
    Literal["records", "merged", "answers"],
    Query(description="Every record with its cluster, the master records, or the answers."),
    must_be("records, merged or answers"),
]


def linkage_routes(collection: Collection, clustering: DedupeRunner, writable: bool) -> APIRouter:
    router, writing, thread = (
        common.router(),
        common.router(allowed=writable),
        ThreadPoolExecutor(1),
    )

    @router.post("/link", response_model=Linked)
    async def link(body: Link) -> Response:
        """The stored record that is the same thing as this one, if any. Nothing is stored."""

        def work() -> Response:
            with gathered() as notes, without_files():
                return answer(noted({"partner": _partner(collection, body)}, notes))

        return await common.on(thread, work)

    @router.get("/clusters", response_model=ClusterPage, responses=_WORKING)
    async def clusters(
        count: Count = 20,
        offset: Offset = 0,
        order: Order = "size",
        id: Id = None,
        text: Text = None,
    ) -> Response:
        """The clusters of two records or more. The first call after a change runs dedupe."""
        return await clustering.told(lambda found: found.page(offset, count, order, id, text))

    @router.get("/explain", response_model=Explanation, responses=_WORKING)
    async def explain(
        left_id: Annotated[str, Query(description="A record's id.", examples=["007"])],
        right_id: Annotated[str, Query(description="That of any other.", examples=["14"])],
    ) -> Response:
        """Why two records are in one cluster, or are not."""
        return await clustering.told(lambda found: found.explained(left_id, right_id))

    @router.get(
        "/download",
        response_class=Response,
        responses=_WORKING | {200: {"content": {"text/csv": {}}}},
    )
    async def download(rows: Rows = "records") -> Response:
        """The result of dedupe, as CSV."""
        return await clustering.told(lambda found: found.csv(rows))

    @router.get("/questions", response_model=Questions, responses=_WORKING)
    async def questions(count: Count = 10) -> Response:
        """The pairs whose answers would teach dedupe most."""
        return await clustering.told(lambda found: found.questions(count))

    @router.get("/answers", response_model=AnswerPage, responses=_WORKING)
    async def saved_answers(count: Count = 20, offset: Offset = 0) -> Response:
        """The answers that the collection keeps."""
        return await clustering.told(lambda found: found.answers(offset, count))

    @writing.post("/answers", response_model=Summary)
    async def answers(body: Answers) -> Response:
        """Say which pairs are the same. They are kept, and learned from. It needs --writable."""
        return answer(await clustering.answered(body.listed()))

    @router.post("/answers/recognise", response_model=Recognised, responses=_WORKING)
    async def recognise(body: Answers) -> Response:
        """Whether answers are about this collection's records, going by their fingerprints."""
        return await clustering.told(lambda found: found.recognised(body.listed()))

    @router.get("/audit", response_model=Questions, responses=_WORKING)
    async def audit(count: Count = 100) -> Response:
        """Accepted pairs, drawn at random."""
        return await clustering.told(lambda found: found.audit(count))

    @router.post("/audit", response_model=Audited, responses=_WORKING)
    async def audited(body: Answers) -> Response:
        """The precision that the answers about those measure. Nothing is stored."""
        return await clustering.told(lambda found: found.audited(body.listed()))

    router.include_router(writing)
    return router


def _partner(collection: Collection, body: Link) -> dict[str, Any] | None:
    info = collection.info()
    if not info["records"]:
        return None
    # Any other column would be paired by its content, which means reading the whole collection.
    names, id_column = [column["name"] for column in info["columns"]], info["id_column"] or "id"
    record = {
        name: value for name, value in body.record.items() if name in names or name != id_column
    }
    for name in record:
        if not find_column(name, names):
            raise unknown_name("column", name, names)
    if not any(map(as_written, record.values())):
        raise InputError("The record has no value to link it by.")
    found = collection.link([record], min_probability=body.min_probability).records.row(
        0, named=True
    )
    if found["right_id"] is None:
        return None
    own = {name[6:]: value for name, value in found.items() if name.startswith("right.")}
    given = {"id": found["right_id"], "cluster": found.get("right_cluster")}
    return given | {"probability": found["probability"], "record": own}
