"""A few records against a collection, from what it has learned once."""

import pickle

import numpy as np
import polars as pl
import pytest

import hashweave as hw
from hashweave._system.workspace import Workspace
from hashweave.collection import linking
from hashweave.entities.compare import Term
from hashweave.entities.inputs import typed_left, typed_table
from hashweave.entities.parts import Input
from hashweave.entities.record_set import RecordSet
from hashweave.entities.table_model import TableModel
from hashweave.errors import InputError
from hashweave.features.settings import Settings
from hashweave.tables.opening import ReadOptions
from tests.duplicated import mistyped, persons

EVERYONE = persons(660)
KNOWN = EVERYONE[:600].with_row_index("id").cast(pl.String)
COMING = mistyped(EVERYONE[540:], 3)
PARTNERS = [str(n) for n in range(540, 600)] + [None] * 60


@pytest.fixture(scope="module")
def shop():
    return hw.Collection.build(":memory:", KNOWN)


def test_a_record_gets_the_same_alone_as_among_others_and_much_the_same_as_in_a_large_table(shop):
    few, large = shop.link(COMING[20:]), shop.link(COMING).records[20:]
    assert few.records["right_id"].to_list() == large["right_id"].to_list() == PARTNERS[20:]
    assert (few.records["probability"] - large["probability"]).abs().median() < 0.01
    assert few.summary["right_records"] == 600
    assert shop.link(COMING[20:], adapt=True).pairs.equals(hw.link(COMING[20:], KNOWN).pairs)
    for row in range(20, 120, 9):
        alone = shop.link([COMING.row(row, named=True)]).candidates().drop("left_id")
        assert alone.equals(few.candidates().filter(left_id=row - 19).drop("left_id"))


@pytest.mark.parametrize("n_missed", [0, 20])
def test_a_short_table_is_linked_as_a_whole_where_that_finds_more(shop, monkeypatch, n_missed):
    closest = linking._closest

    def blind(state, records):
        owners, rows = closest(state, records)
        return owners[owners >= n_missed], rows[owners >= n_missed]

    monkeypatch.setattr(linking, "_closest", blind)
    apart, whole = (shop.link(COMING[20:], adapt=adapt).pairs for adapt in (False, True))
    assert (apart.height, whole.height) == (40 - n_missed, 40)
    assert shop.link(COMING[20:]).pairs.equals(whole if n_missed else apart)


def test_the_kept_counts_are_those_that_the_core_makes_of_the_whole_table():
    def read(frame):
        return Input(frame, ReadOptions()).read(Workspace(), None, ())

    right = typed_table(read(EVERYONE[:600]), Settings(), None)
    left = typed_left(read(COMING[:1]), right, None, None)
    rows = RecordSet.of([right, left], Workspace()).encode(Workspace())
    places = np.arange(530, 550)
    first = np.argsort(rows.sides[0].places)[places]
    whole = rows.comparer.get().compare(first, np.full(20, 600))
    comparer = TableModel.of(Workspace(), right)._comparer(right.sample.take(places), left.sample)
    ours = comparer.compare(np.arange(20), np.full(20, 20))
    of_the_words = [*range(Term.GRAM_COSINE), Term.EQUAL, Term.RARER_COUNT, Term.COMMONER_COUNT]
    assert np.array_equal(ours.terms[:, :, of_the_words], whole.terms[:, :, of_the_words])
    assert np.array_equal(ours.overlaps, whole.overlaps)


def test_the_table_is_read_once_and_writes_are_seen_at_once(monkeypatch):
    shop, reads, read = hw.Collection.build(":memory:", KNOWN), [], linking.stored_table
    monkeypatch.setattr(linking, "stored_table", lambda *a, **k: reads.append(1) or read(*a, **k))
    newcomer = EVERYONE.row(650, named=True)

    def partner():
        return shop.link([newcomer]).records.row(0, named=True)

    assert partner()["right_id"] is None
    clusters = shop.dedupe().records["cluster"]
    assert shop.link(COMING[:1]).records["right_cluster"].item() == clusters[540]
    shop.upsert([newcomer | {"id": "new"}])
    assert (partner()["right_id"], partner()["right_cluster"]) == ("new", None)
    shop.delete("new")
    assert (partner()["right_id"], len(reads)) == (None, 1)
    shop.upsert(persons(200, seed=4).with_row_index("id", 1000))
    partner()
    assert len(reads) == 2


def test_answers_and_explanations_reach_records_that_were_no_candidates(shop):
    found = pickle.loads(pickle.dumps(shop.link(COMING[:2])))
    far = next(id for id in KNOWN["id"] if id not in found._right.listing.ids)
    assert found.explain(1, far)["evidence"].sum() < -3
    answered = found.at(0.6).answer([{"left_id": 1, "right_id": far, "same": True}])
    assert answered.records["right_id"].to_list() == [far, "541"]
    again = answered.answer([{"left_id": 2, "right_id": "541", "same": False}])
    assert again.records["right_id"].to_list() == [far, None]
    with pytest.raises(InputError, match="the id 'nobody'"):
        found.explain(1, "nobody")


def test_other_columns_namesakes_and_copies():
    name = {"first": "Ida", "last": "Quillan"}
    namesakes = KNOWN[:5].with_columns(**{key: pl.lit(value) for key, value in name.items()})
    copies = KNOWN[[5] * 9].with_columns(id=pl.format("c{}", pl.int_range(9)))
    shop = hw.Collection.build(":memory:", pl.concat([namesakes, copies, KNOWN[6:]]))
    order = {"who": "{first} {last}".format_map(KNOWN.row(9, named=True)), "tel": KNOWN["phone"][9]}
    for record, align, partner in [
        (name, None, None),
        ({"city": "York"}, None, None),
        (EVERYONE.row(5, named=True), None, "c0"),
        (order, {"who": ["first", "last"], "tel": "phone"}, "9"),
    ]:
        assert shop.link([record], align=align).records["right_id"].item() == partner


def test_a_stranger_is_not_the_only_record():
    assert hw.Collection.build(":memory:", KNOWN[:1]).link(COMING[:1]).pairs.is_empty()


def test_a_file_and_its_shards_agree(shop, tmp_path):
    KNOWN.write_parquet(tmp_path / "known.parquet")
    shards = hw.Collection.build(tmp_path / "s", tmp_path / "known.parquet", shard_rows=250)
    assert shards.link(COMING[55:65]).records["right_id"].to_list() == PARTNERS[55:65]
