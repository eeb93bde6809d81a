"""Plans for runs that speed up as they catch on."""

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from benchmarks.adoption_cases import hidden_ties
from netsway.model.cascades.momentum import RisingBaseline, RisingTies
from netsway.model.cascades.spread import run_keys
from netsway.model.parameters import Contagion
from tests.adoption.exact import path, tiny


def catching_on(rates, seeds, runs, steps, rng, speed=0, crowd=0):
    """Return 0 or 1 by run, step and agent. Each share of adopters adds to the `speed` of all
    rates, and to the baseline by `crowd`.
    """
    panel = [rng.random((runs, len(rates))) < seeds]
    for _ in range(steps):
        share = (now := panel[-1]).mean(axis=1, keepdims=True)
        rate = (1 + speed * share) * (0.002 + now @ rates) + crowd * share
        panel.append(now | (rng.exponential(size=now.shape) < rate))
    return np.stack(panel, axis=1).astype(np.int8)


@pytest.mark.parametrize(("rate", "world"), [(0.02, {"speed": 10}), (0.08, {"crowd": 0.25})])
def test_the_intervals_hold_a_gain_that_comes_from_momentum(rate, world):
    rng = np.random.default_rng(0)
    rates = rate * (hidden_ties(300, rng) > 0)
    data = ns.Observations(catching_on(rates, 0.05, 1, 20, rng, **world))
    listed = pd.DataFrame(np.argwhere(rates), columns=["source", "target"])
    net = ns.infer(data, candidates=listed, check=False)
    plan = ns.plan(net, goal=1, cap=1, contacts=3, horizon=8)
    seeded, alone = (
        catching_on(rates, seeds, 200, 8, np.random.default_rng(1), **world)[:, -1].mean(axis=1)
        for seeds in (plan.spend[0].to_numpy(), 0)
    )
    added = 300 * (seeded - alone)
    assert plan.gain_low < (seeded - alone).mean() < plan.gain_high
    assert plan.low < 1 - seeded.mean() < plan.high
    assert np.mean((plan.adopters.low <= added) & (added <= plan.adopters.high)) >= 0.9
    assert "momentum" in [note.kind for note in plan.notes]


@pytest.mark.parametrize("kind", [RisingTies, RisingBaseline])
@pytest.mark.parametrize("rule", [{"contagious": 2, "latency": 1}, {"fading": 0.5, "base": 0.05}])
def test_with_no_momentum_the_steps_match_enumeration(kind, rule):
    net, spends = tiny(1, 4, **rule), np.zeros((5, 4))
    spends[0, 1], spends[2, 2] = 0.6, 0.5
    state = np.array([1, 0, 0, 0, 1, 0, 0, 0, np.log(1.5)])
    found = kind(net, state).chances(run_keys(0, 20_000), np.arange(5), spends)
    assert found == pytest.approx(path(net, [1, None, None, None], spends, 1.5), abs=0.015)


def test_a_faint_momentum_hardly_widens_the_interval_and_none_adds_no_note():
    net, task = tiny(0, base=0.05), {"goal": 1, "cap": 1, "contacts": 1, "horizon": 2}
    plain = ns.plan(net, **task)
    faint = ns.plan(net.replace(contagion=Contagion(momentum=0.01, usual_share=0.3)), **task)
    assert plain.gain_low == plain.gain_high
    assert "momentum" not in [note.kind for note in plain.notes]
    assert (faint.gain_low, faint.gain_high) == pytest.approx((plain.gain,) * 2, rel=0.03)
