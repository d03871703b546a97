"""Comparing two terms. Their types choose a reading, which makes both sides one kind of value."""

import re
from collections.abc import Callable
from dataclasses import replace

from hashweave.errors import InputError, shown
from hashweave.filters.cells import CellReaders, unclear_date
from hashweave.filters.terms import (
    Expr,
    Precedence,
    as_date,
    as_number,
    as_text,
    has_zero_first,
    number_literal,
    text_literal,
)
from hashweave.filters.tokens import quoted
from hashweave.filters.values import ISO_DAY, TRUTHS, amount, folded, moments
from hashweave.tables.cells.text import MISSING

Sides = tuple[str, list[Expr]]
Reading = Callable[[CellReaders, Expr, str, list[Expr]], Sides]
"""Takes the subject, the operator and the values to hold it against, of which IN has several."""

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_DATED = re.compile(r"(?i)now|today|yesterday|tomorrow|(19|20)\d{6}|\w{1,9}[-/. ](19|20)\d\d")
_DASHED = re.compile(r"[0-9]+(?:[-/][0-9]+)+")


def boolean(sql: str, level: Precedence = Precedence.COMPARISON) -> Expr:
    return Expr(sql, "boolean", level)


def joined(word: str, terms: list[Expr]) -> Expr:
    level = Precedence[word]
    return boolean(f" {word} ".join(t.at(level) for t in terms), level) if terms[1:] else terms[0]


def negated(term: Expr) -> Expr:
    return boolean(f"NOT {term.at(Precedence.NOT)}", Precedence.NOT)


def unless(cells: CellReaders, doubt: str, message: str, test: Expr) -> Expr:
    """The test, but that a record for which `doubt` holds stops the filter."""
    refusal = cells.refusal("NULL", lambda _: message)
    return boolean(f"CASE WHEN {doubt} THEN {refusal} ELSE {test.sql} END", Precedence.ATOM)


def compare(cells: CellReaders, left: Expr, operator: str, right: Expr) -> Expr:
    if "row" in (left.type, right.type):
        return _rows(cells, left, operator, right)
    if _rank(left) < _rank(right):
        left, operator, right = right, _MIRRORED.get(operator, operator), left
    if right.type == "null":
        if operator in _MIRRORED:
            raise InputError(f"Nothing is above or below null. Write {left.said} is not null.")
        operator = {"=": "is", "!=": "is not"}.get(operator, operator)
    right = _clarified(left, right)
    sql, (value,) = _sides(cells, _reading(left, operator, right), left, operator, [right])
    return boolean(f"{sql} {operator.upper()} {value.operand}")


def among(cells: CellReaders, subject: Expr, values: list[Expr]) -> Expr:
    groups: dict[Reading | None, list[Expr]] = {}
    for value in values:
        value = _clarified(subject, value)
        is_alone = value.type in ("null", "row") or _rank(subject) < _rank(value)
        groups.setdefault(None if is_alone else _reading(subject, "=", value), []).append(value)
    tests = []
    for reading, group in groups.items():
        if reading is None:
            tests += [compare(cells, subject, "=", value) for value in group]
        else:
            sql, group = _sides(cells, reading, subject, "=", group)
            tests.append(boolean(f"{sql} IN ({', '.join(value.sql for value in group)})"))
    return joined("OR", tests) if tests else boolean("0")


def like(cells: CellReaders, subject: Expr, pattern: Expr, escape: Expr | None) -> Expr:
    if subject.type == "boolean" and (pattern.literal or "").lower() in TRUTHS:
        return compare(cells, subject, "=", pattern)
    subject, pattern = as_text(subject), as_text(pattern)
    x, text = subject.operand, pattern.literal
    suffix = f" ESCAPE {cells.cased(escape)}" if escape else ""
    beyond_ascii = re.sub(r"[\x00-\x7f]", "", folded(text or ""))
    if text is not None and beyond_ascii == beyond_ascii.upper():
        test = boolean(f"{x} LIKE {pattern.operand}{suffix}")
    else:
        test = boolean(f"{cells.cased(subject)} LIKE {cells.cased(pattern)}{suffix}")
        if text is not None and not escape:
            # The pattern's ASCII alone rules out most rows, with no call to Python.
            rough = re.sub(r"[^\x00-\x7f]+", "%", folded(text)).replace("i", "_")
            test = joined("AND", [boolean(f"{x} LIKE {quoted(rough)}"), test])
    if text and "%" not in text and "*" in text[0] + text[-1]:
        meant = text_literal(text.replace("*", "%"))
        message = (
            f"In LIKE, % stands for any text and * for itself. Write {subject.said} like "
            f"{meant.sql[:80]}, or for the star itself {subject.said} = {pattern.said}."
        )
        doubt = f"{like(cells, subject, meant, None).sql} AND NOT instr({x}, '*')"
        return unless(cells, doubt, message, test)
    return test


def _rank(term: Expr) -> int:
    """The higher side is the subject: what is read as the other side's kind, or gives the kind."""
    if term.type == "null":
        return 0
    return (
        1
        if term.literal is not None or term.origin == "constant"
        else 3
        if term.type == "text"
        else 2
    )


def _rows(cells: CellReaders, left: Expr, operator: str, right: Expr) -> Expr:
    if left.type != right.type or len(left.parts) != len(right.parts):
        one, several = (left, right) if right.type == "row" else (right, left)
        word = "not in" if operator in ("!=", "is not") else "in"
        raise InputError(f"For one of several values, write {one.said} {word} {several.said}.")
    if operator in _MIRRORED:
        return boolean(f"{left.sql} {operator} {right.sql}")
    tests = [compare(cells, a, operator, b) for a, b in zip(left.parts, right.parts, strict=True)]
    return joined("AND" if operator in ("=", "is") else "OR", tests)


def _clarified(subject: Expr, value: Expr) -> Expr:
    """The value, where it has no quotes and the subject tells whether it is text or a number."""
    is_text = subject.type == "text" or subject.is_code
    if value.type == "amount":
        text = str(value.literal)
        may_be_text = is_text and amount(text, subject.style) is None
        return (
            replace(as_text(value), origin="bare")
            if may_be_text
            else as_number(value, subject.style)
        )
    has_commas = subject.style and subject.style.decimal == ","
    if has_commas and re.fullmatch(r"[1-9][0-9]{0,2}\.[0-9]00", text := value.literal or ""):
        raise InputError(
            f"The filter's {text} can be read in two ways. Write {text.replace('.', '')} or "
            f"{float(text):g}."
        )
    is_sum = value.origin == "constant" and value.level < Precedence.ATOM
    if is_text and is_sum and _DASHED.fullmatch(value.written):
        raise InputError(
            f"In the filter, {value.said} is arithmetic. For text, write '{value.said}'; for a "
            f"date, the year first, as in '2024-01-31'."
        )
    return value


def _reading(subject: Expr, operator: str, value: Expr) -> Reading:
    is_ordering, text = operator in _MIRRORED, value.literal
    if value.type == "null":
        return _plain
    if subject.type in ("vector", "sparse") and text is not None:
        raise InputError(f"{subject.said} holds vectors. Write {subject.said} is not null.")
    if subject.type == "list" and text is not None and text[:1] not in ("", "["):
        item = quoted(f'%"{text[:60]}"%' if value.type == "text" else f"%{text[:60]}%")
        raise InputError(
            f"{subject.said} holds lists. For an item, write {subject.said} like {item}."
        )
    if subject.type == "text" and subject.literal is None:
        return _reading_of_text(subject, is_ordering, value)
    if subject.as_date and value.type == "text" and (text is None or moments(text)):
        return _reading_of_text(subject, is_ordering, value)
    if text is None or subject.literal is not None:
        return _plain
    if subject.as_typed and not is_ordering and (value.type == "text" or has_zero_first(value)):
        if value.type != "text":
            return _as_spelled if subject.is_code else _plain
        style = subject.style
        # A whole number that is too long for a float may be stored as text alone.
        if subject.is_code or has_zero_first(value) or len(text) > 15 or not amount(text, style):
            return _as_typed
        is_amount = "." not in text or (style and (style.currency or style.unit))
        return _typed_or_numbers if is_amount else _as_spelled
    if value.type != "text":
        return _plain
    if subject.type == "boolean":
        return _truths if text.strip().lower() in TRUTHS else _plain
    if not subject.is_numeric:
        return _plain
    if not is_ordering and text.strip().lower() in MISSING | {"none"}:
        if operator in ("=", "is"):
            raise InputError(f"A number that is missing is null. Write {subject.said} is null.")
        return _plain
    # A column of numbers may come to hold a text such as 'call us', so to ask for one is no slip.
    is_word = not re.search("[0-9]", text) and text.lower() not in TRUTHS
    return _plain if is_word and subject.is_stored and not is_ordering else _numbers


def _reading_of_text(subject: Expr, is_ordering: bool, value: Expr) -> Reading:
    text = value.literal
    if value.type == "boolean":
        return _text_as_truth
    if value.is_numeric:
        if is_ordering:
            return _text_as_number
        if has_zero_first(value):
            return _as_typed
        if not (subject.is_stored or subject.origin == "cast"):
            return _text_as_any_number
        if text is None:
            return _plain
        if not re.fullmatch(r"-?[0-9]+(\.[0-9]*[1-9])?", text):
            return _as_spelled
        return _as_typed if subject.origin == "id" else _numerals
    if value.type != "text":
        return _plain
    if text is None:
        is_dated = not {subject.origin, value.origin}.isdisjoint(["date", "datetime"])
        is_dated |= bool(subject.as_date and value.as_date)
        return _texts_as_dates if is_ordering or is_dated else _plain
    found = moments(text)
    if subject.origin == "id" and not is_ordering:
        return _plain
    if found is None:
        if is_ordering and value.origin == "bare":
            return _numbers
        if re.match("(19|20)[0-9]{2}(-[0-9]{2})?$", text):
            return _texts_as_dates if is_ordering else _no_dates
        return _no_dates if _DATED.fullmatch(text) else _plain
    if len(found) == 1 or (found and not is_ordering):
        return _dates
    if is_ordering and not ISO_DAY.match(text):
        raise unclear_date(value)
    return _plain


def _sides(
    cells: CellReaders, read: Reading, subject: Expr, operator: str, values: list[Expr]
) -> Sides:
    if not (subject.nocase or any(value.nocase for value in values)):
        return read(cells, subject, operator, values)
    sql, values = read(cells, subject, operator, values)
    is_ascii = all(v.literal is not None and v.literal.isascii() for v in values)
    if not is_ascii and (read is _as_typed or not subject.is_numeric):
        sql = cells.cased(Expr(sql, "text"))
        values = [Expr(cells.cased(v), "text") if v.type in ("text", "any") else v for v in values]
    return f"({sql}) COLLATE NOCASE", values


def _plain(cells: CellReaders, subject: Expr, operator: str, values: list[Expr]) -> Sides:
    return subject.operand, values


def _numbers(cells: CellReaders, subject: Expr, operator: str, values: list[Expr]) -> Sides:
    return subject.operand, [as_number(value, subject.style) for value in values]


def _truths(cells: CellReaders, subject: Expr, operator: str, values: list[Expr]) -> Sides:
    words = [str(value.literal).strip().lower() for value in values]
    # A record keeps a `y` or an `off` as text.
    kept = [
        f"WHEN {quoted(word)} THEN {TRUTHS[word]}"
        for word in ("t", "y", "on", "f", "n", "off")
        if word in words
    ]
    x = subject.operand
    sql = f"CASE lower({x}) {' '.join(kept)} ELSE {x} END" if kept else x
    return sql, [number_literal(str(TRUTHS[word])) for word in words]


def _as_typed(cells: CellReaders, subject: Expr, operator: str, values: list[Expr]) -> Sides:
    return as_text(subject).operand, [text_literal(str(value.literal)) for value in values]


def _as_spelled(cells: CellReaders, subject: Expr, operator: str, values: list[Expr]) -> Sides:
    """As typed, unless a record spells the same number otherwise: is 1.1 the 1.10 asked for?"""
    x, texts = _as_typed(cells, subject, operator, values)
    number = subject.operand if subject.as_typed else cells.number(subject)
    numbers = ", ".join(as_number(value, subject.style).sql for value in values)

    def message(cell: object) -> str:
        return (
            f"In the filter, {subject.said} holds {shown(cell)}, which is the number asked for but "
            f"is spelt otherwise. For the number, write {subject.said} + 0 = "
            f"{amount(str(cell)) or cell}; for the text, {subject.said} like {texts[0].sql[:80]}."
        )

    doubtful = f"{number} IN ({numbers}) AND {x} NOT IN ({', '.join(t.sql for t in texts)})"
    return f"CASE WHEN {doubtful} THEN {cells.refusal(x, message)} ELSE {x} END", texts


def _typed_or_numbers(
    cells: CellReaders, subject: Expr, operator: str, values: list[Expr]
) -> Sides:
    """By number, though a text such as 'call us' is still unequal, and not missing."""
    _, numbers = _numbers(cells, subject, operator, values)
    return f"coalesce({subject.sql}, {subject.as_typed})", numbers


def _numerals(cells: CellReaders, subject: Expr, operator: str, values: list[Expr]) -> Sides:
    wanted = [str(value.literal) for value in values]
    return cells.numeral(subject, set(wanted)), [text_literal(text) for text in wanted]


def _text_as_number(cells: CellReaders, subject: Expr, operator: str, values: list[Expr]) -> Sides:
    return cells.number(subject), values


def _text_as_any_number(
    cells: CellReaders, subject: Expr, operator: str, values: list[Expr]
) -> Sides:
    return cells.number(subject, otherwise=subject.operand), values


def _text_as_truth(cells: CellReaders, subject: Expr, operator: str, values: list[Expr]) -> Sides:
    return cells.truth(subject), values


def _texts_as_dates(cells: CellReaders, subject: Expr, operator: str, values: list[Expr]) -> Sides:
    def side(term: Expr) -> str:
        sql = cells.iso(as_date(term)) if term.is_stored else term.operand
        return f"replace({sql}, 'T', ' ')" if term.is_stored and has_time else sql

    has_time = any(term.origin == "datetime" for term in (subject, *values))
    return side(subject), [Expr(side(value), "text") for value in values]


def _no_dates(cells: CellReaders, subject: Expr, operator: str, values: list[Expr]) -> Sides:
    return cells.no_date(as_date(subject), values[0]), values


def _dates(cells: CellReaders, subject: Expr, operator: str, values: list[Expr]) -> Sides:
    found = [moments(str(value.literal)) or [] for value in values]
    is_clear = all(len(one) == 1 for one in found)
    if subject.origin == "date" and is_clear:
        return subject.operand, [
            text_literal(str(one).removesuffix(" 00:00:00")) for (one,) in found
        ]
    return cells.dates(as_date(subject) if is_clear else subject, operator, values)
