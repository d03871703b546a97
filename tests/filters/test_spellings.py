import operator
import random
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date, datetime

import polars as pl
import pytest

from hashweave.collection import Collection
from hashweave.collection.storage import sandbox
from hashweave.errors import InputError
from hashweave.filters import Filter
from hashweave.tables.schema import Column, Schema

TABLE = {
    "id": ["007", "7", "8", "9"],
    "name": ["bada O'Neil", "bada 5*", "bada 5 star", "bada 100%"],
    "price": ["$119.00", "$150.50", "$1,200.00", None],
    "euros": ["1.200,50 €", "19,99 €", "5,00 €", None],
    "off": ["15%", "5%", "50%", None],
    "qty": [1, 2, 7, None],
    "zip": ["02134", "2134", "10001", "90210"],
    "size": ["1.10", "1.1", "$200", "large"],
    "active": [True, False, True, None],
    "ok": ["yes", "no", "Yes", "n/a"],
    "city": ["München", "MU\u0308NCHEN", "ΟΔΟΣ", "Straße"],
    "brand": ["a", "b", "c", None],
    "day": [date(2024, 1, 1), date(2024, 1, 31), date(2024, 2, 1), None],
    "at": [datetime(2024, 1, 31), datetime(2024, 1, 31, 10), datetime(2024, 2, 1, 5), None],
    "sent": ["2024-01-31T09:00:00Z", "2024-01-31T23:30:00-05:00", "2024-02-01T01:00Z", "never"],
    "due": ["13/01/2024", "Jan 31, 2024", "2024/2/1", "unknown"],
    "paid": ["13/01/2024", "31/01/2024", "01/02/2024", None],
    "tags": [["x", "y"], ["x"], ["z"], None],
    "unit price": [1.5, 2.0, 3.0, 4.0],
}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    with Collection.build(tmp_path_factory.mktemp("table") / "t.hw", pl.DataFrame(TABLE)) as built:
        yield built


def passing(shop, where):
    return set(shop.search({"name": "bada"}, k=5000, where=where)["id"])


def cases(text):
    return [tuple(map(str.strip, line.split("→"))) for line in text.strip().splitlines()]


MEANT = """
100 < price < 200 → 007 7
200 > price >= 150.5 > qty → 7
price > 200 = false → 007 7
zip = 02134 → 007
zip = 2134 → 7
zip in (02134, 10001) → 007 8
zip like 021% → 007
substr(zip, 1, 2) = 02 → 007
id = 007 → 007
id = 7 → 7
id > 3 + 4 → 8 9
case zip when 02134 then 1 else 0 end → 007
(zip, qty) = (02134, '1') → 007
size = 200 → 8
size > 100 → 8
size = 1.1 → 7
active = 'true' → 007 8
active in ('No') → 7
active = 'y' → 007 8
active like 'true' → 007 8
ok = true → 007 8
not ok → 7
ok is not true → 7 9
ok = 'yes' → 007
day > 2024-01-31 → 8
day between 2024-01-01 and 2024-01-31 → 007 7
day in (2024-01-01, '2024-2-1') → 007 8
day >= 31/01/2024 → 7 8
day > date '2024-01-30' → 7 8
day > 'Jan 30, 2024' → 7 8
day = '2024-01-31 00:00:00' → 7
day = date('31.01.2024') → 7
strftime('%m', day) = 1 → 007 7
at <= '2024-01-31' → 007
at > 2024-01-31T09:00 → 7 8
at > '2024-01-31 4:30 pm' → 8
date(at) = 2024-01-31 → 007 7
sent < '2024-01-31 12:00' → 007
sent > '2024-02-01T02:00Z' → 7
sent >= 2024-02-01 → 8
sent < datetime('2024-01-31 12:00') → 007
due > 2024-01-20 → 7 8
due != '2024-01-31' → 007 8 9
date(due) = day → 7 8
paid = '01/02/2024' → 8
paid = 2024-01-31 → 7
paid > 2024-01-20 → 7 8
paid = 2024-02-01 → 8
strftime('%m', paid) = '02' → 8
city like 'münchen' → 007 7
city ilike '%Ü_CH%' → 007 7
city not like 'οδος' → 007 7 9
city like 'STRAß_' → 9
city like upper('%ü%') → 007 7
lower(city) = 'οδος' → 8
upper(city) = 'STRASSE' → 9
city = 'MÜNCHEN' collate nocase → 007 7
city in ('münchen', 'x') collate nocase → 007 7
name like '%100!%' escape '!' → 9
name like 'bada 5*%' → 7
price < 1,000 → 007 7
price < $200 → 007 7
price < '1,000' → 007 7
price = '119' → 007
price between $120 and $1,200.00 → 7 8
price * 2 < '$300' → 007
(price < 1_000) → 007 7
qty in (1,200) → 007
iif(qty<2,100,200) = 100 → 007
euros < 20 € → 7 8
off >= 15% → 007 8
price / 2 = 59.5 → 007
price % 1 = 0 → 007 8
qty / 2 > 2 → 8
qty > 3 / 2 and qty < 5 / 2 → 7
cast(qty / 2 as integer) = 3 → 8
1.0 * qty / 2 = 3.5 → 8
price > 100 && qty ≤ 1 → 007
price > 100 & qty == 2 | brand == 'c' → 7 8
(price > 200) | (id = 9) → 8 9
(qty = 1) | (qty = 2) & (qty = 7) → 007
(qty = 1) || (qty = 2) && (qty = 7) → 007
brand = 'a' || brand = 'b' → 007 7
qty between 1 and 2 & brand in ('b') | price is null → 7 9
~(price > 200) & active → 007
!active → 7
!(qty = 1) & active → 8
not (qty = 1) | (qty = 2) → 8
qty & 2 = 2 → 7 8
(qty > 1) & (qty < 7) = 0 → 007 8
brand || zip = 'a02134' → 007
brand = '' || 'a' → 007
price = null → 9
price != None → 007 7 8
brand in ('a', null) → 007 9
brand not in ['a', None,] → 7 8
brand is distinct from 'a' → 7 8 9
qty => 2 and qty ≠ 7 → 7
qty\u00a0≥\u200b−1 and qty =< 1 → 007
WHERE brand = ‘a’; → 007
name = ‘bada O’Neil’ or “unit price” = 2 → 7
active = not qty > 1 → 007 7
"""


@pytest.mark.parametrize(("where", "ids"), cases(MEANT), ids=ascii)
def test_a_filter_gives_what_it_means_beyond_doubt(table, where, ids):
    assert passing(table, where) == set(ids.split())


SPELLED = """
brand = 'a' or 'b' → brand in ('a', 'b')
qty = 2 or 1 → qty in (2, 1)
brand = 'a' || 'b' → brand in ('a', 'b')
qty = 1 | 2 → qty in (1, 2)
brand = ('a', 'b') → brand in ('a', 'b')
brand in 'a' → brand in ('a', 'b')
brand = "a" → brand = 'a'
brand = “a” → brand = 'a'
brand = Le Creuset and qty = 1 → brand = 'Le Creuset' and qty = 1
unit price < 3 → "unit price" < 3
qty = price = 1 → qty = price and price = 1
price > 100 and < 200 → price > 100 and price < 200
price between 1, 2 → price between 100 and 200
qty & 1 = 1 & price > 5 → price > 100 and brand in ('Sony', 'Bose')
price > 100 & qty → write `and`
qty | price > 100 → write `or`
~brand in ('a') → not brand in ('a')
price < null → price is not null
price = '' → price is null
brand → brand is not null
ok = 1 → ok = 'yes'
size = 1.10 → size like '1.10'
qty / 2 = 3 → cast(qty / 2 as integer)
qty // 2 = 3 → cast(price / 2 as integer)
qty ** 2 > 3 → pow(price, 2)
max(price) > 1 → max(price, 0)
len(name) > 1 → length(name)
name.str.contains('a') → name like '%word%'
city like 'mün*' → city like 'mün%'
tags = 'x' → tags like '%"x"%'
'x' in tags → tags like '%x%'
day > 2024 → strftime('%Y', day) = 2024
day = 20240131 → day >= '2024-01-31'
at - day > 1 → julianday(at)
day > 'yesterday' → date('now', '-1 day')
day > current_date → date('now', '-7 days')
year(day) = 2024 → strftime('%Y', day) = 2024
at = '2024-01-31' → date(at) = '2024-01-31'
at <= 2024-01-31 → at <= '2024-01-31 00:00'
day > 01/02/2024 → '2024-01-02' or '2024-02-01'
day = '01/02/2024' → '2024-01-02' or '2024-02-01'
day > 31/01/24 → '2024-01-31'
day > 2024-02-30 → '2024-01-31'
price < 19,99 → 19.99
price < €200 → 200
price < 1k → 1299.50
euros < 1,200 → 1200
euros < 1.200 → 1200 or 1.2
euros < '1.200,50' → 1200.50
price in (1,200, 1,500) → 1200, 1500
name = 'O'Neil' → 'O''Neil'
price is empty → Write: price is null
qty > 1 and brand is not blank → Write: qty > 1 and brand is not null
name like %canon% → name like '%canon%'
name not like *big lens* or qty = 1 → name not like '%big lens%' or qty = 1
price > 5 brand = 'a' → price > 5 and brand = 'a'
brand = 'a' active → brand = 'a' and active
price > 5, qty < 3 → price > 5 and qty < 3
qty between 1 and 5 (zip = 1 or ok) → 5 and (zip = 1 or ok)
price > 5 euros and qty = 1 → plainly, such as 5
"""


@pytest.mark.parametrize(("where", "spelling"), cases(SPELLED), ids=ascii)
def test_a_doubtful_filter_is_shown_the_right_spelling(table, where, spelling):
    with pytest.raises(InputError, match=re.escape(spelling)):
        passing(table, where)


_TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_TESTS |= dict.fromkeys(["=", "=="], operator.eq) | dict.fromkeys(["!=", "≠"], operator.ne)


def _comparison(rng):
    """A filter, and what it is for a record in plain Python: True, False or None."""
    number, day = rng.randrange(0, 3000, 250), date(2024, rng.randint(1, 2), rng.randint(13, 28))
    flag, zip = rng.random() < 0.5, f"{rng.randrange(0, 20_000, 4000):05}"
    name, value, spellings = rng.choice(
        [
            ("price", number, [number, f"{number:,}", f"${number:,}", f"'{number:,}'"]),
            ("day", day, [day, f"'{day}'", f"{day:%d/%m/%Y}", f"'{day:%m/%d/%Y}'"]),
            ("active", flag, [flag, int(flag), f"'{flag}'", "'yes'" if flag else "'no'"]),
            ("zip", zip, [zip, f"'{zip}'", f"‘{zip}’"]),
        ]
    )
    sign, written = rng.choice(list(_TESTS)), rng.choice(spellings)
    test = _TESTS[sign]
    if rng.random() < 0.3:
        return (
            f"{written} {sign} {name}",
            lambda r: None if r[name] is None else test(value, r[name]),
        )
    return f"{name} {sign} {written}", lambda r: None if r[name] is None else test(r[name], value)


def _condition(rng, depth):
    if not depth:
        return _comparison(rng)
    (a, first), (b, second) = (_condition(rng, rng.randrange(depth)) for _ in "ab")
    if rng.random() < 0.2:
        return f"({rng.choice(['not ', '!', '~'])}({a}))", lambda r: {True: False, False: True}.get(
            first(r)
        )
    word = rng.choice(["and", "&", "&&", "or", "|", "||"])
    wins = word in ("or", "|", "||")

    def test(record):
        both = [first(record), second(record)]
        return wins if wins in both else None if None in both else not wins

    return f"({a} {word} {b})", test


def test_generated_filters_agree_with_python(build):
    rng = random.Random(0)
    records = [
        {"id": f"p{row}", "name": "bada"}
        | {
            name: value if rng.random() < 0.8 else None
            for name, value in {
                "price": rng.randrange(0, 3000, 125),
                "day": date(2024, rng.randint(1, 2), rng.randint(1, 28)),
                "active": rng.random() < 0.5,
                "zip": f"{rng.randrange(0, 20_000, 2000):05}",
            }.items()
        }
        for row in range(80)
    ]
    shop = build(records, kinds={"name": "short text"})
    for _ in range(300):
        where, test = _condition(rng, 3)
        assert passing(shop, where) == {r["id"] for r in records if test(r)}, where


def test_any_run_of_tokens_is_answered_or_explained(table):
    rng = random.Random(0)
    filters = [
        re.findall(r"'[^']*'|[\w$.]+|\S", where) for where, _ in cases(MEANT) + cases(SPELLED)
    ]
    words, answered = [word for tokens in filters for word in tokens], 0
    for _ in range(1500):
        tokens = list(rng.choice(filters))
        tokens[rng.randrange(len(tokens))] = rng.choice(words)
        try:
            answered += passing(table, " ".join(tokens)) <= set(TABLE["id"])
        except InputError as error:
            message = str(error)
            assert not re.search("syntax error|misuse|no such|user-defined", message), tokens
    assert answered > 100


def test_digits_in_a_column_of_codes_keep_their_zeros(build):
    codes = ["02134", "K1A 0B1", *map(str, range(10_000, 10_500))]
    shop = build({"name": ["bada"] * len(codes), "zip": codes}, kinds={"name": "short text"})
    for where in ("zip = 02134", "substr(zip, 1, 2) = '02'", "coalesce(zip, '') = '02134'"):
        assert passing(shop, where) == {"1"}
    assert passing(shop, "zip in (10000, 'K1A 0B1')") == {"2", "3"}
    shop.upsert([{"name": "bada", "zip": "2134"}])
    assert passing(shop, "zip = '02134'") == {"1"}
    with pytest.raises(InputError, match="zip like '02134'"):
        passing(shop, "zip = 02134")


def test_long_filters_are_answered(table):
    assert passing(table, f"qty in ({','.join('7' * 49_000)})") == {"8"}
    assert passing(table, " or ".join(f"qty = {n}" for n in range(2, 900))) == {"7", "8"}
    assert passing(table, " | ".join(f"(qty = {n})" for n in range(2, 900))) == {"7", "8"}
    assert passing(table, "(" * 500 + "qty = 7" + ")" * 500) == {"8"}


def test_the_key_differs_where_the_rows_may():
    schema = Schema(None, (Column("at", 0, "text"),))
    wheres = ["at = '2024-01-31'", "at = '2024-01-31 00:00'", "lower(at) = 'a'", "upper(at) = 'a'"]
    assert len({Filter(where, schema).key for where in wheres}) == len(wheres)
    assert Filter("at > 2024-01-31", schema).is_repeatable
    assert not Filter("at > date('now')", schema).is_repeatable


@pytest.mark.parametrize("has_math", [sandbox._has_math(), False])
def test_a_connection_may_be_read_only_and_busy(table, monkeypatch, has_math):
    monkeypatch.setattr(sandbox, "_has_math", lambda: has_math)
    schema = Schema("id", (Column("name", 0, "text"),))
    with closing(sqlite3.connect(f"{table.path.as_uri()}?mode=ro", uri=True)) as connection:
        connection.execute("PRAGMA trusted_schema = OFF")
        running = connection.execute("SELECT row FROM records")
        for where in ("lower(id || 'É') = '8é'", "upper(id || 'é') = '8É'", "ln(id - 7) = 0"):
            assert sandbox.passing(Filter(where, schema), connection, 0, 4, 10).nonzero()[
                0
            ].tolist() == [2]
        assert len(running.fetchall()) == 4


def test_a_search_with_no_filter_loads_no_parser(table):
    code = (
        f"import sys, hashweave; hashweave.Collection.open({str(table.path)!r}).search('bada'); "
        f"print('lark' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
