"""Names, dates, telephone numbers and places, as people write them."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from hashweave import Collection
from hashweave.collection import CollectionWarning
from tests.people import clear_winner, named, people


def made(rows, **options):
    return Collection.build(":memory:", rows, **options)


def kinds(collection):
    return {column["name"]: column["kind"] for column in collection.info()["columns"]}


def grouped(collection):
    return [set(group["id"]) for _, group in collection.duplicates().group_by("group")]


@pytest.fixture(scope="module")
def register():
    rows = people(600, "name born phone postcode")
    return rows, made(rows)


@pytest.mark.parametrize(
    ("date", "phone", "postcode"),
    [
        ("{:%d/%m/%Y}", "{0} {1} {2}", str.lower),
        ("{:%m-%d-%Y}", "({0}) {1}-{2}", lambda code: code.replace(" ", "")),
        ("{:%Y%m%d}", "+44 {3} {1}{2}", lambda code: code.replace(" ", "-")),
        ("{:%B %d, %Y}", "0044 (0){3}.{1}.{2}", str.title),
    ],
)
def test_respelling_changes_no_match(register, date, phone, postcode):
    rows, collection = register
    respelt = [
        row
        | {
            "born": date.format(row["born"]),
            "phone": phone.format((p := row["phone"])[:5], p[5:8], p[8:], p[1:5]),
            "postcode": postcode(row["postcode"]),
        }
        for row in rows[:150]
    ]
    assert_frame_equal(collection.match(respelt, k=3), collection.match(rows[:150], k=3))


def test_a_number_or_a_date_alone_finds_its_owner(register):
    rows, collection = register
    phone, born = rows[7]["phone"], rows[7]["born"]
    for query in (phone, f"{phone[:3]} {phone[3:7]} {phone[7:]}", f"{born:%d %B %Y}"):
        assert clear_winner(collection, query) == "p7"


def test_near_dates_and_slips_are_more_alike_than_other_dates(register):
    others = {"next day": "1961-05-18", "slip": "1981-05-17", "swap": "1961-17-05"}
    others |= {"next month": "1961-06-20", "far": "1993-11-02"}
    collection = made([*register[0], *({"id": id, "born": day} for id, day in others.items())])
    score = dict(collection.search({"born": "1961-05-17"}, 605)["id", "score"].rows())
    far = score.pop("far")
    assert far < 0.1 < min(score[id] for id in others.keys() - {"far"})
    assert score["next day"] > score["next month"]


@pytest.mark.parametrize("spell", [lambda day: int(f"{day:%Y%m%d}"), pd.Timestamp, str])
def test_namesakes_born_years_apart_are_two_people(spell):
    twins = [
        {"id": str(year), "name": "Una Thistle", "born": dt.date(year, 8, 9)}
        for year in (1950, 1990)
    ]
    frame = pd.DataFrame(people(300, "name born") + twins)
    collection = made(frame.assign(born=frame["born"].map(spell)))
    assert kinds(collection)["born"] == "date"
    assert {"1950", "1990"} not in grouped(collection)
    where = "born between '1990-08-09' and '1990-08-09'"
    assert collection.search("Una", where=where)["id"].to_list() == ["1990"]


def test_dates_filter_as_dates_and_come_back_as_typed():
    days = ["31/01/2024", "01/02/2024", "12/11/2023", "5/3/2024"]
    collection = made({"name": ["oak desk"] * 4, "sold": days})
    hits = collection.search("desk", where="sold >= 2024-02-01").sort("id")
    assert hits["sold"].to_list() == ["01/02/2024", "5/3/2024"]


def test_a_doubtful_order_of_day_and_month_is_reported():
    with pytest.warns(CollectionWarning, match="01/02/2024.* two ways"):
        made({"name": ["oak desk", "tin lamp"], "sold": ["01/02/2024", "03/04/2024"]})


def test_a_date_in_three_columns():
    rows = [
        {"id": row["id"], "name": row["name"], "dd": day.day, "mm": day.month, "yyyy": day.year}
        for row in people(300, "name born")
        for day in [row["born"]]
    ]
    collection = made(rows)
    assert [source["kind"] for source in collection.info()["sources"]] == ["short text", "date"]
    assert clear_winner(collection, {key: rows[9][key] for key in ("dd", "mm", "yyyy")}) == "p9"


@pytest.mark.parametrize("names", [("lat", "lng"), ("Breite", "Länge"), ("a", "b")])
def test_places_are_alike_by_distance(names):
    rng = np.random.default_rng(0)
    spots = np.c_[rng.uniform(50, 70, 300), (rng.uniform(160, 200, 300) + 180) % 360 - 180].round(5)
    collection = made(dict(zip(names, spots.T, strict=True)))
    assert set(kinds(collection).values()) == {"place"}
    # Across the date line, where a degree of longitude is half as long as one of latitude.
    collection.upsert(
        [dict(zip(names, spot, strict=True)) for spot in [(60, -179.9), (60.4, 179.9)]]
    )
    hits = collection.search(dict(zip(names, (60, 179.9), strict=True)), k=302)["id"].to_list()
    assert hits.index("301") < hits.index("302") < 5


def test_names_meet_across_swapped_and_joined_columns():
    rows = people(900, "given family")
    collection, some = made(rows), rows[:100]
    for queries in (
        [{"given": row["family"], "family": row["given"]} for row in some],
        [{"family": f"{row['family']}, {row['given']}"} for row in some],
    ):
        found = collection.match(queries)["given", "family"].rows()
        assert found == [(row["given"], row["family"]) for row in some]


@pytest.mark.parametrize(
    ("query", "stored"),
    [
        ("R. Okonkwo", "Rita Okonkwo"),
        ("Okonkwo, B", "Bruno Okonkwo"),
        ("Yuriy Sokolov", "Юрий Соколов"),
        ("Giorgos Papadakis", "Γιώργος Παπαδάκης"),
        ("Mahmoud Khalil", "محمود خليل"),
        ("Kim Minsu", "김민수"),
    ],
)
def test_initials_and_other_scripts(query, stored):
    family = named("Rita Okonkwo", "Bruno Okonkwo", "Al Okonkwo", stored)
    rows = {row["id"]: row for row in people(400, "name") + family}
    assert clear_winner(made(rows.values()), query) == stored


def test_sizes_and_languages_are_not_duplicates():
    names = [
        "rope 7.5 m",
        "rope 75 m",
        "nail 3/4 in",
        "nail 34 in",
        "C tutor",
        "C++ tutor",
        "C# tutor",
    ]
    collection = made(people(400, "name") + named(*names))
    assert [clear_winner(collection, name) for name in names] == names
    assert not any(group & set(names) for group in grouped(collection))


@pytest.mark.parametrize("query", ["carburettors", "carbur", "carbruettor"])
def test_a_word_in_long_text_survives_a_plural_a_cut_and_a_typo(query):
    rng, words = np.random.default_rng(0), ["engine", "oil", "was", "the", "leak", "new", "seal"]
    texts = [" ".join(rng.choice(words, 70)) for _ in range(200)]
    texts[41] += " carburettor"
    assert clear_winner(made({"report": texts}), query) == "42"


@pytest.mark.parametrize("mark", ["None", "unknown", "#N/A", "\\N", "<NA>", "keine Angabe"])
def test_placeholders_count_as_missing(mark):
    def blanked(value):
        rows = people(300, "name town phone email")
        return [
            row | dict.fromkeys(["phone", "email"], value) if n % 8 else row
            for n, row in enumerate(rows)
        ]

    found, plain = (made(rows).match(rows, k=3) for rows in (blanked(mark), blanked(None)))
    assert_frame_equal(found["id", "score"], plain["id", "score"])


def test_what_looks_like_a_placeholder_may_be_a_value():
    rows = people(300, "given family")
    rows = [row | {"land": ["DE", "NA", "KE", "PE"][n % 4]} for n, row in enumerate(rows)]
    collection = made([*rows, {"id": "x", "given": "Nan", "family": "Null"}])
    assert set(collection.search({"land": "NA"})["land"]) == {"NA"}
    assert clear_winner(collection, {"family": "Null"}) == "x"
    assert clear_winner(collection, {"given": "Nan"}) == "x"


def test_columns_may_be_named_by_numbers():
    frame = pd.DataFrame([(row["name"], row["town"], "x") for row in people(50, "name town")])
    collection = made(frame, ignore=[2], weights={1: 0.5}, kinds={0: "long text"})
    assert kinds(collection) == {"0": "long text", "1": "category", "2": "ignored"}


@pytest.mark.parametrize("series", [pd.Series, pl.Series])
def test_a_series_is_a_table(series):
    collection = made(series(["oak desk", "tin lamp"]))
    assert collection.match(series(["tin lamps"]))["id"].to_list() == ["2"]


def test_python_is_told_what_was_left_out():
    with pytest.warns(CollectionWarning, match=r"'line' \(numbers the rows\)"):
        made([row | {"line": n} for n, row in enumerate(people(50, "name"))])
