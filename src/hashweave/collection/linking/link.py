"""The pairs of a table's rows with a collection's records, and their probabilities."""

from dataclasses import dataclass

import numpy as np

from hashweave.collection.linking import answers
from hashweave.collection.linking.bench import Bench
from hashweave.collection.linking.neighbors import neighbors
from hashweave.collection.model.model import Queries
from hashweave.collection.records.rows import Records
from hashweave.collection.reports import Progress
from hashweave.collection.search.matching import keep_sources
from hashweave.collection.search.scoring import cosines_with
from hashweave.collection.search.searchable import Searchable
from hashweave.errors import InputError, shown
from hashweave.linkage.clustering import Rules
from hashweave.linkage.deciding import in_partners
from hashweave.linkage.decoys import Calibrated, calibrate
from hashweave.linkage.outcome import Outcome
from hashweave.linkage.pairs import Pairs
from hashweave.readers.tables import Table
from hashweave.threads import overlapped
from hashweave.views import Array

_QUERIES_AT_ONCE = 2048


@dataclass(frozen=True)
class Proposed:
    """A pair's first row is the table's, numbered on from the records, and its second a record."""

    pairs: Pairs
    calibrated: Calibrated
    bench: Bench
    shared: bool

    def decided(
        self, left: list[str], right: list[str], said: answers.Said, rules: Rules, cut: float
    ) -> Outcome:
        """`left` and `right` are the rows' ids."""
        lefts = {id: place for place, id in enumerate(left, len(right))}
        first, second, is_same = answers.placed(said, lefts, {id: n for n, id in enumerate(right)})
        for rows in [first[is_same], second[is_same]][: 2 - self.shared]:
            for row in (np.bincount(rows) > 1).nonzero()[0]:
                raise InputError(
                    f"The answers give {shown([*right, *left][row])} two partners. Change one of "
                    "them" + (", or link many to one." if row < len(right) else ".")
                )
        more, calibrated = (
            self.bench.compare(*answers.unseen(self.pairs, first, second)),
            self.calibrated,
        )
        pairs, terms = Pairs.joined([self.pairs, more]), calibrated.evidence.terms(more.compared)
        calibrated = calibrated._replace(
            log_odds=np.r_[calibrated.log_odds, calibrated.evidence.log_odds(terms)],
            by_source=np.vstack([calibrated.by_source, terms.match]),
        )
        given = answers.among(pairs, first, second, is_same)
        return in_partners(pairs, calibrated, given, rules, cut, shared=self.shared)


def propose(
    target: Searchable,
    rows: Array,
    table: Table,
    decimal: str | None,
    progress: Progress,
    *,
    shared: bool,
) -> Proposed:
    model, bench = target.model, Bench(target, rows, None, progress)
    intake = model.intake(table, decimal)
    keep_sources(intake, model)
    batches = (
        model.extract(intake.records(batch), intake.remarks)
        for batch in table.batches(_QUERIES_AT_ONCE)
    )

    def near(records: Records) -> tuple[Queries, Array, Array, Array]:
        owners, found = neighbors(target, queries := model.queries(records))
        return queries, owners, found, cosines_with(target, queries, owners, found)

    parts, cosines = [bench.compare(rows[:0], rows[:0])], [np.empty(0)]
    for _, (queries, owners, found, own) in overlapped(near, batches, target.overlap):
        parts.append(bench.compare(bench.add(queries.features)[owners], rows.searchsorted(found)))
        cosines.append(own)
        progress("Comparing", len(bench) - len(rows), table.estimated_rows)
    intake.remarks.warn()
    pairs, n_rows = Pairs.joined(parts), (len(bench) - len(rows), len(rows))
    evidence = bench.unfitted(
        np.arange(len(rows), len(bench)), bench.counted, n_rows[0] * n_rows[1]
    )
    calibrated = calibrate(
        pairs, np.concatenate(cosines), evidence, n_rows, bench.compare, shared=shared
    )
    return Proposed(pairs, calibrated, bench, shared)
