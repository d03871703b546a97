"""The goal "topics": every view predicts a layout in which rows of one kind lie together."""

from itertools import compress

import numpy as np
from numpy.random import Generator
from scipy import sparse

from hashweave.encoder.parts import Embedding
from hashweave.encoder.steps.combine import Prefer, Regress
from hashweave.encoder.steps.common import Normalise
from hashweave.hashers.multiview.weave.embedded_view import EmbeddedView
from hashweave.hashers.multiview.weave.regression import Regression
from hashweave.hashers.multiview.weave.spreading import spread
from hashweave.hashers.multiview.weave.supervision import supervised_layout
from hashweave.hashers.multiview.weave.weights import Weights
from hashweave.hashers.numerics import graphs
from hashweave.hashers.numerics.labels import Labels
from hashweave.hashers.numerics.moments import Block, fit_imputation, pairwise_moments
from hashweave.hashers.numerics.neighbors import nearest_neighbors
from hashweave.hashers.numerics.pca import principal_components
from hashweave.hashers.numerics.sampling import sample_rows
from hashweave.views import Array, Matrix

_SAY_OF_LINKS = 0.1
_NEIGHBORS = 25
_ONE_WAY_WEIGHT = 0.1
_SMOOTHING_ROUNDS = 6
_WHITENING = 0.3
_LOOSENING_ROUNDS = 12
_TEMPERATURE = 0.6
_STACKING_RIDGE = 0.003

_unit = Normalise()


def learn_topics(
    views: list[EmbeddedView],
    weights: Weights,
    labels: Labels | None,
    n_bits: int,
    sample: Array,
    rng: Generator,
) -> Embedding:
    """Moments are taken over the rows `sample`."""
    trusted = weights.shares > 0
    fused, layout = _lay_out(list(compress(views, trusted)), weights, n_bits, sample, rng)
    if labels is not None:
        trusted |= not weights.are_given  # labels may follow a view that nothing else confirms
        whole = EmbeddedView.of_points(_unit(np.hstack([layout, fused])), views[0].n_anchors, rng)
        predictors = [whole, *compress(views, trusted)]
        layout = supervised_layout(layout, labels, predictors, min(n_bits, 64), rng)
    # Labels hold what no view can predict. Guesses, like the layout, were made from the views.
    is_noisy = labels is not None and len(labels.rows) > len(layout) / 2
    branches, predictions = [], []
    for view in views:
        regression = Regression(view, layout, uses_columns=True, validates=is_noisy)
        branches.append(view.branch.then(*regression.steps()))
        predictions.append(regression.predict(sample))
    stack = _stack(predictions, layout[sample].astype(np.float64))
    return Embedding(tuple(branches), Prefer.where_needed(trusted, stack))


def _lay_out(
    trusted: list[EmbeddedView], weights: Weights, n_bits: int, sample: Array, rng: Generator
) -> tuple[Array, Array]:
    """The rows' fused views, spread over their links, and the layout that is made from those."""
    width = min(n_bits // 4 + 8, max(n_bits, 2), 128)
    shares, strengths = weights.shares[weights.shares > 0], weights.spreading[weights.shares > 0]
    # A view that carries the others has its say that way, and needs little through its embedding.
    says = shares * (1 - (1 - _SAY_OF_LINKS) * strengths)
    fused = _fuse(trusted, says / says.sum(), max(64, 2 * width), sample, rng)
    fused = spread(fused, trusted, strengths)
    walk = _random_walk(fused, trusted, shares * (1 - strengths), rng)
    return fused, _loosen(_smooth(fused, walk, width, rng), walk, rng)


def _fuse(
    views: list[EmbeddedView], weights: Array, width: int, sample: Array, rng: Generator
) -> Array:
    """One point on a sphere for each row, from its weighted views with the missing ones imputed."""
    impute = fit_imputation([view.block(sample) for view in views], ridge=0.5)
    scale = np.repeat(np.sqrt(weights), impute.regression.widths)

    def join(rows: Array) -> Array:
        values, present = zip(*(view.block(rows) for view in views), strict=True)
        return _unit(impute(list(values), np.column_stack(present)) * scale)

    components = principal_components(join(sample), width, rng)
    n_rows = len(views[0].present)
    chunks = np.array_split(np.arange(n_rows), 1 + n_rows // 8192)
    return np.concatenate([_unit(components.scores(join(r))) for r in chunks], dtype=np.float32)


def _random_walk(fused: Array, views: list[EmbeddedView], weights: Array, rng: Generator) -> Matrix:
    """Steps between neighbors: half of them in the fused space, and half in the single views."""
    count = int(np.clip(len(fused) // 25, 2, _NEIGHBORS))
    graph = _neighbor_graph(fused, count, rng)
    for view, weight in zip(views, weights, strict=True):
        if weight and not view.is_discrete:
            own = _neighbor_graph(view.embedded, count, rng)
            graph += weight * graphs.among_all_rows(own, view.present)
    graph += 2e-3 * sparse.eye_array(len(fused))  # a row with no neighbors stays where it is
    return (sparse.diags_array(graphs.degree_powers(graph, -1)) @ graph).astype(np.float32)


def _neighbor_graph(points: Array, count: int, rng: Generator) -> Matrix:
    """Cosine weights between mutual neighbors. One-way links, mostly to hubs, are faint."""
    neighbors = nearest_neighbors(points, count, rng)
    graph = graphs.directed_graph(neighbors, np.maximum(1 - neighbors.distances / 2, 1e-3))
    return (1 - _ONE_WAY_WEIGHT) * graph.minimum(graph.T) + _ONE_WAY_WEIGHT * graph.maximum(graph.T)


def _smooth(points: Array, walk: Matrix, width: int, rng: Generator) -> Array:
    """Average rows with their neighbors, then keep the main axes with their variances evened."""
    for _ in range(_SMOOTHING_ROUNDS):
        points = 0.1 * points + 0.9 * (walk @ points)
        # Back on the sphere each round, or rows between topics would shrink and lose their say.
        points = _unit(points - points.mean(axis=0))
    components = principal_components(points, width, rng)
    variances = np.maximum(components.variances, 1e-4 * components.variances[0])
    return _unit(components.scores(points) * variances**-_WHITENING).astype(np.float32)


def _loosen(points: Array, walk: Matrix, rng: Generator) -> Array:
    """Pull rows toward their neighbors and push them from the crowd that is near them.

    These are gradient steps on a contrastive loss. Smoothing alone packs large topics together on
    one side of the sphere, where few bits separate them.
    """
    links, parts = sparse.csr_array(walk + walk.T), 1 + len(points) // 1024
    for _ in range(_LOOSENING_ROUNDS):
        crowd = points[sample_rows(len(points), 256, rng)]
        push = np.concatenate([_near_crowd(part, crowd) for part in np.array_split(points, parts)])
        points = _unit(points + (_unit(links @ points) - push) / 2)
    return points - points.mean(axis=0)


def _near_crowd(points: Array, crowd: Array) -> Array:
    nearness = np.exp(points @ (crowd.T / _TEMPERATURE))
    return nearness @ crowd / nearness.sum(axis=1, keepdims=True)


def _stack(predictions: list[Block], target: Array) -> Regress:
    """Regress the target on the views' predictions, for whichever of them a row has."""
    width = target.shape[1]
    moments = pairwise_moments([*predictions, Block(target, np.ones(len(target), dtype=np.bool_))])
    penalty = _STACKING_RIDGE * (target.var(axis=0).mean() or 1) * np.eye(len(moments) - width)
    widths = (width,) * len(predictions)
    return Regress(widths, moments[:-width, :-width] + penalty, moments[:-width, -width:])
