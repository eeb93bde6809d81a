"""What every dynamics must do. A new one adds its row to `TABLE`."""

import pickle

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from netsway.model.dynamics import DYNAMICS
from netsway.model.flow import Flow
from netsway.simulation.cases import choice_case, control_case, ising_case, linear_case, voter_case
from tests.model.naive import assert_same, with_parts

# A network of 14 agents, and the steps from which its ties must be recovered.
TABLE = {
    "consensus": (control_case(14, 1, equal=False).replace(period=0.5, noise=0.1), 4000),
    "degroot": (linear_case(14, 1), 4000),
    "voter": (voter_case(14, 1, noise=0.05), 8000),
    "logistic": (ising_case(14, 1).replace(field=0.1, inertia=0.4), 4000),
    "choice": (choice_case(14, 1, noise=0.1, words=3), 4000),
}
START = np.linspace(0.05, 0.95, 14)


@pytest.fixture(params=TABLE)
def row(request):
    return TABLE[request.param]


@pytest.fixture(params=["plain", "all parts"])
def net(request, row):
    rule, plain = row[0].dynamics, request.param == "plain"
    parts = not rule.worded, not rule.continuous, not rule.binary  # Signs, delays and news.
    return row[0] if plain else with_parts(row[0], 0, *parts)


def as_opinions(net, numbers):
    """Among words, a number is the chance of the first."""
    if not net.dynamics.worded:
        return numbers
    return pd.DataFrame({"A": numbers, "B": 0.3 * (1 - numbers), "C": 0.7 * (1 - numbers)})


def test_the_table_has_a_row_for_every_dynamics():
    assert [net.dynamics for net, _ in TABLE.values()] == list(TABLE)
    # Adoption has no gradient and no delays, and is checked against enumeration in tests/adoption.
    assert list(TABLE) == [name for name, rule in DYNAMICS.items() if not rule.irreversible]


def test_forecasts_are_the_mean_of_simulations(net):
    start = START.round() if net.lags else START  # A simulated past repeats the votes drawn.
    start = as_opinions(net, start)
    runs = ns.simulate(net, 7, runs=10_000, start=start).to_numpy()
    runs = runs[..., None] == np.arange(3) if net.dynamics.worded else runs
    for step in (1, 6):
        expected = net.forecast(start, step * net.period)
        np.testing.assert_allclose(runs[:, step].mean(axis=0), expected, atol=0.02)


def test_campaigns_are_the_mean_of_simulations(net):
    flow, rng, spend = Flow(net), np.random.default_rng(0), 0.6 * (np.arange(14) % 3 == 0)
    states = np.tile(net.lift(START.round()), (10_000, 1))
    for step in range(5):
        if step in (0, 2):
            states[:, :14] = net.dynamics.campaign(states[:, :14], spend, 1.0, rng)
        states = net.dynamics.sampler(net, flow.motion, net.period, rng)(states)
    times = net.period * np.array([0, 2, 5])
    expected = flow.through(START.round()[None], times, [spend, spend, 0 * spend], 1.0)
    np.testing.assert_allclose(states[:, :14].mean(axis=0), expected[-1, 0], atol=0.02)


def test_the_adjoint_matches_differences(net):
    flow, (x, adjoint) = Flow(net), np.random.default_rng(0).random((2, 1, net.width))
    nudges = 1e-6 * np.eye(net.width)
    slopes = (flow.step(x + nudges) - flow.step(x - nudges)) @ adjoint[0] / 2e-6
    np.testing.assert_allclose(flow.step_back(x, adjoint)[0], slopes, atol=1e-7)


def test_what_it_says_of_itself_is_true(net):
    flow, (low, high) = Flow(net), np.sort(np.random.default_rng(0).random((2, 200, 14)), axis=0)
    midway = np.allclose(flow.step((low + high) / 2), (flow.step(low) + flow.step(high)) / 2)
    assert midway == net.dynamics.linear
    assert (flow.step(np.ceil(high - 0.5)) >= flow.step(low.round()) - 1e-12).all() == net.monotone
    assert ns.simulate(net, 5).binary == (net.dynamics.binary and not net.dynamics.worded)


def test_it_is_saved_loaded_and_pickled_whole(net, tmp_path):
    net.save(tmp_path / "net.netsway")
    for back in (ns.load(tmp_path / "net.netsway"), pickle.loads(pickle.dumps(net))):
        assert_same(net, back)
        assert type(back.dynamics) is type(net.dynamics)
        start = as_opinions(net, START)
        assert back.forecast(start, 2).equals(net.forecast(start, 2))


def test_its_ties_are_recovered(row):
    net, steps = row
    found = ns.infer(ns.simulate(net, steps), dynamics=net.dynamics, check=False)
    true, fitted = net.to_scipy().toarray(), found.to_scipy().toarray()
    assert found.dynamics == net.dynamics
    assert ((true > 0) != (fitted > 0)).sum() <= 0.1 * (true > 0).sum()
    assert np.linalg.norm(fitted - true) < 0.15 * np.linalg.norm(true)
