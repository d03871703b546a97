import json
import shutil
import threading

import pytest
from fastapi.testclient import TestClient

from hashweave import Collection
from hashweave.features.images import files
from hashweave.server import clustering
from hashweave.server.app import make_app

PEOPLE = [
    ("1", "Robert Hale", "2210 North Quillan Street", "(509) 555-0142"),
    ("2", "Ruth Hale", "2214 N Quillan St", "509-555-0187"),
    ("3", "Bob Hale", "2210 N Quillan St", "509.555.0142"),
    ("4", "Ann Okafor", "7 Mill Road", None),
    ("5", "Anne Okafor", "7 Mill Rd", "509 555 0119"),
    ("6", "Robert Hale", "2210 N. Quillan Street", "509 555 0142"),
]


@pytest.fixture
def serve():
    """Clients whose event loop lasts from one request to the next, as a server's does."""
    clients = []

    def client_of(path, writable=True):
        app = make_app(Collection.open(path), "shop", token="sesame", writable=writable)
        headers = {"Authorization": "Bearer sesame"}
        clients.append(TestClient(app, "http://localhost", headers=headers).__enter__())
        return clients[-1]

    yield client_of
    for client in clients:
        client.__exit__(None, None, None)


@pytest.fixture(params=[None, 4], ids=["file", "shards"])
def people(tmp_path, request):
    rows = [dict(zip(["id", "name", "street", "phone"], row, strict=True)) for row in PEOPLE]
    (table := tmp_path / "people.json").write_text(json.dumps(rows))
    Collection.build(tmp_path / "people.hw", table, shard_rows=request.param).close()
    return tmp_path / "people.hw"


def settled(client, path):
    while (answer := client.get(path)).status_code == 202:
        pass
    return answer.json()


def groups(client, query=""):
    listed = settled(client, f"/clusters{query}")["clusters"]
    return [[record["id"] for record in cluster["records"]] for cluster in listed]


def test_records_are_added_replaced_and_deleted(serve, people):
    client, library = serve(people), Collection.open(people)
    before = client.get("/info").json()
    records = [{"id": 7, "name": "Ida Lund"}, {"id": "2", "name": "Ruth Berg"}]
    assert client.post("/records", json={"records": records}).json() == {"added": 1, "replaced": 1}
    assert (library.get(7)["name"], library.get(2)["street"]) == ("Ida Lund", "2214 N Quillan St")
    deleted = client.post("/records/delete", json={"ids": [7, "none"]}).json()
    assert (deleted["deleted"], "'none'" in deleted["notes"][0], 7 in library) == (1, True, False)
    after = client.get("/info").json()
    assert (before["writable"], before["records"]) == (True, after["records"])
    assert before["revision"] != after["revision"] == client.get("/info").json()["revision"]
    assert client.post("/records/delete", json={}).status_code == 400
    deleted = client.post("/records/delete", json={"where": "name = 'Ruth Berg'"}).json()
    assert (deleted, 2 in library) == ({"deleted": 1}, False)


@pytest.mark.parametrize(
    ("records", "status", "cause"),
    [
        ([{"id": "8", "name": "x"}, {"id": "9", "nmae": "y"}], 400, "'nmae'"),
        ([{"id": "8", "name": "x"}, {"id": "", "name": "y"}], 400, "is empty"),
        ([{"id": "8", "name": "x"}, {"name": {"a": 1}}], 422, "records[1] must be"),
        ("people.csv", 422, "records must be a list"),
        ([{"name": "x"}] * 10_001, 422, "at most 10,000"),
    ],
)
def test_a_refused_write_changes_nothing(serve, people, records, status, cause):
    client = serve(people)
    before, answer = client.get("/info").json(), client.post("/records", json={"records": records})
    assert (answer.status_code, cause in answer.json()["detail"]) == (status, True)
    assert client.get("/info").json() == before


def test_writing_needs_the_flag_and_the_flag_needs_a_token(serve, people, cli, monkeypatch):
    client = serve(people, writable=False)
    before = client.get("/info").json()
    for path in ("/records", "/records/delete", "/answers"):
        answer = client.post(path, json={})
        assert (answer.status_code, "--writable" in answer.json()["detail"]) == (403, True)
    assert groups(client)
    assert client.get("/info").json() == before
    monkeypatch.delenv("HASHWEAVE_TOKEN", raising=False)
    assert "needs a token" in cli("serve", people, "--writable", "--port", 0).err


def test_no_record_makes_the_server_open_a_file(serve, gallery_file, tmp_path, monkeypatch):
    opened, path = [], str(gallery_file.parent / "images/0-5.png")
    monkeypatch.setattr(files, "_opened", opened.append)
    Collection.build(empty := tmp_path / "empty.hw", []).close()
    gallery = serve(shutil.copy(gallery_file, tmp_path / "gallery.hw"))
    for client in (gallery, serve(empty)):
        answer = client.post("/records", json={"records": [{"id": "new", "file": path}]})
        assert (answer.status_code, "reads no file" in answer.json()["detail"]) == (400, True)
    assert opened == []
    assert gallery.post("/records", json={"records": [{"id": "new", "caption": "red"}]}).is_success


def test_clusters_are_those_of_the_library_and_follow_its_changes(serve, people):
    client, library = serve(people, writable=False), Collection.open(people)
    found = settled(client, "/clusters")
    assert found["summary"] == library.dedupe(keep=False).summary
    assert (found["total"], groups(client)) == (2, [["1", "3", "6"], ["4", "5"]])
    assert found["clusters"][1]["records"][0]["record"] == {
        "name": "Ann Okafor", "street": "7 Mill Road", "phone": None,
    }  # fmt: skip
    assert groups(client, "?offset=1") == [["4", "5"]]
    least_sure = min(found["clusters"], key=lambda cluster: cluster["probability"])["records"]
    assert groups(client, "?order=doubt&count=1") == [[record["id"] for record in least_sure]]
    assert (groups(client, "?id=2"), groups(client, "?offset=99")) == ([["2"]], [])
    assert client.get("/clusters?id=none").status_code == 404
    assert "count must be a whole number" in client.get("/clusters?count=0").json()["detail"]
    library.delete("5")
    assert groups(client) == [["1", "3", "6"]]


def test_a_deletion_takes_the_work_on_the_clusters_with_it(serve, people, tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    monkeypatch.setattr("hashweave._system.workspace._MOST_HELD_CELLS", 0)
    client = serve(people)
    assert len(groups(client)) == 2
    assert any(b"Anne Okafor" in path.read_bytes() for path in folder.glob("*/*"))
    assert client.post("/records/delete", json={"ids": ["5"]}).is_success
    assert not [*folder.iterdir()]
    assert len(groups(client)) == 1


def test_answers_are_kept_and_obeyed(serve, people):
    client = serve(people)
    asked = settled(client, "/questions?count=100")["questions"]
    (pair,) = [one for one in asked if {one["left_id"], one["right_id"]} == {"4", "5"}]
    assert {pair["left"]["name"], pair["right"]["name"]} == {"Ann Okafor", "Anne Okafor"}
    said = {"answers": [{"left_id": 4, "right_id": "5", "same": False}]}
    assert client.post("/answers", json=said).json()["summary"]["answers"] == 1
    assert groups(client, "?id=4") == [["4"]]
    assert Collection.open(people).dedupe().summary["answers"] == 1
    for wrong, cause in [
        ({"left_id": "x"}, "about 'x' and '5'"),
        ({"same": "no"}, "[0].same must be"),
    ]:
        assert cause in client.post("/answers", json={"answers": [said["answers"][0] | wrong]}).text


def test_a_long_run_tells_its_progress_and_runs_once(serve, people, monkeypatch):
    release, runs, dedupe = threading.Event(), [], Collection.dedupe

    def slow(collection, **options):
        runs.append(options["progress"]("Comparing", 2, 6))
        release.wait(60)
        return dedupe(collection, **options)

    monkeypatch.setattr(Collection, "dedupe", slow)
    monkeypatch.setattr(clustering, "_PATIENCE_SECONDS", 0.01)
    client = serve(people, writable=False)
    while not runs:
        assert client.get("/clusters").status_code == 202
    assert client.get("/questions").json() == {"stage": "Comparing", "done": 2, "total": 6}
    assert client.post("/search", json={"query": "hale"}).is_success
    release.set()
    assert groups(client)
    assert len(runs) == 1


@pytest.mark.parametrize("n_changes", [1, 20])
def test_changes_during_a_run_are_shown_or_told_of(serve, people, monkeypatch, n_changes):
    dedupe, library, added = Collection.dedupe, Collection.open(people), []
    turn, is_done = threading.Semaphore(0), threading.Semaphore(0)

    def overtaken(collection, **options):
        turn.acquire(timeout=60)
        found = dedupe(collection, **options)
        if len(added) < n_changes:
            added.append(library.upsert([{"id": f"n{len(added)}", "name": f"Xi {len(added)}"}]))
            if len(added) == min(n_changes, 3):
                library.delete("6")
        is_done.release()
        return found

    monkeypatch.setattr(Collection, "dedupe", overtaken)
    monkeypatch.setattr(clustering, "_PATIENCE_SECONDS", 0.3)
    client = serve(people, writable=False)
    for _ in range(min(n_changes + 1, 3)):
        assert client.get("/clusters").status_code == 202
        turn.release()
        assert is_done.acquire(timeout=60)
    shown = settled(client, "/clusters")
    is_current = shown["summary"]["records"] == len(library) and "notes" not in shown
    assert is_current if n_changes == 1 else "keeps changing" in shown["notes"][-1]
    assert "6" not in [one["id"] for cluster in shown["clusters"] for one in cluster["records"]]


def test_the_server_obeys_the_kept_rules(serve, people):
    Collection.open(people).dedupe(different=["phone"])
    assert groups(serve(people, writable=False), "?id=1") == [["1"]]
