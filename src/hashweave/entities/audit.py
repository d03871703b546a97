"""A measured precision, from the answers about a random sample of the accepted pairs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy.special import betaincinv

from hashweave.views import Array

_TAIL = 0.025


def drawn(n_pairs: int, count: int, seed: int) -> Array:
    """The places of a sample without replacement. A larger one starts with the smaller."""
    return np.random.default_rng(seed).permutation(n_pairs)[:count]


def blank_form(pairs: pl.DataFrame) -> pl.DataFrame:
    """With an empty column `same`, and without the probability, which would sway the answers."""
    same = pl.Series("same", dtype=pl.String).clear(pairs.height)
    return pl.DataFrame([same if own.name == "probability" else own for own in pairs])


def measured(verdicts: Sequence[bool]) -> dict[str, Any]:
    """The share of pairs that are right, with Clopper and Pearson's 95% interval."""
    n_right, n_wrong = sum(verdicts), len(verdicts) - sum(verdicts)
    low = betaincinv(n_right, n_wrong + 1, _TAIL) if n_right else 0
    high = betaincinv(n_right + 1, n_wrong, 1 - _TAIL) if n_wrong else 1
    return {
        "precision": n_right / len(verdicts),
        "precision_interval": (float(low), float(high)),
        "audited": len(verdicts),
        "wrong": n_wrong,
    }


def in_words(audit: dict[str, Any]) -> str:
    low, high = audit["precision_interval"]
    return (
        "Measured precision {precision:.3f}: {wrong:,} of {audited:,} audited pairs are wrong. "
    ).format_map(audit) + f"The 95% interval is {low:.3f} to {high:.3f}."
