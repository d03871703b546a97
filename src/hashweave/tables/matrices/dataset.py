"""A data set for experiments: views, and whatever says which rows belong together."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from scipy import sparse

from hashweave.errors import InputError
from hashweave.views import Array, Data, Presence, Views, as_views, checked_csr, checked_dense

DATABASE, QUERY, TRAINING = 0, 1, 2
UNLABELLED = -1


@dataclass(eq=False, repr=False)
class Dataset:
    """Views of the same rows: one matrix, or a dict of them by name.

    - `labels`: a class a row (numbers or text; −1, NaN or "" for none), or a 0/1 matrix of tags.
    - `pairs`: the rows that are relevant to each other, as an (m, 2) array of row numbers.
    - `split`: 1 for a query, 0 for a database row, and 2 for a row that only trains.
    - `groups`: a value a row. A random split keeps the rows that share one together.
    - `present`: the rows that have each view, as in `Hasher.fit`.
    - `distance`: the distance that the data is meant for, if it names one.
    """

    views: Data
    labels: Any = None
    _: KW_ONLY
    pairs: Any = None
    split: Any = None
    groups: Any = None
    present: Presence = None
    distance: str = "auto"
    name: str = "the data"
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        views = as_views(self.views, self.present)
        views.check_finite()
        self.views = views.matrices
        self.present = views.present
        if self.labels is not None:
            self.labels = as_labels(self.labels, len(views))
        if self.pairs is not None:
            self.pairs = as_pairs(self.pairs, len(views))
        if self.split is not None:
            self.split = _as_split(self.split, len(views))
        if self.groups is not None:
            self.groups = _as_groups(self.groups, len(views))

    def __repr__(self) -> str:
        return f"<Dataset {self.name}: {self.n_rows:,} rows, views {', '.join(self.views)}>"

    @property
    def n_rows(self) -> int:
        """The number of rows, which is the same in every view."""
        return next(iter(self.views.values())).shape[0]

    def _views_for(self, train: Array) -> Views:
        """The views of all rows. Features that must be learned may learn from `train` alone."""
        assert isinstance(self.present, Mapping)
        present = {name: np.asarray(mask) for name, mask in self.present.items()}
        return Views(self.views, present, np.arange(self.n_rows), self.n_rows)


def _one_a_row(what: str, value: Any, n_rows: int) -> Array:
    array = checked_dense(f"What holds the {what}", value)
    if array.size != n_rows or (array.ndim != 1 and n_rows not in array.shape):
        raise InputError(
            f"The {what} must be one for each of the {n_rows:,} rows, not of shape {array.shape}."
        )
    return array.ravel()


def _numbered(values: Array) -> Array:
    """Number the distinct values from 0, with −1 for the blanks."""
    if values.dtype == object:
        # Only NaN differs from itself.
        values = np.array(["" if x is None or x != x else str(x) for x in values.tolist()])
    if values.dtype.kind in "SU":
        values = np.strings.strip(values)
        blank = np.strings.str_len(values) == 0
    else:
        blank = values != values
    numbers = np.full(len(values), UNLABELLED)
    numbers[~blank] = np.unique(values[~blank], return_inverse=True)[1]
    return numbers


def as_labels(value: Any, n_rows: int) -> Array:
    labels = checked_dense("What holds the labels", value)
    if labels.ndim == 2 and labels.shape[0] == n_rows and labels.shape[1] > 1:
        return _as_tags(labels)
    labels = _one_a_row("labels", labels, n_rows)
    if labels.dtype.kind not in "iuf":
        return _numbered(labels)
    known = labels[labels == labels]
    if (odd := known[~np.isfinite(known) | (known != np.floor(known))]).size:
        raise InputError(f"The labels must be whole numbers or text, and {odd[0]} is neither.")
    if known.size and np.array_equal(np.unique(known), (-1, 1)):
        return _numbered(labels)  # Two classes, as −1 and +1: one class alone would mean nothing.
    if known.min(initial=0) < UNLABELLED:
        return _numbered(labels)
    return np.nan_to_num(labels, nan=UNLABELLED).astype(np.int64)


def _as_tags(labels: Array) -> Array:
    if labels.dtype.kind not in "biuf" or not np.isin(labels, (-1, 0, 1)).all():
        raise InputError("A matrix of labels must have a column a tag, and hold only 0 and 1.")
    tags = labels > 0
    if tags.sum(axis=1).max() > 1:
        return tags.astype(np.uint8)
    return np.where(tags.any(axis=1), tags.argmax(axis=1), UNLABELLED)


def as_pairs(value: Any, n_rows: int) -> Array:
    if sparse.issparse(value) and value.shape == (n_rows, n_rows):
        return np.column_stack(checked_csr("What holds the pairs", value).nonzero())
    pairs = np.asarray(value)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iuf":
        raise InputError(
            f"The pairs must be row numbers in two columns, not {pairs.dtype} values of shape "
            f"{pairs.shape}."
        )
    if (odd := pairs[(pairs < 0) | (pairs >= n_rows) | (pairs != np.floor(pairs))]).size:
        raise InputError(f"The pairs name row {odd[0]}, but rows run from 0 to {n_rows - 1}.")
    return pairs.astype(np.int64)


def _as_split(value: Any, n_rows: int) -> Array:
    split = _one_a_row("values of the split", value, n_rows)
    if not np.isin(split, (DATABASE, QUERY, TRAINING)).all():
        raise InputError(
            "The split must hold 1 for a query, 0 for a database row and 2 for a row that only "
            "trains, and nothing else."
        )
    return split.astype(np.uint8)


def _as_groups(value: Any, n_rows: int) -> Array:
    groups = _numbered(_one_a_row("groups", value, n_rows))
    alone = groups == UNLABELLED
    groups[alone] = groups.max() + 1 + np.arange(alone.sum())
    return groups
