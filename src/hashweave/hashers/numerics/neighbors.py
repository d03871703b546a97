"""Each row's nearest other rows, in memory that grows only with the number of rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import sparse

from hashweave._system.batches import BATCH_BYTES, batch_size, spans
from hashweave.hashers.numerics.sampling import sample_rows
from hashweave.hashers.numerics.threads import product
from hashweave.views import Array, Matrix, squared_norms

EXACT_ROWS = 20_000

_CELLS_A_ROW = 3


class Neighbors(NamedTuple):
    """Row numbers and squared Euclidean distances, nearest first; −1 and ∞ where there are none."""

    rows: Array
    distances: Array

    @classmethod
    def none(cls, n_rows: int, count: int) -> "Neighbors":
        return cls(np.full((n_rows, count), -1), np.full((n_rows, count), np.inf))


def nearest_neighbors(data: Matrix, count: int, rng: Generator) -> Neighbors:
    """The `count` nearest other rows of each row.

    Sparse rows that share no column are never neighbors. Dense rows beyond `EXACT_ROWS` are
    searched within k-means cells, which finds most of the true neighbors.
    """
    count = max(1, min(count, data.shape[0] - 1))
    if sparse.issparse(data):
        return _among_sparse(data, count)
    centred = data - data.mean(axis=0)
    unit = float(np.abs(centred).max()) or 1.0
    points = (centred / unit).astype(np.float32)
    found = Neighbors.none(len(points), count)
    everyone = np.arange(len(points))
    cells = _cells(points, rng) if len(points) > EXACT_ROWS else [(everyone, everyone)]
    for members, candidates in cells:
        _among_dense(points, members, candidates, found)
    return Neighbors(found.rows, found.distances * unit**2)


def smallest_in_rows(values: Array, count: int) -> Array:
    """The columns of each row's `count` smallest values, smallest first."""
    count = min(count, values.shape[1])
    if count == 1:
        return values.argmin(axis=1)[:, None]
    columns = _contenders(values, count)
    values = np.take_along_axis(values, columns, axis=1)
    best = np.argpartition(values, count - 1, axis=1)[:, :count]
    order = np.take_along_axis(values, best, axis=1).argsort(axis=1, kind="stable")
    return np.take_along_axis(columns, np.take_along_axis(best, order, axis=1), axis=1)


def _contenders(values: Array, count: int) -> Array:
    """Columns among which each row's `count` smallest are: the groups with the smallest minima.

    A minimum costs far less for each value than a partition does.
    """
    n_rows, width = values.shape
    size = int(np.sqrt(width / count))
    n_groups = width // size
    minima = values[:, : size * n_groups].reshape(n_rows, size, n_groups).min(axis=1)
    groups = np.argpartition(minima, count - 1, axis=1)[:, :count]
    rest = np.tile(np.arange(size * n_groups, width), (n_rows, 1))
    return np.hstack([*(groups + n_groups * place for place in range(size)), rest])


def _among_dense(points: Array, members: Array, candidates: Array, found: Neighbors) -> None:
    """Fill in the neighbors of `members` among `candidates`, which are sorted and include them."""
    pool = points[candidates]
    halves = squared_norms(pool) / 2
    size = batch_size(8 * len(candidates))
    for start in range(0, len(members), size):
        rows = members[start : start + size]
        own = np.searchsorted(candidates, rows)
        gaps = product(pool[own], pool.T)
        np.subtract(halves, gaps, out=gaps)
        gaps[np.arange(len(rows)), own] = np.inf
        nearest = smallest_in_rows(gaps, found.rows.shape[1])
        squares = 2 * (np.take_along_axis(gaps, nearest, axis=1) + halves[own, None])
        found.rows[rows, : nearest.shape[1]] = np.where(squares < np.inf, candidates[nearest], -1)
        # Below float32's rounding of the expansion, two rows are copies of each other.
        copies = squares < 4e-6 * halves[own, None]
        found.distances[rows, : nearest.shape[1]] = np.where(copies, 0, squares)


def _cells(points: Array, rng: Generator) -> list[tuple[Array, Array]]:
    """The members of each of √n cells, and the rows that have it among their nearest cells."""
    n_cells = int(np.sqrt(len(points)))
    sample = points[sample_rows(len(points), 40 * n_cells, rng)]
    centres = sample[sample_rows(len(sample), n_cells, rng)]
    for _ in range(8):
        members = _incidence(_nearest_centres(sample, centres, 1), n_cells)
        sizes = np.diff(members.indptr)[:, None]
        centres = np.where(sizes > 0, members @ sample / np.maximum(sizes, 1), centres)
        centres = centres.astype(np.float32)
    nearest = _nearest_centres(points, centres, _CELLS_A_ROW)
    home, near = _incidence(nearest[:, :1], n_cells), _incidence(nearest, n_cells)
    homes, nears = (np.split(part.indices, part.indptr[1:-1]) for part in (home, near))
    most = 8 * _CELLS_A_ROW * n_cells
    cells = zip(homes, nears, strict=True)
    return [part for own, others in cells for part in _bounded(own, others, most, rng)]


def _bounded(
    members: Array, candidates: Array, most: int, rng: Generator
) -> Iterator[tuple[Array, Array]]:
    """Split a cell with over `most` candidates, as copies of one row make, into random parts."""
    if len(candidates) > most:
        for part in np.array_split(rng.permutation(members), 1 + 8 * len(members) // most):
            yield part, np.union1d(part, rng.choice(candidates, most // 8))
    elif len(members):
        yield members, candidates


def _nearest_centres(points: Array, centres: Array, count: int) -> Array:
    halves = squared_norms(centres) / 2
    blocks = (points[span] for span in spans(len(points), batch_size(8 * len(centres))))
    return np.concatenate([smallest_in_rows(halves - block @ centres.T, count) for block in blocks])


def _incidence(cells: Array, n_cells: int) -> Matrix:
    """A row for each cell, with a 1 for each point that lists it."""
    points = np.repeat(np.arange(len(cells)), cells.shape[1])
    ones = np.ones(cells.size, np.float32)
    return sparse.csr_array((ones, (cells.ravel(), points)), shape=(n_cells, len(cells)))


def _among_sparse(data: Matrix, count: int) -> Neighbors:
    n_rows = data.shape[0]
    found = Neighbors.none(n_rows, count)
    norms, columns = squared_norms(data), sparse.csr_array(data.T)
    size = batch_size(8 * n_rows, 4 * BATCH_BYTES)
    for start in range(0, n_rows, size):
        products = data[start : start + size] @ columns
        gaps = norms[products.indices] - 2 * products.data
        for row, begin, end in zip(
            range(start, n_rows), products.indptr, products.indptr[1:], strict=False
        ):
            others, squares = products.indices[begin:end], gaps[begin:end]
            squares[others == row] = np.inf
            if len(others) > count:
                kept = np.argpartition(squares, count - 1)[:count]
                others, squares = others[kept], squares[kept]
            order = np.lexsort((others, squares))
            found.rows[row, : len(order)] = others[order]
            found.distances[row, : len(order)] = squares[order] + norms[row]
    found.rows[np.isinf(found.distances)] = -1
    found.distances[found.distances < 1e-12 * norms[:, None]] = 0
    return found
