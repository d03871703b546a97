"""`dedupe`: from a dataset, by way of its judged pairs, to a cluster for every row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from hashweave.entities import answers as labelled
from hashweave.entities.answers import Labels
from hashweave.entities.cluster import Rules
from hashweave.entities.dataset import Dataset
from hashweave.entities.decide import in_clusters
from hashweave.entities.judged import Judged
from hashweave.entities.listing import Side
from hashweave.entities.options import Options, numbered
from hashweave.entities.outcome import Answers, Outcome
from hashweave.entities.pairs import components, rows_of
from hashweave.entities.readings import Reading, looser_reading
from hashweave.entities.results import Clusters, Looser
from hashweave.entities.state import State, cluster_ids
from hashweave.errors import InputError, shown
from hashweave.reports import Progress, no_progress
from hashweave.views import Array, Mask

_NO_ANSWERS = Answers(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.bool_))


@dataclass(frozen=True)
class Deduplication:
    """One table, judged. It can be decided many times, with other answers, rules or cuts."""

    side: Side
    checksums: Array
    sources: Sequence[tuple[str, str, tuple[str, ...]]]
    """The name, the kind and the columns of each."""
    judged: Judged
    n_compared: int
    reading: Reading | None
    regrouped: Dataset | None
    """Without the sources that the looser reading ignores."""

    @classmethod
    def of(
        cls, dataset: Dataset, side: Side, checksums: Array, older: State | None, progress: Progress
    ) -> "Deduplication":
        """Only the rows that `older` lacks, or has with other values, seek neighbors."""
        sources = [(one.name, one.featuriser.kind, one.columns) for one in dataset.sources]
        is_new, known = np.ones(dataset.size, np.bool_), None
        if older and older.sources == [list(source[:2]) for source in sources]:
            rows = older.rows_among(side.rows)
            rows[checksums[rows] != older.checksums] = -1
            is_new[rows[rows >= 0]] = False
            first, second = rows[older.first], rows[older.second]
            are_kept = (first >= 0) & (second >= 0)
            known = is_new, first[are_kept], second[are_kept]
        judged = Judged.of(dataset, progress, known=known)
        progress("Clustering", 0, None)
        reading = looser_reading(judged)
        regrouped = dataset.without(reading.separating) if reading else None
        return cls(side, checksums, sources, judged, int(is_new.sum()), reading, regrouped)

    def decided(
        self,
        labels: Labels,
        options: Options,
        older: State | None,
        answering: Callable[[Labels, Options], Clusters] | None = None,
    ) -> tuple[Clusters, State]:
        """The result and what to keep of it. `answering` replaces the way it takes more answers."""
        listing, places = self.side.listing, self.side.places
        labels, answers = self._answers(older.answers if older else {}, labels)

        def values(name: str) -> Array:
            return numbered(listing.column(name))[places]

        rules = Rules(list(map(values, options.same)), list(map(values, options.different)))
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
        state = State(
            [list(source[:2]) for source in self.sources], self.side.texts, self.checksums,
            clusters[places], next_cluster, *rows_of(self.judged.kept), labels,
        )  # fmt: skip

        def again(more: Labels, chosen: Options) -> Clusters:
            if more and answering:
                return answering(more, chosen)
            return self.decided(more, chosen, state, answering)[0]

        names = [
            name for name, _, _ in sorted(self.sources, key=lambda one: listing.place_of(one[2][0]))
        ]
        result = Clusters(
            outcome, self.side, self.side, names, options, labels, again,
            clusters, certainty, self.n_compared, looser,
        )  # fmt: skip
        return result, state

    def _answers(self, earlier: Labels, later: Labels) -> tuple[Labels, Answers]:
        """An answer holds whichever way round it names its pair, and the latest wins."""
        ids = self.side.texts
        if not (earlier or later):
            return {}, _NO_ANSWERS
        rows = self.side.rows
        labelled.placed(later, rows, rows)
        given = [*earlier.items(), *labelled.respelt(later, rows, rows).items()]
        labels = {(min(pair), max(pair)): same for pair, same in given if pair[0] != pair[1]}
        one, other, same = labelled.placed(labels, rows, rows, quietly=True)
        answers = Answers(np.minimum(one, other), np.maximum(one, other), same)
        _check_agreement(ids, *answers)
        return labels, answers

    def _as_read(self, answers: Answers) -> tuple[Judged, Looser | None]:
        """The pairs as judged in the reading that the answers choose."""
        if self.reading is None:
            return self.judged, None
        judged, places = self.judged.with_pairs(answers.first, answers.second)
        is_chosen = Reading.is_chosen(answers.same[self.reading.joins(judged.found[places])])
        separating = compress(self.sources, self.reading.separating)
        columns = sorted(
            (name for _, _, own in separating for name in own), key=self.side.listing.place_of
        )
        looser = Looser(columns, is_chosen)
        return self._loosely_judged if is_chosen else self.judged, looser

    @cached_property
    def _loosely_judged(self) -> Judged:
        assert self.regrouped
        return Judged.of(self.regrouped, no_progress)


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
