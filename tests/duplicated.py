"""Made-up people, some of them more than once, with slips and gaps."""

import numpy as np
import polars as pl

_SYLLABLES = [c + v for c in "bdfgklmnprstvz" for v in ("a", "e", "i", "o", "u", "ar", "en")]


def persons(count, seed=0):
    rng = np.random.default_rng(seed)

    def words(size):
        made = ["".join(rng.choice(_SYLLABLES, 3)).title() for _ in range(size)]
        return rng.choice(made, count)

    return pl.DataFrame(
        {
            "first": words(count // 3 + 1),
            "last": words(count),
            "born": (np.datetime64("1940-01-01") + rng.integers(25_000, size=count)).astype(str),
            "street": [f"{rng.integers(1, 200)} {word} Road" for word in words(count)],
            "city": rng.choice(["London", "Leeds", "York", "Bath", "Derby"], count),
            "phone": [f"0{number}" for number in rng.integers(10**8, 10**9, count)],
        }
    )


def mistyped(frame, seed=0):
    rng, columns = np.random.default_rng(seed), []
    for column in frame:
        fate = pl.Series(rng.random(len(column)))
        slip = column.str.head(-1) + ("1" if column.name in ("born", "phone") else "x")
        columns.append(slip.zip_with(fate < 0.12, column).scatter((fate > 0.92).arg_true(), None))
    return pl.DataFrame(columns)


def duplicated(count=300, copies=200, seed=0):
    """The table, with ids from 100, and each row's person."""
    rng = np.random.default_rng(seed)
    who = rng.permutation(np.r_[:count, rng.integers(count, size=copies)])
    frame = mistyped(persons(count, seed)[who], seed)
    return frame.insert_column(0, pl.Series("id", range(100, 100 + len(who)))), who


def truth_of(frame, who):
    return pl.DataFrame({"id": frame["id"], "cluster": who})
