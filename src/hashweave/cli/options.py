"""The options and the reporting that the commands on collections share."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from hashweave.cli.output import Format, Report, note, print_frame, progress, say
from hashweave.errors import InputError, counted


def _option(name: str, metavar: str | None, help: str, panel: str | None = None) -> Any:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel=panel, show_default=False)


File = Annotated[Path, typer.Argument(metavar="FILE", help="The collection.", show_default=False)]

_READING = "Reading the table"
Encoding = Annotated[str | None, _option("--encoding", "NAME", "Such as cp1252.", _READING)]
Separator = Annotated[str | None, _option("--separator", "CHAR", "Such as ;", _READING)]
Sheet = Annotated[str | None, _option("--sheet", "NAME", "A name, or a number from 1.", _READING)]
Decimal = Annotated[str | None, _option("--decimal", ".|,", "The decimal mark.", _READING)]

_SOURCES = "Sources"
Sources = Annotated[
    list[str] | None, _option("--source", "COL", "Search by these columns only.", _SOURCES)
]
Ignore = Annotated[
    list[str] | None,
    _option("--ignore", "COL", "Store a column, but do not search by it.", _SOURCES),
]
Kinds = Annotated[
    list[str] | None,
    _option(
        "--kind",
        "COL KIND",
        "Read a column as short-text, long-text, tags, category, code, date, place, number, "
        "vector, vector-list, centred-vector, links, image, text-embedding, image-embedding "
        "or ignored.",
        _SOURCES,
    ),
]
Weights = Annotated[
    list[str] | None,
    _option("--weight", "COL W", "How much a column counts. An average source has 1.", _SOURCES),
]
Embed = Annotated[
    list[str] | None,
    _option(
        "--embed",
        "COL[=MODEL]",
        "Also read a column of text or images with a pretrained model: a hub name or a folder.",
        _SOURCES,
    ),
]
Links = Annotated[Path | None, _option("--links", "FILE", "An edge list between ids.", _SOURCES)]
Views = Annotated[
    list[str] | None,
    _option("--view", "NAME=FILE", "A .npy or sparse .npz matrix, a row a record.", _SOURCES),
]

_CODES = "Codes"
Goal = Annotated[
    str | None,
    _option(
        "--goal",
        "neighbors|topics",
        "Find nearly the same record, or records of the same kind. By default the first, "
        "unless pictures come with words.",
        _CODES,
    ),
]
Bits = Annotated[
    int | None, _option("--bits", "N", "256 for neighbors and 128 for topics by default.", _CODES)
]
Method = Annotated[str | None, _option("--method", "NAME", "Any of `hashweave methods`.", _CODES)]
Labels = Annotated[
    str | None, _option("--labels", "COL", "Classes to learn from, for any of the rows.", _CODES)
]
Seed = Annotated[int | None, _option("--seed", "N", "The random seed; 0 by default.", _CODES)]

Force = Annotated[
    bool, _option("--force", None, "Let -o replace files that are no earlier output.")
]

K = Annotated[int, typer.Option("-k", "--k", metavar="N", help="How many hits to give a query.")]
Where = Annotated[
    str | None, _option("--where", "SQL", 'Only records that pass, such as "price < 500".')
]
Rerank = Annotated[
    bool | None,
    _option("--rerank/--no-rerank", None, "Score by features, the default, or by codes alone."),
]
Candidates = Annotated[
    int | None, _option("--candidates", "N", "How many rows of each generator to score.")
]
GroupBy = Annotated[
    str | None, _option("--group-by", "COL", "Keep the best hit for each value of this column.")
]
MinScore = Annotated[
    float | None, _option("--min-score", "S", "Leave out the hits that score less.")
]
Explain = Annotated[bool, _option("--explain", None, "Show each source's share of the score.")]


_PAIRED = {"--kind": "price number", "--weight": "name 2"}


class TakesPairs(TyperCommand):
    """Gives --kind and --weight two values each time, which Typer cannot declare for a list."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        joined, rest = [], list(args)
        while rest:
            word = rest.pop(0)
            if word in _PAIRED:
                if len(rest) < 2:
                    raise InputError(f"{word} takes two values, as in {word} {_PAIRED[word]}.")
                word = f"{word}={rest.pop(0)}\0{rest.pop(0)}"
            joined.append(word)
        return super().parse_args(ctx, joined)


def _pairs(option: str, given: list[str] | None) -> list[list[str]]:
    pairs = [text.split("\0") for text in given or []]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(f"{option} takes two values, as in {option} {_PAIRED[option]}.")
    return pairs


def parse_kinds(given: list[str] | None) -> dict[str, str]:
    return dict(_pairs("--kind", given))


def parse_weights(given: list[str] | None) -> dict[str, float]:
    weights = {}
    for column, text in _pairs("--weight", given):
        try:
            weights[column] = float(text)
        except ValueError:
            raise InputError(f"The weight of {column!r} must be a number, not {text!r}.") from None
    return weights


def split_assignment(option: str, text: str, names: list[str] | None = None) -> tuple[str, str]:
    """Split NAME=VALUE. A known name may itself hold an equals sign."""
    for name in sorted(names or [], key=len, reverse=True):
        if text.startswith(f"{name}="):
            return name, text[len(name) + 1 :]
    name, sign, value = text.partition("=")
    if not (name and sign):
        raise InputError(f"{option} takes NAME=VALUE, and {text!r} is not of that form.")
    return name, value


def parse_embed(given: list[str] | None) -> dict[str, str | None]:
    pairs = [text.partition("=") for text in given or []]
    models = {column: model or None for column, _, model in pairs}
    if len(models) < len(pairs):
        raise InputError("--embed names a column twice. A column is read by one model.")
    return models


def parse_views(views: list[str] | None) -> dict[str, str]:
    found = dict(split_assignment("--view", text) for text in views or [])
    if len(found) < len(views or []):
        raise InputError("Two views have the same name.")
    return found


@contextmanager
def reporting() -> Iterator[Report]:
    """Show progress, and afterwards each warning as a plain line."""
    from hashweave.collection import CollectionWarning

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", CollectionWarning)
        try:
            with progress() as report:
                yield report
        finally:
            for text in dict.fromkeys(str(warning.message) for warning in caught):
                note(f"Note: {text}")


def print_info(path: Path, info: dict[str, Any], format: Format = Format.table) -> None:
    """A summary and a table of columns for people; for programs, the table or one JSON object."""
    import json

    import polars as pl

    if format is Format.jsonl:
        say(json.dumps(info))
        return
    if format is Format.table:
        ids = "the row number" if info["id_column"] is None else f"column {info['id_column']!r}"
        count = len(info.get("shards", []))
        shards = f" in {counted(count, 'shard')}" if count else ""
        say(f"{path}: {info['records']:,} records{shards}, with ids from {ids}")
        say(f"Goal {info['goal']}: {info['bits']}-bit codes by {info['method']}")
        for model in info["models"]:
            say("{source} by {model}, revision {revision}".format_map(model))
        say("")
    print_frame(pl.DataFrame(info["columns"]).rename({"name": "column"}), format)
