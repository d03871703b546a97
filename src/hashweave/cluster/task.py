"""The worker's side of a task: the check of its release, and trying again."""

import errno
import pickle
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from hashweave._system.files import scratch_root
from hashweave._system.release import RELEASE
from hashweave.errors import HashweaveError, Spelling, spelled, spelling

_PAUSES = (0.5, 2.0)
"""The seconds to wait before each further try."""

_PASSING = {
    *(errno.EAGAIN, errno.EBUSY, errno.EIO, errno.ESTALE, errno.ETIMEDOUT),
    *(errno.EMFILE, errno.ENFILE, errno.ENOMEM),
    *(errno.ECONNRESET, errno.EHOSTDOWN, errno.EHOSTUNREACH, errno.ENOTCONN),
}
"""Faults of the machine or of shared storage, which readers and writers word as a `FileError`."""


class ClusterError(HashweaveError):
    """The cluster cannot be reached, or cannot finish the work."""


def packed(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Callable[[], Any]:
    """A call for any worker. `unpacked` takes what it returns."""
    from distributed.protocol.pickle import dumps

    release, call = RELEASE, dumps(partial(_attempts, dumps((function, arguments)), spelling.get()))

    # A local function travels as code, so this runs whichever hashweave the worker has, or none.
    def checked() -> tuple[str, str | None, Any]:
        from distributed import get_worker

        worker = get_worker()
        name = worker.address + ("" if worker.name == worker.address else f" ({worker.name})")
        try:
            from hashweave._system.release import RELEASE as theirs
        except ImportError as error:
            return name, f"has another release of hashweave, or none ({error})", None
        if theirs != release:
            return name, f"has another release of hashweave (source {theirs}, not {release})", None
        return name, None, pickle.loads(call)(name, worker.local_directory)

    return checked


def unpacked(outcome: tuple[str, str | None, Any]) -> Any:
    """The task's result, or else its error."""
    worker, mismatch, answer = outcome
    if mismatch is not None:
        raise ClusterError(
            f"The worker {worker} {mismatch}. Install this client's release on every worker, "
            "and restart them."
        )
    result, error = answer
    if error is not None:
        raise error
    return result


def _attempts(
    call: bytes, way: Spelling, worker: str, folder: str
) -> tuple[Any, HashweaveError | None]:
    pauses = list(_PAUSES)
    token = scratch_root.set(folder)
    try:
        while True:
            try:
                function, arguments = pickle.loads(call)
                with spelled(way):
                    return function(*arguments), None
            except HashweaveError as error:
                if not (pauses and _may_pass(error)):
                    # A user's mistake is an answer. Raised here, it would fill the worker's log.
                    return None, type(error)(*error.args)
            except Exception as error:
                if not pauses:
                    raise ClusterError(
                        f"A task failed {len(_PAUSES) + 1} times on the worker {worker}: "
                        f"{type(error).__name__}: {error}. That worker's log has the details."
                    ) from error
            time.sleep(pauses.pop(0))
    finally:
        scratch_root.reset(token)


def _may_pass(error: BaseException | None) -> bool:
    while error is not None and not isinstance(error, OSError):
        error = error.__cause__
    return error is not None and error.errno in _PASSING
