import numpy as np
import polars as pl
import pytest

from hashweave import Collection
from hashweave.features.inference import infer_kind
from hashweave.features.kinds import newest_kinds
from hashweave.features.profile import Profile

RNG = np.random.default_rng(0)
N = 400
WORDS = [f"w{chr(97 + i % 26)}{i}" for i in range(500)]
DAYS = (np.datetime64("1940-01-01") + RNG.integers(20_000, size=N)).tolist()


def phrases(length, words=WORDS, joiner=" "):
    return [joiner.join(RNG.choice(words, RNG.integers(*length))) for _ in range(N)]


COLUMNS = [
    ("title", phrases((3, 9)), "short text"),
    ("body", phrases((60, 90)), "long text"),
    ("正文", ["".join(map(chr, RNG.integers(0x4E00, 0x5000, 500))) for _ in range(N)], "long text"),
    ("things", phrases((1, 5), WORDS[:12], "|"), "tags"),
    ("things", [["a", "b"], ["c"]], "tags"),
    ("person", phrases((2, 3), WORDS[:40], ", "), "short text"),
    ("colour", RNG.choice(["red", "green", "none", "?"], N).tolist(), "category"),
    ("price", RNG.random(N).tolist(), "number"),
    ("salary", RNG.integers(20_000, 200_000, N).tolist(), "number"),
    ("ward_id", RNG.integers(8, size=N).tolist(), "category"),
    ("Phone Number", RNG.integers(10**9, 10**10, N).tolist(), "code"),
    ("patientID", RNG.integers(10**6, size=N).tolist(), "code"),
    ("rec_id", [f"r{i}" for i in range(N)], "ignored"),
    ("telefone", [f"0{n}" for n in RNG.integers(10**8, 10**9, N)], "code"),
    ("x7", [f"0{n}" for n in RNG.integers(10**8, 10**9, N)], "code"),
    ("x8", [f"{n:013}" for n in RNG.integers(4 * 10**12, 5 * 10**12, N)], "code"),
    ("x9", [f"{a}-{b}-{c}" for a, b, c in RNG.integers(100, 999, (N, 3))], "code"),
    ("population", RNG.integers(10**6, 10**7, N).tolist(), "number"),
    ("geboren", [int(f"{day:%Y%m%d}") for day in DAYS], "date"),
    ("生日", [f"{day.year}年{day.month}月{day.day}日" for day in DAYS], "date"),
    ("when", [f"{day:%d %b %Y}" for day in DAYS], "date"),
    ("since", [f"{day} 00:00:00" for day in DAYS], "date"),
    ("spot", [f"{a:.4f}, {b:.4f}" for a, b in RNG.uniform(-80, 80, (N, 2))], "place"),
    ("line", list(range(N)), "ignored"),
    ("page", [f"https://example.org/{i}" for i in range(N)], "ignored"),
    ("seen", [f"2021-03-04 05:{i // 60:02}:{i % 60:02}" for i in range(N)], "ignored"),
    ("sent", [f"26-FEB-1987 15:{i // 60:02}:{i % 60:02}.20" for i in range(N)], "ignored"),
    ("shop", ["main"] * N, "ignored"),
    ("blank", ["", "n/a", None], "ignored"),
    ("name", ["the only row"], "short text"),
]


@pytest.mark.parametrize(("name", "values", "kind"), COLUMNS, ids=[c[0] for c in COLUMNS])
def test_kind(name, values, kind):
    cells = {int: "number", float: "number", list: "list"}.get(type(values[0]), "text")
    assert infer_kind(Profile(name, values, cells)).kind == kind


def test_the_help_names_every_kind_that_a_column_can_be_given(cli):
    words = cli("build", "--help").out.replace(",", " ").split()
    ours = [kind for kind in newest_kinds().values() if kind.__module__.startswith("hashweave.")]
    assert {kind.kind.replace(" ", "-") for kind in ours if kind.cells != "sparse"} <= set(words)


@pytest.mark.filterwarnings("error::hashweave.collection.CollectionWarning")
def test_the_row_count_does_not_change_a_kind(public_data):
    people = pl.read_csv(public_data / "febrl3" / "records.csv", infer_schema=False)
    found = [
        {c["name"]: c["kind"] for c in Collection.build(":memory:", people[:n]).info()["columns"]}
        for n in (500, 1200, 2500, 4000, 5000)
    ]
    assert found == found[:1] * 5
    telling = [found[0][name] for name in ("given_name", "date_of_birth", "soc_sec_id", "state")]
    assert telling == ["short text", "date", "code", "category"]
