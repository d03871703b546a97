"""What the commands `dedupe` and `link` share: their options, the review and the summary."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hashweave._system.files import check_replaceable
from hashweave.cli import options, saving
from hashweave.cli.output import Format, note, print_frames
from hashweave.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from hashweave.entities.results import Decided


def _option(*names: str, metavar: str | None = None, help: str) -> Any:
    return typer.Option(
        *names, metavar=metavar, help=help, rich_help_panel="Deciding", show_default=False
    )


Id = Annotated[
    str | None,
    typer.Option("--id", metavar="COL", help="By default an evident one, or the row number."),
]
MinProbability = Annotated[
    float | None, _option("--min-probability", metavar="P", help="The cut; 0.5 by default.")
]
Same = Annotated[
    list[str] | None, _option("--same", metavar="COL", help="A column that must agree.")
]
Different = Annotated[
    list[str] | None, _option("--different", metavar="COL", help="A column that cannot agree.")
]
Identifiers = Annotated[
    list[str] | None,
    _option("--identifier", metavar="COL", help="A column in which one value is one thing."),
]
Missing = Annotated[
    list[str] | None,
    _option("--missing", metavar="[COL=]VALUE", help="A value that means there is none."),
]
Explain = Annotated[
    tuple[str, str] | None,
    _option("--explain", metavar="ID ID", help="Print why two rows are joined or not instead."),
]
Audit = Annotated[
    Path | None,
    _option(
        "--audit",
        metavar="FILE",
        help="Write random accepted pairs to a CSV, or measure the precision by its answers.",
    ),
]
AuditSize = Annotated[
    int,
    typer.Option(
        "--audit-size", metavar="N", min=1, help="How many to write.", rich_help_panel="Deciding"
    ),
]
Answers = Annotated[
    Path | None, _option("--answers", metavar="FILE", help="A CSV of left_id, right_id and same.")
]
Review = Annotated[
    bool,
    _option(
        "--review", help="Ask about the most informative pairs for --answers, or those of --audit."
    ),
]
Pairs = Annotated[
    bool, _option("--pairs", help="Print the accepted pairs with their evidence instead.")
]
Outputs = Annotated[
    list[Path] | None,
    _option(
        "-o",
        "--output",
        metavar="FILE",
        help="Write the rows to a .parquet or .csv file instead, or a report to an .html one.",
    ),
]
Truth = Annotated[
    Path | None,
    _option("--truth", metavar="FILE", help="True pairs, or id and cluster, to score by."),
]
Align = Annotated[
    list[str] | None,
    typer.Option(
        "--align",
        metavar="COL=OTHER",
        help="Which column holds the same: town=city, name=first+last, or notes= for none.",
    ),
]


def parse_alignment(given: list[str] | None) -> dict[str, list[str]]:
    pairs = (options.split_assignment("--align", text) for text in given or [])
    return {
        name.strip(): [part.strip() for part in others.split("+") if part.strip()]
        for names, others in pairs
        for name in names.split("+")
    }


def parse_missing(given: list[str] | None) -> dict[str, list[str]] | None:
    """A value under the empty name holds for any column."""
    found: dict[str, list[str]] = {}
    for text in given or ():
        name, sign, value = text.partition("=")
        found.setdefault(name if sign else "", []).append(value if sign else text)
    return found or None


def check_one_view(**given: Any) -> None:
    if len(chosen := [f"--{name}" for name, value in given.items() if value]) > 1:
        raise InputError(f"{' and '.join(chosen)} each say what to print. Give one of them.")


def fitting(
    sources: list[str] | None,
    ignore: list[str] | None,
    kinds: list[str] | None,
    weights: list[str] | None,
    embed: list[str] | None,
    seed: int | None,
) -> dict[str, Any]:
    """The options that say how a table's columns are read."""
    return {
        "sources": sources or None,
        "ignore": ignore,
        "kinds": options.parse_kinds(kinds),
        "weights": options.parse_weights(weights),
        "embed": options.parse_embed(embed),
        "seed": seed or 0,
    }


def is_collection(path: Path) -> bool:
    from hashweave.collection import MANIFEST

    if path.is_dir():
        return (path / MANIFEST).exists()
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def refuse_for_collection(path: Path, given: dict[str, Any]) -> None:
    for name in (name for name, value in given.items() if value):
        raise InputError(
            f"{path} is a collection, so --{name.removesuffix('s')} is for build and refit."
        )


def check_outputs(outputs: list[Path] | None, inputs: Sequence[Path | None], force: bool) -> None:
    for path in outputs or ():
        if path.suffix.lower() in saving.SUFFIXES:
            saving.check_target(path, inputs, force)
        elif path.suffix.lower() in (".html", ".htm"):
            from hashweave.evaluation.page import START

            check_replaceable(path, START, force)
        else:
            raise InputError(
                f"-o takes a .parquet or .csv file for the rows, or a report's name such as "
                f"report.html, and not {path}."
            )


def hand_over(
    found: Decided,
    frame: pl.DataFrame | None,
    outputs: list[Path] | None,
    format: Format,
    raw: bool,
) -> None:
    """Write the frame, or else the records, to each file that is for rows. With none, print it."""
    files = [path for path in outputs or () if path.suffix.lower() in saving.SUFFIXES]
    for path in files:
        own_types = path.suffix.lower() == ".parquet"
        frames = found.record_batches(own_types=own_types) if frame is None else [frame]
        saving.write_frames(frames, path, raw=raw)
        note(f"Wrote {path}.")
    if not files:
        print_frames(found.record_batches() if frame is None else [frame], format, raw=raw)


def summarise(
    found: Decided, outputs: list[Path] | None, force: bool, truth: Path | None, audit: Path | None
) -> None:
    from hashweave.entities.audit import in_words

    for line in str(found).split("\n"):
        note(line.replace("Answers to some questions", "--review"))
    if audit is not None:
        note(in_words(found.audited(audit)))
    reports = [path for path in outputs or () if path.suffix.lower() not in saving.SUFFIXES]
    if truth is None and not reports:
        return
    from hashweave.evaluation import linkage_report, score_linkage

    if truth is not None:
        scores = score_linkage(found, truth)
        note(
            "By the truth: precision {precision:.3f}, recall {recall:.3f}, F1 {f1:.3f}.".format_map(
                scores
            )
        )
    for report in reports:
        linkage_report(found, report, truth=truth, audit=audit, force=force)
        note(f"Wrote {report}.")
