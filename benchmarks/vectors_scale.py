"""A `VectorIndex` of generated 256-wide vectors, built from a stream and searched from its file.

    python benchmarks/vectors_scale.py [ROWS]

The default of 10M rows needs 21 GB of temporary disk. A process's own memory is Linux's RssAnon,
which leaves out the pages of mapped files. Times are processor time.
"""

import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import hashweave as hw

WIDTH, LATENT, N_CLUSTERS, N_QUERIES, BATCH_ROWS, K = 256, 48, 10_000, 256, 20_000, 10


class Stream:
    """Overlapping clusters near a subspace. It notes the queries' true nearest rows as it goes."""

    def __init__(self):
        self.rng = np.random.default_rng(0)
        self.centres = self.rng.standard_normal((N_CLUSTERS, LATENT), "f4")
        self.basis = self.rng.standard_normal((LATENT, WIDTH), "f4") / LATENT**0.5
        self.queries = self.draw(N_QUERIES)
        self.best, self.seconds = np.full((N_QUERIES, K), -1, "f4"), 0

    def draw(self, count):
        latent = self.centres[self.rng.integers(N_CLUSTERS, size=count)]
        latent += self.rng.standard_normal(latent.shape, "f4")
        rows = latent @ self.basis + self.rng.random((count, WIDTH), "f4") - 0.5
        return rows / np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]

    def batches(self, n_rows):
        for first in range(0, n_rows, BATCH_ROWS):
            start = time.process_time()
            rows = self.draw(min(BATCH_ROWS, n_rows - first))
            for best, cosines in zip(self.best, self.queries @ rows.T, strict=True):
                best[:] = np.sort(np.append(best, cosines[cosines > best[0]]))[-K:]
            self.seconds += time.process_time() - start
            yield rows


def watch_memory():
    """A list that gains the megabytes of this process's own memory, fifty times a second."""
    seen = []

    def watch():
        while True:
            status = Path("/proc/self/status").read_text()
            seen.append(int(status.partition("RssAnon:")[2].split()[0]) * 1024 / 1e6)
            time.sleep(0.02)

    threading.Thread(target=watch, daemon=True).start()
    return seen


def build(path, n_rows):
    stream, memory, start = Stream(), watch_memory(), time.process_time()
    index = hw.VectorIndex(stream.batches(n_rows))
    seconds = time.process_time() - start - stream.seconds
    index.save(path)
    print(f"{index!r}: built in {seconds:.0f} s, with at most {max(memory):,.0f} MB of its own")
    print(
        f"The file has {path.stat().st_size / 1e6:,.0f} MB, and its codes {index.nbytes / 1e6:.0f}"
    )
    return stream.queries, stream.best[:, :1]


def search(path, queries, tenths):
    memory, start = watch_memory(), time.process_time()
    index = hw.VectorIndex.open(path)
    print(f"Opened in {time.process_time() - start:.2f} s")
    for name, size in (("first batch", N_QUERIES), ("batch", N_QUERIES), ("alone", 1)):
        start = time.thread_time()
        found = [index.search(some, threads=1) for some in np.split(queries, N_QUERIES // size)]
        each = 1e6 * (time.thread_time() - start) / N_QUERIES
        recall = (np.concatenate([one.scores for one in found]) >= tenths - 1e-6).mean()
        print(f"{name}: {each:,.0f} µs a query, recall {recall:.3f}")
    print(f"Searched with at most {max(memory):,.0f} MB of its own", flush=True)


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        file, count = Path(folder, "index.hwv"), int(sys.argv[1]) if sys.argv[1:] else 10_000_000
        in_fresh_process(search, file, *in_fresh_process(build, file, count))
