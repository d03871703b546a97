"""The routes that tell of the collection and the server."""

from typing import Any

from fastapi import APIRouter

from hashweave.collection import Collection, revision
from hashweave.features.images.files import MAX_PIXELS
from hashweave.server import limits
from hashweave.server.routes import common

_INFO = {
    "name": "shop.hw",
    "revision": "52f84caee435c728",
    "writable": False,
    "records": 4,
    "id_column": "id",
    "bits": 256,
    "columns": [{"name": "name", "kind": "short text", "weight": 1.0, "note": ""}],
    "sources": [{"name": "name", "kind": "short text", "columns": ["name"], "takes": "prose"}],
    "limits": {"k": limits.MAX_K, "upload_bytes": limits.MAX_UPLOAD_BYTES, "…": "…"},
    "…": "…",
}


def state_routes(collection: Collection, name: str, writable: bool) -> APIRouter:
    router = common.router()

    @router.get("/info", responses=common.example(_INFO))
    def info() -> dict[str, Any]:
        """The number of records, each column's kind and weight, and this server's limits."""
        stated = {
            "k": limits.MAX_K,
            "candidates": limits.MAX_CANDIDATES,
            "queries": limits.MAX_QUERIES,
            "batch_work": limits.MAX_BATCH_WORK,
            "records": limits.MAX_RECORDS,
            "answers": limits.MAX_ANSWERS,
            "listed": limits.MAX_LISTED,
            "body_bytes": limits.MAX_BODY_BYTES,
            "upload_bytes": limits.MAX_UPLOAD_BYTES,
            "image_pixels": MAX_PIXELS,
            "filter_seconds": limits.FILTER_SECONDS,
        }
        own = {"name": name, "revision": revision(collection), "writable": writable}
        return own | collection.info() | {"limits": stated}

    @router.get("/health", responses=common.example({"status": "ok"}))
    def health() -> dict[str, str]:
        """Whether the collection can be read: 200 if so, and 503 if not. It needs no token."""
        len(collection)
        return {"status": "ok"}

    return router
