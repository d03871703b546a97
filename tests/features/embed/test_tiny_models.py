"""Prompts, two towers and unusable outputs, on models with random weights that are made here."""

import json

import pytest
from PIL import Image

from hashweave import Collection, HashweaveError
from hashweave.features.embed import locating, networks
from hashweave.features.kinds.image_embedding import ImageEmbedding
from hashweave.features.kinds.text_embedding import TextEmbedding
from hashweave.tables.cells.placeholders import FreeText
from tests.optional import missing
from tests.shapes import write_shapes

try:
    import sentence_transformers
    import tokenizers
    import torch
    import transformers
except ImportError as error:
    absent = error.name
    pytestmark = pytest.mark.usefixtures("lacking")

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "a", "red", "blue", "star", "ring", "ask", "tell"]
SIZES = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
PICTURES = {"image_size": 32, "patch_size": 8}


@pytest.fixture
def lacking():
    missing(f"{absent} is not installed")


def save_tokeniser(folder):
    vocabulary = {word: number for number, word in enumerate(WORDS)}
    core = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "[UNK]"))
    core.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    core.post_processor = tokenizers.processors.TemplateProcessing(
        "[CLS] $A [SEP]", special_tokens=[("[CLS]", 2), ("[SEP]", 3)]
    )
    tokeniser = transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, pad_token="[PAD]", model_input_names=["input_ids", "attention_mask"]
    )
    tokeniser.save_pretrained(folder)
    return tokeniser


def text_model(folder, prompts):
    torch.manual_seed(0)
    transformers.BertModel(transformers.BertConfig(vocab_size=len(WORDS), **SIZES)).save_pretrained(
        folder
    )
    save_tokeniser(folder)
    plain = sentence_transformers.SentenceTransformer(str(folder), device="cpu")
    plain.save(str(folder), create_model_card=False)
    (folder / "config_sentence_transformers.json").write_text(json.dumps({"prompts": prompts}))
    return lambda *texts: plain.encode(list(texts), normalize_embeddings=True)


def clip(folder):
    """A function from words and files to their vectors, by transformers' own forward pass."""
    torch.manual_seed(0)
    text = {"vocab_size": len(WORDS), "pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
    config = transformers.CLIPConfig(
        text_config=SIZES | text, vision_config=SIZES | PICTURES, projection_dim=12
    )
    model = transformers.CLIPModel(config).eval()
    model.save_pretrained(folder)
    tokeniser = save_tokeniser(folder)
    is_older = transformers.__version__.startswith("4.")
    kind = transformers.CLIPImageProcessor if is_older else transformers.CLIPImageProcessorPil
    prepare = kind(size={"shortest_edge": 32}, crop_size=32)
    if is_older:
        prepare.save_pretrained(folder)
    else:
        transformers.CLIPProcessor(prepare, tokeniser).save_pretrained(folder)
        assert not (folder / "preprocessor_config.json").exists()

    def vectors(words, files):
        pixels = prepare([Image.open(file).convert("RGB") for file in files], return_tensors="pt")
        with torch.inference_mode():
            output = model(**tokeniser([words], return_tensors="pt"), **pixels)
        return output.text_embeds[0].numpy(), output.image_embeds.numpy()

    return vectors


def embedded(kind, texts):
    """Each text's vector, with no centring."""
    return kind.fit([]).transform(kind.extract(texts), 0)[""]


def as_in_the_first_release(kind, folder):
    digest = locating._digest(folder, locating._FIRST_FILES)
    return kind(str(folder), digest, digest)


@pytest.mark.parametrize("name", ["document", "passage"])
def test_queries_and_documents_get_their_own_prompts(tmp_path, name):
    plain = text_model(tmp_path, {"query": "ask ", name: "tell "})
    texts = ["red star", FreeText("red star"), "a ring"]
    found = embedded(TextEmbedding.named(str(tmp_path)), texts)
    assert found == pytest.approx(plain("tell red star", "ask red star", "tell a ring"), abs=1e-3)
    found = embedded(as_in_the_first_release(TextEmbedding, tmp_path), texts)
    assert found == pytest.approx(plain(*map(str, texts)), abs=1e-3)


def test_a_long_text_is_read_to_its_end_in_passages(tmp_path):
    plain = text_model(tmp_path, {"document": "tell " * 12})
    halves = ["star " * 250 + "red.", "blue " * 246 + "ring"]  # The model reads 512 tokens.
    fitting, long = "ring " * 498, " ".join(halves)
    kind = TextEmbedding.named(str(tmp_path))
    values = [None, *kind.extract([fitting, long, FreeText(long)])]
    kind = kind.fit(values)
    vectors, owners = kind.passages(values)
    expected = plain(*("tell " * 12 + half for half in halves)) - kind.centre
    assert (owners.tolist(), kind.format_version) == ([2, 2], 3)
    assert vectors == pytest.approx(expected, abs=1e-3)
    assert kind.transform(values, 0)[""][2] == pytest.approx(expected.mean(axis=0), abs=1e-3)


def test_an_earlier_collection_goes_on_reading_the_start(tmp_path):
    plain, long = text_model(tmp_path, {}), "red " * 510 + "blue " * 500
    kind = TextEmbedding(*locating.pin(str(tmp_path)))
    assert embedded(kind, [long]) == pytest.approx(plain("red " * 510), abs=1e-3)
    assert (kind.format_version, kind.passages(kind.extract([long]))) == (2, None)


def test_a_collection_takes_free_text_for_a_query_and_a_value_for_a_document(tmp_path):
    text_model(tmp_path / "model", {"query": "ask ", "document": "ask ask "})
    texts = ["red star", "ask red star", "blue ring"]
    collection = Collection.build(
        tmp_path / "c.hw",
        [{"id": text, "text": text} for text in texts],
        kinds={"text": "text-embedding"},
        embed={"text": tmp_path / "model"},
    )
    for query, id in (("ask red star", "red star"), ({"text": "ask red star"}, "ask red star")):
        assert collection.search(query, 1)["id", "score"].row(0) == (id, pytest.approx(1, abs=1e-3))


def test_words_find_pictures_with_no_caption_by_the_cosine_of_two_towers(tmp_path):
    write_shapes(tmp_path, n_colours=2)
    vectors = clip(tmp_path / "model")
    collection = Collection.build(
        tmp_path / "c.hw",
        tmp_path / "images",
        kinds={"image": "image-embedding"},
        embed={"image": tmp_path / "model"},
    )
    hits = collection.search("a red star", len(collection))
    words, pictures = vectors("a red star", [tmp_path / id for id in hits["id"]])
    assert len(hits) == len(collection)
    assert hits["score"].to_numpy() == pytest.approx(pictures @ words, abs=5e-3)
    kind = TextEmbedding.named(str(tmp_path / "model")).fit([])
    assert embedded(kind, ["a red star"])[0] == pytest.approx(words, abs=1e-3)
    assert len(kind.passages(kind.extract(["blue " * 200])).owners) == 3  # The tower reads 77.


def test_a_picture_finds_captions_with_no_picture_by_the_cosine_of_two_towers(tmp_path):
    write_shapes(tmp_path, n_colours=2)
    vectors, captions = clip(tmp_path / "model"), ["a red star", "blue ring", "red", "a star"]
    query, *stored = sorted((tmp_path / "images").iterdir())[:6]
    rows = [{"image": str(path), "caption": None} for path in stored]
    collection = Collection.build(
        ":memory:",
        rows + [{"image": None, "caption": caption} for caption in captions],
        kinds={"image": "image-embedding", "caption": "text-embedding"},
        embed=dict.fromkeys(["image", "caption"], tmp_path / "model"),
    )
    hits = collection.search({"image": query}, where="image is null")
    cosines = [(both := vectors(caption, [query]))[1][0] @ both[0] for caption in hits["caption"]]
    assert sorted(hits["caption"]) == sorted(captions)
    assert hits["score"].to_numpy() == pytest.approx([cosine / 2 for cosine in cosines], abs=5e-3)


def test_the_settings_of_a_processor_are_part_of_the_model(tmp_path):
    clip(tmp_path)
    first, pinned = (
        as_in_the_first_release(ImageEmbedding, tmp_path).pin,
        locating.pin(str(tmp_path)),
    )
    with (tmp_path / "processor_config.json").open("a") as file:
        file.write(" ")
    with pytest.raises(HashweaveError, match="different from the one"):
        locating.folder_of(pinned)
    assert locating.folder_of(first) == tmp_path


def segformer():
    sizes = {"depths": [1], "sr_ratios": [1], "hidden_sizes": [8], "num_attention_heads": [1]}
    return transformers.SegformerModel(transformers.SegformerConfig(num_encoder_blocks=1, **sizes))


def masked_autoencoder():
    config = transformers.ViTMAEConfig(initializer_range=0.2, **SIZES, **PICTURES)
    return transformers.ViTMAEModel(config)


def short_of_weights():
    model = transformers.ViTModel(
        transformers.ViTConfig(initializer_range=0.2, **SIZES, **PICTURES)
    )
    model.config.num_hidden_layers = 2
    return model


@pytest.mark.parametrize("make", [segformer, masked_autoencoder, short_of_weights])
def test_a_model_that_gives_no_stable_vector_is_refused(tmp_path, make):
    torch.manual_seed(0)
    make().save_pretrained(tmp_path)
    preparation = {"image_processor_type": "ViTImageProcessor", "size": 32}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(preparation))
    with pytest.raises(HashweaveError, match="no stable vector"):
        ImageEmbedding.named(str(tmp_path))
    # A collection that was built with it in release 0.1 can still be searched.
    first = as_in_the_first_release(ImageEmbedding, tmp_path).pin
    assert networks.embed(first, "image", [Image.new("RGB", (40, 40))]).ndim == 2
