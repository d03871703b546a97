import json
import shutil

import numpy as np
import pytest
from PIL import Image

from hashweave import Collection, HashweaveError
from hashweave.errors import FileError
from hashweave.features.embed import locating, networks, sentences
from hashweave.features.kinds.image_embedding import ImageEmbedding
from hashweave.features.kinds.text_embedding import TextEmbedding
from tests.optional import missing
from tests.shapes import draw, write_shapes

THINGS = [
    {"id": "dog", "text": "a puppy chases its ball", "price": 3},
    {"id": "car", "text": "the automobile needs petrol", "price": 9000},
    {"id": "soup", "text": "tomato broth with basil", "price": 5},
    {"id": "blank", "text": None, "price": 1},
]


def pinned(kind):
    for module in ("torch", "transformers", "sentence_transformers"):
        try:
            __import__(module)
        except ImportError:
            missing(f"{module} is not installed")
    try:
        return locating.pin(kind.default_model)
    except FileError as error:
        missing(str(error))


@pytest.fixture(scope="module")
def text_model():
    return pinned(TextEmbedding)


@pytest.fixture(scope="module")
def image_model():
    return pinned(ImageEmbedding)


def tiny_image_model(folder, seed=0):
    """A classifier with random weights, whose checkpoint has no pooling layer."""
    import torch
    import transformers

    torch.manual_seed(seed)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "image_size": 32, "patch_size": 8}
    config = transformers.ViTConfig(num_hidden_layers=1, num_attention_heads=1, **sizes)
    transformers.ViTForImageClassification(config).save_pretrained(folder)
    preparation = {"image_processor_type": "ViTImageProcessor", "size": 32}
    (folder / "preprocessor_config.json").write_text(json.dumps(preparation))
    return folder


def test_a_text_model_finds_meaning_where_no_word_is_shared(cli, tmp_path, text_model):
    (tmp_path / "things.json").write_text(json.dumps(THINGS))
    built = cli("build", tmp_path / "things.json", "-o", tmp_path / "c.hw", "--embed", "text")
    assert f"{text_model.model}, revision {text_model.revision}" in built.out
    collection = Collection.open(tmp_path / "c.hw")
    collection.upsert([{"id": "sea", "text": "waves break on a sandy shore"}])
    for query, id in (("dog", "dog"), ({"text": "vehicle fuel"}, "car"), ("ocean", "sea")):
        hit = collection.search(query, 1, explain=True).row(0, named=True)
        assert hit["id"] == id
        assert hit["share.text:embedding"] > hit["share.text"]
    collection.refit(ignore=["text:embedding"])
    assert collection.info()["models"] == []


def test_text_vectors_match_the_figures_that_sentence_transformers_publishes(text_model):
    texts = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
    vectors = networks.embed(text_model, "text", texts)
    assert vectors[1:] @ vectors[0] == pytest.approx([0.6660, 0.1046], abs=2e-3)


def test_a_refit_keeps_the_revision_and_the_vectors(tmp_path, text_model, monkeypatch):
    model = f"{text_model.model}@{text_model.revision}"
    collection = Collection.build(tmp_path / "c.hw", THINGS, embed={"text": model})
    monkeypatch.setattr(locating, "pin", lambda name: pytest.fail("the name was looked up again"))
    monkeypatch.setattr(networks, "embed", lambda *_: pytest.fail("a text was embedded again"))
    collection.refit(bits=64, weights={"text:embedding": 3})
    collection.verify()
    assert collection.info()["models"][0]["revision"] == text_model.revision


def test_an_image_model_tells_shapes_apart_whatever_their_colour(tmp_path, image_model):
    write_shapes(tmp_path, n_colours=1)
    collection = Collection.build(
        tmp_path / "c.hw", tmp_path / "images", kinds={"image": "image-embedding"}
    )
    assert [model["model"] for model in collection.info()["models"]] == [image_model.model]
    star = draw("blue", "star", "sand", np.random.default_rng(1))
    assert collection.search({"image": star}, 1)["id"].to_list() == ["images/0-2.png"]


def test_a_folder_whose_model_has_changed_is_refused(tmp_path, image_model):
    write_shapes(tmp_path, n_colours=1)
    model, query = tiny_image_model(tmp_path / "model"), {"image": tmp_path / "images/0-1.png"}
    collection = Collection.build(tmp_path / "c.hw", tmp_path / "images")
    collection.refit(embed={"image": model})

    def first_hit():
        networks._load.cache_clear()
        return collection.search(query, 1).select("id", "score").row(0)

    assert first_hit() == ("images/0-1.png", pytest.approx(1, abs=1e-3))
    tiny_image_model(model, seed=1)
    with pytest.raises(HashweaveError, match="different from the one"):
        first_hit()
    with pytest.raises(HashweaveError, match="different from the one"):
        collection.upsert(tmp_path / "images")
    collection.refit(embed={"image": model})
    assert first_hit() == ("images/0-1.png", pytest.approx(1, abs=1e-3))
    shutil.rmtree(model)
    with pytest.raises(HashweaveError, match="is gone"):
        first_hit()


def test_odd_pictures_and_a_model_of_the_wrong_medium(tmp_path, image_model):
    model = str(tiny_image_model(tmp_path / "model"))
    for name, size in (("dot.png", (1, 1)), ("strip.png", (30_000, 3))):
        Image.new("RGB", size).save(tmp_path / name)
    paths = [str(tmp_path / name) for name in ("dot.png", "absent.png", "strip.png")]
    found = ImageEmbedding.named(model).extract(paths)
    assert [isinstance(one, bytes) for one in found] == [True, False, True]
    with pytest.raises(HashweaveError, match="as a model of texts"):
        TextEmbedding.named(model).extract(["words"])


def test_pickled_weights_are_refused(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "pytorch_model.bin").touch()
    with pytest.raises(HashweaveError, match="no safetensors"):
        locating.pin(str(tmp_path))


@pytest.mark.parametrize(
    ("stage", "files", "reason"),
    [
        ("custom.Module", {}, "asks to run"),
        ("sentence_transformers.models.Dense", {"pytorch_model.bin": ""}, "pickled"),
        (
            "sentence_transformers.models.Dense",
            {"config.json": '{"activation_function": "custom.function"}'},
            "asks to run",
        ),
    ],
)
def test_stages_that_would_run_code_are_refused(tmp_path, stage, files, reason):
    (tmp_path / "modules.json").write_text(json.dumps([{"type": stage, "path": "1_Stage"}]))
    (tmp_path / "1_Stage").mkdir()
    for name, content in files.items():
        (tmp_path / "1_Stage" / name).write_text(content)
    with pytest.raises(ValueError, match=reason):
        sentences.check_stages(tmp_path)


def test_the_code_that_a_model_brings_is_not_run(tmp_path, image_model):
    model = tiny_image_model(tmp_path / "model")
    (model / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    classes = {"AutoConfig": "custom.Config", "AutoModel": "custom.Model"}
    (model / "config.json").write_text(json.dumps({"model_type": "custom", "auto_map": classes}))
    with pytest.raises(HashweaveError, match="Cannot load"):
        ImageEmbedding.named(str(model)).fit([])
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("embed", "message"),
    [
        (["txet"], "Did you mean 'text'"),
        (["price"], "only text and images"),
        ({"text": "./no/such/folder"}, "neither a folder nor a name"),
        ({"text": 3}, "A model is a name"),
    ],
)
def test_mistakes_are_explained(tmp_path, embed, message):
    with pytest.raises(HashweaveError, match=message):
        Collection.build(tmp_path / "c.hw", THINGS, embed=embed)
    assert not list(tmp_path.iterdir())
