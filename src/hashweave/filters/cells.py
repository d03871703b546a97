"""Reading a record's text as what a filter takes it for: a date, a number, a truth, any case.

The schema says only that a column is text. So SQL deals with the usual cells, and hands the rest
to Python, which reads them or stops the filter at one that leaves the answer in doubt.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, time, timedelta
from functools import lru_cache
from typing import Any, NoReturn

from hashweave.errors import InputError, shown
from hashweave.filters.functions import CALLBACK
from hashweave.filters.terms import Expr, Precedence, text_literal
from hashweave.filters.tokens import quoted
from hashweave.filters.values import CURRENCIES, ISO_DAY, TRUTHS, amount, folded, moments, spelled
from hashweave.tables.cells.text import MISSING

_ISO = "'____-__-__%'"
_CASES: dict[str, Callable[[str], str]] = {"lower": str.lower, "upper": str.upper, "": folded}
_moments = lru_cache(maxsize=4096)(moments)


class CellReaders:
    """SQL that reads a text column as another type, and the Python functions that it calls."""

    def __init__(self) -> None:
        self.readers: list[Callable[[Any], Any]] = []

    def _call(self, reader: Callable[[Any], Any], sql: str) -> str:
        self.readers.append(reader)
        return f"{CALLBACK}({len(self.readers) - 1}, {sql})"

    def refusal(self, sql: str, message: Callable[[Any], str]) -> str:
        """SQL that stops the filter with a message about the value of `sql`."""

        def refuse(cell: Any) -> NoReturn:
            raise InputError(message(cell))

        return self._call(refuse, sql)

    def cased(self, term: Expr, function: str = "") -> str:
        """`lower` or `upper` for any script. With neither, text for LIKE or NOCASE to compare."""
        change, x = _CASES[function], term.operand
        if term.type == "text" and term.literal is not None:
            return quoted(change(term.literal))
        call = self._call(lambda cell: change(cell) if isinstance(cell, str) else cell, x)
        if CALLBACK in x:  # Or else the SQL would grow fourfold with each level.
            return f"{function}({call})"
        plain = f"{function}({x})" if function else x
        return f"CASE WHEN length({x}) < length(CAST({x} AS BLOB)) THEN {call} ELSE {plain} END"

    def truth(self, term: Expr) -> str:
        """1 or 0 for text such as yes and no."""
        x = f"lower(trim({term.sql}))"
        cases = (f"WHEN {quoted(word)} THEN {value}" for word, value in TRUTHS.items())

        def read(cell: Any) -> None:
            if cell is not None and str(cell).strip().lower() not in MISSING:
                raise InputError(
                    f"{_holds(term, cell)}, which is neither true nor false. Compare it with a "
                    f"text, as in {term.said} = {quoted(str(cell)[:60])}, or write "
                    f"{term.said} is not null."
                )

        return f"CASE {x} {' '.join(cases)} ELSE {self._call(read, term.sql)} END"

    def number(self, term: Expr, otherwise: str = "NULL") -> str:
        """The number in a text such as 9 or $1,200, where SQLite would put 9 after 10."""
        x = term.operand

        def read(cell: Any) -> float | None:
            if _moments(str(cell)):
                raise _is_a_date(term, cell)
            return float(numeral) if (numeral := amount(str(cell))) else None

        # CAST lends the comparison its affinity, so that it holds just for a whole numeral.
        number = f"CAST({x} AS NUMERIC)"
        marked = (
            f"{x} GLOB '[-{CURRENCIES}0-9]*[-/.,_ {CURRENCIES}]*' OR {x} GLOB '[{CURRENCIES}]*'"
        )
        rest = f"coalesce({self._call(read, x)}, {otherwise})"
        return (
            f"CASE WHEN {number} = {x} THEN {number} WHEN {marked} THEN {rest} ELSE {otherwise} END"
        )

    def numeral(self, term: Expr, wanted: set[str]) -> str:
        """Text to be held against plain numerals, in which $200 and 200.00 are 200."""
        x = term.operand

        def read(cell: Any) -> Any:
            if not isinstance(cell, str):
                return cell
            if cell.lower() in ("yes", "no", "true", "false"):
                raise InputError(f"{_holds(term, cell)}. Write {term.said} = {quoted(cell)}.")
            for moment in _moments(cell) or []:
                if not wanted.isdisjoint([str(moment.year), f"{moment:%Y%m%d}"]):
                    raise _is_a_date(term, cell)
            if (numeral := amount(cell)) is None:
                return cell
            # A version 1.10 is not 1.1, but $1.10 is.
            return re.sub(r"\.0+$" if numeral == cell else r"\.0+$|(?<=\.[0-9])0$", "", numeral)

        doubtful = f"{x} GLOB '*[-/.,{CURRENCIES}]*'"
        if len(wanted) == 1:  # Few cells hold its last digits, and that is the quicker test.
            doubtful = f"instr({x}, {quoted(min(wanted).partition('.')[0][-2:])}) AND {doubtful}"
        if not wanted.isdisjoint("01"):
            doubtful += f" OR {x} COLLATE NOCASE IN ('yes', 'no', 'true', 'false')"
        return f"CASE WHEN {doubtful} THEN {self._call(read, x)} ELSE {x} END"

    def iso(self, term: Expr) -> str:
        """Text with any date in it put year first, as SQLite's functions and orderings need it."""
        x = term.operand

        def read(cell: Any) -> Any:
            found = _moments(str(cell))
            if found is None or ISO_DAY.match(cell):
                return cell
            if len(found) != 1:
                raise _is_no_clear_date(term, cell)
            return found[0].isoformat(" ").removesuffix(" 00:00:00")

        doubtful = f"{x} NOT LIKE {_ISO} AND {x} GLOB '*[0-9]*[-/. ][0-9]*'"
        return f"CASE WHEN {doubtful} THEN {self._call(read, x)} ELSE {x} END"

    def no_date(self, term: Expr, value: Expr) -> str:
        """Text that is held against something like 'today', which no date is sorted by."""
        x = term.operand
        refusal = self.refusal(
            x,
            lambda cell: (
                f"{_holds(term, cell)}, and {value.said} is no date to compare that with. Write "
                f"one such as '2024-01-31', or date('now', '-1 day')."
            ),
        )
        return f"CASE WHEN {x} LIKE {_ISO} THEN {refusal} ELSE {x} END"

    def dates(self, term: Expr, operator: str, literals: list[Expr]) -> tuple[str, list[Expr]]:
        """Both sides of a comparison with dates, as text that sorts as time does."""
        is_ordering = operator[0] in "<>"
        texts = {str(literal.literal): literal for literal in literals}
        readings = {text: _moments(text) or [] for text in texts}
        clear = {text: found[0] for text, found in readings.items() if len(found) == 1}
        unclear = {m.date(): texts[t] for t in texts if t not in clear for m in readings[t]}
        in_utc = any(moment.tzinfo for moment in clear.values())
        days = {moment.date() for moment in clear.values()}
        # Beside a time of day, a date alone may mean midnight or all day. SQL's midnight stands
        # where it is quoted and bounds a range.
        whole = {
            moment.date()
            for text, moment in clear.items()
            if ":" not in text
            and (not is_ordering or (operator in (">", "<=") and texts[text].origin == "bare"))
        }

        def read(cell: Any) -> Any:
            if not isinstance(cell, str) or (cell in texts and cell not in clear):
                return cell
            found = _moments(cell) or []
            if len(found) == 1:
                (moment,) = found
                if moment.date() in unclear:
                    raise unclear_date(unclear[moment.date()])
                if moment.date() in whole and moment.time() != time():
                    day = f"{operator} '{moment.date()}"
                    raise InputError(
                        f"{_holds(term, cell)}, which has a time of day. For whole days, write "
                        f"date({term.said}) {day}'; for midnight, {term.said} {day} 00:00'."
                    )
                return spelled(moment, in_utc=in_utc)
            if not is_ordering and days.isdisjoint(map(datetime.date, found)):
                return cell
            if re.match("[0-9]{4}($|-[0-9]{2})", cell):
                return cell
            if re.search("[0-9]", cell):
                raise _is_no_clear_date(term, cell)
            return None

        # A cell that starts with any other day sorts rightly as it is, however it goes on.
        near = {*days, *unclear}
        for day in days if in_utc else ():
            with suppress(OverflowError):
                near |= {day + timedelta(step) for step in (-2, -1, 1, 2)}
        x, first, last = term.operand, min(near), max(near)
        far = f"{x} NOT BETWEEN '{first}' AND '{last}~'"
        if (last - first).days > 4:
            far = f"substr({x}, 1, 10) NOT IN ({', '.join(quoted(str(d)) for d in sorted(near))})"
        sql = f"CASE WHEN {x} IS NULL OR {x} LIKE {_ISO} AND {far} THEN {x} "
        sql += f"ELSE {self._call(read, x)} END"
        spellings = [spelled(clear[t], in_utc=in_utc) if t in clear else t for t in texts]
        return sql, [text_literal(spelling) for spelling in spellings]

    def condition(self, term: Expr) -> Expr:
        """The term where a condition is wanted."""
        if term.type == "text" and term.literal is None:
            return Expr(self.truth(term), "boolean", Precedence.ATOM, term.written)
        if term.literal not in (None, "0", "1") or term.type in ("row", "list", "vector", "sparse"):
            raise InputError(
                f"In the filter, {term.said} is a value and not a condition. Write, for example: "
                f"brand in ('Sony', 'Bose'), or price is not null."
            )
        return term


def unclear_date(literal: Expr) -> InputError:
    found = _moments(str(literal.literal)) or []
    spellings = [quoted(spelled(moment).removesuffix(" 00:00:00")) for moment in found]
    problem = "can be read in two ways" if found else "is not clear"
    return InputError(
        f"The filter's date {literal.said} {problem}. Write the year, the month and the day: "
        f"{' or '.join(spellings) or quoted('2024-01-31')}."
    )


def _holds(term: Expr, cell: Any) -> str:
    return f"In the filter, {term.said} holds {shown(cell)}"


def _is_a_date(term: Expr, cell: Any) -> InputError:
    return InputError(
        f"{_holds(term, cell)}, which is a date and not a number. Write, for example: "
        f"{term.said} >= '2024-01-31', strftime('%Y', {term.said}) = 2024, or "
        f"julianday('now') - julianday({term.said}) < 7."
    )


def _is_no_clear_date(term: Expr, cell: Any) -> InputError:
    return InputError(
        f"{_holds(term, cell)}, which cannot be read as one date. Store dates as 2024-01-31, or "
        f"test the text, as in {term.said} like '%2024%'."
    )
