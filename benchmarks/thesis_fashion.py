"""Reruns section 3.4 of Zhang's 2013 thesis, with Fashion-MNIST in the place of MNIST.

    python benchmarks/thesis_fashion.py [--seeds 0,1,2] [--tune] [--bits 32] [-o FOLDER]

Thirteen methods train on the 60,000 training images, and the 10,000 test images are the queries.
The nearest 10% are relevant. Prints the thesis's Table 3.4 beside ours, and writes its Figures 3.10
and 3.11 to FOLDER/thesis.html. Finished runs are kept in FOLDER: delete it after changing a method.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from resumable import finish, print_table

from hashweave.evaluation import read_dataset
from hashweave.evaluation.comparison import Experiment
from hashweave.evaluation.protocol import Protocol
from hashweave.evaluation.saving import output_files

BITS = (16, 24, 32, 64, 128)
# Table 3.4, on MNIST. The thesis calls agh "GH".
PUBLISHED = {
    "lsh": (0.25, 0.33, 0.37, 0.44, 0.46),
    "sh": (0.24, 0.30, 0.34, 0.40, 0.42),
    "itq": (0.36, 0.40, 0.43, 0.47, 0.49),
    "mlh": (0.32, 0.37, 0.40, 0.44, 0.46),
    "sikh": (0.14, 0.14, 0.17, 0.10, 0.10),
    "klsh": (0.18, 0.26, 0.30, 0.38, 0.42),
    "usplh": (0.31, 0.37, 0.35, 0.44, 0.43),
    "dsh": (0.27, 0.31, 0.35, 0.40, 0.44),
    "rr": (0.25, 0.33, 0.37, 0.44, 0.46),
    "bre": (0.32, 0.37, 0.40, 0.44, 0.46),
    "isohash": (0.34, 0.39, 0.42, 0.46, 0.48),
    "mdsh": (0.26, 0.31, 0.34, 0.40, 0.45),
    "agh": (0.23, 0.29, 0.32, 0.39, 0.44),
}
METRICS = ["radius-map", "map", "pr-area", "precision-pooled@r3"]


def print_column(summary: pl.DataFrame, column: str) -> None:
    def cell(method: str, n_bits: int, value: float | None) -> str:
        text = "" if value is None else f"{value:.3f}"
        if column == "radius-map" and method in PUBLISHED and n_bits in BITS:
            text += f" ({PUBLISHED[method][BITS.index(n_bits)]:.2f})"
        return text

    wide = summary.pivot("bits", index="method", values=column)
    lengths = [int(name) for name in wide.columns[1:]]
    rows = [
        [method, *(cell(method, *entry) for entry in zip(lengths, values, strict=True))]
        for method, *values in wide.rows()
    ]
    print_table(column + " (the thesis's, on MNIST)" * (column == "radius-map"), wide.columns, rows)


def integers(text: str) -> list[int]:
    return [int(part) for part in text.split(",")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--bits", type=integers, default=BITS)
    parser.add_argument("--seeds", type=integers, default=[0], help="the thesis used three")
    parser.add_argument("--tune", action="store_true", help="search its grids, which takes hours")
    parser.add_argument("-o", "--output", type=Path, default=Path("build/thesis-fashion"))
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    report = output_files(arguments.output / "thesis.html")[-1]

    data = read_dataset(arguments.data)
    # The kernel widths in the thesis's grids make sense for pixels from 0 to 1.
    data.views["pixels"] = data.views["pixels"] / np.float32(255)
    protocol = Protocol(seeds=arguments.seeds, split="given", relevance="nearest:10%", folds=1)
    methods = [*PUBLISHED, "random"]
    experiment = Experiment(
        data, methods, arguments.bits, METRICS, protocol, references=False, tune=arguments.tune
    )
    result = finish(experiment, arguments.output / "runs.json")
    for column in (*METRICS, "empty@r3", "fit_seconds", "encode_microseconds"):
        print_column(result.summary(), column)
    result.save(report)
    print(f"\nWrote {report}", *result.failures, sep="\n")
    raise SystemExit(bool(result.failures))


if __name__ == "__main__":
    main()
