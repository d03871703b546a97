"""How much is done at once. Every loop that only bounds its memory takes its size from here."""

from collections.abc import Iterator

BATCH_BYTES = 16_000_000
"""The size of a batch of arrays: small beside memory, and large beside the cost of a call."""
BATCH_ROWS = 20_000
"""The same for records whose cells are Python objects."""
CACHE_BYTES, CACHE_ROWS = 2_000_000, 2048
"""The same two for work that passes over its batch many times, and so should stay in the cache."""


def batch_size(item_bytes: float, budget: int = BATCH_BYTES) -> int:
    """How many items of this size make a batch. It is at least 16."""
    return max(int(budget / max(item_bytes, 1)), 16)


def spans(count: int, size: int = BATCH_ROWS) -> Iterator[slice]:
    """Slices that cover `count` items. There is an empty one for no items."""
    return (slice(start, min(start + size, count)) for start in range(0, max(count, 1), size))
