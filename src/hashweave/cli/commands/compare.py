"""`hashweave compare`: train methods on the same splits, and score them."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hashweave.cli import options as shared
from hashweave.cli.output import Format, FormatOption, note, print_frame, progress
from hashweave.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from hashweave.evaluation import Comparison

COMMAND_CLASS = shared.TakesPairs


def _option(panel: str, text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=panel)


def command(
    data: Annotated[
        Path, typer.Argument(help="A folder of views, a file of matrices, or a table.")
    ],
    methods: Annotated[
        str,
        _option(
            "Methods",
            "Names, with any parameters: itq,chmis-aw:c1=8. Values such as c1=2/4/8 are searched.",
        ),
    ] = "weave,itq,lsh",
    bits: Annotated[str, _option("Methods", "Code lengths, such as 16,32,64.")] = "32",
    tune: Annotated[bool, _option("Methods", "Search the papers' grids.", "--tune")] = False,
    folds: Annotated[int, _option("Methods", "Folds for a search; 1 holds out a fifth.")] = 5,
    supervised: Annotated[
        bool, _option("Methods", "Give labels to methods that can do without.", "--supervised")
    ] = False,
    references: Annotated[
        bool, _option("Methods", "Add rows for random codes and exact float search.")
    ] = True,
    metrics: Annotated[
        str,
        _option(
            "Scores",
            "From precision@K, recall@K, map, map@K, map-found@K, N-recall@K, precision@rR, "
            "precision-found@rR, precision-pooled@rR, recall@rR, empty@rR, pr-area, radius-map.",
        ),
    ] = "precision@100,map",
    relevance: Annotated[
        str, _option("Scores", "label (or shared tag), pairs, nearest:5% or nearest:100.")
    ] = "auto",
    distance: Annotated[
        str, _option("Scores", "For exact search and nearest rows: euclidean, cosine or scaled.")
    ] = "auto",
    labels: Annotated[
        str | None, _option("Scores", "The column, variable or file that holds the labels.")
    ] = None,
    pairs: Annotated[
        Path | None, _option("Scores", "An edge list of rows that are relevant to each other.")
    ] = None,
    seeds: Annotated[str, _option("Rows", "Each seed is one repeat.")] = "0,1,2",
    split: Annotated[
        str, _option("Rows", "given or random; auto takes the data's own split if it has one.")
    ] = "auto",
    queries: Annotated[
        float | None, _option("Rows", "A count or a share of the rows; 0.1 of a random split.")
    ] = None,
    train_rows: Annotated[int | None, _option("Rows", "Train on at most this many.")] = None,
    held_out: Annotated[
        bool, _option("Rows", "Train on one half, and search the other.", "--held-out")
    ] = False,
    groups: Annotated[
        str | None, _option("Rows", "A table's column whose rows stay together.", metavar="COL")
    ] = None,
    views: Annotated[str | None, _option("Views", "Use only these, such as fou,kar.")] = None,
    query_view: Annotated[str | None, _option("Views", "Encode the queries from these.")] = None,
    target_view: Annotated[str | None, _option("Views", "Encode the database from these.")] = None,
    both_directions: Annotated[
        bool, _option("Views", "Swap those two as well, and average.", "--both-directions")
    ] = False,
    missing: Annotated[float, _option("Views", "Hide each view of a row with this chance.")] = 0.0,
    id: Annotated[
        str | None,
        _option("Sources", "The column that pairs and links name.", "--id", metavar="COL"),
    ] = None,
    sources: shared.Sources = None,
    ignore: shared.Ignore = None,
    kinds: shared.Kinds = None,
    links: shared.Links = None,
    encoding: shared.Encoding = None,
    separator: shared.Separator = None,
    sheet: shared.Sheet = None,
    decimal: shared.Decimal = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write .csv, .json, or an .html report with both."),
    ] = None,
    force: shared.Force = False,
    format: FormatOption = Format.table,
) -> None:
    """Train hashing methods on the same splits, and score their search results."""
    from hashweave.evaluation import read_dataset
    from hashweave.evaluation.comparison import Experiment
    from hashweave.evaluation.descriptions import describe
    from hashweave.evaluation.protocol import Protocol
    from hashweave.evaluation.saving import output_files

    protocol = Protocol(
        seeds=_integers("--seeds", seeds),
        split=split,
        queries=queries,
        train_rows=train_rows,
        held_out=held_out,
        relevance=relevance,
        distance=distance,
        views=views,
        query_view=query_view,
        target_view=target_view,
        both_directions=both_directions,
        missing=missing,
        supervised=supervised,
        folds=folds,
    )
    lengths = _integers("--bits", bits)
    for target in output_files(output, force=True) if output else []:
        if any(_is_same(target, source) for source in (data, pairs, links) if source):
            raise InputError(f"The results would replace {target}, an input. Choose another name.")
    if output:
        output_files(output, force)
    with shared.reporting():
        dataset = read_dataset(
            data, labels=labels, pairs=pairs, groups=groups, id=id, sources=sources, ignore=ignore,
            kinds=shared.parse_kinds(kinds), links=links, encoding=encoding, separator=separator,
            sheet=sheet, decimal=decimal,
        )  # fmt: skip
    experiment = Experiment(
        dataset, methods, lengths, metrics, protocol, references=references, tune=tune
    )
    for topic, text in describe(experiment.result.settings).items():
        note(f"{topic}: {text}")
    for text in dataset.notes:
        note(text)
    try:
        with progress() as report:
            experiment.run(report)
    except KeyboardInterrupt:
        note("Interrupted. These are the runs that had finished.")
        _deliver(experiment.result, format, output, force)
        raise typer.Exit(130) from None
    _deliver(experiment.result, format, output, force)
    if experiment.result.failures:
        raise typer.Exit(1)


def _is_same(one: Path, other: Path) -> bool:
    return one.exists() and other.exists() and one.samefile(other)


def _integers(flag: str, text: str) -> list[int]:
    try:
        return list(dict.fromkeys(int(part) for part in text.split(",")))
    except ValueError:
        raise InputError(f"{flag} takes whole numbers with commas between, not {text!r}.") from None


def _deliver(result: Comparison, format: Format, output: Path | None, force: bool) -> None:
    from hashweave.evaluation.descriptions import caveats

    print_frame(_for_people(result) if format is Format.table else result.summary(), format)
    for text in caveats(result):
        note(text)
    if output is not None and result.runs:
        note(f"Wrote {', '.join(map(str, result.save(output, force=force)))}.")


def _for_people(result: Comparison) -> pl.DataFrame:
    import polars as pl

    from hashweave.evaluation.descriptions import readable_rows

    return pl.DataFrame(readable_rows(result), infer_schema_length=None)
