"""What the kinds that read words have in common: each learns its column's placeholders."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

from scipy.sparse import csr_array

from hashweave import _native
from hashweave.features.base import Block, Featuriser, TextColumn
from hashweave.features.tokens import N_BUCKETS
from hashweave.tables.cells.placeholders import Placeholders
from hashweave.tables.cells.text import as_written


@dataclass(frozen=True, eq=False)
class Worded(Featuriser):
    saved: ClassVar[tuple[str, ...]] = ("kept", "missing")
    format_version = 2

    kept: Sequence[str] = ()
    missing: Sequence[str] = ()

    def _with_placeholders(self, values: Iterable[Any], *, few_valued: bool = False) -> Self:
        found = Placeholders.of(map(as_written, values), few_valued=few_valued)
        return replace(self, kept=found.kept, missing=found.more)

    @cached_property
    def _placeholders(self) -> Placeholders:
        return Placeholders(self.kept, self.missing)


@dataclass(frozen=True, eq=False)
class Tokenised(Worded):
    counts_tokens = True
    tokenised = True
    # A model number may sit in one record's name and in another's description.
    shares_vocabulary = True

    def words(self, values: Sequence[Any]) -> TextColumn:
        raise NotImplementedError

    def transform(self, values: Sequence[Any], salt: int) -> dict[str, Block]:
        counts = _native.token_counts(self.words(values), len(values))
        return {"": csr_array(counts, shape=(len(values), N_BUCKETS))}
