"""Encoding raw queries with an exported model, in a service that has no collection."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hashweave._system.files import PathLike
from hashweave.codes import Codes
from hashweave.collection import as_queries, encode_table, read_model
from hashweave.tables.readers import open_table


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
            return encode_table(self._model, open_table(queries))
        return np.concatenate([as_queries(self._model, query).codes for query in queries])
