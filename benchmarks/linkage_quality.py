"""How right `dedupe` and `link` are on public tables, with no option but the id.

python -m benchmarks.linkage_quality [--answers] [--judges FOLDER] [--only WORD ...]

It scores every labelled set, every clean table, and every clean table with planted copies.
The shipped judge was trained on these. For fair figures, give the folder that
`python -m tools.judge.train FOLDER --folds` fills: each set is then scored by a judge that never
saw its family.

HASHWEAVE_DATA names the folder of public data sets.
"""

import argparse
import os
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import polars as pl

import hashweave as hw
from benchmarks.linkage_sets import Task, fold_of, tasks
from hashweave.collection import CollectionWarning
from hashweave.entities.judge import rounds
from hashweave.evaluation import score_linkage

OVERSTATED = 0.15


def answered(found, truth: pl.DataFrame, count: int = 10):
    """The result after its next questions have been answered from the truth."""
    asked = found.questions(count).select("left_id", "right_id")
    clusters, pairs = dict(truth.rows()), set(truth.rows())
    same = [
        clusters[left] == clusters[right] if "cluster" in truth.columns else (left, right) in pairs
        for left, right in asked.rows()
    ]
    return found.answer(asked.with_columns(same=pl.Series(same, dtype=pl.Boolean)))


def scored(task: Task, answers: bool = False, judges: Path | None = None) -> dict:
    """One row of the benchmark."""
    warnings.simplefilter("ignore", CollectionWarning)
    if judges:
        rounds.WEIGHTS = judges / f"fold-{fold_of(task.family)}.safetensors"
    start = time.process_time()
    found = (hw.dedupe if len(task.tables) == 1 else hw.link)(*task.tables, id="id")
    seconds, summary = time.process_time() - start, found.summary
    row = {"group": task.group, "set": task.name, **score_linkage(found, task.truth)}
    row |= {"expected": summary["expected_precision"], "cpu_s": seconds}
    if task.group == "clean":
        row["lost"] = 1 - summary["clusters"] / summary["records"]
    if answers and task.group == "dedupe":
        for count in range(10, 51, 10):
            found = answered(found, task.truth)
            if count in (10, 50):
                row[f"after_{count}"] = score_linkage(found, task.truth)["f1"]
    return row


def totals(rows: pl.DataFrame) -> dict:
    """The figures over whole groups of sets."""

    def mean(figure, group, *more):
        return pl.col(figure).filter(pl.col("group") == group, *more).mean()

    is_overstated = pl.col("expected") - pl.col("precision") >= OVERSTATED
    figures = {
        "Rows lost from the clean tables": mean("lost", "clean"),
        "Clean tables that keep 99%": (pl.col("lost") <= 0.01).sum(),
        "F1 with planted copies": mean("f1", "planted"),
        "F1 of dedupe, but for nyc_funding": mean("f1", "dedupe", pl.col("set") != "nyc_funding"),
        "F1 of dedupe after 10 answers": mean("after_10", "dedupe"),
        "F1 of dedupe after 50 answers": mean("after_50", "dedupe"),
        "F1 of link on AutoFJ": mean("f1", "autofj"),
        "F1 of link on the other sets": mean("f1", "link"),
    }
    for group in ("dedupe", "planted", "link", "autofj"):
        count = is_overstated.filter(pl.col("group") == group).sum()
        figures[f"Sets whose precision is overstated by {OVERSTATED}: {group}"] = count
    return rows.select(**figures).row(0, named=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--answers", action="store_true", help="Also answer 50 questions.")
    parser.add_argument("--judges", type=Path, help="The folder with a judge for each fold.")
    parser.add_argument("--only", nargs="+", default=[""], help="Parts of sets' or groups' names.")
    parser.add_argument("--data", type=Path, default=os.environ.get("HASHWEAVE_DATA"))
    given = parser.parse_args()
    chosen = [
        task
        for task in tasks(given.data)
        if any(word in f"{task.group} {task.name}" for word in given.only)
    ]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        rows = list(pool.map(partial(scored, answers=given.answers, judges=given.judges), chosen))
    figures = ["lost", "f1", "precision", "expected", "recall", "after_10", "after_50", "cpu_s"]
    schema = {"group": pl.String, "set": pl.String} | dict.fromkeys(figures, pl.Float64)
    frame = pl.DataFrame(rows, schema=schema).sort("group", "set")
    with pl.Config(
        tbl_rows=-1, tbl_cols=-1, tbl_width_chars=200, float_precision=3, fmt_str_lengths=40
    ):
        pl.Config.set_tbl_formatting("MARKDOWN").set_tbl_hide_column_data_types()
        print(frame)
    for name, figure in totals(frame).items():
        if figure is not None:
            print(f"{name}: {figure:.3g}")


if __name__ == "__main__":
    main()
