"""A table as a data set, with the views that `build` would give a multi-view method."""

from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from hashweave.collection import TableViews
from hashweave.errors import unknown_name
from hashweave.features.kinds.tags import Tags, split_tags
from hashweave.features.profile import Profile
from hashweave.features.text.words import as_label
from hashweave.tables.cells.text import as_text, id_texts, without_missing
from hashweave.tables.matrices import Dataset
from hashweave.tables.readers import Table
from hashweave.views import Array, Mask, Matrix, Views, as_views


class TableDataset(Dataset):
    """A table as a `Dataset`, whose features are learned anew on each split."""

    def __init__(self, table: TableViews, **facts: Any) -> None:
        self._table = table
        views, present = _compact(*table.fitted_on(range(len(table.ids))))
        super().__init__(views, present=present, **facts)

    def _views_for(self, train: Array) -> Views:
        return as_views(*_compact(*self._table.fitted_on(train.tolist())))


def _compact(
    views: dict[str, Matrix], present: dict[str, Mask]
) -> tuple[dict[str, Matrix], dict[str, Mask]]:
    for name, view in views.items():
        if sparse.issparse(view):
            # Tokens are hashed into millions of columns, of which few are in use.
            used, columns = np.unique(view.indices, return_inverse=True)
            shape = view.shape[0], max(len(used), 1)
            views[name] = sparse.csr_array((view.data, columns, view.indptr), shape=shape)
            present[name] = np.ones_like(present[name])  # An empty row already counts as missing.
    # A row with no values at all is still searched, and gets the code of an empty one.
    empty = ~np.any(list(present.values()), axis=0)
    return views, {name: mask | empty for name, mask in present.items()}


def table_dataset(
    table: Table, *, labels: str | None = None, groups: str | None = None, **options: Any
) -> tuple[Dataset, list[str]]:
    """The data set, and each row's id. Labels and groups are never among the sources."""
    facts = [name for name in (labels, groups) if name is not None]
    for column in facts:
        if column not in table.columns:
            raise unknown_name("column", column, table.columns)
    found = TableViews(table, facts, **options)
    described = ", ".join(f"{source.name} ({source.featuriser.kind})" for source in found.sources)
    dataset = TableDataset(
        found,
        labels=None if labels is None else _labels(found.frame[labels]),
        groups=None if groups is None else _texts(found.frame[groups]),
        name=table.path.name if table.path else table.name,
        notes=(f"Sources: {described}.", *found.remarks),
    )
    return dataset, found.ids


def _texts(column: pl.Series) -> Array:
    return np.array(id_texts(without_missing(column)).to_list(), dtype=object)


def _labels(column: pl.Series) -> Array:
    """Classes as text, or a matrix of tags for a column that `build` would read as tags."""
    values = without_missing(column).to_list()
    held = [value for value in values if value is not None]
    if not Tags.recognise(
        Profile(column.name, held, "list" if column.dtype.is_nested() else "text")
    ):
        classes = [as_label(as_text(text)) for text in _texts(column)]
        # As in an array, −1 marks a row with no label, unless the classes are −1 and 1.
        blank = "" if set(classes) == {"-1", "1"} else "-1"
        return np.array(["" if label == blank else label for label in classes])
    lists = [split_tags(value) for value in values]
    places = {tag: place for place, tag in enumerate(sorted({t for row in lists for t in row}))}
    tags = np.zeros((len(lists), max(len(places), 2)), dtype=np.uint8)
    for row, own in zip(tags, lists, strict=True):
        row[[places[tag] for tag in own]] = 1
    return tags
