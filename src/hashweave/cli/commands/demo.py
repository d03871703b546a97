from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from hashweave.cli.output import Format, note, print_frame, say


def command(
    folder: Annotated[
        Path | None,
        typer.Option("--files", metavar="FOLDER", help="Only write the example tables there."),
    ] = None,
) -> None:
    """Deduplicate and search made-up tables, then learn codes from handwritten digits."""
    if folder is not None:
        from hashweave._demo import files

        note(f"Wrote {', '.join(map(str, files.write(folder)))}.")
        return
    from hashweave._demo import digits, people, table

    for heading, result in chain(people.scenes(), table.scenes(), digits.scenes()):
        say("", *heading.split("\n"), "")
        if isinstance(result, str):
            say(*result.split("\n"))
        else:
            print_frame(result, Format.table)
