"""Asking the user about pairs: the review that teaches, and the audit that measures."""

from __future__ import annotations

import csv
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from hashweave._system.files import replacing
from hashweave.cli import saving
from hashweave.cli.layout import Layout, cell_text
from hashweave.cli.output import note
from hashweave.errors import InputError, counted, visible

if TYPE_CHECKING:
    from hashweave.entities.results import Decided

Found = TypeVar("Found", bound="Decided")

_QUESTIONS_AT_ONCE = 5
_KEYS = {"y": "yes", "n": "no", "s": "skip", "q": "quit"}
_INVITATION = "Is each pair the same thing? Type y, n, s to skip or q to finish, and press Enter."
_NAMING = ("left_table", "left_id", "right_table", "right_id")


def checked(
    answers: Path | None, review: bool, audit: Path | None, *, keeps: bool = False
) -> Path | None:
    """The answers to start from. A review may begin a new file, unless it is that of an audit."""
    if audit is not None:
        _check_file(audit, "--audit")
        if answers is not None and audit.resolve() == answers.resolve():
            raise InputError(
                "--audit needs a file of its own, or it would measure its own answers."
            )
    if not review or audit is not None:
        return answers
    if answers is None and not keeps:
        raise InputError("--review needs a file to keep the answers in: add --answers answers.csv.")
    if answers is not None:
        _check_file(answers, "--review")
    return answers if answers is not None and answers.exists() else None


def reviewed(found: Found, path: Path | None) -> Found:
    """Ask until the user has had enough. Each answer is in the file before the next question."""
    import polars as pl

    from hashweave.entities.answers import FINGERPRINTS
    from hashweave.tables.csv_output import guarded

    lines, skipped = _lines_of(path), list[dict[str, Any]]()
    note(_INVITATION)
    while True:
        asked = found.questions(len(skipped) + _QUESTIONS_AT_ONCE).to_dicts()
        fresh = [pair for pair in asked if _ids_of(pair) not in skipped]
        given, reply = [], "quit"
        for pair in fresh[:_QUESTIONS_AT_ONCE]:
            if (reply := _ask(pair)) == "quit":
                break
            if reply == "skip":
                skipped.append(_ids_of(pair))
                continue
            ids = _ids_of(pair)
            given.append(ids | {"same": reply} | {name: pair[name] for name in FINGERPRINTS})
            spelt = guarded(pl.Series(list(map(str, ids.values()))))
            _write(path, lines := [*lines, given[-1] | dict(zip(ids, spelt, strict=True))])
        found = found.answer(given) if given else found
        if reply == "quit":
            return found


def audited(found: Decided, path: Path, size: int, *, asks: bool) -> Path | None:
    """Draw pairs unless the file has some, and perhaps ask. Gives the file if it has answers."""
    from hashweave.entities.audit import blank_form

    if not (path.exists() and path.stat().st_size):
        if (pairs := found.audit(size)).is_empty():
            note("No pair is accepted, so there is nothing to audit.")
            return None
        saving.write_frames([blank_form(pairs)], path, raw=False)
        note(f"Wrote {counted(pairs.height, 'pair')} to {path}.")
    lines = _lines_of(path)
    if asks:
        note(_INVITATION)
        for line in (line for line in lines if not line["same"]):
            if (reply := _ask(line)) == "quit":
                break
            line["same"] = reply
            _write(path, lines)
    if any(line["same"] not in (None, "", "skip") for line in lines):
        return path
    note(f"Write yes or no in the column 'same' of {path} and run this again, or add --review.")
    return None


def _ids_of(pair: dict[str, Any]) -> dict[str, Any]:
    return {name: pair[name] for name in _NAMING if name in pair}


def _check_file(path: Path, option: str) -> None:
    """It is written anew, so it must be one of answers, even if it has none yet."""
    from hashweave.entities.answers import COLUMNS, plain_heading
    from hashweave.tables.readers import open_table

    if path.suffix.lower() != ".csv":
        raise InputError(f"{option} writes CSV, so name a .csv file rather than {path}.")
    if not (path.is_file() and path.stat().st_size):
        return
    if not {*map(plain_heading, open_table(path).columns)} >= {*COLUMNS}:
        raise InputError(f"{path} is no file of answers, for it lacks {', '.join(COLUMNS)}.")


def _lines_of(path: Path | None) -> list[dict[str, Any]]:
    from hashweave.entities.answers import plain_heading
    from hashweave.tables.readers import open_table

    if path is None or not (path.exists() and path.stat().st_size):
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
    keys = (_ids_of({n: pair[n] for n in pair if n.startswith(side)}) for side in ("left", "right"))
    header = ["", *(visible(":".join(map(str, own.values()))) for own in keys)]
    # An audit shows no probability, which would sway its answers.
    lead = (
        f"Probability {pair['probability']:.2f}. "
        if isinstance(pair.get("probability"), float)
        else ""
    )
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
            f"{lead}The same? [y/n/s/q] ",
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
