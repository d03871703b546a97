"""From a filter's tree to SQL over the stored columns: a method for each rule of the grammar."""

from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from lark import Tree

from hashweave.errors import InputError, unknown_name
from hashweave.filters.cells import CellReaders, unclear_date
from hashweave.filters.comparisons import among, boolean, compare, joined, like, negated, unless
from hashweave.filters.functions import CLOCK_FUNCTIONS, FUNCTIONS
from hashweave.filters.grammar import advice, parse
from hashweave.filters.terms import (
    Expr,
    Precedence,
    as_date,
    as_number,
    as_text,
    number_literal,
    text_literal,
)
from hashweave.filters.tokens import MAX_DEPTH, Token, invalid, quoted, respelled, too_deep
from hashweave.filters.values import ISO_DAY, amount, moments
from hashweave.tables.names import looks_like_code
from hashweave.tables.schema import Schema

_MAX_SQL_LENGTH = 4_000_000
_CASTS = {
    "integer": "integer",
    "int": "integer",
    "real": "number",
    "numeric": "number",
    "text": "text",
}
_JOINERS = {"&": "and", "|": "or", "||": "or"}
_EXACTLY = "\0"
"""Marks where `* 1.0` makes a division of whole numbers exact. No filter holds this character."""


class _Part(NamedTuple):
    """A token or a translated subtree, and where in the filter it stands."""

    value: Any
    start: int
    stop: int
    depth: int


@lru_cache(maxsize=32)
def translate(source: str, schema: Schema) -> "Translation":
    return Translation(source, schema)


class Translation:
    def __init__(self, source: str, schema: Schema) -> None:
        self._source, self._schema, self._cells = source, schema, CellReaders()
        self._division: tuple[Expr, Expr] | None = None
        self.is_repeatable = True
        self.readers = self._cells.readers
        self.sql = self._settled(self._cells.condition(self._fold(parse(source, schema))).sql)

    def _fold(self, tree: Tree[Token]) -> Expr:
        """Translate from the leaves up, with no recursion."""
        nodes: list[Any] = [tree]
        order = []
        while nodes:
            order.append(node := nodes.pop())
            nodes += getattr(node, "children", ())
        parts: list[_Part] = []
        for node in reversed(order):
            if isinstance(node, Token):
                parts.append(_Part(node, node.start, node.stop, 0))
                continue
            values, starts, stops, depths = zip(*parts[-len(node.children) :], strict=True)
            del parts[-len(node.children) :]
            rows = [value for value in values if value.type == "row"]
            if rows and node.data not in ("comparison", "between", "among"):
                raise invalid(
                    f"the list {rows[0].said} belongs after `in`. Write a number as 1299.50."
                )
            term = getattr(self, f"_{node.data}")(*values)
            term.written = self._source[starts[0] : stops[-1]]
            if term.type != "boolean":
                term.nocase |= any(isinstance(value, Expr) and value.nocase for value in values)
            parts.append(_Part(term, starts[0], stops[-1], max(depths) + 1))
            if max(depths) > MAX_DEPTH or len(term.sql) > _MAX_SQL_LENGTH:
                raise too_deep()
        return parts[0].value

    def _settled(self, sql: str) -> str:
        """SQL rounds 7 / 2 down and Python does not, so no record's answer may depend on which."""
        if self._division is None:
            return sql
        a, b = (term.said for term in self._division)
        refusal = self._cells.refusal(
            "NULL",
            lambda _: (
                f"The rows that pass depend on whether {a} / {b} drops the remainder. Write "
                f"1.0 * {a} / {b} to keep it, or cast({a} / {b} as integer) to drop it."
            ),
        )
        whole, exact = (f"(({sql.replace(_EXACTLY, way)}) IS TRUE)" for way in ("", " * 1.0"))
        return f"CASE {whole} + {exact} WHEN 2 THEN 1 WHEN 1 THEN {refusal} END"

    def _literal(self, token: Token) -> Expr:
        kind, text = token.type.removesuffix("_ITEM"), token.value
        if kind == "CONSTANT":
            return Expr(text.upper(), "null" if text == "null" else "boolean", origin="constant")
        if kind == "NUMBER":
            return number_literal(text)
        if kind == "AMOUNT":
            return Expr(amount(text) or quoted(text), "amount", literal=text)
        term = text_literal(text, text)
        if kind == "DATE":
            term.origin = "bare"
            if len(moments(text) or []) != 1:
                raise unclear_date(term)
        return term

    def _column(self, token: Token) -> Expr:
        column = self._schema.by_name.get(token.value)
        if column is None:
            return Expr("id", "text", origin="id")
        text = column.given
        if column.style:
            text = f"CAST(coalesce({column.given}, {column.parsed}) AS TEXT)"
        dated = f"coalesce({column.dated}, {text})" if column.dates else None
        if not column.style:
            origin = "id" if column.name == self._schema.id_column else "column"
            return Expr(text, column.type, origin=origin, as_date=dated)
        term = Expr(column.parsed, column.type, origin="column", style=column.style, as_date=dated)
        if column.type == "text":
            term.type = "number" if column.style.currency else "numeric"
            term.is_code = looks_like_code(column.name)
            term.as_typed = text
        return term

    def _brackets(self, *parts: Any) -> Expr:
        items = parts[1:-1:2]
        if len(items) == 1:
            (item,) = items
            origin = "" if item.origin in _JOINERS else item.origin
            return replace(item, parts=(), origin=origin)
        items = tuple(map(_value, items))
        return Expr(f"({', '.join(item.sql for item in items)})", "row", parts=items)

    def _both(self, *parts: Any) -> Expr:
        return joined("AND", [self._cells.condition(term) for term in parts[::2]])

    def _either(self, *parts: Any) -> Expr:
        terms = parts[::2]
        for before, term in pairwise(terms):
            if term.literal is None or not _is_comparison(before):
                continue
            subject, value = before.parts
            # A program may end its conditions with `or 0`, but in `size = 1 or 0` that is a size.
            is_size = before.origin == "=" and value.is_numeric and value.literal is not None
            if term.literal not in ("0", "1") or (is_size and subject.literal is None):
                meant = f"{before.said} or {subject.said} {before.origin} {term.said}"
                if before.origin in ("=", "!="):
                    word = "in" if before.origin == "=" else "not in"
                    meant = f"{subject.said} {word} ({value.said}, {term.said})"
                raise InputError(f"Each side of `or` is a whole condition. Write {meant}.")
        return joined("OR", [self._cells.condition(term) for term in terms])

    def _negation(self, _: Token, term: Expr) -> Expr:
        return negated(self._cells.condition(term))

    def _comparison(self, left: Expr, token: Token, right: Expr) -> Expr:
        operator = token.value
        term = self._chain(left, operator, right) or compare(self._cells, left, operator, right)
        _check_bits(left, operator, right)
        is_choice = right.origin in ("|", "||") and all(p.literal is not None for p in right.parts)
        if is_choice and operator in ("=", "!=") and left.literal is None:
            options = ", ".join(part.said for part in right.parts[:5])
            word = "in" if operator == "=" else "not in"
            message = (
                f"In the filter, {right.said} is one value. If that is meant, put brackets round "
                f"it. For one of several, write {left.said} {word} ({options})."
            )
            one_of = among(self._cells, left, list(right.parts)).at(Precedence.AND)
            doubt = f"{one_of} AND {left.operand} != {right.operand}"
            term = unless(self._cells, doubt, message, term)
        return replace(term, origin=operator, parts=(left, right))

    def _chain(self, left: Expr, operator: str, right: Expr) -> Expr | None:
        """`a < b < c` as in Python. `a < b = true` compares a comparison, as in SQL."""
        inner, outer = (left, right) if _is_comparison(left) else (right, left)
        if not _is_comparison(inner):
            return None
        middle = inner.parts[inner is left]
        is_truth = outer.type in ("boolean", "null") or outer.literal in ("0", "1")
        if middle.origin in _JOINERS and not (is_truth and inner.origin in ("like", "glob")):
            raise _joins_values(middle.origin)
        if operator[0] in "<>" and inner.origin[0] in "<>":
            return joined("AND", [left, compare(self._cells, middle, operator, right)])
        # In `a = b = 1`, all three may be meant to be equal.
        if is_truth and not (
            outer.literal and middle.is_numeric and middle.is_stored and operator == inner.origin
        ):
            return None
        a, b = (f"{left.said} and {middle.said}", right.said)
        if inner is right:
            a, b = left.said, f"{middle.said} and {right.said}"
        raise InputError(
            f"The filter chains two comparisons. Write {a} {operator} {b}, or use brackets."
        )

    def _between(self, subject: Expr, token: Token, low: Expr, _: Token, high: Expr) -> Expr:
        subject = replace(subject, nocase=subject.nocase or low.nocase or high.nocase)
        bounds = [compare(self._cells, subject, *bound) for bound in ((">=", low), ("<=", high))]
        return _unless_not(token, joined("AND", bounds))

    def _among(self, subject: Expr, token: Token, *rest: Any) -> Expr:
        if rest[-1].type == "WORD":
            subject = self._collated(subject, *rest[-2:])
        values = [part for part in rest if isinstance(part, Expr)]
        return _unless_not(token, among(self._cells, subject, values))

    def _missing(self, subject: Expr, token: Token) -> Expr:
        operator = "is" if token.value == "isnull" else "is not"
        return compare(self._cells, subject, operator, Expr("NULL", "null"))

    def _match(self, subject: Expr, token: Token, pattern: Expr, *escape: Any) -> Expr:
        if token.value.endswith("like"):
            term = like(self._cells, subject, pattern, _value(escape[-1]) if escape else None)
        elif escape:
            raise invalid("GLOB has no ESCAPE. Write '[*]' for a star.")
        else:
            sides = [as_text(subject), as_text(pattern)]
            nocase = subject.nocase or pattern.nocase
            sqls = [self._cells.cased(side, "lower") if nocase else side.operand for side in sides]
            term = boolean(" GLOB ".join(sqls))
        return replace(_unless_not(token, term), origin=token.value, parts=(subject, pattern))

    def _collated(self, term: Expr, _: Token, name: Token) -> Expr:
        if name.value != "nocase":
            raise unknown_name("collation in the filter", name.value, ["nocase"])
        return replace(term, nocase=True)

    def _signed(self, token: Token, term: Expr) -> Expr:
        sign = token.value
        if sign == "~" and term.type == "boolean":
            return negated(term)
        if sign == "~" and term.type == "text" and term.is_stored:
            fixed = respelled(self._source, token.start, token.stop, "not")
            raise InputError(f"In the filter, ~ turns bits over. Write: {fixed}")
        if sign != "~" and term.literal and term.type != "text" and term.literal[0] not in "-+":
            text = sign + term.literal
            return replace(term, literal=text, sql=text)
        if sign == "+" and term.type == "text":
            return replace(term)
        term = self._number(term)
        type = term.type if term.is_numeric else "numeric"
        return Expr(f"{sign} {term.at(Precedence.ATOM)}", type, style=term.style)

    def _bits(self, left: Expr, token: Token, right: Expr) -> Expr:
        sign = token.value
        if left.type == right.type == "boolean":
            return joined(_JOINERS[sign].upper(), [left, right])
        if any(side.type == "text" and not amount(side.literal or "0") for side in (left, right)):
            raise _joins_values(sign)
        a, b = self._number(left), self._number(right)
        sql = f"{a.at(Precedence.BITS)} {sign} {b.at(Precedence.SUM)}"
        return Expr(
            sql, "integer", Precedence.BITS, origin=sign, parts=_joined_by(sign, left, right)
        )

    def _concat(self, left: Expr, token: Token, right: Expr) -> Expr:
        conditions = [side for side in (left, right) if side.type == "boolean"]
        if conditions[1:] or not all(side.is_stored for side in conditions):
            raise _joins_values("||")
        sql = f"{as_text(left).at(Precedence.CONCAT)} || {as_text(right).at(Precedence.ATOM)}"
        return Expr(
            sql, "text", Precedence.CONCAT, origin="||", parts=_joined_by("||", left, right)
        )

    def _number(self, term: Expr) -> Expr:
        if term.type == "text" and term.literal is None:
            number = self._cells.number(term, otherwise=term.operand)
            return Expr(number, "numeric", written=term.written)
        return _value(as_number(term))

    def _arithmetic(self, left: Expr, token: Token, right: Expr) -> Expr:
        sign, style = token.value, left.style or right.style
        a, b = (self._number(as_number(term, style)) for term in (left, right))
        level = Precedence.SUM if sign in "+-" else Precedence.PRODUCT
        type = _number_type([a, b])
        is_constant = all(t.literal is not None or t.origin == "constant" for t in (a, b))
        x, y = a.at(level), b.at(level + 1)
        if sign == "/" and (type == "number" or is_constant):
            # SQLite stores 119.00 as the whole number 119.
            x, type = f"{x} * 1.0", "number"
        elif sign == "/" and "cast" not in (a.origin, b.origin):
            x, type, self._division = x + _EXACTLY, "numeric", (left, right)
        if sign == "%" and type != "integer":
            # SQLite's own remainder drops the fractions first.
            return Expr(f"{x} - {y} * CAST({x} / {y} AS INT)", type, Precedence.SUM, style=style)
        return Expr(f"{x} {sign} {y}", type, level, origin="constant" * is_constant, style=style)

    def _cast(self, *parts: Any) -> Expr:
        term, name = parts[2], parts[4].value
        if name not in _CASTS:
            error = unknown_name("type in the filter", name, _CASTS)
            raise InputError(f"{error} For a date, write date({term.said}).")
        term = as_text(term) if name == "text" and term.as_typed else _value(term)
        return Expr(f"CAST({term.sql} AS {name.upper()})", _CASTS[name], origin="cast")

    def _case(self, *parts: Any) -> Expr:
        subject = parts[1] if isinstance(parts[1], Expr) else None
        steps = [(w.type, term) for w, term in pairwise(parts) if isinstance(term, Expr)]
        sql, results = "CASE", []
        for word, term in steps:
            if word == "WHEN":
                term = compare(self._cells, subject, "=", term) if subject else term
                sql += f" WHEN {self._cells.condition(term).sql}"
            elif word != "CASE":
                results.append(_value(term))
                sql += f" {word} {results[-1].sql}"
        return Expr(f"{sql} END", _common_type(results))

    def _call(self, token: Token, *parts: Any) -> Expr:
        name, terms = token.value, [part for part in parts if isinstance(part, Expr)]
        if name not in FUNCTIONS:
            error = unknown_name("function in the filter", name, sorted(FUNCTIONS))
            raise InputError(f"{error}{advice(name)}")
        function = FUNCTIONS[name]
        if not function.least <= len(terms) <= function.most:
            raise invalid(
                f"{name} has the wrong number of arguments. Write {name}({function.example})."
            )
        if name in ("like", "glob"):
            return replace(self._match(terms[1], token, terms[0], *terms[2:]), parts=())
        if name in ("lower", "upper"):
            return Expr(self._cells.cased(as_text(terms[0]), name), "text")
        self.is_repeatable &= name not in CLOCK_FUNCTIONS
        if not function.gives and any(term.type == "text" for term in terms):
            terms = [as_text(term) if term.is_code else term for term in terms]
        takes = function.takes + function.takes[-1] * len(terms)
        terms = [self._argument(term, kind) for term, kind in zip(terms, takes, strict=False)]
        sqls = [f"({term.sql}) COLLATE NOCASE" if term.nocase else term.sql for term in terms]
        type = function.gives or _common_type(terms[name == "iif" :])
        return Expr(
            f"{name}({', '.join(sqls)})", type, origin=name, style=terms[0].style if terms else None
        )

    def _argument(self, term: Expr, kind: str) -> Expr:
        if kind == "c":
            return self._cells.condition(term)
        if kind == "n":
            return self._number(term)
        if kind == "d" and (term.as_date or (term.type == "text" and term.literal is None)):
            return Expr(self._cells.iso(as_date(term)), "text") if term.is_stored else term
        text = term.literal or ""
        if kind == "d" and not ISO_DAY.match(text) and (found := moments(text)) is not None:
            if len(found) != 1:
                raise unclear_date(term)
            return text_literal(str(found[0]))
        return _value(as_text(term) if kind == "t" else term)


def _value(term: Expr) -> Expr:
    """The term where one value of any type is wanted."""
    return as_number(term) if term.type == "amount" else term


def _is_comparison(term: Expr) -> bool:
    """Whether it is one with two sides and no brackets round it."""
    return term.type == "boolean" and bool(term.parts)


def _joined_by(sign: str, left: Expr, right: Expr) -> tuple[Expr, ...]:
    return (*left.parts, right) if left.origin == sign else (left, right)


def _check_bits(left: Expr, operator: str, right: Expr) -> None:
    """In `price > 100 & sold` and `sold & price > 100`, `sold` may be a column of 0 and 1."""
    for side, other in ((left, right), (right, left)):
        if side.origin not in ("&", "|"):
            continue
        first, last = side.parts[0], side.parts[-1]
        if side is right:
            is_joined = last.literal is None and (
                last.type == "boolean" or (first.literal and not other.literal)
            )
        else:
            is_bound = operator[0] in "<>" and other.literal not in (None, "0")
            is_joined = last.literal is None and (
                first.type == "boolean" or (is_bound and first.is_stored)
            )
        if is_joined:
            raise _joins_values(side.origin)


def _joins_values(sign: str) -> InputError:
    word = _JOINERS[sign]
    return InputError(
        f"In the filter, {sign} {'joins texts' if sign == '||' else 'works on bits'}. Between "
        f"conditions, write `{word}`, as in price > 100 {word} brand in ('Sony', 'Bose'). "
        f"Otherwise put brackets round what it joins."
    )


def _unless_not(token: Token, term: Expr) -> Expr:
    return negated(term) if token.value.startswith("not ") else term


def _number_type(terms: list[Expr]) -> str:
    types = {term.type for term in terms} - {"boolean", "null"}
    return "number" if "number" in types else "integer" if types <= {"integer"} else "numeric"


def _common_type(terms: list[Expr]) -> str:
    types = {term.type for term in terms} - {"null"}
    if len(types) == 1:
        return types.pop()
    is_numeric = types <= {"integer", "number", "numeric", "boolean"}
    return _number_type(terms) if is_numeric else "any"
