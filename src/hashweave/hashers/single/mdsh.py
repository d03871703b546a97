"""Multidimensional spectral hashing."""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from hashweave.codes import check_codes
from hashweave.encoder.parts import HashFunction
from hashweave.encoder.steps.common import Linear
from hashweave.encoder.steps.curves import Interpolate
from hashweave.errors import InputError
from hashweave.hashers.base import SingleViewHasher, check_number, with_parameters
from hashweave.hashers.numerics import kernels
from hashweave.hashers.numerics.pca import principal_components
from hashweave.hashers.numerics.sampling import sample_rows
from hashweave.views import Array, Matrix

_DENSITY_ROWS = 20_000
_OUTLIERS = 0.01


@with_parameters
class MDSH(SingleViewHasher):
    """Multidimensional spectral hashing (Weiss, Fergus and Torralba, 2012): bits with weights.

    It factorises the affinity exp(−‖x − y‖²/2σ²), taking the principal components as independent.
    The bits cut the one-dimensional eigenfunctions with the largest eigenvalues, found from a
    histogram of each component. Only those above `min_weight` of the top eigenvalue are used, and
    spare bits cut them again at other levels. Products of bits from different components are
    eigenfunctions too, and `affinity` adds them all up without storing any.

    `sigma` defaults to the radius of a typical neighborhood. After `fit`, `weights_` holds each
    bit's share of its eigenvalue and `components_` the number of its component. Departures:
    affinities are divided by degree; each eigenfunction has levels of its own, not those of all
    together; and the index ranks by plain Hamming distance, to be followed by `rerank`.
    """

    sigma: float | None = None
    min_weight: float = 0.1

    def affinity(self, queries: ArrayLike, codes: ArrayLike) -> Array:
        """The weighted Hamming affinity of each query code (rows) to each code (columns).

        It is Π(1 + H) − 1 over the components, where H adds the weights of a component's bits that
        agree and subtracts those of the rest. Higher is closer.
        """
        left, right = self._signs(queries, "queries") * self.weights_, self._signs(codes, "codes")
        product = np.ones((len(left), len(right)))
        for component in np.unique(self.components_):
            bits = self.components_ == component
            product *= 1 + left[:, bits] @ right[:, bits].T
        return product - 1

    def rerank(self, queries: ArrayLike, codes: ArrayLike, rows: ArrayLike) -> Array:
        """Sort each query's candidate `rows` of `codes`, as a search gives them, by `affinity`."""
        queries, _ = check_codes(queries, self._fitted().n_bits, "queries")
        codes, _ = check_codes(codes, self._fitted().n_bits)
        rows = np.asarray(rows)
        if rows.ndim != 2 or len(rows) != len(queries) or rows.dtype.kind not in "iu":
            raise InputError(
                f"rows must hold row numbers, in one line for each of the {len(queries):,} "
                f"queries, not {rows.dtype} values of shape {rows.shape}."
            )
        if rows.size and not 0 <= rows.min() <= rows.max() < len(codes):
            raise InputError(f"rows must lie from 0 to {len(codes) - 1:,}, the rows of the codes.")
        ranked = np.empty_like(rows)
        for line, (query, found) in enumerate(zip(queries, rows, strict=True)):
            ranked[line] = found[np.argsort(-self.affinity(query, codes[found])[0], kind="stable")]
        return ranked

    def _signs(self, codes: ArrayLike, what: str) -> Array:
        checked, n_bits = check_codes(codes, self._fitted().n_bits, what)
        return 2.0 * np.unpackbits(checked, axis=1, count=n_bits) - 1

    def _learn(self, data: Matrix, rng: Generator) -> HashFunction:
        if (least := check_number("min_weight", self.min_weight, positive=False)) > 1:
            raise InputError(f"min_weight is a share of the top weight, so at most 1, not {least}.")
        sample = data[sample_rows(data.shape[0], _DENSITY_ROWS, rng)]
        scale = kernels.unit_spread(sample)
        points = scale(sample)
        components = principal_components(points, self.n_bits, rng)
        scores = components.scores(points)
        some = scores[sample_rows(len(scores), kernels.WIDTH_ROWS, rng)]
        width = kernels.scaled_width(self.sigma, scale) or kernels.neighbor_distance(some)
        n_bins = max(64, self.n_bits // scores.shape[1] + 2)
        low, spacing = _grids(scores, n_bins)
        solved = list(
            map(_eigenfunctions, _densities((scores - low) / spacing, n_bins), spacing / width)
        )
        values, functions = (np.array(part) for part in zip(*solved, strict=True))
        best = np.argsort(-values, axis=None, kind="stable")[: self.n_bits]
        best = best[values.flat[best] >= least * values.max()]
        turns, owners = np.divmod(np.arange(self.n_bits), len(best))
        n_cuts = np.bincount(owners)[owners]
        sides, modes = np.unravel_index(best[owners], values.shape)
        self.components_, self.weights_ = sides, values[sides, modes] / n_cuts
        curves = functions[sides, :, modes]
        cuts = np.array(list(map(np.quantile, curves, (turns + 1) / (n_cuts + 1))))
        to_grid = Linear.of(
            components.axes[:, sides] / spacing[sides],
            centre=components.mean,
            offset=-(low / spacing)[sides],
        )
        return HashFunction((scale, to_grid, Interpolate(curves.T - cuts)))


def _grids(scores: Array, n_bins: int) -> tuple[Array, Array]:
    """Each component's first bin and spacing. Left in, outliers would each be given a bit."""
    low, high = np.quantile(scores, [_OUTLIERS, 1 - _OUTLIERS], axis=0)
    lengths = np.maximum(high - low, scores.std(axis=0))
    return low, np.where(lengths > 0, lengths, 1) / (n_bins - 1)


def _densities(places: Array, n_bins: int) -> Array:
    """A histogram of each column, with a floor that keeps the eigenfunctions defined in gaps."""
    bins = np.clip(np.rint(places), 0, n_bins - 1).astype(np.intp)
    counts = np.array([np.bincount(column, minlength=n_bins) for column in bins.T])
    return counts / len(places) + _OUTLIERS / n_bins


def _eigenfunctions(density: Array, spacing: float) -> tuple[Array, Array]:
    """Solve W·P·φ = λ·D·φ on bins that are `spacing` widths apart, leaving out the constant φ."""
    grid = np.arange(len(density)) * spacing
    affinities = np.exp(-0.5 * np.subtract.outer(grid, grid) ** 2)
    degrees = affinities @ density
    factors = np.sqrt(density / degrees)
    values, vectors = np.linalg.eigh(affinities * np.outer(factors, factors))
    functions = vectors[:, -2::-1] / np.sqrt(density * degrees)[:, None]
    functions *= np.where(functions[0] < 0, -1, 1) / np.abs(functions).max(axis=0)
    return np.maximum(values[-2::-1], 0), functions
