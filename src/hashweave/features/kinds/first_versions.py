"""Version 1 of the kinds of text, which a file keeps until it is refitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hashweave.features import tokens
from hashweave.features.base import Block
from hashweave.features.cleaning import as_text
from hashweave.features.kinds.category import Category
from hashweave.features.kinds.long_text import LongText
from hashweave.features.kinds.tags import Tags, split_items
from hashweave.features.text import first_rules


@dataclass(frozen=True)
class FirstLongText(LongText, kind="long text"):
    saved = ("grams",)
    format_version = 1
    depends_on_python = True

    def transform(self, values: Sequence[Any], salt: int) -> dict[str, Block]:
        points = first_rules.code_points(values)
        rows = tokens.row_numbers(points)
        found = tokens.words(points, rows)
        if self.grams:
            found += tokens.grams(points, rows)
        return {"": tokens.count(found, len(values), salt)}


@dataclass(frozen=True)
class FirstShortText(FirstLongText, kind="short text"):
    pass


@dataclass(frozen=True, eq=False)
class FirstTags(Tags, kind="tags"):
    saved = ("seen",)
    format_version = 1
    depends_on_python = True

    def _items(self, value: Any) -> Sequence[Any]:
        return split_items(value if isinstance(value, list | tuple) else as_text(value))

    def _labels(self, items: Sequence[Any]) -> list[str]:
        return list(map(first_rules.as_label, items))


@dataclass(frozen=True, eq=False)
class FirstCategory(Category, kind="category"):
    saved = ("seen",)
    format_version = 1
    depends_on_python = True

    def _labels(self, items: Sequence[Any]) -> list[str]:
        return list(map(first_rules.as_label, items))
