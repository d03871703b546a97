"""SQLite's grammar of expressions, and what to tell a user whose filter does not fit it."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import takewhile
from typing import Any

from lark import Lark, Tree, UnexpectedToken
from lark.lexer import Lexer

from hashweave.errors import InputError, shown, unknown_name
from hashweave.filters.joiners import settle_joiners
from hashweave.filters.tokens import OPERAND_ENDS, Token, invalid, quoted, respelled, tokenise
from hashweave.filters.values import plainly
from hashweave.tables.schema import Schema

# NOT stands among the signs, for `a = not b` is valid. It takes in all up to the next AND or OR,
# since a conflict is settled by shifting.
_GRAMMAR = """
?start: either
?either: both (OR both)*
?both: test (AND test)*
?test: order
    | test EQUALS order -> comparison
    | test MATCH order (ESCAPE order)? -> match
    | test BETWEEN order AND order -> between
    | test IN OPEN (_items COMMA?)? CLOSE (COLLATE WORD)? -> among
    | test ISNULL -> missing
?order: bits | order ORDER bits -> comparison
?bits: sum | bits BITS sum
?sum: product | sum PLUS product -> arithmetic
?product: concat | product TIMES concat -> arithmetic
?concat: collated | concat CONCAT collated
?collated: signed | collated COLLATE WORD
?signed: atom | (PLUS | INVERT) signed | NOT test -> negation
?atom: (TEXT | NUMBER | AMOUNT | DATE | CONSTANT) -> literal
    | NAME -> column
    | OPEN _items CLOSE -> brackets
    | FUNCTION OPEN _items? CLOSE -> call
    | CAST OPEN either AS WORD CLOSE -> cast
    | CASE either? (WHEN either THEN either)+ (ELSE either)? END -> case
_items: either | _items COMMA (either | item)
item: (TEXT_ITEM | NUMBER_ITEM) -> literal
"""
_TERMINALS = " ".join(sorted(set(re.findall(r"\b[A-Z_]{2,}\b", _GRAMMAR))))

_LIKE = "name like '%word%', or name like 'start%'"
_ADVICE = {
    **dict.fromkeys(["contains", "startswith", "endswith", "starts", "ends", "regexp"], _LIKE),
    **dict.fromkeys(["rlike", "matches", "similar", "~", "left", "right"], _LIKE),
    **dict.fromkeys(["**", "^", "power"], "pow(price, 2)"),
    **dict.fromkeys(
        ["now", "today", "getdate", "current_date", "interval"], "date('now', '-7 days')"
    ),
    "current_timestamp": "datetime('now', '-2 hours')",
    **dict.fromkeys(["year", "month", "day", "extract"], "strftime('%Y', day) = 2024"),
    **dict.fromkeys(["isna", "isnull", "isblank", "notna", "notnull"], "price is null"),
    **dict.fromkeys(["and", "or"], "price > 100 and price < 200"),
    "//": "cast(price / 2 as integer)",
    "::": "cast(price as integer)",
    ":": "a time in quotes, such as '09:30'",
    "len": "length(name)",
    "if": "iif(price > 100, 'high', 'low')",
    "concat": "name || ' ' || brand",
    ".": "name like '%word%', name in ('a', 'b') or name is null, for a column has no methods",
}
_EXAMPLE = "Write, for example: price < 500 and brand in ('Sony', 'Bose')."
_NO_VALUE = {"empty", "blank", "missing", "absent", "nil", "nothing", "na", "undefined", "unset"}
_TESTS = {"EQUALS", "ORDER", "MATCH", "BETWEEN", "IN", "ISNULL"}
_UNQUOTED = re.compile(r".+?(?=\s+(?:and|or|then|else|end)\b|\s*[),&|\]]|$)", re.IGNORECASE | re.S)


def advice(word: str) -> str:
    """How a filter says what this word or sign does in another language."""
    return f" Write, for example: {_ADVICE[word]}." if word in _ADVICE else ""


class _NoLexer(Lexer):
    """The parser is fed its tokens, for they depend on the columns' names."""

    def __init__(self, *_: Any) -> None:
        pass

    def lex(self, *_: Any) -> Iterator[Any]:
        return iter(())


@cache
def _parser() -> Lark:
    return Lark(f"{_GRAMMAR}%declare {_TERMINALS}", parser="lalr", lexer=_NoLexer)


def parse(source: str, schema: Schema) -> Tree[Token]:
    tokens = tokenise(source, schema)
    flags = {column.name for column in schema.columns if column.type == "boolean"}
    settle_joiners(tokens, flags)
    # In a long list, this spares the parser a step for each level of precedence.
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if before.type == after.type == "COMMA" and token.type in ("TEXT", "NUMBER"):
            token.type += "_ITEM"
    parser = _parser().parse_interactive("")
    tokens.append(Token("$END", "", len(source), len(source)))
    for place, token in enumerate(tokens):
        try:
            tree = parser.feed_token(token)  # type: ignore[arg-type]
        except UnexpectedToken:
            if token.type == "UNKNOWN":
                raise _unknown(source, tokens[: place + 1], schema) from None
            is_unjoined = _lacks_joiner(tokens, place, flags)
            raise _misplaced(source, tokens[: place + 1], is_unjoined) from None
    return tree


def _unknown(source: str, tokens: list[Token], schema: Schema) -> InputError:
    token = tokens[-1]
    error = unknown_name("column in the filter", token.value[:100], schema.names)
    rest = source[token.start :]
    for name in sorted(schema.names, key=len, reverse=True):
        if len(name) > len(token.value) and rest.casefold().startswith(name.casefold()):
            fixed = respelled(source, token.start, token.start + len(name), quoted(name, '"'))
            return InputError(f"{error} A name like this one goes in double quotes: {fixed}")
    is_word = rest.startswith(token.value)
    if (
        is_word
        and token.value.lower() in _NO_VALUE
        and tokens[-2:-1]
        and tokens[-2].type == "EQUALS"
    ):
        test = "is not null" if tokens[-2].value in ("is not", "!=") else "is null"
        fixed = respelled(source, tokens[-2].start, token.stop, test)
        return invalid(f"a missing value is called null. Write: {fixed}")
    if hint := advice(token.value.lower()):
        return InputError(f"{error}{hint}")
    hint = " Text goes in 'single quotes', names in \"double\" ones."
    text, stop = token.value, token.stop
    if is_word and (unquoted := _UNQUOTED.match(rest[:200])):
        text, stop = unquoted[0], token.start + unquoted.end()
    if rest[0] == "[" and "'" in text:
        hint = f" For one of several values, write in ({text[:200]})."
    elif len(tokens) > 1 and tokens[-2].type in ("EQUALS", "ORDER", "MATCH", "OPEN", "COMMA"):
        hint += f" For text, write: {respelled(source, token.start, stop, quoted(text[:200]))}"
    return InputError(f"{error}{hint}")


def _lacks_joiner(tokens: list[Token], place: int, flags: set[str]) -> bool:
    """Whether one condition ends just before this token, and another starts at it."""

    def has_condition(some: Iterable[Token]) -> bool:
        return any(token.type in _TESTS or token.value in flags for token in some)

    after = takewhile(lambda token: token.type not in ("AND", "OR"), tokens[place:])
    return (
        tokens[place].type in ("NAME", "WORD", "OPEN", "NEGATION", "COMMA")
        and has_condition(tokens[:place])
        and tokens[place - 1].type in OPERAND_ENDS
        and has_condition(after)
    )


def _misplaced(source: str, tokens: list[Token], is_unjoined: bool) -> InputError:
    token, kinds = tokens[-1], [token.type for token in tokens[-3:]]
    written = source[token.start : token.stop]
    column = next((source[t.start : t.stop] for t in tokens[::-1] if t.type == "NAME"), "price")
    hint = advice(token.value.lower()) or f" {_EXAMPLE}"
    if kinds[-2:-1] in (["AND"], ["OR"]) and token.type in ("EQUALS", "ORDER", "MATCH"):
        hint = f" Name the column again: {respelled(source, token.start, token.start, column)}"
    elif kinds == ["TEXT", "IN", "NAME"]:
        pattern = quoted(f"%{tokens[-3].value[:60]}%")
        hint = f" Write: {written} like {pattern}"
    elif kinds[-2:] == ["MATCH", "TIMES"] and (
        bare := _UNQUOTED.match(source[token.start :][:200])
    ):
        pattern = bare[0].replace("*", "%") if "like" in tokens[-2].value else bare[0]
        fixed = respelled(source, token.start, token.start + bare.end(), quoted(pattern))
        hint = f" A pattern goes in 'single quotes': {fixed}"
    elif kinds[-2:-1] == ["IN"]:
        hint = f" A list goes in brackets: {column} in ('a', 'b')."
    elif any(earlier.type == "BETWEEN" for earlier in tokens[-4:]):
        hint = f" Write, for example: {column} between 100 and 200."
    elif is_unjoined:
        stop = token.stop if token.type == "COMMA" else token.start
        hint = (
            f" Join conditions with and, or with or: {respelled(source, token.start, stop, 'and')}"
        )
    elif kinds[-2:-1] in (["NUMBER"], ["AMOUNT"]) and token.value not in _ADVICE:
        number = plainly(source[tokens[-2].start :])
        hint = f" Write a number plainly, such as {number}, and text or a date in 'single quotes'."
    if token.type == "$END":
        return invalid(f"it ends too soon.{hint}")
    place = f"after {shown(source[: token.start].rstrip()[-40:])}" if token.start else "first"
    return invalid(f"it cannot hold {shown(written)} {place}.{hint}")
