"""The sorts of value that generated tables are made of. Words and names come from WordNet."""

import datetime as dt
import itertools
import math
import random
import re
import string
from collections.abc import Callable
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path

import polars as pl

Maker = Callable[[], str]

_SYLLABLES = [c + v for c in [*"bcdfghjklmnprstvwz", "ch", "st", "br"] for v in "aeiouy"]
_ENDINGS = ["", "", "n", "r", "s", "l", "ton", "ov", "son", "ez"]
_ROADS = ["Street", "Road", "Avenue", "Lane", "Drive", "Place", "Crescent", "Way"]
_FORMS = ["Inc", "Limited", "Company", "Corporation", "Group", "GmbH", "Association", "Holdings"]
_SERIES = [
    ["I", "II", "III", "IV", "V", "VI", "VII"],
    ["North", "South", "East", "West", "Central", "Upper", "Lower"],
    ["black", "white", "red", "blue", "silver", "green", "grey", "pink"],
    ["S", "M", "L", "XL", "XXL"],
    ["Junior", "Senior", "Women", "Men", "Youth"],
    list("ABCDEFGH"),
]
_UNITS = ["GB", "ml", "mm", "W", "kg", "inch", "pack", "mg"]


@dataclass(frozen=True)
class Vocabulary:
    given: list[str]
    surnames: list[str]
    towns: list[str]
    glosses: dict[str, list[list[str]]]
    aliases: dict[str, list[list[str]]]
    """Both by subject. Aliases are the names of one thing."""


@cache
def vocabulary(data: Path) -> Vocabulary:
    glosses, aliases = {}, {}
    for subject, lemmas, gloss in pl.read_parquet(data / "wordnet/docs.parquet")[:, 2:].rows():
        if subject.startswith("noun"):
            glosses.setdefault(subject, []).append(re.findall("[A-Za-z]+", gloss) or ["none"])
            aliases.setdefault(subject, []).append(lemmas.split("; "))
    people = [name.split() for names in aliases["noun.person"] for name in names[1:2]]
    people = [name for name in people if len(name) > 1 and all(map(str.istitle, name))]
    towns = [names[0] for names in aliases["noun.location"] if names[0].istitle()]
    large = [subject for subject in glosses if len(glosses[subject]) > 2000]
    return Vocabulary(
        [name[0] for name in people],
        [name[-1] for name in people],
        towns,
        {subject: glosses[subject] for subject in large},
        {subject: aliases[subject] for subject in large},
    )


@dataclass(frozen=True)
class Field:
    draw: Maker
    sort: str = "text"
    """How it is miswritten: text, name, label, code, number, date, place or vector."""
    step: Callable[[str], str] | None = None
    """From a value to that of a sibling, such as the next in a series."""


def spread(rng: random.Random, low: float, high: float) -> float:
    """A number that is uniform on a logarithmic scale."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))


class Fields:
    """Each public method makes a field of its sort, with habits of its own, for one table."""

    def __init__(self, rng: random.Random, words: Vocabulary, size: int) -> None:
        self.rng, self.size, self._words = rng, size, words
        self._subject = rng.choice(sorted(words.glosses))
        self._glosses = rng.sample(words.glosses[self._subject], int(spread(rng, 150, 2000)))

    def given(self) -> Field:
        """Siblings' names may be much alike, as Mario and Maria are."""
        name = self._pool(self._named(self._words.given), 15, 3000)
        n_tried = self.rng.choice([1, 1, 3, 10])

        def sibling(old: str) -> str:
            tried = [name() for _ in range(n_tried)]
            return max(tried, key=lambda new: (new != old) * SequenceMatcher(a=old, b=new).ratio())

        return Field(name, "name", sibling)

    def surname(self) -> Field:
        return Field(self._pool(self._named(self._words.surnames), 100, 20_000), "name")

    def initial(self) -> Field:
        return Field(lambda: self.rng.choice(self._words.given)[0], "label")

    def town(self) -> Field:
        return Field(self._pool(self._named(self._words.towns), 8, 5000))

    def proper(self) -> Field:
        """A name that few things share."""
        one, twice = self._named(self._words.surnames + self._words.towns), self.rng.random() / 2
        return Field(lambda: f"{one()} {one()}" if self.rng.random() < twice else one())

    def brand(self) -> Field:
        return Field(self._pool(self._invented, 3, 60), "label")

    def noun(self) -> Field:
        return Field(self._pool(lambda: self._word().title(), 2, 300))

    def word(self) -> Field:
        return Field(self._word)

    def form(self) -> Field:
        return Field(self._pool(lambda: self.rng.choice(_FORMS), 3, 12))

    def street(self) -> Field:
        name = self._pool(self._named(self._words.surnames), 10, 3000)
        return Field(lambda: f"{name()} {self.rng.choice(_ROADS)}")

    def title(self) -> Field:
        length = spread(self.rng, 2, 12)
        return Field(lambda: self._phrase(length * spread(self.rng, 0.5, 1.6)).capitalize())

    def prose(self) -> Field:
        length = spread(self.rng, 15, 110)
        return Field(lambda: self._phrase(length * spread(self.rng, 0.6, 1.5)).capitalize())

    def authors(self) -> Field:
        given, surname = self.given().draw, self.surname().draw
        one, most = self._pool(lambda: f"{given()} {surname()}", 100, 5000), self.rng.randint(1, 7)
        return Field(lambda: ", ".join(one() for _ in range(self.rng.randint(1, most))), "name")

    def alias(self) -> Field:
        """Real names of things, parted by |, of which a row gets one."""
        things = self._words.aliases[self._subject]
        start = self.rng.randrange(len(things))  # Neighbors in WordNet are of one genus or trade.
        walk = itertools.cycle(things[start:] + things[:start])
        return Field(lambda: "|".join(next(walk)))

    def series(self) -> Field:
        """What tells the members of a series apart: a part, a size, a colour or a number."""
        rng, unit = self.rng, self.rng.choice(["", " "]) + self.rng.choice(_UNITS)
        label = rng.choice(["", f"{self._word().title()} "])
        values = rng.choice(
            [
                [label + value for value in rng.choice(_SERIES)],
                [f"{2**power}{unit}" for power in range(1, rng.randint(5, 10))],
                [f"{label}{number}" for number in range(1, rng.randint(5, 40))],
                [self._word() for _ in range(rng.randint(5, 30))],
            ]
        )
        return Field(lambda: rng.choice(values), "label")

    def fixed(self) -> Field:
        """The same words throughout, as in a form."""
        words = self._phrase(self.rng.choice([1, 1, 2])).title()
        return Field(lambda: words)

    def count(self) -> Field:
        """Room 12, or Gate C."""
        rng, label = self.rng, self.rng.choice(["", *[f"{self._word().title()} "] * 3])
        start, size = rng.choice([1, 1, 1, 101]), int(spread(rng, 3, 60))
        values = rng.choice([*[range(start, start + size)] * 3, _SERIES[0], _SERIES[-1]])
        return Field(lambda: f"{label}{rng.choice(values)}")

    def sequel(self) -> Field:
        """Nothing for most, and for the rest a place in a series."""
        rng, label = self.rng, self.rng.choice(["", f"{self._word().title()} "])
        marks = [label + mark for mark in rng.choice([*_SERIES, _SERIES[0], "123456", "123456"])]
        values, bare = ["", *marks[rng.randrange(2) :]], rng.choice([0.5, 0.9])
        return Field(
            lambda: values[rng.random() > bare],
            step=lambda old: values[(values.index(old) + 1) % len(values)],
        )

    def category(self) -> Field:
        rng = self.rng
        coded = self._coded(rng.choice(["AA", "AAA", "A9", "999"]))
        return Field(self._pool(rng.choice([coded, self._word, self.title().draw]), 2, 60), "label")

    def source(self) -> Field:
        """Only its name. The table says which source wrote a row."""
        return Field(self._pool(self._invented, 1, 1), "label")

    def features(self) -> Field:
        """What can be said of a product. A seller says some of it."""
        word, count = self._pool(self._word, 30, 300), self.rng.randint(4, 20)
        return Field(lambda: " ".join(word() for _ in range(count)))

    def flag(self) -> Field:
        values = self.rng.choice([("m", "f"), ("yes", "no"), ("0", "1"), ("male", "female")])
        share = self.rng.choice([0.5, self.rng.random()])
        return Field(lambda: values[self.rng.random() < share], "label")

    def tags(self) -> Field:
        tag = self._pool(self._word, 8, 80)
        return Field(lambda: ", ".join(sorted({tag() for _ in range(self.rng.randint(1, 4))})))

    def model(self) -> Field:
        shape = self.rng.choice(["AA-999", "A9999", "AAA9999A", "999", "A99", "AA99-9999", "9999A"])
        return Field(self._coded(shape), "code", self._next_code)

    def serial(self) -> Field:
        shapes = ["9999999", "A999999", "N999AA", "999-99-9999", "AA99999999", "99999", "A9A9A9A9"]
        step = self.rng.choice([None, self._next_code])
        return Field(self._coded(self.rng.choice(shapes)), "code", step)

    def postcode(self) -> Field:
        coded = self._coded(self.rng.choice(["9999", "99999", "AA9 9AA"]))
        return Field(self._pool(coded, 20, 20_000), "code", self._moved_code)

    def district(self) -> Field:
        return Field(self._coded("99999"), "code", self._moved_code)

    def phone(self) -> Field:
        area, rest = self._pool(self._coded("999"), 1, 30), self._coded("999-9999")
        return Field(lambda: f"({area()}) {rest()}", "code")

    def url(self) -> Field:
        site, number = (
            self._pool(self._invented, 1, 3000),
            self._coded("9" * self.rng.randint(3, 7)),
        )
        part = self.rng.choice([self._word, self._pool(self._word, 1, 5)])
        return Field(
            lambda: f"https://{site().lower()}.org/{part()}/{number()}", step=self._next_code
        )

    def email(self) -> Field:
        """Its end. The table puts a name in front."""
        host, numbered = self._pool(self._invented, 1, 500), self.rng.random()

        def number() -> str:
            return str(self.rng.randint(1, 99)) * (self.rng.random() < numbered)

        return Field(lambda: f"{number()}@{host().lower()}.com")

    def small(self) -> Field:
        top = spread(self.rng, 3, 120)
        return Field(lambda: str(int(top * self.rng.random() ** 1.5)), "number", self._moved(3))

    def house(self) -> Field:
        top = int(spread(self.rng, 30, 3000))
        return Field(lambda: str(self.rng.randint(1, top)), "code", self._moved(6))

    def year(self) -> Field:
        span = int(spread(self.rng, 4, 90))
        return Field(lambda: str(2024 - self.rng.randrange(span)), "number", self._moved(2))

    def pages(self) -> Field:
        def drawn() -> str:
            first = int(spread(self.rng, 1, 2000))
            return f"{first}--{first + self.rng.randint(1, 25)}"

        return Field(drawn)

    def amount(self) -> Field:
        rng = self.rng
        centre, width, digits = rng.uniform(1, 9), spread(rng, 0.1, 2), rng.choice([0, 0, 1, 2])

        def drawn() -> str:
            return f"{rng.lognormvariate(centre, width):.{digits}f}"

        def near(old: str) -> str:
            return f"{float(old) * rng.lognormvariate(0, width / 5):.{digits}f}"

        return Field(rng.choice([drawn, drawn, self._pool(drawn, 5, 300)]), "number", near)

    def date(self) -> Field:
        rng, days = self.rng, int(spread(self.rng, 60, 60_000))
        gap = rng.choice([1, 7, 30, 365, None, None])

        def later(old: str) -> str:
            return str(dt.date.fromisoformat(old) + dt.timedelta(gap or rng.randint(1, 400)))

        return Field(
            lambda: str(dt.date(2024, 1, 1) - dt.timedelta(rng.randrange(days))), "date", later
        )

    def born(self) -> Field:
        days = self.rng.randint(3000, 35_000)
        return Field(
            lambda: str(dt.date(2020, 1, 1) - dt.timedelta(self.rng.randrange(days))), "date"
        )

    def time(self) -> Field:
        rng, day = self.rng, self.date().draw

        def clock() -> str:
            return f"{rng.randrange(24):02}:{rng.randrange(60):02}:{rng.randrange(60):02}"

        return Field(lambda: f"{day()} {clock()}", "date", lambda old: f"{old[:10]} {clock()}")

    def place(self) -> Field:
        rng, reach, near = self.rng, spread(self.rng, 0.05, 30), spread(self.rng, 0.002, 0.3)

        def around(centre: str, width: float) -> str:
            return ", ".join(
                f"{float(x) + rng.uniform(-width, width):.5f}" for x in centre.split(",")
            )

        return Field(lambda: around("40,20", reach), "place", lambda old: around(old, near))

    def vector(self) -> Field:
        rng, width, kinship = self.rng, self.rng.choice([16, 48]), spread(self.rng, 0.3, 1.5)

        def around(centre: str, scale: float) -> str:
            return str([round(float(x) + rng.gauss(0, scale), 3) for x in centre[1:-1].split(",")])

        zero = str([0] * width)
        topic = self._pool(lambda: around(zero, rng.random() * 2), 1, 30)
        return Field(lambda: around(topic(), 1), "vector", lambda old: around(old, kinship))

    def _pool(self, maker: Maker, fewest: int, most: int) -> Maker:
        """Values that recur, some of them more often than others."""
        size, skew = int(spread(self.rng, fewest, most + 1)), self.rng.choice([0, 0.6, 1, 1.2])
        odds = list(itertools.accumulate((rank + 2) ** -skew for rank in range(size)))
        value = cache(lambda rank: maker())
        return lambda: value(self.rng.choices(range(size), cum_weights=odds)[0])

    def _named(self, real: list[str]) -> Maker:
        invented = self.rng.choice([0.1, 0.5, 1])
        return lambda: self._invented() if self.rng.random() < invented else self.rng.choice(real)

    def _invented(self) -> str:
        syllables = self.rng.choices(_SYLLABLES, k=self.rng.choice([2, 2, 3, 3, 4]))
        return ("".join(syllables) + self.rng.choice(_ENDINGS)).title()

    def _word(self) -> str:
        return max(self.rng.choices(self.rng.choice(self._glosses), k=2), key=len)

    def _phrase(self, length: float) -> str:
        words: list[str] = []
        while len(words) < length:
            gloss = self.rng.choice(self._glosses)
            start = self.rng.randrange(len(gloss))
            words += gloss[start : start + self.rng.randint(1, 3)]
        return " ".join(words[: math.ceil(length)])

    def _coded(self, shape: str) -> Maker:
        keys = {"A": string.ascii_uppercase, "9": string.digits}
        return lambda: "".join(self.rng.choice(keys.get(mark, mark)) for mark in shape)

    def _next_code(self, old: str) -> str:
        if self.rng.random() < 0.2:
            return old[
                : len(old) - (old[-1].isalpha() or self.rng.random() < 0.3)
            ] + self.rng.choice("KPSTX")
        return self._moved_code(old)

    def _moved_code(self, old: str) -> str:
        def later(found: re.Match) -> str:
            return str(int(found[0]) + self.rng.choice([1, 1, 2, 10, 37, 100])).zfill(len(found[0]))

        return re.sub(r"\d+(?=\D*$)", later, old)

    def _moved(self, most: int) -> Callable[[str], str]:
        return lambda old: str(int(old) + self.rng.randint(1, most))
