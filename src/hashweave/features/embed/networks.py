"""Loading and running pretrained networks, on the CPU and with no code of theirs."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from hashweave import forks
from hashweave.errors import FileError, HashweaveError, import_extra
from hashweave.features.embed.locating import Pin, folder_of
from hashweave.views import Array

Network = Callable[[Sequence[Any]], Array]

_SAFELY = {"trust_remote_code": False, "local_files_only": True}
_STAGES = {"Transformer", "Pooling", "Normalize", "Dense", "LayerNorm", "StaticEmbedding"}
# A tokeniser fails when two threads share it, and one run already uses every core.
_lock = forks.new_lock()


def embed(pinned: Pin, medium: str, inputs: Sequence[Any]) -> Array:
    """A vector of unit length for each text, or for each RGB picture."""
    with _lock:
        vectors = np.asarray(_load(pinned, medium)(inputs), np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)


@lru_cache(maxsize=4)
def _load(pinned: Pin, medium: str) -> Network:
    import_extra("torch", "embed")
    folder = folder_of(pinned)
    try:
        with _quietly():
            return _text_network(folder) if medium == "text" else _image_network(folder)
    except HashweaveError:
        raise
    except Exception as error:  # These libraries have no common type of error.
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise FileError(
            f"Cannot load {pinned.model!r} as a model of {medium}s: {reason}. "
            "Choose one that transformers runs without custom code."
        ) from error


@contextmanager
def _quietly() -> Iterator[None]:
    logging = import_extra("transformers", "embed").utils.logging
    had_bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        if had_bars:
            logging.enable_progress_bar()


def _text_network(folder: Path) -> Network:
    check_stages(folder)
    model = import_extra("sentence_transformers", "embed").SentenceTransformer(
        str(folder), device="cpu", model_kwargs={"use_safetensors": True}, **_SAFELY
    )
    model.float().encode(["a trial"], show_progress_bar=False)
    return lambda texts: model.encode(list(texts), show_progress_bar=False)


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


def _image_network(folder: Path) -> Network:
    torch, transformers = import_extra("torch", "embed"), import_extra("transformers", "embed")
    if not (folder / "preprocessor_config.json").exists():
        raise ValueError("it does not say how to prepare a picture")
    # Always Pillow: torchvision resizes a little differently, and not every machine has it.
    is_older = int(transformers.__version__.partition(".")[0]) < 5
    backend: dict[str, Any] = {"use_fast": False} if is_older else {"backend": "pil"}
    prepare = transformers.AutoImageProcessor.from_pretrained(folder, **backend, **_SAFELY)
    model, loading = transformers.AutoModel.from_pretrained(
        folder, use_safetensors=True, output_loading_info=True, **_SAFELY
    )
    forward = getattr(model.float().eval(), "get_image_features", model)
    # A classifier's checkpoint lacks the pooling layer, which then holds random numbers.
    can_pool = not any("pooler" in name for name in loading["missing_keys"])

    def run(pictures: Sequence[Any]) -> Array:
        pixels = prepare(list(pictures), return_tensors="pt", input_data_format="channels_last")
        with torch.inference_mode():
            output = forward(pixel_values=pixels["pixel_values"])
        if not isinstance(output, torch.Tensor):
            pooled = output.get("pooler_output") if can_pool else None
            output = output.last_hidden_state[:, 0] if pooled is None else pooled
        return output.flatten(1).numpy()

    return run
