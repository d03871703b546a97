"""The options by which a command uses a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from hashweave.collection import Collection


def _option(name: str, metavar: str, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel="Shards")


Workers = Annotated[int | None, _option("--workers", "N", "Start N Dask workers on this machine.")]
Scheduler = Annotated[
    str | None, _option("--scheduler", "ADDRESS", "Join a Dask cluster, as in tcp://host:8786.")
]
ShardRows = Annotated[
    int | None, _option("--shard-rows", "N", "Cut each file into shards of at most N rows.")
]


@contextmanager
def joined(workers: int | None, scheduler: str | None) -> Iterator[Any]:
    """The cluster that the options ask for, or None."""
    if workers is None and scheduler is None:
        yield None
        return
    from hashweave.cluster import Cluster

    with Cluster(scheduler, workers=workers) as cluster:
        yield cluster


@contextmanager
def opened(path: Path, workers: int | None, scheduler: str | None) -> Iterator["Collection"]:
    from hashweave.collection import Collection, manifest_bytes

    if workers is not None or scheduler is not None:
        manifest_bytes(path)  # Starting workers takes seconds, so a wrong path is refused first.
    with joined(workers, scheduler) as cluster, Collection.open(path, cluster=cluster) as found:
        yield found
