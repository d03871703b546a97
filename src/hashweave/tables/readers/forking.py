"""Polars' threads do not survive a fork, and a child that hands them work waits for ever."""

import io
import pickle
import pkgutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, reduce, wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import polars as pl

from hashweave._system import forks
from hashweave._system.reports import gathered, warn
from hashweave.errors import HashweaveError, spelled, spelling

_Given = ParamSpec("_Given")
_Result = TypeVar("_Result")
_FRESH = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as this; this._serve()"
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


def surviving_forks(function: Callable[_Given, _Result]) -> Callable[_Given, _Result]:
    """Where Polars has lost its threads, have a fresh interpreter make the call."""

    @wraps(function)
    def call(*arguments: _Given.args, **options: _Given.kwargs) -> _Result:
        if not _lost:
            check_threads()
            return function(*arguments, **options)
        options.pop("progress", None)
        name = f"{function.__module__}:{function.__qualname__}"
        try:
            _Pickler(sent := io.BytesIO()).dump((name, arguments, options, spelling.get()))
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise HashweaveError(
                f"In a forked process, the arguments must pickle ({error}). {forks.REMEDY}"
            ) from error
        command = [sys.executable, "-c", _FRESH, *sys.path]
        done = subprocess.run(command, input=sent.getvalue(), stdout=subprocess.PIPE, check=True)
        result, failure, notes = pickle.loads(done.stdout)
        for note in notes:
            warn(note)
        if failure:
            raise failure
        return result

    return call


class _Pickler(pickle.Pickler):
    """Polars joins a frame's chunks on its threads before it pickles them."""

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, pl.DataFrame):
            return pl.DataFrame, (thing.get_columns(),)
        if isinstance(thing, pl.Series) and thing.n_chunks() > 1:
            return reduce, (pl.Series.extend, thing.get_chunks())
        return NotImplemented


def _serve() -> None:
    output, sys.stdout = sys.stdout.buffer, sys.stderr
    result = failure = None
    with gathered() as notes:
        try:
            name, arguments, options, way = pickle.load(sys.stdin.buffer)
            function = pkgutil.resolve_name(name)
            if isinstance(function, cached_property):
                function = function.func
            with spelled(way):
                result = function(*arguments, **options)
        except Exception as error:
            failure = error
    pickle.dump((result, failure, notes), output)
    output.flush()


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
