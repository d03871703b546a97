"""Choosing a column's kind: each kind makes its guess, and so do the reasons to ignore it."""

import re
from collections.abc import Sequence

import numpy as np

from hashweave.features.kinds import newest_kinds
from hashweave.features.kinds.number import Number
from hashweave.features.kinds.short_text import ShortText
from hashweave.features.profile import (
    ENOUGH,
    IGNORED,
    Evidence,
    Guess,
    Profile,
    looks_like_key,
    mostly,
)

_URL = re.compile(r"(https?://|www\.)\S+")
_DIGEST = re.compile(r"[0-9a-fA-F-]{24,}")
_TIMESTAMP = re.compile(r"(\w{3},? )?\w{1,9}[-/. ]\w{1,9},?[-/. ]\d{1,4},?[T ]+\d\d?:\d\d.{0,22}")


def infer_kind(column: Profile, *, needed: bool = False) -> Guess:
    """The strongest guess. A `needed` column gets a kind even if it looks useless."""
    guesses = [_doubt(column), *(kind.recognise(column) for kind in newest_kinds().values())]
    best = max(filter(None, guesses), key=lambda guess: guess.evidence)
    if needed and best.kind == IGNORED:
        return best._replace(kind=best.fallback or ShortText.kind)
    return best


def _doubt(column: Profile) -> Guess | None:
    texts, plain = column.texts, Number.kind if column.numeric else ShortText.kind
    if not texts:
        return Guess(IGNORED, Evidence.USELESS, "empty")
    if column.n_distinct == 1 and len(texts) >= ENOUGH:
        return Guess(IGNORED, Evidence.USELESS, "the same in every sampled row", plain)
    if column.cells == "list" or column.variety <= 0.5:
        return None
    if looks_like_key(column.name) and mostly(lambda text: " " not in text, texts):
        return Guess(IGNORED, Evidence.USELESS, "looks like an id", ShortText.kind)
    if column.variety > 0.95 and len(texts) >= ENOUGH and (reason := _unique_noise(texts)):
        return Guess(IGNORED, Evidence.NOISE, reason, plain)
    return None


def _unique_noise(texts: Sequence[str]) -> str:
    """Why values that all differ would say nothing about what a record is, if they would not."""
    if mostly(_URL.fullmatch, texts):
        return "web addresses"
    if mostly(_TIMESTAMP.fullmatch, texts):
        return "timestamps"
    if mostly(_DIGEST.fullmatch, texts):
        return "looks like an id"
    if all(text.isdecimal() and len(text) < 40 for text in texts):
        steps = np.diff([float(text) for text in texts])
        long_and_even = len({len(text) for text in texts}) == 1 and len(texts[0]) >= 7
        counts_rows = (steps > 0).all() and steps.std() <= 1.5 * steps.mean()
        if long_and_even or counts_rows:
            return "looks like an id"
    return ""
