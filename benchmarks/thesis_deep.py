"""Rerun the three experiments of chapter 4 of Zhang's 2013 thesis, their sweep over bits, and the
transfer of 5.2.2.

    python benchmarks/thesis_deep.py [--schedule thesis] [--seeds 0] [--data FOLDER]

The data folder, $HASHWEAVE_DATA unless given, must hold mfeat and scene15. Tables are printed as
Markdown. docs/papers.md explains them.
"""

import argparse
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.preprocessing import StandardScaler

import hashweave as hw
from hashweave.evaluation import score_codes
from hashweave.views import Array, as_views

PAIRS = {"mfeat": ("fou", "kar"), "scene15": ("gist", "lbp")}
GROUPS = {"mfeat": ("fou+mor+zer", "fac+kar+pix"), "scene15": ("gist", "lbp+phog")}
STAGES = ("lsh", "sh", "itq")
RELEVANCE = ("label", "nearest")
TRAINING_ROWS = 2000
NEAREST_SHARE = 0.05
SINGLE_BITS, CROSS_BITS = 256, 100
SWEPT_BITS = (16, 24, 32, 48, 60, 70, 80, 90, 100, 200)
LABELLED_ROWS = 500
TRANSFERS = [
    (0, "reconstruction"),
    *((10, name) for name in ("reconstruction", "weights", "kernel")),
]

TITLES = {
    "single": f"I. One view, with another seen in training ({SINGLE_BITS} bits)",
    "pair": f"II. Across two views ({CROSS_BITS} bits)",
    "groups": f"III. Across two groups of views ({CROSS_BITS} bits)",
}

Encode = Callable[[str, Array], Array]
"""From a view's name and its rows to codes."""
Score = tuple[str, str, str, str, float]
"""Experiment, method, second stage, relevance and value."""


class Trial:
    """One split of two views, z-scored alike for every method. A group of views is joined."""

    def __init__(self, folder: Path, names: tuple[str, str], seed: int) -> None:
        self.labels = np.load(folder / "labels.npy")
        order = np.random.default_rng(seed).permutation(len(self.labels))
        self.queries, self.database = np.split(order, [len(order) // 10])
        self.training = self.database[:TRAINING_ROWS]
        self.names, self.seed, self.views = names, seed, {}
        for name in names:
            data = np.hstack([np.load(folder / f"{part}.npy") for part in name.split("+")])
            self.views[name] = StandardScaler().fit(data[self.training]).transform(data)
        self.train = {name: data[self.training] for name, data in self.views.items()}
        same = self.labels[self.queries, None] == self.labels[self.database]
        self.relevant = {name: {"label": same, "nearest": self._nearest(name)} for name in names}

    def _nearest(self, name: str) -> Array:
        distances = cdist(self.views[name][self.queries], self.views[name][self.database])
        return distances <= np.quantile(distances, NEAREST_SHARE, axis=1, keepdims=True)

    def make(self, method: str, n_bits: int = CROSS_BITS, **parameters: Any) -> Any:
        return hw.make_hasher(method, n_bits=n_bits, random_state=self.seed, **parameters)

    def search(self, encode: Encode, across: bool, metric: str, n_bits: int) -> dict[str, float]:
        """The score under each relevance, as a mean over the two target views."""
        scores = defaultdict(list)
        for target, other in (self.names, self.names[::-1]):
            source = other if across else target
            queries = encode(source, self.views[source][self.queries])
            database = encode(target, self.views[target][self.database])
            for kind, relevant in self.relevant[target].items():
                found = score_codes(
                    queries, database, relevant=relevant, metrics=metric, n_bits=n_bits
                )
                scores[kind].append(found[metric])
        return {kind: float(np.mean(values)) for kind, values in scores.items()}


def rehashed(trial: Trial, hasher: Any, stage: str, n_bits: int) -> Encode:
    """A fitted model under another second stage, which saves training it once for each."""

    def shared(views: dict[str, Array]) -> Array:
        return hasher.encoder_.embedding(as_views(views))

    augmented = [trial.train, *({name: rows} for name, rows in trial.train.items())]
    second = trial.make(stage, n_bits).fit(np.vstack([shared(views) for views in augmented]))
    return lambda name, rows: second.encode(shared({name: rows}))


def each_view_alone(trial: Trial, method: str, **parameters: Any) -> Encode:
    hashers = {
        name: trial.make(method, SINGLE_BITS, **parameters).fit(rows)
        for name, rows in trial.train.items()
    }
    return lambda name, rows: hashers[name].encode(rows)


def fit_networks(trial: Trial, schedule: str) -> dict[str, Any]:
    hashers = {
        "srbm": trial.make("srbm", schedule=schedule),
        "ldrbm single": trial.make("ldrbm", schedule=schedule, variant="single"),
        "ldrbm both": trial.make("ldrbm", schedule=schedule, variant="both"),
        "tdrbm": trial.make("tdrbm", schedule=schedule),
    }
    return {label: hasher.fit(trial.train) for label, hasher in hashers.items()}


def single_view(trial: Trial, networks: dict[str, Any], options: Any) -> Iterator[Score]:
    for stage in STAGES:
        encoders = {
            "features": each_view_alone(trial, stage),
            "rbm": each_view_alone(trial, "rbm", second_stage=stage, schedule=options.schedule),
        }
        for label in ("ldrbm single", "ldrbm both", "tdrbm"):
            encoders[label] = rehashed(trial, networks[label], stage, SINGLE_BITS)
        for label, encode in encoders.items():
            for kind, value in trial.search(encode, False, options.metric, SINGLE_BITS).items():
                yield "single", label, stage, kind, value


def cross_view(name: str, trial: Trial, networks: dict[str, Any], metric: str) -> Iterator[Score]:
    # CVSS has no second stage, and its bits beyond the narrower view's width would be noise.
    cvss = trial.make("cvss", min(CROSS_BITS, *(v.shape[1] for v in trial.views.values())))
    cvss.fit(trial.train)
    own = trial.search(partial(_one_view, cvss), True, metric, cvss.n_bits)
    linear = {
        "cca, plain": trial.make("cca", correlation_power=0).fit(trial.train),
        "cca, weighted": trial.make("cca").fit(trial.train),
    }
    for stage in STAGES:
        for kind, value in own.items():
            yield name, "cvss", stage, kind, value
        for label, hasher in (linear | networks).items():
            encode = rehashed(trial, hasher, stage, CROSS_BITS)
            for kind, value in trial.search(encode, True, metric, CROSS_BITS).items():
                yield name, label, stage, kind, value


def experiments(folder: Path, seed: int, options: Any) -> Iterator[Score]:
    trial = Trial(folder, PAIRS[folder.name], seed)
    networks = fit_networks(trial, options.schedule)
    yield from single_view(trial, networks, options)
    yield from cross_view("pair", trial, networks, options.metric)
    trial = Trial(folder, GROUPS[folder.name], seed)
    yield from cross_view("groups", trial, fit_networks(trial, options.schedule), options.metric)


def sweep(trial: Trial, options: Any) -> Iterator[tuple[str, str, int, float]]:
    """Table 4.1 and Figure 4.4 (c): label mAP across a pair of views, by second stage and bits."""
    hashers = {
        "cca, plain": trial.make("cca", correlation_power=0),
        "cca, weighted": trial.make("cca"),
        "ldrbm": trial.make("ldrbm", schedule=options.schedule),
        "tdrbm": trial.make("tdrbm", schedule=options.schedule),
    }
    for label, hasher in hashers.items():
        hasher.fit(trial.train)
        for stage, n_bits in product(STAGES[:2], SWEPT_BITS):
            encode = rehashed(trial, hasher, stage, n_bits)
            yield label, stage, n_bits, trial.search(encode, True, options.metric, n_bits)["label"]
    for n_bits in SWEPT_BITS:
        if n_bits <= min(view.shape[1] for view in trial.views.values()):
            cvss = trial.make("cvss", n_bits).fit(trial.train)
            found = trial.search(partial(_one_view, cvss), True, options.metric, n_bits)
            yield "cvss", "", n_bits, found["label"]


def _one_view(hasher: Any, name: str, rows: Array) -> Array:
    return hasher.encode({name: rows})


def transfer(trial: Trial, rounds: int, regulariser: str, schedule: str) -> list[float]:
    """Label rows that have only the second view. Returns the accuracy from it and from the first,
    then the mAP of searching the second view with the first."""
    unseen, taught = trial.names
    labelled = np.arange(len(trial.training)) < LABELLED_ROWS
    hasher = trial.make("tdrbm", 32, svm_rounds=rounds, regulariser=regulariser, schedule=schedule)
    classes = np.where(labelled, trial.labels[trial.training], -1)
    hasher.fit(trial.train, classes, present={unseen: ~labelled})
    asked = {name: {name: trial.views[name][trial.queries]} for name in (taught, unseen)}
    right = [hasher.predict(rows) == trial.labels[trial.queries] for rows in asked.values()]
    database = hasher.encode({taught: trial.views[taught][trial.database]})
    relevant = trial.relevant[taught]["label"]
    found = score_codes(hasher.encode(asked[unseen]), database, relevant=relevant, metrics="map")
    return [*np.mean(right, axis=1), found["map"]]


def print_table(title: str, header: list[str], rows: list[list[str]]) -> None:
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")


def report_experiments(options: Any) -> None:
    scores: dict[tuple[str, ...], list[float]] = defaultdict(list)
    for data in PAIRS:
        for seed in options.seeds:
            print(f"{data}, seed {seed}", file=sys.stderr)
            for name, label, stage, kind, value in experiments(options.data / data, seed, options):
                scores[name, label, data, kind, stage].append(value)
    columns = [(data, kind) for data in PAIRS for kind in RELEVANCE]
    for name, title in TITLES.items():
        rows = [
            [label]
            + [
                " / ".join(f"{np.mean(scores[name, label, *column, s]):.3f}" for s in STAGES)
                for column in columns
            ]
            for label in dict.fromkeys(key[1] for key in scores if key[0] == name)
        ]
        caption = f"{title}: {options.metric} with {' / '.join(STAGES)}"
        print_table(caption, ["Method", *map(", ".join, columns)], rows)


def report_bits(options: Any) -> None:
    for data, names in PAIRS.items():
        scores: dict[tuple[str, str], dict[int, list[float]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for seed in options.seeds:
            for label, stage, n_bits, value in sweep(
                Trial(options.data / data, names, seed), options
            ):
                scores[label, stage][n_bits].append(value)
        rows = [
            [*key, *(f"{np.mean(found[n]):.3f}" if n in found else "" for n in SWEPT_BITS)]
            for key, found in sorted(scores.items(), key=lambda entry: entry[0][1])
        ]
        print_table(f"Bits: {options.metric}", [data, "Stage", *map(str, SWEPT_BITS)], rows)


def report_transfer(options: Any) -> None:
    rows = []
    for data, names in PAIRS.items():
        trials = [Trial(options.data / data, names, seed) for seed in options.seeds]
        for rounds, regulariser in TRANSFERS:
            found = [transfer(trial, rounds, regulariser, options.schedule) for trial in trials]
            means = (f"{mean:.3f}" for mean in np.mean(found, axis=0))
            rows.append([data, *names[::-1], regulariser if rounds else "no rounds", *means])
    header = [
        "Data",
        "Taught",
        "Other",
        "Regulariser",
        "Accuracy, taught",
        "Accuracy, other",
        "mAP",
    ]
    print_table("Transfer", header, rows)


def main() -> None:
    reports = {"experiments": report_experiments, "bits": report_bits, "transfer": report_transfer}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--data", type=Path, default=os.environ.get("HASHWEAVE_DATA"))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--schedule", choices=("fast", "thesis"), default="fast")
    parser.add_argument("--metric", choices=("map", "radius-map"), default="map")
    parser.add_argument("--only", choices=reports)
    options = parser.parse_args()
    if options.data is None or not all((options.data / name).is_dir() for name in PAIRS):
        parser.error(f"--data or HASHWEAVE_DATA must name a folder with {' and '.join(PAIRS)}")
    for name in [options.only] if options.only else reports:
        reports[name](options)


if __name__ == "__main__":
    main()
