"""The options of a search, and how many candidates they call for."""

from dataclasses import dataclass

from hashweave.collection.candidates import generators_for
from hashweave.collection.candidates.generator import Generator
from hashweave.collection.model.model import Model
from hashweave.collection.search.searchable import Searchable
from hashweave.errors import InputError, check_integer

MAX_CANDIDATES = 1_000_000

_FEWEST_CANDIDATES = 200
_RECORDS_AT_ONCE, _CODES_AT_ONCE = 40_000, 2_000_000
_PARTIAL_FACTOR = 3


@dataclass(frozen=True)
class Request:
    k: int
    where: str | None = None
    rerank: bool | None = None
    candidates: int | None = None
    explain: bool = False
    with_records: bool = True

    def __post_init__(self) -> None:
        check_integer("k", self.k, 1)
        if self.rerank not in (None, True, False):
            raise InputError(f"rerank must be True, False or None, not {self.rerank!r}.")
        if self.candidates is not None:
            check_integer("candidates", self.candidates, 1, MAX_CANDIDATES)

    def reranks(self, model: Model) -> bool:
        if self.rerank is None:
            return model.reranks or self.candidates is not None
        return bool(self.rerank)

    def depth(self, target: Searchable, partial: bool = False) -> int:
        """How many candidates to score. Chance neighbors grow in number with the collection."""
        k = min(self.k, len(target) + 1)
        if not self.reranks(target.model):
            return k
        usual = max(_FEWEST_CANDIDATES, int(len(target) ** 0.5 / 4))
        return max(k, self.candidates or max(usual * (_PARTIAL_FACTOR if partial else 1), 3 * k))

    def widening(self, generator: type[Generator], model: Model) -> int:
        return generator.widening(model) if self.reranks(model) else 1

    def batch_size(self, target: Searchable) -> int:
        """How many queries to answer at once."""
        widest = max(self.widening(one, target.model) for one in generators_for(target.model))
        sizes = [2048, _CODES_AT_ONCE // (self.depth(target, True) * widest)]
        if len(target) > _RECORDS_AT_ONCE:
            sizes.append(_RECORDS_AT_ONCE // self.depth(target))
        return max(1, min(sizes))
