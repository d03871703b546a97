"""A whole table as the views that `build` gives a multi-view method, for experiments."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from hashweave.collection.model.coder import Inputs, Layout
from hashweave.collection.model.fitting import fit_sources
from hashweave.collection.model.layout import choose_layout, laid_out
from hashweave.errors import InputError
from hashweave.features.choosing import settle_sources
from hashweave.features.settings import Settings
from hashweave.features.values import source_values
from hashweave.tables.attachments import attach
from hashweave.tables.column_types import infer_reader
from hashweave.tables.ids import choose_id
from hashweave.tables.readers import Batch, Table


class TableViews:
    """Each column's kind is settled once. Its scaling and weight are learned on any of the rows.

    `facts` are columns that must be no source, such as the labels. The other arguments are those of
    `Collection.build`.
    """

    def __init__(
        self,
        table: Table,
        facts: Sequence[str] = (),
        *,
        id: str | None = None,
        links: Any = None,
        decimal: str | None = None,
        **options: Any,
    ) -> None:
        settings = Settings().changed(goal="topics", **options)
        for name in filter(settings.asks_for, facts):
            raise InputError(
                f"Column {name!r} holds the labels or groups, so it cannot be a source."
            )
        id_column = choose_id(table, id, facts)
        joined, settings = attach(table, id_column, links), settings.changed(ignore=facts)
        settings.check_columns(joined.columns)
        batches = list(joined.batches())
        if not batches:
            raise table.error("there are no rows.")
        self.frame = pl.concat([batch.frame for batch in batches], how="diagonal_relaxed")
        rows = Batch(self.frame, np.concatenate([batch.positions for batch in batches]))
        attached = joined.columns[len(table.columns) :]
        reader = infer_reader(joined, self.frame, id_column, settings, attached, decimal)
        self.ids = reader.ids(rows) or [str(n) for batch in batches for n in batch.numbers]
        self._records, self._schema = reader.records(rows, self.ids), reader.schema
        self.sources, _, self._settings = settle_sources(
            self._schema, self._records, settings, len(rows)
        )
        self.remarks = reader.remarks.lines()
        self._layout: Layout = {}

    def fitted_on(self, rows: Sequence[int]) -> Inputs:
        """The views of every row. Which views there are is settled by the first call."""
        sample = self._records.take(rows)
        features = fit_sources(self.sources, self._schema, sample, self._settings).features
        features = features.by_whole_words
        values = source_values(self.sources, self._schema, self._records)
        vectors = features.transform(values, self._records.size)
        self._layout = self._layout or choose_layout(features, vectors)
        return laid_out(features, vectors, self._layout)
