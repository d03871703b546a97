"""Where a file stands in its history, which is what every cache of it is tied to."""

import secrets
from typing import NamedTuple

_KEPT_STAMPS = 64


class FileState(NamedTuple):
    epoch: str
    """Changes when the model or the row numbers do."""
    stamps: tuple[str, ...]
    """The names of the epoch's latest states: a random word, a point, and the `length` then."""
    n_rows: int
    n_hidden: int
    n_records: int
    next_id: int
    """The next id to hand out, where ids are row numbers."""
    seen_in: str = ""
    """Tells the file apart from any other, and from itself before a change. It is not stored."""

    @property
    def length(self) -> int:
        """Grows with every change within an epoch."""
        return self.n_rows + self.n_hidden

    @property
    def name(self) -> str:
        """Equal names mean equal content. Equal counts do not, once a backup was restored."""
        # The first release leaves no stamps, and nor does a shard's writer.
        stamped = self.stamps and self.stamps[-1].endswith(f".{self.length}")
        return self.stamps[-1] if stamped else f"{self.epoch}-{self.seen_in}.{self.length}"

    @property
    def last_word(self) -> str:
        """The random word that was stored last."""
        return (self.epoch, *self.stamps)[-1].partition(".")[0]

    def precedes(self, other: "FileState") -> bool:
        """Whether this is `other`, or a state that is known to have led to it."""
        return self.name == other.name or self.name in other.stamps

    def next_stamps(self) -> tuple[str, ...]:
        return (*self.stamps, f"{random_word()}.{self.length}")[-_KEPT_STAMPS:]


def random_word() -> str:
    return secrets.token_hex(8)
