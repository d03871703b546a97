"""Results on standard output; notes and progress on standard error."""

from __future__ import annotations

import json
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hashweave._system import system
from hashweave._system.files import writing
from hashweave.cli.layout import Layout, cell_text
from hashweave.errors import visible

if TYPE_CHECKING:
    import polars as pl

_LAYOUT_ROWS = 1_000
_LOG_SECONDS = 10.0

Report = Callable[[str, int, int | None], None]


class Format(StrEnum):
    table = "table"
    csv = "csv"
    jsonl = "jsonl"


FormatOption = Annotated[Format, typer.Option("--format", help="How to print the results.")]
RawOption = Annotated[
    bool,
    typer.Option(
        "--raw",
        help="Print exact values: CSV without its guard against spreadsheet formulas, "
        "and in a terminal, tables without cutting or rounding.",
    ),
]


def print_frame(frame: pl.DataFrame, format: Format | str, *, raw: bool = False) -> None:
    """Print one frame on standard output."""
    print_frames([frame], format, raw=raw)


def print_frames(
    frames: Iterable[pl.DataFrame], format: Format | str, *, raw: bool = False
) -> None:
    """Print frames that share their columns as one result, each as soon as it arrives."""
    from hashweave.tables.csv_output import slices

    format = Format(format)
    render = {Format.table: _as_table, Format.csv: _as_csv, Format.jsonl: _as_json_lines}[format]
    for text in render(slices(frames), raw):
        if not _write(text, for_people=format is Format.table):
            return


def say(*lines: str) -> None:
    """Print lines of text on standard output."""
    _write("".join(f"{visible(line)}\n" for line in lines), for_people=True)


def _write(text: str, *, for_people: bool) -> bool:
    """Returns False once the reader has seen enough, and closed its pipe."""
    stream = sys.stdout
    if not hasattr(stream, "buffer"):
        stream.write(text)
        return True
    # Data is UTF-8 with its own line ends, whatever the locale and the system.
    data = memoryview(text.encode(stream.encoding if for_people else "utf-8", "backslashreplace"))
    with writing("to standard output"):
        try:
            stream.flush()
            while data:  # With PYTHONUNBUFFERED, a write may take only a part.
                data = data[stream.buffer.write(data) :]
            stream.buffer.flush()
        except OSError as error:
            if not system.is_closed_pipe(error):
                raise
            drop_unwritten()
            return False
    return True


def drop_unwritten() -> None:
    """Give up what standard output cannot take, or Python would complain of it at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError, ValueError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), sys.stdout.fileno())


def _as_csv(frames: Iterator[pl.DataFrame], raw: bool) -> Iterator[str]:
    from hashweave.tables.csv_output import csv_texts

    for text in csv_texts(frames, raw):
        is_shown = sys.stdout.isatty() and not raw
        yield "\n".join(map(visible, text.split("\n"))) if is_shown else text


def _as_json_lines(frames: Iterator[pl.DataFrame], raw: bool) -> Iterator[str]:
    # JSON may hold these as they are, but terminals obey some and line splitters break at others.
    escapes = {code: json.dumps(chr(code))[1:-1] for code in [*range(0x80, 0xA0), 0x2028, 0x2029]}
    for frame in frames:
        text = frame.write_ndjson()
        yield text if text.isascii() else text.translate(escapes)


def _as_table(frames: Iterator[pl.DataFrame], raw: bool) -> Iterator[str]:
    head: list[pl.DataFrame] = []
    for frame in frames:
        head.append(frame)
        if sum(map(len, head)) >= _LAYOUT_ROWS:
            break
    if not head:
        return

    # In a pipe nobody sees that a value was cut or rounded.
    raw = raw or not sys.stdout.isatty()

    def texts(frame: pl.DataFrame) -> list[list[str]]:
        return [[cell_text(value, exact=raw) for value in row] for row in frame.iter_rows()]

    names = [visible(name) for name in head[0].columns]
    first_rows = [row for frame in head for row in texts(frame)]
    layout = Layout(
        names,
        [dtype.is_numeric() for dtype in head[0].dtypes],
        first_rows,
        width=None if raw else shutil.get_terminal_size().columns,
    )
    yield "\n".join([*layout.lines(names), layout.rule(), ""])
    for rows in chain([first_rows], map(texts, frames)):
        yield "".join(line + "\n" for row in rows for line in layout.lines(row))
    if layout.hidden:
        listed = ", ".join(layout.hidden[:5]) + (", ..." if len(layout.hidden) > 5 else "")
        note(f"No room for {len(layout.hidden)} more: {listed}. --format csv shows every column.")


def note(text: str) -> None:
    """Tell the user something in one line on standard error, where it does not mix with results."""
    try:
        print(visible(text), file=sys.stderr, flush=True)
    except OSError as error:
        if not system.is_closed_pipe(error):
            raise


@contextmanager
def progress() -> Iterator[Report]:
    """Yield a `report(stage, done, total)` that draws a bar, or in a log an occasional line."""
    if not sys.stderr.isatty():
        yield _log_progress()
        return
    from rich import progress as bars
    from rich.console import Console

    display = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TextColumn("{task.fields[count]}"),
        bars.TimeRemainingColumn(),
        console=Console(file=sys.stderr),
        transient=True,
        redirect_stdout=False,
    )
    current: dict[str, Any] = {}

    def report(stage: str, done: int, total: int | None) -> None:
        if stage not in current:
            for task in current.values():
                display.remove_task(task)
            current.clear()
            current[stage] = display.add_task(visible(stage), total=total, count="")
        display.update(current[stage], completed=done, total=total, count=_count(done, total))

    with display:
        yield report


def _log_progress() -> Report:
    last = time.monotonic()

    def report(stage: str, done: int, total: int | None) -> None:
        nonlocal last
        if time.monotonic() - last >= _LOG_SECONDS:
            last = time.monotonic()
            note(f"{stage}: {_count(done, total)}")

    return report


def _count(done: int, total: int | None) -> str:
    return f"{done:,}" if total is None else f"{done:,} of {max(done, total):,}"
