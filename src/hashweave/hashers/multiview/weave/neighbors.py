"""The goal "neighbors": keep the geometry of the joined views, and predict the missing part."""

import numpy as np
from numpy.random import Generator
from scipy import sparse
from scipy.special import softmax

from hashweave.encoder.parts import Embedding, HashFunction
from hashweave.encoder.steps.combine import Complete, Join, Prefer
from hashweave.encoder.steps.common import Beside, Linear, Normalise
from hashweave.hashers.multiview.weave.embedded_view import EmbeddedView
from hashweave.hashers.multiview.weave.regression import Regression
from hashweave.hashers.numerics.moments import Block, pairwise_moments, spans
from hashweave.hashers.numerics.neighbors import nearest_neighbors
from hashweave.hashers.numerics.pca import column_means, principal_components
from hashweave.views import Array, spread_rows

_NEIGHBORS = 10
_TUNING_STEPS = 200
_BATCH_PAIRS = 256
_STEP_SIZE = 0.05
_SHARPNESS = 2.0
_TEMPERATURE = 0.08
_SAME_PLANE = 0.99


def learn_neighbors(
    views: list[EmbeddedView],
    weights: Array,
    n_bits: int,
    focus: int,
    sample: Array,
    rng: Generator,
) -> Embedding:
    """Moments are taken over the rows `sample`.

    The target is the principal components of the joined views, which are a sum with one term for
    each view. A view gives its own term exactly, rare words included, and predicts the others'.
    Of a lone view, each direction is kept by the views' agreement on it, to the power `focus`.
    """
    terms = _principal_terms(views, weights, max(n_bits, min(4 * n_bits, 256)), rng)
    if len(views) == 1:
        return Embedding((views[0].branch.then(terms[0]),))

    def own(index: int) -> Array:
        return spread_rows(terms[index](views[index].scaled), views[index].present)

    total = sum(own(index) for index in range(len(views)))
    known = np.column_stack([view.present for view in views]) @ weights
    branches, estimates = [], []
    for index, (view, weight) in enumerate(zip(views, weights, strict=True)):
        term, others = own(index), known - weight
        # Rows with only some of the other views are scaled up, and rows with none teach nothing.
        rest = (total - term) * ((1 - weight) / np.maximum(others, 1e-9))[:, None]
        regression = Regression(view, rest, others > 1e-9)
        branches.append(view.branch.then(Beside(((terms[index],), regression.steps()))))
        if weight > 0:
            predicted = regression.predict(sample)
            estimates.append(Block(term[sample] + predicted.values, predicted.present))
    combiner = Complete(weights, _shared_filter(estimates, focus))
    return Embedding(tuple(branches), Prefer.where_needed(weights > 0, combiner))


def even_cuts(points: Array, n_bits: int, rng: Generator) -> HashFunction:
    """Parallel cuts of a line, or cuts of a plane at all angles, spread evenly among the points.

    Learned planes fail there. A rotation piles them up, and tuning moves them out of the data,
    where a soft bit still tells points apart and a real one does not.
    """
    normals = rng.standard_normal((points.shape[1], n_bits))
    normals[0] = np.abs(normals[0])  # on a line, opposite normals would give one cut twice
    unit = np.abs(points).max() or 1
    distinct = np.unique((points / unit).round(9), axis=0) * unit
    levels = (np.arange(n_bits) + 0.5) / n_bits
    cuts = [np.quantile(distinct @ normal, q) for normal, q in zip(normals.T, levels, strict=True)]
    return HashFunction.linear(normals, thresholds=np.array(cuts))


def tune_planes(points: Array, planes: Array, rng: Generator) -> Array:
    """Tilt hyperplanes so that a point's code is nearer to its neighbors' than to other codes.

    A rotation only lowers the quantisation error. This descends the contrastive loss of the
    ranking itself, with tanh in place of the sign, by steps with momentum and a falling size.
    """
    planes = _without_repeats(planes, rng)
    if len(points) < 10 * _NEIGHBORS:
        return planes
    neighbors = nearest_neighbors(points, _NEIGHBORS, rng).rows
    points, planes = points.astype(np.float32), planes.astype(np.float32)
    size = _STEP_SIZE * np.sqrt(np.mean(planes**2))
    momentum, energy = np.zeros_like(planes), 0.0
    for step in range(1, _TUNING_STEPS + 1):
        rows = rng.integers(len(points), size=_BATCH_PAIRS)
        partners = neighbors[rows, rng.integers(_NEIGHBORS, size=_BATCH_PAIRS)]
        gradient = _ranking_gradient(points[np.concatenate([rows, partners])], planes)
        momentum = 0.9 * momentum + 0.1 * gradient
        energy = 0.99 * energy + 0.01 * float(np.mean(gradient**2))
        typical = np.sqrt(energy / (1 - 0.99**step)) + 1e-12
        planes -= size * (1 - step / _TUNING_STEPS) / typical * momentum
    return planes


def _without_repeats(planes: Array, rng: Generator) -> Array:
    """Turn each plane that nearly repeats an earlier one in a random direction.

    In few dimensions a rotation piles its planes into the few gaps in the data. Equal planes have
    equal gradients, so that only rounding would part them in tuning.
    """
    normals = Normalise()(planes.T)
    repeats = (np.abs(np.triu(normals @ normals.T, 1)) > _SAME_PLANE).any(axis=0)
    drawn = rng.normal(0, np.sqrt(np.mean(planes**2)), (len(planes), repeats.sum()))
    planes = planes.copy()
    planes[:, repeats] = drawn
    return planes


def _ranking_gradient(pairs: Array, planes: Array) -> Array:
    """The direction in which row i of the first half gets worse at picking row i of the second."""
    values = pairs @ planes
    values /= values.std() or 1
    bits = np.tanh(_SHARPNESS * values)
    first, second = np.split(bits, 2)
    excess = softmax(first @ second.T / (planes.shape[1] * _TEMPERATURE), axis=1)
    excess[np.diag_indices_from(excess)] -= 1
    slopes = np.vstack([excess @ second, excess.T @ first]) * (1 - bits**2)
    return pairs.T @ (slopes - values * np.mean(slopes * values))


def _principal_terms(
    views: list[EmbeddedView], weights: Array, count: int, rng: Generator
) -> list[Linear]:
    means = [column_means(view.scaled) for view in views]
    roots = np.sqrt(weights)
    parts = [
        spread_rows(
            root * (view.scaled if sparse.issparse(view.scaled) else view.scaled - mean),
            view.present,
        )
        for view, mean, root in zip(views, means, roots, strict=True)
    ]
    presence = np.column_stack([view.present for view in views])
    axes = principal_components(Join()(parts, presence), count, rng).axes
    by_view = np.split(axes, np.cumsum([len(mean) for mean in means])[:-1])
    return [
        Linear.of(root * part, centre=mean)
        for part, mean, root in zip(by_view, means, roots, strict=True)
    ]


def _shared_filter(estimates: list[Block], focus: int) -> Array:
    """The map that keeps, of one view's estimate, the directions on which the views agree."""
    moments, where = pairwise_moments(estimates), spans(estimates)
    identity = np.eye(where[0].stop)
    own = np.sum([moments[span, span] for span in where], axis=0)
    between = np.sum([moments[a, b] for a in where for b in where], axis=0) - own
    values, vectors = np.linalg.eigh(own + (0.3 * own.diagonal().mean() or 1) * identity)
    whiten = (vectors / np.sqrt(values)) @ vectors.T
    agreement, directions = np.linalg.eigh(whiten @ between @ whiten)
    if agreement[-1] < 1e-6:
        return identity
    gains = (np.maximum(agreement, 0) / agreement[-1]) ** focus
    return whiten @ (directions * gains) @ directions.T
