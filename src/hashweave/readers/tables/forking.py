"""Polars' threads do not survive a fork, and a child that hands them work waits for ever."""

from contextlib import suppress
from pathlib import Path

from hashweave import forks
from hashweave.errors import HashweaveError

_started = _lost = False


def check_threads() -> None:
    """Call this before reading a table."""
    global _started
    if _lost:
        raise HashweaveError(
            "This process was forked from one that had used Polars, so reading a table or a dict "
            f"here would hang. {forks.REMEDY}"
        )
    _started = True


def _look_for_threads() -> None:
    """The program may have started them itself. Linux lets us see that."""
    global _started
    for thread in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):
            _started |= thread.read_bytes() == b"polars-0\n"


def _note_loss() -> None:
    global _lost
    _lost = _started


forks.at_fork(before=_look_for_threads, after_in_child=_note_loss)
