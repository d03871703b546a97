import asyncio
import threading

from hashweave import Collection
from hashweave.collection import Request
from hashweave.errors import InputError
from hashweave.server import batching


def test_searches_that_wait_together_share_a_batch_but_no_fault(shop_file, products, monkeypatch):
    sizes, search_each = [], batching.search_each

    def counted(collection, queries, request):
        sizes.append(len(queries))
        return search_each(collection, queries, request)

    async def ask():
        own, rows = batching.SearchBatcher(Collection.open(shop_file)), products * 6
        asked = [own.search(row["name"], Request(1)) for row in rows]
        asked += [own.search({"nmae": "x"}, Request(1)), own.search("x", Request(1, "prise < 1"))]
        tasks = list(map(asyncio.create_task, asked))
        await asyncio.sleep(0)
        tasks[0].cancel()
        return (await asyncio.gather(*tasks, return_exceptions=True))[1:], rows[1:]

    monkeypatch.setattr(batching, "search_each", counted)
    (*found, misspelt, misfiltered), rows = asyncio.run(ask())
    assert [reply.hits[0]["id"] for reply in found] == [row["id"] for row in rows]
    assert "'name'" in str(misspelt.error)
    assert isinstance(misfiltered, InputError)
    assert sizes == [64, 15, 1]


def test_slow_work_is_overtaken(shop_file):
    async def ask():
        own, release = batching.SearchBatcher(Collection.open(shop_file)), threading.Event()
        slow = asyncio.create_task(own.alone(lambda: release.wait(60)))
        await asyncio.sleep(0)
        reply = await own.search("bose radio", Request(1))
        was_done = slow.done()
        release.set()
        return reply.hits[0]["id"], was_done, await slow

    assert asyncio.run(ask()) == ("bose-radio", False, True)
