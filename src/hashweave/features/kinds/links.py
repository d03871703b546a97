"""Links: the ids that a record is linked with, exactly as typed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hashweave.features import tokens
from hashweave.features.base import Block, Featuriser
from hashweave.features.profile import Evidence, Guess, Profile
from hashweave.tables.cells.text import SEPARATORS, as_text


@dataclass(frozen=True)
class LinkedIds(Featuriser, kind="links"):
    inferred_for = "only on request, for a column of other records' ids"
    alike_by = "linking each other, or a third"

    counts_tokens = True

    @classmethod
    def recognise(cls, column: Profile) -> Guess | None:
        is_edge_list = column.attached and column.cells == "list"
        return Guess(cls.kind, Evidence.STORED) if is_edge_list else None

    def read(self, columns: Sequence[Sequence[Any]], ids: Sequence[str] | None) -> Sequence[Any]:
        """With a record's own id, two are alike when one links to the other, as to a third."""
        if ids is None:
            return columns[0]
        lists = zip(map(split_links, columns[0]), ids, strict=True)
        return [[*linked, own] if linked else None for linked, own in lists]

    def transform(self, values: Sequence[Any], salt: int) -> dict[str, Block]:
        hashes = [list({*map(tokens.hash_label, split_links(value))}) for value in values]
        return {"": tokens.count([tokens.listed(hashes)], len(values), salt)}


def split_links(value: object) -> list[str]:
    """The ids in a list, or in text such as `a, b`."""
    if isinstance(value, list | tuple):
        return [item if isinstance(item, str) else as_text(item) for item in value]
    return list(filter(None, map(str.strip, SEPARATORS.split(as_text(value)))))
