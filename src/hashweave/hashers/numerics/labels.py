"""Supervision in one form: rows carry tags, and two rows are similar when they share one.

A class is a tag that excludes the others, and a similar pair is a tag of its own.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import sparse

from hashweave.errors import InputError, check_integer
from hashweave.views import Array, Mask, Matrix, Views, checked_csr

MOST_SAMPLES = 10_000

_FORMS = (
    "y is a class for each row (-1, None or NaN where unknown), a 0/1 matrix with a column for "
    "each tag, or {'similar': pairs} with pairs of row numbers."
)


class SimilarityPairs(NamedTuple):
    """Pairs of places in a sample, and whether each is similar."""

    left: Array
    right: Array
    similar: Mask


@dataclass(frozen=True)
class Labels:
    """The numbers of the labelled rows of the data, and a sparse 0/1 row of tags for each."""

    rows: Array
    tags: Matrix
    are_pairs: bool

    def coupled(self, most: int, rng: Generator) -> tuple[Array, Matrix]:
        """At most `most` labelled rows, and their tags.

        Rows are drawn in similar couples. Drawn singly, small groups such as duplicates would
        hardly ever have two members in the sample.
        """
        if len(self.rows) <= most:
            return self.rows, self.tags
        order = rng.permutation(len(self.rows))[:most]
        drawn = np.concatenate([self._contrast(rng), self._with_partners(order, rng)])
        chosen = np.sort(drawn[np.sort(np.unique(drawn, return_index=True)[1])[:most]])
        return self.rows[chosen], self.tags[chosen]

    def sample(self, most: int, rng: Generator) -> tuple[Array, Mask]:
        """The rows of `coupled`, and a square matrix that says which are similar."""
        rows, tags = self.coupled(check_integer("n_samples", most, 4, MOST_SAMPLES), rng)
        tags = tags.astype(np.bool_)
        blocks = range(0, len(rows), 512)
        similar = np.vstack([(tags[start : start + 512] @ tags.T).toarray() for start in blocks])
        if similar.all():
            raise InputError(
                f"All {len(rows):,} labelled rows in the sample are similar to each other, so "
                "there is nothing to tell apart. Label more rows of other kinds."
            )
        return rows, similar

    def _contrast(self, rng: Generator) -> Array:
        """Two rows that have one tag and two that lack it, for either kind may be very rare."""
        tag = rng.choice(np.flatnonzero(self.tags.sum(axis=0) > 1))
        has = self.tags[:, [tag]].toarray().ravel() > 0
        outsiders = self._with_partners(rng.choice(np.flatnonzero(~has), 1), rng)
        return np.concatenate([rng.choice(np.flatnonzero(has), 2, replace=False), outsiders])

    def _with_partners(self, places: Array, rng: Generator) -> Array:
        """Each of `places`, followed by another member of one of its tags."""
        members = self.tags.tocsc()
        tags = self.tags.indices[rng.integers(*_spans(self.tags, places))]
        starts, ends = _spans(members, tags)
        first = members.indices[rng.integers(starts, ends)]
        # A row that drew itself takes the tag's first member instead, or else its last.
        other = np.where(members.indices[starts] == places, ends - 1, starts)
        partners = np.where(first == places, members.indices[other], first)
        return np.column_stack([places, partners]).ravel()


def read_labels(y: Any, views: Views, *, needs_similar: bool = True) -> Labels:
    """Check `y`, which speaks of the rows as the user passed them, and line it up with `views`.

    Without `needs_similar`, one row of each class is enough.
    """
    if y is None:
        raise InputError(
            "This method needs labels, so it requires y to be passed, but the target y is None. "
            f"Call fit(X, y). {_FORMS}"
        )
    are_pairs = isinstance(y, Mapping) and not sparse.issparse(y)
    tags = _pairs_as_tags(y, views.n_given) if are_pairs else _as_tags(y)
    if tags.shape[0] != views.n_given:
        raise InputError(f"y has {tags.shape[0]:,} rows, but X has {views.n_given:,}. {_FORMS}")
    tags = tags[views.rows]
    sizes = tags.sum(axis=0)
    if not (sizes > 1).any() and (needs_similar or are_pairs):
        raise InputError(f"No two rows with values are similar according to y. {_FORMS}")
    if not sizes.any():
        raise InputError(f"No row with values has a label in y. {_FORMS}")
    tags = tags[:, np.flatnonzero(sizes > int(are_pairs))]
    rows = np.flatnonzero(np.diff(tags.indptr))
    if (tags.sum(axis=0) == len(rows)).any():
        raise InputError(
            "Every labelled row is similar to every other, so there is nothing to tell apart. "
            "y needs at least two classes, no tag that all rows share, or at least two pairs."
        )
    return Labels(rows, tags[rows], are_pairs)


def draw_pairs(similar: Mask, count: int, rng: Generator) -> SimilarityPairs:
    """Random pairs of different rows, with replacement: `count` similar, then `count` others."""
    alike = similar & ~np.eye(len(similar), dtype=np.bool_)
    cells = np.concatenate([_draw(alike, count, rng), _draw(~similar, count, rng)])
    return SimilarityPairs(*np.divmod(cells, len(similar)), np.arange(len(cells)) < count)


def signed_weights(similar: Mask) -> Array:
    """Weights that add up to 1 over the similar pairs, and to −1 over the others."""
    n_similar = np.count_nonzero(similar)
    plus, minus = 1 / (n_similar - len(similar)), -1 / (similar.size - n_similar)
    weights = np.where(similar, np.float32(plus), np.float32(minus))
    np.fill_diagonal(weights, 0)
    return weights


def _draw(allowed: Mask, count: int, rng: Generator) -> Array:
    cells = np.flatnonzero(allowed)
    return cells[rng.integers(len(cells), size=count)]


def _spans(compressed: Matrix, lines: Array) -> tuple[Array, Array]:
    return compressed.indptr[lines], compressed.indptr[lines + 1]


def _as_tags(y: Any) -> Matrix:
    if sparse.issparse(y):
        y = checked_csr("y", y)
        return _indicators(y) if y.ndim == 2 else _classes(y.toarray())
    try:
        # As objects, for NumPy would turn a list's -1 or NaN among strings into a string.
        values = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    except (TypeError, ValueError) as error:
        raise InputError(f"Cannot read y ({error}). {_FORMS}") from error
    if values.ndim == 1 or (values.ndim == 2 and values.shape[1] == 1):
        return _classes(values.ravel())
    if values.ndim != 2:
        raise InputError(f"y has shape {values.shape}. {_FORMS}")
    return _indicators(values)


def _classes(values: Array) -> Matrix:
    numbers: dict[Any, int] = {}
    rows, columns = [], []
    for row, value in enumerate(values.tolist()):
        if isinstance(value, list | tuple | set | dict | np.ndarray):
            raise InputError(f"y holds a {type(value).__name__} in row {row}. {_FORMS}")
        if _is_unknown(value):
            continue
        if isinstance(value, float) and not value.is_integer():
            raise InputError(f"y holds {value} in row {row}, which is not a class. {_FORMS}")
        rows.append(row)
        columns.append(numbers.setdefault(value, len(numbers)))
    shape = (len(values), max(len(numbers), 1))
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=shape)


def _is_unknown(value: Any) -> bool:
    if value is None or (isinstance(value, Real) and value == -1):
        return True
    try:
        return bool(value != value)
    except TypeError:  # pandas.NA refuses to be either true or false
        return True


def _indicators(values: Matrix) -> Matrix:
    try:
        tags = sparse.csr_array(values.astype(np.float64))
    except (TypeError, ValueError) as error:
        raise InputError(f"A two-dimensional y must hold numbers. {_FORMS}") from error
    tags.sum_duplicates()
    if not (allowed := np.isin(tags.data, (-1, 0, 1)) | np.isnan(tags.data)).all():
        raise InputError(f"A two-dimensional y cannot hold {tags.data[~allowed][0]:g}. {_FORMS}")
    return (tags > 0).astype(np.float64)


def _pairs_as_tags(y: Mapping[Any, Any], n_rows: int) -> Matrix:
    if list(y) != ["similar"]:
        raise InputError(f"A dict y has the one key 'similar', not {list(y)[:5]}. {_FORMS}")
    wanted = "y['similar'] must list pairs of row numbers, such as [(0, 7), (3, 4)]"
    try:
        pairs = np.asarray(list(y["similar"]) if isinstance(y["similar"], set) else y["similar"])
    except ValueError as error:
        raise InputError(f"{wanted}.") from error
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iu":
        raise InputError(f"{wanted}, not {pairs.dtype} values of shape {pairs.shape}.")
    if (outside := (pairs < 0) | (pairs >= n_rows)).any():
        raise InputError(
            f"Pair {outside.any(axis=1).argmax()} of y names row {pairs[outside][0]}, "
            f"but the rows of X run from 0 to {n_rows - 1:,}."
        )
    pairs = np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]], axis=1), axis=0).astype(np.intp)
    cells = (pairs.ravel(), np.arange(pairs.size) // 2)
    return sparse.csr_array((np.ones(pairs.size), cells), shape=(n_rows, max(len(pairs), 1)))
