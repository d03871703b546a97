import numpy as np
import pytest

from hashweave.features.inference import infer_kind
from hashweave.features.kinds import newest_kinds
from hashweave.features.profile import Profile

RNG = np.random.default_rng(0)
N = 400
WORDS = [f"w{chr(97 + i % 26)}{i}" for i in range(500)]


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
    ("Phone Number", RNG.integers(10**9, 10**10, N).tolist(), "short text"),
    ("patientID", RNG.integers(10**6, size=N).tolist(), "ignored"),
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
