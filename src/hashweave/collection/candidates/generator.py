"""What a source of candidates does."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from hashweave import _native
from hashweave.codes import Codes
from hashweave.collection.candidates.ragged import Candidates
from hashweave.collection.model.model import Model, Queries
from hashweave.collection.records.rows import Records
from hashweave.views import Array, Mask

REGISTRY: list[type["Generator"]] = []


class Stretch(NamedTuple):
    """Consecutive rows for a generator to index. It knows them by their place, from 0."""

    model: Model
    codes: Codes
    read: Callable[[], tuple[Array, Records]]
    """Gives the places that a search can find, and their sources. It works only during `index`."""
    postings: Callable[[], _native.Postings]
    """Gives their stored words, if the model has a lexicon. It too works only during `index`."""


class Cut(NamedTuple):
    """How many of a generator's rows are to be scored."""

    depths: Array
    """For each query, the most."""
    k: int | None
    """If given, a row may go that stands no chance beside the generator's best `k`."""


class Generator(ABC):
    """Proposes rows for one batch of queries. To define a subclass is to register it.

    An instance is sent to the workers that hold the shards, so it keeps only what `propose` needs.
    """

    turn: ClassVar[int] = 0
    """Generators are asked in order of this."""

    def __init_subclass__(cls) -> None:
        REGISTRY.append(cls)

    @classmethod
    @abstractmethod
    def serves(cls, model: Model) -> bool:
        """Whether a collection with this model uses the generator."""

    @classmethod
    @abstractmethod
    def index(cls, stretch: Stretch) -> Any:
        """What `propose` searches. It is kept in memory, and shared by threads."""

    @classmethod
    def widening(cls, model: Model) -> int:
        """How many rows to propose for each one that `shortlist` passes on to be reranked."""
        return 1

    @abstractmethod
    def __init__(self, queries: Queries) -> None: ...

    def serves_queries(self, queries: Queries) -> Mask:
        """Which of them to propose rows for."""
        return queries.usable

    @abstractmethod
    def propose(self, index: Any, depths: Array, mask: Mask | None) -> Candidates:
        """For each query, up to its depth of the places that `mask` allows, or of all.

        A pair's cost must not depend on the other rows of the stretch, for lists are merged by it.
        """

    def settles(self, found: Candidates, queries: Queries, k: int, n_records: int) -> Mask:
        """The queries whose proposals are so good that no later generator need be asked."""
        return np.zeros(len(queries.codes), np.bool_)

    def shortlist(
        self, found: Candidates, cut: Cut, queries: Queries, codes_at: Callable[[Array], Codes]
    ) -> Candidates:
        """The merged proposals that are worth scoring. Their costs no longer matter."""
        return found.best(cut.depths)
