"""hashweave methods."""

from typing import Annotated

import typer

from hashweave.cli.output import Format, FormatOption, note, print_frame, say


def command(
    method: Annotated[
        str | None, typer.Argument(help="Describe this method in full, with its parameters.")
    ] = None,
    format: FormatOption = Format.table,
) -> None:
    """List the hashing methods, and what each needs and supports."""
    import polars as pl

    from hashweave.hashers import list_methods
    from hashweave.hashers.describe import describe, explain

    rows = [describe(name) for name in (list_methods() if method is None else [method])]
    frame = pl.DataFrame(rows, schema=dict.fromkeys(rows[0], pl.String))
    if format is not Format.table:
        print_frame(frame, format)
    elif method is None:
        print_frame(frame.drop("parameters"), format)
        note("hashweave methods NAME describes one method and its parameters.")
    else:
        facts = [f"{key}: {value}" for key, value in rows[0].items() if value and key != "summary"]
        say(*explain(method).split("\n"), "", *facts)
