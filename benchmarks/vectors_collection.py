"""A collection of the vectors of benchmarks/vectors.py, beside a VectorIndex of them.

python benchmarks/vectors_collection.py    (with OMP_NUM_THREADS=1)
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from vectors_data import SETS, load

import hashweave as hw


def milliseconds(call, queries):
    start = time.process_time()
    for query in queries:
        call(query)
    return 1000 * (time.process_time() - start) / len(queries)


def main():
    print("| Set | Recall | `search`, ms | Index, ms | `match`, ms a query | Build, s |")
    print("|---|---|---|---|---|---|")
    for data in (data for data in map(load, SETS) if data.metric == "cosine"):
        with tempfile.TemporaryDirectory() as scratch:
            table = pl.DataFrame({"id": np.arange(len(data.vectors)), "vector": data.vectors})
            start = time.process_time()
            shop = hw.Collection.build(Path(scratch, "vectors.hw"), table)
            build, index = time.process_time() - start, hw.VectorIndex(data.vectors)
            rows = shop.match(data.queries, 10)["id"].cast(int).to_numpy().reshape(-1, 10)
            alone, plain = (milliseconds(one.search, data.queries) for one in (shop, index))
            each = milliseconds(lambda some: shop.match(some, 10), [data.queries]) / len(rows)  # noqa: B023
            figures = (f"{figure:.2f}" for figure in (alone, plain, each))
            print(
                f"| {data.name} | {data.judge('queries')(rows):.3f} | {' | '.join(figures)} | {build:.0f} |"
            )


if __name__ == "__main__":
    main()
