"""Weave and the other multi-view methods on the public sets: the tables of docs/figures.md.

    python benchmarks/multiview.py [SECTION ...] [--only METHOD ...]

The data is the folder that HASHWEAVE_DATA names. Figures are means over seeds 0, 1 and 2.
"""

import argparse
import os
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np

import hashweave as hw
from hashweave.evaluation import Dataset, compare, read_dataset, score_codes

PAIRS = {
    "cora": ("words", "links"),
    "webkb": None,
    "mfeat": ("fou", "kar"),
    "scene15": ("gist", "lbp"),
    "reuters_multilingual": ("en", "fr"),
    "wiki": ("image", "text"),
}
CROSS_VIEW = ["weave", "cca", "cca:second_stage=lsh", "cmfh", "cvss", "smmh"]
ONLY = []
"""The methods to run, or none for all."""


def scores(data, methods, metric="precision@100", bits=32, **protocol):
    labelled = methods if isinstance(methods, dict) else {name: name for name in methods}
    methods = {k: v for k, v in labelled.items() if not ONLY or k.partition(":")[0] in ONLY}
    result = compare(data, methods, bits=bits, metrics=[metric], references=False, **protocol)
    if result.failures:
        raise SystemExit(f"A method failed: {result.failures}")
    return dict(result.summary().select("method", metric).iter_rows())


class FewLabels(hw.Weave):
    """Sees the labels of one training row in twenty."""

    def fit(self, X, y=None, *, present=None):
        hidden = np.random.default_rng([self.random_state, 1]).permutation(len(y)) >= len(y) // 20
        return super().fit(X, np.where(hidden, -1, y.astype(int)), present=present)


def all_views(folder, pair):
    return scores(folder, ["weave", "itq", "cca"])


def baselines(folder, pair):
    return scores(folder, ["chmis-aw", "chmis-aw:rotate=true", "sth", "pcah", "sh", "lsh"])


def missing(folder, pair):
    return scores(folder, ["weave", "cca", "itq"], missing=0.3)


def cross_view(folder, pair, methods=CROSS_VIEW, **protocol):
    if pair is None:
        return {}
    protocol = {"views": pair, "query_view": pair[0], "target_view": pair[1], **protocol}
    return scores(folder, methods, "map", both_directions=True, **protocol)


def held_out(folder, pair):
    return cross_view(folder, pair, ["weave", "cca"], held_out=True)


def few_labels(folder, pair):
    return scores(folder, {"weave:supervised=true": FewLabels(supervised=True)})


def labels_across(folder, pair):
    return cross_view(folder, pair, ["weave:supervised=true", "dlfh"], held_out=True)


def labels_together(folder, pair):
    return scores(folder, ["weave:supervised=true", "dlfh"], "map", held_out=True)


def published(folder, pair):
    """CMFH and DLFH as their papers score them on wiki: each way, and under the learned codes."""
    if folder.name != "wiki":
        return {}
    data, is_query = read_dataset(folder), np.load(folder / "split.npy") == 1
    training = {name: view[~is_query] for name, view in data.views.items()}
    truth = {"query_labels": data.labels[is_query], "database_labels": data.labels[~is_query]}
    found = defaultdict(list)
    for method, seed in product(("cmfh", "dlfh"), range(3)):
        hasher = hw.make_hasher(method, n_bits=32, random_state=seed)
        own = hasher.fit(training, truth["database_labels"]).training_codes_
        for asking, stored in (pair, pair[::-1]):
            queries = hasher.encode({asking: data.views[asking][is_query]})
            databases = {
                "encoded": hasher.encode({stored: training[stored]}),
                "learned": own[stored] if isinstance(own, dict) else own,
            }
            for kind, codes in databases.items():
                score = score_codes(queries, codes, metrics="map", **truth)["map"]
                found[f"{method}, {asking} to {kind} {stored}"].append(score)
    return {name: np.mean(values) for name, values in found.items()}


def noise(folder, pair):
    clean = read_dataset(folder)
    extra = np.random.default_rng(0).standard_normal((len(clean.labels), 64))
    noisy = Dataset({**clean.views, "noise": extra}, clean.labels, split=clean.split)
    return scores(noisy, ["weave", "itq"])


def neighbors(folder, pair):
    return scores(folder, ["weave:goal=neighbors", "itq"], "10-recall@100", bits=64)


def partner(folder, pair):
    """How often an unseen row's one view finds its other view in the top 10 of the unseen rows."""
    if pair is None:
        return {}
    data, found = read_dataset(folder), []
    for seed in range(3):
        order = np.random.default_rng(seed).permutation(len(data.labels))
        queries, training = np.split(order, [len(order) // 10])
        hasher = hw.Weave(64, goal="neighbors", random_state=seed)
        hasher.fit({name: data.views[name][training] for name in pair})
        codes = [hasher.encode({name: data.views[name][queries]}) for name in pair]
        own = np.eye(len(queries), dtype=bool)
        for first, second in (codes, codes[::-1]):
            found.append(score_codes(first, second, relevant=own, metrics=["precision@10"]))
    return {"weave:goal=neighbors": 10 * np.mean([row["precision@10"] for row in found])}


SECTIONS = {
    section.__name__: section
    for section in (all_views, baselines, missing, cross_view, held_out, noise, neighbors, partner)
} | {
    section.__name__: section for section in (few_labels, labels_across, labels_together, published)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    parser.add_argument("--only", nargs="+", default=[], metavar="METHOD")
    root, arguments = Path(os.environ["HASHWEAVE_DATA"]), parser.parse_args()
    ONLY.extend(arguments.only)
    for name in arguments.sections or SECTIONS:
        columns = [SECTIONS[name](root / folder, pair) for folder, pair in PAIRS.items()]
        print(f"\n| {name} | {' | '.join(PAIRS)} |\n|{'---|' * (len(PAIRS) + 1)}")
        for method in columns[-1]:
            cells = [f"{column[method]:.3f}" if column else "" for column in columns]
            print(f"| `{method}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
