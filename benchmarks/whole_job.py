"""Text in, records out: building, searching and matching, beside tantivy and bm25s.

python benchmarks/whole_job.py speed      wordnet's glosses and a million generated products
python benchmarks/whole_job.py chart      docs/images/whole-job.svg, from the last `speed`

HASHWEAVE_DATA names the folder of public data sets, and --folder keeps files between runs.
Everything runs on one thread, the engines take turns on the same queries, and times are processor
times. Each engine is asked for the same column's text, and gives back stored records.
"""

import os

os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"], "1")

import argparse
import json
import re
import shutil
import tempfile
import time
import warnings
from pathlib import Path

import bm25s
import numpy as np
import polars as pl
import Stemmer
import tantivy
from tables_scale import write_products

import hashweave as hw
from hashweave.collection import CollectionWarning

N_SINGLE, N_MATCHED, TURNS = 1000, 10_000, 10
WORD = re.compile("[a-z0-9]+")


def timed(call, *arguments):
    start = time.process_time()
    result = call(*arguments)
    return result, time.process_time() - start


def damaged(text, rng):
    """The text with one word dropped, and a typo in its longest."""
    words = text.split()
    if len(words) > 1:
        del words[rng.integers(len(words))]
    word = words[place := int(np.argmax(list(map(len, words))))]
    at = rng.integers(len(word))
    wrong = rng.choice([letter for letter in "abcdefghijklmnopqrstuvwxyz" if letter != word[at]])
    words[place] = word[:at] + wrong + word[at + 1 :]
    return " ".join(words)


def long_words(text):
    return sorted({word for word in WORD.findall(text.lower()) if len(word) >= 5})


class Ours:
    name = "hashweave"

    def __init__(self, table, column, folder):
        self.path, self.column = folder / f"{table.stem}.hw", column
        self.collection = hw.Collection.build(self.path, table, id="id", force=True)

    def words(self, text):
        return self.collection.search(text)["id"][:1].to_list()

    def copy(self, text):
        return self.collection.search({self.column: text})["id"][:1].to_list()

    def match(self, texts):
        return self.collection.match({self.column: texts})["id"].to_list()


class Tantivy:
    name = "tantivy"

    def __init__(self, table, column, folder):
        self.path, self.column = folder / f"{table.stem}.tantivy", column
        shutil.rmtree(self.path, ignore_errors=True)
        self.path.mkdir()
        builder = tantivy.SchemaBuilder()
        builder.add_text_field("id", stored=True, tokenizer_name="raw")
        builder.add_text_field(column, stored=True, index_option="freq")
        self.index = tantivy.Index(builder.build(), str(self.path))
        writer = self.index.writer(256_000_000, 1)
        for id, text in pl.read_csv(table, infer_schema=False).select("id", column).iter_rows():
            writer.add_document(tantivy.Document(**{"id": id, column: text}))
        writer.commit()
        writer.wait_merging_threads()
        self.index.reload()
        self.searcher = self.index.searcher()

    def words(self, text, k=10):
        query = self.index.parse_query(" ".join(WORD.findall(text.lower())), [self.column])
        hits = self.searcher.search(query, k, count=False).hits
        return [self.searcher.doc(address)["id"][0] for _, address in hits][:1]

    copy = words

    def match(self, texts):
        return [next(iter(self.words(text, 1)), "") for text in texts]


class Bm25s:
    name = "bm25s"
    path = None

    def __init__(self, table, column, folder=None):
        frame = pl.read_csv(table, infer_schema=False) if isinstance(table, Path) else table
        self.ids, self.stemmer = frame["id"].to_numpy(), Stemmer.Stemmer("english")
        self.index = bm25s.BM25()
        self.index.index(self.tokens(frame[column].to_list()), show_progress=False)

    def tokens(self, texts):
        return bm25s.tokenize(texts, stopwords="en", stemmer=self.stemmer, show_progress=False)

    def best(self, texts, k):
        return self.ids[self.index.retrieve(self.tokens(texts), k=k, show_progress=False)[0]]

    def words(self, text):
        return self.best([text], 10)[0, :1].tolist()

    copy = words

    def match(self, texts):
        return self.best(texts, 1)[:, 0].tolist()


def size_of(path):
    files = [] if path is None else list(path.iterdir()) if path.is_dir() else [path]
    return sum(file.stat().st_size for file in files) / 1e6


def race(table, column, folder):
    """By engine, each job's time and how often the record that a query came from is first."""
    frame, rng = pl.read_csv(table, infer_schema=False), np.random.default_rng(0)
    drawn = frame[rng.permutation(len(frame))[:N_MATCHED]].select("id", column).rows()
    copies = [(id, damaged(text, rng)) for id, text in drawn]
    worded = [(id, words) for id, text in drawn if len(words := long_words(text)) > 1]
    pairs = [(id, " ".join(rng.choice(words, 2, replace=False))) for id, words in worded]
    engines, results = [], {}
    for kind in (Ours, Tantivy, Bm25s):
        engine, seconds = timed(kind, table, column, folder)
        engines.append(engine)
        results[engine.name] = {"build": seconds, "megabytes": size_of(engine.path)}
    for job, queries in [
        ("words", pairs[:N_SINGLE]),
        ("copy", copies[:N_SINGLE]),
        ("match", copies),
    ]:
        for engine in engines:
            engine.words("warm up")
            results[engine.name] |= {job: 0, f"{job} first": 0, f"{job} asked": 0}
        for turn in range(TURNS):
            ids, texts = map(list, zip(*queries[turn::TURNS], strict=True))
            for engine in engines:
                if isinstance(engine, Bm25s):  # It scores every record, so a few tell its time.
                    ids, texts = ids[:10], texts[:10]
                call, own = getattr(engine, job), results[engine.name]
                if job == "match":
                    found, seconds = timed(call, texts)
                else:
                    found, seconds = timed(list, (next(iter(call(text)), "") for text in texts))
                own[job] += seconds
                own[f"{job} first"] += sum(a == b for a, b in zip(ids, found, strict=True))
                own[f"{job} asked"] += len(ids)
        for own in results.values():
            asked = own.pop(f"{job} asked")
            own[job], own[f"{job} first"] = own[job] / asked, own[f"{job} first"] / asked
    return results


def speed(arguments):
    folder, results = arguments.folder, {}
    glosses, products = folder / "glosses.csv", folder / f"products-{arguments.rows}.csv"
    pl.read_parquet(arguments.data / "wordnet" / "docs.parquet").select("id", "gloss").write_csv(
        glosses
    )
    if not products.exists():
        write_products(products, arguments.rows)
    tables = {"WordNet's glosses": (glosses, "gloss")}
    tables[f"{arguments.rows:,} products"] = (products, "name")
    for title, (table, column) in tables.items():
        results[title] = race(table, column, folder)
        print(title)
        print(" " * 11 + "build s     MB   two words ms, first   copy ms, first   match /s, first")
        for name, own in results[title].items():
            print(
                f"{name:10} {own['build']:7.1f} {own['megabytes']:6.0f} "
                f"{1000 * own['words']:14.3f}  {own['words first']:.3f} "
                f"{1000 * own['copy']:9.3f}  {own['copy first']:.3f} "
                f"{1 / own['match']:10,.0f}  {own['match first']:.3f}",
                flush=True,
            )
    (folder / "speed.json").write_text(json.dumps(results))


def chart(arguments):
    import matplotlib as mpl
    from matplotlib.figure import Figure

    results = json.loads((arguments.folder / "speed.json").read_text())
    jobs = {"match": "Match damaged copies", "copy": "One damaged copy", "words": "Two words"}
    colours = {"hashweave": "#d1495b", "tantivy": "#3e4c59", "bm25s": "#9aa5b1"}
    with mpl.rc_context({"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "job"}):
        figure = Figure(figsize=(10, 3.6), layout="constrained")
        for axes, (title, engines) in zip(figure.subplots(1, 2), results.items(), strict=True):
            for number, (name, own) in enumerate(engines.items()):
                places = np.arange(len(jobs)) + 0.27 * (number - 1)
                speeds = [1 / own[job] for job in jobs]
                bars = axes.barh(places, speeds, 0.25, color=colours[name], label=name)
                labels = [f"{1 / own[job]:,.0f}  ({own[f'{job} first']:.0%})" for job in jobs]
                axes.bar_label(bars, labels, padding=3, fontsize=8)
            axes.set_yticks(range(len(jobs)), jobs.values())
            axes.invert_yaxis()
            axes.margins(x=0.25)
            axes.spines[["top", "right"]].set_visible(False)
            axes.set_title(title, loc="left")
            axes.set_xlabel("queries a second (how often the right record is first)")
        figure.suptitle("Text in, records out, on one thread", weight="bold")
        figure.legend(
            *axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
        )
        target = Path(__file__).parents[1] / "docs" / "images" / "whole-job.svg"
        figure.savefig(target, metadata={"Date": None})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    jobs = {job.__name__: job for job in (speed, chart)}
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--data", type=Path, default=os.environ.get("HASHWEAVE_DATA"))
    given = parser.parse_args()
    warnings.simplefilter("ignore", CollectionWarning)
    with tempfile.TemporaryDirectory() as scratch:
        given.folder = given.folder or Path(scratch)
        given.folder.mkdir(parents=True, exist_ok=True)
        jobs[given.job](given)
