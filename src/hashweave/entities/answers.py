"""What the user says about pairs of records, and finding those records in a table."""

import os
from collections.abc import Container, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from hashweave._system.reports import warn
from hashweave.entities import fingerprints
from hashweave.entities.compare import Term
from hashweave.entities.judged import JudgedPairs
from hashweave.entities.listing import Side, key_of
from hashweave.errors import shown
from hashweave.tables.cells.text import id_texts
from hashweave.tables.names import name_words, named_column
from hashweave.tables.readers import open_table
from hashweave.views import Array, Mask

COLUMNS = ("left_id", "right_id", "same")
TABLES = ("left_table", "right_table")
FINGERPRINTS = ("left_fingerprint", "right_fingerprint")

_WORDS: dict[str, bool | None] = {"withdraw": None}
_WORDS |= dict.fromkeys(["true", "yes", "y", "1", "same"], True)
_WORDS |= dict.fromkeys(["false", "no", "n", "0", "different"], False)
_SKIPS = ("", "skip", "?")
_UNLIKELY, _UNLIKE = -3, 0.5
"""Two rows are plainly strangers below these log odds and this likeness."""


class LabelledPair(NamedTuple):
    """Whether two records are the same thing. Without fingerprints it knows only their ids."""

    left_id: str
    right_id: str
    same: bool | None
    """None withdraws an earlier answer."""
    left_fingerprint: str = ""
    right_fingerprint: str = ""
    is_from_file: bool = False

    @property
    def ids(self) -> tuple[str, str]:
        return self.left_id, self.right_id

    @property
    def fingerprints(self) -> tuple[str, str]:
        return self.left_fingerprint, self.right_fingerprint


def read_answers(source: Any, *, with_tables: bool = False) -> list[LabelledPair]:
    """The pairs in a table with `left_id`, `right_id` and `same`, and perhaps fingerprints.

    `with_tables`, it needs `left_table` and `right_table` too, which become part of the ids.
    """
    if source is None:
        return []
    table, answers, is_file = open_table(source), [], isinstance(source, str | os.PathLike)
    table.name = table.name if is_file else "the answers"
    headings = {plain_heading(name): name for name in table.columns}
    for batch in table.batches():
        names = [
            headings.get(name) or named_column(name, table, "column")
            for name in COLUMNS + TABLES * with_tables
        ]
        names += [headings[name] for name in FINGERPRINTS if headings.keys() >= {*FINGERPRINTS}]
        columns = [id_texts(batch.frame[name].alias("")).fill_null("") for name in names]
        if with_tables:
            tables = [columns.pop(len(COLUMNS)) for _ in TABLES]
            columns[:2] = [
                pl.Series(map(key_of, *own), dtype=pl.String)
                for own in zip(tables, columns, strict=False)
            ]
        for position, left, right, same, *given in zip(batch.positions, *columns, strict=True):
            if (word := same.strip().lower()) in _SKIPS:
                continue
            if word not in _WORDS:
                raise table.error(f"'same' is {shown(same)}. Write yes, no or skip.", position)
            for text in filter(None, given := [text.strip() for text in given]):
                if not fingerprints.FORM.fullmatch(text):
                    raise table.error(f"{shown(text)} is no fingerprint. Remove it.", position)
            one, other = given or ("", "")
            answers.append(LabelledPair(left, right, _WORDS[word], one, other, is_file))
    return answers


def plain_heading(name: str) -> str:
    """Left ID is left_id. Any other column keeps its name."""
    plain = "_".join(name_words(name))
    return plain if plain in (*COLUMNS, *TABLES, *FINGERPRINTS) else name


def located(
    answers: Iterable[LabelledPair],
    left: Side,
    right: Side,
    judged: JudgedPairs,
    doubted: Container[str] = (),
    *,
    trusted: bool = False,
) -> list[LabelledPair]:
    """The answers whose records are there, with the ids and fingerprints that those have now.

    A yes that knows only ids does not join plain strangers where the ids may have moved: those that
    are `doubted`, and row numbers that were written to a file. If they are `trusted`, it does.
    """
    found, lost, unsure = list[LabelledPair](), list[LabelledPair](), list[int]()
    is_numbered = left.listing.is_numbered or right.listing.is_numbered
    for answer in answers:
        one = left.find(answer.left_id, answer.left_fingerprint)
        taken = one[0] if one and left is right else None
        other = right.find(answer.right_id, answer.right_fingerprint, taken)
        if not (one and other):
            lost.append(answer)
            continue
        may_have_moved = (is_numbered and answer.is_from_file) or one[0] in doubted
        is_bare_yes = answer.same and not (trusted or all(answer.fingerprints))
        if is_bare_yes and (may_have_moved or other[0] in doubted):
            unsure.append(len(found))
        found.append(LabelledPair(one[0], other[0], answer.same, one[1], other[1]))
    if lost:
        warn(
            f"{len(lost):,} of the answers are passed over, for one of their records is gone or is "
            f"now another. The first is about {_pair(lost[0])}."
        )
    are_strangers = _are_strangers([found[place] for place in unsure], left, right, judged)
    if strangers := {place for place, is_so in zip(unsure, are_strangers, strict=True) if is_so}:
        warn(
            f"{len(strangers):,} of the answers are passed over, for they join records with little "
            "in common by ids that may have been other records'. The first is about "
            f"{_pair(found[min(strangers)])}. If it is meant, give it to the result's answer()."
        )
    return [answer for place, answer in enumerate(found) if place not in strangers]


def standing(answers: Iterable[LabelledPair], *, either_way: bool) -> list[LabelledPair]:
    """The last answer about each pair unless it withdraws, from the oldest on."""
    last: dict[object, LabelledPair] = {}
    for answer in answers:
        last.pop(pair := frozenset(answer.ids) if either_way else answer.ids, None)
        last[pair] = answer
    return [answer for answer in last.values() if answer.same is not None]


def placed(answers: Sequence[LabelledPair], left: Side, right: Side) -> tuple[Array, Array, Mask]:
    """The rows of answers that have been located, and whether they are the same."""
    first = left.rows_of([one.left_id for one in answers])
    second = right.rows_of([one.right_id for one in answers])
    return first, second, np.array([one.same for one in answers], np.bool_)


def _are_strangers(
    answers: Sequence[LabelledPair], left: Side, right: Side, judged: JudgedPairs
) -> Mask:
    if not answers:
        return np.empty(0, np.bool_)
    judged, places = judged.with_pairs(*placed(answers, left, right)[:2])
    found, weights = judged.found[places], judged.profile.weights
    alike, held = (found.pairs.terms[:, :, t] @ weights for t in (Term.LIKENESS, Term.PRESENT))
    return (found.verdicts.log_odds < _UNLIKELY) & (alike <= _UNLIKE * held)


def _pair(answer: LabelledPair) -> str:
    return " and ".join(map(shown, answer.ids))
