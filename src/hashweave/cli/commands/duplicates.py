from typing import Annotated

import typer

from hashweave.cli import clusters
from hashweave.cli import options as shared
from hashweave.cli.output import Format, FormatOption, RawOption, note, print_frame


def command(
    file: shared.File,
    min_score: Annotated[
        float,
        typer.Option("--min-score", metavar="S", help="How alike records must be; 1 is identical."),
    ] = 0.9,
    where: shared.Where = None,
    format: FormatOption = Format.table,
    raw: RawOption = False,
    workers: clusters.Workers = None,
    scheduler: clusters.Scheduler = None,
) -> None:
    """List the groups of near-identical records."""
    with clusters.opened(file, workers, scheduler) as collection, shared.reporting() as progress:
        groups = collection.duplicates(min_score=min_score, where=where, progress=progress)
    print_frame(groups, format, raw=raw)
    n_groups = groups["group"].n_unique()
    note(f"Groups: {n_groups:,}, of {len(groups):,} records. A lower --min-score finds more.")
