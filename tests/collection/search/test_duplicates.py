import numpy as np
import pytest

from hashweave.collection.candidates import close_pairs
from hashweave.errors import InputError


def groups(frame):
    return [part["id"].to_list() for part in frame.partition_by("group")]


@pytest.mark.parametrize("crowded", [False, True])
def test_planted_copies_form_groups(build, products, monkeypatch, crowded):
    if crowded:
        monkeypatch.setattr(close_pairs, "radius_for", lambda *arguments: 128)
    copies = [
        products[2] | {"id": "typo", "name": products[2]["name"][:-1] + "x"},
        products[2] | {"id": "shouted", "name": products[2]["name"].upper()},
        products[5] | {"id": "same"},
    ]
    shop = build(products[:300] + copies)
    found = shop.duplicates()
    assert found.columns == ["group", "id", "score", "name", "brand", "price"]
    assert groups(found) == [["p2", "typo", "shouted"], ["p5", "same"]]
    assert groups(shop.duplicates(min_score=1)) == [["p2", "shouted"], ["p5", "same"]]
    shop.delete("p2")
    assert groups(shop.duplicates(where="price is not null")) == [["typo", "shouted"]]


def test_six_hundred_copies_are_one_group(build):
    shop = build({"name": ["the same lamp"] * 600 + ["a chair"]})
    assert groups(shop.duplicates()) == [[str(row) for row in range(1, 601)]]


def test_equal_codes_alone_do_not_make_duplicates(build, products):
    shop = build([*products[:20], products[9] | {"id": "same"}], bits=1)
    assert groups(shop.duplicates()) == [["p9", "same"]]
    with pytest.raises(InputError, match="min_score"):
        shop.duplicates(min_score=90)


def test_sorting_finds_the_close_pairs_that_the_scan_does(monkeypatch):
    rng = np.random.default_rng(0)
    bits = rng.random((3000, 256)) < 0.5
    codes = np.packbits(np.vstack([bits, bits[:400] ^ (rng.random((400, 256)) < 0.13)]), axis=1)

    def found():
        return set(map(tuple, np.sort(np.hstack(list(close_pairs.close_pairs(codes, 256, 0.9))).T)))

    scanned = found()
    monkeypatch.setattr(close_pairs, "_CODES_A_SORT", 0)
    assert len(scanned) >= 398
    assert len(found() & scanned) >= 0.97 * len(scanned)
