"""The routes that link a record, and those of the review."""

import io
import shutil

import polars as pl
import pytest

from hashweave import Collection
from tests.server.browsing import TOKEN
from tests.server.test_routes import client_of

KNOWN = {"name": "Yusuf Redferd", "born": "5 Dec 1955", "phone": "9555550172"}


@pytest.fixture(scope="module")
def kept(tmp_path_factory, customers):
    path = tmp_path_factory.mktemp("kept") / "c.hw"
    table = customers.with_columns(town=pl.format("={}", "town"))
    with Collection.build(path, table) as collection:
        return path, collection.dedupe()


@pytest.fixture(scope="module")
def client(kept):
    with client_of(kept[0]) as client:
        yield client


def asked(client, method, path, **request):
    while (answer := client.request(method, path, headers=TOKEN, **request)).status_code == 202:
        pass
    return answer


def test_a_known_customer_gets_a_cluster_and_a_stranger_none(client, kept):
    partner = client.post("/link", json={"record": KNOWN | {"id": "x"}}).json()["partner"]
    (linked,) = Collection.open(kept[0]).link([KNOWN]).records.to_dicts()
    assert (partner["id"], partner["probability"]) == (linked["right_id"], linked["probability"])
    assert partner["cluster"] == kept[1].records.filter(id="2")["cluster"].item()
    assert partner["record"]["name"] == linked["right.name"]
    stranger = {"name": "Odile Vasquez", "born": "1931-02-03", "phone": "2025550100"}
    assert client.post("/link", json={"record": stranger}).json() == {"partner": None}


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"record": {"nmae": "Ruth"}}, 400, "Did you mean 'name'"),
        ({"record": {"name": " ", "id": 3}}, 400, "no value"),
        ({"record": [KNOWN]}, 422, "record must be an object"),
        ({"record": KNOWN, "min_probability": 1}, 422, "min_probability must be above 0"),
    ],
)
def test_a_wrong_link_is_named(client, body, status, cause):
    answer = client.post("/link", json=body)
    assert (answer.status_code, cause in answer.json()["detail"]) == (status, True)


def test_a_link_reads_no_file(gallery_file):
    (column,) = (
        c["name"] for c in Collection.open(gallery_file).info()["columns"] if c["kind"] == "image"
    )
    picture = next(gallery_file.parent.rglob("*.png"))
    answer = client_of(gallery_file).post("/link", json={"record": {column: str(picture)}})
    assert (answer.status_code, "reads no file" in answer.text) == (400, True)


def test_explanations_audits_and_downloads_are_the_librarys(client, kept):
    found = kept[1]
    terms = asked(client, "GET", "/explain?left_id=2&right_id=52").json()["terms"]
    assert [term["note"] for term in terms] == found.explain(2, 52)["note"].to_list()
    assert asked(client, "GET", "/explain?left_id=2&right_id=x").status_code == 404
    pairs = asked(client, "GET", "/audit?count=4").json()["questions"]
    assert [pair["left_id"] for pair in pairs] == found.audit(4)["left_id"].to_list()
    answers = [
        {"left_id": p["left_id"], "right_id": p["right_id"], "same": p is not pairs[0]}
        for p in pairs
    ]
    assert asked(client, "POST", "/audit", json={"answers": answers}).json()["precision"] == 0.75
    assert asked(client, "POST", "/audit", json={"answers": []}).status_code == 400
    for rows in ("records", "merged"):
        file = pl.read_csv(io.StringIO(asked(client, "GET", f"/download?rows={rows}").text))
        assert file["cluster"].equals(getattr(found, rows)["cluster"])
        assert file["town"].str.starts_with("'=").all()


@pytest.fixture
def writer(kept, tmp_path):
    path = shutil.copy(kept[0], tmp_path / "c.hw")
    with client_of(path, token="sesame", writable=True) as client:
        yield client


def test_answers_are_listed_and_withdrawn_and_go_with_their_record(writer):
    def listed(*answers):
        given = [dict(zip(("left_id", "right_id", "same"), one, strict=True)) for one in answers]
        asked(writer, "POST", "/answers", json={"answers": given}).raise_for_status()
        return [
            (a["left_id"], a["same"]) for a in asked(writer, "GET", "/answers").json()["answers"]
        ]

    assert listed(("2", "52", False), ("1", "3", True)) == [("1", True), ("2", False)]
    assert listed(("52", "2", "withdraw")) == [("1", True)]
    asked(writer, "POST", "/records/delete", json={"ids": ["3"]})
    assert listed() == []
