"""Handing tasks to Dask, which places them and runs them again when a worker is lost."""

import queue
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from hashweave.cluster.task import ClusterError, packed, unpacked
from hashweave.errors import option

Result = TypeVar("Result")

_LOOK_SECONDS = 0.5


class DaskRunner:
    """The `Runner` that hands tasks to Dask's workers."""

    def __init__(self, client: Any, wait_seconds: float, *, is_local: bool = False) -> None:
        self.client, self.wait_seconds, self.is_local = client, wait_seconds, is_local
        self._workers: list[str] = []

    def width(self) -> int:
        with self._explained():
            self._workers = self._await_workers()
        return len(self._workers)

    def run(
        self,
        function: Callable[..., Result],
        tasks: Sequence[tuple[Any, ...]],
        homes: Sequence[int] | None = None,
    ) -> Iterator[tuple[int, Result]]:
        finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        waiting: dict[str, tuple[int, Any]] = {}
        name = function.__name__.strip("_")
        try:
            with self._explained():
                for place, arguments in enumerate(tasks):
                    future = self.client.submit(
                        packed(function, arguments),
                        key=f"hashweave.{name}-{secrets.token_hex(16)}",
                        **self._placement(None if homes is None else homes[place]),
                    )
                    waiting[future.key] = (place, future)
                    future.add_done_callback(lambda done: finished.put(done.key))
            while waiting:
                with self._explained():
                    key = self._next(finished)
                    outcome = self._result(waiting[key][1])
                place, future = waiting.pop(key)
                future.release()
                yield place, unpacked(outcome)
        finally:
            if waiting and self.client.status == "running":
                with suppress(OSError, CancelledError):
                    self.client.cancel([future for _, future in waiting.values()])

    def _placement(self, home: int | None) -> dict[str, Any]:
        """A wish only: if that worker is gone, another opens the shards."""
        workers = self._workers
        if home is None or not workers:
            return {}
        return {"workers": [workers[home % len(workers)]], "allow_other_workers": True}

    def _next(self, finished: "queue.SimpleQueue[Any]") -> str:
        while True:
            try:
                return finished.get(timeout=_LOOK_SECONDS)
            except queue.Empty:
                self._await_workers()

    def _result(self, future: Any) -> Any:
        """A finished task's result may be lost with its worker, and then has to be made again."""
        from distributed import KilledWorker

        while True:
            try:
                return future.result(timeout=_LOOK_SECONDS)
            except KilledWorker as error:
                raise ClusterError(
                    "Every worker that tried one of the tasks died, most likely for lack of "
                    "memory. Give workers more, or make smaller shards with "
                    f"{option('shard_rows')}."
                ) from error
            except ClusterError:
                raise
            except Exception as error:
                if future.status == "error":
                    raise ClusterError(
                        f"A task failed on the cluster: {type(error).__name__}: {error}. The "
                        "scheduler and all workers need this client's versions of Python and Dask."
                    ) from error
                if not isinstance(error, TimeoutError):
                    raise
            self._await_workers()

    def _await_workers(self) -> list[str]:
        """The workers' addresses. Dask itself would wait for one for ever."""
        deadline = time.monotonic() + self.wait_seconds
        while True:
            if self.client.status != "running":
                raise CancelledError(f"the connection is {self.client.status}")
            if workers := sorted(self.client.nthreads()):
                return workers
            if time.monotonic() > deadline:
                raise ClusterError(
                    f"The cluster has had no worker for {self.wait_seconds:g} seconds. Start some "
                    "with `dask worker`, and try again. A build goes on where it stopped."
                )
            time.sleep(0.1)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from distributed.client import ClosedClientError
        from distributed.comm import CommClosedError

        try:
            yield
        except (CancelledError, ClosedClientError, CommClosedError) as error:
            raise ClusterError(
                f"The cluster was closed or its scheduler was lost ({error}). Join it and try "
                "again. A build goes on where it stopped."
            ) from error
