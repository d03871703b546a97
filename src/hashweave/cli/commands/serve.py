from typing import Annotated

import typer

from hashweave.cli import options as shared
from hashweave.cli.output import note
from hashweave.errors import PYTHON, import_extra, spelled


def command(
    file: shared.File,
    port: Annotated[
        int, typer.Option("--port", metavar="N", min=0, max=65535, help="0 picks a free one.")
    ] = 8000,
    host: Annotated[
        str, typer.Option("--host", metavar="ADDRESS", help="0.0.0.0 opens it to other machines.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None,
        typer.Option(
            "--token",
            metavar="TOKEN",
            envvar="HASHWEAVE_TOKEN",
            help="Answer only requests that have this bearer token.",
        ),
    ] = None,
    no_token: Annotated[
        bool,
        typer.Option("--no-token", help="Let anyone who reaches --host read every record."),
    ] = False,
    allowed_hosts: Annotated[
        list[str] | None,
        typer.Option(
            "--allow-host", metavar="NAME", help="A host name to answer to, as behind a proxy."
        ),
    ] = None,
    writable: Annotated[
        bool,
        typer.Option("--writable", help="Take new records, deletes and answers. Needs a token."),
    ] = False,
) -> None:
    """Search a collection over HTTP and in a browser. Without --writable it is only read."""
    for module in ("fastapi", "uvicorn", "python_multipart"):
        import_extra(module, "server")
    from hashweave.collection import Collection
    from hashweave.server.limits import FILTER_SECONDS
    from hashweave.server.running import serve

    with Collection.open(file, filter_seconds=FILTER_SECONDS) as collection, spelled(PYTHON):
        serve(
            collection,
            file.name,
            host=host,
            port=port,
            token=token,
            is_public=no_token,
            allowed_hosts=allowed_hosts or (),
            writable=writable,
            tell=note,
        )
