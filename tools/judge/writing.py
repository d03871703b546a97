"""Writing a generated table's things as rows, with slips, gaps and the habits of sources."""

import random
import zlib
from dataclasses import dataclass
from typing import NamedTuple

from tools.judge.fields import Field, Fields
from tools.judge.noise import mistyped, recoded, restyled

_FIELD_NAMES = {"phone": "phone", "postcode": "postcode"}


class Plan(NamedTuple):
    link: bool
    is_named: bool
    is_offered: bool
    is_serial: bool
    """These three say which recipes it is made from."""
    most: int
    """The number of rows that a thing has at most."""


@dataclass
class Part:
    """A field in its column, and the rates at which a row gets it wrong."""

    name: str
    field: Field
    column: int
    tier: int
    is_key: bool
    empty: float = 0
    missing: float = 0
    mistyped: float = 0
    restyled: float = 0
    replaced: float = 0


class Writer:
    """Writes things as rows, with one table's rates of error and its sources' habits."""

    def __init__(self, rng: random.Random, fields: Fields, parts: list[Part], plan: Plan) -> None:
        link, is_named, is_offered, is_serial, most = plan
        is_named &= not is_serial
        self.rng, self.parts = rng, parts
        self.columns = {p.column: [q for q in parts if q.column == p.column] for p in parts}
        odds = [1 if link else 2, 4, 6, 6, 4] if is_named else [3, 4, 6, 4, 0.5]
        odds = [0, 1, 3, 3, 1] if is_offered else odds
        level = rng.choices([0, 0.03, 0.08, 0.16, 0.3], odds)[0] * (1 + (len(self.columns) < 3))
        # In some tables every copy has one slip, and that only in some of the fields.
        self.slipping: list[Part] = []
        if rng.random() < (0.8 if is_serial else 0 if is_offered else 0.3):
            worded = [p for p in parts if p.field.sort in ("text", "name") and p.tier < 3]
            among = rng.choice([worded, worded, [p for p in parts if p.field.sort != "vector"]])
            self.slipping = rng.sample(among, min(len(among), rng.choice([1, 1, 2, 3, 9])))
            level *= rng.choice([0, 0, 0.3, 1])
        self._set_rates(level, is_named, link)
        self.is_first_exact = is_serial or rng.random() < (0.6 if is_named else 0.9)
        self.is_never_exact = link and rng.random() < 0.3
        self.recopied = rng.choice([0, 0, 0.3, 0.7])
        self.swapped = level * rng.choice([0, 0, 0.4])
        self.said = rng.uniform(0.3, 1)
        is_loose = is_named and level > 0 and rng.random() < (0.6 if len(self.columns) < 5 else 0.2)
        self.padded = is_loose * rng.choice([0.15, 0.4, 0.9])
        self.most_padding = rng.choice([1, 2, 3, 8])
        self.shuffled = is_loose * rng.choice([0, 0.2, 0.8])
        self.filler = rng.choice([fields.noun, fields.noun, fields.word, fields.town])().draw
        self.is_unspaced = rng.random() < 0.03
        self.repeats_two = len(self.columns) > 3 and rng.random() < 0.08
        habitual = (level > 0 and (is_named or link)) * rng.choice([0, 0, 0, 0.1, 0.3, 0.6])
        self.habits = [
            {id(p): rng.randrange(10**4) for p in parts if rng.random() < habitual / (1 + p.is_key)}
            for _ in range(2 if link else min(most + rng.choice([0, 0, 1, 2]), 8) + (most < 2))
        ]
        self.slogans = [""] * len(self.habits)
        if is_offered:
            self._be_sellers(fields, link)

    def _be_sellers(self, fields: Fields, link: bool) -> None:
        """Each says only some of what is true, in any order, with some patter around it."""
        rng, patter = self.rng, fields.features().draw
        self.is_first_exact, self.said = False, rng.uniform(0.15, 0.8)
        self.padded, self.most_padding = rng.uniform(0.3, 1), rng.choice([2, 4, 8, 14])
        self.shuffled, self.filler = rng.random(), lambda: patter().split()[0]
        self.recopied *= not link
        is_said = rng.choice([0, 0.3, 0.7])
        self.slogans = [fields.title().draw() * (rng.random() < is_said) for _ in self.habits]
        for part in self.parts:
            part.mistyped *= 0.2
            part.missing = rng.uniform(0, 0.12 if part.is_key else 0.9 if part.column else 0.35)

    def _set_rates(self, level: float, is_named: bool, link: bool) -> None:
        rng, is_wide = self.rng, len(self.columns) > 4
        options = [0, 1, 1], [0, 1, 1], [0, 0, 1, 2], [0, 0, 0.3, 1]
        usual = [level * rng.choice(factors) for factors in options]
        if not is_named and not link:
            usual[2:] = usual[2] * 0.3, 0
        is_even = rng.random() < (0.4 if is_named else 0.7)
        # Two sources may measure or date a thing each for itself, and then seldom agree.
        measured = ["place"] * (is_named and rng.random() < 0.6)
        measured += ["number", "date"] * (link and rng.random() < (0.15 if is_named else 0.5))
        for part in self.parts:
            rates = [min(rate * (is_even or rng.gammavariate(1, 1)), 0.8) for rate in usual]
            part.missing, part.mistyped, part.restyled, part.replaced = rates
            if part.is_key:
                part.replaced *= 0.4 * is_wide
                part.missing *= 1 if len(self.columns[part.column]) == 1 else 0.15
            else:
                part.empty = rng.choice([0, 0, 0, 0, rng.random()])
            if part.field.sort in measured and part.name not in ("born", "year", "small"):
                part.restyled, part.mistyped = rng.uniform(0.4, 1), 0
            if part.field.sort == "vector":
                part.mistyped, part.restyled = 0, rng.choice([0.3, 1]) * (level > 0)

    def rows(self, thing: list[str], count: int, source: int | None = None) -> list[dict]:
        """With no `source` given, the sources take turns."""
        rng, written = self.rng, []
        turns = rng.sample(range(len(self.habits)), len(self.habits))
        for number in range(count):
            own = turns[number % len(turns)] if source is None else source
            row = self._row(thing, own, self.is_first_exact and not number and not source)
            for _ in range(8 if source and self.is_never_exact else 0):
                row = self._row(thing, own, False) if row == self._row(thing, 0, True) else row
            if written and rng.random() < self.recopied:
                kept = {n: v for n, v in rng.choice(written).items() if not n.startswith("row")}
                row |= {name: value for name, value in kept.items() if rng.random() < 0.85}
            written.append(row)
        if self.repeats_two:
            return [row | {"both": " ".join(filter(None, [*row.values()][:2]))} for row in written]
        return written

    def _row(self, thing: list[str], source: int, is_exact: bool) -> dict:
        rng, row, moved = self.rng, {}, []
        values = {id(part): value for part, value in self._values(thing, source, is_exact, moved)}
        for number, parts in self.columns.items():
            words, lead = [values[id(part)] for part in parts], parts[0]
            is_text = len(parts) > 1 or lead.name in ("title", "alias", "proper", "town", "prose")
            if is_text and number == 0:
                words = [*moved, *words] if source % 2 else [*words, *moved]
                words.insert(len(words) * (source % 3 > 0), self.slogans[source])
            if is_text and number == 0 and not is_exact:
                if rng.random() < self.padded:
                    padding = [self.filler() for _ in range(rng.randint(1, self.most_padding))]
                    words.insert(rng.choice([0, len(words), len(words)]), " ".join(padding))
                if rng.random() < self.shuffled:
                    words.insert(rng.randrange(len(words)), words.pop(rng.randrange(len(words))))
            text = " ".join(filter(None, words))
            name = f"{'row' if lead.tier == 3 else 'c'}{number} {_FIELD_NAMES.get(lead.name, '')}"
            row[name.strip()] = (_unspaced(text) if self.is_unspaced and is_text else text) or None
        if not is_exact and rng.random() < self.swapped and len(row) > 2:
            at = rng.choice([0, rng.randrange(len(row) - 1)])
            one, other = list(row)[at : at + 2]
            if "[" not in f"{row[one]}{row[other]}":
                row[one], row[other] = row[other], row[one]
        return row

    def _values(self, thing: list[str], source: int, is_exact: bool, moved: list[str]):
        """Each part with its text. `moved` gains those that this source puts in column 0."""
        rng, identity = self.rng, zlib.crc32("".join(thing).encode())
        slipping = rng.choice(self.slipping) if self.slipping and not is_exact else None
        for place, (part, value) in enumerate(zip(self.parts, thing, strict=True)):
            sort = part.field.sort
            if zlib.crc32(bytes([place]), identity) * 0.618034 % 1 < part.empty:
                value = ""
            elif part.tier == 3:
                value = part.field.draw() + str(source) * (part.name == "source")
            if part.name == "features":
                value = " ".join(word for word in value.split() if rng.random() < self.said)
            if part.name == "alias":
                names = value.split("|")
                value = names[0] if is_exact or rng.random() < 0.3 else rng.choice(names)
            if part.name == "email" and value:
                named = zip(self.parts, thing, strict=True)
                names = [v for p, v in named if p.field.sort == "name" and p.tier <= part.tier]
                value = (".".join(names).lower() or "info") + value
            if (habit := self.habits[source].get(id(part))) is not None:
                way, habit = habit % 5, habit // 5
                if way < 2 and not part.is_key:
                    moved += [value] * (way and part.column > 0 and len(value) < 60)
                    value = ""
                elif way < 4 and not part.is_key and sort in ("number", "label"):
                    value = recoded(value, habit)
                else:
                    value = restyled(rng, value, sort, habit)
            value = mistyped(rng, value) if part is slipping else value
            yield part, value if is_exact else self._miswritten(part, value)

    def _miswritten(self, part: Part, value: str) -> str:
        rng, sort = self.rng, part.field.sort
        if not value or rng.random() < part.missing:
            return ""
        if rng.random() < part.replaced and part.name not in ("alias", "email"):
            value = part.field.draw()
        if rng.random() < part.restyled:
            is_steady = sort in ("number", "place", "vector") or part.name == "date"
            habit = part.column + len(self.parts) if is_steady else rng.randrange(1000)
            value = restyled(rng, value, sort, habit)
        for _ in range(1 + len(value) // 60):
            value = mistyped(rng, value) if rng.random() < part.mistyped else value
        return value


def _unspaced(text: str) -> str:
    """In Han characters, one for every three letters."""
    pieces = (word[at : at + 3] for word in text.split() for at in range(0, len(word), 3))
    return "".join(
        p if p.isdigit() else chr(0x4E00 + zlib.crc32(p.encode()) % 2500) for p in pieces
    )
