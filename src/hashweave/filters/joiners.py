"""Telling where `&`, `|` and `||` stand for `and` and `or`.

In SQLite they work on bits and on text, and bind more tightly than a comparison, so that
`a > 1 & b > 2` is `a > (1 & b) > 2`. As this decides the tree's shape, it comes before parsing:
the signs are logical wherever all that they join are conditions.
"""

from collections.abc import Container
from dataclasses import dataclass, field

from hashweave.filters.tokens import Token

_COMPARISONS = {"EQUALS", "ORDER", "MATCH", "IN", "BETWEEN", "ISNULL"}
_BOUNDS = {"AND", "OR", "COMMA", "WHEN", "THEN", "ELSE"}


@dataclass
class _Run:
    """What stands between two bounds, such as `and` and a closing bracket."""

    is_grouping: bool
    """Whether its brackets only group, and are neither a call's nor a list's."""
    is_logical: bool = False
    joiners: list[Token] = field(default_factory=list)
    parts: list[list[str]] = field(default_factory=lambda: [[]])
    """The kinds of token between the joiners. All that a bracket holds counts as one."""

    def settle(self) -> bool:
        """Retype the joiners if it is a condition, and tell whether it is."""
        is_condition = all(map(_is_condition, self.parts))
        # `not (a) | (b)` denies both, in Python as in SQL.
        is_denied = self.parts[0] in (["NOT", "CONDITION"], ["NOT", "BOOLEAN"])
        if is_condition and not is_denied:
            for joiner in self.joiners:
                joiner.type = "AND" if joiner.value == "&" else "OR"
        self.joiners, self.parts = [], [[]]
        return is_condition


def _is_condition(kinds: list[str]) -> bool:
    kinds = [kind for kind in kinds if kind not in ("NOT", "INVERT")]
    if kinds in (["CONDITION"], ["BOOLEAN"]):
        return True
    if _COMPARISONS.isdisjoint(kinds):
        return False
    # In `(a) & (b) = 0` and in `name like a || '%' is true`, it is the whole that is compared.
    is_constant = {"NAME", "BOOLEAN", "VALUE", "CONDITION"}.isdisjoint(kinds)
    return kinds[0] != "CONDITION" and not (kinds[0] == "TEXT" and is_constant)


def settle_joiners(tokens: list[Token], booleans: Container[str]) -> None:
    """Give the logical ones the types AND and OR. `booleans` are the columns of true and false."""
    runs, before = [_Run(is_grouping=True)], ""
    for token in tokens:
        run, kind = runs[-1], token.type
        part = run.parts[-1]
        if kind in ("OPEN", "CASE"):
            runs.append(_Run(kind == "OPEN" and before not in ("FUNCTION", "IN", "CAST")))
        elif kind in ("CLOSE", "END") and len(runs) > 1:
            is_condition = (runs.pop().settle() or run.is_logical) and run.is_grouping
            runs[-1].parts[-1].append("CONDITION" if is_condition else "VALUE")
        elif kind in ("BITS", "CONCAT"):
            run.joiners.append(token)
            run.parts.append([])
        elif kind in _BOUNDS and not (kind == "AND" and "BETWEEN" in part and "AND" not in part):
            run.is_logical |= kind in ("AND", "OR")
            run.settle()
        elif kind == "NOT" and token.value == "!":
            part.append("INVERT")
        else:
            part.append("BOOLEAN" if kind == "NAME" and token.value in booleans else kind)
        before = kind
    runs[0].settle()
