"""The estimator."""

from collections.abc import Mapping
from itertools import compress
from typing import Any

import numpy as np
from numpy.random import Generator

from hashweave.encoder.parts import Embedding, HashFunction
from hashweave.encoder.steps.combine import Prefer
from hashweave.encoder.steps.common import Normalise, run
from hashweave.errors import check_integer
from hashweave.hashers.base import Hasher, Seed, check_choice, check_view_weights, joined
from hashweave.hashers.multiview.weave.neighbors import even_cuts, learn_neighbors, tune_planes
from hashweave.hashers.multiview.weave.spreading import spreading_strengths
from hashweave.hashers.multiview.weave.strands import Strand, lift, representative_rows
from hashweave.hashers.multiview.weave.teaching import taught_layout
from hashweave.hashers.multiview.weave.topics import lay_out, predict_layout
from hashweave.hashers.multiview.weave.weights import SAMPLE_ROWS, learn_view_weights
from hashweave.hashers.numerics.labels import read_labels
from hashweave.hashers.numerics.rotation import fit_rotation
from hashweave.hashers.numerics.scaling import is_narrow, scaled_branch
from hashweave.views import Views

_MOMENT_ROWS = 20_000


class Weave(Hasher):
    """One model that encodes all, some or one of the views into one Hamming space, with no labels.

    It weighs the views by how well others confirm their neighbors, lays the training rows out in
    one target space, and regresses every view onto that. A row's views are merged by a rule for the
    subset that it has, and one rotation for all of them gives the bits. Rows may lack views in
    training too, and there may be more bits than columns. docs/multiview.md has the steps.

    Args:
        goal: "topics" brings rows of one kind together. "neighbors" keeps each row's nearest rows
            under the cosine of the scaled and joined views; a lone matrix is only centred.
        view_weights: A weight for each view, in place of the learned ones. A view of weight zero is
            used only for rows that have no other.
        n_anchors: Kernel centres for each view. Encoding time and model size grow with it.
        max_rows: Fit on a random sample of this many rows if there are more.

    Attributes:
        view_weights_: The weight of each view, by name. They sum to one, and noise gets zero.
            For "neighbors" the other views count equally, as they do in the cosine that it keeps.
    """

    def __init__(
        self,
        n_bits: int = 64,
        *,
        goal: str = "topics",
        supervised: bool = False,
        view_weights: Mapping[str, float] | None = None,
        n_anchors: int = 1000,
        max_rows: int = 200_000,
        random_state: Seed = None,
    ) -> None:
        super().__init__(n_bits, random_state=random_state)
        self.goal = goal
        self.supervised = supervised
        self.view_weights = view_weights
        self.n_anchors = n_anchors
        self.max_rows = max_rows

    def _fit(self, views: Views, y: Any, rng: Generator) -> tuple[Embedding, HashFunction]:
        check_choice("goal", self.goal, ("topics", "neighbors"))
        n_anchors = check_integer("n_anchors", self.n_anchors, 1)
        max_rows = check_integer("max_rows", self.max_rows, 100)
        weights = check_view_weights(self.view_weights, views.names)
        if len(views) > max_rows:
            views = views.take(representative_rows(views.presence, max_rows, rng))

        labels = read_labels(y, views) if self.supervised else None
        is_topical = self.goal == "topics"
        if self.goal == "neighbors":  # the geometry to keep is the one that the baselines see
            starts = joined(views).branches
        else:
            starts = tuple(scaled_branch(views, name) for name in views.names)
        # Each view draws from a stream of its own, so that one of noise changes nothing else.
        seed = int(rng.integers(2**63))
        streams = [np.random.default_rng([seed, *map(ord, name)]) for name in views.names]
        strands = [
            Strand.of(views, branch, n_anchors, stream)
            for branch, stream in zip(starts, streams, strict=True)
        ]
        strengths = spreading_strengths(strands) if is_topical else np.zeros((len(strands), 1))
        if weights is None:
            judged = representative_rows(views.presence, SAMPLE_ROWS, rng)
            # A sample of a large graph has few links within it, so it may miss what these show.
            weights = learn_view_weights(
                strands, judged, strengths.any(axis=1) | strengths.any(axis=0)
            )
            if not is_topical:
                weights = (weights > 0) / np.count_nonzero(weights)
            # Labels may follow a view that nothing else confirms.
            trusted = (weights > 0) | (labels is not None)
        else:
            trusted = weights > 0
            strengths *= trusted * weights[:, None] / weights.max()
        self.view_weights_ = dict(zip(views.names, weights.tolist(), strict=True))
        strengths = strengths.max(axis=1)
        self.spreading_ = dict(zip(views.names, strengths.tolist(), strict=True))

        sample = representative_rows(views.presence, _MOMENT_ROWS, rng)
        if is_topical:
            fused, layout = lay_out(strands, weights, strengths, self.n_bits, sample, rng)
            if labels is not None:
                whole = Strand.of_points(Normalise()(np.hstack([layout, fused])), n_anchors, rng)
                teachers = [whole, *compress(strands, trusted)]
                layout = taught_layout(layout, labels, teachers, min(self.n_bits, 64), rng)
            chains, combiner = predict_layout(strands, layout, sample, validates=labels is not None)
            branches = [s.branch.then(*chain) for s, chain in zip(strands, chains, strict=True)]
        else:
            branches, combiner = learn_neighbors(strands, weights, self.n_bits, sample, rng)
        if not trusted.all():
            combiner = Prefer(trusted, combiner)
        embedding = Embedding(tuple(branches), combiner)
        points = embedding.in_chunks(views.take(sample))
        if self.goal == "neighbors" and is_narrow(points):
            return embedding, even_cuts(points, self.n_bits, rng)
        steps = lift(points)
        embedding, points = embedding.then(*steps), run(steps, points)
        directions = Normalise()(points / (np.abs(points).max() or 1))
        # One rotation for all views: with one each, their codes could not be compared.
        planes = fit_rotation(directions, self.n_bits, 50, rng)
        if self.goal == "neighbors":
            planes = tune_planes(directions, planes, rng)
        return embedding, HashFunction.linear(planes)
