"""What `dedupe` and `link` give back."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from scipy.special import expit, logit

from hashweave._system.reports import as_html
from hashweave.entities.answers import FINGERPRINTS, LabelledPair, read_answers
from hashweave.entities.listing import Side, picked
from hashweave.entities.options import DecisionOptions
from hashweave.entities.outcome import Outcome
from hashweave.entities.pairs import keys_of
from hashweave.entities.values import by_label
from hashweave.errors import check_integer, counted, option, visible
from hashweave.tables.cells.text import id_texts
from hashweave.tables.names import Alignment, described
from hashweave.tables.readers.forking import check_threads, surviving_forks
from hashweave.views import Array

_SHOWN_ROWS = 10


class LooserGrouping(NamedTuple):
    """Another reading of a table, which makes fewer clusters."""

    separated_by: list[str]
    is_chosen: bool | None
    """By the answers, or None while they leave it open."""


@dataclass(frozen=True, eq=False, repr=False)
class Decided:
    """Pairs of records, each with a probability. It never changes: `answer` gives a new one."""

    _outcome: Outcome
    _left: Side
    _right: Side
    _sources: Sequence[str]
    _options: DecisionOptions
    _answers: Sequence[LabelledPair]
    _again: Callable[[Sequence[LabelledPair], DecisionOptions], Any]

    @property
    def records(self) -> pl.DataFrame:
        raise NotImplementedError

    def record_batches(self, *, own_types: bool = False) -> Iterator[pl.DataFrame]:
        """`records` a frame at a time, for a table that outgrows memory.

        With `own_types`, the columns of a Parquet file have the types that they have there.
        """
        check_threads()
        listing, completed, start = self._left.listing, self._completing(), 0
        for part in listing.parts:
            batch = part.load()
            columns = batch.frame.to_dict()
            if own_types and batch.unconverted is not None:
                columns |= batch.unconverted.to_dict()
            yield completed(pl.DataFrame(list(columns.values())), start)
            start += part.size
        if not listing.parts:
            yield completed(listing.blank, 0)

    @property
    def ids(self) -> pl.Series:
        """The id of each row of `records`: its own, or else its number."""
        return self._left.listing.ids.alias("id")

    @cached_property
    @surviving_forks
    def pairs(self) -> pl.DataFrame:
        """The accepted pairs: `left_id`, `right_id`, `probability` and each `evidence.COL`.

        Evidence is what a source adds to the natural logarithm of the odds.
        """
        return self._pairs_at(self._outcome.accepted.nonzero()[0])

    @surviving_forks
    def candidates(self) -> pl.DataFrame:
        """Every pair that was not ruled out at once, with `accepted`. It may be large."""
        places = np.arange(len(self._outcome.log_odds))
        return self._pairs_at(places, with_accepted=True)

    @surviving_forks
    def borderline(self, count: int = 10) -> pl.DataFrame:
        """The pairs that are closest to the cut, with both records."""
        gaps = np.abs(self._outcome.log_odds - logit(self._options.min_probability))
        places = gaps.argsort(kind="stable")[: check_integer("count", count, 0)]
        return self._pairs_at(places[np.isfinite(gaps[places])], records=True, with_accepted=True)

    @surviving_forks
    def questions(self, count: int = 10) -> pl.DataFrame:
        """The pairs whose answers would teach most, with `left.COL` and `right.COL`.

        An answer that keeps `left_fingerprint` and `right_fingerprint` never goes to other records.
        """
        places = self._outcome.questions(check_integer("count", count, 0))
        sides = zip((self._left, self._right), FINGERPRINTS, self._ends(places), strict=True)
        fingerprints = [side.fingerprints(name, own) for side, name, own in sides]
        return pl.DataFrame([*self._leading(places), *self._both(places), *fingerprints])

    @surviving_forks
    def answer(self, answers: Any) -> Self:
        """With more answers: a table, dicts or a path, with `left_id`, `right_id` and `same`."""
        return self._again(list(map(self._fingerprinted, read_answers(answers))), self._options)

    @surviving_forks
    def at(self, min_probability: float) -> Self:
        """The same pairs, decided at another cut."""
        return self._again([], self._options.changed(min_probability))

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Counts, the expected precision and recall, and any `doubts` about those.

        The expected figures are None where no pair is accepted.
        """
        precision, recall = (figure and round(figure, 4) for figure in self._outcome.expected())
        return self._counts() | {
            "pairs": int(self._outcome.accepted.sum()),
            "answers": len(self._answers),
            "min_probability": self._options.min_probability,
            "same": list(self._options.same),
            "different": list(self._options.different),
            "expected_precision": precision,
            "expected_recall": recall,
            "doubts": self._outcome.doubts(),
        }

    def __str__(self) -> str:
        return "\n".join(map(visible, self._lines()))

    def __repr__(self) -> str:
        doubts = " There are doubts: see .warning." if self.summary["doubts"] else ""
        return f"<{type(self).__name__}: {self._headlines()[0]}{doubts}>"

    @surviving_forks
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
        asked = vars(self._options).items()
        rules = "; ".join(
            f"{n} {', '.join(map(repr, own))}" for n, own in asked if isinstance(own, list) and own
        )
        return [
            *self._headlines(),
            *([f"Rules: {rules}."] if rules else []),
            *([expected.format_map(self.summary)] if self.summary["expected_precision"] else []),
            *filter(None, [self.warning]),
        ]

    def _fingerprinted(self, answer: LabelledPair) -> LabelledPair:
        """An answer that is given to a result is about the records that this result shows."""
        if answer.is_from_file or any(answer.fingerprints):
            return answer
        one, other = self._left.find(answer.left_id, ""), self._right.find(answer.right_id, "")
        return LabelledPair(*answer[:3], one[1], other[1]) if one and other else answer

    def _completing(self) -> Callable[[pl.DataFrame, int], pl.DataFrame]:
        """A function that adds our columns to some rows, given the number of their first."""
        raise NotImplementedError

    def _preview(self) -> tuple[str, pl.DataFrame]:
        """A caption and a few rows, for a notebook."""
        raise NotImplementedError

    def _counts(self) -> dict[str, Any]:
        raise NotImplementedError

    def _headlines(self) -> list[str]:
        raise NotImplementedError

    def _ends(self, places: Array) -> tuple[Array, Array]:
        """Where the left and the right rows of these pairs are in their tables."""
        raise NotImplementedError

    def _leading(self, places: Array) -> list[pl.Series]:
        left, right = self._ends(places)
        return [
            self._left.ids("left_id", left),
            self._right.ids("right_id", right),
            probabilities(self._outcome.log_odds[places]),
        ]

    def _both(self, places: Array) -> list[pl.Series]:
        left, right = self._ends(places)
        sides = ("left.", self._left, left), ("right.", self._right, right)
        return [own for name, side, at in sides for own in side.columns(name, side.listing.at(at))]

    def _in_order(self, places: Array) -> Array:
        return places[np.lexsort(self._ends(places)[::-1])]

    def _pairs_at(
        self, places: Array, *, records: bool = False, with_accepted: bool = False
    ) -> pl.DataFrame:
        places = self._in_order(places)
        columns, evidence = self._leading(places), self._outcome.evidence(places)
        columns += [pl.Series("accepted", self._outcome.accepted[places])] * with_accepted
        for name in self._sources:
            own = evidence.get(name, np.zeros(len(places))).astype(np.float64)
            columns.append(pl.Series(f"evidence.{name}", own.round(3) + 0.0))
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
    _looser: LooserGrouping | None

    @cached_property
    @surviving_forks
    def records(self) -> pl.DataFrame:
        """Every row in its order, with `cluster`, and the `probability` that it belongs there."""
        return self._completing()(self._left.listing.whole(), 0)

    @cached_property
    @surviving_forks
    def merged(self) -> pl.DataFrame:
        """One record for each cluster, with its `size`: in each column the commonest value.

        Of equally common ones it is the longest, and the id is that of the cluster's first row.
        """
        listing, columns = self._left.listing, []
        names, firsts, sizes = np.unique(self._clusters, return_index=True, return_counts=True)
        order = firsts.argsort()
        for column in map(listing.column, listing.blank.columns):
            is_id = column.name == listing.id_column
            columns.append(
                picked(column, (firsts if is_id else _best(column, self._clusters))[order])
            )
        return _beside(
            pl.DataFrame(columns),
            [pl.Series("cluster", names[order]), pl.Series("size", sizes[order])],
        )

    def _completing(self) -> Callable[[pl.DataFrame, int], pl.DataFrame]:
        return lambda rows, start: self._with_clusters(rows, slice(start, start + rows.height))

    def _with_clusters(self, rows: pl.DataFrame, places: Array | slice) -> pl.DataFrame:
        ours = [
            pl.Series("cluster", self._clusters[places]),
            probabilities(self._certainty[places]),
        ]
        return _beside(rows, ours)

    def _preview(self) -> tuple[str, pl.DataFrame]:
        names, sizes = np.unique(self._clusters, return_counts=True)
        rows = np.isin(self._clusters, names[sizes > 1][:_SHOWN_ROWS]).nonzero()[0]
        rows = rows[self._clusters[rows].argsort(kind="stable")[:_SHOWN_ROWS]]
        frame = self._with_clusters(self._left.listing.at(rows), rows)
        return "Some rows that share a cluster, from .records:", frame

    def _counts(self) -> dict[str, Any]:
        sizes = np.unique(self._clusters, return_counts=True)[1]
        return {
            "records": len(self._clusters),
            "compared": self._n_compared,
            "clusters": len(sizes),
            "largest": int(sizes.max(initial=0)),
            "other_reading": self._other_reading(),
        }

    def _other_reading(self) -> dict[str, Any] | None:
        if self._looser is None or self._looser.is_chosen is False:
            return None
        return {"separated_by": self._looser.separated_by, "chosen": bool(self._looser.is_chosen)}

    def _ends(self, places: Array) -> tuple[Array, Array]:
        one, other = (self._left.places[rows[places]] for rows in self._outcome.pairs[:2])
        return np.minimum(one, other), np.maximum(one, other)

    def _headlines(self) -> list[str]:
        records, clusters = (counted(self.summary[f"{n}s"], n) for n in ("record", "cluster"))
        lines = [f"{records} make {clusters}, of at most {self.summary['largest']:,}."]
        if self.summary["largest"] < 2:
            lines = [f"Found no duplicates among {records}."]
        if other := self.summary["other_reading"]:
            columns = other["separated_by"]
            rows = f"rows that differ only in {', '.join(map(repr, columns))}"
            lines.append(
                f"As the answers say, {rows} are one thing."
                if other["chosen"]
                else f"There is another reading, in which {rows} are one thing. To choose it, give "
                f"{option('ignore', columns)}, or answer the first questions."
            )
        return lines


@dataclass(frozen=True, eq=False, repr=False)
class Links(Decided):
    """The result of `link`: each left row's partner in the right table, if it has one.

    It never changes: `answer` and `at` give a new one. Printed, it says how good it expects to be.
    """

    alignment: Alignment = field(default_factory=dict)
    """For each left column, the right ones that it was compared with."""

    @cached_property
    @surviving_forks
    def records(self) -> pl.DataFrame:
        """Every left row in its order, with a partner's `right_id`, `probability`, `right.COL`."""
        return self._completing()(self._left.listing.whole(), 0)

    def _completing(self) -> Callable[[pl.DataFrame, int], pl.DataFrame]:
        places = self._in_order(self._outcome.accepted.nonzero()[0])
        lefts, rights = self._ends(places)

        def spread(values: pl.Series) -> pl.Series:
            return values.clear(self._left.listing.height).scatter(lefts, values)

        partners = spread(pl.Series(rights))
        ours = [
            self._right.ids("right_id", partners),
            spread(probabilities(self._outcome.log_odds[places])),
            *self._right.columns("right.", self._right.listing.at(partners)),
        ]
        return lambda rows, start: _beside(rows, [own.slice(start, rows.height) for own in ours])

    def _preview(self) -> tuple[str, pl.DataFrame]:
        places = self._in_order(self._outcome.accepted.nonzero()[0])[:_SHOWN_ROWS]
        frame = pl.DataFrame([*self._leading(places), *self._both(places)])
        return "Some of the accepted pairs:", frame

    def _counts(self) -> dict[str, Any]:
        partners = self._outcome.pairs.first[self._outcome.accepted]
        return {
            "records": self._left.listing.height,
            "right_records": self._right.listing.height,
            "shared_partners": int((np.bincount(partners) > 1).sum()),
        }

    def _ends(self, places: Array) -> tuple[Array, Array]:
        right, left, _ = self._outcome.pairs
        return self._left.places[left[places] - self._left.start], self._right.places[right[places]]

    def _headlines(self) -> list[str]:
        text = "{pairs:,} of {records:,} rows have a partner among {right_records:,}."
        if shared := self.summary["shared_partners"]:
            text += f" Several share each of {counted(shared, 'right row')}."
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
    values = by_label(texts)
    _, kinds, counts = np.unique(
        keys_of(clusters, values + 1), return_inverse=True, return_counts=True
    )
    lengths = texts.str.len_chars().fill_null(0).to_numpy().astype(np.int64)
    order = np.lexsort((-lengths * (values >= 0), -counts[kinds] * (values >= 0), clusters))
    return order[np.unique(clusters[order], return_index=True)[1]]
