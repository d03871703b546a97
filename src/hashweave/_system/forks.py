"""What a child of `os.fork` must not take over from its parent."""

import os
import threading
from collections.abc import Callable
from weakref import WeakSet

REMEDY = (
    'Start worker processes with multiprocessing.get_context("spawn") or "forkserver", '
    "and open the collection in each."
)

_locks: WeakSet[threading.Lock] = WeakSet()


def at_fork(**hooks: Callable[[], None]) -> None:
    """`os.register_at_fork`, on the systems that can fork."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(**hooks)


def new_lock() -> threading.Lock:
    """A lock that is free in a child, where the thread that held it does not exist."""
    _locks.add(lock := threading.Lock())
    return lock


def _free_locks() -> None:
    for lock in _locks:
        if lock.locked():
            lock.release()


at_fork(after_in_child=_free_locks)
