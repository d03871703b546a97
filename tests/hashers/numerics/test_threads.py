"""What the pools are set to during a fit and after it."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

import hashweave as hw
from hashweave.hashers.numerics.threads import product

POOLS = ThreadpoolController().select(internal_api="openblas").select(threading_layer="pthreads")
DATA = np.random.default_rng(0).standard_normal((50, 8))

pytestmark = pytest.mark.skipif(not POOLS.lib_controllers, reason="NumPy has another BLAS")


def counts():
    return {pool.num_threads for pool in POOLS.lib_controllers}


def set_counts(count):
    """Set the pools as the environment does: with no Python thread left in charge of them."""
    POOLS.limit(limits=count)
    with POOLS.limit():
        pass


@pytest.fixture(autouse=True)
def _three_threads():
    before = max(counts())
    set_counts(3)
    yield
    set_counts(before)


def fit_calling(during):
    """What `during` returns in the middle of a fit."""

    class Calling(hw.LSH):
        def _learn(self, data, rng):
            self.result = during()
            return super()._learn(data, rng)

    return Calling(8).fit(DATA).result


def counts_in_product(n_rows):
    class Spy(np.ndarray):
        def __matmul__(self, other):
            return counts()

    return product(np.broadcast_to(0.0, (n_rows, 500)).view(Spy), np.zeros((500, 100)))


def test_a_fit_runs_on_one_thread_and_restores_the_setting():
    assert fit_calling(counts) == {1}
    assert counts() == {3}


def test_an_error_restores_the_setting():
    with pytest.raises(hw.HashweaveError, match="n_iter"):
        hw.ITQ(n_iter=-1).fit(DATA)
    assert counts() == {3}
    with pytest.raises(ValueError, match="mismatch"):
        fit_calling(lambda: product(np.zeros((1000, 1000)), np.zeros((2, 1000))))
    assert counts() == {3}


def test_a_fit_inside_a_fit_leaves_the_limit_in_place():
    assert fit_calling(lambda: (fit_calling(counts), counts())) == ({1}, {1})
    assert counts() == {3}


@pytest.mark.parametrize("limit", [1, 2])
def test_only_a_large_product_gets_threads_and_no_more_than_the_user_allows(limit):
    with POOLS.limit(limits=limit):
        seen = fit_calling(lambda: [counts_in_product(100), counts_in_product(10**5), counts()])
        assert seen == [{1}, {limit}, {1}]
        assert counts() == {limit}
    assert counts() == {3}


def test_a_product_outside_a_fit_changes_nothing():
    assert [counts_in_product(100), counts_in_product(10**5), counts()] == [{3}] * 3


def test_a_setting_made_during_a_fit_stays():
    fit_calling(lambda: set_counts(2))
    assert counts() == {2}


def test_the_last_of_overlapping_fits_restores_the_setting():
    def start(threads):
        began, may_end = Event(), Event()
        fit = threads.submit(fit_calling, lambda: (began.set(), may_end.wait(60), counts())[-1])
        assert began.wait(60)
        return lambda: (may_end.set(), fit.result())[-1]

    with ThreadPoolExecutor(2) as threads:
        end_first, end_second = start(threads), start(threads)
        seen = [fit_calling(lambda: counts_in_product(10**5)), end_first(), counts(), end_second()]
        assert seen == [{1}] * 4
        assert counts() == {3}
        with POOLS.limit(limits=2):  # no thread of those fits is still in charge of the pools
            assert counts() == {2}


@pytest.mark.parametrize(("batch_size", "expected"), [(100, 1), (10**6, 2)])
def test_torch_gets_threads_only_for_large_steps(batch_size, expected, monkeypatch):
    torch = pytest.importorskip("torch")
    seen, update = set(), torch.Tensor.addmm_

    def spy(*arguments, **options):
        seen.add(torch.get_num_threads())
        return update(*arguments, **options)

    def fit():
        hw.RBM(8, pretrain_epochs=1, batch_size=batch_size).fit(DATA)
        return torch.get_num_threads()

    monkeypatch.setattr(torch.Tensor, "addmm_", spy)
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        with ThreadPoolExecutor(1) as fresh:
            assert [fit(), fresh.submit(fit).result()] == [2, 2]
    finally:
        torch.set_num_threads(before)
    assert seen == {expected}
