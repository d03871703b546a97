"""A whole kind in one file: the hours from `opens` to `closes`, alike as far as they overlap."""

from dataclasses import dataclass, replace

import numpy as np

from hashweave.features.base import Featuriser
from hashweave.features.profile import Evidence, Guess

COLUMNS = ("opens", "closes")


@dataclass(frozen=True)
class Hours(Featuriser, kind="hours"):
    saved = ("latest",)
    cells = "number"
    as_typed = False

    latest: int = 1

    @classmethod
    def recognise(cls, column):
        is_ours = column.name in COLUMNS and all(name in column.table for name in COLUMNS)
        return Guess(cls.kind, Evidence.EVIDENT) if is_ours else None

    @classmethod
    def grouped(cls, columns):
        return [COLUMNS]

    def read(self, columns, ids):
        return [None if None in pair else pair for pair in zip(*columns, strict=True)]

    def fit(self, values):
        return replace(self, latest=int(max(pair[1] for pair in values if pair)))

    def dense_widths(self):
        return {"": self.latest}

    def transform(self, values, salt):
        opens, closes = np.array([pair or (0, 0) for pair in values]).reshape(-1, 2).T[:, :, None]
        hours = np.arange(self.latest)
        return {"": ((opens <= hours) & (hours < closes)).astype(np.float32)}
