from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from hashweave.cli import clusters, deciding
from hashweave.cli import options as shared
from hashweave.cli import review as asking
from hashweave.cli.output import Format, FormatOption, RawOption
from hashweave.errors import InputError

COMMAND_CLASS = shared.TakesPairs


def command(
    tables: Annotated[
        list[Path],
        typer.Argument(
            metavar="TABLE...",
            help="One or more tables, each a file or a folder or glob of files. Or a collection.",
        ),
    ],
    id: Annotated[
        list[str] | None,
        typer.Option(
            "--id",
            metavar="COL",
            help="By default an evident one, or the row number. Each table takes the first it has.",
        ),
    ] = None,
    align: deciding.Align = None,
    duplicate_free: Annotated[
        list[str] | None,
        typer.Option(
            "--duplicate-free",
            metavar="TABLE",
            help="A table with no duplicates of its own, by its stem.",
        ),
    ] = None,
    merge: Annotated[
        bool, typer.Option("--merge", help="Print one master record for each cluster.")
    ] = False,
    take: Annotated[
        list[str] | None,
        typer.Option(
            "--take",
            metavar="COL=RULE",
            help="Merge by commonest, longest, newest:COL, prefer:TABLE or all. "
            "COL+COL come from one row.",
        ),
    ] = None,
    origins: Annotated[
        bool, typer.Option("--origins", help="Merge, and name the row that gave each value.")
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
    """Give every row a cluster: the rows that are the same thing share one."""
    from hashweave.collection import dedupe
    from hashweave.entities.options import DecisionOptions

    stored = [table for table in tables if deciding.is_collection(table)]
    if stored and len(tables) > 1:
        raise InputError(f"{stored[0]} is a collection. Add the tables to it, or link them to it.")
    merge, rules = merge or origins or bool(take), _rules(take)
    deciding.check_one_view(merge=merge, pairs=pairs, explain=explain)
    fitting = deciding.fitting(sources, ignore, kinds, weights, embed, seed)
    kept = {
        "same": same,
        "different": different,
        "identifiers": identifiers,
        "missing": deciding.parse_missing(missing),
    }
    options: dict[str, Any] = {name: own or ([] if reset else None) for name, own in kept.items()}
    options["min_probability"] = min_probability
    if reset and min_probability is None:
        options["min_probability"] = DecisionOptions().min_probability
    deciding.check_outputs(outputs, [*tables, answers, truth, audit], force)
    options["answers"] = asking.checked(answers, review, audit, keeps=bool(stored))
    with ExitStack() as stack:
        with shared.reporting() as progress:
            if stored:
                deciding.refuse_for_collection(stored[0], fitting | {"id": id, "ignore": None})
                if align or duplicate_free:
                    raise InputError("--align and --duplicate-free need several tables.")
                collection = stack.enter_context(clusters.opened(stored[0], workers, scheduler))
                found = collection.dedupe(
                    ignore=ignore or ([] if reset else None),
                    relearn=relearn,
                    progress=progress,
                    **options,
                )
            else:
                cluster = stack.enter_context(clusters.joined(workers, scheduler))
                found = dedupe(
                    tables if len(tables) > 1 else tables[0], id=id,
                    align=deciding.parse_alignment(align), duplicate_free=duplicate_free,
                    encoding=encoding, separator=separator, sheet=sheet,
                    decimal=decimal, cluster=cluster, progress=progress, **options, **fitting,
                )  # fmt: skip
        found = asking.reviewed(found, answers) if review and not audit else found
    audit = audit and asking.audited(found, audit, audit_size, asks=review)
    frame = found.pairs if pairs else found.explain(*explain) if explain else None
    frame = found.merge(rules, origins=origins) if merge else frame
    deciding.hand_over(found, frame, outputs, format, raw)
    with shared.reporting():
        deciding.summarise(found, outputs, force, truth, audit)


def _rules(given: list[str] | None) -> dict[tuple[str, ...], str]:
    pairs = [shared.split_assignment("--take", text) for text in given or ()]
    rules = {tuple(name.strip() for name in names.split("+")): rule for names, rule in pairs}
    if len(rules) < len(pairs):
        raise InputError("--take names a column twice. A column has one rule.")
    return rules
