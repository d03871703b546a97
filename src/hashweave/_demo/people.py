"""Made-up customers, entered more than once and never in quite the same way."""

import random
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any, NamedTuple

import polars as pl

from hashweave.collection import dedupe

_GIVEN = """Robert/Bob William/Bill Elizabeth/Liz Margaret/Peggy Katherine/Kate James/Jim Ruth Amara
Michael/Mike Jennifer/Jenny Thomas/Tom Susan/Sue José Zoë Priya Wei Ingrid Omar Fatima Kenji Lucía
Daniel/Dan Patricia/Pat Anthony/Tony Noor Tariq Helga Mateo Chloé Ivan Grace Samuel/Sam Yusuf"""
_STEMS = "Hal Ash Brad Whit Pem Thorn Lang Kirk Mor Dal Win Har Cald Red Sel Nor Ken Bram Fair Gar"
_ENDS = "ford ley ton wood berg well by field ner stein croft more"
_STREETS = "Mill Quillan Orchard Harbor Juniper Station Larch Foundry Meadow Alder Canal Summit"
_WAYS = {"Street": "St", "Road": "Rd", "Avenue": "Ave", "Lane": "Ln"}
_TOWNS = "Marrow Bay,Eastwick,Pine Hollow,Dunmere,Port Selden,Kessock,Alder Falls,Westerly Park"
_N_PEOPLE, _N_ORDERS = 400, 60


class _Person(NamedTuple):
    given: list[str]
    surname: str
    born: date
    house: str
    way: str
    town: str
    phone: str


def tables() -> dict[str, pl.DataFrame]:
    """The customers, which of them are one person, and orders from some of them and from others."""
    rng = random.Random(0)
    people = [_person(rng) for _ in range(_N_PEOPLE + _N_ORDERS // 4)]
    owners = [*range(_N_PEOPLE), *rng.choices(range(_N_PEOPLE // 3), k=_N_PEOPLE // 2)]
    rng.shuffle(owners)
    rows = [{"id": id} | _entry(people[owner], rng) for id, owner in enumerate(owners, 1)]
    orders = [
        {"order_id": f"A{number}", "first": one.given[-1], "last": one.surname, "tel": one.phone}
        for number, one in enumerate(rng.sample(people[-_N_ORDERS:], _N_ORDERS), 1)
    ]
    return {
        "customers": pl.DataFrame(rows),
        "truth": pl.DataFrame({"id": range(1, len(owners) + 1), "cluster": owners}),
        "orders": pl.DataFrame(orders),
    }


def exports() -> dict[str, pl.DataFrame]:
    """Three systems' lists of partly the same people, each with its own ids and columns."""
    rng = random.Random(1)
    people = [_person(rng) for _ in range(_N_PEOPLE)]
    crm, shop, post = list[dict[str, Any]](), list[dict[str, Any]](), list[dict[str, Any]]()

    def email(one: _Person) -> str:
        own = f"{one.given[-1][0]}{one.surname}{one.born.year % 100}@example.org".lower()
        return "unknown@example.com" if rng.random() < 0.05 else own

    def updated(year: int) -> date:
        return date(year, 1, 1) + timedelta(rng.randrange(700))

    for one in [*people[:300], *rng.choices(people[:300], k=40)]:
        crm.append(_entry(one, rng) | {"email": email(one), "updated": updated(2021)})
    for one in rng.sample(people[100:], 200):
        name = {"first": one.given[-1], "last": _typed(one.surname, rng)}
        shop.append(name | {"tel": one.phone, "mail": email(one), "updated": str(updated(2022))})
    for one in rng.sample(people, 150):
        home = _person(rng) if rng.random() < 0.1 else one
        post.append(
            {
                "addressee": f"{one.surname}, {one.given[0]}".upper(),
                "birthday": f"{one.born:%d/%m/%Y}",
            }
            | {"address": f"{home.house} {home.way}", "city": home.town}
            | {"updated": f"{updated(2023):%d/%m/%Y}"}
        )
    tables = {"crm": crm, "shop": shop, "post": post}
    return {name: pl.DataFrame(rows).with_row_index("id", 1) for name, rows in tables.items()}


def scenes() -> Iterator[tuple[str, pl.DataFrame | str]]:
    found = dedupe(tables()["customers"], id="id")
    repeated = found.records.filter(pl.len().over("cluster") > 1).sort("cluster", "id")
    yield (
        "$ hashweave dedupe customers.csv\nSome of its rows, by cluster:",
        repeated.head(7).drop("town"),
    )
    yield "And its summary:", str(found)


def _person(rng: random.Random) -> _Person:
    return _Person(
        rng.choice(_GIVEN.split()).split("/"),
        rng.choice(_STEMS.split()) + rng.choice(_ENDS.split()),
        date(1945, 1, 1) + timedelta(rng.randrange(22_000)),
        f"{rng.randrange(1, 400)} {rng.choice(_STREETS.split())}",
        rng.choice(list(_WAYS)),
        rng.choice(_TOWNS.split(",")),
        # Numbers from 555-0100 to 555-0199 are given to nobody.
        f"{rng.randrange(201, 990)}55501{rng.randrange(100):02}",
    )


def _entry(person: _Person, rng: random.Random) -> dict[str, str | None]:
    given = person.given[0][0] + "." if rng.random() < 0.1 else rng.choice(person.given)
    name = rng.choices(["{0} {1}", "{1}, {0}"], [6, 1])[0].format(
        given, _typed(person.surname, rng)
    )
    area, line = person.phone[:3], person.phone[6:]
    phone = rng.choice(["({}) 555-{}", "{}-555-{}", "+1 {} 555 {}"]).format(area, line)
    values = {
        "born": person.born.strftime(rng.choice(["%Y-%m-%d", "%Y-%m-%d", "%d %b %Y"])),
        "street": f"{_typed(person.house, rng)} {rng.choice([person.way, _WAYS[person.way]])}",
        "town": person.town,
        "phone": phone,
    }
    gaps = {name: rng.choice([None, "n/a"]) for name in values if rng.random() < 0.15}
    return {"name": name.upper() if rng.random() < 0.1 else name, **values, **gaps}


def _typed(text: str, rng: random.Random) -> str:
    """Now and then with two of its last letters swapped."""
    at = len(text) - rng.randrange(2, 4)
    return text[:at] + text[at + 1] + text[at] + text[at + 2 :] if rng.random() < 0.15 else text
