"""`dedupe`: from a dataset, by way of its judged pairs, to a cluster for every row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from hashweave._system.reports import gathered, warn
from hashweave._system.workspace import Stored, Workspace
from hashweave.entities.answers import LabelledPair, located, placed, standing
from hashweave.entities.candidates import Known
from hashweave.entities.decide import in_clusters
from hashweave.entities.groupings import Grouping, looser_reading
from hashweave.entities.inputs import TypedTable, unstacked
from hashweave.entities.judged import JudgedPairs
from hashweave.entities.listing import Listing, Side
from hashweave.entities.missing import blanked
from hashweave.entities.options import DecisionOptions
from hashweave.entities.outcome import LabelledRows, Outcome
from hashweave.entities.pairs import components, lowest_rows, rows_of
from hashweave.entities.record_set import RecordSet
from hashweave.entities.results import Clusters, LooserGrouping
from hashweave.entities.rules import Constraints
from hashweave.entities.state import DedupeState, cluster_ids
from hashweave.entities.values import by_value
from hashweave.errors import InputError, option, shown
from hashweave.views import Array, Mask

Answering = Callable[[Sequence[LabelledPair], DecisionOptions, "Deduplication"], Clusters]

_SUSPECT_ROWS = 20
"""An identifier that so many rows share is more likely a placeholder."""


class History(NamedTuple):
    """What an earlier result hands on to the next."""

    clusters: Array | None = None
    """By row of the table, the id of its cluster, or 0."""
    next_cluster: int = 1
    answers: Sequence[LabelledPair] = ()
    doubted: Sequence[str] = ()


@dataclass(frozen=True)
class Deduplication:
    """One table, judged. It can be decided many times, with other answers, rules or cuts."""

    side: Side
    checksums: Array
    sources: Sequence[tuple[str, str, tuple[str, ...]]]
    """The name, the kind and the columns of each."""
    judged: JudgedPairs
    n_compared: int
    reading: Grouping | None
    regrouped: RecordSet | None
    """Without the sources that the looser reading ignores."""
    digest: str
    """That of the table."""

    @classmethod
    def of(
        cls, work: Workspace, typed: TypedTable, older: Stored[DedupeState] | None = None
    ) -> "Deduplication":
        """Propose and judge pairs. Only rows that are new or changed since `older` seek any."""
        dataset = RecordSet.of([unstacked(typed)], work)
        sources = [(one.name, one.featuriser.kind, one.columns) for one in dataset.sources]
        rows = dataset.encode(work)
        side, known, n_new = rows.sides[0], None, typed.table.size
        if older:
            known, n_new = work.one(_known, older, side, rows.checksums, sources)
        judged = JudgedPairs.of(work, dataset, rows, known)
        work.progress("Clustering", 0, None)
        reading = work.one(_looser_reading, judged)
        regrouped = dataset.without(reading.separating) if reading else None
        return cls(side, rows.checksums, sources, judged, n_new, reading, regrouped, typed.digest)

    def history(self, older: DedupeState | None) -> History:
        if older is None:
            return History()
        rows, clusters = self.side.rows_of(older.ids), np.zeros(self.side.listing.height, np.int64)
        clusters[self.side.places[rows[rows >= 0]]] = older.clusters[rows >= 0]
        doubted = list(compress(older.doubted, self.side.rows_of(older.doubted) >= 0))
        return History(clusters, older.next_cluster, older.answers, doubted)

    def state(self, history: History, options: DecisionOptions) -> DedupeState:
        """What a collection keeps of a result."""
        assert history.clusters is not None
        return DedupeState(
            [list(source[:2]) for source in self.sources], self.side.texts.to_list(),
            self.checksums, history.clusters[self.side.places], history.next_cluster,
            *rows_of(self.judged.kept.get()), history.answers, history.doubted, options,
        )  # fmt: skip

    def decided(
        self, given: Sequence[LabelledPair], options: DecisionOptions, history: History
    ) -> tuple[Clusters, History]:
        """The result, and what it hands on."""
        listing, places = self.side.listing, self.side.places
        labels, answers = self._answers(history, given)
        rules = self._rules(options)
        judged, looser = self._as_read(answers)
        outcome, groups = in_clusters(judged, answers, rules, options.min_probability)
        if self.reading and looser and looser.is_chosen is None:
            outcome = replace(outcome, urgent=self.reading.questions(outcome))

        # An empty row is in no dataset, and is a cluster of its own.
        firsts = np.arange(listing.height)
        firsts[places] = places[groups]
        clusters, next_cluster = cluster_ids(
            lowest_rows(firsts), history.clusters, history.next_cluster
        )
        certainty = np.full(len(clusters), np.inf)
        certainty[places] = _certainty(outcome, groups)
        history = History(clusters, next_cluster, labels, history.doubted)
        sources = sorted(self.sources, key=lambda one: listing.place_of(one[2][0]))
        names = {name: (own, own) for name, _, own in sources}
        result = Clusters(
            outcome, self.side, self.side, names, options, labels,
            partial(self._again, history, None), clusters, certainty, self.n_compared, looser,
        )  # fmt: skip
        return result, history

    def answered_by(
        self, answering: Answering | None, found: Clusters, history: History
    ) -> Clusters:
        """The same result, which takes more answers in this way."""
        return replace(found, _again=partial(self._again, history, answering))

    def _again(
        self,
        history: History,
        answering: Answering | None,
        more: Sequence[LabelledPair],
        options: DecisionOptions,
    ) -> Clusters:
        if more and answering:
            return answering(more, options, self)
        return self.answered_by(answering, *self.decided(more, options, history))

    def _rules(self, options: DecisionOptions) -> Constraints:
        listing, places = self.side.listing, self.side.places
        kinds = {name: kind for _, kind, own in reversed(self.sources) for name in own}

        def values(name: str) -> Array:
            column = blanked(listing.column(name), options.missing)
            return by_value([column], kinds.get(column.name))[places]

        tables, names = None, [str(table.name) for table in listing.tables]
        if options.duplicate_free:
            tables = listing.table_numbers(places)
            tables[~np.isin(names, options.duplicate_free)[tables]] = -1
        rules = Constraints.of(options, values, tables)
        for name, own in zip(options.identifiers, rules.identifiers, strict=True):
            if (counts := np.bincount(own[own >= 0], minlength=1)).max() >= _SUSPECT_ROWS:
                value = listing.column(name)[int(places[(own == counts.argmax()).argmax()])]
                warn(
                    f"{counts.max():,} rows are joined by {shown(value)} in {name!r}. "
                    f"If that means nobody, give {option('missing', [str(value)])}."
                )
        return rules

    def _answers(
        self, history: History, given: Sequence[LabelledPair]
    ) -> tuple[list[LabelledPair], LabelledRows]:
        """An answer holds whichever way round it names its pair, and the latest wins."""
        side, doubted = self.side, {*history.doubted}
        kept = located(history.answers, side, side, self.judged, doubted)
        known = {(*sorted(answer.ids), answer.same): answer for answer in kept}
        given = [
            known.get((*sorted(a.ids), a.same), a) if not any(a.fingerprints) else a for a in given
        ]
        every = [*kept, *located(given, side, side, self.judged, doubted)]
        labels = standing((a for a in every if a.left_id != a.right_id), either_way=True)
        one, other, same = placed(labels, side, side)
        answers = LabelledRows(np.minimum(one, other), np.maximum(one, other), same)
        if labels:
            _check_agreement(side, *answers)
        return labels, answers

    def _as_read(self, answers: LabelledRows) -> tuple[JudgedPairs, LooserGrouping | None]:
        """The pairs as judged in the reading that the answers choose."""
        if self.reading is None:
            return self.judged, None
        judged, places = self.judged.with_pairs(answers.first, answers.second)
        is_chosen = Grouping.is_chosen(answers.same[self.reading.joins(judged.found[places])])
        separating = compress(self.sources, self.reading.separating)
        columns = sorted(
            (name for _, _, own in separating for name in own), key=self.side.listing.place_of
        )
        looser = LooserGrouping(columns, is_chosen)
        return self._loosely_judged if is_chosen else self.judged, looser

    @cached_property
    def _loosely_judged(self) -> JudgedPairs:
        assert self.regrouped
        work = Workspace()
        work.expect(self.side.listing.height * len(self.sources))
        with gathered():  # What there is to say of the table has been said.
            return JudgedPairs.of(work, self.regrouped, self.regrouped.encode(work))


def no_clusters(
    listing: Listing, answers: Sequence[LabelledPair], options: DecisionOptions
) -> Clusters:
    """The result for a collection that has no records."""
    if answers:
        warn("The answers are passed over, for there are no records.")
    side, again = Side(listing, none := np.empty(0, np.int64), 0), partial(no_clusters, listing)
    return Clusters(Outcome.empty(), side, side, {}, options, [], again, none, none * 1.0, 0, None)


def _known(
    work: Workspace,
    older: DedupeState,
    side: Side,
    checksums: Array,
    sources: Sequence[tuple[str, str, tuple[str, ...]]],
) -> tuple[Stored[Known | None], int]:
    """What holds of an earlier run, and how many rows are new."""
    if older.sources != [list(source[:2]) for source in sources]:
        return Stored(None), len(checksums)
    rows, is_new = side.rows_of(older.ids), np.ones(len(checksums), np.bool_)
    rows[checksums[rows] != older.checksums] = -1
    is_new[rows[rows >= 0]] = False
    first, second = (rows.astype(np.int32)[own] for own in (older.first, older.second))
    are_kept = (first >= 0) & (second >= 0)
    return work.share((is_new, first[are_kept], second[are_kept])), int(is_new.sum())


def _looser_reading(work: Workspace, judged: JudgedPairs) -> Grouping | None:
    return looser_reading(judged)


def _check_agreement(side: Side, first: Array, second: Array, same: Mask) -> None:
    groups = components(first[same], second[same], len(side.places))
    for place in (~same & (groups[first] == groups[second])).nonzero()[0]:
        ids = side.texts
        members = sorted(ids.filter(groups == groups[first[place]]))
        one, other = sorted(ids.gather([first[place], second[place]]))
        raise InputError(
            f"The answers say that {shown(one)} and {shown(other)} differ, but others make one "
            f"cluster of {', '.join(map(shown, members[:10]))}. Change one of them."
        )


def _certainty(outcome: Outcome, groups: Array) -> Array:
    """The log odds of a row's best pair in its cluster, or for a row alone against its best."""
    is_alone = np.bincount(groups)[groups] == 1
    best, (first, second, _) = np.full(len(groups), -np.inf), outcome.pairs
    for own, other in ((first, second), (second, first)):
        counts = is_alone[own] | (groups[own] == groups[other])
        np.maximum.at(best, own[counts], outcome.log_odds[counts])
    return np.where(is_alone, -best, best)
