from pathlib import Path
from typing import Annotated

import typer

from hashweave.cli import clusters, deciding
from hashweave.cli import options as shared
from hashweave.cli.output import Format, FormatOption, RawOption, print_frames


def command(
    file: shared.File,
    queries: Annotated[
        Path, typer.Argument(help="A table with a query in each row, or a folder of images.")
    ],
    k: shared.K = 1,
    id: Annotated[
        str | None,
        typer.Option(
            "--id", metavar="COL", help="The queries' ids; by default named like the collection's."
        ),
    ] = None,
    records: Annotated[
        bool, typer.Option("--records", help="Also print the columns of each hit.")
    ] = False,
    align: deciding.Align = None,
    where: shared.Where = None,
    rerank: shared.Rerank = None,
    candidates: shared.Candidates = None,
    explain: shared.Explain = False,
    encoding: shared.Encoding = None,
    separator: shared.Separator = None,
    sheet: shared.Sheet = None,
    decimal: shared.Decimal = None,
    format: FormatOption = Format.table,
    raw: RawOption = False,
    workers: clusters.Workers = None,
    scheduler: clusters.Scheduler = None,
) -> None:
    """Find the closest records for every row of another table."""
    with clusters.opened(file, workers, scheduler) as collection, shared.reporting() as progress:
        frames = collection.match_batches(
            queries, k, id=id, records=records, where=where, rerank=rerank, candidates=candidates,
            explain=explain, encoding=encoding, separator=separator, sheet=sheet, decimal=decimal,
            align=deciding.parse_alignment(align), progress=progress,
        )  # fmt: skip
        print_frames(frames, format, raw=raw)
