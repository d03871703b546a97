"""A small table of made-up products, built into a collection and searched."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from hashweave.collection import Collection

PRODUCTS = Path(__file__).with_name("products.csv")


def scenes() -> Iterator[tuple[str, pl.DataFrame]]:
    """Each command that a user would type, with its result."""
    with (
        TemporaryDirectory() as folder,
        Collection.build(Path(folder, "shop.hw"), PRODUCTS, id="id") as shop,
    ):
        columns = pl.DataFrame(shop.info()["columns"]).select("name", "kind", "weight")
        yield "$ hashweave build products.csv -o shop.hw --id id", columns

        text, where = "belt drive turntabel", "price < 500"
        hits = shop.search(text, k=3, where=where).drop("description")
        yield f'$ hashweave search shop.hw "{text}" --where "{where}" -k 3', hits

        yield "$ hashweave duplicates shop.hw", shop.duplicates().drop("description")
