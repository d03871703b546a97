"""Ridge regression from one matrix onto targets that change."""

from collections.abc import Callable

import numpy as np

from hashweave.hashers.numerics.threads import product
from hashweave.views import Array, Matrix


def ridge_map(data: Array, penalty: float) -> Callable[[Matrix], Array]:
    """The function from targets T to the W that minimises ‖T − data·W‖² + penalty·‖W‖²."""
    gram = product(data.T, data)
    # A penalty that the Gram matrix rounds away would leave it singular.
    gram[np.diag_indices_from(gram)] += max(penalty, 1e-12 * gram.trace())
    inverse = np.linalg.inv(gram)
    return lambda targets: inverse @ product(data.T, targets)
