"""The native networks against their definition."""

import numpy as np
import pytest

from hashweave._system.workspace import Stored, Workspace
from hashweave.entities.candidates import plausible, proposed
from hashweave.entities.compare import Level
from hashweave.entities.inputs import typed_table
from hashweave.entities.judge.inputs import SUREST, Adapter, Inputs
from hashweave.entities.judge.rounds import shipped
from hashweave.entities.parts import Input
from hashweave.entities.record_set import RecordSet
from hashweave.features.settings import Settings
from hashweave.tables.opening import ReadOptions
from tests.duplicated import duplicated


def literally(layers, of_levels, terms, levels, whole):
    """One pair's log odds, and its match weights."""

    def dense(name, given):
        return given @ layers[name][:-1].astype(float) + layers[name][-1]

    (held,) = (levels != Level.MISSING).nonzero()
    hidden = terms[held] @ layers["terms"] + dense("levels", of_levels[held, levels[held]])
    described, weights = dense("describe", hidden.clip(0)), np.zeros(len(levels))
    weights[held], rest = described[:, 0], described[:, 1:].clip(0)
    pooled = np.r_[
        np.arcsinh(weights.sum() / 4),
        np.log1p(len(held)),
        rest.sum(axis=0) / (len(held) + 1),
        rest.max(axis=0, initial=0),
    ]
    head = (pooled @ layers["pooled"] + dense("pair", whole)).clip(0)
    return dense("decide", dense("combine", head).clip(0)).item(), weights


@pytest.fixture(scope="module")
def screened():
    work = Workspace()
    table = Input(duplicated(60, 40)[0], ReadOptions()).read(work, "id", ())
    rows = RecordSet.of([typed_table(table, Settings(), None)], work).encode(work)
    found = plausible(work, rows.comparer, proposed(work, rows, Stored(None)), shipped()).found
    return rows.comparer.get().profile, found


@pytest.mark.parametrize("number", range(len(shipped().rounds)))
def test_each_round_computes_its_network(screened, number):
    (profile, stored), network = screened, shipped().rounds[number]
    found = stored[(np.not_equal(*stored.ends())).nonzero()[0]]
    pairs, before, inputs = found.pairs, None, Inputs.of(profile)
    if number:
        before = found.verdicts
        inputs = Adapter.of(profile, stored, False).inputs(stored, is_adapted=False)
    wholes = inputs.of_pairs(pairs, before, np.arange(len(pairs), dtype=np.int32))
    expected = [
        literally(network.layers, inputs.of_levels, *own)
        for own in zip(pairs.terms, pairs.levels, wholes, strict=True)
    ]
    log_odds, weights = map(np.array, zip(*expected, strict=True))
    verdicts = network(inputs, pairs, before)
    assert log_odds.min() < -3 < 3 < log_odds.max()
    np.testing.assert_allclose(verdicts.log_odds, log_odds.clip(-SUREST, SUREST), atol=2e-3)
    np.testing.assert_allclose(verdicts.evidence, weights, atol=2e-3)
    alone = network(inputs, pairs[7:8], before and found[7:8].verdicts)
    assert alone.log_odds[0] == verdicts.log_odds[7]
