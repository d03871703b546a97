"""Table A.1 of Zhang's 2013 thesis beside ours, and every single-view method's mAP, on mnist5k.

    python benchmarks/thesis_mnist.py [PART ...] [--seeds N]

It reads $HASHWEAVE_DATA, prints its tables of docs/papers.md,
and exits with status 1 if a target is missed.
"""

import argparse
import os
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.metrics import pairwise_distances

import hashweave as hw
from hashweave.evaluation import compare, score_codes

BITS = (10, 30, 60)
SHARES = (0.05, 0.10)
# The thesis's MAP at each of BITS, for the nearest 5% and then for the nearest 10%.
TABLE_A1 = {
    "lsh": (0.11, 0.29, 0.37, 0.17, 0.36, 0.44),
    "sh": (0.11, 0.25, 0.32, 0.18, 0.33, 0.39),
    "itq": (0.18, 0.34, 0.39, 0.28, 0.42, 0.46),
    "mlh": (0.15, 0.30, 0.36, 0.24, 0.39, 0.44),
    "sikh": (0.06, 0.05, 0.09, 0.11, 0.11, 0.10),
    "klsh": (0.08, 0.24, 0.32, 0.14, 0.30, 0.38),
    "usplh": (0.15, 0.32, 0.39, 0.25, 0.38, 0.41),
    "dsh": (0.11, 0.24, 0.31, 0.20, 0.34, 0.40),
    "rr": (0.11, 0.30, 0.38, 0.18, 0.36, 0.44),
    "bre": (0.15, 0.30, 0.36, 0.24, 0.39, 0.43),
    "isohash": (0.17, 0.34, 0.39, 0.27, 0.41, 0.46),
    "mdsh": (0.11, 0.25, 0.32, 0.19, 0.34, 0.40),
    "agh": (0.10, 0.23, 0.31, 0.18, 0.31, 0.39),
}
OTHERS = ("pcah", "sth", "manhattan", "minhash")
SUPERVISED = ("sdh", "ksh", "cca-itq", "mlh", "bre", "s3plh", "ssh", "boost-ssc", "spec")
# Its Table 3.1 (a), on uniform data, at each of BITS.
TABLE_3_1 = {
    "lsh": (0.09, 0.10, 0.10),
    "sh": (0.11, 0.25, 0.29),
    "itq": (0.09, 0.10, 0.10),
    "mlh": (0.10, 0.13, 0.13),
    "sikh": (0.11, 0.20, 0.28),
    "klsh": (0.06, 0.05, 0.05),
    "usplh": (0.09, 0.08, 0.06),
    "dsh": (0.10, 0.11, 0.12),
    "rr": (0.09, 0.09, 0.11),
    "bre": (0.09, 0.10, 0.10),
    "isohash": (0.09, 0.10, 0.11),
    "mdsh": (0.15, 0.18, 0.17),
    "agh": (0.15, 0.29, 0.36),
}
NEAREST = {"relevance": "nearest:10%"}
HELD_OUT = {"supervised": True, "held_out": True}
# A method, its bits, the protocol, and the mAP of its authors' program on mnist5k.
AUTHORS = [
    ("mdsh", 32, NEAREST, 0.54),
    ("mdsh", 128, NEAREST, 0.66),
    ("sdh:n_anchors=300", 32, HELD_OUT, 0.886),
    ("sdh", 32, HELD_OUT, 0.904),
    ("ksh:n_samples=600", 8, HELD_OUT, 0.63),
]
# The data, its view, the protocol, the method as it is, and the authors' form with its bits.
DEPARTURES = [
    ("mnist5k", "pixels", NEAREST, "manhattan", "manhattan", 48),
    ("mnist5k", "pixels", NEAREST, "rr", "itq:n_iter=0", 32),
    ("mnist5k", "pixels", HELD_OUT, "ssh", "ssh:rotate=false", 32),
    ("mfeat", "pix", HELD_OUT, "s3plh", "s3plh:alpha=0.5", 32),
    ("mfeat", "pix", HELD_OUT | {"folds": 1}, "mlh", "mlh:rho=4/8/12", 32),
    ("mfeat", "pix", HELD_OUT, "rbm-nca", "rbm-nca:hidden=[512,512,256]", 32),
    ("cora", "words", {}, "sth", "sth:n_neighbors=25", 32),
    ("cora", "words", {}, "semantic", "semantic:hidden=[500,500]", 32),
]
CELLS = [(share, bits) for share in SHARES for bits in BITS]


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def score_neighbors(pixels, seeds, methods=(*TABLE_A1, *OTHERS), shares=SHARES):
    """Means over the seeds, by (method, share, bits): the thesis's MAP, the usual mAP, seconds."""
    runs = defaultdict(list)
    for seed in seeds:
        order = np.random.default_rng(seed).permutation(len(pixels))
        queries, database = pixels[order[:1000]], pixels[order[1000:]]
        distances = pairwise_distances(queries.astype(float), database.astype(float))
        relevant = {s: distances <= np.quantile(distances, s, axis=1)[:, None] for s in shares}
        for method in methods:
            for bits in BITS:
                start = time.perf_counter()
                hasher = hw.make_hasher(method, n_bits=bits, random_state=seed).fit(database)
                seconds = time.perf_counter() - start
                codes = hasher.encode(queries), hasher.encode(database)
                for share in shares:
                    scores = score_codes(
                        *codes, relevant=relevant[share], metrics=["radius-map", "map"], n_bits=bits
                    )
                    runs[method, share, bits].append((scores["radius-map"], scores["map"], seconds))
    return {key: np.mean(values, axis=0) for key, values in runs.items()}


def thesis(folder, seeds):
    found = score_neighbors(np.load(folder / "mnist5k" / "pixels.npy"), seeds)
    header = ["Method", *(f"{share:.0%}, {bits} bits" for share, bits in CELLS)]
    rows, misses = [], []
    for method, printed in TABLE_A1.items():
        rows.append([f"`{method}`"])
        for (share, bits), theirs in zip(CELLS, printed, strict=True):
            ours = found[method, share, bits][0]
            rows[-1].append(f"{ours:.3f} ({theirs:.2f})")
            # MDSH is held to its authors' program, whose repeated cuts this measure punishes.
            if ours < theirs - 0.03 and method != "mdsh":
                misses.append(f"{method} at {share:.0%}, {bits} bits: {rows[-1][-1]}")
    print("The thesis's MAP: ours (Table A.1)")
    print_table(header, rows)

    methods = sorted((*TABLE_A1, *OTHERS), key=lambda method: -found[method, 0.05, 30][1])
    print("The usual mAP")
    print_table(
        [*header, "Fit at 30 bits, s"],
        [
            [
                f"`{m}`",
                *(f"{found[m, *cell][1]:.3f}" for cell in CELLS),
                f"{found[m, 0.05, 30][2]:.2f}",
            ]
            for m in methods
        ],
    )
    for (method, share, bits), (_, usual, _) in found.items():
        if usual < 1.25 * share:
            misses.append(f"{method} at {share:.0%}, {bits} bits: mAP {usual:.3f} is near chance")
        rival = found["lsh", share, bits][1]
        if bits == 30 and method in ("itq", "isohash", "mlh", "bre") and usual < rival + 0.04:
            misses.append(f"{method} at {share:.0%}: mAP {usual:.3f} against {rival:.3f} for lsh")
    total = sum(found[method, 0.05, 30][2] for method in TABLE_A1)
    print(f"The thirteen methods of Table A.1 fit in {total:.1f} s together at 30 bits.\n")
    return misses + ([f"fitting took {total:.0f} s"] if total >= 60 else [])


def uniform(folder, seeds):
    """The thesis's 5,000 rows of 512 uniform numbers, with the nearest 5% relevant."""
    found = score_neighbors(np.random.default_rng(0).random((5000, 512)), seeds, TABLE_3_1, [0.05])
    rows = [
        [
            f"`{method}`",
            *(
                f"{found[method, 0.05, b][0]:.3f} ({x:.2f})"
                for b, x in zip(BITS, theirs, strict=True)
            ),
            f"{found[method, 0.05, BITS[-1]][1]:.3f}",
        ]
        for method, theirs in TABLE_3_1.items()
    ]
    print("Uniform data, the thesis's MAP: ours (Table 3.1)")
    print_table(["Method", *(f"{bits} bits" for bits in BITS), "Usual mAP, 60 bits"], rows)
    return []


def authors(folder, seeds):
    rows = []
    for method, bits, protocol, theirs in AUTHORS:
        ours = summary(folder / "mnist5k", [method], seeds, bits, **protocol)[method]["map"]
        rows.append([f"`{method}`", bits, _relevant(protocol), f"{ours:.3f}", theirs])
    print_table(["Method", "Bits", "Relevant", "mAP", "Authors' program"], rows)
    return [f"{row[0]} at {row[1]} bits: {row[3]}" for row in rows if float(row[3]) < row[4] - 0.05]


def departures(folder, seeds):
    rows = []
    for name, view, protocol, ours, theirs, bits in DEPARTURES:
        first, second = (
            summary(folder / name, [method], seeds, length, views=view, **protocol)[method]["map"]
            for method, length in ((ours, 32), (theirs, bits))
        )
        form = f"`{theirs}`" + f" at {bits} bits" * (bits != 32)
        task = f"{name} {view}, {_relevant(protocol)}"
        rows.append([f"`{ours}`", f"{first:.3f}", form, f"{second:.3f}", task])
    print_table(["Method", "mAP", "The authors' form", "mAP", "Data"], rows)
    return []


def _relevant(protocol):
    return "nearest 10%" if protocol is NEAREST else "label"


def summary(path, methods, seeds, bits=32, **protocol):
    result = compare(path, methods, bits=bits, seeds=seeds, references=False, **protocol).summary()
    return {row["method"]: row for row in result.iter_rows(named=True)}


def labels(folder, seeds):
    """With the database as the training set, and then with half of it held out from training."""
    methods = [*SUPERVISED, "itq", "lsh"]
    seen = summary(folder / "mnist5k", methods, seeds, supervised=True)
    unseen = summary(folder / "mnist5k", methods, seeds, supervised=True, held_out=True)
    print("Label mAP at 32 bits")
    print_table(
        ["Method", "mAP", "mAP, database held out", "Fit, s"],
        [
            [
                f"`{m}`",
                *(f"{x[m]['map']:.3f}" for x in (seen, unseen)),
                f"{seen[m]['fit_seconds']:.1f}",
            ]
            for m in sorted(methods, key=lambda method: -seen[method]["map"])
        ],
    )
    floors = dict.fromkeys(SUPERVISED, seen["lsh"]["map"])
    floors |= dict.fromkeys(("ksh", "cca-itq"), seen["itq"]["map"] + 0.15)
    return [f"{m} has a label mAP below {x:.3f}" for m, x in floors.items() if seen[m]["map"] <= x]


def sets(folder, seeds):
    """The methods that need no labels, on other kinds of data."""
    sources = {"mfeat": "pix", "scene15": "phog", "cora": "words", "webkb": "words"}
    methods = [*TABLE_A1, *OTHERS]
    metrics = ["precision@100", "10-recall@100"]
    found = [
        summary(folder / name, methods, seeds, views=view, metrics=metrics)
        for name, view in sources.items()
    ]

    def cell(row):
        return "–" if row["error"] else " / ".join(f"{row[metric]:.2f}" for metric in metrics)

    print("Label precision at 100 / share of the 10 true neighbors in the top 100, at 32 bits")
    print_table(
        ["Method", *(f"{name} {view}" for name, view in sources.items())],
        [[f"`{m}`", *(cell(scores[m]) for scores in found)] for m in sorted(methods)],
    )
    return []


def main():
    parts = {part.__name__: part for part in (thesis, labels, sets, uniform, authors, departures)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["thesis", "labels"], help=", ".join(parts))
    parser.add_argument("--seeds", type=int, default=3, help="how many seeds to average over")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"unknown part {unknown.pop()!r}")
    if "HASHWEAVE_DATA" not in os.environ:
        parser.error("set HASHWEAVE_DATA to the folder of public data sets")
    folder, seeds = Path(os.environ["HASHWEAVE_DATA"]), list(range(arguments.seeds))
    misses = [miss for name in arguments.parts for miss in parts[name](folder, seeds)]
    for miss in misses:
        print(f"Missed: {miss}")
    sys.exit(bool(misses))


if __name__ == "__main__":
    main()
