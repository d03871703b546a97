"""What every kind of source does. `kinds/` has a file for each."""

from collections.abc import Sequence
from dataclasses import replace
from enum import IntFlag
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from hashweave.features.passages import Passages
from hashweave.features.profile import Guess, Profile
from hashweave.views import Array, Matrix

Block = Matrix
"""One view of some rows: a float32 array, or a CSR array of hashed columns."""

CROWD = 5
"""A stored model knows a value only if this many records of its sample have it."""

UNLIKE = 7
"""The last level of likeness. From 0, for equal values, each is less alike than the one before."""

REGISTRY: dict[tuple[str, int], type["Featuriser"]] = {}


class Unreadable(str):
    """What `Featuriser.extract` gives for a value that it cannot use: the reason why."""


class TokenRules(IntFlag):
    """Which tokens a text has besides its words. native/text/tokens.h makes them."""

    GRAMS = 1
    RUNS = 2
    STEMS = 4
    NAMES = 8


class TextColumn(NamedTuple):
    """A column for the native core to cut into words and tokens."""

    folded: str
    """As `text.words.folded_column` gives it."""
    rules: int = 0
    latin: str = ""
    """A second spelling of each row, for scripts other than Latin, which counts half."""

    @classmethod
    def joined(cls, parts: Sequence["TextColumn"]) -> "TextColumn":
        latin = (part.latin or "  \0" * part.folded.count("\0") for part in parts)
        second = "".join(latin) if any(part.latin for part in parts) else ""
        return cls("".join(part.folded for part in parts), parts[0].rules, second)


class Featuriser:
    """Turns the values of one or more columns into one or more views.

    To define `class Tags(Featuriser, kind="tags")` is to register it. A subclass is a frozen
    dataclass that can be made with no arguments, and `fit` returns a copy with what it learned.
    Once released, a kind's version keeps its fields and its features for good. A change of either
    is a new class with the next `version`: builds and refits take it, and old files keep theirs.
    """

    kind: ClassVar[str]
    version: ClassVar[int]
    inferred_for: ClassVar[str]
    alike_by: ClassVar[str]
    """These two make its row in the manual's table of kinds."""
    saved: ClassVar[tuple[str, ...]] = ()
    """The fields that files hold. Each is an array or a JSON value."""
    format_version: ClassVar[int] = 1
    """The first version of the collection's format that may hold this class."""

    cells: ClassVar[str | None] = None
    """The cells that it needs, if text will not do: number, vector, vector list or sparse."""
    as_typed: ClassVar[bool] = True
    """Whether it takes "$1,299.00" as that text, rather than as a number."""
    reads_dates: ClassVar[bool] = False
    """Whether it takes 31/01/2024 as "2024-01-31", in a column that is known to hold dates."""
    depends_on_python: ClassVar[bool] = False
    """Whether a character that is newer than Unicode 14 gives features that vary with Python."""
    medium: ClassVar[Literal["text", "image"] | None] = None
    """What its values are to a pretrained model. `extract` takes images' paths, or their bytes."""
    is_prose: ClassVar[bool] = False
    """Whether a value is running text, which can stand for its record in a list."""
    counts_tokens: ClassVar[bool] = False
    """Whether the values are counts, to be weighed by how rare each token is."""
    tokenised: ClassVar[bool] = False
    """Whether its one view is the tokens of its `words`, which the native core then counts."""
    shares_vocabulary: ClassVar[bool] = False
    """Whether a token here meets the same token in other columns."""
    stands_alone: ClassVar[bool] = True
    """Whether the source says enough about a record to be a view of its own for a hasher."""
    if_only_source: ClassVar[str | None] = None
    """The kind to infer in its place for a table that has no other source."""
    is_embedding: ClassVar[bool] = False
    """Whether its one view is dense, and can be searched by a quantiser of its own."""
    costly: ClassVar[bool] = False
    """Whether values go through `extract` once, and the result is stored with the record."""

    def __init_subclass__(cls, kind: str | None = None, version: int = 1) -> None:
        if kind is not None:
            cls.kind, cls.version = kind, version
            if REGISTRY.setdefault((kind, version), cls) is not cls:
                raise TypeError(f"Two kinds are called {kind!r}, version {version}.")

    @classmethod
    def recognise(cls, column: Profile) -> Guess | None:
        """A guess, if the column looks like this kind. A kind with none must be asked for."""
        return None

    @classmethod
    def grouped(cls, columns: Sequence[Profile]) -> list[tuple[str, ...]]:
        """Which of a table's columns of this kind make one source together."""
        return [(column.name,) for column in columns]

    def read(self, columns: Sequence[Sequence[Any]], ids: Sequence[str] | None) -> Sequence[Any]:
        """A value for each row, out of its cell in each of the source's columns."""
        return columns[0]

    def extract(self, values: Sequence[Any]) -> list[bytes | Unreadable]:
        """Do a costly kind's work on values that are present. The other methods see the result."""
        raise NotImplementedError

    def fit(self, values: Sequence[Any]) -> Self:
        """Learn from a sample of the column, in which a missing value is None."""
        return self

    def blurred(self, values: Sequence[Any]) -> Self:
        """After `fit` on these values: a copy that gives away none that few rows have."""
        if not sum(value is not None for value in values) < CROWD < len(values):
            return self
        arrays = {n: a for n in self.saved if isinstance(a := getattr(self, n), np.ndarray)}
        flat = {name: np.full_like(a, a.mean()) for name, a in arrays.items() if a.size}
        return replace(self, **flat) if flat else self  # type: ignore[type-var]

    def by_whole_words(self) -> Self:
        """The same, or a copy that leaves out the parts of words, which say nothing of a topic."""
        return self

    def dense_widths(self) -> dict[str, int]:
        """The name and width of each dense view; none means one sparse view, named ""."""
        return {}

    def transform(self, values: Sequence[Any], salt: int) -> dict[str, Block]:
        """Give each view's rows, all zero where the value is missing.

        A sparse view has `tokens.N_BUCKETS` columns, scattered by `salt`, in ascending order.
        """
        raise NotImplementedError

    def passages(self, values: Sequence[Any]) -> Passages | None:
        """The passages of the values that have several, whose mean `transform` gives, if any."""
        return None

    def words(self, values: Sequence[Any]) -> TextColumn | None:
        """The text by whose words the rows can be found, if the kind has any."""
        return None

    def spelling(self, values: Sequence[Any]) -> TextColumn | None:
        """The text by which `dedupe` compares two values for slips and short forms, if any."""
        return self.words(values)

    def comparable(self, values: Sequence[Any]) -> Array | None:
        """A few numbers for each value, NaN where it is missing, if the kind has `levels`.

        A kind with neither these nor a `spelling` is compared by its cosine.
        """
        return None

    def levels(self, first: Array, second: Array) -> Array:
        """For pairs of `comparable` rows in either order, a level up to `UNLIKE`, or NaN."""
        raise NotImplementedError

    def read_free_text(self, text: str) -> Any:
        """The value that a free-text query gives this source, or None."""
        return None


def by_gap(gaps: Array, bounds: Sequence[float]) -> Array:
    """Each gap's level, given the gap at each of the eight. NaN, for a missing value, stays."""
    return np.interp(gaps, bounds, np.arange(UNLIKE + 1))
