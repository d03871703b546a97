import sqlite3

import pytest

from hashweave.collection import Collection, CollectionWarning
from hashweave.collection.storage import sandbox
from hashweave.errors import InputError


def passing(shop, where):
    return set(shop.search({"name": "bada"}, k=5000, where=where)["id"])


@pytest.mark.parametrize(
    ("where", "test"),
    [
        ("price < 20", lambda p: p["price"] is not None and p["price"] < 20),
        ("PRICE is null and brand = 'BrandC'", lambda p: not p["price"] and p["brand"] == "BrandC"),
        (
            "\"name\" like 'ba%' or [id] in ('p1')",
            lambda p: p["name"][:2] == "ba" or p["id"] == "p1",
        ),
        ("cast(price as integer) % 50 = 0", lambda p: p["price"] and int(p["price"]) % 50 == 0),
        ("lower(brand) = 'it''s; -- (price'", lambda p: False),
    ],
)
def test_exactly_the_passing_rows_come_back(big_shop, products, where, test):
    expected = {product["id"] for product in products if test(product)}
    assert passing(big_shop, where) == expected
    ten = big_shop.search("bada", where=where)["id"]
    assert len(ten) == min(10, len(expected))
    assert set(ten) <= expected


def test_any_column_name_can_be_tested(build):
    names = [
        "unit price (€)",
        'a"b',
        "Name",
        "c0",
        "row",
        "end",
        "价格",
        "*",
        "^a$",
        "men’s",
        "none",
    ]
    rows = [{"id": id, "name": "bada"} | dict.fromkeys(names, str(id)) for id in (9, 10)]
    shop = build(rows)
    for name in names:
        assert passing(shop, '"{}" > 9'.format(name.replace('"', '""'))) == {"10"}
    assert passing(shop, "价格 = 9 and end = 9 and row = 9 and name = 'bada'") == {"9"}
    assert passing(shop, "case when men’s = 9 then none = end end") == {"9"}
    assert passing(shop, "id < 10") == passing(shop, "10 > id") == passing(shop, "id = 9") == {"9"}


def test_a_price_that_is_not_a_number_passes_no_comparison_and_is_kept(build):
    rows = [{"name": f"bada {row}", "price": f"${row}.50"} for row in range(20)]
    with pytest.warns(CollectionWarning, match=r"row 21 \('call us'\)"):
        shop = build([*rows, {"name": "bada", "price": "call us"}])
    assert passing(shop, "price > 18") == {"19", "20"}
    assert passing(shop, "price like 'call%'") == {"21"}
    assert passing(shop, "price = '18.5'") == passing(shop, "price = '$18.50'") == {"19"}
    assert "21" in passing(shop, "price != '18.5'")
    assert shop.get(21)["price"] == "call us"


def test_a_remembered_filter_follows_changes(shop):
    before = passing(shop, "price < 500")
    gone, dearer = sorted(before)[:2]
    shop.delete(gone)
    shop.upsert([{"id": dearer, "price": 600}, {"id": "new", "price": 1}])
    assert passing(shop, "price < 500") == before - {gone, dearer} | {"new"}


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("prise < 5", "Did you mean 'price'"),
        ('"prise" < 5', "Did you mean 'price'"),
        ("brand = BrandA", "single quotes"),
        ("price <", "not a valid SQL"),
        ("price -- 1", None),
        ("name = 'open", "Close the quote"),
        ("1) or (1", "brackets"),
        ("1; drop table records", "one SQL expression"),
        ("(select count(*) from model) > 0", "subquery"),
        ("1 in hidden", "Unknown column"),
        ("length(zeroblob(1000000000))", "Unknown function"),
        ("load_extension('x')", "Unknown function"),
        ("price = ?", "cannot hold"),
        ("name = '\ud800'", "Unicode"),
        ("(" * 5000 + "1" + ")" * 5000, "not a valid SQL"),
        ("not " * 20_000 + "1", "too deeply nested"),
        ("1" + " + price" * 10_000, "too deeply nested"),
        ("price" + " % price" * 500, "too deeply nested"),
        (f"name like '{'%a' * 300}'", "at most 500 bytes"),
        (f"name || 'é' like '{'%é' * 300}'", "at most 500 bytes"),
        ("hashweave_read(0, name)", "Unknown function"),
        ("name = 'a\0'", "cannot hold"),
        ("", "SQL expression"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_filter_is_an_expression_over_the_record_and_nothing_else(shop, where, message):
    if message is None:
        assert len(passing(shop, where)) == 30
    else:
        with pytest.raises(InputError, match=message):
            passing(shop, where)
    assert shop.upsert([{"id": "still", "name": "writable"}])["added"] == 1


def test_sqlite_itself_refuses_other_tables(shop):
    connection = sqlite3.connect(shop.path)
    for statement in ["SELECT * FROM model", "DELETE FROM records", "SELECT randomblob(1)"]:
        with pytest.raises(InputError), sandbox.confined(connection, 1):
            connection.execute(statement)
    connection.close()


def test_a_filter_has_a_time_limit(big_shop):
    with pytest.raises(InputError, match="ran past its limit"):
        passing(Collection.open(big_shop.path, filter_seconds=1e-9), "price > 0")


def test_true_and_false_in_text_files_are_booleans(build):
    shop = build({"name": ["bada", "badi", "bado"], "sold": ["TRUE", "false", ""]})
    assert passing(shop, "sold") == passing(shop, "sold = true") == {"1"}
    assert passing(shop, "not sold") == {"2"}
    shop.upsert([{"name": "badu", "sold": "maybe"}])
    assert shop.search("bada").sort("id")["sold"].to_list() == ["true", "false", None, "maybe"]
