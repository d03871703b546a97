"""Building and searching sharded collections on Dask. This needs the `cluster` extra."""

from hashweave.cluster.cluster import Cluster
from hashweave.cluster.task import ClusterError

__all__ = ["Cluster", "ClusterError"]
