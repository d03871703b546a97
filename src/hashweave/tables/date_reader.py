"""Reading a table's dates in the stored order of day and month, unless it plainly has another."""

from dataclasses import replace
from itertools import islice

import polars as pl

from hashweave.errors import shown
from hashweave.tables.cells.dates import ORDERS, DateStyle, is_ambiguous, votes
from hashweave.tables.cells.placeholders import is_placeholder
from hashweave.tables.cells.text import id_texts
from hashweave.tables.readers import Batch, Table
from hashweave.tables.remarks import RowWarnings

_YEAR_FIRST = r"^[0-9]{4}(-[0-9]{2}(-[0-9]{2}([ T][0-9]{2}:[0-9:.Z+-]+)?)?)?$"
_MOST_BATCHES = 10
_FEWEST_CONTRARY, _CONTRARY_SHARE = 3, 0.25
"""It takes so many dates in another order to show that they are no slips."""


class DateReader:
    def __init__(self, table: Table, remarks: RowWarnings) -> None:
        self._table, self._remarks = table, remarks
        self.styles: dict[str, DateStyle] = {}

    def read(self, heading: str, usual: DateStyle, batch: Batch) -> list[str | None]:
        """Each date with its year first, or None where it is written so or is no date."""
        texts = _texts(batch, heading)
        others = (
            texts.filter(~texts.str.contains(_YEAR_FIRST)).unique(maintain_order=True).to_list()
        )
        if heading not in self.styles and (doubtful := next(filter(is_ambiguous, others), None)):
            self.styles[heading] = self._own_style(heading, usual, doubtful)
        style = self.styles.get(heading, usual)
        read = {text: style.iso(text) for text in others}
        if odd := [text for text in others if read[text] is None and not is_placeholder(text)]:
            problem = f"column {heading!r} has values that are not dates, and count as missing"
            for place in texts.is_in(odd).arg_true():
                self._remarks.add(problem, batch.positions[place], shown(texts[place]))
        return list(map(read.get, texts.to_list())) if others else [None] * len(texts)

    def _own_style(self, heading: str, usual: DateStyle, doubtful: str) -> DateStyle:
        texts = set[str]()
        for batch in islice(self._table.batches(), _MOST_BATCHES):
            texts.update(_texts(batch, heading).drop_nulls().unique())
        cast, settled = votes(texts), usual.order or ORDERS[0]
        other = replace(usual, order="").fitted_to(texts).order or settled
        lead = cast[other] - cast[settled]
        is_other = lead >= max(_FEWEST_CONTRARY, _CONTRARY_SHARE * cast[other])
        style = replace(usual, order=other) if is_other else usual
        if lead or not (usual.order or cast[settled] > cast[ORDERS[1]]):
            self._table.note(
                f"column {heading!r} has dates such as {shown(doubtful)}, which can be read in two "
                f"ways. That one is read as {style.day(doubtful)}. To be sure, put the year first."
            )
        return style


def _texts(batch: Batch, heading: str) -> pl.Series:
    return id_texts(batch.frame[heading].alias("")).str.strip_chars()
