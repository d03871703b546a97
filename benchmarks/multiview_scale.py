"""Time and peak memory of fitting and encoding many rows: the figures of docs/figures.md.

    python benchmarks/multiview_scale.py [CASE ...]

Each case runs in a process of its own. wordnet is in the folder that HASHWEAVE_DATA names.
"""

import argparse
import os
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import hashweave as hw
from hashweave.evaluation import read_dataset, score_codes


def wordnet():
    data = read_dataset(Path(os.environ["HASHWEAVE_DATA"]) / "wordnet")
    return data.views, data.labels


def two_views(n_rows):
    """Two noisy 128-wide float32 views of rows around 100 centres."""
    rng = np.random.default_rng(0)
    labels = rng.integers(100, size=n_rows)
    hidden = (rng.standard_normal((100, 16))[labels] + rng.normal(0, 0.7, (n_rows, 16))).astype(
        "f4"
    )
    views = {name: rng.standard_normal((n_rows, 128), dtype="f4") for name in "ab"}
    for view in views.values():
        view += hidden @ rng.standard_normal((16, 128), dtype="f4") / 2
    return views, labels


# The data, the method, the share of rows with labels, and the seeds. With several seeds, each holds
# a tenth of the rows back as queries.
CASES = {
    "wordnet-weave": (wordnet, "weave", 0, (0, 1, 2)),
    "wordnet-weave-few-labels": (wordnet, "weave", 0.05, (0, 1, 2)),
    "wordnet-itq": (wordnet, "itq", 0, (0, 1, 2)),
    "wordnet-chmis-aw": (wordnet, "chmis-aw", 0, (0,)),
    "100k-weave": (partial(two_views, 100_000), "weave", 0, (0,)),
    "1m-weave": (partial(two_views, 1_000_000), "weave", 0, (0,)),
}


def run(case, seed):
    """The seconds of fitting and of encoding, the peak in GB, and the precision."""
    load, method, labelled, seeds = CASES[case]
    views, labels = load()
    rng = np.random.default_rng(seed)
    queries, database = np.split(rng.permutation(len(labels)), [len(labels) // 10])
    holds_back = len(seeds) > 1
    training = {name: view[database] for name, view in views.items()} if holds_back else views
    hasher, y = hw.make_hasher(method, n_bits=64, random_state=seed), None
    if labelled:
        hasher.set_params(supervised=True)
        is_known = rng.permutation(len(database)) < labelled * len(database)
        y = np.where(is_known, labels[database].astype(int), -1)
    start = time.process_time()
    hasher.fit(training, y)
    fitted = time.process_time()
    codes = hasher.encode(views)
    encoded = time.process_time()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    precision = np.nan
    if holds_back:
        precision = score_codes(
            codes[queries],
            codes[database],
            query_labels=labels[queries],
            database_labels=labels[database],
            metrics=["precision@100"],
        )["precision@100"]
    return fitted - start, encoded - fitted, peak, precision


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=", ".join(CASES))
    cases = parser.parse_args().cases or CASES
    print(
        "| Case | Fit, CPU s | Encode, CPU s | Peak GB | Precision at 100 |\n|---|---|---|---|---|"
    )
    for case in cases:
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            fit, encode, peak, found = np.mean([*pool.map(partial(run, case), CASES[case][-1])], 0)
        precision = "" if np.isnan(found) else f"{found:.3f}"
        print(f"| `{case}` | {fit:.0f} | {encode:.1f} | {peak:.2f} | {precision} |", flush=True)


if __name__ == "__main__":
    main()
