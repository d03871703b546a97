"""Running a filter, while the connection allows nothing but reading the records."""

import re
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from functools import cache, partial
from typing import Any

import numpy as np

from hashweave.errors import InputError
from hashweave.filters import Filter
from hashweave.filters.functions import CALLBACK, FUNCTIONS, MATH_FUNCTIONS
from hashweave.views import Mask

Readers = Sequence[Callable[[Any], Any]]

FILTER_SECONDS = 10.0

_ROWS_AT_ONCE = 200_000
_MAX_PATTERN = 500
_LIMITS = {
    sqlite3.SQLITE_LIMIT_LENGTH: 8_000_000,
    sqlite3.SQLITE_LIMIT_LIKE_PATTERN_LENGTH: _MAX_PATTERN,
}
_ALLOWED = {*FUNCTIONS, CALLBACK, "group_concat", "replace"}
_ADVICE = {
    "pattern too complex": f"A pattern has at most {_MAX_PATTERN} bytes.",
    "ESCAPE": "Write, for example: name like '100!%' escape '!'.",
    "too large|stack overflow|Recursion": "For many values, write name in ('a', 'b', 'c').",
    "": "Write, for example: price < 500 and brand in ('Sony', 'Bose').",
}
_running: ContextVar[tuple[Readers, list[BaseException]]] = ContextVar("filter")


def passing(
    check: Filter, connection: sqlite3.Connection, start: int, stop: int, seconds: float
) -> Mask:
    """Which of the rows from `start` to `stop` pass."""
    mask = np.zeros(stop - start, np.bool_)
    query = f"SELECT group_concat(row) FROM records WHERE row BETWEEN ? AND ? AND ({check.sql})"
    with confined(connection, seconds, check.readers):
        for first in range(start, max(stop, start + 1), _ROWS_AT_ONCE):
            span = (first, min(first + _ROWS_AT_ONCE, stop) - 1)
            # One string of row numbers is many times faster than a Python tuple for each.
            ((rows,),) = connection.execute(query, span).fetchall()
            mask[np.fromstring(rows or "", np.int64, sep=",") - start] = True
    return mask


def selected(
    check: Filter, connection: sqlite3.Connection, n_rows: int, seconds: float
) -> Mask | None:
    """As `passing`, but leaving SQLite free to use an index. None if very many rows pass."""
    most = min(n_rows // 10, _ROWS_AT_ONCE)
    some = f"SELECT row FROM records WHERE {check.sql} LIMIT {most}"
    with confined(connection, seconds):
        ((listed,),) = connection.execute(f"SELECT group_concat(row) FROM ({some})").fetchall()
    mask, rows = np.zeros(n_rows, np.bool_), np.fromstring(listed or "", np.int64, sep=",")
    mask[rows] = True
    return mask if len(rows) < most else None


def _authorise(action: int, first: str | None, second: str | None, *context: str | None) -> int:
    allowed = (
        action == sqlite3.SQLITE_SELECT
        or (action == sqlite3.SQLITE_READ and first == "records")
        or (action == sqlite3.SQLITE_FUNCTION and second in _ALLOWED)
    )
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def _read(number: int, cell: Any) -> Any:
    readers, raised = _running.get()
    try:
        return readers[number](cell)
    except BaseException as error:
        raised.append(error)  # SQLite passes on only that there was one.
        raise


def _calculate(function: Callable[..., float], *values: Any) -> float | None:
    try:
        return float(function(*map(float, values)))
    except (TypeError, ValueError, OverflowError):
        return None


@cache
def _has_math() -> bool:
    with closing(sqlite3.connect(":memory:")) as connection, suppress(sqlite3.OperationalError):
        return bool(connection.execute("SELECT sqrt(1)"))
    return False


def _register(connection: sqlite3.Connection) -> None:
    """No function can be replaced while a statement runs, so each serves every filter."""
    functions: dict[str, Callable[..., Any]] = {CALLBACK: _read}
    if not _has_math():
        functions |= {name: partial(_calculate, math) for name, math in MATH_FUNCTIONS.items()}
    for name, function in functions.items():
        with suppress(sqlite3.OperationalError):
            connection.create_function(name, -1, function)


@contextmanager
def confined(
    connection: sqlite3.Connection, seconds: float, readers: Readers = ()
) -> Iterator[None]:
    deadline = time.monotonic() + seconds
    raised: list[BaseException] = []
    _register(connection)
    before = {limit: connection.setlimit(limit, value) for limit, value in _LIMITS.items()}
    connection.set_authorizer(_authorise)
    connection.set_progress_handler(lambda: time.monotonic() > deadline, 2000)
    outer = _running.set((readers, raised))
    try:
        yield
    except sqlite3.DatabaseError as error:
        if raised:
            raise raised[0] from None
        if error.sqlite_errorcode == sqlite3.SQLITE_INTERRUPT:
            raise InputError(
                f"The filter ran past its limit of {seconds:g} seconds. Make it simpler."
            ) from None
        if error.sqlite_errorcode in (
            sqlite3.SQLITE_ERROR,
            sqlite3.SQLITE_AUTH,
            sqlite3.SQLITE_TOOBIG,
        ):
            hint = next(hint for words, hint in _ADVICE.items() if re.search(words, str(error)))
            raise InputError(f"The filter is not a valid SQL expression: {error}. {hint}") from None
        raise
    finally:
        _running.reset(outer)
        connection.set_progress_handler(None, 0)
        connection.set_authorizer(None)
        for limit, value in before.items():
            connection.setlimit(limit, value)
