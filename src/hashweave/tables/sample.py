"""A bounded random sample of a table, which is the same however the table is cut into files."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from hashweave.tables.readers import Batch
from hashweave.views import Array, Mask

SAMPLE_BYTES = 96_000_000


@dataclass(frozen=True)
class Sample:
    batch: Batch
    """The rows with the smallest random keys, in the table's order."""
    keys: Array
    n_rows: int
    """How many rows they were drawn from."""


def draw_sample(
    batches: Iterable[Batch], size: int, seed: int, *, start: int = 0, bar: float = 1.0
) -> Sample:
    """A random sample of at most `size` rows, and of `SAMPLE_BYTES` in all.

    A part of a table takes the keys from its `start` on, so `pooled` gives the sample of the whole.
    Keys above `bar` are known to stand no chance.
    """
    rng = np.random.Generator(np.random.PCG64(seed).advance(start))
    kept: list[Sample] = []
    for batch in batches:
        keys = rng.random(len(batch))
        kept.append(_subset(batch, keys, keys <= bar, len(batch)))
        held = sum(part.batch.frame.estimated_size() for part in kept)
        if sum(len(part.keys) for part in kept) > 1.5 * size or held > 1.5 * SAMPLE_BYTES:
            kept = [pooled(kept, size)]
            bar = kept[0].keys.max()
    return pooled(kept, size)


def pooled(parts: Sequence[Sample], size: int) -> Sample:
    """The sample of a table, out of those of its parts."""
    if not parts:
        return Sample(Batch(pl.DataFrame(), np.empty(0, np.int64)), np.empty(0), 0)
    frame = pl.concat([part.batch.frame for part in parts], how="diagonal_relaxed")
    batch = Batch(frame, np.concatenate([part.batch.positions for part in parts]))
    keys, n_rows = np.concatenate([part.keys for part in parts]), sum(p.n_rows for p in parts)
    size = min(size, int(len(keys) * SAMPLE_BYTES / max(frame.estimated_size(), 1)) + 1)
    if len(keys) <= size:
        return Sample(batch, keys, n_rows)
    return _subset(batch, keys, keys < np.partition(keys, size)[size], n_rows)


def some_places(n_rows: int, size: int, seed: int) -> Array:
    """A sample of rows that can be reached by their place, in ascending order."""
    return np.sort(np.random.default_rng(seed).permutation(n_rows)[:size])


def _subset(batch: Batch, keys: Array, chosen: Mask, n_rows: int) -> Sample:
    batch = replace(batch, unconverted=None).filter(pl.Series(chosen)).compact()
    return Sample(batch, keys[chosen], n_rows)
