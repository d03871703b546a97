"""What the commands `dedupe` and `link` share: their options, the review and the summary."""

from __future__ import annotations

import csv
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from hashweave._system.files import check_replaceable, replacing
from hashweave.cli import options, saving
from hashweave.cli.layout import Layout, cell_text
from hashweave.cli.output import Format, guarded, note, print_frames
from hashweave.errors import InputError, visible

if TYPE_CHECKING:
    import polars as pl

    from hashweave.entities.results import Decided

Found = TypeVar("Found", bound="Decided")

_QUESTIONS_AT_ONCE = 5
_KEYS = {"y": "yes", "n": "no", "s": "skip", "q": "quit"}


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
Answers = Annotated[
    Path | None, _option("--answers", metavar="FILE", help="A CSV of left_id, right_id and same.")
]
Review = Annotated[
    bool, _option("--review", help="Ask about the most informative pairs, and add to --answers.")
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


def checked(answers: Path | None, review: bool, *, keeps: bool = False) -> Path | None:
    """The answers to start from. A review may begin a new file."""
    if review and answers is None and not keeps:
        raise InputError("--review needs a file to keep the answers in: add --answers answers.csv.")
    if review and answers is not None and answers.suffix.lower() != ".csv":
        raise InputError(f"--review writes CSV, so name a .csv file rather than {answers}.")
    if review and answers is not None and answers.is_file() and answers.stat().st_size:
        _check_headings(answers)
    return None if review and answers is not None and not answers.exists() else answers


def reviewed(found: Found, path: Path | None) -> Found:
    """Ask until the user has had enough. Each answer is in the file before the next question."""
    import polars as pl

    from hashweave.entities.answers import FINGERPRINTS

    lines, skipped = _lines_of(path), set[tuple[Any, Any]]()
    note("Is each pair the same thing? Type y, n, s to skip or q to finish, and press Enter.")
    while True:
        asked = found.questions(len(skipped) + _QUESTIONS_AT_ONCE).to_dicts()
        fresh = [pair for pair in asked if (pair["left_id"], pair["right_id"]) not in skipped]
        given, reply = [], "quit"
        for pair in fresh[:_QUESTIONS_AT_ONCE]:
            if (reply := _ask(pair)) == "quit":
                break
            if reply == "skip":
                skipped.add((pair["left_id"], pair["right_id"]))
                continue
            ids = {side: pair[side] for side in ("left_id", "right_id")}
            given.append(ids | {"same": reply} | {name: pair[name] for name in FINGERPRINTS})
            spelt = guarded(pl.Series(list(map(str, ids.values()))))
            _write(path, lines := [*lines, given[-1] | dict(zip(ids, spelt, strict=True))])
        found = found.answer(given) if given else found
        if reply == "quit":
            return found


def _check_headings(path: Path) -> None:
    """A review writes the file anew, so it must be one of answers, even if it has none yet."""
    from hashweave.entities.answers import COLUMNS, plain_heading
    from hashweave.tables.readers import open_table

    if not {*map(plain_heading, open_table(path).columns)} >= {*COLUMNS}:
        raise InputError(f"{path} is no file of answers, for it lacks {', '.join(COLUMNS)}.")


def _lines_of(path: Path | None) -> list[dict[str, Any]]:
    from hashweave.entities.answers import plain_heading
    from hashweave.tables.readers import open_table

    if path is None or not path.exists():
        return []
    rows = [row for batch in open_table(path).batches() for row in batch.frame.to_dicts()]
    return [{plain_heading(name): value for name, value in row.items()} for row in rows]


def _write(path: Path | None, lines: list[dict[str, Any]]) -> None:
    if path is not None:
        with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(lines[0] | lines[-1]), lineterminator="\n")
            writer.writeheader()
            writer.writerows(lines)


def _ask(pair: dict[str, Any]) -> str:
    names = dict.fromkeys(name.partition(".")[2] for name in pair if "." in name)
    rows = [
        [
            visible(name),
            *(cell_text(pair.get(f"{side}.{name}"), exact=True) for side in ("left", "right")),
        ]
        for name in names
    ]
    header = ["", *(visible(str(pair[side])) for side in ("left_id", "right_id"))]
    layout = Layout(header, [False] * 3, rows, width=shutil.get_terminal_size().columns)
    for line in [
        "",
        *layout.lines(header),
        layout.rule(),
        *(one for row in rows for one in layout.lines(row)),
    ]:
        note(line)
    while True:
        print(
            f"Probability {pair['probability']:.2f}. The same? [y/n/s/q] ",
            end="",
            file=sys.stderr,
            flush=True,
        )
        try:
            typed = sys.stdin.readline() or "q"
        except KeyboardInterrupt:
            typed = "q"
        if (reply := _KEYS.get(typed := typed.strip().lower(), typed)) in _KEYS.values():
            return reply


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


def summarise(found: Decided, outputs: list[Path] | None, force: bool, truth: Path | None) -> None:
    for line in str(found).split("\n"):
        note(line.replace("Answers to some questions", "--review"))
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
        linkage_report(found, report, truth=truth, force=force)
        note(f"Wrote {report}.")
