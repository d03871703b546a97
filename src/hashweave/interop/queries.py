"""Encoding raw queries with an exported model, in a service that has no collection."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hashweave.codes import Codes
from hashweave.collection import asking
from hashweave.collection.intake import Intake
from hashweave.collection.model_file import read_model
from hashweave.collection.ranking import Queries
from hashweave.errors import InputError
from hashweave.files import PathLike
from hashweave.readers.tables import open_table


class QueryEncoder:
    """The featurisers and hash functions in a model file that `export` wrote.

    Loading runs no code from the file. Any number of threads may share one.
    """

    def __init__(self, path: PathLike) -> None:
        self._model = read_model(Path(path))

    @property
    def n_bits(self) -> int:
        """The length of the codes."""
        return self._model.n_bits

    def encode(self, queries: Any) -> Codes:
        """The codes that `Collection.search` and `match` would look up, a row for each query.

        `queries` is free text or a dict of values by column, which gives one row; a list of texts;
        or a table, as a frame, a list of dicts or a `pathlib.Path`. A query with nothing to search
        by is an error.
        """
        if isinstance(queries, str | Mapping):
            queries = [queries]
        elif not (isinstance(queries, list | tuple) and any(isinstance(q, str) for q in queries)):
            return self._encode_table(queries)
        return np.concatenate([asking.as_queries(self._model, query).codes for query in queries])

    def _encode_table(self, queries: Any) -> Codes:
        model, table = self._model, open_table(queries)
        intake = Intake(model.schema, table)
        asking._keep_sources(intake, model, intake.headings.get(model.schema.id_name or ""))
        parts = [np.empty((0, (self.n_bits + 7) // 8), np.uint8)]
        done = 0
        for batch in table.batches(2048):
            found = Queries.of(model, intake.featurisable(batch, model))
            if not found.usable.all():
                position = batch.positions[found.usable.argmin()]
                raise table.error("the query has nothing to search by.", position)
            parts.append(found.codes)
            done += len(batch)
        # Readers leave out empty rows, which would shift every later code onto the wrong query.
        given = done if table.path or table.estimated_rows is None else table.estimated_rows
        if done != given:
            raise InputError(f"{given - done:,} of the queries are empty. Leave them out.")
        intake.remarks.warn()
        return np.concatenate(parts)
