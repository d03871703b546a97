"""Text models that sentence-transformers runs."""

import json
import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from hashweave.errors import import_extra
from hashweave.features.embed.cutting import Cutter, cutter, uncut
from hashweave.features.embed.towers import SAFELY
from hashweave.tables.cells.placeholders import FreeText
from hashweave.views import Array

_STAGES = {"Transformer", "Pooling", "Normalize", "Dense", "LayerNorm", "StaticEmbedding"}
_DOCUMENT_PROMPTS = ("document", "passage", "corpus")


def for_texts(
    folder: Path, *, has_prompts: bool
) -> tuple[Callable[[Sequence[str]], Array], Cutter]:
    """The model in this folder, as a function from texts to vectors, and its cutter.

    A `FreeText` gets the model's prompt for queries, and any other text that for documents.
    """
    check_stages(folder)
    model = import_extra("sentence_transformers", "embed").SentenceTransformer(
        str(folder), device="cpu", model_kwargs={"use_safetensors": True}, **SAFELY
    )
    model.float().encode(["a trial"], show_progress_bar=False)
    named = model.prompts if has_prompts else {}
    query = named.get("query") or ""
    document = next(filter(None, map(named.get, _DOCUMENT_PROMPTS)), "")

    def run(texts: Sequence[str]) -> Array:
        if not (query or document):  # Any default prompt of the model's then applies.
            return model.encode(list(texts), show_progress_bar=False)
        prompts = [query if isinstance(text, FreeText) else document for text in texts]
        vectors = {}
        for prompt in set(prompts):
            some = [text for text, own in zip(texts, prompts, strict=True) if own == prompt]
            vectors[prompt] = iter(model.encode(some, prompt=prompt, show_progress_bar=False))
        return np.array([next(vectors[prompt]) for prompt in prompts])

    if model.max_seq_length in (None, math.inf):  # A table of tokens' vectors reads any length.
        return run, uncut
    prompt = document if query or document else model.prompts.get(model.default_prompt_name, "")
    return run, cutter(model.tokenizer, model.max_seq_length, prompt)


def check_stages(folder: Path) -> None:
    """sentence-transformers imports the classes that a model names, and falls back on pickles."""
    listing = folder / "modules.json"
    for stage in json.loads(listing.read_bytes()) if listing.exists() else []:
        package, *_, name = stage["type"].split(".")
        if package != "sentence_transformers" or name not in _STAGES:
            raise ValueError(f"it asks to run {stage['type']!r}")
        own = folder / stage["path"]
        if not own.resolve().is_relative_to(folder.resolve()):
            raise ValueError(f"its stage {stage['path']!r} lies outside its folder")
        if any(own.glob("*.bin")) and not any(own.glob("model*.safetensors")):
            raise ValueError(f"the weights of its stage {name} are pickled")
        if name == "Dense":
            function = json.loads((own / "config.json").read_bytes()).get("activation_function")
            if function and not function.startswith("torch.nn.modules."):
                raise ValueError(f"it asks to run {function!r}")
