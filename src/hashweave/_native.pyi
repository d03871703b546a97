from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Bytes = NDArray[np.uint8]
_Mask = NDArray[np.bool_] | None
_Rows = NDArray[np.int64]
_Distances = NDArray[np.int32]
_Floats = NDArray[np.float32]
_Array = NDArray[Any]

BLOCK_ROWS: int
MAX_ROWS: int

class DamagedBlock(Exception): ...
class DamagedVector(Exception): ...
class Refused(Exception): ...

def block_bytes(n_bits: int, /) -> int: ...
def kernels() -> list[str]: ...

class Index:
    def __init__(
        self, n_bits: int, method: str, kernel: str, n_rows: int, body: _Bytes, /
    ) -> None: ...
    def add(self, codes: _Bytes, /) -> None: ...
    def search(
        self, queries: _Bytes, mask: _Mask, k: int, threads: int
    ) -> tuple[_Rows, _Distances]: ...
    def search_real(
        self, queries: _Floats, mask: _Mask, k: int, threads: int
    ) -> tuple[_Rows, _Floats]: ...
    def within(
        self, queries: _Bytes, mask: _Mask, radius: int, threads: int
    ) -> tuple[_Rows, _Rows, _Distances]: ...
    def pairs(self, mask: _Mask, radius: int, threads: int) -> tuple[_Rows, _Rows, _Distances]: ...
    def write_body(self, write: Callable[[bytes], object], /) -> int: ...
    @property
    def n_rows(self) -> int: ...
    @property
    def n_bytes(self) -> int: ...
    @property
    def n_by_tables(self) -> int: ...

class Quantiser:
    def __init__(
        self,
        metric: str,
        origin: _Floats,
        shuffles: NDArray[np.int32],
        centres: _Floats,
        kernel: str,
        /,
    ) -> None: ...
    def place(self, vectors: _Floats, /) -> _Floats: ...
    def assign(self, points: _Floats, /) -> NDArray[np.uint32]: ...
    def encode(self, vectors: _Floats, /) -> _Bytes: ...

class Segment:
    def __init__(
        self, quantiser: Quantiser, columns: _Bytes, first_row: int, end_row: int
    ) -> None: ...
    @property
    def end_row(self) -> int: ...
    @property
    def removed(self) -> _Rows: ...

class Originals:
    def __init__(self, quantiser: Quantiser, matrices: tuple[_Floats, ...], /) -> None: ...
    @property
    def n_rows(self) -> int: ...
    def read(self, rows: _Rows, sealed: bool, /) -> _Floats: ...
    def merits(self, queries: _Floats, rows: _Rows, /) -> _Floats: ...

_Effort = tuple[int, float, float, float, bool]

class Searcher:
    def __init__(self, quantiser: Quantiser, segments: tuple[Segment, ...], /) -> None: ...
    def search(
        self,
        queries: _Floats,
        mask: _Mask,
        k: int,
        effort: _Effort,
        originals: Originals | None,
        threads: int,
    ) -> tuple[_Rows, _Floats]: ...
    def estimates(
        self, queries: _Floats, mask: _Mask, k: int, slack: float, threads: int
    ) -> tuple[_Rows, _Floats]: ...
    def propose(
        self, queries: _Floats, mask: _Mask, k: int, effort: _Effort, threads: int
    ) -> tuple[_Rows, _Floats]: ...
    @property
    def n_visits(self) -> int: ...

# A hashweave.features.base.Text, and one with its weight and its usual number of words.
_Text = tuple[str, int, str]
_Field = tuple[_Text, float, float]
_Places = NDArray[np.int32]
_Input = _Text | _Floats | tuple[_Places, _Places, _Floats] | None

WHOLE_WEIGHT: int

def record_sums(
    first_row: int, n_rows: int, columns: list[tuple[str, list[object]]], /
) -> NDArray[np.uint32] | None: ...
def token_counts(text: _Text, n_rows: int, /) -> tuple[_Floats, _Places, _Places]: ...
def agreements(projections: _Floats, n_bits: int, codes: _Bytes, owners: _Places, /) -> _Places: ...
def usual_length(text: _Text, n_rows: int, /) -> float: ...
def word_chunk(fields: list[_Field], n_rows: int, lists: bool, /) -> bytes: ...
def without_rows(block: bytes, rows: list[int], /) -> tuple[bytes, set[bytes]]: ...
def without_words(counts: bytes, words: set[bytes], /) -> bytes: ...
def words_among(block: bytes, words: set[bytes], /) -> set[bytes]: ...

class Vectors:
    def present(self) -> _Bytes: ...
    def projections(self, seed: int, tail: _Floats, n_bits: int, /) -> _Floats: ...

class Features:
    def __init__(self, views: list[tuple[int, int, float, bool]], rarity: _Bytes, /) -> None: ...
    def vectors(self, inputs: list[_Input], n_rows: int, /) -> Vectors: ...
    def codes(
        self,
        inputs: list[_Input],
        n_rows: int,
        seed: int,
        tail: _Floats,
        n_bits: int,
        tolerance: float,
        /,
    ) -> tuple[_Bytes, _Bytes]: ...
    def compare(
        self,
        queries: Vectors,
        inputs: list[_Input],
        n_rows: int,
        owners: _Places,
        places: _Places,
        /,
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...

class Lexicon:
    def __init__(self, counts: bytes, n_records: int, /) -> None: ...
    def terms(
        self, fields: list[_Field], n_rows: int, free_text: bool, /
    ) -> tuple[bytes, _Places]: ...

class Postings:
    def __init__(self, blocks: list[bytes], skipped: int, /) -> None: ...
    def search(
        self, terms: bytes, depths: _Places, mask: _Mask
    ) -> tuple[_Places, _Rows, _Distances]: ...
    def scores(self, terms: bytes, queries: _Places, rows: _Places, /) -> _Distances: ...
    @property
    def n_rows(self) -> int: ...

def cut_words(texts: list[_Text | None], n_rows: int, /) -> tuple[bytes, NDArray[np.uint64]]: ...
def count_words(
    parts: list[_Array],
    n_columns: int,
    n_texts: int,
    places: _Places,
    is_counted: _Array,
    split: int,
    /,
) -> tuple[_Array, _Array, _Array, _Array, _Array]: ...
def list_words(wording: tuple, fields: _Array, is_target: _Array, in_pairs: bool, /) -> tuple: ...
def find_neighbors(
    wording: tuple,
    fields: _Array,
    lists: tuple,
    queries: _Places,
    n_postings: int,
    most: int,
    fewest: int,
    least_share: float,
    /,
) -> _Places: ...
def compare_pairs(
    wording: tuple,
    sources: _Places,
    keys: _Array,
    counts: _Array,
    surprise: _Array,
    implications: _Array,
    weights: _Array,
    n_right: int,
    first: _Places,
    second: _Places,
    nearness: list[_Array | None],
    /,
) -> tuple[_Array, _Array, _Array, _Array]: ...
def describe_pairs(
    inputs: object, pairs: object, places: _Places, log_odds: _Array | None, /
) -> _Array: ...
def judge_pairs(
    layers: dict[str, _Array], by_level: _Array, pairs: object, places: _Places, of_pairs: _Array, /
) -> tuple[_Array, _Array]: ...
def highest(
    first: _Places, second: _Places, scores: _Array, n_rows: int, depth: int, floor: float, /
) -> _Array: ...
def ranks_within(groups: _Places, scores: _Array, n_groups: int, /) -> _Places: ...
def first_equal(keys: _Array, /) -> _Places: ...
def usable_cores() -> int: ...

class Forest:
    def __init__(
        self, labels: _Places, rows: _Places, columns: _Places, values: _Places, n_same: int, /
    ) -> None: ...
    def bind(self, first: _Places, second: _Places, /) -> None: ...
    def agglomerate(
        self,
        first: _Places,
        second: _Places,
        weight: _Array,
        chance: _Array,
        component: _Places,
        cut: float,
        /,
    ) -> _Array: ...
    def labels(self) -> _Places: ...
