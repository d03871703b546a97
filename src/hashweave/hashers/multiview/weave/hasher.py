"""The estimator."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.random import Generator
from scipy import linalg

from hashweave.encoder.parts import Embedding, HashFunction
from hashweave.encoder.steps.combine import Abreast
from hashweave.encoder.steps.common import Beside, Normalise, run
from hashweave.errors import InputError, check_integer
from hashweave.hashers.base import (
    Hasher,
    check_choice,
    check_flag,
    check_view_weights,
    joined,
    with_parameters,
)
from hashweave.hashers.multiview.weave.embedded_view import EmbeddedView, lift, representative_rows
from hashweave.hashers.multiview.weave.neighbors import even_cuts, learn_neighbors, tune_planes
from hashweave.hashers.multiview.weave.topics import learn_topics
from hashweave.hashers.multiview.weave.weights import weigh_views
from hashweave.hashers.numerics.labels import read_labels
from hashweave.hashers.numerics.rotation import fit_rotation
from hashweave.hashers.numerics.scaling import is_narrow, scaled_branch
from hashweave.views import Array, Views

_MOMENT_ROWS = 20_000


@with_parameters
class Weave(Hasher):
    """One model that encodes all, some or one of the views into one Hamming space.

    It weighs the views by how well others confirm their neighbors, spreads them over any links,
    lays the training rows out in one target space, and regresses every view onto that. A row's
    views are merged by a rule for the subset that it has, and one rotation for all of them gives
    the bits. Rows may lack views in training too, and there may be more bits than columns.

    Args:
        goal: "topics" brings rows of one kind together. "neighbors" keeps each row's nearest rows
            under the cosine of the scaled and joined views; a lone matrix is only centred. "both"
            gives each of those half of the bits.
        supervised: Take `y` as one more source of topics, which only training has: classes, tags or
            pairs, for any share of the rows. Otherwise `y` is ignored.
        view_weights: A weight for each view, in place of the learned ones. A view of weight zero is
            used only for rows that have no other.
        n_anchors: Kernel centres for each view. Encoding time and model size grow with it.
        max_rows: Fit on a random sample of this many rows if there are more. It favours rows with
            labels or rare views.

    Attributes:
        view_weights_: The weight of each view, by name. They sum to one, and noise gets zero.
            For "neighbors" the other views count equally, as they do in the cosine that it keeps.
        spreading_: By name, from 0 to 1, how far the other views were spread over each view.
    """

    goal: str = "topics"
    supervised: bool = False
    view_weights: Mapping[str, float] | None = None
    n_anchors: int = 1000
    max_rows: int = 200_000

    @property
    def supervision(self) -> Literal["none", "required"]:  # type: ignore[override]
        return "required" if self.supervised else "none"

    def _fit(self, views: Views, y: Any, rng: Generator) -> tuple[Embedding, HashFunction]:
        check_choice("goal", self.goal, ("topics", "neighbors", "both"))
        if check_flag("supervised", self.supervised) and self.goal == "neighbors":
            raise InputError("Labels teach topics, so supervised needs goal 'topics' or 'both'.")
        given = check_view_weights(self.view_weights, views.names)
        views = self._training_rows(views, y, rng)
        labels = read_labels(y, views, needs_similar=False) if self.supervised else None
        embedded = self._embedded_views(views, rng)
        weights = weigh_views(embedded, given, rng, spreads=self.goal != "neighbors")
        shares = weights.alike if self.goal == "neighbors" else weights.shares
        self.view_weights_ = dict(zip(views.names, shares.tolist(), strict=True))
        self.spreading_ = dict(zip(views.names, weights.spreading.tolist(), strict=True))

        sample = representative_rows(views.presence, _MOMENT_ROWS, rng)
        n_near = {"topics": 0, "neighbors": self.n_bits, "both": self.n_bits // 2}[self.goal]
        parts = []
        if n_near < self.n_bits:
            embedding = learn_topics(embedded, weights, labels, self.n_bits, sample, rng)
            points = embedding.in_chunks(views.take(sample))
            parts.append(_cut(embedding, points, self.n_bits - n_near, rng, tunes=False))
        if n_near:
            focus = 1 if parts else 2  # the topics' bits already hold what the views agree on most
            embedding = learn_neighbors(embedded, weights.alike, self.n_bits, focus, sample, rng)
            points = embedding.in_chunks(views.take(sample))
            if not parts and is_narrow(points):
                return embedding, even_cuts(points, n_near, rng)
            parts.append(_cut(embedding, points, n_near, rng, tunes=True))
        embeddings, planes = zip(*parts, strict=True)
        embedding = _abreast(embeddings, views) if len(parts) > 1 else embeddings[0]
        return embedding, HashFunction.linear(linalg.block_diag(*planes))

    def _training_rows(self, views: Views, y: Any, rng: Generator) -> Views:
        max_rows = check_integer("max_rows", self.max_rows, 100)
        if len(views) <= max_rows:
            return views
        presence = views.presence
        if self.supervised:
            labelled = read_labels(y, views, needs_similar=False).rows
            presence = np.column_stack([presence, np.isin(np.arange(len(views)), labelled)])
        return views.take(representative_rows(presence, max_rows, rng))

    def _embedded_views(self, views: Views, rng: Generator) -> list[EmbeddedView]:
        n_anchors = check_integer("n_anchors", self.n_anchors, 1)
        if self.goal == "neighbors":  # the geometry to keep is the one that the baselines see
            starts = joined(views).branches
        else:
            starts = tuple(scaled_branch(views, name) for name in views.names)
        # Each view draws from a stream of its own, so that one of noise changes nothing else.
        seed = int(rng.integers(2**63))
        streams = [np.random.default_rng([seed, *map(ord, name)]) for name in views.names]
        return [
            EmbeddedView.of(views, branch, n_anchors, stream)
            for branch, stream in zip(starts, streams, strict=True)
        ]


def _cut(
    embedding: Embedding, points: Array, n_bits: int, rng: Generator, *, tunes: bool
) -> tuple[Embedding, Array]:
    """The embedding, lifted if need be, and planes through the origin that cut its `points`."""
    steps = lift(points)
    points = run(steps, points)
    directions = Normalise()(points / (np.abs(points).max() or 1))
    # One rotation for all views: with one each, their codes could not be compared.
    planes = fit_rotation(directions, n_bits, 50, rng)
    return embedding.then(*steps), tune_planes(directions, planes, rng) if tunes else planes


def _abreast(embeddings: tuple[Embedding, ...], views: Views) -> Embedding:
    """Embeddings of the same views side by side, each at unit length."""
    branches = tuple(
        replace(same[0], steps=(Beside(tuple(branch.steps for branch in same)),))
        for same in zip(*(embedding.branches for embedding in embeddings), strict=True)
    )
    widths = tuple(one.branches[0](views.take(slice(1)))[0].shape[1] for one in embeddings)
    chains = tuple((*embedding.steps, Normalise()) for embedding in embeddings)
    return Embedding(branches, Abreast(widths, tuple(one.combiner for one in embeddings), chains))
