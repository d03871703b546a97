"""What people and programs write where there is no value, and when it is a value after all."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any, Self

from hashweave.tables.cells.text import as_written

_NAMES = frozenset(["na", "nan", "nil", "null"])
"""With a capital they are somebody's name, for no program writes them so."""
_WORDS = frozenset(["none", "unknown", "missing", "blank", "empty", "undefined", "unspecified"])
_MARKS = """- -- --- . .. ... ? ?? ??? _ * / \\ "" '' [] {} – — … n/a n.a. n.a n\\a n/d n.d. n/k nat
#n/a #na <na> \\n (null) <null> [null] (none) <none> (blank) (empty) <nil> (unknown) [unknown] unk
#null! #value! #ref! #name? #div/0! #num! #nv tbd tba tbc xxx k.a. unbekannt inconnu inconnue
desconocido desconocida desconhecido sconosciuto onbekend okänd ukendt ukjent nieznany bilinmiyor
неизвестно нет н/д 未知 不明 不详 无 なし 없음"""
_PHRASES = """not available,not applicable,not known,not given,not provided,not specified,\
not stated,no data,no value,no email,no phone,keine angabe,non renseigné,sin datos,sem informação,\
нет данных"""
USUAL = frozenset([*_NAMES, *_WORDS, *_MARKS.split(), *_PHRASES.split(",")])

_LONGEST, _LOOKED_AT = 40, 1000


class FreeText(str):
    """A query's words, among which "unknown" is a word like any other."""


@dataclass(frozen=True)
class Placeholders:
    """The texts that one column writes where it has no value."""

    kept: Sequence[str] = ()
    """Spellings of the usual ones that are values here, as NA is among the codes of countries."""
    more: Sequence[str] = ()
    """Others that are no values here, in lower case."""

    @classmethod
    def of(cls, texts: Iterable[str], *, few_valued: bool = False) -> Self:
        counts = Counter(filter(None, texts))
        usual = {text: counts.pop(text) for text in list(counts) if text.lower() in USUAL}
        if not counts:
            return cls()
        some = list(counts)[:: len(counts) // _LOOKED_AT + 1]
        shapes, cases = Counter(map(_shape, some)), Counter(map(_case, some))
        (_, commonest), *_ = counts.most_common(1)

        def is_value(text: str) -> bool:
            count, word = usual.get(text, 0), text.lower()
            if len(text) <= 3 and shapes[_shape(text)] >= 0.8 * len(some):
                return True
            if not _case(text) or cases[_case(text)] < 0.5 * len(some):
                return False
            if few_valued:
                return word == "none"  # A level, beside mild and severe.
            if word in _NAMES and text.istitle():
                return count <= max(commonest, 3)
            return word in _NAMES | _WORDS and word != "none" and 0 < count <= 2

        unseen = [spell(word) for word in _NAMES for spell in (str.title, str.upper)]
        kept = {text for text in (*usual, *unseen) if is_value(text)}
        # A query may come in another case, unless the column has that one for a missing value.
        others = {spell(text) for text in kept for spell in (str.lower, str.title, str.upper)}
        return cls(sorted(kept | (others - usual.keys())), _stand_ins(counts))

    def texts(self, values: Sequence[Any]) -> list[str]:
        """The values as text, with the empty string for a missing one."""
        missing, kept, longest = self._missing, self._kept, self._longest
        if set(map(type, values)) == {str}:
            texts = list(map(str.strip, values))
        else:
            texts = [
                value.strip() if type(value) is str else "" if value is None else _written(value)
                for value in values
            ]
        if missing.isdisjoint(
            map(str.lower, compress(texts, map(longest.__ge__, map(len, texts))))
        ):
            return texts
        return [
            ""
            if len(text) <= longest
            and text.lower() in missing
            and text not in kept
            and type(text) is str
            else text
            for text in texts
        ]

    @cached_property
    def _missing(self) -> frozenset[str]:
        return USUAL.union(self.more)

    @cached_property
    def _longest(self) -> int:
        return min(max(map(len, self._missing)), _LONGEST)

    @cached_property
    def _kept(self) -> frozenset[str]:
        return frozenset(self.kept)


def is_placeholder(text: str) -> bool:
    """Whether it is missing among numbers or dates, where it cannot be anybody's name."""
    return not text.strip() or text.strip().lower() in USUAL


def _written(value: Any) -> str:
    return value if isinstance(value, FreeText) else as_written(value)


def _shape(text: str) -> str:
    kinds = (("9", str.isdigit), ("A", str.isupper), ("a", str.isalpha))
    return "".join(next((mark for mark, test in kinds if test(c)), "-") for c in text[:4])


def _case(text: str) -> str:
    """How a value of words alone is capitalised."""
    if "@" in text or any(map(str.isdigit, text[:_LONGEST])) or not text[0].isalpha():
        return ""
    return "upper" if text.isupper() else "title" if text[0].isupper() else "lower"


def _stand_ins(counts: Counter[str]) -> list[str]:
    """Among e-mail addresses, what many share where nearly all others differ, in any language."""
    if sum("@" in text for text in counts) < 0.8 * len(counts):
        return []
    if sum(count <= 3 for count in counts.values()) < 0.9 * len(counts):
        return []
    top = counts.most_common(5)
    bar = max(0.02 * counts.total(), 10 * top[-1][1])
    return sorted(t.lower() for t, n in top if n >= bar or ("@" not in t and n >= 5))
