"""The vectors that benchmarks/vectors.py searches, with their true nearest rows."""

import gzip
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from search_codes import CACHE, FASHION

K = 10
N_QUERIES = 1024


@dataclass
class Data:
    """Queries are rows that the index lacks. Settings are chosen on the `tuning` ones alone."""

    name: str
    metric: str
    vectors: np.ndarray
    queries: np.ndarray
    tuning: np.ndarray

    def cached(self, suffix):
        return CACHE / f"{self.name}-{self.metric}.{suffix}"

    def merits(self, queries, rows):
        """The true score of each query's rows, higher for nearer. Filler rows count as far."""
        found, queries = self.vectors[rows].astype("f8"), queries[:, None].astype("f8")
        merits = -((found - queries) ** 2) if self.metric == "l2" else found * queries
        return np.where(rows < 0, -np.inf, merits.sum(axis=2))

    def judge(self, part):
        """A function from the rows found for `queries` or `tuning` to their recall at 10.

        A row counts if it is as near as the true tenth, so ties are forgiven.
        """
        queries, limits = getattr(self, part), self._limits(part)
        return lambda rows: float((self.merits(queries, rows) >= limits).mean())

    def count_hits(self, part, rows):
        """For long lines of rows, how many of the true ten are found up to each place."""
        lines = zip(rows, self.truth(part), strict=True)
        return (
            np.array(
                [
                    np.isin(self._firsts[line], self._firsts[truth]) & (line >= 0)
                    for line, truth in lines
                ]
            )
            .cumsum(axis=1)
            .clip(0, K)
        )

    @cached_property
    def _firsts(self):
        """For each row, the first one that has the same vector."""
        seen = {}
        return np.array([seen.setdefault(hash(v.tobytes()), n) for n, v in enumerate(self.vectors)])

    def _limits(self, part):
        limits = self.merits(getattr(self, part), self.truth(part)[:, -1:])
        return limits - 1e-7 * abs(limits)

    def truth(self, part):
        return kept(self.cached(f"{part}.npy"), lambda: self._nearest(getattr(self, part)))

    def _nearest(self, queries):
        halves = np.einsum("ij,ij->i", self.vectors, self.vectors) / 2 * (self.metric == "l2")
        found = []
        for some in np.split(queries, 64):
            rows = np.argpartition(halves - some @ self.vectors.T, 3 * K)[:, : 3 * K]
            found.append(np.take_along_axis(rows, np.argsort(-self.merits(some, rows))[:, :K], 1))
        return np.concatenate(found)


def kept(path, make):
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, make())
    return np.load(path)


def spacy():
    """`vocab/vectors` of spaCy's en_core_web_lg, which SPACY_VECTORS names."""
    vectors = np.load(os.environ["SPACY_VECTORS"])
    return vectors[vectors.any(axis=1)]


def minilm():
    def embed():
        import polars as pl
        from sentence_transformers import SentenceTransformer

        docs = pl.read_parquet(Path(os.environ["HASHWEAVE_DATA"], "wordnet", "docs.parquet"))
        model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
        # Half the digits take a fraction of the time, on a CPU that has the instructions.
        return model.bfloat16().encode(docs["gloss"].to_list(), batch_size=128).astype("f4")

    return kept(CACHE / "minilm.npy", embed)


def fashion():
    files = [FASHION / f"{part}-images-idx3-ubyte.gz" for part in ("train", "t10k")]
    pixels = b"".join(gzip.decompress(file.read_bytes())[16:] for file in files)
    return np.frombuffer(pixels, np.uint8).reshape(-1, 784).astype("f4")


SETS = {
    "spaCy": (spacy, "cosine"),
    "MiniLM": (minilm, "cosine"),
    "Fashion-MNIST": (fashion, "l2"),
    "spaCy-ip": (spacy, "ip"),
    "spaCy-30k": (lambda: spacy()[: 30_000 + 2 * N_QUERIES], "cosine"),
}


def load(name):
    """The rows keep their order, as a user's would."""
    read, metric = SETS[name]
    rows = read()
    if metric == "cosine":
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    held = np.random.default_rng(0).choice(len(rows), 2 * N_QUERIES, replace=False)
    return Data(name, metric, np.delete(rows, held, axis=0), *np.split(rows[held], 2))
