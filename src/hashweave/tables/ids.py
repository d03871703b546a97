"""Ids: which column gives them, and how they are spelt."""

from collections.abc import Container, Sequence
from numbers import Integral, Real

from hashweave.errors import InputError, shown
from hashweave.tables.cells.text import id_texts
from hashweave.tables.images import FOLDER_COLUMN
from hashweave.tables.names import is_named_id, name_words, named_column
from hashweave.tables.readers import Table

_ID_WORDS = {"id", "uuid", "guid", "key", "pk", "sku"}


def as_id(value: object) -> str:
    """An id as it is stored: text as typed, and 7 or 7.0 as "7"."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if isinstance(value, Integral):
        return str(value)
    if isinstance(value, Real):
        return str(float(value)).removesuffix(".0")
    raise InputError(f"An id is a string or a number, not {shown(value)}.")


def is_row_number(id: str) -> bool:
    return id.isascii() and id.isdecimal() and len(id) < 18 and str(int(id)) == id


def count_rows(ids: Sequence[str]) -> bool:
    """Whether a sample of ids counts up from near 0."""
    if not all(map(is_row_number, ids)):
        return False
    return min(map(int, ids)) <= 1 + max(map(int, ids)) / 10


def no_such_id(id: str) -> InputError:
    return InputError(f"No record has the id {shown(id)}. Ids are compared exactly, as text.")


def choose_id(table: Table, wanted: object, ignore: Container[str] = ()) -> str | None:
    """The `wanted` column, or the one named id, or one so named whose first values all differ."""
    if wanted is not None:
        return named_column(wanted, table, "id column")
    if table.path is not None and table.path.is_dir():
        return FOLDER_COLUMN
    head = next(iter(table.batches()), None)
    columns = [name for name in table.columns if name not in ignore]
    named = [name for name in columns if is_named_id(name)]
    if named or head is None:
        return next(iter(named), None)
    for name in columns:
        words = name_words(name)
        # Further right, a column such as author_id more likely points into another table.
        placed = name == table.columns[0] or len(words) == 1
        if words and words[-1] in _ID_WORDS and placed and len(table.columns) > 1:
            ids = id_texts(head.frame[name].alias(""))
            if not ids.has_nulls() and ids.n_unique() == len(ids):
                return name
    return None
