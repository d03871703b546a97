"""faiss's product quantisation, a reference for codes that are searched with real queries."""

from collections.abc import Callable

import numpy as np

from hashweave.errors import InputError, import_extra
from hashweave.views import Array, squared_norms

_CENTRES = 256


def product_distances(
    train: Array, database: Array, n_bits: int, seed: int
) -> Callable[[Array], Array]:
    """From queries to numbers that rank as their distances to the quantised database rows do.

    Each byte of a code stands for a run of columns (Jégou, Douze and Schmid, 2011).
    """
    faiss, n_bytes = import_extra("faiss", "faiss"), n_bits // 8
    if n_bits % 8 or n_bytes > train.shape[1]:
        raise InputError(f"pq needs whole bytes, and no more than the {train.shape[1]} columns.")
    if len(train) < _CENTRES:
        raise InputError(f"pq needs at least {_CENTRES} training rows, not {len(train)}.")
    runs = np.array_split(np.arange(train.shape[1]), n_bytes)
    places = np.concatenate([n * len(runs[0]) + np.arange(len(run)) for n, run in enumerate(runs)])

    def padded(rows: Array) -> Array:
        wide = np.zeros((len(rows), n_bytes * len(runs[0])), np.float32)
        wide[:, places] = rows
        return wide

    quantiser = faiss.ProductQuantizer(n_bytes * len(runs[0]), n_bytes, 8)
    quantiser.cp.seed, quantiser.cp.min_points_per_centroid = seed % 2**31, 1
    quantiser.train(padded(train))
    # Rows with one code share one product, so that they tie exactly.
    codes, rows = np.unique(quantiser.compute_codes(padded(database)), axis=0, return_inverse=True)
    decoded = quantiser.decode(codes)
    squares = squared_norms(decoded)
    return lambda queries: (squares - 2 * padded(queries) @ decoded.T)[:, rows]
