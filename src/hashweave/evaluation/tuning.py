"""Parameter search by cross-validation. It sees the training rows and no others."""

from itertools import product
from typing import Any

import numpy as np

from hashweave.errors import InputError
from hashweave.evaluation.methods import Method
from hashweave.evaluation.trial import Trial


def choose_parameters(trial: Trial, method: Method, n_bits: int) -> dict[str, Any]:
    """The grid's point with the best mean over the folds in the trial's first metric.

    A point that the method refuses on this data is passed over. The earliest wins a tie.
    """
    if not method.grid:
        return {}
    metric = trial.metrics[0]
    supervised = method.is_supervised(trial.protocol.supervised)
    folds = trial.folds
    tried, refusal = [], None
    for values in product(*method.grid.values()):
        parameters = dict(zip(method.grid, values, strict=True))
        try:
            outcomes = [
                fold.run(
                    method.build(n_bits, trial.seed, parameters),
                    supervised=supervised,
                    real_queries=method.real_queries,
                )
                for fold in folds
            ]
        except InputError as error:
            refusal = error
            continue
        mean = np.mean([outcome.score(metric.name) or 0.0 for outcome in outcomes])
        tried.append((mean if metric.higher_is_better else -mean, parameters))
    if refusal is not None and not tried:
        raise refusal
    return max(tried, key=lambda entry: entry[0])[1]
