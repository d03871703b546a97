"""What `dedupe` and `link` give back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from scipy.special import expit

from hashweave.collection.linking.answers import Said, read_answers
from hashweave.collection.linking.listing import Listing, picked
from hashweave.collection.linking.options import Options, numbered
from hashweave.collection.records.alignment import Alignment, described
from hashweave.collection.records.ids import id_texts
from hashweave.collection.reports import as_html
from hashweave.errors import check_integer, visible
from hashweave.linkage.outcome import Outcome
from hashweave.linkage.pairs import keys_of
from hashweave.views import Array

_SHOWN_ROWS = 10


@dataclass(frozen=True)
class Side:
    """One table, and for each row of the pairs its place in that table."""

    listing: Listing
    places: Array

    def ids(self, name: str, rows: Array) -> pl.Series:
        return picked(self.listing.ids, self.places[rows]).alias(name)

    def columns(self, prefix: str, places: Array | pl.Series) -> list[pl.Series]:
        shown = (column for column in self.listing.frame if column.name != self.listing.id_column)
        return [picked(column, places).alias(prefix + column.name) for column in shown]


@dataclass(frozen=True, eq=False, repr=False)
class Decided:
    """Pairs of records, each with a probability. It never changes: `answer` gives a new one."""

    _outcome: Outcome
    _left: Side
    _right: Side
    _sources: Sequence[str]
    _options: Options
    _said: Said
    _again: Callable[[Said, Options], Any]

    @property
    def records(self) -> pl.DataFrame:
        raise NotImplementedError

    @property
    def ids(self) -> pl.Series:
        """The id of each row of `records`: its own, or else its number."""
        return self._left.listing.ids.alias("id")

    @cached_property
    def pairs(self) -> pl.DataFrame:
        """The accepted pairs: `left_id`, `right_id`, `probability` and each `evidence.COL`.

        Evidence is what a source adds to the natural logarithm of the odds.
        """
        return self._pairs_at(self._outcome.accepted.nonzero()[0])

    def candidates(self) -> pl.DataFrame:
        """Every pair that was not ruled out at once, with `accepted`. It may be large."""
        places = np.arange(len(self._outcome.pairs))
        return self._pairs_at(places, with_accepted=True)

    def borderline(self, count: int = 10) -> pl.DataFrame:
        """The pairs that are closest to the cut, with both records."""
        gaps = np.abs(self._outcome.log_odds - self._options.cut)
        places = gaps.argsort(kind="stable")[: check_integer("count", count, 0)]
        return self._pairs_at(places[np.isfinite(gaps[places])], records=True, with_accepted=True)

    def questions(self, count: int = 10) -> pl.DataFrame:
        """The pairs whose answers would teach most, with `left.COL` and `right.COL`."""
        places = self._outcome.questions(check_integer("count", count, 0))
        return pl.DataFrame([*self._leading(places), *self._both(places)])

    def answer(self, answers: Any) -> Self:
        """With more answers: a table, dicts or a path, with `left_id`, `right_id` and `same`."""
        return self._again(read_answers(answers), self._options)

    def at(self, min_probability: float) -> Self:
        """The same pairs, decided at another cut."""
        cut = Options.checked(min_probability, (), ()).min_probability
        return self._again({}, replace(self._options, min_probability=cut))

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Counts, the expected precision and recall, and any `doubts` about those."""
        precision, recall = self._outcome.expected()
        return self._counts() | {
            "pairs": int(self._outcome.accepted.sum()),
            "answers": len(self._said),
            "min_probability": self._options.min_probability,
            "expected_precision": round(precision, 4),
            "expected_recall": round(recall, 4),
            "doubts": self._outcome.doubts(self._sources, len(self._said)),
        }

    def __str__(self) -> str:
        return "\n".join(map(visible, self._lines()))

    def __repr__(self) -> str:
        doubts = " There are doubts: see .warning." if self.summary["doubts"] else ""
        return f"<{type(self).__name__}: {self._headlines()[0]}{doubts}>"

    def _repr_html_(self) -> str:
        caption, frame = self._preview()
        return as_html([*self._lines(), *[caption] * bool(frame.height)], frame)

    @property
    def warning(self) -> str:
        """The doubts as a sentence, or the empty string."""
        doubts = "; ".join(self.summary["doubts"])
        return doubts and (
            f"Warning: the data cannot tell, for {doubts}. "
            "The expected figures may be too high. Answers to some questions would settle it."
        )

    def _lines(self) -> list[str]:
        expected = (
            "Expected precision {expected_precision:.2f} and recall {expected_recall:.2f}, "
            "at a probability of {min_probability:g}."
        )
        return [
            *self._headlines(),
            expected.format_map(self.summary),
            *filter(None, [self.warning]),
        ]

    def _preview(self) -> tuple[str, pl.DataFrame]:
        """A caption and a few rows, for a notebook."""
        raise NotImplementedError

    def _counts(self) -> dict[str, Any]:
        raise NotImplementedError

    def _headlines(self) -> list[str]:
        raise NotImplementedError

    def _leading(self, places: Array) -> list[pl.Series]:
        pairs = self._outcome.pairs
        return [
            self._left.ids("left_id", pairs.first[places]),
            self._right.ids("right_id", pairs.second[places]),
            probabilities(self._outcome.log_odds[places]),
        ]

    def _both(self, places: Array) -> list[pl.Series]:
        pairs, left, right = self._outcome.pairs, self._left, self._right
        return [
            *left.columns("left.", left.places[pairs.first[places]]),
            *right.columns("right.", right.places[pairs.second[places]]),
        ]

    def _pairs_at(
        self, places: Array, *, records: bool = False, with_accepted: bool = False
    ) -> pl.DataFrame:
        pairs = self._outcome.pairs
        places = places[np.lexsort((pairs.second[places], pairs.first[places]))]
        columns = self._leading(places)
        columns += [pl.Series("accepted", self._outcome.accepted[places])] * with_accepted
        by_source = self._outcome.by_source(places).T.astype(np.float64).round(3) + 0.0
        columns += [
            pl.Series(f"evidence.{n}", own) for n, own in zip(self._sources, by_source, strict=True)
        ]
        return pl.DataFrame(columns + (self._both(places) if records else []))


@dataclass(frozen=True, eq=False, repr=False)
class Clusters(Decided):
    """The result of `dedupe`: a cluster for every row, and the pairs that made the clusters.

    It never changes: `answer` and `at` give a new one. Printed, it says how good it expects to be.
    """

    _clusters: Array
    _certainty: Array
    """Both by row of the table."""
    _n_compared: int

    @cached_property
    def records(self) -> pl.DataFrame:
        """Every row in its order, with `cluster`, and the `probability` that it belongs there."""
        ours = [pl.Series("cluster", self._clusters), probabilities(self._certainty)]
        return _beside(self._left.listing.frame, ours)

    @cached_property
    def merged(self) -> pl.DataFrame:
        """One record for each cluster, with its `size`: in each column the commonest value.

        Of equally common ones it is the longest, and the id is that of the cluster's first row.
        """
        listing, columns = self._left.listing, []
        names, firsts, sizes = np.unique(self._clusters, return_index=True, return_counts=True)
        order = firsts.argsort()
        for column in listing.frame:
            is_id = column.name == listing.id_column
            columns.append(
                picked(column, (firsts if is_id else _best(column, self._clusters))[order])
            )
        return _beside(
            pl.DataFrame(columns),
            [pl.Series("cluster", names[order]), pl.Series("size", sizes[order])],
        )

    def _preview(self) -> tuple[str, pl.DataFrame]:
        names, sizes = np.unique(self._clusters, return_counts=True)
        rows = np.isin(self._clusters, names[sizes > 1][:_SHOWN_ROWS]).nonzero()[0]
        rows = rows[self._clusters[rows].argsort(kind="stable")[:_SHOWN_ROWS]]
        ours = [pl.Series("cluster", self._clusters[rows]), probabilities(self._certainty[rows])]
        own = pl.DataFrame([picked(column, rows) for column in self._left.listing.frame])
        return "Some rows that share a cluster, from .records:", _beside(own, ours)

    def _counts(self) -> dict[str, Any]:
        sizes = np.unique(self._clusters, return_counts=True)[1]
        return {
            "records": len(self._clusters),
            "compared": self._n_compared,
            "clusters": len(sizes),
            "largest": int(sizes.max(initial=0)),
        }

    def _headlines(self) -> list[str]:
        text = "{records:,} records make {clusters:,} clusters, of at most {largest:,}."
        return [text.format_map(self.summary)]


@dataclass(frozen=True, eq=False, repr=False)
class Links(Decided):
    """The result of `link`: each left row's partner in the right table, if it has one.

    It never changes: `answer` and `at` give a new one. Printed, it says how good it expects to be.
    """

    alignment: Alignment = field(default_factory=dict)
    """For each left column, the right ones that it was compared with."""

    @cached_property
    def records(self) -> pl.DataFrame:
        """Every left row in its order, with a partner's `right_id`, `probability`, `right.COL`."""
        pairs, (places,), frame = (
            self._outcome.pairs,
            self._outcome.accepted.nonzero(),
            self._left.listing.frame,
        )
        lefts = self._left.places[pairs.first[places]]

        def spread(values: pl.Series) -> pl.Series:
            return values.clear(frame.height).scatter(lefts, values)

        partners = spread(pl.Series(self._right.places[pairs.second[places]]))
        ours = [picked(self._right.listing.ids, partners).alias("right_id")]
        ours += [spread(probabilities(self._outcome.log_odds[places]))]
        return _beside(frame, ours + self._right.columns("right.", partners))

    def _preview(self) -> tuple[str, pl.DataFrame]:
        places = self._outcome.accepted.nonzero()[0][:_SHOWN_ROWS]
        frame = pl.DataFrame([*self._leading(places), *self._both(places)])
        return "Some of the accepted pairs:", frame

    def _counts(self) -> dict[str, Any]:
        return {
            "records": self._left.listing.frame.height,
            "right_records": self._right.listing.frame.height,
        }

    def _headlines(self) -> list[str]:
        text = "{pairs:,} of {records:,} rows have a partner among {right_records:,}."
        idle = ", ".join(name for name, others in self.alignment.items() if not others)
        columns = f"Columns: {described(self.alignment)}." + (idle and f" Not compared: {idle}.")
        return [text.format_map(self.summary), columns]


def probabilities(log_odds: Array) -> pl.Series:
    return pl.Series("probability", expit(log_odds.astype(np.float64)).round(6))


def _beside(frame: pl.DataFrame, ours: list[pl.Series]) -> pl.DataFrame:
    """A column of the frame whose name is one of ours becomes `record.NAME`."""
    reserved = {series.name for series in ours}
    taken, columns = reserved | set(frame.columns), []
    for column in frame:
        name = column.name
        while column.name in reserved and name in taken:
            name = f"record.{name}"
        taken.add(name)
        columns.append(column.alias(name))
    return pl.DataFrame(columns + ours)


def _best(column: pl.Series, clusters: Array) -> Array:
    """For each cluster in ascending order, the row with the value to keep."""
    texts = id_texts(column.alias(""))
    values = numbered(texts)
    _, kinds, counts = np.unique(
        keys_of(clusters, values + 1), return_inverse=True, return_counts=True
    )
    lengths = texts.str.len_chars().fill_null(0).to_numpy().astype(np.int64)
    order = np.lexsort((-lengths * (values >= 0), -counts[kinds] * (values >= 0), clusters))
    return order[np.unique(clusters[order], return_index=True)[1]]
