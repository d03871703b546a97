"""Where work on files and shards is done: in this process, unless a cluster is given."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

from hashweave.errors import InputError

Result = TypeVar("Result")


class Runner(Protocol):
    """Runs tasks on files and shards, in this process or on workers."""

    is_local: bool
    """Whether they all run on this machine, and so see its temporary folder."""

    def width(self) -> int:
        """How many processes there are to keep shards warm."""

    def run(
        self,
        function: Callable[..., Result],
        tasks: Sequence[tuple[Any, ...]],
        homes: Sequence[int] | None = None,
    ) -> Iterator[tuple[int, Result]]:
        """Call `function` with each task's arguments, and yield places and results in any order.

        Every result comes, or else an error. A task may be run more than once. `homes` gives the
        process, counted up to `width`, that each task had best run in.
        """


class InProcess:
    """The `Runner` that does each task in turn, in this process."""

    is_local = True

    def width(self) -> int:
        return 1

    def run(
        self,
        function: Callable[..., Result],
        tasks: Sequence[tuple[Any, ...]],
        homes: Sequence[int] | None = None,
    ) -> Iterator[tuple[int, Result]]:
        return ((place, function(*task)) for place, task in enumerate(tasks))


def runner_of(cluster: Any) -> Runner:
    if cluster is None:
        return InProcess()
    if not hasattr(cluster, "_runner"):
        raise InputError(
            f"cluster must be a hashweave.cluster.Cluster, not {type(cluster).__name__}. "
            "Cluster(scheduler) takes an address or a Dask client."
        )
    return cluster._runner


def in_order(results: Iterator[tuple[int, Result]]) -> list[Result]:
    return [result for _, result in sorted(results, key=lambda pair: pair[0])]
