"""Values come back as they were given."""

import datetime as dt

import polars as pl
import pytest

from hashweave import Collection, HashweaveError
from hashweave.collection import CollectionWarning
from tests.duplicated import persons

NAMES = persons(300)["last"].to_list()
DAYS = [dt.date(1940, 1, 1) + dt.timedelta(79 * n) for n in range(300)]


def built(**columns):
    return Collection.build(":memory:", {"id": range(300), "name": NAMES, **columns})


def on(shop, day):
    return set(shop.search("x", 1000, where=f"born = '{day}'")["id"])


@pytest.mark.parametrize("first", [20_000_001, 2**60 + 1, 3])
def test_lists_of_integers(first):
    lists = [[7, 8]] * 250 + [[first + 2 * n, -first] for n in range(50)]
    shop = built(orders=lists)
    assert repr([shop.get(n)["orders"] for n in range(300)]) == repr(lists)
    hits = shop.search(NAMES[299], 1, where="id = '299'")
    assert repr(hits["orders"].to_list()) == repr(lists[-1:])


def test_vectors_of_small_integers_take_fractions_but_round_nothing():
    shop = built(pixels=[[n % 7, n % 5, 1] for n in range(300)])
    with pytest.raises(HashweaveError, match="would round a whole number"):
        shop.upsert([{"id": "x", "pixels": [20_000_001, 0, 0]}])
    shop.upsert([{"id": "x", "pixels": [0.5, 0, 0]}])
    assert shop.get("x")["pixels"] == [0.5, 0, 0]


@pytest.mark.parametrize("odd", ["02134", "+441234567890", "12E3"])
def test_a_rare_code_among_numbers(odd):
    numbers = [str(n * 331 + 7) for n in range(300)]
    assert built(amount=[odd, *numbers[1:]]).get(0)["amount"] == odd
    shop = built(amount=numbers)
    shop.upsert([{"id": "x", "amount": odd}])
    assert shop.get("x")["amount"] == odd
    assert shop.search("x", 10, where="amount < 400").height == 2


@pytest.mark.parametrize(("form", "day"), [("%d/%m/%Y", "1931-04-03"), ("%m/%d/%Y", "1931-03-04")])
def test_a_slip_does_not_flip_a_batch(form, day):
    shop = built(born=[one.strftime(form) for one in DAYS])
    slip = "01/13/1933" if form.startswith("%d") else "13/01/1933"
    with pytest.warns(CollectionWarning, match=f"is read as {day}"):
        shop.upsert([{"id": "a", "born": "03/04/1931"}, {"id": "b", "born": slip}])
    assert on(shop, day) == {"a"}
    assert shop.search("03/04/1931", 1)["id"][0] == "a"


def test_a_table_that_plainly_has_the_other_order_is_read_in_it():
    shop = built(born=[day.strftime("%d/%m/%Y") for day in DAYS])
    dates = ["03/04/1931", *(f"01/{day}/1933" for day in range(13, 20))]
    with pytest.warns(CollectionWarning, match="is read as 1931-03-04"):
        shop.upsert({"id": list("abcdefgh"), "born": dates})
    assert on(shop, "1931-03-04") == {"a"}


@pytest.mark.parametrize(
    ("years", "odd"),
    [(range(1940, 2005), 1930), (range(1912, 1975), 1983), (range(2024, 2036), 2041)],
)
def test_a_year_of_two_digits_falls_among_the_others(years, odd):
    days = [day.replace(years[n % len(years)], day=n % 28 + 1) for n, day in enumerate(DAYS)]
    shop = built(born=[day.strftime("%d/%m/%y") for day in days])
    shop.upsert([{"id": "a", "born": f"23/04/{odd % 100:02}"}])
    assert on(shop, f"{odd}-04-23") == {"a"}
    assert all(str(n) in on(shop, days[n]) for n in range(0, 70, 6))


def test_the_columns_of_partition_folders(tmp_path):
    parts = tmp_path / "run=3" / "parts"
    for n, state in enumerate(["New%20York", "__HIVE_DEFAULT_PARTITION__"]):
        (folder := parts / f"state={state}" / "zip=02134").mkdir(parents=True)
        (folder / "part.csv").write_text(f"name,size\n{NAMES[n]},1\n,\n{NAMES[n + 2]},2\n")
    shop = Collection.build(tmp_path / "c.hw", parts)
    assert shop.get(3) == {
        "id": "3",
        "name": NAMES[2],
        "size": 2,
        "state": "New York",
        "zip": "02134",
    }
    assert (shop.get(4)["name"], shop.get(4)["state"]) == (NAMES[1], None)


def test_990_columns_of_which_many_are_dates_as_numbers():
    numbers = {f"n{j}": [j + n for n in range(12)] for j in range(950)}
    dates = {f"d{j}": [19510301 + 10_100 * (n % 9) for n in range(12)] for j in range(39)}
    table = pl.DataFrame({"name": NAMES[:12], **numbers, **dates})
    with pytest.warns(CollectionWarning, match="for numbers, and not dates"):
        shop = Collection.build(":memory:", table, sources=["name"])
    assert shop.get(2) == {"id": "2"} | table.row(1, named=True)
