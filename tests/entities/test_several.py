"""Several tables as one set of entities."""

import pickle

import polars as pl
import pytest

import hashweave as hw
from hashweave.errors import InputError
from hashweave.evaluation import score_linkage
from tests.duplicated import mistyped, persons

EVERYONE = persons(240)
WHOLE = pl.concat_str("first", "last", separator=" ", ignore_nulls=True)
DAY = pl.col("born").str.to_date(strict=False)
CRM = mistyped(EVERYONE[:160], 1).with_row_index("id", 1)
SHOP = EVERYONE[80:].select(who=WHOLE, tel="phone", birthday=DAY.dt.to_string("%d/%m/%Y"))
SHOP = SHOP.with_columns(basket=pl.int_range(pl.len()) % 7).with_row_index("id", 1)
POST = EVERYONE[::2].select(
    given="first", family="last", dob=DAY.dt.to_string("%m/%d/%Y"), address="street"
)
POST = POST.with_row_index("id", 1)
WHO = [*range(160), *range(80, 240), *range(0, 240, 2)]


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    folder = tmp_path_factory.mktemp("several")
    CRM.write_csv(folder / "crm.csv")
    SHOP.write_parquet(folder / "shop.parquet")
    POST.write_excel(folder / "post.xlsx")
    return [folder / name for name in ("crm.csv", "shop.parquet", "post.xlsx")]


@pytest.fixture(scope="module")
def found(paths):
    return hw.dedupe(paths, id="id", ignore=["basket"], sheet=1)


def cluster_of(found, table, id):
    return found.records.filter(pl.col("table") == table, pl.col("id") == id)["cluster"].item()


def test_every_row_comes_back_with_its_table_its_values_and_its_person(found):
    records = found.records
    assert records["table"].to_list() == ["crm"] * 160 + ["shop"] * 160 + ["post"] * 120
    assert records["id"].to_list() == [str(id) for own in (CRM, SHOP, POST) for id in own["id"]]
    assert records[:160].select(CRM.columns[1:]).equals(CRM.drop("id"))
    assert (
        records[160:320].select("who", "phone", "born", "basket").rows() == SHOP.drop("id").rows()
    )
    assert (
        records[320:].select("given", "family", "born", "street").rows() == POST.drop("id").rows()
    )
    assert records["who"][320] == f"{POST['given'][0]} {POST['family'][0]}"
    truth = records.select("table", "id", cluster=pl.Series(WHO))
    assert score_linkage(found, truth)["f1"] > 0.98
    assert "Columns of table post: given + family = who, dob = born, address = street." in str(
        found
    )


def test_each_table_has_its_own_order_of_day_and_month(found):
    pairs = found.pairs.filter(left_table="shop", right_table="post")
    assert pairs.height > 75
    assert pairs["evidence.born"].min() > 1


def test_pairs_questions_and_answers_name_the_tables(found):
    asked = found.questions(2)
    assert asked.columns[:5] == ["left_table", "left_id", "right_table", "right_id", "probability"]
    assert (
        found.answer(asked.with_columns(same=True))
        .answers["left_table"]
        .equals(asked["left_table"])
    )
    no = {"left_table": "crm", "left_id": 1, "right_table": "post", "right_id": 1, "same": False}
    parted = pickle.loads(pickle.dumps(found)).answer([no])
    assert cluster_of(found, "crm", "1") == cluster_of(found, "post", "1")
    assert cluster_of(parted, "crm", "1") != cluster_of(parted, "post", "1")
    assert "by the path crm:1 → post:1" in found.explain(("crm", 1), ("post", "1"))["note"][-1]
    with pytest.raises(InputError, match="left_table"):
        found.answer([{"left_id": 1, "right_id": 2, "same": True}])
    with pytest.raises(InputError, match="its table and its id"):
        found.explain(1, 2)


def test_a_table_that_has_no_duplicates_gets_none():
    twice = pl.concat([EVERYONE[:60], EVERYONE[:10]])
    for free, doubled in (([], {1, 2}), ([1], {2}), ([1, 2], set())):
        records = hw.dedupe([twice, twice], duplicate_free=free).records
        assert {*records.filter(pl.len().over("table", "cluster") > 1)["table"]} == doubled
    assert records["cluster"].n_unique() == 70


def test_frames_dicts_empty_rows_and_ids_under_other_names():
    first = EVERYONE[:40].with_columns(ref=pl.format("r{}", pl.int_range(40)), table=pl.lit(3))
    second = [{}, *EVERYONE[20:60].with_row_index("number", 7).to_dicts()]
    records = hw.dedupe(
        [first.to_pandas(), second, EVERYONE[:5].lazy()], id=["ref", "number"], ignore=["table"]
    ).records
    assert records["ref"].gather([0, 40, 41, 81]).to_list() == ["r0", None, "7", "1"]
    assert records["record.table"][0] == 3
    assert records["cluster"].to_list() == [
        *range(1, 42),
        *range(21, 41),
        *range(42, 62),
        *range(1, 6),
    ]


def test_the_pairing_can_be_corrected():
    other = EVERYONE[:60].rename({"city": "town"})
    found = hw.dedupe([EVERYONE[:60], other], align={"town": None, "street": None})
    assert found.records["2.street"].count() == found.records["town"].count() == 60


def test_files_with_one_stem_go_by_their_names(tmp_path):
    CRM.write_csv(tmp_path / "a.csv")
    CRM.write_parquet(tmp_path / "a.parquet")
    found = hw.dedupe([tmp_path / "a.csv", tmp_path / "a.parquet"])
    assert found.summary["tables"] == {"a.csv": 160, "a.parquet": 160}
    with pytest.raises(InputError, match="given twice"):
        hw.dedupe([tmp_path / "a.csv"] * 2)


@pytest.mark.parametrize(
    ("tables", "options", "message"),
    [
        ([CRM, SHOP], {"duplicate_free": ["shop"]}, "table 'shop'"),
        ([CRM, SHOP], {"id": "key"}, "id column 'key'"),
        ([CRM, SHOP], {"align": {"tell": "phone"}}, "Did you mean 'tel'"),
        ([CRM, SHOP], {"align": {"tel": "fone"}}, "'fone'"),
        ([CRM, SHOP], {"ignore": ["baskets"]}, "'baskets'"),
        ([CRM, SHOP["id", "basket"]], {}, "No column of table 2"),
        ([CRM, pl.concat([SHOP, SHOP])], {}, "is a duplicate"),
        (CRM, {"duplicate_free": [1]}, "duplicate_free.* needs several tables"),
        (CRM, {"align": {"first": "last"}}, "align.* needs several tables"),
    ],
)
def test_mistakes_are_named(tables, options, message):
    with pytest.raises(InputError, match=message):
        hw.dedupe(tables, **options)
