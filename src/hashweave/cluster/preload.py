"""Dask runs this in each worker that `Cluster(workers=...)` starts."""

import signal


def dask_setup(worker: object) -> None:
    """Ctrl-C reaches the whole process group. The parent handles it, and stops the workers."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
