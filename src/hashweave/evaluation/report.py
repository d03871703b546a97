"""A comparison as one page: ranked tables, the papers' plots, the settings and the numbers."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from hashweave.evaluation import page
from hashweave.evaluation.descriptions import caveats, describe, three_digits, with_spread
from hashweave.evaluation.methods import FLOAT, PQ, RANDOM
from hashweave.evaluation.metrics import Metric, parse_metrics
from hashweave.evaluation.page import Cell
from hashweave.evaluation.plots import Plotter, Series
from hashweave.evaluation.results import Results

_TIMES = {"fit_seconds": "Training (s)", "encode_microseconds": "Encoding (µs a row)"}
_CURVES = {
    "rank": "by number of rows, averaged over queries",
    "radius": "by Hamming radius, pooled over queries",
}


def comparison_page(comparison: Results) -> str:
    settings, summary = comparison.settings, comparison.summary()
    metrics = parse_metrics(settings["metrics"])
    lengths = sorted(summary["bits"].drop_nulls().unique())
    plotter = Plotter(summary["method"].to_list())
    described = describe(settings)
    return page.page(
        f"Hashing methods on {settings['data']}",
        [
            page.facts({topic: described.pop(topic) for topic in ("Split", "Search", "Relevant")}),
            *(page.paragraph(text, "warning") for text in caveats(comparison)),
            page.heading("Ranking"),
            page.paragraph(
                f"Ranked by {metrics[0].name}. A score is the mean ± the standard deviation over "
                "the seeds, and tied rows count by their expected value. For reference, “float” is "
                "exact search without hashing, and “random” is random codes.",
                "muted",
            ),
            *(_ranking(summary, metrics, n_bits) for n_bits in lengths or [None]),
            page.heading("Scores"),
            page.plots(
                figure
                for metric in metrics
                for figure in against_bits(plotter, summary, metric.name, metric.name)
            ),
            page.heading("Precision and recall"),
            page.plots(_curves(plotter, comparison.curves(), lengths)),
            page.heading("Times"),
            page.plots(
                figure
                for column, title in _TIMES.items()
                for figure in against_bits(plotter, summary, column, title)
            ),
            page.heading("Settings"),
            page.facts(described | _provenance(settings)),
            page.heading("Numbers"),
            page.download("summary.csv", comparison._as_csv(), "text/csv"),
            page.download("runs.json", comparison._as_json(), "application/json"),
        ],
    )


def _ranking(summary: pl.DataFrame, metrics: list[Metric], n_bits: int | None) -> str:
    rows = summary.filter(pl.col("bits").is_null() | pl.col("bits").eq_missing(n_bits)).sort(
        metrics[0].name,
        descending=metrics[0].higher_is_better,
        nulls_last=True,
        maintain_order=True,
    )
    rivals = rows.filter(~pl.col("method").is_in([RANDOM, FLOAT, PQ]) & pl.col("error").is_null())
    best = {
        m: rivals[m.name].max() if m.higher_is_better else rivals[m.name].min() for m in metrics
    }
    ranks = {method: str(rank) for rank, method in enumerate(rivals["method"], 1)}
    tuned = rows["parameters"].is_not_null().any()

    def cells(row: dict[str, Any]) -> list[Cell]:
        ranked = row["method"] in ranks
        style = "" if ranked else "muted"
        scores = [
            Cell(
                "failed" if row["error"] else with_spread(row[m.name], row[f"{m.name}_sd"]) or "",
                "best" if ranked and best[m] is not None and row[m.name] == best[m] else style,
            )
            for m in metrics
        ]
        return [
            Cell(ranks.get(row["method"], "")),
            Cell(row["method"], f"text {style}"),
            *scores,
            *(Cell("" if row[time] is None else f"{three_digits(row[time]):g}") for time in _TIMES),
            *[Cell(row["parameters"] or "", "text")] * tuned,
        ]

    header = [Cell("#"), Cell("Method", "text"), *(Cell(metric.name) for metric in metrics)]
    header += [*map(Cell, _TIMES.values()), *[Cell("Chosen, seed by seed", "text")] * tuned]
    caption = f"{n_bits} bits" if n_bits else "Exact search"
    return page.table(caption, header, map(cells, rows.iter_rows(named=True)))


def against_bits(plotter: Plotter, summary: pl.DataFrame, column: str, title: str) -> list[str]:
    """Plot a column of the summary: as lines over the lengths, or as bars for a single length."""
    known = summary.filter(pl.col(column).is_not_null())
    lengths = sorted(known["bits"].drop_nulls().unique())
    is_time = column in _TIMES
    if len(lengths) < 2:
        known = known.sort(column, descending=not is_time, maintain_order=True)
    series = {}
    for (method,), group in known.group_by("method", maintain_order=True):
        rows = group.sort("bits")
        bits = None if rows["bits"].has_nulls() else rows["bits"].to_list()
        spread = None if is_time else rows[f"{column}_sd"].fill_null(0).to_list()
        series[str(method)] = Series(bits, rows[column].to_list(), spread)
    label = _TIMES.get(column, column)
    if len(lengths) < 2:
        return [plotter.bars(title, series, label)] if series else []
    return [plotter.lines(title, series, "bits", label, ticks=lengths, log_y=is_time)]


def precision_recall(
    plotter: Plotter, curves: pl.DataFrame, n_bits: int | None, by: str, title: str
) -> list[str]:
    chosen = curves.filter(pl.col("bits").is_null() | pl.col("bits").eq_missing(n_bits), by=by)
    series = {
        str(method): Series(points["recall"].to_list(), points["precision"].to_list())
        for (method,), points in chosen.group_by("method", maintain_order=True)
    }
    return [plotter.lines(title, series, "recall", "precision")] if series else []


def _curves(plotter: Plotter, curves: pl.DataFrame, lengths: list[int]) -> Iterator[str]:
    for n_bits in lengths:
        for by, how in _CURVES.items():
            yield from precision_recall(plotter, curves, n_bits, by, f"{n_bits} bits, {how}")


def _provenance(settings: dict[str, Any]) -> dict[str, str]:
    entries = {"Notes": " ".join(settings["notes"])} if settings["notes"] else {}
    entries["Versions"] = ", ".join(f"{name} {v}" for name, v in settings["versions"].items())
    for label, method in settings["methods"].items():
        values = [f"{key} = {value}" for key, value in method["parameters"].items()]
        values += [f"{key} from {list(choices)}" for key, choices in method["grid"].items()]
        entries[f"Parameters of {label}"] = "; ".join(values) or "none"
    return entries
