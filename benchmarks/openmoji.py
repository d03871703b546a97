"""Words find pictures, and pictures find words, among OpenMoji drawings that no model has seen.

    HASHWEAVE_DATA=... python benchmarks/openmoji.py [--features descriptors pretrained]

A collection is built on nine tenths of the pairs, and emptied. The other tenth is added with one
side only, and searched for by the other side. Descriptors and embeddings are kept in --cache, so
only the first run takes long.
"""

import argparse
import os
import sqlite3
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

import hashweave as hw
from hashweave.collection import CollectionWarning
from hashweave.evaluation.metrics import Totals, parse_metrics
from hashweave.evaluation.tally import tally_distances
from hashweave.features.kinds.image import Picture
from hashweave.features.kinds.image_embedding import ImageEmbedding
from hashweave.features.kinds.text_embedding import TextEmbedding
from hashweave.tables.readers import open_table
from hashweave.tables.record_reader import RecordReader

WORDS, PICTURES = ["caption", "tags"], ["file"]
FEATURES = {"descriptors": None, "pretrained": ["file", "caption", "tags"]}
SEEDS = (0, 1, 2)
COLLECTIONS = {"default": {}, "weave for neighbors": {"method": "weave", "goal": "neighbors"}}
BASELINES = {"cca + LSH, a view a source": False, "cca + LSH, a view a side": True}
MARGIN = 0.05


def remember_extracts(path):
    """Make each costly kind look in a file before it computes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    cache = sqlite3.connect(path)
    cache.execute("CREATE TABLE IF NOT EXISTS extracts (key TEXT PRIMARY KEY, content BLOB)")

    def stored(key):
        found = cache.execute("SELECT content FROM extracts WHERE key = ?", [key]).fetchone()
        return found and found[0]

    def remembering(compute):
        def extract(self, values):
            prefix = f"{self.kind} {self.version} {getattr(self, 'digest', '')} "
            if new := [value for value in values if not stored(prefix + value)]:
                rows = zip([prefix + value for value in new], compute(self, new), strict=True)
                with cache:
                    cache.executemany("INSERT OR REPLACE INTO extracts VALUES (?, ?)", rows)
            return [stored(prefix + value) for value in values]

        return extract

    for kind in (Picture, TextEmbedding, ImageEmbedding):
        kind.extract = remembering(kind.extract)


def read_pairs(folder):
    table = pl.read_csv(folder / "captions.csv")
    return table.select(
        pl.int_range(pl.len()).cast(pl.String).alias("id"),
        pl.lit(f"{folder}/").add(pl.col("file")).alias("file"),
        *WORDS,
        "group",
    )


def with_only(rows, columns):
    """The other sources are there and empty, so that they clear any stored value."""
    others = [name for name in (*PICTURES, *WORDS) if name not in columns]
    return rows.select("id", *columns, **dict.fromkeys(others))


def collection_distances(collection, held_out, asking, stored):
    """What a user would get: the stored rows have one side only, and the queries the other."""
    collection.upsert(with_only(held_out, stored))
    hits = collection.match(held_out.select("id", *asking), k=len(held_out))
    place = {id: number for number, id in enumerate(held_out["id"])}
    distances = np.full((len(held_out), len(held_out)), 2.0)
    pairs = [hits[name].replace_strict(place).to_numpy() for name in ("query_id", "id")]
    distances[*pairs] = 1 - hits["score"].to_numpy()
    return distances


def uncaptioned_share(collection, training, held_out):
    """Of the top ten for the held-out words, where a quarter of the records lack a caption."""
    collection.upsert(training[: 3 * len(held_out)].drop("group"))
    collection.upsert(with_only(held_out, PICTURES))
    hits = collection.match(held_out.select("id", *WORDS), k=10)
    return hits["id"].is_in(held_out["id"].implode()).mean()


def views_of(collection, rows, columns, joined):
    """The collection's own features, as they are or joined into one view a side."""
    with collection._backend.reading() as snapshot:
        model = snapshot.model
    table = open_table(rows.select(columns))
    reader = RecordReader(model.schema, table)
    records = model.extract(reader.records(next(table.batches())), reader.remarks)
    vectors = model.coder.vectors(model.featurised(records))
    if not joined:
        return vectors.blocks
    stack = np.hstack if columns == PICTURES else side_by_side
    return {columns[0]: stack(list(vectors.blocks.values()))}


def side_by_side(blocks):
    return sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")


def baseline_distances(collection, training, held_out, joined, seed):
    """From words to pictures. The reverse is its transpose."""
    sides = [views_of(collection, training, side, joined) for side in (WORDS, PICTURES)]
    bits = collection.info()["bits"]
    hasher = hw.make_hasher("cca", n_bits=bits, second_stage="lsh", random_state=seed)
    hasher.fit(sides[0] | sides[1])
    words, pictures = (
        hasher.encode(views_of(collection, held_out, side, joined)) for side in (WORDS, PICTURES)
    )
    return np.bitwise_count(words[:, None] ^ pictures[None]).sum(axis=2).astype(float)


def scores(distances, groups):
    """Label mAP, and how often a query's own partner is first or among the first ten."""
    found = []
    own, alike = np.eye(len(groups), dtype=bool), groups[:, None] == groups
    for relevant, names in ((alike, "map"), (own, "recall@1,recall@10")):
        totals = Totals(parse_metrics(names), len(groups), None)
        totals.add(tally_distances(distances, relevant))
        found += totals.scores().values()
    return found


def one_split(pairs, embed, seed, folder, shares):
    """By method, the scores from words to pictures and back. `shares` gathers those of the hits."""
    order = np.random.default_rng(seed).permutation(len(pairs))
    held_out, training = pairs[order[: len(pairs) // 10]], pairs[order[len(pairs) // 10 :]]
    found = {}
    for name, options in COLLECTIONS.items():
        with hw.Collection.build(
            folder / "pairs.hw",
            training.drop("group"),
            embed=embed,
            seed=seed,
            force=True,
            **options,
        ) as collection:
            collection.delete(training["id"])
            found[name] = [
                collection_distances(collection, held_out, asking, stored)
                for asking, stored in ((WORDS, PICTURES), (PICTURES, WORDS))
            ]
            for baseline, joined in BASELINES.items() if name == "default" else ():
                distances = baseline_distances(collection, training, held_out, joined, seed)
                found[baseline] = [distances, distances.T]
            shares[name].append(uncaptioned_share(collection, training, held_out))
    found["chance"] = [np.zeros_like(distances)] * 2
    groups = np.unique(held_out["group"], return_inverse=True)[1]
    return {name: [scores(one, groups) for one in both] for name, both in found.items()}


def report(features, splits):
    means = {name: np.mean([split[name] for split in splits], axis=0) for name in splits[0]}
    print(f"\n{features}: words to pictures / pictures to words")
    print(f"{'':28}{'label mAP':16}{'partner first':16}partner in 10")
    for name, both in means.items():
        print(f"{name:28}" + "   ".join(f"{there:.3f} / {back:.3f}" for there, back in both.T))
    best = np.max([means[name][:, :2] for name in BASELINES], axis=0)
    margins = (means["default"][:, :2] - best).min(axis=0)
    is_met = margins[0] >= MARGIN and margins[1] >= 0
    print(f"lead over the better cca + LSH: {margins[0]:+.3f} in mAP, {margins[1]:+.3f} in first")
    print(f"leads of {MARGIN} and 0 are {'met' if is_met else 'MISSED'}")
    return is_met


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=[*FEATURES])
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS)
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache/hashweave/openmoji.db")
    options = parser.parse_args()
    if "HASHWEAVE_DATA" not in os.environ:
        parser.error("set HASHWEAVE_DATA to the folder that holds openmoji")
    warnings.simplefilter("ignore", CollectionWarning)
    remember_extracts(options.cache)
    pairs, verdicts = read_pairs(Path(os.environ["HASHWEAVE_DATA"], "openmoji").resolve()), []
    with tempfile.TemporaryDirectory() as folder:
        for name in options.features:
            embed, shares = FEATURES[name], {method: [] for method in COLLECTIONS}
            splits = [one_split(pairs, embed, seed, Path(folder), shares) for seed in options.seeds]
            verdicts.append(report(name, splits))
            for method, found in shares.items():
                print(
                    f"{method}: the quarter without captions has {np.mean(found):.3f} of the hits"
                )
            sys.stdout.flush()
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
