"""What words, random codes, learned codes and an embedding each add to each job.

python benchmarks/ranking.py            every job, without the embedding
python benchmarks/ranking.py --embed    with MiniLM too, beside fusion of it and bm25s by rank

HASHWEAVE_DATA names the folder of public data sets. --folder keeps the embedded collections between
runs, for those take a quarter of an hour.
"""

import argparse
import os
import tempfile
import warnings
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse
from whole_job import Bm25s

import hashweave as hw
from hashweave.collection import CollectionWarning
from hashweave.collection.search.queries import read_query

FUSED, FUSION_CONSTANT = 100, 60


def table(path):
    file = next(path.parent.glob(f"{path.name}.csv*"))
    return pl.read_csv(file, infer_schema=False, encoding="utf8-lossy")


def asked(collection, queries, **options):
    return [collection.search(query, **options)["id"].to_list() for query in queries]


def by_one_index(collection, queries, k, source=None):
    """The best ids by the collection's BM25 alone, or by the exact cosine of one embedding."""
    with collection._backend.reading() as state:
        model, records = state.model, state.sources_at(state.every_row())
        stored, places, found = model.featurised(records), np.arange(records.size), []
        for query in queries:
            read = model.queries(*read_query(model, query))
            if source is None:
                (scores,) = state.segments.parts[0].postings.scores(read.terms.content, 1)
            else:
                products, _ = read.features.compare(stored, 0 * places, places, read.parts, source)
                scores = products.sum(axis=0)
            found.append([records.ids[place] for place in np.argsort(-scores, kind="stable")[:k]])
    return found


def fused(*rankings):
    """Reciprocal-rank fusion."""
    scores = Counter()
    for ranking in rankings:
        scores.update({id: 1 / (FUSION_CONSTANT + n) for n, id in enumerate(ranking, 1)})
    return [id for id, _ in scores.most_common(10)]


def lists(name, records, queries, given, embedded=None):
    """By setting, each query's first ten ids."""
    plain = hw.Collection.build(":memory:", records, id="id")
    learned = hw.Collection.build(":memory:", records, id="id", goal="topics")
    found = {
        "words": by_one_index(plain, queries, 10),
        "random codes": asked(plain, queries, rerank=False),
        "default": asked(plain, queries),
        "learned codes": asked(learned, queries, rerank=False),
        "topics": asked(learned, queries),
    }
    if given.embed and embedded:
        if not (path := given.folder / f"{name}.hw").exists():
            hw.Collection.build(path, records, id="id", embed=[embedded])
        both = hw.Collection.open(path)
        found["embedding"] = by_one_index(both, queries, FUSED, f"{embedded}:embedding")
        found["embed"] = asked(both, queries)
    return found


def report(name, found, score):
    figures = {label: np.array(score(own)) for label, own in found.items()}
    cells = (f"{label} {own.mean():.3f} / {own[::2].mean():.3f}" for label, own in figures.items())
    print(f"{name}: {', '.join(cells)}", flush=True)


def ndcg(gains, found):
    """At 10, with linear gain."""
    discounts, scores = 1 / np.log2(np.arange(2, 12)), []
    for own, ids in zip(gains, found, strict=True):
        best, got = sorted(own.values(), reverse=True)[:10], [own.get(id, 0) for id in ids[:10]]
        scores.append(discounts[: len(got)] @ got / (discounts[: len(best)] @ best))
    return scores


def precision(k, right, found):
    return [len(own.intersection(ids[:k])) / k for own, ids in zip(right, found, strict=True)]


def free_text(given, name):
    docs, queries, judged = (table(given.data / name / own) for own in ("docs", "queries", "qrels"))
    gains = {}
    for query, doc, gain in judged.filter(pl.col("relevance").cast(float) > 0).rows():
        gains.setdefault(query, {})[doc] = float(gain)
    ids, texts = zip(*(row for row in queries.rows() if row[0] in gains), strict=True)
    found = lists(name, docs, texts, given, "text")
    whole = pl.concat_str(pl.exclude("id"), separator=" ", ignore_nulls=True)
    found["bm25s"] = Bm25s(docs.select("id", all=whole), "all").best(list(texts), FUSED).tolist()
    if given.embed:
        found["fusion"] = list(map(fused, found["bm25s"], found["embedding"]))
    report(f"{name}, nDCG@10", found, partial(ndcg, [gains[id] for id in ids]))


def same_product(given):
    abt, buy, truth = (table(given.data / "abt_buy" / n) for n in ("Abt", "Buy", "truth_abt_buy"))
    right = [{b for a, b in truth.rows() if a == id} for id in abt["id"]]
    found = lists("abt_buy", buy, abt.drop("id").to_dicts(), given, "name")
    report("abt_buy, rank 1", found, partial(precision, 1, right))


def same_topic(given):
    """A tenth of the articles are queries, and the rest are the collection."""
    articles = pl.read_parquet(given.data / "reuters21578" / "docs.parquet")
    order = np.random.default_rng(0).permutation(len(articles))
    queries, stored = articles[order[: len(order) // 10]], articles[order[len(order) // 10 :]]
    members = {t: {*own["id"].cast(str)} for (t,), own in stored.group_by("topic")}
    texts = ["title", "body"]
    found = lists("reuters", stored["id", *texts], queries[texts].to_dicts(), given)
    right = [members.get(topic, set()) for topic in queries["topic"]]
    report("reuters21578, precision at 10", found, partial(precision, 10, right))


def cited_papers(given):
    """Cora has counts of words and links, but no text. Every paper asks for others like it."""
    folder, found = given.data / "cora", {}
    labels, links = np.load(folder / "labels.npy"), sparse.load_npz(folder / "links.npz").tocoo()
    ids, views = np.arange(len(labels)), {"words": sparse.load_npz(folder / "words.npz")}
    for goal, names in [
        ("neighbors", ("random codes", "default")),
        ("topics", ("learned codes", "topics")),
    ]:
        papers = hw.Collection.build(
            ":memory:",
            {"id": ids},
            id="id",
            goal=goal,
            views=views,
            links=list(zip(*links.coords, strict=True)),
        )
        for name, rerank in zip(names, (False, None), strict=True):
            found[name] = [papers.similar(int(id), rerank=rerank)["id"].to_list() for id in ids]
    members = [{*map(str, ids[labels == label])} for label in range(labels.max() + 1)]
    report("cora, precision at 10", found, partial(precision, 10, [members[n] for n in labels]))


def one_word_captions(given):
    path = given.data / "openmoji" / "captions.csv"
    collection = hw.Collection.build(":memory:", path, ignore=["group", "subgroup"])
    single = [caption for caption in table(path.with_suffix(""))["caption"] if " " not in caption]
    first = [collection.search(own, 1)["caption"][0].lower() == own.lower() for own in single]
    print(f"openmoji: {sum(first)} of {len(first)} one-word captions come first for their word")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--embed", action="store_true")
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--data", type=Path, default=os.environ.get("HASHWEAVE_DATA"))
    given = parser.parse_args()
    warnings.simplefilter("ignore", CollectionWarning)
    print("Each figure is over all queries, and then over the even ones.")
    with tempfile.TemporaryDirectory() as scratch:
        given.folder = given.folder or Path(scratch)
        given.folder.mkdir(parents=True, exist_ok=True)
        for job in (same_product, same_topic, cited_papers, one_word_captions):
            job(given)
        for name in ("med", "cranfield", "scifact"):
            free_text(given, name)
