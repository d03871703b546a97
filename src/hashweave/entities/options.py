"""What the user asks of `dedupe` or `link`."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from hashweave.errors import InputError
from hashweave.features.cleaning import id_texts
from hashweave.features.text.placeholders import Placeholders
from hashweave.features.text.words import as_label
from hashweave.readers.tables.names import column_names
from hashweave.views import Array

EVEN = 0.5


@dataclass(frozen=True)
class Options:
    min_probability: float = EVEN
    same: Sequence[str] = ()
    different: Sequence[str] = ()

    @classmethod
    def checked(cls, min_probability: Any, same: Any, different: Any) -> "Options":
        cut = EVEN if min_probability is None else min_probability
        if not isinstance(cut, Real) or not 0 < float(cut) < 1:
            raise InputError(f"min_probability must be above 0 and below 1, not {cut!r}.")
        options = cls(float(cut), column_names(same or ()), column_names(different or ()))
        for name in set(options.same) & set(options.different):
            raise InputError(f"Column {name!r} cannot be both the same and different.")
        return options


def numbered(*columns: pl.Series) -> Array:
    """A number for each value, whatever its case and accents, and -1 for a missing one."""
    texts = pl.concat([id_texts(column.alias("")) for column in columns]).fill_null("").to_list()
    distinct = list(dict.fromkeys(texts))
    labels = list(map(as_label, Placeholders.of(texts).texts(distinct)))
    numbers = {label: number for number, label in enumerate(labels)} | {"": -1}
    by_text = {text: numbers[label] for text, label in zip(distinct, labels, strict=True)}
    return np.array([by_text[text] for text in texts], np.int64)
