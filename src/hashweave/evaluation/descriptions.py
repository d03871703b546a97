"""The settings of a comparison in words, for the terminal and the report alike."""

from typing import Any

from hashweave.evaluation.results import Results

_DISTANCES = {
    "euclidean": "Euclidean distance",
    "cosine": "cosine",
    "scaled": "cosine of the scaled views",
}


def describe(settings: dict[str, Any]) -> dict[str, str]:
    """A phrase for each thing that a reader must know to trust a score."""
    views = ", ".join(f"{name} ({width:,})" for name, width in settings["views"].items())
    distance = " and ".join(_DISTANCES[name] for name in settings["distance"].split(" and "))
    lines = {
        "Data": f"{settings['data']}, {settings['rows']:,} rows; views {views}",
        "Split": _split(settings),
        "Search": _search(settings),
        "Relevant": _relevance(settings, distance),
        "Exact search": f"by {distance}",
        "Seeds": ", ".join(map(str, settings["seeds"])),
    }
    if not any(set(d["query_views"]) & set(d["target_views"]) for d in settings["directions"]):
        lines["Exact search"] = "none, for the two sides share no view"
    if settings["missing"]:
        lines["Missing"] = f"each view of a row is hidden with probability {settings['missing']:g}"
        if any(len(side) < len(settings["views"]) for side in settings["directions"][0].values()):
            lines["Missing"] += ", but never from a side of the search whose views were chosen"
    methods = settings["methods"]
    if supervised := [label for label, method in methods.items() if method["labels"]]:
        lines["Trained with labels"] = ", ".join(supervised)
    if tuned := [label for label, method in methods.items() if method["grid"]]:
        folds = f"{settings['folds']} folds" if settings["folds"] > 1 else "a fifth"
        lines["Tuned"] = (
            f"{', '.join(tuned)}, by {settings['metrics'][0]} on {folds} of the training rows"
        )
    return lines


def caveats(comparison: Results) -> list[str]:
    """What only the runs could show."""
    total = comparison.settings["queries"]
    first = next((run["searches"][0] for run in comparison.runs if not run["error"]), None)
    if first is None or first["queries"] >= total:
        return comparison.failures
    left_out = f"{total - first['queries']:,} of {total:,} queries have no relevant row"
    return [f"{left_out} in the database, and are left out of the scores.", *comparison.failures]


def _split(settings: dict[str, Any]) -> str:
    kind = "the data's own" if settings["split"] == "given" else "random"
    counts = f"{settings['queries']:,} queries, {settings['database_rows']:,} database rows"
    shared, train = settings["trained_database_rows"], settings["train_rows"]
    if shared == settings["database_rows"] == train:
        training = "which are also the training rows"
    elif shared:
        training = f"{train:,} training rows, of which {shared:,} are in the database"
    else:
        training = f"{train:,} other rows for training"
    return f"{kind}{', by groups' * settings['grouped']}; {counts}, {training}"


def _search(settings: dict[str, Any]) -> str:
    first = settings["directions"][0]
    query, target = (" + ".join(first[side]) for side in ("query_views", "target_views"))
    back = ", and the reverse; scores are the mean of the two" * (len(settings["directions"]) > 1)
    return f"query codes from {query}, database codes from {target}{back}"


def _relevance(settings: dict[str, Any], distance: str) -> str:
    kind, _, amount = settings["relevance"].partition(":")
    if kind == "nearest":
        return f"the nearest {amount} of the database, by {distance}"
    if kind == "pairs":
        return "the rows paired with the query"
    return (
        "rows that share a tag with the query"
        if settings["tags"]
        else "rows with the query's label"
    )


def readable_rows(comparison: Results) -> list[dict[str, Any]]:
    """The summary with each mean beside its spread, and times cut to three digits."""
    summary = comparison.summary()
    metrics = comparison.settings["metrics"]
    rows = []
    for row in summary.iter_rows(named=True):
        shown = {"method": row["method"], "bits": row["bits"]}
        shown |= {name: with_spread(row[name], row[f"{name}_sd"]) for name in metrics}
        if row["error"]:
            shown[metrics[0]] = "failed"
        shown["fit s"] = three_digits(row["fit_seconds"])
        shown["encode µs/row"] = three_digits(row["encode_microseconds"])
        if summary["seeds"].min() != len(comparison.settings["seeds"]):
            shown["seeds"] = row["seeds"]
        if summary["parameters"].is_not_null().any():
            shown["chosen"] = row["parameters"]
        rows.append(shown)
    return rows


def with_spread(mean: float | None, spread: float | None) -> str | None:
    if mean is None:
        return None
    return f"{mean:.3f}" if spread is None else f"{mean:.3f} ± {spread:.3f}"


def three_digits(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.3g}")
