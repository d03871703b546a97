"""A collection in memory answers as one in a file does, and leaves no file."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from polars.testing import assert_frame_equal

from hashweave.collection import Collection
from hashweave.errors import InputError


@pytest.fixture
def memory(products, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(folder := tmp_path_factory.mktemp("empty"))
    yield Collection.build(":memory:", products[:60])
    assert not list(folder.iterdir())


@pytest.mark.filterwarnings("ignore:The collection has grown")
def test_it_answers_as_a_file_does(memory, shop, products):
    for collection in (memory, shop):
        for _ in range(2):
            collection.upsert(products[50:400])
        collection.delete("p3")
        collection.close()
    assert_frame_equal(memory.match(products[:9], k=3), shop.match(products[:9], k=3))
    for collection in (memory, shop):
        collection.refit(bits=128)
        collection.verify()
    assert_frame_equal(*(c.search("bada", where="price < 500") for c in (memory, shop)))
    assert memory.info() == shop.info()


def test_each_is_its_own(memory):
    assert (len(Collection.build(Path(":memory:"), {"name": ["lamp"]})), len(memory)) == (1, 60)


def test_a_long_read_keeps_its_state(memory):
    with memory.codes() as coded:
        memory.delete("p0")
        assert len(memory) == 59
        assert [id for ids, _ in coded for id in ids] == [f"p{row}" for row in range(60)]
    assert "p0" not in memory


def test_a_failed_change_leaves_no_trace(memory):
    with pytest.raises(InputError, match="from within its own change"):
        memory.upsert([{"id": "new", "name": "zebra"}], progress=lambda *_: len(memory))
    assert len(memory) == 60
    memory.verify()


def test_threads_read_while_records_change(memory, products):
    def first_hit(row):
        hits = memory.match([products[row]]) if row % 2 else memory.search(products[row])
        return hits["id"][0]

    with ThreadPoolExecutor(4) as pool:
        found = pool.map(first_hit, range(40))
        for row in range(100, 120):
            memory.upsert([products[row]])
        assert list(found) == [f"p{row}" for row in range(40)]
    assert len(memory) == 80


def test_it_has_no_shards(memory):
    with pytest.raises(InputError, match="in memory has no shards"):
        Collection.build(":memory:", "parts/*.csv")


def test_the_command_does_not_build_one_only_to_drop_it(memory, cli):
    assert "would end with this command" in cli("build", "table.csv", "-o", ":memory:").err
