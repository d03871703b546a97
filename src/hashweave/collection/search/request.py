"""The options of a search, and the rounds that they call for."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from math import isfinite
from numbers import Real

from hashweave.collection.candidates.plan import DEEP, FULL, QUICK, SIFTED, Round, most_codes
from hashweave.collection.search.searchable import Searchable
from hashweave.errors import InputError, check_integer, unknown_name
from hashweave.tables.names import find_column
from hashweave.tables.schema import Column, Schema

MAX_CANDIDATES = 1_000_000

_FIRST_PAGE, _LONG_PAGE, _GROWTH = 10, 100, 4
_MOST_QUERIES, _MOST_VECTOR_QUERIES, _CODES_AT_ONCE = 2048, 256, 2_000_000


@dataclass(unsafe_hash=True, slots=True)
class Request:
    k: int
    where: str | None = None
    rerank: bool | None = None
    candidates: int | None = None
    explain: bool = False
    group_by: str | None = None
    offset: int = 0
    min_score: float | None = None
    columns: tuple[str, ...] | None = None
    """Those of the records that hits are to have, where not all."""
    is_match: bool = False
    """Whether it is for a table of queries, which wants speed if it asks for one hit each."""

    def __post_init__(self) -> None:
        check_integer("k", self.k, 1)
        check_integer("offset", self.offset, 0)
        if self.rerank not in (None, True, False):
            raise InputError(f"rerank must be True, False or None, not {self.rerank!r}.")
        if self.candidates is not None:
            check_integer("candidates", self.candidates, 1, MAX_CANDIDATES)
        least = self.min_score
        if least is not None and not (isinstance(least, Real) and isfinite(least) and least <= 1):
            raise InputError(f"min_score must be a number of at most 1, not {least!r}.")

    def shown(self, schema: Schema) -> list[Column]:
        if self.columns is None:
            return schema.shown
        return list(filter(None, dict.fromkeys(_column(schema, name) for name in self.columns)))

    def grouping(self, schema: Schema) -> Column | None:
        """The column that hits must differ in. They all do in their ids."""
        column = None if self.group_by is None else _column(schema, self.group_by)
        if column and column.type == "vector":
            raise InputError(f"Column {column.name!r} holds vectors, which make no groups.")
        return column

    def rounds(self, n_records: int) -> Iterator[Round]:
        """Ever deeper. They do not depend on `offset`, nor on a `k` of up to a hundred."""
        by_codes = self.rerank is False
        if chosen := by_codes or self.candidates is not None:
            sought = max(self.k + self.offset, 0 if by_codes else self.candidates or 0)
        else:
            is_hasty = self.is_match and self.k == 1
            sought = 1 if is_hasty else max(self.k, _LONG_PAGE)
            if sought <= _LONG_PAGE:
                yield Round(QUICK, min(sought, _FIRST_PAGE), n_records)
        for step in count():
            own = min(sought * _GROWTH**step, n_records + 1)
            yield Round(FULL if step or chosen else DEEP, own, n_records, chosen, by_codes)

    def batch_size(self, target: Searchable) -> int:
        """How many queries to answer at once."""
        deep = next(round for round in self.rounds(len(target)) if round.stage != QUICK)
        depth = max(deep.sought, self.offset, 0 if deep.chosen else most_codes(deep) // 2)
        most = _MOST_VECTOR_QUERIES if target.model.quantisers else _MOST_QUERIES
        return max(1, min(most, _CODES_AT_ONCE // (SIFTED * depth)))


def _column(schema: Schema, asked: str) -> Column | None:
    """The shown column of that name, or None for the ids."""
    by_name = {column.name: column for column in schema.shown}
    known = [*by_name, *filter(None, [schema.id_name])]
    if (name := find_column(str(asked), known)) is None:
        raise unknown_name("column", asked, known)
    return by_name.get(name)
