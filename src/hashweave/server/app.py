"""The application: the routes, the page and the guards around them."""

from collections.abc import Container
from importlib import metadata, resources
from typing import Any

from fastapi import FastAPI, Request, Response

from hashweave.collection import Collection
from hashweave.errors import InputError
from hashweave.server.answers import handle_failures
from hashweave.server.clustering import DedupeRunner
from hashweave.server.guards import Guards
from hashweave.server.routes.linkage import linkage_routes
from hashweave.server.routes.records import record_routes, write_routes
from hashweave.server.routes.searching import search_routes
from hashweave.server.routes.state import state_routes

_STATIC = resources.files("hashweave.server") / "static"
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_FILES = {"/": "index.html", "/docs": "docs.html"} | {
    f"/static/{file.name}": file.name
    for file in _STATIC.iterdir()
    if file.name.endswith((".css", ".js", ".svg"))
}
_OPEN_PATHS = {*_FILES, "/openapi.json", "/health"}


def make_app(
    collection: Collection,
    name: str,
    *,
    token: str | None = None,
    hosts: Container[str] | None = (),
    writable: bool = False,
) -> FastAPI:
    """The HTTP application for a collection.

    `hosts` are the names to answer to besides loopback's, or None for any.
    """
    if writable and token is None:
        raise InputError(
            "--writable needs a token, even on this machine, where any user or program could "
            "otherwise change the records. Set HASHWEAVE_TOKEN, or give --token."
        )
    app = FastAPI(
        title="hashweave",
        version=metadata.version("hashweave"),
        description="Search one collection, look through its clusters, and change it.",
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,
        # FastAPI's own pages load their scripts from other sites.
        docs_url=None,
        redoc_url=None,
    )
    app.include_router(search_routes(collection))
    app.include_router(record_routes(collection))
    clustering = DedupeRunner(collection, keep=writable)
    app.include_router(write_routes(collection, writable, clustering.discard))
    app.include_router(linkage_routes(collection, clustering, writable))
    app.include_router(state_routes(collection, name, writable))
    for path, file in _FILES.items():
        _add_file(app, path, file)
    handle_failures(app)
    app.add_middleware(Guards, token=token, hosts=hosts, open_paths=_OPEN_PATHS)
    _describe_token(app.openapi(), needed=token is not None)
    return app


def _add_file(app: FastAPI, path: str, file: str) -> None:
    """Read once, here, so that no request ever names a file."""
    content, media_type = (_STATIC / file).read_bytes(), _TYPES[file.rpartition(".")[2]]

    async def send(request: Request) -> Response:
        return Response(content, 200, {"Cache-Control": "no-cache"}, media_type)

    app.add_route(path, send, include_in_schema=False)


def _describe_token(description: dict[str, Any], *, needed: bool) -> None:
    description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for path in description["paths"].keys() - _OPEN_PATHS:
        for operation in description["paths"][path].values():
            operation["security"] = [{"token": []}] if needed else [{"token": []}, {}]
