"""Loading, trying and running pretrained networks, on the CPU and with no code of theirs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from hashweave._system import forks
from hashweave.errors import FileError, HashweaveError, import_extra
from hashweave.features.embed import sentences, supplied, towers
from hashweave.features.embed.cutting import Cutter, uncut
from hashweave.features.embed.locating import Pin, folder_of, towers_of
from hashweave.views import Array

_ROUNDING = 2e-3
"""How far a unit vector may move between runs."""
# A tokeniser fails when two threads share it, and one run already uses every core.
_lock = forks.new_lock()


class _Network(NamedTuple):
    run: Callable[[Sequence[Any]], Array]
    cut: Cutter = uncut


def passages(pinned: Pin, text: str) -> list[str]:
    """The text in passages that the model reads to their end."""
    with _lock:
        return _load(pinned, "text").cut(text)


def embed(pinned: Pin, medium: str, inputs: Sequence[Any]) -> Array:
    """A vector of unit length for each text, or for each RGB picture."""
    if supplied.is_function(pinned):
        return _unit(supplied.run(pinned, inputs))
    with _lock:
        return _unit(_load(pinned, medium).run(inputs))


def check_stable(pinned: Pin, medium: str, samples: Sequence[Any]) -> None:
    """Refuse a model unless each of two unlike inputs has a vector of its own, whatever the batch.

    It is loaded twice, since weights that its files lack are drawn at random each time.
    """
    with _lock, _explaining(pinned, medium):
        together = _unit(_load(pinned, medium).run(samples))
        again = _load.__wrapped__(pinned, medium)
        alone = [_unit(again.run([sample]))[0] for sample in samples]
        if not np.isfinite(together).all() or np.array_equal(*together):
            raise ValueError("its output does not tell inputs apart")
        if any(
            a.shape != b.shape or np.linalg.norm(a - b) > _ROUNDING
            for a, b in zip(together, alone, strict=True)
        ):
            raise ValueError("it gives no stable vector, but another each time for the same input")


def _unit(output: Array) -> Array:
    vectors = np.asarray(output, np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)


@lru_cache(maxsize=4)
def _load(pinned: Pin, medium: str) -> _Network:
    import_extra("torch", "embed")
    folder = folder_of(pinned)
    with _explaining(pinned, medium), _quietly():
        if pinned.has_two_towers:
            folder = towers_of(folder) or folder
        if medium == "image":
            return _Network(towers.for_pictures(folder, is_strict=not pinned.is_first))
        if pinned.has_two_towers:
            return _Network(*towers.for_texts(folder))
        return _Network(*sentences.for_texts(folder, has_prompts=not pinned.is_first))


@contextmanager
def _explaining(pinned: Pin, medium: str) -> Iterator[None]:
    try:
        yield
    except HashweaveError:
        raise
    except Exception as error:  # These libraries have no common type of error.
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise FileError(
            f"Cannot load {pinned.model!r} as a model of {medium}s: {reason}. Choose one that was "
            "trained to give embeddings, and that transformers runs without custom code."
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
