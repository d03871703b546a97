"""Joining a Dask cluster, or starting one on this machine."""

import logging
import os
import tempfile
from contextlib import ExitStack
from typing import Any, NoReturn, Self

from hashweave.cluster.runner import DaskRunner
from hashweave.cluster.task import ClusterError
from hashweave.errors import InputError, check_integer, import_extra, option

_MAX_WORKERS = 1024
_CONNECT_SECONDS = 10


class Cluster:
    """Dask workers for a `Collection`, `dedupe` or `link` to use, through `cluster=`.

    `scheduler` joins a running cluster, by its address or through a `distributed.Client` of yours,
    which is left open. `workers` instead starts that many processes here, until `close`. They take
    tasks from this process alone. A call fails once the cluster has had no worker for
    `wait_seconds`.
    """

    def __init__(
        self, scheduler: Any = None, *, workers: int | None = None, wait_seconds: float = 60.0
    ) -> None:
        if (scheduler is None) == (workers is None):
            raise InputError(
                f"Give either a scheduler to join ({option('scheduler')}), or a number of workers "
                f"to start ({option('workers')}), and not both."
            )
        if not wait_seconds > 0:
            raise InputError(f"wait_seconds must be above 0, not {wait_seconds!r}.")
        distributed = import_extra("distributed", "cluster")
        with ExitStack() as stack:
            if workers is not None:
                local = _start(check_integer("workers", workers, 1, _MAX_WORKERS), stack)
                client = stack.enter_context(distributed.Client(local, set_as_default=False))
            elif isinstance(scheduler, distributed.Client):
                client = scheduler
            else:
                client = _join(scheduler)
                stack.callback(client.close)
            self._closing = stack.pop_all()
        self._runner = DaskRunner(client, wait_seconds, is_local=workers is not None)

    def __reduce__(self) -> NoReturn:
        raise InputError(
            "A Cluster cannot be pickled or copied, for it is a connection. "
            "Join it from the other process, with Cluster(address)."
        )

    def close(self) -> None:
        """Leave the cluster, and stop it if it was started here."""
        self._closing.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _start(workers: int, stack: ExitStack) -> Any:
    """One thread a worker, for featurising holds the interpreter's lock."""
    import dask
    from distributed import LocalCluster

    import_extra("cryptography", "cluster")
    scratch = stack.enter_context(
        tempfile.TemporaryDirectory(prefix="hashweave-", ignore_cleanup_errors=True)
    )
    threads = os.environ.get("POLARS_MAX_THREADS") or max((os.cpu_count() or 1) // workers, 1)
    settings = {
        # With no dashboard, Dask would still serve its other pages over HTTP.
        "distributed.scheduler.http.routes": [],
        "distributed.worker.http.routes": [],
        "distributed.worker.profile.enabled": False,
        "distributed.nanny.environ.POLARS_MAX_THREADS": str(threads),
        # Dask's own setting makes every large array cost a system call and fresh pages.
        "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    }
    # Each time that Dask starts a worker, it puts the worker's limit of one thread in this
    # process's own environment, and leaves it there.
    unset = {*dask.config.get("distributed.nanny.pre-spawn-environ"), "PYTHONHASHSEED"}
    unset -= os.environ.keys()
    stack.callback(_unset, unset)
    with dask.config.set(settings):
        local = LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            # TLS with a key that is made now, or any user of the machine could run code there.
            security=True,
            scheduler_port=0,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            worker_dashboard_address=None,
            # Dask cannot spill a warm index, so a limit would only pause or restart the worker.
            memory_limit=0,
            local_directory=scratch,
            preload="hashweave.cluster.preload",
            silence_logs=logging.CRITICAL,
        )
    _unset(unset)
    return stack.enter_context(local)


def _unset(names: set[str]) -> None:
    for name in names:
        os.environ.pop(name, None)


def _join(address: Any) -> Any:
    from distributed import Client

    if not isinstance(address, str) or not address.strip():
        raise InputError(
            f"A scheduler is an address such as 'tcp://host:8786', or a Dask client, not "
            f"{address!r}. For a number of local workers, use workers=."
        )
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise ClusterError(
            f"Cannot join a Dask scheduler at {address}: {error}. An address looks like "
            "tcp://host:8786, and `dask scheduler` prints it."
        ) from error
