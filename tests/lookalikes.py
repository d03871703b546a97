"""Made-up tables in which different things look alike. None is made as the judge's training is.

Each function gives a list of things, and the columns in which a copy may have a slip.
"""

import datetime as dt
import random
from collections import Counter

import polars as pl

from tests.duplicated import persons

_SOUNDS = [c + v for c in "bcdfghlmnprstv" for v in ("a", "e", "i", "o", "u", "an", "or")]
_GIVEN = [
    "Ada", "Boris", "Carla", "Dmitri", "Esme", "Farid", "Greta", "Hugo", "Ines", "Jonas", "Keiko",
    "Lars", "Mona", "Nils", "Olga", "Pablo", "Quinn", "Rita", "Sven", "Tara", "Umar", "Vera",
    "Wanda", "Xavier", "Yara", "Zeno",
]  # fmt: skip


def word(rng, size=3):
    return "".join(rng.choices(_SOUNDS, k=size)).title()


def slipped(rng, text):
    """With one letter dropped or doubled, though never a word's first."""
    at = rng.choice([at for at in range(1, len(text)) if text[at - 1 : at + 1].isalpha()])
    return text[:at] + text[at] * rng.choice([0, 2]) + text[at + 1 :]


def households(rng):
    homes = persons(180, 1).drop("first", "born").to_dicts()
    rows = [
        {"first": name} | home for home in homes for name in rng.sample(_GIVEN, rng.randint(1, 5))
    ]
    return rows, ["first", "last", "street"]


def twins(rng):
    rows = persons(500, 2).drop("phone").to_dicts()
    rows = [
        row | {"first": name}
        for n, row in enumerate(rows)
        for name in rng.sample(_GIVEN, 1 + (n < 50))
    ]
    return [row | {"card": f"C{rng.randrange(10**6, 10**7)}"} for row in rows], ["first", "last"]


def offices(rng):
    blocks = persons(90, 3).select("street", "city").to_dicts()
    rows = [
        block | {"street": f"{block['street']}, Suite {suite}"}
        for block in blocks
        for suite in rng.sample(range(100, 140), 5)
    ]
    return rows, ["street"]


def volumes(rng):
    rows = []
    for number in range(400):
        title = " ".join(word(rng, rng.randint(2, 3)) for _ in range(5))
        book = {"author": f"{rng.choice(_GIVEN)} {word(rng)}", "year": str(rng.randint(1950, 2020))}
        for volume in [", Volume 1", ", Volume 2"] if number < 50 else [""]:
            rows.append({"title": title + volume, "pages": str(rng.randint(90, 900))} | book)
    return rows, ["title", "author"]


def wages(rng):
    rows = []
    for number in range(330):
        wage = {
            "worker": f"{rng.choice(_GIVEN)} {word(rng)}",
            "gross": f"{rng.uniform(200, 900):.2f}",
        }
        start = dt.date(2022, 1, 3) + dt.timedelta(rng.randrange(200))
        rows += [
            wage | {"paid": str(start + dt.timedelta(14 * k))}
            for k in range(6 if number < 40 else 1)
        ]
    return rows, []


def lorries(rng):
    makes = [word(rng, 2) for _ in range(6)]
    models = [
        {"make": rng.choice(makes), "model": f"{word(rng, 1).upper()}-{rng.randint(100, 999)}",
         "axles": str(rng.randint(2, 5)), "load": str(rng.randrange(3000, 40_000, 500))}
        for _ in range(25)
    ]  # fmt: skip
    plates = rng.sample(range(10**5, 10**6), 700)
    rows = [
        {"plate": f"KL{plate}", "built": str(rng.randint(2012, 2018))} | rng.choice(models)
        for plate in plates
    ]
    return rows, ["make"]


def schools(rng):
    rows = []
    for number in range(100):
        if number % 10 == 0:
            county = {"county": word(rng), "authority": f"{word(rng)} Education Board"}
        ward = {
            "ward": word(rng),
            "ward_code": f"W{rng.randrange(10**5, 10**6)}",
            "post_town": word(rng),
        }
        rows += [{"school": f"{word(rng, 4)} School"} | ward | county for _ in range(5)]
    return rows, ["school"]


def letters(rng):
    words = [word(rng).lower() for _ in range(2500)]
    notices = [" ".join(rng.choices(words, k=110)) for _ in range(6)]
    texts = [" ".join(rng.choices(words, k=25)) + " " + notice for notice in notices * 7]
    texts += [" ".join(rng.choices(words, k=60)) for _ in range(150)]
    return [{"body": text} for text in texts], ["body"]


def rooms(rng):
    hotels = [(word(rng), f"{rng.choice(_GIVEN)}ton") for _ in range(90)]
    rows = [
        {"room": f"Room {number}, {hotel} Hotel", "town": town}
        for hotel, town in hotels
        for number in rng.sample(range(101, 130), 6)
    ]
    return rows, ["room"]


def episodes(rng):
    shows = [(f"{word(rng)} {word(rng, 2)}", rng.randint(1990, 2015)) for _ in range(50)]
    rows = [
        {"title": f"{show} Season {season} Episode {number}", "year": str(year + season)}
        for show, year in shows
        for season in (1, 2)
        for number in range(1, 7)
    ]
    return rows, ["title"]


def courses(rng):
    rows = []
    for number in range(400):
        subject, teacher = f"{word(rng, 4)} {word(rng)}", f"{rng.choice(_GIVEN)} {word(rng)}"
        levels = ["I", "II", "III"] if number < 80 else [""]
        rows += [{"teacher": teacher, "course": f"{subject} {level}"} for level in levels]
    return rows, ["teacher"]


SORTS = [
    households, twins, offices, volumes, wages, lorries, schools, letters, rooms, episodes, courses,
]  # fmt: skip


def table_of(sort, share_copied=0.12, seed=0):
    """The table with a column `id`, and by row the number of its thing."""
    rng = random.Random(seed)
    things, slipping = sort(rng)
    rows = list(enumerate(things))
    for number, row in rng.sample(rows, int(share_copied * len(rows))):
        slips = {name: slipped(rng, row[name]) for name in rng.sample(slipping, len(slipping) > 0)}
        rows.append((number, row | slips))
    rng.shuffle(rows)
    return pl.DataFrame([row for _, row in rows]).with_row_index("id"), [
        number for number, _ in rows
    ]


def scores(found, who):
    """Precision and recall over pairs, by plain counting."""
    clusters = found.records["cluster"].to_list()

    def n_pairs(*labels):
        return sum(n * (n - 1) // 2 for n in Counter(zip(*labels, strict=True)).values())

    right = n_pairs(clusters, who)
    return right / max(n_pairs(clusters), 1), right / max(n_pairs(who), 1)
