"""Tables that live elsewhere: Arrow streams from databases and data sets, and lazy frames."""

from typing import Any

import polars as pl

from hashweave.tables.readers.table import Table

_STREAMS = {
    "__arrow_c_stream__": lambda source: source,
    "scanner": lambda dataset: dataset.scanner().to_reader(),
    "fetch_arrow": lambda cursor: cursor.fetch_arrow(),
}
"""By a method that marks a sort of source, the way to its stream."""


def is_frame(source: Any) -> bool:
    """Whether it is a table of Polars or pandas, or one that offers an Arrow stream."""
    marks = ("iloc", *_STREAMS)
    return isinstance(source, pl.LazyFrame) or any(hasattr(type(source), name) for name in marks)


def collected(source: Any) -> Any:
    """A stream or a lazy frame as a frame, for a stream can be read only once. All else stays."""
    if (
        not is_frame(source)
        or isinstance(source, pl.DataFrame | pl.Series)
        or hasattr(type(source), "iloc")
    ):
        return source
    with Table("the records").reporting("query or stream", "Run it on its own to see why."):
        if isinstance(source, pl.LazyFrame):
            return source.collect()
        stream = next(way for name, way in _STREAMS.items() if hasattr(type(source), name))
        return pl.DataFrame(stream(source))
