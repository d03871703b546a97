"""Invented people, for the tests of names, dates, codes and places."""

import datetime as dt

import numpy as np

GIVEN = """Ada Boris Carmen Dario Edith Farid Greta Hugo Ines Jonas Katya Lionel Mirela Nestor Olga
Pavel Quentin Renata Samir Tilda Ulrich Vera Wendell Ximena Yusuf Zelda Anton Bianca Cedric Dagny"""
FAMILY = [
    start + end
    for start in ("Alder", "Brock", "Corn", "Dray", "Elm", "Fenn", "Gar", "Hask", "Ingle", "Lock")
    for end in ("bury", "cott", "den", "gate", "ham", "man", "ridge", "stead", "wick", "worth")
]
TOWNS = ["Arden", "Belmont", "Corby", "Dunmore", "Easton", "Foxhill", "Glenroe", "Hadley"]


def people(n_rows, columns, seed=0):
    rng, rows = np.random.default_rng(seed), []
    for number in range(n_rows):
        given, family = str(rng.choice(GIVEN.split())), str(rng.choice(FAMILY))
        row = {
            "given": given,
            "family": family,
            "name": f"{given} {family}",
            "town": str(rng.choice(TOWNS)),
            "born": dt.date(1940, 1, 1) + dt.timedelta(int(rng.integers(22_000))),
            "phone": f"07{rng.integers(10**9):09}",
            "postcode": f"{rng.choice(['BS', 'LE', 'NW'])}{rng.integers(1, 30)} "
            f"{rng.integers(10)}{rng.choice(['AB', 'DX', 'QT'])}",
            "email": f"{given}.{family}{rng.integers(100)}@example.org".lower(),
        }
        rows.append({"id": f"p{number}"} | {name: row[name] for name in columns.split()})
    return rows


def named(*names):
    return [{"id": name, "name": name} for name in names]


def clear_winner(collection, query):
    """The id of the first hit, unless it is tied with the second."""
    ids, scores = collection.search(query, k=2)["id", "score"]
    return ids[0] if scores[0] > scores[1] + 1e-3 else None
