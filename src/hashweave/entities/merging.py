"""Master records: for each cluster and column, the row whose value survives."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from hashweave.entities.listing import TABLE, Listing, picked
from hashweave.entities.missing import Missing, blanked
from hashweave.entities.pairs import keys_of
from hashweave.entities.values import by_label, in_order
from hashweave.errors import InputError, shown, unknown_name
from hashweave.tables.cells.text import id_texts
from hashweave.tables.names import column_names
from hashweave.views import Array

_RULES = ("commonest", "longest", "newest:COL", "prefer:TABLE", "all")


def master_records(
    listing: Listing, clusters: Array, rules: Mapping[Any, str], missing: Missing, origins: bool
) -> list[pl.Series]:
    """The columns of one record a cluster, in the order of the clusters' first rows."""
    _, firsts, clusters = np.unique(clusters, return_index=True, return_inverse=True)
    clusters, firsts = firsts.argsort().argsort()[clusters], np.sort(firsts)
    found = {name: picked(listing.column(name), firsts) for name in listing.key_columns}
    told: dict[str, pl.Series] = {}
    keys = listing.keys_at(np.arange(listing.height * origins))
    for names, rule in _groups(listing, rules).items():
        columns = [blanked(listing.column(name), missing) for name in names]
        values = np.array([by_label(column) for column in columns])
        if rule == "all":
            rows = _distinct(values[0], clusters)
            found[names[0]] = _listed(columns[0], rows, clusters, len(firsts))
            told |= {names[0]: _listed(keys, rows, clusters, len(firsts))} if origins else {}
            continue
        rows = _chosen(columns, values, clusters, _merits(listing, rule, missing), rule)
        for name, column, own in zip(names, columns, values, strict=True):
            found[name] = picked(column, rows)
            if origins:
                told[name] = keys.gather(rows).scatter((own[rows] < 0).nonzero()[0], None)
    listed = listing.blank.columns
    sources = [told[name].alias(f"origin.{name}") for name in listed if name in told]
    return [found[name] for name in listed] + sources


def _groups(listing: Listing, rules: Mapping[Any, str]) -> dict[tuple[str, ...], str]:
    """The rule for each set of columns that come from one row."""
    if not isinstance(rules, Mapping):
        raise InputError(f"The rules for merging are a dict by column name, not {shown(rules)}.")
    found, free = {}, [name for name in listing.blank.columns if name not in listing.key_columns]
    for given, rule in rules.items():
        names = tuple(map(listing.name_of, column_names(given)))
        kind, colon, _ = str(rule).partition(":")
        if not any(known.partition(":")[:2] == (kind, colon) for known in _RULES):
            raise unknown_name("rule for merging", rule, _RULES)
        if not names or (rule == "all" and len(names) > 1):
            raise InputError(f"The rule {rule!r} cannot be for {len(names)} columns.")
        for name in names:
            if name not in free:
                problem = "names a record" if name in listing.key_columns else "has one already"
                raise InputError(f"Column {name!r} takes no rule for merging, for it {problem}.")
            free.remove(name)
        found[names] = rule
    return found | {(name,): "commonest" for name in free}


def _merits(listing: Listing, rule: str, missing: Missing) -> Array:
    """By row, how far the rule favours it whatever its values."""
    kind, _, argument = rule.partition(":")
    tables = (
        listing.column(TABLE)
        if listing.tables or (kind == "prefer" and TABLE in listing.blank.columns)
        else None
    )
    if kind == "newest":
        return in_order(blanked(listing.column(argument), missing), tables)
    merits = np.zeros(listing.height)
    if kind == "prefer":
        if tables is None:
            raise InputError(f"The rule {rule!r} needs several tables, or a column {TABLE!r}.")
        names = id_texts(tables)
        for place, name in enumerate(reversed(argument.split(",")), 1):
            if name.strip() not in names:
                raise unknown_name("table", name.strip(), names.drop_nulls().unique().sort())
            merits[(names == name.strip()).fill_null(False).to_numpy()] = place
    return merits


def _chosen(
    columns: Sequence[pl.Series], values: Array, clusters: Array, merits: Array, rule: str
) -> Array:
    """For each cluster, the row with the values to keep. `values` are columns by rows."""
    kinds, lengths = clusters, np.zeros(len(clusters), np.int64)
    for column, own in zip(columns, values, strict=True):
        kinds = np.unique(keys_of(kinds, own + 1), return_inverse=True)[1]
        lengths += id_texts(column.alias("")).str.len_chars().fill_null(0).to_numpy() * (own >= 0)
    n_filled = (values >= 0).sum(axis=0)
    counts = np.bincount(kinds)[kinds] * (n_filled > 0)
    ties = (counts, lengths) if rule == "longest" else (lengths, counts)
    # The last key decides first. A row that has no value never wins over one that has.
    order = np.lexsort((*(-own for own in (*ties, n_filled, merits)), n_filled == 0, clusters))
    return order[np.unique(clusters[order], return_index=True)[1]]


def _distinct(values: Array, clusters: Array) -> Array:
    """The first row with each value of each cluster."""
    rows = np.sort(np.unique(keys_of(clusters, values + 1), return_index=True)[1])
    return rows[values[rows] >= 0]


def _listed(column: pl.Series, rows: Array, clusters: Array, n_clusters: int) -> pl.Series:
    """For each cluster, a list of the column's values in those of the rows that it has."""
    held = pl.DataFrame({"cluster": clusters[rows], "value": picked(column, rows)})
    lists = held.group_by("cluster").agg("value")
    every = pl.DataFrame({"cluster": np.arange(n_clusters)})
    found = every.join(lists, "cluster", "left", maintain_order="left")["value"]
    return found.fill_null([]).alias(column.name)
