"""Precision, recall and F1 of `dedupe` and `link`, against what is known to be true."""

from typing import Any

import numpy as np
import polars as pl

from hashweave.collection import Clusters
from hashweave.entities.answers import TABLES
from hashweave.entities.listing import TABLE, key_of
from hashweave.entities.pairs import components
from hashweave.entities.results import Decided
from hashweave.errors import InputError, shown
from hashweave.tables.cells.text import id_texts
from hashweave.tables.names import named_column
from hashweave.tables.readers import open_table


def score_linkage(found: Decided, truth: Any) -> dict[str, float]:
    """Over pairs of records, of which clusters give every one that they hold.

    `truth` is a table of true pairs, in `left_id` and `right_id` or else its first two columns.
    For `dedupe` it may instead give ids their `cluster`; records that it leaves out do not count.
    With several tables it names those too, in `table`, or in `left_table` and `right_table`.
    """
    table = open_table(truth)
    frames = [batch.frame for batch in table.batches()]
    if len(table.columns) < 2 or not frames:
        raise table.error("the truth needs two columns: left_id and right_id, or id and cluster.")
    frame = pl.concat(frames, how="diagonal_relaxed")
    names = (
        ["left_id", "right_id"]
        if {"left_id", "right_id"} <= {*frame.columns}
        else frame.columns[:2]
    )
    if is_clustered := "cluster" in frame.columns and isinstance(found, Clusters):
        names = [
            "id"
            if "id" in frame.columns
            else next(n for n in frame.columns if n not in ("cluster", TABLE)),
            "cluster",
        ]
    first, second = (id_texts(frame[name].alias("")).to_list() for name in names)
    ids = id_texts(found.ids.alias("")).to_list()
    if "tables" in found.summary:
        tables = [
            named_column(name, table, "column") for name in ([TABLE] if is_clustered else TABLES)
        ]
        ids, first = (
            list(map(key_of, found.records[TABLE], ids)),
            list(map(key_of, frame[tables[0]], first)),
        )
        second = second if is_clustered else list(map(key_of, frame[tables[1]], second))
    places = {id: place for place, id in enumerate(ids)}
    if not any(id in places for id in first):
        raise InputError(
            f"The truth does not fit the table: no record has the id {shown(first[0])}."
        )
    if not isinstance(found, Clusters):
        ours = set(
            zip(*(id_texts(found.pairs[name]) for name in ("left_id", "right_id")), strict=True)
        )
        theirs = set(zip(first, second, strict=True))
        return _scores(len(ours & theirs), len(ours), len(theirs))
    clusters = found.records["cluster"].to_numpy()
    if is_clustered:
        known = {
            places[id]: label
            for id, label in zip(first, second, strict=True)
            if id in places and label
        }
        clusters, labels = (
            clusters[list(known)],
            np.unique(list(known.values()), return_inverse=True)[1],
        )
    else:
        ends = [
            (places[a], places[b])
            for a, b in zip(first, second, strict=True)
            if a in places and b in places
        ]
        one, other = np.array(ends, np.int64).reshape(-1, 2).T
        labels = components(one, other, len(clusters))
    return _scores(*map(_n_pairs, (clusters << 32 | labels, clusters, labels)))


def _n_pairs(labels: np.ndarray) -> int:
    sizes = np.unique(labels, return_counts=True)[1]
    return int(sizes @ (sizes - 1) // 2)


def _scores(n_right: int, n_found: int, n_true: int) -> dict[str, float]:
    return {
        "precision": n_right / n_found if n_found else 1.0,
        "recall": n_right / n_true if n_true else 1.0,
        "f1": 2 * n_right / (n_found + n_true) if n_found + n_true else 1.0,
    }
