"""Choosing a column's kind: each kind makes its guess, and so do the reasons to ignore it."""

import re

import numpy as np

from hashweave.features.kinds import newest_kinds
from hashweave.features.kinds.short_text import ShortText
from hashweave.features.profile import ENOUGH, IGNORED, Evidence, Guess, Profile, mostly
from hashweave.tables.names import is_named, looks_like_key

_URL = re.compile(r"(https?://|www\.)\S+")
_DIGEST = re.compile(r"(?=.*[a-fA-F])[0-9a-fA-F-]{24,}")
_NUMBERED = re.compile(r"([^0-9 ]{0,12})([0-9]{1,18})")
_EPOCH = re.compile(r"(9[4-9][0-9]{7}|1[0-9]{9})([0-9]{3}){0,3}")
_TIME_WORDS = re.compile(r"time|timestamp|ts|epoch|unix|date|at|created|updated|modified")
_ROW_NAMES = re.compile(r"(?i)id|_id|index|idx|rowid|pk|unnamed.*|column_1")


def infer_kind(column: Profile, *, needed: bool = False) -> Guess:
    """The strongest guess. A `needed` column gets a kind even if it looks useless."""
    guesses = list(filter(None, (kind.recognise(column) for kind in newest_kinds().values())))
    best = max(guesses, key=lambda guess: guess.evidence)
    if (doubt := _doubt(column)) and doubt.evidence >= best.evidence:
        best = doubt._replace(fallback=best.fallback or best.kind) if column.texts else doubt
    if needed and best.kind == IGNORED:
        return best._replace(kind=best.fallback or ShortText.kind)
    return best


def _doubt(column: Profile) -> Guess | None:
    texts = column.texts
    if not texts:
        return Guess(IGNORED, Evidence.USELESS, "empty")
    if column.n_distinct == 1 and len(texts) >= ENOUGH:
        return Guess(IGNORED, Evidence.USELESS, "the same in every sampled row")
    if column.cells == "list" or column.is_few_valued:
        return None
    is_key = looks_like_key(column.name)
    if (is_key or len(texts) >= ENOUGH) and _counts_rows(column, is_key):
        return Guess(IGNORED, Evidence.USELESS if is_key else Evidence.NOISE, "numbers the rows")
    if mostly(_DIGEST.fullmatch, texts) and (is_key or len(texts) >= ENOUGH):
        return Guess(
            IGNORED, Evidence.USELESS if is_key else Evidence.NOISE, "keys that a program made"
        )
    if len(texts) < ENOUGH:
        return None
    if not column.for_entities and column.variety > 0.95 and mostly(_URL.fullmatch, texts):
        return Guess(IGNORED, Evidence.NOISE, "web addresses")
    is_time = is_named(column.name, _TIME_WORDS) and mostly(_EPOCH.fullmatch, texts)
    if is_time and not column.times_tell:
        return Guess(IGNORED, Evidence.NOISE, "timestamps")
    return None


def _counts_rows(column: Profile, is_key: bool) -> bool:
    """Whether the values were handed out to the rows, and so no duplicate would share one."""
    if column.variety < 1:
        return False
    if _ROW_NAMES.fullmatch(column.name) and mostly(lambda text: " " not in text, column.texts):
        return True
    parts = [_NUMBERED.fullmatch(text) for text in column.texts]
    if len(parts) < 2 or not all(parts) or len({part[1] for part in parts if part}) > 1:
        return False
    numbers = np.array([int(part[2]) for part in parts if part])
    density = len(numbers) / column.share / (np.ptp(numbers) + 1)
    ascending = (np.diff(numbers) > 0).mean()
    if is_key and (ascending > 0.9 or column.for_entities):
        return True
    return (ascending == 1 and density >= 0.01) or 0.5 <= density <= 1.1
