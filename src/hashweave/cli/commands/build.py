from pathlib import Path
from typing import Annotated

import typer

from hashweave.cli import clusters
from hashweave.cli import options as shared
from hashweave.cli.output import Format, FormatOption
from hashweave.errors import InputError

COMMAND_CLASS = shared.TakesPairs


def command(
    tables: Annotated[
        list[Path],
        typer.Argument(
            metavar="TABLE...",
            help="A CSV, TSV, Parquet, JSON, JSON Lines or Excel file, or a folder of images; "
            "for shards, several files, a folder or a glob.",
        ),
    ],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FILE", help="The collection to write.")
    ],
    id: Annotated[
        str | None,
        typer.Option("--id", metavar="COL", help="By default an evident one, or the row number."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing file.")] = False,
    sources: shared.Sources = None,
    ignore: shared.Ignore = None,
    kinds: shared.Kinds = None,
    weights: shared.Weights = None,
    embed: shared.Embed = None,
    links: shared.Links = None,
    views: shared.Views = None,
    goal: shared.Goal = None,
    bits: shared.Bits = None,
    method: shared.Method = None,
    labels: shared.Labels = None,
    seed: shared.Seed = None,
    encoding: shared.Encoding = None,
    separator: shared.Separator = None,
    sheet: shared.Sheet = None,
    decimal: shared.Decimal = None,
    format: FormatOption = Format.table,
    workers: clusters.Workers = None,
    scheduler: clusters.Scheduler = None,
    shard_rows: clusters.ShardRows = None,
) -> None:
    """Make a searchable collection from a table, and print each column's kind and weight."""
    from hashweave.collection import MEMORY, Collection

    if str(output) == MEMORY:
        raise InputError("A collection in memory would end with this command. Give -o a file name.")
    with clusters.joined(workers, scheduler) as cluster, shared.reporting() as progress:
        collection = Collection.build(
            output,
            tables[0] if len(tables) == 1 else tables,
            id=id,
            goal=goal,
            bits=bits,
            method=method,
            sources=sources or None,
            ignore=ignore,
            kinds=shared.parse_kinds(kinds),
            weights=shared.parse_weights(weights),
            embed=shared.parse_embed(embed),
            labels=labels,
            links=links,
            views=shared.parse_views(views),
            seed=seed or 0,
            force=force,
            encoding=encoding,
            separator=separator,
            sheet=sheet,
            decimal=decimal,
            cluster=cluster,
            shard_rows=shard_rows,
            progress=progress,
        )
    with collection:
        shared.print_info(output, collection.info(), format)
