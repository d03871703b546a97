"""A fit runs on one thread, except in products that are large enough to pay for more.

Most of a fit is short calls. A pool's threads wait for each other in every one, which takes a whole
time slice when a core is busy, and NumPy's and SciPy's pools spin against each other between them.
"""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache

import scipy.linalg  # noqa: F401 (a pool is found only once its library is loaded)
from scipy import sparse
from threadpoolctl import LibController, ThreadpoolController

from hashweave._system import forks
from hashweave.views import Matrix

_LARGE = 2e8
"""The multiply-adds from which a product lasts longer than the wait for a busy core."""

_lock = forks.new_lock()
_holders: set[int] = set()
"""The Python threads that want the pools, which belong to the whole process, kept at one thread."""
_taken_from: dict[LibController, int] = {}
"""The user's setting of each pool that was lowered for them."""


def one_thread() -> AbstractContextManager[None]:
    """Keep BLAS on one thread, until the last such block in the process has ended."""
    return _holding(True)


def product(left: Matrix, right: Matrix) -> Matrix:
    """`left @ right`, on the user's threads if it is large and dense and no other fit objects."""
    if sparse.issparse(left) or sparse.issparse(right) or left.size * right.shape[1] < _LARGE:
        return left @ right
    with _holding(False):
        return left @ right


def torch_threads(multiply_adds: int) -> AbstractContextManager[object]:
    """Keep PyTorch, once imported, on one thread unless its products are large.

    Its pool is OpenMP's, which each Python thread sets for itself.
    """
    return _openmp_pools().limit(limits=1) if multiply_adds < _LARGE else nullcontext()


@contextmanager
def _holding(hold: bool) -> Iterator[None]:
    held = threading.get_ident() in _holders
    try:
        _set_hold(hold)
        yield
    finally:
        _set_hold(held)


def _set_hold(hold: bool) -> None:
    with _lock:
        (_holders.add if hold else _holders.discard)(threading.get_ident())
        for pool in _blas_pools().lib_controllers:
            count = pool.num_threads
            if _holders and count > 1:
                _taken_from[pool] = count
                _resize(pool, 1)
            # A pool that is no longer at one thread has been set by the user since.
            elif not _holders and (setting := _taken_from.pop(pool, 1)) > count == 1:
                _resize(pool, setting)


def _resize(pool: LibController, count: int) -> None:
    pool.set_num_threads(count)
    # Recent threadpoolctl ignores every other Python thread until this one has left a block of
    # its own, and the last fit to end need not be the first that began.
    with _blas_pools().limit():
        pass


@cache
def _blas_pools() -> ThreadpoolController:
    """OpenBLAS as NumPy and SciPy ship it. Other builds keep a setting for each Python thread."""
    return ThreadpoolController().select(internal_api="openblas").select(threading_layer="pthreads")


@cache
def _openmp_pools() -> ThreadpoolController:
    return ThreadpoolController().select(prefix=["libgomp", "libiomp", "libomp"])
