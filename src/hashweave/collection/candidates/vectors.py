"""The rows whose embeddings are estimated to be nearest to the query's."""

import numpy as np

from hashweave.collection.candidates.generator import CodedRows, Cut, Generator, RowRange
from hashweave.collection.candidates.ragged import Candidates, interleaved
from hashweave.collection.model.model import Model, Queries
from hashweave.collection.model.quantisers import unit_rows
from hashweave.index.vectors.segments import Effort, VectorSegments
from hashweave.views import Array, Mask

Index = dict[str, tuple[VectorSegments, Mask | None]]

_WHOLE = 1 << 20
_MARGIN = 1.2
"""Times 1 / √width, how far behind the k-th best estimate a row may be and still be better."""


class NearestVectors(Generator):
    """Every row is scanned, so that a cost does not depend on the shard."""

    turn = -2

    @classmethod
    def serves(cls, model: Model) -> bool:
        return model.quantisers is not None

    @classmethod
    def index(cls, stretch: RowRange) -> Index:
        quantisers = stretch.model.quantisers
        assert quantisers is not None
        blocks, skipped = stretch.chunks("vectors")
        index = Index()
        for name, (codes, present) in quantisers.decode(b"".join(blocks), skipped).items():
            if len(codes) != len(stretch.codes):
                raise ValueError("the vectors of some rows are missing")
            segments = VectorSegments(quantisers.by_source[name])
            index[name] = (
                segments.extended(codes) if len(codes) else segments,
                None if present.all() else present,
            )
        return index

    def __init__(self, queries: Queries) -> None:
        """Each query goes by the heaviest embedding that it has."""
        rows, features = queries.features, queries.features.features
        embeddings = {one.name for one in features.sources if one.featuriser.is_embedding}
        weights = rows.present * features.weights
        own = weights * [view.source in embeddings for view in features.views]
        self.shares = own.max(axis=1) / np.maximum(weights.sum(axis=1), 1e-30)
        self.asked: dict[str, tuple[Array, Array]] = {}
        heaviest = np.where(self.shares > 0, own.argmax(axis=1), -1)
        self.widths = np.ones(rows.size)
        for view in set(heaviest.tolist()) - {-1}:
            name, (places,) = features.views[view].source, (heaviest == view).nonzero()
            vectors, _ = unit_rows(features, name, [rows.values[name][place] for place in places])
            self.asked[name], self.widths[places] = (
                (places.astype(np.int32), vectors),
                vectors.shape[1],
            )

    def reach(self, cut: Cut, queries: Queries) -> Array:
        """Beside the words of free text, it proposes as many rows as they do."""
        if cut.k is None or not queries.is_free_text:
            return cut.depths * queries.usable
        return np.where(queries.worded > 0, cut.k, cut.depths) * queries.usable

    def propose(self, index: Index, depths: Array, mask: Mask | None) -> Candidates:
        parts = [Candidates(np.empty(0, np.int32), np.empty(0, np.int64), np.empty(0, np.int32))]
        for name, (places, vectors) in self.asked.items():
            if name not in index or not len(index[name][0]):
                continue
            segments, present = index[name]
            allowed = present if mask is None else mask if present is None else mask & present
            depth = min(max(int(depths[places].max()), 1), len(segments))
            rows, estimates = segments.core.search(vectors, allowed, depth, Effort(depth), None, 0)
            costs = np.rint(-_WHOLE * estimates.clip(-9, 9)).astype(np.int32).ravel()
            found = Candidates(places.repeat(rows.shape[1]), rows.ravel(), costs)
            parts.append(found[np.lexsort((found.rows, costs, found.queries))])
        return interleaved(parts[1:] or parts).best(depths)

    def shortlist(
        self, found: Candidates, cut: Cut, queries: Queries, target: CodedRows
    ) -> tuple[Candidates, Cut]:
        """A query that is all one embedding needs nothing else, if enough records have that."""
        if cut.k is None:
            return found, cut
        answered = self.shares * (found.counts(len(cut.depths)) >= cut.k)
        margins = np.where(self.shares == 1, _MARGIN / np.sqrt(self.widths), 9) * _WHOLE
        found = found.up_to(found.cost_at(cut.k, len(cut.depths)) + margins)
        return found, cut._replace(depths=cut.depths * (answered < 1), answered=answered)
