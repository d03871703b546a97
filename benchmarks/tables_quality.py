"""How well a collection matches records and finds topics, with no option but the id.

python benchmarks/tables_quality.py    (HASHWEAVE_DATA names the folder of public data sets)
"""

import os
import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl

from hashweave.collection import Collection, CollectionWarning

MATCHING = [
    ("abt_buy", "Abt.csv", "Buy.csv", "truth_abt_buy.csv"),
    ("dblp_acm", "DBLP.csv", "ACM.csv", "truth_ACM_DBLP.csv"),
    ("walmart_amazon", "left.csv", "right.csv", "truth.csv"),
    ("fodors_zagat", "left.csv", "right.csv", "truth.csv"),
    ("febrl4", "left.csv", "right.csv", "truth.csv"),
]


def found_within(hits: pl.DataFrame, truth: set[tuple[str, str]], k: int) -> float:
    """The share of the queries with a true match that have one among their first k hits."""
    top = hits.filter(pl.col("rank") <= k).select("query_id", "id").rows()
    return len({query for query, _ in truth.intersection(top)}) / len({query for query, _ in truth})


def matching(data: Path, scratch: Path) -> None:
    print("True match at rank 1 / in the top 10")
    for name, left, right, truth_file in MATCHING:
        pairs = pl.read_csv(data / name / truth_file, infer_schema=False).rows()
        directions = [(left, right, set(pairs)), (right, left, {(b, a) for a, b in pairs})]
        for queries, stored, truth in directions:
            queries, stored = (next((data / name).glob(f"{file}*")) for file in (queries, stored))
            collection = Collection.build(scratch / "matched.hw", stored, id="id", force=True)
            line = f"  {name}: {queries.name} against {stored.name}:"
            for label, rerank in [("default", None), ("codes alone", False)]:
                hits = collection.match(queries, k=10, rerank=rerank)
                first, ten = (found_within(hits, truth, k) for k in (1, 10))
                line += f"  {label} {first:.3f} / {ten:.3f}"
            print(line, flush=True)


def precision(collection: Collection, queries: pl.DataFrame, topics: dict[str, str]) -> float:
    hits = collection.match(queries, k=10).select("query_id", "id").rows()
    return float(np.mean([topics[query] == topics[hit] for query, hit in hits]))


def topics(data: Path, scratch: Path) -> None:
    """A tenth of the articles are queries, and the rest are the collection."""
    articles = pl.read_parquet(data / "reuters21578" / "docs.parquet")
    labels = {str(id): topic for id, topic in articles.select("id", "topic").rows()}
    articles, figures = articles.select("id", "title", "body"), []
    for seed in range(3):
        order = np.random.default_rng(seed).permutation(len(articles))
        queries, stored = articles[order[: len(order) // 10]], articles[order[len(order) // 10 :]]
        collection = Collection.build(scratch / f"topics{seed}.hw", stored, id="id", goal="topics")
        both = precision(collection, queries, labels)
        collection.upsert(stored.with_columns(title=None))
        figures.append([both, precision(collection, queries.drop("body"), labels)])
    both, across = np.mean(figures, axis=0)
    print(f"Precision at 10 on reuters21578, by {collection.info()['method']}")
    print(f"  title and body: {both:.3f}\n  titles against records with only a body: {across:.3f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", CollectionWarning)
    with tempfile.TemporaryDirectory() as folder:
        matching(Path(os.environ["HASHWEAVE_DATA"]), Path(folder))
        topics(Path(os.environ["HASHWEAVE_DATA"]), Path(folder))
