"""The options of a search, and how many candidates they call for."""

from dataclasses import dataclass

import numpy as np

from hashweave.collection.candidates.generator import ALL_ROWS, STABLE_DEPTH, WINDOW, Cut
from hashweave.collection.candidates.hamming import SIFTED
from hashweave.collection.model.model import Model, Queries
from hashweave.collection.search.searchable import Searchable
from hashweave.errors import InputError, check_integer, unknown_name
from hashweave.tables.names import find_column
from hashweave.tables.schema import Column, Schema

MAX_CANDIDATES = 1_000_000

_FEWEST_CANDIDATES = 200
_PARTIAL_FACTOR = 3
_FOR_EACH_HIT, _WORDED_SHARE = 24, 0.5
_MOST_QUERIES, _CODES_AT_ONCE = 2048, 4_000_000


@dataclass(frozen=True)
class Request:
    k: int
    where: str | None = None
    rerank: bool | None = None
    candidates: int | None = None
    explain: bool = False
    columns: tuple[str, ...] | None = None
    """Those of the records that hits are to have, where not all."""
    is_match: bool = False
    """Whether it is for a table of queries, which wants speed if it asks for one hit each."""

    def __post_init__(self) -> None:
        check_integer("k", self.k, 1)
        if self.rerank not in (None, True, False):
            raise InputError(f"rerank must be True, False or None, not {self.rerank!r}.")
        if self.candidates is not None:
            check_integer("candidates", self.candidates, 1, MAX_CANDIDATES)

    def shown(self, schema: Schema) -> list[Column]:
        if self.columns is None:
            return schema.shown
        by_name = {column.name: column for column in schema.shown}
        known, chosen = [*by_name, *filter(None, [schema.id_name])], {}
        for asked in self.columns:
            if (name := find_column(asked, known)) is None:
                raise unknown_name("column", asked, known)
            if name in by_name:
                chosen[name] = by_name[name]
        return list(chosen.values())

    def reranks(self, model: Model) -> bool:
        """Whether features score the candidates."""
        if self.rerank is None:
            return model.reranks or self.candidates is not None
        return bool(self.rerank)

    def weighs_words(self, queries: Queries) -> bool:
        """Whether BM25 has a part in the score."""
        return queries.is_free_text and queries.terms is not None and self.rerank is not False

    def is_by_codes_alone(self, model: Model, queries: Queries) -> bool:
        return not (self.reranks(model) or self.weighs_words(queries))

    def sought(self, target: Searchable) -> int:
        """The number of hits that candidates are chosen for."""
        is_hasty = self.is_match and self.k == 1
        return min(self.k if is_hasty else max(self.k, STABLE_DEPTH), len(target) + 1)

    def cut(self, target: Searchable, queries: Queries) -> Cut:
        """How many rows of each generator to score, at most, for each query."""
        k, n_hits = self.sought(target), min(self.k, len(target) + 1)
        if self.candidates or self.is_by_codes_alone(target.model, queries):
            depth = (self.candidates or 0) if self.reranks(target.model) else 0
            return Cut(np.full(len(queries.codes), max(n_hits, depth)), None)
        blind = _depth_by_codes(target)
        depths = np.where(queries.partial, _PARTIAL_FACTOR * blind, blind)
        if target.model.coder.keeps_angles:
            depths[queries.worded >= _WORDED_SHARE] = min(blind, _FOR_EACH_HIT * (k + 2))
        windows = None
        if queries.projections is not None and self.weighs_words(queries):
            windows = np.where(queries.worded == 1, WINDOW, ALL_ROWS)
        return Cut(np.maximum(depths, 2 * k), k, windows, n_hits)

    def batch_size(self, target: Searchable) -> int:
        """How many queries to answer at once."""
        depth = self.sought(target)
        if self.reranks(target.model):
            deepest = self.candidates or max(_PARTIAL_FACTOR * _depth_by_codes(target), 2 * depth)
            depth = SIFTED * max(depth, deepest)
        return max(1, min(_MOST_QUERIES, _CODES_AT_ONCE // depth))


def _depth_by_codes(target: Searchable) -> int:
    """Where no words help. Chance neighbors grow in number with the collection."""
    return max(_FEWEST_CANDIDATES, int(len(target) ** 0.5 / 4))
