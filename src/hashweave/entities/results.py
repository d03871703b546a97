"""What `dedupe` and `link` give back."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from scipy.special import expit, logit

from hashweave._system.reports import as_html, gathered, warn
from hashweave.entities import audit, explaining
from hashweave.entities.answers import (
    FINGERPRINTS,
    LabelledPair,
    located,
    placed,
    read_answers,
    standing,
)
from hashweave.entities.listing import Side
from hashweave.entities.merging import master_records
from hashweave.entities.options import DecisionOptions
from hashweave.entities.outcome import Outcome
from hashweave.entities.pairs import keys_of, lower_first
from hashweave.errors import InputError, check_integer, counted, option, shown, visible
from hashweave.tables.cells.text import as_written
from hashweave.tables.ids import as_id
from hashweave.tables.names import Alignment, described
from hashweave.tables.readers.forking import check_threads, surviving_forks
from hashweave.views import Array

_SHOWN_ROWS = 10
_RULES = ("same", "different", "ignore", "identifiers", "missing", "duplicate_free")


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
    _sources: Mapping[str, tuple[Sequence[str], Sequence[str]]]
    """By name, the left columns and the right ones of each."""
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
        return self._asked(self._outcome.questions(check_integer("count", count, 0)))

    @surviving_forks
    def audit(self, count: int = 100, *, seed: int = 0) -> pl.DataFrame:
        """Accepted pairs drawn at random, in the form of `questions`, for `audited`."""
        places = self._in_order(self._outcome.accepted.nonzero()[0])
        count, seed = check_integer("count", count, 0), check_integer("seed", seed, 0)
        return self._asked(places[audit.drawn(len(places), count, seed)])

    @surviving_forks
    def audited(self, answers: Any) -> dict[str, Any]:
        """The `precision` that the answers to an `audit` measure, and its 95% `precision_interval`.

        It also counts the pairs that were `audited`, and those of them that are `wrong`.
        """
        outcome, sides = self._outcome, (self._left, self._right)
        given = located(self._read(answers), *sides, outcome.judged, trusted=True)
        one, other, same = placed(standing(given, either_way=self._left is self._right), *sides)
        accepted = keys_of(*(rows[outcome.accepted] for rows in outcome.pairs[:2]))
        counts = np.isin(lower_first(one, other), accepted)
        if not counts.any():
            raise InputError("The audit has no yes or no for any accepted pair. Fill in 'same'.")
        if not counts.all():
            warn(f"{(~counts).sum():,} of the audited pairs are not accepted, and do not count.")
        return audit.measured(same[counts].tolist())

    @surviving_forks
    def explain(self, left: Any, right: Any) -> pl.DataFrame:
        """Why any two rows are joined or not: each `term`, with `evidence` in log odds.

        The terms add up to the pair's log odds. A source has the `left` and the `right` value, and
        any other term a `note`. The last tells what became of the pair. Rows go by their ids, and
        those of several tables by `(table, id)`.
        """
        return self._knowing(left, right)._explained(left, right)

    @cached_property
    @surviving_forks
    def answers(self) -> pl.DataFrame:
        """The answers that hold, from the oldest on, as `answer` takes them."""
        given = self._answers
        left, right, same = placed(given, self._left, self._right)
        sides = ("left", self._left, left), ("right", self._right, right)
        columns = [
            own
            for name, side, rows in sides
            for own in side.named(name, side.places[rows - side.start])
        ]
        fingerprints = [
            pl.Series(name, [one.fingerprints[n] for one in given], pl.String)
            for n, name in enumerate(FINGERPRINTS)
        ]
        return pl.DataFrame([*columns, pl.Series("same", same), *fingerprints])

    @surviving_forks
    def answer(self, answers: Any) -> Self:
        """With more answers: a table, dicts or a path, with `left_id`, `right_id` and `same`.

        Where `same` is "withdraw", the earlier answer about that pair no longer holds.
        """
        return self._again(self._read(answers), self._options)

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
            "identifiers": list(self._options.identifiers),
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
        asked = {name: getattr(self._options, name) for name in _RULES}
        asked["missing"] = [value for own in self._options.missing.values() for value in own]
        rules = "; ".join(
            f"{name.replace('_', '-')} {', '.join(map(repr, own))}"
            for name, own in asked.items()
            if own
        )
        return [
            *self._headlines(),
            *([f"Rules: {rules}."] if rules else []),
            *([expected.format_map(self.summary)] if self.summary["expected_precision"] else []),
            *filter(None, [self.warning]),
        ]

    def _knowing(self, left: Any, right: Any) -> Self:
        """This result, or the same with the right record read, if only candidates were."""
        return self

    def _explained(self, left: Any, right: Any) -> pl.DataFrame:
        rows = self._left.row_of(left), self._right.row_of(right)
        if rows[0] == rows[1]:
            raise InputError(f"It takes two records to explain, and both are {shown(left)}.")
        weights, others = explaining.summands(self._outcome, *sorted(rows))
        records = [
            side.listing.at(side.places[[row - side.start]]).row(0, named=True)
            for side, row in zip((self._left, self._right), rows, strict=True)
        ]
        terms: list[tuple[Any, ...]] = [
            (name, *map(_spelt, records, columns), weights.get(name, 0.0), None)
            for name, columns in self._sources.items()
        ]
        terms += [(term, None, None, evidence, note) for term, evidence, note in others]
        chance = expit(sum(term[3] for term in terms))
        terms.append(("result", None, None, 0.0, f"Probability {chance:.6f}. {self._fate(*rows)}"))
        schema = dict.fromkeys(["term", "left", "right", "evidence", "note"], pl.String)
        return pl.DataFrame(terms, schema | {"evidence": pl.Float64}, orient="row")

    def _read(self, answers: Any) -> list[LabelledPair]:
        given = read_answers(answers, with_tables=bool(self._left.listing.tables))
        return list(map(self._fingerprinted, given))

    def _recognises(self, answer: LabelledPair) -> bool:
        """Whether it is about two of these records, and not about others with their ids."""
        sides = zip((self._left, self._right), answer.ids, answer.fingerprints, strict=True)
        return all(side.find(id, earlier) for side, id, earlier in sides)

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

    def _fate(self, left: int, right: int) -> str:
        """What became of two rows of the dataset, in words."""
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
            *self._left.named("left", left),
            *self._right.named("right", right),
            probabilities(self._outcome.log_odds[places]),
        ]

    def _asked(self, places: Array) -> pl.DataFrame:
        sides = zip((self._left, self._right), FINGERPRINTS, self._ends(places), strict=True)
        fingerprints = [side.fingerprints(name, own) for side, name, own in sides]
        return pl.DataFrame([*self._leading(places), *self._both(places), *fingerprints])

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
        return self.merge()

    @surviving_forks
    def merge(
        self, rules: Mapping[Any, str] | None = None, *, origins: bool = False
    ) -> pl.DataFrame:
        """`merged`, with a rule for any column, or for a tuple of columns that come from one row.

        A rule is "commonest", "longest", "newest:COL", "prefer:TABLE", or "all" for a list of the
        distinct values. With `origins`, each `origin.COL` names the row that gave the value.
        """
        listing, missing = self._left.listing, self._options.missing
        columns = master_records(listing, self._clusters, rules or {}, missing, origins)
        names, firsts, sizes = np.unique(self._clusters, return_index=True, return_counts=True)
        order, width = firsts.argsort(), listing.blank.width
        ours = [pl.Series("cluster", names[order]), pl.Series("size", sizes[order])]
        return _beside(pl.DataFrame(columns[:width]), columns[width:] + ours)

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
        sizes, tables = np.unique(self._clusters, return_counts=True)[1], self._left.listing.tables
        return {
            "records": len(self._clusters),
            "compared": self._n_compared,
            "clusters": len(sizes),
            "largest": int(sizes.max(initial=0)),
            "other_reading": self._other_reading(),
        } | ({"tables": {one.name: one.height for one in tables}} if tables else {})

    def _fate(self, left: int, right: int) -> str:
        clusters, keys = self._clusters[self._left.places], self._left.texts
        if clusters[left] != clusters[right]:
            return f"They are apart, in clusters {clusters[left]} and {clusters[right]}."
        steps = explaining.path(
            self._outcome, (clusters == clusters[left]).nonzero()[0], left, right
        )
        chain = "".join(f" → {keys[row]} ({chance:.3f})" for row, chance in steps)
        return f"Both are in cluster {clusters[left]}, by the path {keys[left]}{chain}."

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
        for table in self._left.listing.tables:
            if renamed := described(table.alignment, with_equal=False):
                lines.append(f"Columns of table {table.name}: {renamed}.")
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
    _n_right: int = 0
    _right_clusters: pl.Series | None = None
    """By row of the right table, if it is a collection that keeps them."""

    @cached_property
    @surviving_forks
    def records(self) -> pl.DataFrame:
        """Every left row in its order, with a partner's `right_id`, `probability`, `right.COL`.

        A collection that keeps its clusters also gives the partner's, as `right_cluster`.
        """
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
            *([] if self._right_clusters is None else [self._right_clusters.gather(partners)]),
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
            "right_records": self._n_right,
            "shared_partners": int((np.bincount(partners) > 1).sum()),
        }

    def _knowing(self, left: Any, right: Any) -> Self:
        if self._n_right == self._right.listing.height or self._right.rows_of([as_id(right)]) >= 0:
            return self
        with gathered():  # A wrong id is an error later.
            return self._again([LabelledPair(as_id(left), as_id(right), None)], self._options)

    def _fate(self, left: int, right: int) -> str:
        rights, lefts, _ = self._outcome.pairs
        for partner in rights[self._outcome.accepted & (lefts == left)].tolist():
            other = f"The left row's partner is {self._right.texts[partner]}."
            return "They are linked." if partner == right else other
        return "The left row has no partner."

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


def _spelt(record: Mapping[str, Any], columns: Sequence[str]) -> str | None:
    return " ".join(filter(None, (as_written(record.get(name)) for name in columns))) or None
