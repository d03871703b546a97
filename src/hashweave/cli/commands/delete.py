from typing import Annotated

import typer

from hashweave.cli import clusters
from hashweave.cli import options as shared
from hashweave.cli.output import say
from hashweave.errors import InputError


def command(
    file: shared.File,
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="The records to delete.")
    ] = None,
    where: Annotated[
        str | None, typer.Option("--where", metavar="SQL", help="Delete the records that pass.")
    ] = None,
    workers: clusters.Workers = None,
    scheduler: clusters.Scheduler = None,
) -> None:
    """Delete records from a collection, and erase what only they held."""
    with clusters.opened(file, workers, scheduler) as collection:
        with shared.reporting():
            count = collection.delete(ids or None, where=where)
        if ids and not count:
            raise InputError("Nothing was deleted. Ids are compared exactly, as text.")
        say(f"Deleted {count:,}. Records now: {len(collection):,}.")
