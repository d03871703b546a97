"""Which columns of two tables hold the same thing, going by their names and by their values."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import polars as pl

from hashweave.errors import InputError, unknown_name
from hashweave.tables.cells.alphabet import fold
from hashweave.tables.cells.dates import infer_date_style
from hashweave.tables.cells.numbers import written_out
from hashweave.tables.cells.placeholders import is_placeholder
from hashweave.tables.cells.text import holds_matrices, id_texts
from hashweave.tables.names import (
    LATITUDE,
    LONGITUDE,
    Alignment,
    column_names,
    find_column,
    is_named,
    name_words,
)
from hashweave.tables.readers import Batch, Table

SAMPLED_ROWS = 5000

_WORD = re.compile(r"[^\W_]+")
_NUMERAL = re.compile(r"[$€£]?([-+]?[0-9,]*\.?[0-9]+)")
_ALIKE, _GAIN = 0.2, 0.03
_MISNAMED, _EVIDENT = 0.1, 0.5
_SHARED_CODES, _SHORTEST_CODE, _NATIONAL_DIGITS = 3, 7, 9
_FILLER = "\0"


def align(
    own: pl.DataFrame, other: pl.DataFrame, asked: Mapping[str, Any] | None = None
) -> Alignment:
    """Pair the columns of two tables, given samples. `asked` settles some of those of `own`."""
    found = checked_alignment(asked or {}, own.columns, other.columns)
    lefts = sorted(set(own.columns).difference(found))
    rights = sorted(set(other.columns).difference(*found.values()))
    bags = [
        {name: _bag(frame[name].alias("")) for name in names}
        for frame, names in ((own, lefts), (other, rights))
    ]

    def overlap(group: tuple[Sequence[str], Sequence[str]]) -> float:
        return _overlap(
            *(
                sum((side[name] for name in names), Counter[str]())
                for side, names in zip(bags, group, strict=True)
            )
        )

    # Where every value is another and one table is much larger, a few shared ones say enough.
    codes = [{name: _codes(bag) for name, bag in side.items()} for side in bags]
    overlaps = {
        (left, right): max(
            _overlap(bags[0][left], bags[1][right]),
            _ALIKE * (len(codes[0][left] & codes[1][right]) >= _SHARED_CODES),
        )
        for left in lefts
        for right in rights
    }

    def merit(pair: tuple[str, str]) -> float:
        is_named_alike = _plain(pair[0]) == _plain(pair[1])
        is_misnamed = overlaps[pair] < _MISNAMED and any(
            overlaps[pair[0], r] > _EVIDENT for r in rights
        )
        return overlaps[pair] + (is_named_alike and not is_misnamed)

    groups: list[tuple[list[str], list[str]]] = []
    for pair in sorted(overlaps, key=merit, reverse=True):
        is_free = not any(pair[0] in ours or pair[1] in theirs for ours, theirs in groups)
        if is_free and merit(pair) >= _ALIKE:
            groups.append(([pair[0]], [pair[1]]))
    # A column that is left over may be a part of what the other table has in one.
    for side, names in enumerate((lefts, rights)):
        for name in [name for name in names if not any(name in group[side] for group in groups)]:
            open_groups = [group for group in groups if len(group[1 - side]) == 1]
            grown = [
                ([*g[0], name], g[1]) if side == 0 else (g[0], [*g[1], name]) for g in open_groups
            ]
            gains = [
                overlap(new) - overlap(old) for new, old in zip(grown, open_groups, strict=True)
            ]
            if gains and max(gains) >= _GAIN:
                open_groups[gains.index(max(gains))][side].append(name)
    places = {name: (place, 0) for place, name in enumerate(own.columns)}
    for ours, theirs in groups:
        ours = _in_order(ours, bags[0], other[theirs[0]])
        places |= {name: (places[ours[0]][0], rank) for rank, name in enumerate(ours)}
        found |= dict.fromkeys(ours, _in_order(theirs, bags[1], own[ours[0]]))
    return {name: found.get(name, []) for name in sorted(places, key=places.__getitem__)}


def scrambled(frame: pl.DataFrame, size: int) -> pl.DataFrame:
    """At most `size` values of each column, which are the same for any order of the rows."""
    step = frame.height // size + 1
    columns = (column.alias("") for column in frame)
    some = (c.gather(c.to_physical().hash().arg_sort()[::step]) for c in columns)
    return pl.DataFrame([c.alias(name) for c, name in zip(some, frame.columns, strict=True)])


def aligned(table: Table, alignment: Alignment, kept: Sequence[str] = ()) -> Table:
    """The table with each batch as `aligned_frame` gives it."""

    def pieces() -> Iterator[Batch]:
        for piece in table.batches():
            columns = aligned_frame(piece.frame, alignment, kept).get_columns()
            # A row that has nothing in these columns must keep its place.
            columns.append(pl.repeat(True, len(piece), eager=True).alias(_FILLER))
            yield replace(piece, frame=pl.DataFrame(columns))

    return table.derived(_parts(alignment, kept), pieces)


def aligned_frame(
    frame: pl.DataFrame, alignment: Alignment, kept: Sequence[str] = ()
) -> pl.DataFrame:
    """The rows under the other table's names, but for `kept`. A whole fills each of its parts."""
    parts = _parts(alignment, kept).items()
    return pl.DataFrame({name: _joined([frame[one] for one in own]) for name, own in parts})


def _parts(alignment: Alignment, kept: Sequence[str]) -> dict[str, list[str]]:
    parts: dict[str, list[str]] = {name: [name] for name in kept}
    for name, others in alignment.items():
        for other in others:
            parts.setdefault(other, []).append(name)
    return parts


def _joined(columns: Sequence[pl.Series]) -> pl.Series:
    if len(columns) == 1:
        return columns[0].alias("")
    texts = pl.DataFrame({str(n): id_texts(column.alias("")) for n, column in enumerate(columns)})
    return texts.select(pl.concat_str(pl.all(), separator=" ", ignore_nulls=True)).to_series()


def checked_alignment(
    asked: Mapping[str, Any], own: Sequence[str], other: Sequence[str]
) -> Alignment:
    if not isinstance(asked, Mapping):
        raise InputError(f"align must be a dict by column name, not {asked!r}.")

    def named(name: str, among: Sequence[str]) -> str:
        if (found := find_column(name, among)) is None:
            raise unknown_name("column to align", name, among)
        return found

    return {
        named(str(name), own): [named(one, other) for one in column_names(others or ())]
        for name, others in asked.items()
    }


def _in_order(parts: list[str], bags: Mapping[str, Counter[str]], whole: pl.Series) -> list[str]:
    """The parts, by where their words stand in the values of the whole."""
    if len(parts) == 1:
        return parts
    texts = id_texts(whole.alias("")).drop_nulls()
    values = [_WORD.findall(fold(text[:300])) for text in texts.gather_every(len(texts) // 500 + 1)]

    def place(part: str) -> float:
        words = ((at / len(value), word) for value in values for at, word in enumerate(value))
        return fmean([at for at, word in words if word in bags[part]] or [1])

    return sorted(parts, key=place)


def _plain(name: str) -> str:
    """The name's letters, with one word for each of the two coordinates however it is called."""
    words = (
        "lat" if is_named(word, LATITUDE) else "lon" if is_named(word, LONGITUDE) else word
        for word in name_words(name)
    )
    return fold("".join(words)) or name


def _bag(column: pl.Series) -> Counter[str]:
    """A column's words. A date, a number or a code is one word, however it is spelt."""
    is_vector = isinstance(column.dtype, pl.List) and column.dtype.inner.is_float()
    if column.dtype == pl.Binary or is_vector or holds_matrices(column.dtype):
        return Counter()
    texts = [t[:300].strip() for t in id_texts(column).drop_nulls() if not is_placeholder(t)]
    if style := infer_date_style(texts[:500]):
        return Counter(str(day) for day in map(style.day, texts) if day)
    bag = Counter[str]()
    for text in map(written_out, texts):
        words = _WORD.findall(fold(text))
        if numeral := _NUMERAL.fullmatch(text):
            words = [f"{float(numeral[1].replace(',', '')):.15g}"]
        elif len(digits := "".join(words)) >= _SHORTEST_CODE and digits.isdigit():
            words = [digits.lstrip("0")]
        # A telephone number may have its country's code in front.
        bag.update(word[-_NATIONAL_DIGITS:] if word.isdigit() else word for word in words)
    return bag


def _codes(bag: Counter[str]) -> set[str]:
    """The long numbers of a column that has little else."""
    found = {word for word in bag if len(word) >= _SHORTEST_CODE and word.isdigit()}
    return found if len(found) > len(bag) / 2 else set()


def _overlap(first: Counter[str], second: Counter[str]) -> float:
    """Bhattacharyya's coefficient of two distributions of words."""
    shared = sum((first[word] * second[word]) ** 0.5 for word in first.keys() & second.keys())
    return shared / max(first.total() * second.total(), 1) ** 0.5
