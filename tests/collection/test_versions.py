"""What a later release stores is refused by name. What an earlier one stored keeps its sense."""

import hashlib
import json
import sqlite3
import zlib
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import pytest
import safetensors.numpy

from hashweave import Collection
from hashweave.collection.model.model import FORMAT_VERSION
from hashweave.collection.storage import tables
from hashweave.errors import FileError
from hashweave.features import base
from hashweave.features.kinds.short_text import ShortText
from hashweave.interop import QueryEncoder, export

NEXT = FORMAT_VERSION + 1


def rewrite(path, part, change):
    """Change a part of the model as another release would have written it, checksum and all."""
    with closing(sqlite3.connect(path)) as file, file:
        (content,) = file.execute("SELECT content FROM model WHERE part = ?", [part]).fetchone()
        if part == "features":
            arrays = safetensors.numpy.load(zlib.decompress(content))
            change(saved := json.loads(arrays["sources"].tobytes()))
            arrays["sources"] = np.frombuffer(json.dumps(saved).encode(), np.uint8)
            content = zlib.compress(safetensors.numpy.save(arrays))
        else:
            change(saved := json.loads(content))
            content = json.dumps(saved).encode()
        values = [hashlib.sha256(content).hexdigest(), content, part]
        file.execute("UPDATE model SET sha256 = ?, content = ? WHERE part = ?", values)


PLACES = [
    ("schema", lambda saved: saved),
    ("schema", lambda saved: saved["columns"][0]),
    ("schema", lambda saved: saved["columns"][2]["style"]),
    ("summary", lambda saved: saved),
    ("summary", lambda saved: saved["settings"]),
    ("features", lambda saved: saved[0]),
    ("features", lambda saved: saved[0]["featuriser"]),
    ("features", lambda saved: saved[0]["featuriser"]["settings"]),
]


@pytest.mark.parametrize(("part", "place"), PLACES)
def test_an_unknown_field_asks_for_a_newer_release(shop, part, place):
    rewrite(shop.path, part, lambda saved: place(saved).update(flavour=1))
    with pytest.raises(FileError, match=r"shop\.hw uses the field 'flavour'.*newer hashweave"):
        Collection.open(shop.path)


@pytest.mark.parametrize(("part", "place"), PLACES)
def test_a_missing_field_is_damage_and_takes_no_default(shop, part, place):
    rewrite(shop.path, part, lambda saved: place(saved).pop(next(iter(place(saved)))))
    with pytest.raises(FileError, match=r"shop\.hw is damaged \(it lacks '"):
        Collection.open(shop.path)


@pytest.mark.parametrize("change", [{"kind": "smell"}, {"version": 99}])
def test_an_unknown_kind_asks_for_a_newer_release(shop, change):
    rewrite(shop.path, "features", lambda saved: saved[0]["featuriser"].update(change))
    with pytest.raises(FileError, match=r"uses the kind .*newer hashweave"):
        Collection.open(shop.path)


@pytest.fixture
def upgrade(monkeypatch):
    """Call it to become a release that reads short text backwards, and needs a format for that."""
    monkeypatch.setattr(tables, "FORMAT_VERSION", FORMAT_VERSION)
    known = set(base.REGISTRY)

    def install():
        @dataclass(frozen=True)
        class Backwards(ShortText, kind="short text", version=99):
            format_version = NEXT

            def transform(self, values, salt):
                return super().transform([value and value[::-1] for value in values], salt)

        tables.FORMAT_VERSION = NEXT

    yield install
    for key in base.REGISTRY.keys() - known:
        del base.REGISTRY[key]


def test_a_file_keeps_its_version_of_a_kind_until_it_is_refitted(shop, products, upgrade):
    before, version = shop.search(products[3]), shop.info()["format_version"]
    upgrade()
    later = Collection.open(shop.path)
    assert later.search(products[3]).equals(before)
    later.upsert(products[60:62])
    later.verify()
    assert later.info()["format_version"] == version
    later.refit()
    assert later.info()["format_version"] == NEXT
    assert later.search(products[3])["id", "distance"].row(0) == ("p3", 0)
    assert not later.search(products[3]).equals(before)
    later.refit(ignore=["name"])
    assert later.info()["format_version"] == version


def test_an_older_release_that_has_the_file_open_stops_at_the_refit(shop, upgrade, tmp_path):
    shop.search("bada")
    upgrade()
    Collection.open(shop.path).refit()
    export(shop.path, tmp_path / "codes", to="npy")
    tables.FORMAT_VERSION = FORMAT_VERSION
    for call in (shop.search, shop.delete, lambda _: QueryEncoder(tmp_path / "codes.model")):
        with pytest.raises(FileError, match=f"format version {NEXT}.*newer hashweave"):
            call("p1")
