"""Cutting a text into passages that a model reads to their end."""

import math
import re
from collections.abc import Callable
from typing import Any

Cutter = Callable[[str], list[str]]

_BREAKS = [re.compile(gap) for gap in (r"[.!?][\"')”’]?\s+|[。！？]|\n\s*\n", r"\s+")]
"""Between sentences, or else between words."""
_LEEWAY = 0.1
"""How far a cut may move to reach a break, as a share of a passage."""


def uncut(text: str) -> list[str]:
    return [text]


def cutter(tokeniser: Any, length: int, prompt: str = "") -> Cutter:
    """A cutter for a model that reads `length` tokens, its own marks and the prompt among them."""

    def count(text: str) -> int:
        return len(tokeniser(prompt + text, verbose=False)["input_ids"])

    taken = count("")
    return lambda text: passages(text, lambda part: count(part) - taken, max(length - taken, 1))


def passages(text: str, count: Callable[[str], int], room: int) -> list[str]:
    """The text in passages of like size, none of which counts more than `room` tokens."""
    if len(text) < 2 or (n_tokens := count(text)) <= room:
        return [text]
    n_passages = math.ceil(n_tokens / ((1 - _LEEWAY) * room))
    size = len(text) / n_passages
    cut = _break_near(text, max(1, round(n_passages // 2 * size)), round(_LEEWAY * size))
    parts = filter(None, (text[:cut].strip(), text[cut:].strip()))
    return [passage for part in parts for passage in passages(part, count, room)] or [""]


def _break_near(text: str, place: int, leeway: int) -> int:
    for pattern in _BREAKS:
        found = pattern.finditer(text, place - leeway, place + leeway)
        if ends := [gap.end() for gap in found]:
            return min(ends, key=lambda end: abs(end - place))
    return place
