"""Version 1 of the kinds that have changed, which a file keeps until it is refitted.

Only files of the first release come here.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from hashweave.features import tokens
from hashweave.features.base import Block, Featuriser
from hashweave.features.kinds.category import Category
from hashweave.features.kinds.tags import Tags, split_items
from hashweave.features.kinds.vector import CentredVector
from hashweave.features.kinds.version_1 import cleaning, cutting
from hashweave.tables.cells.text import as_text


@dataclass(frozen=True)
class FirstLongText(Featuriser, kind="long text"):
    saved = ("grams",)
    depends_on_python = True
    medium = "text"
    is_prose = True
    counts_tokens = True
    shares_vocabulary = True

    grams: bool = False

    def transform(self, values: Sequence[Any], salt: int) -> dict[str, Block]:
        points = cleaning.code_points(values)
        rows = cutting.row_numbers(points)
        found = cutting.words(points, rows)
        if self.grams:
            found += cutting.grams(points, rows)
        return {"": tokens.count(found, len(values), salt)}

    def read_free_text(self, text: str) -> Any:
        return text


@dataclass(frozen=True)
class FirstShortText(FirstLongText, kind="short text"):
    pass


class FirstLabels:
    format_version: ClassVar[int] = 1
    depends_on_python: ClassVar[bool] = True

    def words(self, values: Sequence[Any]) -> None:
        return None

    def _labels(self, items: Sequence[Any]) -> list[str]:
        return list(map(cleaning.as_label, items))


@dataclass(frozen=True, eq=False)
class FirstTags(FirstLabels, Tags, kind="tags"):
    saved = ("seen",)

    def _items(self, value: Any) -> Sequence[Any]:
        return split_items(value if isinstance(value, list | tuple) else as_text(value))


@dataclass(frozen=True, eq=False)
class FirstCategory(FirstLabels, Category, kind="category"):
    saved = ("seen",)


@dataclass(frozen=True, eq=False)
class FirstVector(CentredVector, kind="vector"):
    format_version = 1
