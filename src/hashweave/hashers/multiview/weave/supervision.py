"""Labels as one more source, which only training has: guessed for all rows, and then laid out."""

import numpy as np
from numpy.random import Generator
from scipy.optimize import nnls

from hashweave.encoder.steps.common import Normalise
from hashweave.hashers.multiview.weave.embedded_view import EmbeddedView
from hashweave.hashers.multiview.weave.regression import Regression
from hashweave.hashers.numerics.labels import Labels
from hashweave.hashers.numerics.pca import principal_components
from hashweave.hashers.numerics.sampling import sample_rows
from hashweave.views import Array, Matrix, spread_rows, squared_norms

_MOST_AXES = 128
_SAY_OF_LAYOUT = 0.1
_SAY_AMONG_GUESSES = 0.12
_SAMPLE_ROWS = 5000

_unit = Normalise()


def supervised_layout(
    layout: Array, labels: Labels, views: list[EmbeddedView], width: int, rng: Generator
) -> Array:
    """At most `width` axes of each row's labels, known or guessed from `views`, beside `layout`.

    The layout orders the rows within a class, and counts for more the more labels are guesses.
    """
    known = np.zeros(len(layout), np.bool_)
    known[labels.rows] = True
    is_few = labels.tags.shape[1] <= _MOST_AXES
    tags = labels.tags.toarray() if is_few else _places(labels.tags, layout[known], rng)
    points = spread_rows(_unit(tags).astype(np.float32), known)
    if not known.all():
        # Guesses stay as unsure as they are: made firm, the wrong ones crowd in on the right ones.
        points[~known] = _guess(points, known, views, rng)[~known]
    axes = principal_components(points[sample_rows(len(points), 4 * _SAMPLE_ROWS, rng)], width, rng)
    points = axes.scores(points)
    # In units of the known labels' spread, so that guesses which say little stay small.
    points /= np.sqrt(squared_norms(points[known]).mean()) or 1
    say = _SAY_OF_LAYOUT + _SAY_AMONG_GUESSES * (1 - known.mean())
    return np.hstack([points, np.float32(say) * layout])


def _places(tags: Matrix, layout: Array, rng: Generator) -> Array:
    """Too many tags for an axis each get random points, drawn toward where their rows lie."""
    centres = _unit(tags.T @ layout)[:, : _MOST_AXES // 2]
    own = _unit(rng.standard_normal((tags.shape[1], _MOST_AXES // 2), dtype=np.float32))
    return tags @ np.hstack([centres, own])


def _guess(points: Array, known: Array, views: list[EmbeddedView], rng: Generator) -> Array:
    """Mix the views' predictions as best foretells the labels of rows that were left out."""
    mean = points[known].mean(axis=0)
    target = (points - mean) * known[:, None]
    fits = [Regression(s, target, known, uses_columns=True, validates=True) for s in views]
    judged = np.flatnonzero(known)[sample_rows(int(known.sum()), _SAMPLE_ROWS, rng)]
    trials = np.column_stack([fit.predict(judged).values.ravel() for fit in fits])
    shares, _ = nnls(trials, target[judged].ravel())
    guesses = np.tile(mean, (len(points), 1))
    for fit, share in zip(fits, shares, strict=True):
        if share:
            guesses += share * fit.predict(np.arange(len(points))).values
    return guesses
