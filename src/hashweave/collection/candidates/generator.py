"""What a source of candidates does."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Protocol

from hashweave.codes import Codes
from hashweave.collection.candidates.ragged import Candidates
from hashweave.collection.model.model import Model, Queries
from hashweave.tables.records import Records
from hashweave.views import Array, Mask

STABLE_DEPTH = 100
"""Rows are chosen for so many hits at least, so that asking for more only adds some."""

WINDOW, ALL_ROWS = 16, 2**31 - 1
"""The window for free text that only words read, and that for any other query."""

REGISTRY: list[type["Generator"]] = []


class RowRange(NamedTuple):
    """Consecutive rows for a generator to index. It knows them by their place, from 0."""

    model: Model
    codes: Codes
    read: Callable[[], tuple[Array, Records]]
    """Gives the places that a search can find, and their sources. It works only during `index`."""
    chunks: Callable[[str], tuple[list[bytes], int]]
    """Likewise gives what `Model.chunks` made of them, and of how many rows before them."""


class CodedRows(Protocol):
    """All the rows of a collection."""

    def __len__(self) -> int: ...
    def codes_at(self, rows: Array) -> Codes: ...


class Cut(NamedTuple):
    """How many of a generator's rows are to be scored."""

    depths: Array
    """For each query, the most."""
    k: int | None
    """The hits that rows are chosen for. None where the user chose the depth, to spare no row."""
    windows: Array | None = None
    """For each query, how many are rescored by the cosine. The rest only fill a longer page."""
    n_hits: int = 0
    """The length of that page."""
    answered: Array | float = 0
    """The share of each query's weight for which earlier generators have found enough rows."""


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
    def index(cls, stretch: RowRange) -> Any:
        """What `propose` searches. It is kept in memory, and shared by threads."""

    @abstractmethod
    def __init__(self, queries: Queries) -> None: ...

    def reach(self, cut: Cut, queries: Queries) -> Array:
        """How many rows to propose for each query, out of which `shortlist` then chooses."""
        return cut.depths * queries.usable

    @abstractmethod
    def propose(self, index: Any, depths: Array, mask: Mask | None) -> Candidates:
        """For each query, up to its depth of the places that `mask` allows, or of all.

        A pair's cost must not depend on the other rows of the stretch, for lists are merged by it.
        """

    def shortlist(
        self, found: Candidates, cut: Cut, queries: Queries, target: CodedRows
    ) -> tuple[Candidates, Cut]:
        """The merged proposals that are worth scoring, and what later generators need still do."""
        return found.best(cut.depths), cut
