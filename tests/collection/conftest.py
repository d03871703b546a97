import shutil

import numpy as np
import pytest

from hashweave.collection import Collection

SYLLABLES = [c + v for c in "bdfgklmnprstvz" for v in "aeiou"]


def make_products(n, seed=0):
    """Names of five made-up words, one of eight brands, and a price for every other row."""
    rng = np.random.default_rng(seed)
    return [
        {
            "id": f"p{row}",
            "name": " ".join("".join(word) for word in rng.choice(SYLLABLES, (5, 3))),
            "brand": f"Brand{'ABCDEFGH'[rng.integers(8)]}",
            "price": None if row % 2 else float(rng.integers(100, 99_900)) / 100,
        }
        for row in range(n)
    ]


@pytest.fixture(scope="session")
def products():
    return make_products(2500)


@pytest.fixture(scope="session")
def big_shop(tmp_path_factory, products):
    """Shared, so never to be changed. It has more rows than a search reranks."""
    return Collection.build(tmp_path_factory.mktemp("shop") / "shop.hw", products)


@pytest.fixture(scope="session")
def small_file(tmp_path_factory, products):
    with Collection.build(tmp_path_factory.mktemp("small") / "shop.hw", products[:60]) as shop:
        return shop.path


@pytest.fixture
def shop(tmp_path, small_file):
    """The first 60 products, in a file of the test's own."""
    with Collection.open(shutil.copy(small_file, tmp_path / "shop.hw")) as collection:
        yield collection
