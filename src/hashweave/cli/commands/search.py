from pathlib import Path
from typing import Annotated, Any

import typer

from hashweave.cli import clusters
from hashweave.cli import options as shared
from hashweave.cli.output import Format, FormatOption, RawOption, print_frame
from hashweave.errors import InputError


def command(
    file: shared.File,
    text: Annotated[str | None, typer.Argument(help="Free text to search for.")] = None,
    values: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="COL=VALUE", help="A value for one source; repeatable."),
    ] = None,
    image: Annotated[
        Path | None, typer.Option("--image", metavar="FILE", help="A picture to search by.")
    ] = None,
    like: Annotated[
        str | None, typer.Option("--like", metavar="ID", help="Find others like this record.")
    ] = None,
    k: shared.K = 10,
    where: shared.Where = None,
    group_by: shared.GroupBy = None,
    offset: Annotated[
        int, typer.Option("--offset", metavar="N", help="How many hits to skip, for a later page.")
    ] = 0,
    min_score: shared.MinScore = None,
    rerank: shared.Rerank = None,
    candidates: shared.Candidates = None,
    explain: shared.Explain = False,
    format: FormatOption = Format.table,
    raw: RawOption = False,
    workers: clusters.Workers = None,
    scheduler: clusters.Scheduler = None,
) -> None:
    """Find the records closest to free text, to values for some columns, a picture or a record."""
    from hashweave.features.images.columns import image_column

    if (text is not None or bool(values or image)) == (like is not None):
        raise InputError(
            "Search by any of free text, --with COL=VALUE and --image FILE, or else by --like ID."
        )
    options: dict[str, Any] = {
        "where": where,
        "group_by": group_by,
        "offset": offset,
        "min_score": min_score,
        "rerank": rerank,
        "candidates": candidates,
        "explain": explain,
    }
    with clusters.opened(file, workers, scheduler) as collection, shared.reporting():
        if like is not None:
            hits = collection.similar(like, k, **options)
        elif not (values or image):
            hits = collection.search(text or "", k, **options)
        else:
            info = collection.info()
            names = [column["name"] for column in info["columns"]]
            query = dict(shared.split_assignment("--with", value, names) for value in values or [])
            if image is not None:
                query[image_column(info)] = str(image.absolute())
            if len(query) < len(values or []) + (image is not None):
                raise InputError("--with names a column twice. Give each column one value.")
            hits = collection.search(query, k, text=text, **options)
    print_frame(hits, format, raw=raw)
