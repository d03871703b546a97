from pathlib import Path
from typing import Annotated

import typer

from hashweave.cli import clusters
from hashweave.cli import options as shared
from hashweave.cli.output import say


def command(
    file: shared.File,
    table: Annotated[Path, typer.Argument(help="The records, in any format that build reads.")],
    ignore: Annotated[
        list[str] | None,
        typer.Option("--ignore", metavar="COL", help="Leave out a column of the table."),
    ] = None,
    force: Annotated[
        bool,
        typer.Option("--force", help="Where ids are row numbers, replace even unrelated records."),
    ] = False,
    links: shared.Links = None,
    views: shared.Views = None,
    encoding: shared.Encoding = None,
    separator: shared.Separator = None,
    sheet: shared.Sheet = None,
    decimal: shared.Decimal = None,
    workers: clusters.Workers = None,
    scheduler: clusters.Scheduler = None,
) -> None:
    """Add records to a collection, or update the columns of those that have the same ids."""
    with clusters.opened(file, workers, scheduler) as collection:
        with shared.reporting() as progress:
            counts = collection.upsert(
                table,
                ignore=ignore or (),
                force=force,
                links=links,
                views=shared.parse_views(views),
                encoding=encoding,
                separator=separator,
                sheet=sheet,
                decimal=decimal,
                progress=progress,
            )
        say(
            f"Added {counts['added']:,} and replaced {counts['replaced']:,}. "
            f"Records now: {len(collection):,}."
        )
