from pathlib import Path
from typing import Annotated

import typer

from hashweave.cli import options as shared
from hashweave.cli.output import note, say


def command(
    file: shared.File,
    to: Annotated[
        str, typer.Option("--to", metavar="faiss|npy|parquet|pgvector", help="The format.")
    ],
    target: Annotated[
        str,
        typer.Option(
            "-o",
            "--output",
            metavar="TARGET",
            help="The file, which gets TARGET.ids.csv and TARGET.model beside it; "
            "for pgvector, a connection string.",
        ),
    ],
    table: Annotated[
        str | None,
        typer.Option("--table", metavar="NAME", help="For pgvector; by default FILE's own name."),
    ] = None,
    schema: Annotated[
        str | None, typer.Option("--schema", metavar="NAME", help="The table's schema.")
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(
            "--model", metavar="PATH", help="Where to write the model that encodes queries."
        ),
    ] = None,
    force: Annotated[
        bool,
        typer.Option("--force", help="Replace existing files, and a table that an export made."),
    ] = False,
) -> None:
    """Write a collection's codes, ids and model for faiss, NumPy, Parquet or PostgreSQL."""
    from hashweave.interop import export

    with shared.reporting() as progress:
        done = export(
            file, target, to=to, table=table, schema=schema, model=model, force=force,
            progress=progress,
        )  # fmt: skip
    note(f"Exported {done['records']:,} codes of {done['bits']} bits.")
    for path in done["files"]:
        note(f"Wrote {path}")
    if "query" in done:
        if model is None:
            note("Note: --model PATH also writes the model, for encoding new queries.")
        note("This query finds the neighbors of the first record:")
        say(*done["query"].split("\n"))
