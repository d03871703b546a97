"""`dedupe`: from a dataset, by way of its judged pairs, to a cluster for every row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress

import numpy as np

from hashweave._system.reports import Progress, no_progress, warn
from hashweave.entities.answers import LabelledPair, located, placed
from hashweave.entities.cluster import Constraints
from hashweave.entities.decide import in_clusters
from hashweave.entities.groupings import Grouping, looser_reading
from hashweave.entities.judged import JudgedPairs
from hashweave.entities.listing import Listing, Side
from hashweave.entities.options import DecisionOptions
from hashweave.entities.outcome import LabelledRows, Outcome
from hashweave.entities.pairs import components, rows_of
from hashweave.entities.record_set import RecordSet
from hashweave.entities.results import Clusters, LooserGrouping
from hashweave.entities.state import DedupeState, cluster_ids
from hashweave.entities.values import by_value
from hashweave.errors import InputError, shown
from hashweave.views import Array, Mask

Answering = Callable[[Sequence[LabelledPair], DecisionOptions, "Deduplication"], Clusters]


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

    @classmethod
    def of(
        cls,
        dataset: RecordSet,
        side: Side,
        checksums: Array,
        older: DedupeState | None,
        progress: Progress,
    ) -> "Deduplication":
        """Propose and judge pairs. Only rows that are new or changed since `older` seek any."""
        sources = [(one.name, one.featuriser.kind, one.columns) for one in dataset.sources]
        is_new, known = np.ones(dataset.size, np.bool_), None
        if older and older.sources == [list(source[:2]) for source in sources]:
            rows = older.rows_among(side.rows)
            rows[checksums[rows] != older.checksums] = -1
            is_new[rows[rows >= 0]] = False
            first, second = rows[older.first], rows[older.second]
            are_kept = (first >= 0) & (second >= 0)
            known = is_new, first[are_kept], second[are_kept]
        judged = JudgedPairs.of(dataset, progress, known=known)
        progress("Clustering", 0, None)
        reading = looser_reading(judged)
        regrouped = dataset.without(reading.separating) if reading else None
        return cls(side, checksums, sources, judged, int(is_new.sum()), reading, regrouped)

    def decided(
        self,
        given: Sequence[LabelledPair],
        options: DecisionOptions,
        older: DedupeState | None,
        answering: Answering | None = None,
    ) -> tuple[Clusters, DedupeState]:
        """The result and what to keep of it. `answering` replaces the way it takes more answers."""
        listing, places = self.side.listing, self.side.places
        labels, answers = self._answers(older, given)
        kinds = {name: kind for _, kind, own in reversed(self.sources) for name in own}

        def values(name: str) -> Array:
            column = listing.column(name)
            return by_value([column], kinds.get(column.name))[places]

        rules = Constraints(list(map(values, options.same)), list(map(values, options.different)))
        judged, looser = self._as_read(answers)
        outcome, groups = in_clusters(judged, answers, rules, options.min_probability)
        if self.reading and looser and looser.is_chosen is None:
            outcome = replace(outcome, urgent=self.reading.questions(outcome))

        # An empty row is in no dataset, and is a cluster of its own.
        inherited = np.zeros(listing.frame.height, np.int64)
        if older:
            rows = older.rows_among(self.side.rows)
            inherited[places[rows[rows >= 0]]] = older.clusters[rows >= 0]
        firsts = components(places, places[groups], len(inherited))
        clusters, next_cluster = cluster_ids(firsts, inherited, older.next_cluster if older else 1)
        certainty = np.full(len(clusters), np.inf)
        certainty[places] = _certainty(outcome, groups)
        state = DedupeState(
            [list(source[:2]) for source in self.sources], self.side.texts, self.checksums,
            clusters[places], next_cluster, *rows_of(self.judged.kept), labels,
            [id for id in older.doubted if id in self.side.rows] if older else [], options,
        )  # fmt: skip
        names = [
            name for name, _, _ in sorted(self.sources, key=lambda one: listing.place_of(one[2][0]))
        ]
        result = Clusters(
            outcome, self.side, self.side, names, options, labels,
            partial(self._again, state, answering),
            clusters, certainty, self.n_compared, looser,
        )  # fmt: skip
        return result, state

    def _again(
        self,
        state: DedupeState,
        answering: Answering | None,
        more: Sequence[LabelledPair],
        options: DecisionOptions,
    ) -> Clusters:
        if more and answering:
            return answering(more, options, self)
        return self.decided(more, options, state, answering)[0]

    def _answers(
        self, older: DedupeState | None, given: Sequence[LabelledPair]
    ) -> tuple[list[LabelledPair], LabelledRows]:
        """An answer holds whichever way round it names its pair, and the latest wins."""
        side, doubted = self.side, {*older.doubted} if older else ()
        kept = located(older.answers if older else (), side, side, self.judged, doubted)
        known = {(*sorted(answer.ids), answer.same): answer for answer in kept}
        given = [
            known.get((*sorted(a.ids), a.same), a) if not any(a.fingerprints) else a for a in given
        ]
        every = [*kept, *located(given, side, side, self.judged, doubted)]
        labels = [*{frozenset(a.ids): a for a in every if a.left_id != a.right_id}.values()]
        one, other, same = placed(labels, side, side)
        answers = LabelledRows(np.minimum(one, other), np.maximum(one, other), same)
        if labels:
            _check_agreement(side.texts, *answers)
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
        return JudgedPairs.of(self.regrouped, no_progress)


def no_clusters(
    listing: Listing, answers: Sequence[LabelledPair], options: DecisionOptions
) -> Clusters:
    """The result for a collection that has no records."""
    if answers:
        warn("The answers are passed over, for there are no records.")
    side, again = Side(listing, none := np.empty(0, np.int64), 0), partial(no_clusters, listing)
    return Clusters(Outcome.empty(), side, side, [], options, [], again, none, none * 1.0, 0, None)


def _check_agreement(ids: Sequence[str], first: Array, second: Array, same: Mask) -> None:
    groups = components(first[same], second[same], len(ids))
    for place in (~same & (groups[first] == groups[second])).nonzero()[0]:
        members = sorted(ids[row] for row in (groups == groups[first[place]]).nonzero()[0])
        one, other = sorted([ids[first[place]], ids[second[place]]])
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
