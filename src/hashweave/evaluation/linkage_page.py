"""The report of `dedupe` or `link`: one HTML file that needs nothing else."""

from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

import numpy as np
import polars as pl

from hashweave._system.files import PathLike, check_replaceable, replacing
from hashweave.collection import Clusters
from hashweave.entities.results import Decided
from hashweave.evaluation import page
from hashweave.evaluation.linkage import score_linkage
from hashweave.evaluation.page import Cell

_BINS, _BORDERLINE, _LONGEST = 20, 12, 200
_ACCEPTED, _REFUSED = "#0072b2", "#b9c0c7"
_WIDTH, _HEIGHT, _MARGIN = 520, 210, 30


def linkage_report(
    found: Decided, path: PathLike, *, truth: Any = None, force: bool = False
) -> None:
    """Write the probabilities, each column's evidence and the borderline pairs to an HTML file.

    It takes `force` to replace a file that is no report.
    """
    check_replaceable(path, page.START, force)
    text = page.page("Clusters" if isinstance(found, Clusters) else "Links", _parts(found, truth))
    with replacing(path) as scratch:
        scratch.write_text(text, "utf-8", "backslashreplace")


def _parts(found: Decided, truth: Any) -> Iterator[str]:
    for line in str(found).split("\n"):
        yield page.paragraph(line, "warning" if line == found.warning else "")
    if truth is not None:
        scores = score_linkage(found, truth)
        yield page.heading("Against the truth")
        yield page.facts({name.capitalize(): f"{score:.3f}" for name, score in scores.items()})
    pairs = found.candidates()
    yield page.heading("Decisions")
    figures = [_probabilities(pairs, found.summary["min_probability"])]
    yield page.plots(figures + ([_sizes(found)] if isinstance(found, Clusters) else []))
    yield page.heading("Evidence")
    yield page.paragraph(
        "What each column adds to the log odds of a pair. Each 2.3 makes it ten times as likely."
    )
    yield _evidence(pairs)
    yield page.heading("Borderline pairs")
    yield from map(_pair, found.borderline(_BORDERLINE).to_dicts())


def _probabilities(pairs: pl.DataFrame, cut: float) -> str:
    counts = np.histogram(pairs["probability"].to_numpy(), _BINS, (0, 1))[0].tolist()
    labels = [f"{place / _BINS:g}" if place % 5 == 0 else "" for place in range(_BINS)]
    colours = [_ACCEPTED if (place + 0.5) / _BINS > cut else _REFUSED for place in range(_BINS)]
    x = _MARGIN + cut * (_WIDTH - 2 * _MARGIN)
    line = f'<path d="M{x:.0f} 14V{_HEIGHT - _MARGIN}" stroke="#d55e00" stroke-dasharray="4"/>'
    line += f'<text x="{x:.0f}" y="10" fill="#a04600">cut at {cut:g}</text>'
    return _bars("Pairs by probability, on a log scale", counts, labels, colours, line)


def _sizes(found: Clusters) -> str:
    sizes = np.unique(found.records["cluster"].to_numpy(), return_counts=True)[1]
    counts = np.bincount(sizes.clip(max=12), minlength=5)[1:].tolist()
    labels = [f"{size}{'+' * (size == 12)}" for size in range(1, len(counts) + 1)]
    return _bars("Clusters by size, on a log scale", counts, labels, [_ACCEPTED] * len(counts))


def _bars(
    title: str, counts: Sequence[int], labels: Sequence[str], colours: Sequence[str], more: str = ""
) -> str:
    step, base = (_WIDTH - 2 * _MARGIN) / len(counts), _HEIGHT - _MARGIN
    heights = np.log1p(counts) / np.log1p(max(*counts, 1)) * (base - _MARGIN)
    shapes = []
    for place, (count, height) in enumerate(zip(counts, heights, strict=True)):
        x, shown = _MARGIN + place * step, f"{count / 1000:.0f}k" if count > 999 else count or ""
        shapes.append(
            f'<rect x="{x + 1:.0f}" y="{base - height:.0f}" width="{step - 2:.0f}" '
            f'height="{height:.0f}" fill="{colours[place]}"><title>{count:,}</title></rect>'
            f'<text x="{x + step / 2:.0f}" y="{base - height - 3:.0f}">{shown}</text>'
            f'<text x="{x + (0 if more else step / 2):.0f}" y="{base + 14}">{labels[place]}</text>'
        )
    return (
        f"<figure><figcaption>{escape(title)}</figcaption>"
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{escape(title)}" '
        f'font-size="10" text-anchor="middle">{"".join(shapes)}{more}</svg></figure>'
    )


def _evidence(pairs: pl.DataFrame) -> str:
    header = ["Mean if accepted", "Mean if not", "Most for", "Most against"]
    accepted, rows = pairs["accepted"].to_numpy(), []
    for column in (column for column in pairs if column.name.startswith("evidence.")):
        own = column.to_numpy()
        means = [
            f"{some.mean():+.1f}" if len(some) else "" for some in (own[accepted], own[~accepted])
        ]
        ends = [f"{own.max(initial=0):+.1f}", f"{own.min(initial=0):+.1f}"]
        rows.append([Cell(column.name.removeprefix("evidence."), "text"), *map(Cell, means + ends)])
    return page.table("", [Cell("Column", "text"), *map(Cell, header)], rows)


def _pair(pair: dict[str, Any]) -> str:
    names = dict.fromkeys(
        name.partition(".")[2] for name in pair if name.startswith(("left.", "right."))
    )
    rows = []
    for name in names:
        values = (pair.get(f"{side}.{name}") for side in ("left", "right"))
        evidence = pair.get(f"evidence.{name}")
        rows.append(
            [
                Cell(name, "text muted"),
                *(
                    Cell("" if value is None else str(value)[:_LONGEST], "text long")
                    for value in values
                ),
                Cell(f"{evidence:+.1f}" if evidence else ""),
            ]
        )
    header = [Cell(str(text), "text") for text in ("Column", pair["left_id"], pair["right_id"])]
    verdict = "accepted" if pair["accepted"] else "not accepted"
    return page.table(
        f"Probability {pair['probability']:.2f}, {verdict}", [*header, Cell("Evidence")], rows
    )
