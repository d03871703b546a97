"""A collection of the vectors of benchmarks/vectors.py, beside a VectorIndex of them.

python benchmarks/vectors_collection.py [SET...]    (with OMP_NUM_THREADS=1)
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from vectors_data import load

import hashweave as hw


def milliseconds(call, queries):
    start = time.process_time()
    for query in queries:
        call(query)
    return 1000 * (time.process_time() - start) / len(queries)


def main():
    print(
        "| Set | Recall | `search`, ms | Index, ms | `match`, ms a query | Index, ms | Build, s |"
    )
    print("|---|---|---|---|---|---|---|")
    for data in map(load, sys.argv[1:] or ["spaCy", "MiniLM"]):
        with tempfile.TemporaryDirectory() as scratch:
            table = pl.DataFrame({"id": np.arange(len(data.vectors)), "vector": data.vectors})
            start = time.process_time()
            shop = hw.Collection.build(Path(scratch, "vectors.hw"), table)
            build, index = time.process_time() - start, hw.VectorIndex(data.vectors)
            rows = shop.match(data.queries, 10)["id"].cast(int).to_numpy().reshape(-1, 10)
            alone, plain = (milliseconds(one.search, data.queries) for one in (shop, index))
            batches = (
                milliseconds(partial(call, k=10), [data.queries]) / len(rows)
                for call in (shop.match, index.search)
            )
            figures = " | ".join(f"{figure:.3f}" for figure in (alone, plain, *batches))
            print(f"| {data.name} | {data.judge('queries')(rows):.3f} | {figures} | {build:.0f} |")


if __name__ == "__main__":
    main()
