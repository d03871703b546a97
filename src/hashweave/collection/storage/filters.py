"""A user's SQL expression, as a mask of the rows that pass it.

Two guards keep it to the records. Every word of the expression must be a column, a keyword or a
listed function; and SQLite's authoriser then allows nothing but reading that one table.
"""

import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from hashweave.collection.records.schema import Schema, find_column
from hashweave.errors import InputError, unknown_name
from hashweave.views import Mask

MAX_FILTER_LENGTH = 100_000
FILTER_SECONDS = 10.0

_ROWS_AT_ONCE = 200_000
_LIMITS = {sqlite3.SQLITE_LIMIT_LENGTH: 8_000_000, sqlite3.SQLITE_LIMIT_LIKE_PATTERN_LENGTH: 500}
_TOKEN = re.compile(
    r"""\s*(?:(?P<text>'(?:[^']|'')*')
    |(?P<quoted>"(?:[^"]|"")*"|`(?:[^`]|``)*`|\[[^\]]*\])
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?!\w))
    |(?P<word>(?:\w|[^\x00-\x7f\s])+)
    |(?P<sign><=|>=|<>|!=|==|\|\||[-+*/%<>=(),&|~])
    |(?P<other>\S))""",
    re.VERBOSE,
)
_OPERATORS = {"and", "or", "not", "in", "is", "null", "like", "glob", "between", "as"}
_KEYWORDS = _OPERATORS | {"case", "when", "then", "else", "end", "true", "false", "escape", "cast"}
_KEYWORDS |= {"integer", "int", "real", "numeric", "text", "collate", "nocase", "isnull", "notnull"}
_CLOCK_FUNCTIONS = {"date", "time", "datetime", "julianday", "strftime"}
_FUNCTIONS = _CLOCK_FUNCTIONS | {"abs", "coalesce", "ifnull", "iif", "instr", "length", "like"}
_FUNCTIONS |= {"glob", "lower", "ltrim", "max", "min", "nullif", "round", "rtrim", "substr", "trim"}
_FUNCTIONS |= {"typeof", "upper", "sqrt", "pow", "ln", "exp", "floor", "ceil", "sin", "cos"}
_ORDERINGS = {"<", "<=", ">", ">=", "between"}


class Filter:
    """A checked expression, in terms of the stored columns."""

    def __init__(self, expression: str, schema: Schema) -> None:
        if not isinstance(expression, str) or not 0 < len(expression.strip()) <= MAX_FILTER_LENGTH:
            raise InputError(
                f'A filter is an SQL expression such as "price < 500", '
                f"of at most {MAX_FILTER_LENGTH:,} characters."
            )
        self._schema = schema
        found = _TOKEN.finditer(expression.strip())
        self._tokens = [(str(match.lastgroup), match[0].lstrip()) for match in found]
        self._check_brackets()
        parts = [self._translated(place) for place in range(len(self._tokens))]
        self.sql = " ".join(parts)
        self.is_repeatable = _CLOCK_FUNCTIONS.isdisjoint(parts)

    def passing(
        self, connection: sqlite3.Connection, start: int, stop: int, seconds: float
    ) -> Mask:
        """Which of the rows from `start` to `stop` pass."""
        mask = np.zeros(stop - start, np.bool_)
        query = f"SELECT group_concat(row) FROM records WHERE row BETWEEN ? AND ? AND ({self.sql})"
        with _confined(connection, seconds):
            for first in range(start, max(stop, start + 1), _ROWS_AT_ONCE):
                span = (first, min(first + _ROWS_AT_ONCE, stop) - 1)
                # One string of row numbers is many times faster than a Python tuple for each.
                ((rows,),) = connection.execute(query, span).fetchall()
                mask[np.fromstring(rows or "", np.int64, sep=",") - start] = True
        return mask

    def _check_brackets(self) -> None:
        depths = np.cumsum([(text == "(") - (text == ")") for _, text in self._tokens])
        if depths[-1] or depths.min() < 0:
            raise InputError("The filter's brackets do not pair up.")

    def _translated(self, place: int) -> str:
        kind, text = self._tokens[place]
        if kind == "other" or "\0" in text:
            hint = "Close the quote." if text in "'\"`[" else "A filter is one SQL expression."
            raise InputError(f"The filter cannot hold {text!r} there. {hint}")
        if kind == "quoted":
            quote = text[0]
            return self._column(text[1:-1].replace(quote * 2, quote), place)
        if kind != "word":
            return text
        word = text.lower()
        if word in _OPERATORS:
            return word
        if word in ("select", "with", "exists", "union"):
            raise InputError("A filter reads one record at a time, so it cannot hold a subquery.")
        if self._text_at(place + 1) == "(" and word not in _KEYWORDS:
            if word not in _FUNCTIONS:
                raise unknown_name("function in the filter", text, sorted(_FUNCTIONS))
            return word
        if word in _KEYWORDS and (self._text_at(place - 1) == "as" or not self._find(text)):
            return word
        return self._column(text, place)

    def _text_at(self, place: int) -> str:
        return self._tokens[place][1].lower() if 0 <= place < len(self._tokens) else ""

    def _find(self, name: str) -> str | None:
        return find_column(name, [*dict.fromkeys([*self._schema.names, "id"])])

    def _column(self, written: str, place: int) -> str:
        name = self._find(written)
        if name is None:
            error = unknown_name("column in the filter", written, self._schema.names)
            raise InputError(f"{error} Text goes in 'single quotes', names in \"double\" ones.")
        column = self._schema.by_name.get(name)
        stored = "id" if column is None else column.given
        if column and column.style:
            # Beside a text, as in LIKE, a column that is returned as text is taken as typed.
            beside_text = self._operand(
                place, {"=", "==", "!=", "<>", "like", "glob", "in"}, "text"
            )
            as_typed = column.type == "text" and beside_text
            return (
                f"CAST(coalesce({stored}, {column.parsed}) AS TEXT)" if as_typed else column.parsed
            )
        if self._operand(place, _ORDERINGS, "number"):
            # SQLite would compare as text, in which 9 comes after 10.
            number = f"CAST({stored} AS NUMERIC)"
            return f"(CASE WHEN {number} = {stored} THEN {number} END)"
        return stored

    def _operand(self, place: int, operators: set[str], kind: str) -> bool:
        """Whether one of the operators joins the token at `place` to a literal of this kind."""
        for step in (1, -1):
            at = place + step + (step == 1 and self._text_at(place + 1) == "not")
            if self._text_at(at) in operators:
                at += step + (step == 1 and self._text_at(at + 1) in ("(", "-"))
                if self._text_at(at) and self._tokens[at][0] == kind:
                    return True
        return False


def _authorise(action: int, first: str | None, second: str | None, *context: str | None) -> int:
    allowed = (
        action == sqlite3.SQLITE_SELECT
        or (action == sqlite3.SQLITE_READ and first == "records")
        or (action == sqlite3.SQLITE_FUNCTION and second in {*_FUNCTIONS, "group_concat"})
    )
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


@contextmanager
def _confined(connection: sqlite3.Connection, seconds: float) -> Iterator[None]:
    deadline = time.monotonic() + seconds
    before = {limit: connection.setlimit(limit, value) for limit, value in _LIMITS.items()}
    connection.set_authorizer(_authorise)
    connection.set_progress_handler(lambda: time.monotonic() > deadline, 2000)
    try:
        yield
    except UnicodeError as error:
        raise InputError("The filter is not valid Unicode.") from error
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_INTERRUPT:
            raise InputError(
                f"The filter ran past its limit of {seconds:g} seconds. Make it simpler."
            ) from None
        if error.sqlite_errorcode in (
            sqlite3.SQLITE_ERROR,
            sqlite3.SQLITE_AUTH,
            sqlite3.SQLITE_TOOBIG,
        ):
            reason = re.sub(r'"(?:[cn][0-9]+|CAST)"', "a column's name", str(error))
            raise InputError(f"The filter is not a valid SQL expression: {reason}.") from None
        raise
    finally:
        connection.set_progress_handler(None, 0)
        connection.set_authorizer(None)
        for limit, value in before.items():
            connection.setlimit(limit, value)
