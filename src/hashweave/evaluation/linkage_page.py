"""The report of `dedupe` or `link`: one HTML file that needs nothing else."""

from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

import numpy as np
import polars as pl

from hashweave._system.files import PathLike, check_replaceable, replacing
from hashweave.collection import Clusters, Links
from hashweave.entities.audit import blank_form, in_words
from hashweave.entities.results import Decided
from hashweave.errors import option
from hashweave.evaluation import page
from hashweave.evaluation.linkage import score_linkage
from hashweave.evaluation.page import Cell
from hashweave.tables.cells.text import as_written
from hashweave.tables.csv_output import csv_texts

_EDGES = (0, 0.001, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 0.999, 1)
_BORDERLINE, _LONGEST = 12, 200
_ACCEPTED, _REFUSED = "#0072b2", "#b9c0c7"
_WIDTH, _HEIGHT, _MARGIN = 520, 210, 30


def linkage_report(
    found: Decided, path: PathLike, *, truth: Any = None, audit: Any = None, force: bool = False
) -> None:
    """Write the probabilities, each column's evidence and the borderline pairs to an HTML file.

    `audit` has the answers to one, which measure the precision. It takes `force` to replace a file
    that is no report.
    """
    check_replaceable(path, page.START, force)
    text = page.page(
        "Clusters" if isinstance(found, Clusters) else "Links", _parts(found, truth, audit)
    )
    with replacing(path) as scratch:
        scratch.write_text(text, "utf-8", "backslashreplace")


def _parts(found: Decided, truth: Any, audit: Any) -> Iterator[str]:
    for line in str(found).split("\n"):
        yield page.paragraph(line, "warning" if line == found.warning else "")
    yield from _audit(found, audit)
    if truth is not None:
        scores = score_linkage(found, truth)
        yield page.heading("Against the truth")
        yield page.facts({name.capitalize(): f"{score:.3f}" for name, score in scores.items()})
    pairs, cut = found.candidates(), found.summary["min_probability"]
    yield page.heading("Decisions")
    figures = [_probabilities(pairs, cut)]
    yield page.plots(figures + ([_sizes(found)] if isinstance(found, Clusters) else []))
    yield page.heading("Evidence")
    yield page.paragraph(
        "What each column adds to the log odds of a pair. Each 2.3 makes it ten times as likely."
    )
    yield _evidence(pairs)
    yield page.heading("Borderline pairs")
    yield from (_pair(found, pair) for pair in found.borderline(_BORDERLINE).to_dicts())


def _audit(found: Decided, answers: Any) -> Iterator[str]:
    if answers is not None:
        yield page.heading("Audit")
        yield page.paragraph(in_words(found.audited(answers)))
    elif found.summary["pairs"]:
        yield page.heading("Audit")
        yield page.paragraph(
            "The expected precision is an estimate. To measure it, write yes or no in the column "
            f"'same' of these random accepted pairs, and give {option('audit', 'audit.csv')}."
        )
        yield page.download(
            "audit.csv", "".join(csv_texts([blank_form(found.audit())], raw=False)), "text/csv"
        )


def _probabilities(pairs: pl.DataFrame, cut: float) -> str:
    """The cut is an edge between two bars, so that no bar has pairs from both its sides."""
    edges = sorted({*_EDGES, cut})
    bars = np.searchsorted(edges[1:-1], pairs["probability"].to_numpy())
    counts, labels = np.bincount(bars, minlength=len(edges) - 1).tolist(), [f"{e:g}" for e in edges]
    colours = [_ACCEPTED if edge >= cut else _REFUSED for edge in edges[:-1]]
    x = _MARGIN + edges.index(cut) / len(counts) * (_WIDTH - 2 * _MARGIN)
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
        )
    # With one label more than there are bars, they are those of the edges.
    for place, label in enumerate(labels):
        x = _MARGIN + (place + (len(labels) == len(counts)) / 2) * step
        shapes.append(f'<text x="{x:.0f}" y="{base + 14}">{label}</text>')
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


def _pair(found: Decided, pair: dict[str, Any]) -> str:
    """Columns that were compared with each other share a line."""
    left, right = (
        [n.removeprefix(side) for n in pair if n.startswith(side)] for side in ("left.", "right.")
    )
    aligned = found.alignment if isinstance(found, Links) else {name: [name] for name in left}
    lines: dict[tuple[str, ...], list[str]] = {}
    for name in filter(aligned.get, left):
        lines.setdefault(tuple(aligned[name]), []).append(name)
    alone: list[tuple[Sequence[str], Sequence[str]]] = [
        ((), [n]) for n in left if not aligned.get(n)
    ]
    alone += [([name], ()) for name in right if not any(name in own for own in lines)]
    rows = []
    for theirs, ours in [*lines.items(), *alone]:
        label = " = ".join(dict.fromkeys(" + ".join(own) for own in (ours, theirs) if own))
        texts = (
            " ".join(filter(None, (as_written(pair.get(side + name)) for name in names)))
            for side, names in (("left.", ours), ("right.", theirs))
        )
        evidence = sum(pair.get(f"evidence.{name}", 0) for name in theirs)
        values = [Cell(text[:_LONGEST], "text long") for text in texts]
        rows.append(
            [Cell(label, "text muted wrap"), *values, Cell(f"{evidence:+.1f}" if evidence else "")]
        )
    keys = (
        ":".join(str(pair[n]) for n in (f"{side}_table", f"{side}_id") if n in pair)
        for side in ("left", "right")
    )
    header = [Cell(text, "text") for text in ("Column", *keys)]
    return page.table(_verdict(found, pair), [*header, Cell("Evidence")], rows)


def _verdict(found: Decided, pair: dict[str, Any]) -> str:
    """With enough digits to show on which side of the cut it is, and why that may not decide."""
    chance, cut = pair["probability"], found.summary["min_probability"]
    digits = next(
        (
            n
            for n in range(2, 6)
            if round(chance, n) not in (cut, 0, 1) and (round(chance, n) > cut) == (chance > cut)
        ),
        6,
    )
    verdict = "accepted" if pair["accepted"] else "not accepted"
    if chance > cut and not pair["accepted"]:
        is_link = isinstance(found, Links)
        verdict += ", for " + (
            "another pair took one of its rows"
            if is_link
            else "the rest of its rows' clusters speak against it"
        )
    return f"Probability {chance:.{digits}f}, {verdict}"
