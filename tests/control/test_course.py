import numpy as np
import pandas as pd
import pytest

import netsway as ns
from benchmarks.planning_reference import costs, every_plan, small_network
from netsway.control import course

OBJECTIVES = [("lasting", None), ("final", 3), ("average", None)]


@pytest.mark.parametrize("dynamics", ["consensus", "degroot", "voter", "logistic"])
@pytest.mark.parametrize(("objective", "horizon"), OBJECTIVES)
@pytest.mark.parametrize("goal", [0.0, 0.6, 1.0])
@pytest.mark.parametrize("size", [6, 40])
def test_cost_and_gains_match_dense_matrices(dynamics, objective, horizon, goal, size):
    rng = np.random.default_rng(size)
    net = small_network(size, 1, dynamics, anchored=True)
    opinions, weights, spend = rng.random(size), rng.random(size), rng.random((3, size)) / 2
    options = {"goal": goal, "gap": [1, 2], "objective": objective, "horizon": horizon}
    expected = costs(net, opinions, spend[None], goal, [1, 2, 2], objective, horizon, weights)[0]
    path = ns.plan(net, opinions, budget=0, cap=0, weights=weights, **options).problem.course
    found = path.costs(spend[None]).item()
    by_quadrature = (dynamics, objective) == ("consensus", "average")
    assert found == pytest.approx(expected, abs=1e-4 if by_quadrature else 1e-8)
    reported = ns.evaluate(net, opinions, spend.T, weights=weights, **options)
    assert reported == pytest.approx(found, abs=0.03 if dynamics == "logistic" else 1e-12)

    way = rng.normal(size=spend.shape)
    below, above = path.costs(np.array([spend - 1e-7 * way, spend + 1e-7 * way]))[:, 0]
    gains = path.gains(spend[None])[1][0]
    assert np.vdot(gains, way) == pytest.approx((below - above) / 2e-7, abs=1e-6)


def test_the_large_network_path_gives_the_same_gains(monkeypatch):
    net, spend = small_network(60, 2, anchored=True), np.full((1, 3, 60), 0.1)
    options = {"goal": 1, "budget": 1, "cap": 0.2, "campaigns": 3, "horizon": 1}
    usual = ns.plan(net, np.linspace(0, 1, 60), **options).problem.course.gains(spend)
    monkeypatch.setattr(course, "LARGE", 10)
    large = ns.plan(net, np.linspace(0, 1, 60), **options).problem.course.gains(spend)
    for one, other in zip(usual, large, strict=True):
        np.testing.assert_allclose(one, other, atol=1e-5)


@pytest.mark.parametrize(
    ("anchor", "horizon", "objective"),
    [(0, None, "lasting"), (0.1, None, "lasting"), (0.12, None, "average"), (0.5, 1, "final")],
)
def test_the_default_is_the_average_once_anchors_erase_half_a_nudge(anchor, horizon, objective):
    net = small_network(5, 0).replace(anchor=anchor)  # exp(-6 anchor) is a half at 0.1155.
    options = {"goal": 1, "budget": 1, "cap": 0.2, "campaigns": 3, "gap": 2, "horizon": horizon}
    assert ns.plan(net, np.zeros(5), **options).objective == objective


@pytest.mark.parametrize(("dynamics", "tolerance"), [("voter", 0.006), ("logistic", 0.02)])
def test_yes_no_costs_match_simulated_people(dynamics, tolerance):
    rng = np.random.default_rng(0)
    net = small_network(12, 3, dynamics, anchored=True)
    net = net.replace(ties=net.ties * (0.5 if dynamics == "logistic" else 1))
    start = 1.0 * (rng.random(12) < 0.3)
    best = ns.plan(net, start, goal=1, budget=4, cap=0.8, campaigns=2, gap=1, horizon=2)
    states, ties = np.tile(start, (20_000, 1)), net.ties.toarray()
    for spend in [*best.spend.to_numpy().T, 0]:
        states = np.maximum(states, rng.random(states.shape) < spend)
        if dynamics == "voter":
            chance = states * net.self_weight + states @ ties.T + net.anchor * net.view
        else:
            spins = 2 * states - 1
            chance = 1 / (1 + np.exp(-2 * (net.field + net.inertia * spins + spins @ ties.T)))
        states = 1.0 * (rng.random(states.shape) < chance)
    assert best.cost == pytest.approx(1 - states.mean(), abs=tolerance)
    assert best.cost < best.cost_without - 2 * tolerance


def test_topics_share_one_spend_and_average_their_costs():
    rng = np.random.default_rng(4)
    net = small_network(5, 4, anchored=True)
    net = net.replace(topics=pd.Index(["tax", "bus"]), topic_views=rng.random((2, 5)))
    opinions = pd.DataFrame(rng.random((5, 2)), columns=["bus", "tax"])
    goal = {"tax": 0, "bus": 1}
    best = ns.plan(net, opinions, goal=goal, budget=0.9, cap=0.3, campaigns=2, horizon=1)

    def cost(spends):
        each = [costs(net.topic(t), opinions[t], spends, goal[t], [1, 1], "final", 1) for t in goal]
        return np.mean(each, axis=0)

    plans = every_plan(2, 5)
    assert best.cost == pytest.approx(cost(best.spend.to_numpy().T[None])[0])
    assert best.bound <= best.cost == pytest.approx(cost(0.3 * plans[plans.sum((1, 2)) <= 3]).min())
