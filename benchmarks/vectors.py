"""`VectorIndex` beside faiss's fastest indexes of about its size, and beside HNSW.

    python benchmarks/vectors.py                 # the four sets
    python benchmarks/vectors.py MiniLM spaCy-ip # only these

Times are microseconds of processor time a query on one thread, with k = 10. Embeddings, the peers'
indexes and their settings are kept in HASHWEAVE_BENCHMARK_CACHE, by default a temporary folder.
The sets need SPACY_VECTORS, HASHWEAVE_DATA and Debian's dataset-fashion-mnist.
"""

import sys
import time
from dataclasses import replace

from search_timing import BATCH, race
from vectors_data import K, load
from vectors_peers import Peers, Setting

import hashweave as hw


def measure(name):
    data = load(name)
    peers, judge, start = Peers(data), data.judge("queries"), time.process_time()
    index = hw.VectorIndex(data.vectors, data.metric)
    seconds = time.process_time() - start
    searches = {"hashweave": lambda queries: index.search(queries, K, threads=1).rows}
    costs = {"hashweave": (index.nbytes, seconds)}
    graph_search, graph = peers.hnsw()
    for setting in dict.fromkeys([peers.fastest(BATCH), peers.fastest(1)]):
        searches[setting], costs[setting] = peers.search(setting), peers.size_and_build(setting)
    searches[graph], costs[graph] = graph_search, peers.size_and_build(graph)

    batch, alone = (race(searches, data.queries, n, per_round=BATCH, rounds=12) for n in (BATCH, 1))
    print(f"\n{name}: {index!r}\n\n| Index | Recall | Batch | Alone | Bytes a row | Build, s |")
    print("|---" * 6 + "|")
    for label, search in searches.items():
        size, seconds = costs[label]
        print(
            f"| {label} | {judge(search(data.queries)):.3f} | {batch[label]:.0f} "
            f"| {alone[label]:.0f} | {size / len(index):,.0f} | {seconds:.0f} |"
        )
    small = [label for label in searches if label not in ("hashweave", graph)]
    for how, times in (("In batches", batch), ("Alone", alone)):
        print(
            f"{how}: {min(map(times.get, small)) / times['hashweave']:.1f} times the fastest peer"
        )

    print(f"From codes alone: {judge(index.search(data.queries, rerank=False).rows):.3f}")
    flat = Setting("RaBitQfs", peers.metrics[0])
    for setting in (flat, replace(flat, lists=peers.middle, probes=peers.middle)):
        recall = judge(peers.search(setting, rerank=False)(data.queries))
        print(f"  `{setting.factory}`, all of it scanned: {recall:.3f}", flush=True)


if __name__ == "__main__":
    for each in sys.argv[1:] or ["spaCy", "spaCy-30k", "MiniLM", "Fashion-MNIST"]:
        measure(each)
