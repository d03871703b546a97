"""What a hasher learned, frozen."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hashweave._system.files import PathLike, check_replaceable, replacing
from hashweave.codes import Codes
from hashweave.encoder import file
from hashweave.encoder.linear import encode_linear
from hashweave.encoder.parts import Embedding, HashFunction
from hashweave.encoder.steps.base import Saved
from hashweave.encoder.steps.combine import Join
from hashweave.encoder.steps.common import Linear, Sign
from hashweave.errors import FileError, InputError
from hashweave.views import Array, Data, Matrix, Presence, Views, as_views


@dataclass(frozen=True, eq=False, repr=False)
class Encoder(Saved, name="encoder"):
    """Turns views into codes, with NumPy and SciPy alone.

    Get one from `hashweave.load` or from a fitted hasher's `encoder_`. Its public face is
    `encode`, `project`, `save`, `n_bits` and `views`; the other fields may change.
    """

    embedding: Embedding
    function: HashFunction
    n_bits: int
    tolerance: float = 0.0
    """Projections this close to zero are zero, so that rounding cannot decide a bit."""

    def __repr__(self) -> str:
        return f"Encoder(n_bits={self.n_bits}, views={self.views})"

    @property
    def views(self) -> dict[str, int]:
        """The number of columns of each view, by name."""
        return {branch.name: branch.width for branch in self.embedding.branches}

    def encode(self, X: Data, *, present: Presence = None) -> Codes:
        """The codes of `X`: one matrix, or a dict with any of the views.

        `present` maps a view's name to a boolean array of the rows that have it. A row gets the
        same code alone or in any batch.
        """
        views = as_views(X, present, self.views)
        data = views.matrices[views.names[0]]
        if self._lone_map is None or not isinstance(data, np.ndarray) or len(data) < 64:
            return self._encode(views)
        with np.errstate(all="ignore"):
            codes, doubtful = encode_linear(self._lone_map, data, self.tolerance)
        codes[doubtful] = self._encode(views.take(doubtful))
        return codes

    def project(self, X: Data, *, present: Presence = None) -> NDArray[np.float32]:
        """The real values that `encode` quantises. For most methods, a 1-bit is a value above 0."""
        chunks = as_views(X, present, self.views).chunks(self.embedding.chunk_rows)
        return np.concatenate([self._project(chunk).astype(np.float32) for _, chunk in chunks])

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write a checksummed model file, atomically. `hashweave.load` reads it.

        It takes `force` to replace a file that is no model.
        """
        check_replaceable(path, file.MODEL_START, force)
        with replacing(path) as scratch:
            scratch.write_bytes(to_bytes(self))

    def _encode(self, views: Views) -> Codes:
        codes = np.empty((len(views), (self.n_bits + 7) // 8), dtype=np.uint8)
        for span, chunk in views.chunks(self.embedding.chunk_rows):
            codes[span] = np.packbits(self.function.quantiser(self._project(chunk)), axis=1)
        return codes

    def _project(self, views: Views) -> Array:
        views.check_finite()
        with np.errstate(all="ignore"):
            values = self.function.project(self.embedding(views))
        if not (finite := np.isfinite(values)).all():
            row = views.rows[finite.all(axis=1).argmin()]
            raise InputError(f"Row {row} holds values so large that they overflow. Scale it down.")
        return np.where(np.abs(values) > self.tolerance, values, 0.0)

    @cached_property
    def _lone_map(self) -> Linear | None:
        """The one step of an encoder that only takes the signs of a linear map of a dense view."""
        branch, *others = self.embedding.branches
        steps = branch.steps + self.embedding.steps + self.function.steps
        match steps, self.embedding.combiner, self.function.quantiser:
            case (Linear() as step,), Join(), Sign() if not others and not branch.is_sparse:
                return step
        return None


def calibrated(encoder: Encoder, sample: Views) -> Encoder:
    """`encoder` with a tolerance far below a typical projection, and always above its rounding.

    Rows do land exactly on a threshold: a row equal to the mean, duplicates at the median, or any
    row along a direction in which the data does not vary. If all rows do, a typical projection
    is itself rounding, so that is measured too, by shaking the input of each step.
    """
    values, rng = encoder._project(sample), np.random.default_rng(0)
    shaken = encoder.embedding(sample)
    for step in encoder.function.steps:
        shaken = step(_shake(shaken, rng))
    typical, rounding = np.abs(values).mean(), np.abs(shaken - values).max()
    return replace(encoder, tolerance=float(max(1e-8 * typical, rounding)))


def _shake(data: Matrix, rng: np.random.Generator) -> Matrix:
    """A copy with each value moved by some dozens of roundings."""
    shaken = data.copy()
    values = shaken.data if sparse.issparse(shaken) else shaken
    values *= rng.normal(1, 1e-14, values.shape)
    return shaken


def to_bytes(encoder: Encoder) -> bytes:
    return file.dump(encoder)


def from_bytes(content: bytes, source: str) -> Encoder:
    """Read a model file's content. `source` names it in errors."""
    encoder = file.parse(content, source)
    if not isinstance(encoder, Encoder):
        raise FileError(f"{source} does not hold a hashweave model.")
    return encoder


def load(path: PathLike) -> Encoder:
    """Read a model that a hasher or an encoder saved. This never runs code from the file."""
    try:
        with Path(path).open("rb") as stream:
            file.check_start(stream.read(file.START_BYTES), str(path))
            stream.seek(0)
            return from_bytes(stream.read(), str(path))
    except OSError as error:
        raise FileError(f"Cannot read the model {path}: {error.strerror or error}.") from error
