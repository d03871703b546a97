"""What a source of candidates does."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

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


class Generator(ABC):
    """Proposes rows for one batch of queries. To define a subclass is to register it.

    An instance is sent to the workers that hold the shards, so it keeps only what `propose` needs.
    """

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

    @abstractmethod
    def propose(self, index: Any, depths: Array, mask: Mask | None) -> Candidates:
        """For each query, up to its depth of the places that `mask` allows, or of all.

        A pair's cost must not depend on the other rows of the stretch, for lists are merged by it.
        """

    def shortlist(
        self, found: Candidates, depths: Array, queries: Queries, codes_at: Callable[[Array], Codes]
    ) -> Candidates:
        """Cut the merged proposals to `depths`, and make each cost the pair's Hamming distance."""
        found = found.best(depths)
        differing = np.bitwise_count(codes_at(found.rows) ^ queries.codes[found.queries])
        found = replace(found, costs=differing.sum(axis=1, dtype=np.int32))
        return found[np.lexsort((found.rows, found.costs, found.queries))]
