"""The recall and the time of `VectorIndex` for queries that are unlike its rows.

    python benchmarks/vectors_unlike.py

Each figure is the recall at 10, and then microseconds of processor time a query in a batch on one
thread. The last set needs Debian's dataset-fashion-mnist.
"""

import time

import numpy as np
from vectors_data import K, fashion

import hashweave as hw

N = 300
rng = np.random.default_rng(1)


def noise(*shape):
    return rng.standard_normal(shape, np.float32)


def spectrum():
    """Rows that vary mostly along a few directions."""
    sizes = np.arange(1, 129, dtype=np.float32) ** -0.7
    like, weak = noise(N, 128) * sizes, noise(N, 128) * sizes[::-1]
    queries = {"like": like, "even": noise(N, 128), "weak": weak, "shifted": like + noise(128) / 7}
    return noise(30_000, 128) * sizes, queries


def clusters():
    rows = noise(200, 96)[rng.integers(200, size=40_000 + 3 * N)] + 0.7 * noise(40_000 + 3 * N, 96)
    like, *others = np.split(rows[: 3 * N], 3)
    mixed, shifted = (like + sum(others)) / 3, like + 1.5 * noise(96)
    return rows[3 * N :], {"like": like, "even": noise(N, 96), "mixed": mixed, "shifted": shifted}


def pictures():
    like, rows = np.split(fashion(), [N])
    turned, noisy = like.reshape(N, 28, 28).swapaxes(1, 2).reshape(N, -1), like + 80 * noise(N, 784)
    return rows, {"like": like, "turned": turned, "inverted": 255 - like, "noisy": noisy}


def nearest(rows, queries, metric):
    lengths = np.linalg.norm(rows, axis=1)
    merits = queries @ rows.T / (lengths if metric == "cosine" else 1)
    return np.argpartition((metric == "l2") * lengths**2 / 2 - merits, K)[:, :K]


if __name__ == "__main__":
    for make in (spectrum, clusters, pictures):
        rows, queries = make()
        for metric in ("cosine", "ip", "l2"):
            index, line = hw.VectorIndex(rows, metric), f"| {make.__name__}, {metric} |"
            for name, some in queries.items():
                start = time.process_time()
                found = index.search(some, K, threads=1).rows
                seconds = time.process_time() - start
                recall = np.mean([*map(np.isin, found, nearest(rows, some, metric))])
                line += f" {name} {recall:.3f}, {seconds / N * 1e6:.0f} |"
            print(line, flush=True)
