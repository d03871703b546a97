import io
import json
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image

from hashweave import Collection
from hashweave.features.images import files
from hashweave.server import limits
from hashweave.server.app import make_app

JSON = {"Content-Type": "application/json"}


def client_of(path, filter_seconds=2, **options):
    app = make_app(Collection.open(path, filter_seconds=filter_seconds), path.name, **options)
    return TestClient(app, base_url="http://localhost:8000")


@pytest.fixture(scope="module")
def shop(shop_file):
    return client_of(shop_file)


@pytest.fixture(scope="module")
def gallery(gallery_file):
    return client_of(gallery_file)


@pytest.mark.parametrize(
    "body",
    [
        {"query": {"name": "sony turntable"}},
        {"query": {"name": "radio", "price": 400}, "k": 3, "where": "price < 900"},
        {"query": "bose", "explain": True, "rerank": True, "candidates": 20, "where": None},
        {"query": "bose", "where": "price < 0"},
        {"query": {"price": 400}, "text": "radio -bose", "offset": 2, "min_score": 0.1},
        {"query": "radio", "group_by": "price", "k": 3},
    ],
)
def test_a_search_gives_the_answer_of_the_library(shop, shop_file, body):
    expected = Collection.open(shop_file).search(**body).to_dicts()
    assert shop.post("/search", json=body).json() == {"hits": expected}


def test_any_id_names_its_record_and_those_like_it(shop, shop_file, products):
    collection = Collection.open(shop_file)
    for id in (products[0]["id"], products[-1]["id"]):
        assert shop.get("/record", params={"id": id}).json() == collection.get(id)
        found = shop.post("/similar", json={"id": id, "k": 4}).json()["hits"]
        assert found == collection.similar(id, 4).to_dicts()
    assert shop.get("/record?id=none").status_code == 404
    assert shop.post("/similar", json={"id": 7}).status_code == 404


def test_hits_have_only_the_columns_asked_for(shop):
    for path, body in [("/search", {"query": "sony"}), ("/similar", {"id": "sony-radio"})]:
        whole = shop.post(path, json=body).json()["hits"]
        some = shop.post(path, json=body | {"columns": ["price"]}).json()["hits"]
        kept = ("rank", "id", "distance", "score", "price")
        assert some == [{name: hit[name] for name in kept} for hit in whole]


def test_a_batch_answers_each_query_as_if_it_came_alone(shop):
    queries, options = ["bose", {"nmae": "x"}, {"name": "radio"}, {"price": 5}], {"k": 2}
    found = shop.post("/search/batch", json={"queries": queries} | options).json()["results"]
    alone = [shop.post("/search", json={"query": query} | options).json() for query in queries]
    alone[1] = {"hits": [], "error": alone[1]["detail"]}
    assert found == alone
    assert shop.post("/search/batch", json={"queries": []}).json() == {"results": []}
    for body, status, cause in [
        ({"queries": ["x"] * 1001}, 422, "queries must be a list of at most 1,000"),
        ({"queries": ["x"] * 101, "k": 1000}, 422, "at most 100,000"),
        ({"queries": ["x", 5]}, 422, "queries[1] must be text"),
        ({"queries": ["x"], "where": "prise < 5"}, 400, "Did you mean 'price'"),
    ]:
        answer = shop.post("/search/batch", json=body)
        assert (answer.status_code, cause in answer.json()["detail"]) == (status, True)


def test_a_vector_is_a_query(tmp_path):
    vectors = np.random.default_rng(0).standard_normal((300, 24)).astype(np.float32)
    Collection.build(tmp_path / "v.hw", {"embedding": vectors}).close()
    client, options = client_of(tmp_path / "v.hw"), {"k": 1, "columns": []}
    assert (
        client.post("/search", json={"query": vectors[7].tolist()}).json()["hits"][0]["id"] == "8"
    )
    found = client.post("/search/batch", json={"queries": vectors[:50].tolist()} | options).json()
    assert [own["hits"][0]["id"] for own in found["results"]] == list(map(str, range(1, 51)))


def test_words_combine_with_values_and_with_a_picture(shop, gallery, gallery_file):
    def first(**body):
        return shop.post("/search", json=body).json()["hits"][0]["id"]

    for brand, price in [("sony", 400), ("bose", 800), ("denon", 1200)]:
        assert first(text="radio", query={"brand": brand}) == f"{brand}-radio"
        assert first(text="radio", query={"price": price}) == f"{brand}-radio"
    assert first(text="bose radio", query={}) == first(text="bose", query="radio") == "bose-radio"
    star = Collection.open(gallery_file).search("red star", 1).row(0, named=True)
    image = {"image": (gallery_file.parent / star["file"]).read_bytes()}
    request = {"request": json.dumps({"text": "blue", "where": "caption NOT LIKE '%red%'"})}
    found = gallery.post("/search/image", files=image, data=request).json()["hits"]
    assert found[0]["caption"].split()[-2:] == ["blue", "star"]
    assert all("blue" in hit["caption"] for hit in found[:4])


def test_what_a_query_says_in_vain_is_noted(gallery):
    unknown, known = (
        gallery.post("/search", json={"query": {"caption": words}}).json()
        for words in ("xyzzy", "red star")
    )
    assert "seen none" in unknown["notes"][0]
    assert "notes" not in known


@pytest.mark.parametrize(
    ("content", "status", "cause"),
    [
        ('{"query": {"nmae": "x"}}', 400, "Did you mean 'name'"),
        ('{"query": {"price": "cheap"}}', 400, "holds numbers"),
        ('{"query": {}}', 400, "nothing to search by"),
        ('{"query": {"\\ud800": "x"}}', 400, "Unknown column"),
        ('{"query": "x", "where": "prise < 5"}', 400, "Did you mean 'price'"),
        ('{"query": "x", "where": "1; DELETE FROM records"}', 400, "one SQL expression"),
        ('{"query": "x", "where": "readfile(name)"}', 400, "Unknown function"),
        ('{"query": "x", "k": 0}', 422, "k must be a whole number from 1 to 1,000."),
        ('{"query": "x", "k": 1001}', 422, "1,000"),
        ('{"query": "x", "k": NaN}', 422, "k must be"),
        ('{"query": "x", "k": true}', 422, "k must be"),
        ('{"query": "x", "candidates": 10001}', 422, "10,000"),
        ('{"query": "x", "filter": "price < 5"}', 422, "'filter'"),
        ('{"query": 5}', 422, "query must be text, a list of numbers, or"),
        ("{}", 422, "'query' is missing"),
        ('{"query": {"name": [["a"]]}}', 422, "flat list"),
        ('{"query": "x", "columns": "name"}', 422, "columns must be a list"),
        ('{"query": "x", "columns": ["nmae"]}', 400, "Did you mean 'name'"),
        ('{"query": [1, 2.5]}', 400, "The query has 2 numbers"),
        ("[]", 422, "JSON object"),
        ('{"query": ', 422, "not valid JSON"),
        (b"\xff\xfe\xfd", 400, "body"),
        pytest.param("[" * 100_000, 400, "body", id="deep"),
    ],
)
def test_a_mistake_is_a_4xx_with_its_cause(shop, content, status, cause):
    answer = shop.post("/search", content=content, headers=JSON)
    assert answer.status_code == status
    assert cause in answer.json()["detail"]


@pytest.mark.parametrize("column", ["name", "price"])
@pytest.mark.parametrize(
    "value",
    ['"\\ud800"', '"\\u0000"', "NaN", "1e999", "9" * 400, "true", '[1, "a", [null]]', '{"a": {}}',
     pytest.param("[" * 600 + "]" * 600, id="deep")],
)  # fmt: skip
def test_no_odd_value_is_the_fault_of_the_server(shop, column, value):
    answer = shop.post("/search", content=f'{{"query": {{"{column}": {value}}}}}', headers=JSON)
    assert answer.status_code in (200, 400, 422)


def test_a_large_body_is_refused_with_or_without_a_stated_length(shop_address):
    content = json.dumps({"query": "x" * limits.MAX_BODY_BYTES}).encode()
    for given in (content, iter([content[:1000], content[1000:]])):
        answer = httpx.post(f"{shop_address}search", content=given, headers=JSON, trust_env=False)
        assert answer.status_code == 413
        assert "at most 1 MB" in answer.json()["detail"]


def test_a_filter_is_stopped_at_its_limit(shop_file):
    where = " AND ".join(f"(price + {number} > 0)" for number in range(300))
    answer = client_of(shop_file, 1e-9).post("/search", json={"query": "sony", "where": where})
    assert answer.status_code == 400
    assert "limit" in answer.json()["detail"]


def test_commits_are_seen_at_once_and_a_lost_file_is_no_mistake_of_the_client(shop_file, tmp_path):
    path = shutil.copy(shop_file, tmp_path / "shop.hw")
    client, writer = client_of(path), Collection.open(path)

    def first():
        return client.post("/search", json={"query": "walkman radio"}).json()["hits"][0]["id"]

    assert first().endswith("radio")
    writer.upsert([{"id": "new", "name": "walkman radio"}])
    assert (first(), client.get("/info").json()["records"]) == ("new", 14)
    writer.delete("new")
    assert first().endswith("radio")
    assert client.get("/health").json() == {"status": "ok"}
    path.unlink()
    lost = client.get("/health")
    assert lost.status_code == 503
    assert str(tmp_path) not in lost.text


def test_clients_at_once_each_get_their_own_answer(shop_address, products):
    with httpx.Client(base_url=shop_address, trust_env=False) as client:

        def first(row):
            return client.post("search", json={"query": row["name"]}).json()["hits"][0]["id"]

        with ThreadPoolExecutor(16) as pool:
            assert list(pool.map(first, products * 4)) == [row["id"] for row in products * 4]


def test_an_uploaded_picture_gives_the_answer_of_the_library(gallery, gallery_file, shop):
    path = gallery_file.parent / "images/0-5.png"
    image = {"image": ("any name", path.read_bytes())}
    collection = Collection.open(gallery_file)
    found = gallery.post("/search/image", files=image).json()["hits"]
    assert found == collection.search({"file": path}).to_dicts()
    request = {"query": {"caption": "blue"}, "k": 3, "where": "id != '0-5'"}
    found = gallery.post("/search/image", files=image, data={"request": json.dumps(request)})
    expected = collection.search(**request | {"query": {"file": path, "caption": "blue"}})
    assert found.json()["hits"] == expected.to_dicts()

    for client, options, status, cause in (
        (shop, {"files": image}, 400, "no source of images"),
        (gallery, {"files": {"image": b"words"}}, 400, "not a sound"),
        (gallery, {"files": {"image": b""}}, 400, "not a sound"),
        (gallery, {"files": image, "data": {"request": '{"k": 0}'}}, 422, "k must be"),
        (gallery, {"files": image, "data": {"k": "3"}}, 422, "'k'"),
        (gallery, {"data": {"image": str(path)}}, 422, "image must be a file"),
        (gallery, {"files": {"image": bytes(limits.MAX_UPLOAD_BYTES)}}, 413, "20 MB"),
    ):
        answer = client.post("/search/image", **options)
        assert (answer.status_code, cause in answer.json()["detail"]) == (status, True)


def test_no_query_makes_the_server_open_a_file(gallery, gallery_file, monkeypatch):
    opened, path = [], str(gallery_file.parent / "images/0-5.png")
    monkeypatch.setattr(files, "_opened", opened.append)
    for query in ({"file": path}, {" FILE": path}, {"file": [path]}, {"file": "images/0-5.png"}):
        answer = gallery.post("/search", json={"query": query})
        assert answer.status_code == 400
        assert "reads no file" in answer.json()["detail"]
    gallery.post("/search", json={"query": path})
    assert gallery.get("/thumbnail", params={"id": path}).status_code == 404
    assert gallery.get("/thumbnail?id=0-5&column=caption").status_code == 400
    assert gallery.get("/static/%2e%2e/app.py").status_code == 404
    assert opened == []


def test_a_thumbnail_shows_the_picture_of_its_record(gallery):
    picture = Image.open(io.BytesIO(gallery.get("/thumbnail?id=0-0").content))
    assert picture.getpixel((60, 48)) == pytest.approx((224, 49, 49), abs=20)


def test_the_token_guards_every_route_that_tells_of_records(shop_file):
    client = client_of(shop_file, token="sesame")
    paths = client.get("/openapi.json").json()["paths"]
    assert len(paths) == 18
    for path, operations in paths.items():
        for method, operation in operations.items():
            assert ("security" in operation) == (path != "/health")
            for header in (b"", b"Bearer", b"Bearer sesam", b"Basic sesame", b"Bearer s\xe9"):
                answer = client.request(method, path, headers={b"Authorization": header})
                assert answer.status_code == (200 if path == "/health" else 401)
    assert client.get("/info", headers={"Authorization": "bearer sesame"}).status_code == 200


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("127.0.0.1:80", 200), ("[::1]:8000", 200), ("LocalHost", 200), ("shop.test:443", 200),
        ("other.test", 421), ("localhost.other.test", 421), ("127.0.0.1.other.test", 421),
        ("", 421),
    ],
)  # fmt: skip
def test_a_foreign_host_header_is_refused(shop_file, host, status):
    client = client_of(shop_file, hosts={"shop.test"})
    assert client.get("/info", headers={"Host": host}).status_code == status


def test_the_command_guards_its_host_and_explains_its_mistakes(cli, shop_file, shop_address):
    foreign = httpx.get(shop_address, headers={"Host": "other.test"}, trust_env=False)
    assert foreign.status_code == 421
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Cannot listen" in cli("serve", shop_file, "--port", taken.getsockname()[1]).err
    assert "A token is" in cli("serve", shop_file, "--token", "").err
    assert "Cannot open" in cli("serve", shop_file.with_name("absent.hw")).err


def test_an_exposed_server_needs_a_token_or_so_many_words(cli, tmp_path, monkeypatch):
    def listen(address, **options):
        raise OSError(0, f"would listen on {address[0]}")

    monkeypatch.delenv("HASHWEAVE_TOKEN", raising=False)
    monkeypatch.setattr("socket.create_server", listen)
    Collection.build(tmp_path / "c.hw", [{"name": "lamp"}]).close()
    for host in ("0.0.0.0", "0", "::"):
        assert "needs a token" in cli("serve", tmp_path / "c.hw", "--host", host).err
    for more in (["--token", "sesame"], ["--no-token"]):
        assert "would listen" in cli("serve", tmp_path / "c.hw", "--host", "0.0.0.0", *more).err
    assert "would listen on 127.0.0.1" in cli("serve", tmp_path / "c.hw").err
