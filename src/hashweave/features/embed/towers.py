"""Networks that transformers runs: models of pictures, and both towers of a model such as CLIP."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hashweave.errors import import_extra
from hashweave.features.embed.cutting import Cutter, cutter
from hashweave.views import Array

SAFELY = {"trust_remote_code": False, "local_files_only": True}

_TEXTS_AT_ONCE = 32


def for_pictures(folder: Path, *, is_strict: bool) -> Callable[[Sequence[Any]], Array]:
    """The model in this folder, as a function from pictures to vectors.

    Unless `is_strict`, a map of the picture passes for a vector, as it did in release 0.1.
    """
    torch, transformers = import_extra("torch", "embed"), import_extra("transformers", "embed")
    if not any(folder.glob("*processor_config.json")):
        raise ValueError("it does not say how to prepare a picture")
    # Always Pillow: torchvision resizes a little differently, and not every machine has it.
    is_older = int(transformers.__version__.partition(".")[0]) < 5
    backend: dict[str, Any] = {"use_fast": False} if is_older else {"backend": "pil"}
    prepare = transformers.AutoImageProcessor.from_pretrained(folder, **backend, **SAFELY)
    model, lacking = _network(folder)
    forward = getattr(model, "get_image_features", model)
    # A classifier's checkpoint lacks the pooling layer, which then holds random numbers.
    can_pool = not any("pooler" in name for name in lacking)

    def run(pictures: Sequence[Any]) -> Array:
        pixels = prepare(list(pictures), return_tensors="pt", input_data_format="channels_last")
        with torch.inference_mode():
            output = _pooled(forward(pixel_values=pixels["pixel_values"]), can_pool)
        if is_strict and output[0].squeeze().ndim != 1:
            raise ValueError("it gives a map of each picture, and no stable vector")
        return output.flatten(1).numpy()

    return run


def for_texts(folder: Path) -> tuple[Callable[[Sequence[str]], Array], Cutter]:
    """The text tower and its cutter. Texts are padded in full, for some read the last place."""
    torch, transformers = import_extra("torch", "embed"), import_extra("transformers", "embed")
    tokeniser = transformers.AutoTokenizer.from_pretrained(folder, **SAFELY)
    model, _ = _network(folder)
    length = min(tokeniser.model_max_length, model.config.text_config.max_position_embeddings)

    def run(texts: Sequence[str]) -> Array:
        parts = []
        for first in range(0, len(texts), _TEXTS_AT_ONCE):
            some = list(texts[first : first + _TEXTS_AT_ONCE])
            tokens = tokeniser(
                some, padding="max_length", truncation=True, max_length=length, return_tensors="pt"
            )
            with torch.inference_mode():
                parts.append(_pooled(model.get_text_features(**tokens), True).numpy())
        return np.concatenate(parts)

    return run, cutter(tokeniser, length)


def _network(folder: Path) -> tuple[Any, list[str]]:
    """A network, and the names of the weights that its files lack."""
    model, loading = import_extra("transformers", "embed").AutoModel.from_pretrained(
        folder, use_safetensors=True, output_loading_info=True, **SAFELY
    )
    return model.float().eval(), loading["missing_keys"]


def _pooled(output: Any, can_pool: bool) -> Any:
    """The network's own summary of each input, or else the state of its first token."""
    if hasattr(output, "ndim"):
        return output
    pooled = output.get("pooler_output") if can_pool else None
    return output.last_hidden_state[:, 0] if pooled is None else pooled
