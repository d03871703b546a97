from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from hashweave.cli import clusters, deciding
from hashweave.cli import options as shared
from hashweave.cli.output import Format, FormatOption, RawOption

COMMAND_CLASS = shared.TakesPairs


def command(
    table: Annotated[
        Path,
        typer.Argument(
            metavar="TABLE", help="A table, a folder or glob of its files, or a collection."
        ),
    ],
    id: deciding.Id = None,
    merge: Annotated[
        bool, typer.Option("--merge", help="Print one best record for each cluster.")
    ] = False,
    relearn: Annotated[
        bool,
        typer.Option(
            "--relearn",
            help="In a collection, seek pairs for all records, and clear what is damaged.",
        ),
    ] = False,
    reset: Annotated[
        bool,
        typer.Option("--reset", help="In a collection, clear the kept cut, rules and --ignore."),
    ] = False,
    min_probability: deciding.MinProbability = None,
    same: deciding.Same = None,
    different: deciding.Different = None,
    answers: deciding.Answers = None,
    review: deciding.Review = False,
    pairs: deciding.Pairs = False,
    outputs: deciding.Outputs = None,
    force: shared.Force = False,
    truth: deciding.Truth = None,
    sources: shared.Sources = None,
    ignore: shared.Ignore = None,
    kinds: shared.Kinds = None,
    weights: shared.Weights = None,
    embed: shared.Embed = None,
    seed: shared.Seed = None,
    encoding: shared.Encoding = None,
    separator: shared.Separator = None,
    sheet: shared.Sheet = None,
    decimal: shared.Decimal = None,
    format: FormatOption = Format.table,
    raw: RawOption = False,
    workers: clusters.Workers = None,
    scheduler: clusters.Scheduler = None,
) -> None:
    """Give every row a cluster: the rows that are the same thing share one."""
    from hashweave.collection import dedupe
    from hashweave.entities.options import DecisionOptions

    is_stored = deciding.is_collection(table)
    fitting = deciding.fitting(sources, ignore, kinds, weights, embed, seed)
    options: dict[str, Any] = {
        "min_probability": min_probability,
        "same": same or ([] if reset else None),
        "different": different or ([] if reset else None),
    }
    if reset and min_probability is None:
        options["min_probability"] = DecisionOptions().min_probability
    deciding.check_outputs(outputs, [table, answers, truth], force)
    options["answers"] = deciding.checked(answers, review, keeps=is_stored)
    with ExitStack() as stack:
        with shared.reporting() as progress:
            if is_stored:
                deciding.refuse_for_collection(table, fitting | {"id": id, "ignore": None})
                collection = stack.enter_context(clusters.opened(table, workers, scheduler))
                found = collection.dedupe(
                    ignore=ignore or ([] if reset else None),
                    relearn=relearn,
                    progress=progress,
                    **options,
                )
            else:
                cluster = stack.enter_context(clusters.joined(workers, scheduler))
                found = dedupe(
                    table, id=id, encoding=encoding, separator=separator, sheet=sheet,
                    decimal=decimal, cluster=cluster, progress=progress, **options, **fitting,
                )  # fmt: skip
        found = deciding.reviewed(found, answers) if review else found
    frame = found.pairs if pairs else found.merged if merge else None
    deciding.hand_over(found, frame, outputs, format, raw)
    deciding.summarise(found, outputs, force, truth)
