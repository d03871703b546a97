"""A filter's text as tokens. Each way to write a quote, a sign or a number ends here."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from hashweave.errors import InputError
from hashweave.filters.values import CURRENCIES, GROUPED, NUMERAL
from hashweave.tables.names import find_column
from hashweave.tables.schema import Schema

MAX_DEPTH = 1000
"""SQLite's own limit on the depth of an expression."""

_SPACE = r"[\s\u200b\u200e\u200f\u2060\ufeff]"
_LETTER = rf"(?:\w|(?!{_SPACE}|[‘’“”„«»≤≥≠−–—×÷＜＞＝！（），；{CURRENCIES}])[^\x00-\x7f])"
_END = rf"(?!{_LETTER})"
_NUMBER = rf"(?:{GROUPED.replace(' ', '')}(?![0-9])|{NUMERAL})"
_TIME = (
    r"(?:[T ,]+[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?(?:[ ]?[ap]m\b)?"
    r"(?:[ ]?(?:Z\b|UTC\b|[-+][0-9]{2}(?::?[0-9]{2})?))?)?"
)
_TOKEN = re.compile(
    rf"""(?P<TEXT>(?:(?:date|timestamp)\s+)?'(?P<straight>(?:[^']|'')*+)'
        |[‘’](?P<curly>(?:[^’]|’(?=\w))*+)’)
    |(?P<NAME>"(?:[^"]|"")*+"|`(?:[^`]|``)*+`|\[[^\]]*\]|[“”„«][^“”»]*[“”»])
    |(?P<DATE>(?:[0-9]{{4}}-[01][0-9]-[0-3][0-9]
        |(?:19|20)[0-9]{{2}}(?P<mark>[-/.])[0-9]{{1,2}}(?P=mark)[0-9]{{1,2}}
        |[0-9]{{1,2}}(?P<same>[-/.])[0-9]{{1,2}}(?P=same)(?:19|20)[0-9]{{2}})
        {_TIME}{_END})
    |(?P<NUMBER>(?:[{CURRENCIES}][ ]?)?{_NUMBER}
        (?:[ ]?[{CURRENCIES}]|[ ]?%(?=\s*(?:$|[),;&|]|(?:and|or|then)\b))|[^\W\d_]*){_END})
    |(?P<WORD>is(?:\s+not)?\s+distinct\s+from{_END}|{_LETTER}+)
    |(?P<SIGN><=>|[=!]==|[<>!=]=|<>|=[<>]|\|\||&&|\*\*|//|::|[＜＞！]＝|(?!{_SPACE}).)""",
    re.VERBOSE | re.IGNORECASE,
)
_CALL = re.compile(rf"{_SPACE}*\(")
_BARE_NAME = re.compile(r"(?:\w|[^\x00-\x7f\s])+")
_NUMERAL = re.compile(NUMERAL)
_THOUSANDS = re.compile(
    r"[1-9][0-9]{0,2}(?:,0[0-9]{2}|,[0-9]{3}, +[1-9][0-9]{0,2},[0-9]{3})(?![0-9])"
)

_SPELLINGS = {
    **dict.fromkeys(["==", "==="], "="),
    **dict.fromkeys(["<>", "!==", "≠"], "!="),
    **dict.fromkeys(["=<", "≤"], "<="),
    **dict.fromkeys(["=>", "≥"], ">="),
    **dict.fromkeys("−–—", "-"),
    **dict.fromkeys("[{", "("),
    **dict.fromkeys("]}", ")"),
    **dict.fromkeys(["<=>", "is not distinct from"], "is"),
    **dict.fromkeys(["none", "nan"], "null"),
    "is distinct from": "is not",
    "&&": "and",
    "ilike": "like",
    "×": "*",
    "÷": "/",
}
_KINDS = {
    spelling: kind
    for kind, spellings in {
        "EQUALS": "=;!=;is;is not",
        "ORDER": "<;<=;>;>=",
        "MATCH": "like;glob;not like;not glob",
        "IN": "in;not in",
        "BETWEEN": "between;not between",
        "ISNULL": "isnull;notnull;not null",
        "CONSTANT": "true;false;null",
        "BITS": "&;|",
        "CONCAT": "||",
        "PLUS": "+;-",
        "TIMES": "*;/;%",
        "INVERT": "~",
        "NOT": "!",
        "OPEN": "(",
        "CLOSE": ")",
        "COMMA": ",",
    }.items()
    for spelling in spellings.split(";")
}
_RESERVED = {"and", "or", "not", "in", "is", "null", "like", "glob", "between", "as"}
_KEYWORDS = _RESERVED | {"case", "when", "then", "else", "end", "escape", "cast", "collate"}
OPERAND_ENDS = {
    "TEXT",
    "NUMBER",
    "AMOUNT",
    "DATE",
    "NAME",
    "CONSTANT",
    "CLOSE",
    "END",
    "ISNULL",
    "WORD",
}


@dataclass(slots=True)
class Token:
    type: str
    value: str
    """A text without its quotes, a column's own name, or the usual spelling of anything else."""
    start: int
    stop: int


def invalid(reason: str) -> InputError:
    return InputError(f"The filter is not a valid SQL expression: {reason}")


def too_deep() -> InputError:
    return invalid(
        "it is too long or too deeply nested. For many values, write name in ('a', 'b', 'c')."
    )


def quoted(text: str, quote: str = "'") -> str:
    return quote + text.replace(quote, quote * 2) + quote


def respelled(source: str, start: int, stop: int, new: str) -> str:
    """The filter with one part replaced, or as much of it as a message can show."""
    before, after = source[:start], source[stop:]
    before = before if len(before) < 80 else "..." + before[-60:]
    after = after if len(after) < 80 else after[:60] + "..."
    return f"{before.rstrip()} {new} {after.lstrip()}".strip()


def tokenise(source: str, schema: Schema) -> list[Token]:
    tokens = list(_merged(_scan(source.rstrip("; \t\r\n"), schema)))
    names = [*dict.fromkeys([*schema.names, "id"])]
    for token in tokens:
        if token.type == "NAME":
            name = find_column(token.value, names)
            token.type, token.value = ("UNKNOWN", token.value) if name is None else ("NAME", name)
    return tokens


def _scan(source: str, schema: Schema) -> Iterator[Token]:
    names = {name.casefold() for name in schema.names}
    longest = max(map(len, names), default=0)
    last, at = Token("START", "", 0, 0), 0
    lists: list[bool] = []  # For each open bracket, whether its commas stand between items.
    while match := _TOKEN.search(source, at):
        kind, text, at = str(match.lastgroup), match[0], match.start()
        wants_operand = last.type not in OPERAND_ENDS
        bare = _BARE_NAME.match(source, at, at + longest + 1)
        if bare and bare[0].casefold() in names and (len(bare[0]) > len(text) or kind == "SIGN"):
            kind, text = "WORD", bare[0]
        elif kind == "NAME" and text[0] == "[" and last.type == "IN":
            kind, text = "SIGN", "["
        elif kind == "NUMBER" and "," in text and lists:
            after = source[match.end() : match.end() + 20]
            if lists[-1] or (last.type == "OPEN" and after.lstrip()[:1] in "),"):
                text = _first_item(text, after)
        value, stop = text, at + len(text)
        if kind == "TEXT":
            value = match["curly"] or (match["straight"] or "").replace("''", "'")
        elif kind == "NAME":
            value = text[1:-1].replace(text[0] * 2, text[0])
        elif kind == "NUMBER" and not _NUMERAL.fullmatch(text):
            kind = "NAME" if text.casefold() in names else "AMOUNT"
        elif kind == "WORD":
            is_called = bool(_CALL.match(source, stop))
            kind, value = _word(text, last, text.casefold() in names, is_called)
        elif kind == "SIGN":
            kind, value = _sign(text)
        if kind == "OPEN":
            lists.append(last.type in ("IN", "FUNCTION"))
        elif kind == "CLOSE" and not lists:
            raise InputError("The filter's brackets do not pair up.")
        elif kind == "CLOSE":
            lists.pop()
        elif kind == "NOT" and not wants_operand:
            kind = "NEGATION"
        if len(lists) > MAX_DEPTH:
            raise too_deep()
        if kind != "IGNORED":
            yield (last := Token(kind, value, at, stop))
        at = stop
    if lists:
        raise InputError("The filter's brackets do not pair up.")


def _first_item(number: str, after: str) -> str:
    """In a list, `100,200` is two items. `1,000` and `1,200, 1,500` may be meant otherwise."""
    if doubtful := _THOUSANDS.match(number.lstrip(CURRENCIES) + after):
        raise InputError(
            f"In a list, the comma in {doubtful[0]} can be read in two ways. Write "
            f"{re.sub(',(?! )', '', doubtful[0])}, or put a space after each comma."
        )
    return number.partition(",")[0]


def _word(text: str, last: Token, is_column: bool, is_called: bool) -> tuple[str, str]:
    """A column may be named like a keyword, such as `end`: the word's place tells which it is."""
    word = " ".join(text.lower().split())
    usual = _SPELLINGS.get(word, word)
    keyword = _KINDS.get(usual) or (usual.upper() if usual in _KEYWORDS else None)
    if word in ("select", "with", "exists", "union") and not is_column:
        raise InputError("A filter reads one record at a time, so it cannot hold a subquery.")
    if last.type in ("AS", "COLLATE"):
        return "WORD", word
    if last.type in OPERAND_ENDS or last.type == "NEGATION":
        return keyword or "WORD", usual
    if word == "where" and last.type == "START" and not is_column:
        return "IGNORED", word
    if word == "when" and last.type == "CASE":
        return "WHEN", word
    if is_called and word not in ("not", "cast", "case"):
        return "FUNCTION", word
    return (keyword, usual) if keyword and (word in _RESERVED or not is_column) else ("NAME", text)


def _sign(text: str) -> tuple[str, str]:
    if text in "'\"`‘’“”„«»":
        raise InputError(
            f"The filter cannot hold {text!r} there. Close the quote, and write one that is part "
            f"of a text twice: 'O''Neil'."
        )
    if text == ";":
        raise InputError("The filter cannot hold ';' there. A filter is one SQL expression.")
    sign = unicodedata.normalize("NFKC", text)
    sign = _SPELLINGS.get(sign, sign)
    return _KINDS.get(sign, "AND" if sign == "and" else "SIGN"), sign


def _merged(tokens: Iterator[Token]) -> Iterator[Token]:
    """Make one token of `is not`, `not in` and the like."""
    held = None
    for token in tokens:
        both = held and held.type in ("EQUALS", "NEGATION") and f"{held.value} {token.value}"
        if held and both in _KINDS and token.type not in ("TEXT", "NAME"):
            held.type, held.value, held.stop = _KINDS[both], both, token.stop
            continue
        if held:
            yield held
        held = token
    if held:
        yield held
