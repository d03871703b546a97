"""CHMIS-AW at all 7 × 7 points of its paper's grid, beside its kernel form and its rivals.

    python benchmarks/composite_grid.py [--sets cora,webkb] [--seeds 0,1,2] [-o FOLDER]

Each point is scored on the queries themselves, so the best one bounds what any cross-validation
could choose. The rivals keep their defaults. Finished runs are kept in FOLDER.
"""

import argparse
import os
from pathlib import Path

from resumable import finish, print_table

from hashweave.evaluation import read_dataset
from hashweave.evaluation.comparison import Experiment
from hashweave.evaluation.methods import paper_grid
from hashweave.evaluation.protocol import Protocol

METRIC = "precision@100"
VALUES = paper_grid("chmis-aw")["c1"]
POINTS = [[f"chmis-aw:c1={c1}:c2={c2}" for c2 in VALUES] for c1 in VALUES]
OTHERS = ["chmis-aw:kernel=gaussian", "sth", "pcah", "sh", "itq"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--data", type=Path, default=os.environ.get("HASHWEAVE_DATA"))
    parser.add_argument("--sets", default="cora,webkb")
    parser.add_argument("--seeds", default="0,1,2")
    parser.add_argument("-o", "--output", type=Path, default=Path("build/composite-grid"))
    arguments = parser.parse_args()
    if arguments.data is None:
        parser.error("set HASHWEAVE_DATA to the folder of data sets, or give --data")
    arguments.output.mkdir(parents=True, exist_ok=True)
    protocol = Protocol(seeds=[int(seed) for seed in arguments.seeds.split(",")], split="random")
    methods = [*OTHERS, *(point for row in POINTS for point in row)]
    for name in arguments.sets.split(","):
        data = read_dataset(arguments.data / name)
        experiment = Experiment(data, methods, 32, METRIC, protocol, references=False)
        summary = finish(experiment, arguments.output / f"{name}.json").summary()
        cells = {method: f"{x:.3f}" for method, x in summary.select("method", METRIC).iter_rows()}
        rows = [[str(c1), *map(cells.get, row)] for c1, row in zip(VALUES, POINTS, strict=True)]
        print_table(f"{METRIC} on {name}", ["C₁ by C₂", *map(str, VALUES)], rows)
        print_table("The others", OTHERS, [[cells[method] for method in OTHERS]])


if __name__ == "__main__":
    main()
