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
    text: Annotated[
        str | None,
        typer.Option("--text", metavar="COL", help="Search for this column alone, as free text."),
    ] = None,
    align: deciding.Align = None,
    where: shared.Where = None,
    group_by: shared.GroupBy = None,
    min_score: shared.MinScore = None,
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
            queries, k, id=id, text=text, records=records, where=where, group_by=group_by,
            min_score=min_score, rerank=rerank, candidates=candidates, explain=explain,
            encoding=encoding, separator=separator, sheet=sheet, decimal=decimal,
            align=deciding.parse_alignment(align), progress=progress,
        )  # fmt: skip
        print_frames(frames, format, raw=raw)
