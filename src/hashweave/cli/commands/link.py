from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from hashweave.cli import clusters, deciding
from hashweave.cli import options as shared
from hashweave.cli import review as asking
from hashweave.cli.output import Format, FormatOption, RawOption

COMMAND_CLASS = shared.TakesPairs


def command(
    left: Annotated[Path, typer.Argument(metavar="LEFT", help="The table whose rows are printed.")],
    right: Annotated[Path, typer.Argument(metavar="RIGHT", help="A table, or a collection.")],
    id: deciding.Id = None,
    right_id: Annotated[
        str | None, typer.Option("--right-id", metavar="COL", help="If it has another name.")
    ] = None,
    many_to_one: Annotated[
        bool | None,
        typer.Option(
            "--many-to-one/--one-to-one",
            help="Say that left rows share partners, or demand that they do not.",
            show_default=False,
        ),
    ] = None,
    adapt: Annotated[
        bool | None,
        typer.Option(
            "--adapt/--no-adapt",
            help="Against a collection, link a few rows as one table, or one by one.",
        ),
    ] = None,
    align: deciding.Align = None,
    min_probability: deciding.MinProbability = None,
    same: deciding.Same = None,
    different: deciding.Different = None,
    identifiers: deciding.Identifiers = None,
    missing: deciding.Missing = None,
    answers: deciding.Answers = None,
    review: deciding.Review = False,
    pairs: deciding.Pairs = False,
    explain: deciding.Explain = None,
    audit: deciding.Audit = None,
    audit_size: deciding.AuditSize = 100,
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
    """Print every left row with its partner from the right table, or with none."""
    from hashweave.collection import link

    deciding.check_outputs(outputs, [left, right, answers, truth, audit], force)
    deciding.check_one_view(pairs=pairs, explain=explain)
    fitting = deciding.fitting(sources, ignore, kinds, weights, embed, seed)
    options: dict[str, Any] = {
        "id": id, "many_to_one": many_to_one, "align": deciding.parse_alignment(align),
        "answers": asking.checked(answers, review, audit), "same": same,
        "different": different, "min_probability": min_probability, "encoding": encoding,
        "separator": separator, "sheet": sheet, "decimal": decimal,
        "identifiers": identifiers, "missing": deciding.parse_missing(missing),
    }  # fmt: skip
    with ExitStack() as stack:
        with shared.reporting() as progress:
            if deciding.is_collection(right):
                deciding.refuse_for_collection(right, fitting | {"right-id": right_id})
                collection = stack.enter_context(clusters.opened(right, workers, scheduler))
                found = collection.link(left, adapt=adapt, progress=progress, **options)
            else:
                options["cluster"] = stack.enter_context(clusters.joined(workers, scheduler))
                found = link(
                    left, right, right_id=right_id, progress=progress, **options, **fitting
                )
        found = asking.reviewed(found, answers) if review and not audit else found
    audit = audit and asking.audited(found, audit, audit_size, asks=review)
    frame = found.pairs if pairs else found.explain(*explain) if explain else None
    deciding.hand_over(found, frame, outputs, format, raw)
    with shared.reporting():
        deciding.summarise(found, outputs, force, truth, audit)
