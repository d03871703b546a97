"""What a comparison found, as tables."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

FORMAT_VERSION = 1
TIMES = ("fit_seconds", "encode_microseconds")

Run = dict[str, Any]
"""One method at one length on one seed, in JSON's types."""


@dataclass(repr=False)
class Results:
    """A comparison's `settings`, and its `runs` as they stand in the JSON file."""

    settings: dict[str, Any]
    runs: list[Run] = field(default_factory=list)

    @property
    def failures(self) -> list[str]:
        """A line for each method and length that failed."""
        lines = (
            f"{run['method']}{f' at {bits} bits' if (bits := run['bits']) else ''} failed: {error}"
            for run in self.runs
            if (error := run["error"])
        )
        return list(dict.fromkeys(lines))

    def summary(self) -> pl.DataFrame:
        """A row for each method and length: means over the seeds, and `_sd` for their spread.

        A method that failed on any seed has an `error` and no scores, since a mean over the seeds
        that went well would not be comparable.
        """
        metrics = self.settings["metrics"]
        numbers = [*(name + end for name in metrics for end in ("", "_sd")), *TIMES]
        schema = {"method": pl.String, "bits": pl.Int64} | dict.fromkeys(numbers, pl.Float64)
        schema |= {"seeds": pl.Int64, "parameters": pl.String, "error": pl.String}
        return pl.DataFrame([_summarise(runs, metrics) for runs in self._groups()], schema=schema)

    def curves(self) -> pl.DataFrame:
        """Precision against recall, as means over seeds and directions.

        Where `by` is "rank", `step` is a number of rows. Where it is "radius", it is a distance.
        """
        points = [
            (runs[0]["method"], runs[0]["bits"], by, place if by == "rank" else step, step, *rest)
            for runs in self._groups()
            if not any(run["error"] for run in runs)
            for run in runs
            for search in run["searches"]
            for by, curve in search["curves"].items()
            for place, (step, *rest) in enumerate(
                zip(curve["steps"], curve["recall"], curve["precision"], strict=True)
            )
        ]
        keys = {"method": pl.String, "bits": pl.Int64, "by": pl.String, "place": pl.Float64}
        values = dict.fromkeys(("step", "recall", "precision"), pl.Float64)
        frame = pl.DataFrame(points, schema=keys | values, orient="row")
        means = frame.group_by(*keys, maintain_order=True).mean().drop("place")
        methods = pl.col("method").cast(pl.Enum(frame["method"].unique(maintain_order=True)))
        return means.unique().sort(methods, "bits", "by", "step")

    def _as_csv(self) -> str:
        # A spreadsheet would run a label that starts like a formula.
        guarded = pl.col(pl.String).str.replace(r"^(\s*[-+=@])", "'$1")
        return self.summary().with_columns(guarded).write_csv()

    def _as_json(self) -> str:
        content = {"version": FORMAT_VERSION, "settings": self.settings}
        content |= {"summary": self.summary().to_dicts(), "runs": self.runs}
        return json.dumps(content, default=repr) + "\n"

    def _groups(self) -> Iterator[list[Run]]:
        groups: dict[tuple[str, int | None], list[Run]] = {}
        for run in self.runs:
            groups.setdefault((run["method"], run["bits"]), []).append(run)
        return iter(groups.values())


def _summarise(runs: list[Run], metrics: list[str]) -> dict[str, Any]:
    row = {"method": runs[0]["method"], "bits": runs[0]["bits"], "seeds": len(runs)}
    if errors := [run["error"] for run in runs if run["error"]]:
        return row | {"error": errors[0]}
    for name in metrics:
        if values := [value for run in runs if (value := run["scores"][name]) is not None]:
            row[name] = float(np.mean(values))
            row[f"{name}_sd"] = float(np.std(values, ddof=1)) if len(values) > 1 else None
    for name in TIMES:
        if runs[0][name] is not None:
            row[name] = float(np.mean([run[name] for run in runs]))
    chosen = [":".join(f"{k}={v}" for k, v in run["chosen"].items()) for run in runs]
    if any(chosen):
        row["parameters"] = chosen[0] if len(set(chosen)) == 1 else ", ".join(chosen)
    return row
