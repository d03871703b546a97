"""A sharded build on one worker, on two, and on two of which one is killed; then its searches.

python benchmarks/cluster_scale.py --rows 5000000

It needs two idle cores, Linux, and 1 KB of scratch space a row. The last table carries the measured
costs a row over to a billion records, which is an estimate and no measurement.
"""

import argparse
import hashlib
import os
import re
import signal
import statistics
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from tables_scale import write_products

from hashweave import Collection
from hashweave.cluster import Cluster

N_FILES = 20
N_QUERIES, N_ROUNDS = 10_000, 7
BILLION = 10**9


@dataclass
class Build:
    encoding_seconds: float
    seconds: float
    peak_bytes: int
    digests: dict[str, str]


def write_files(folder: Path, n_rows: int) -> None:
    folder.mkdir()
    write_products(whole := folder.with_suffix(".csv"), n_rows)
    for number, part in enumerate(pl.read_csv(whole).iter_slices(-(-n_rows // N_FILES))):
        part.write_parquet(folder / f"part-{number:02}.parquet")
    whole.unlink()


def memory(cluster: Cluster, field: str) -> list[int]:
    """Each worker's peak (VmHWM) or present (VmRSS) resident bytes."""
    texts = (Path(f"/proc/{pid}/status").read_text() for pid in worker_ids(cluster))
    return [1024 * int(re.search(rf"{field}:\s*(\d+)", text)[1]) for text in texts]


def worker_ids(cluster: Cluster) -> list[int]:
    return list(cluster._runner.client.run(os.getpid).values())


def build(files: Path, target: Path, workers: int, kill: bool = False) -> Build:
    marks: dict[str, list[float]] = {}
    with Cluster(workers=workers) as cluster:
        victims = worker_ids(cluster)[:1] if kill else []

        def progress(stage: str, done: int, total: int | None) -> None:
            times = marks.setdefault(stage, [])
            times.append(time.perf_counter())
            if stage == "Encoding" and victims and done >= 0.4 * (total or 0):
                # Half of the time between two finished shards, so that it dies within one.
                delay = (times[-1] - times[0]) / len(times) / 2
                threading.Timer(delay, os.kill, [victims.pop(), signal.SIGKILL]).start()

        before, start = set(worker_ids(cluster)), time.perf_counter()
        Collection.build(target, files, id="id", cluster=cluster, progress=progress).close()
        seconds = time.perf_counter() - start
        if len(before - set(worker_ids(cluster))) != kill:
            sys.exit("The number of lost workers is not the one intended.")
        peak = max(memory(cluster, "VmHWM"))
    digests = {path.name: hashlib.sha256(path.read_bytes()).digest() for path in target.iterdir()}
    return Build(marks["Encoding"][-1] - marks["Encoding"][0], seconds, peak, digests)


def median_seconds(ask, arguments) -> float:
    times = []
    for argument in arguments:
        start = time.perf_counter()
        ask(argument)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def search(files: Path, target: Path) -> tuple[float, float]:
    """Print what searches cost, and return the bytes and the scanning seconds of a warm row."""
    queries = pl.read_parquet(files / "part-00.parquet").sample(N_QUERIES, seed=0)
    records = queries.drop("id").to_dicts()[:50]
    with (
        Collection.open(target) as shop,
        Cluster(workers=2) as cluster,
        Collection.open(target, cluster=cluster) as spread,
    ):
        n_rows, empty = len(shop), sum(memory(cluster, "VmRSS"))
        cold = [median_seconds(one.search, records[:1]) for one in (shop, spread)]
        resident = (sum(memory(cluster, "VmRSS")) - empty) / n_rows
        print(f"\nThe first call takes {cold[0]:.2f} s alone, and {cold[1]:.2f} s on 2 workers.")
        compare(shop, spread, queries, records)
        with shop._backend.reading() as shards:
            loaded = shards.each(lambda snapshot: snapshot.segments.parts[0].nearest)
            codes = shards.codes_at(np.arange(0, n_rows, n_rows // 20))
    scan = median_seconds(
        lambda code: [part.search(code, k=100, threads=1) for part in loaded], codes
    )
    return resident, scan / n_rows


def compare(shop: Collection, spread: Collection, queries: pl.DataFrame, records: list) -> None:
    """The ways take turns, and each figure is the median of the rounds."""
    cores = sorted(os.sched_getaffinity(0))
    ways = {
        "No cluster, one core": (shop, cores[:1]),
        "No cluster, two cores": (shop, cores[:2]),
        "2 workers": (spread, cores),
    }
    expected, times = shop.match(queries, 10), np.empty((len(ways), N_ROUNDS, 2))
    spread.match(queries, 10)
    for turn in range(N_ROUNDS):
        for place, (label, (asked, allowed)) in enumerate(ways.items()):
            os.sched_setaffinity(0, allowed)
            lone, start = median_seconds(asked.search, records), time.perf_counter()
            hits = asked.match(queries, 10)
            times[place, turn] = lone, (time.perf_counter() - start) / N_QUERIES
            if not hits.equals(expected):
                sys.exit(f"{label}: the hits differ from those of one process.")
    print("\n| Searching | Warm `search`, ms | `match`, ms a query | Speed-up of `match` |")
    print("|---|---|---|---|")
    for label, own in zip(ways, times, strict=True):
        lone, each = 1e3 * np.median(own, axis=0)
        print(f"| {label} | {lone:.1f} | {each:.2f} | {np.median(times[0] / own, axis=0)[1]:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    n_rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as scratch:
        files, runs = Path(scratch, "parts"), {}
        write_files(files, n_rows)
        print(f"{n_rows:,} records in {N_FILES} Parquet files\n")
        print("| Build | Encoding, s | Speed-up | Whole build, s | Peak MB a worker | Same bytes |")
        print("|---|---|---|---|---|---|")
        for label, workers in [("1 worker", 1), ("2 workers", 2), ("2 workers, one killed", 2)]:
            run = runs[label] = build(files, Path(scratch, label), workers, "killed" in label)
            first = runs["1 worker"]
            same = "yes" if run.digests == first.digests else "NO"
            print(
                f"| {label} | {run.encoding_seconds:.1f} "
                f"| {first.encoding_seconds / run.encoding_seconds:.2f} | {run.seconds:.1f} "
                f"| {run.peak_bytes / 1e6:.0f} | {same} |",
                flush=True,
            )
        target = Path(scratch, "2 workers")
        disk = sum(path.stat().st_size for path in target.iterdir()) / n_rows
        resident, scan = search(files, target)
    work = 2 * runs["2 workers"].seconds / n_rows
    print("\n| Cost | Measured, a row | Estimate for a billion rows |\n|---|---|---|")
    print(f"| Building | {1e6 * work:.0f} core-µs | {work * BILLION / 3600:.0f} core-hours |")
    print(f"| Storage | {disk:.0f} bytes | {disk:.0f} GB |")
    print(f"| Workers' memory, warm | {resident:.0f} bytes | {resident:.0f} GB |")
    print(
        f"| Scan for a lone query | {1e9 * scan:.1f} core-ns | {scan * BILLION:.1f} core-seconds |"
    )
    if any(run.digests != first.digests for run in runs.values()):
        sys.exit("The builds differ.")


if __name__ == "__main__":
    main()
