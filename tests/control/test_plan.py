import pickle

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from benchmarks.planning_reference import budget_kinds, costs, small_network
from netsway.control import search
from netsway.simulation.cases import control_case

PAPER = {"goal": 1, "budget": 3, "cap": 0.2, "campaigns": 5, "gap": 2}
NET, OPINIONS = control_case(15, 0), np.linspace(0, 0.9, 15)


def star(size=5):
    return ns.Network.from_edges(pd.DataFrame({"source": 0, "target": range(1, size), "weight": 1}))


@pytest.mark.parametrize("seed", range(12))
def test_plans_match_water_filling_and_come_with_a_tight_bound(seed):
    net, opinions = control_case(15, seed, seed % 2), np.random.default_rng(seed).random(15)
    best = ns.plan(net, opinions, **PAPER)
    filled = ns.plan(net, opinions, method="water-filling", **PAPER)
    assert 0.99 * best.cost <= best.bound <= best.cost <= filled.cost + 5e-4
    assert best.bound <= filled.cost
    assert ns.evaluate(net, opinions, best.spend, goal=1, gap=2) == pytest.approx(best.cost)


@pytest.mark.parametrize("dynamics", ["consensus", "degroot", "logistic"])
@pytest.mark.parametrize("seed", range(4))
def test_every_kind_of_budget_matches_exhaustive_search(seed, dynamics):
    for name, found, achieved, least in budget_kinds(seed, dynamics):
        searched = found.problem.course.costs(found.spend.to_numpy().T[None]).mean()
        assert searched == pytest.approx(achieved, abs=2e-4), name
        assert dynamics == "logistic" or found.cost == pytest.approx(searched), name
        assert achieved <= least + 5e-4, name
        assert found.bound is None or found.bound <= least + 1e-5, name
        problem, shares = found.problem, found.shares
        assert np.all((shares >= 0) & (shares <= 1)), name
        assert np.all(shares.sum(axis=0) <= problem.per_person + 1e-9), name
        outlay = found.spend.to_numpy().T @ problem.price
        assert np.all(outlay <= problem.per_campaign + 1e-9), name
        if problem.contacts is None:
            assert outlay.sum() <= problem.budget + 1e-9, name
        else:
            assert set(shares.flat) <= {0, 1}, name
            assert np.all(shares.sum(axis=1) <= problem.contacts), name


def test_the_published_example_with_endless_gaps(outside_data):
    net = ns.Network.from_edges(
        outside_data / "example15" / "edges.csv", agents=range(15), normalize=False
    )
    best = ns.plan(net, np.arange(15) / 14, goal=1, budget=3, cap=0.2, campaigns=4, gap=np.inf)
    assert best.cost == pytest.approx(0.3457253, abs=1e-7)
    assert best.cost_without == pytest.approx(0.513506, abs=1e-6)


@pytest.mark.parametrize("budget", [0.05, 0.5, 2.93])
def test_a_remainder_is_spent_on_one_partial_contact(budget):
    best = ns.plan(NET, OPINIONS, **PAPER | {"budget": budget})
    assert best.spend.to_numpy().sum() == pytest.approx(budget)
    assert np.count_nonzero((best.shares > 0) & (best.shares < 1)) == 1


@pytest.mark.parametrize(("cap", "spent", "cost"), [(0.2, 0.6, 0.8**3), (1, 1, 0), (0, 0, 1)])
def test_budget_that_cannot_help_is_left_unspent(cap, spent, cost):
    best = ns.plan(star(), np.zeros(5), goal=1, budget=50, cap=cap, campaigns=3)
    assert (best.spent, best.cost) == pytest.approx((spent, cost))
    assert "left unspent" in repr(best)


@pytest.mark.parametrize("opinions", [np.ones(5), [1, 0, 0, 0, 0]])
def test_nothing_is_spent_when_the_goal_comes_by_itself(opinions):
    best = ns.plan(star(), opinions, **PAPER)
    assert (best.spent, best.cost) == pytest.approx((0, 0))


@pytest.mark.parametrize("size", [15, 300])
def test_a_goal_between_the_opinions_is_met_without_overshoot(size):
    ring = np.arange(size)
    net = ns.Network.from_edges(
        pd.DataFrame({"source": ring, "target": np.roll(ring, 1), "weight": 1})
    )
    opinions = np.linspace(0, 1, size)
    best = ns.plan(net, opinions, goal=0.53, budget=size, cap=0.5)
    assert best.cost < 1e-8
    assert best.bound is None
    assert best.spend[0][opinions > 0.53].sum() == 0
    assert best.spent < 0.03 * size / 0.35


def test_the_route_for_huge_networks_proves_its_plan(monkeypatch):
    net, opinions = control_case(400, 1), np.random.default_rng(1).random(400)
    options = PAPER | {"budget": 8, "horizon": 1}
    careful = ns.plan(net, opinions, **options)
    monkeypatch.setattr(search, "LARGE_WORK", 0)
    quick = ns.plan(net, opinions, **options)
    assert quick.bound <= careful.cost <= quick.cost + 1e-4
    assert quick.cost <= 1.002 * quick.bound


def test_dear_descents_skip_only_moves_too_slight_to_matter(monkeypatch):
    net, opinions = control_case(400, 1), np.random.default_rng(1).random(400)
    options = PAPER | {"budget": 8, "horizon": 1}
    monkeypatch.setattr(search, "SWEEP_WORK", 0)
    careful = ns.plan(net, opinions, **options)
    monkeypatch.setattr(search, "DEAR_WORK", 0)
    assert ns.plan(net, opinions, **options).gain == pytest.approx(careful.gain, rel=5e-4)


def test_names_order_and_units_change_nothing():
    order = np.random.default_rng(0).permutation(15)
    names = pd.Index([f"p{i}" for i in order])
    other = ns.Network(agents=names, ties=NET.ties[order][:, order] / 7)
    opinions = pd.Series(100 - 50 * OPINIONS, [f"p{i}" for i in range(15)])
    scaled = ns.plan(other, opinions, **PAPER | {"goal": 50, "gap": 14, "budget": 30, "price": 10})
    assert scaled.cost == pytest.approx(50 * ns.plan(NET, OPINIONS, **PAPER).cost)


def test_assumed_opinions_are_noted():
    unknown = ns.plan(NET, None, **PAPER)
    assert unknown.cost == pytest.approx(ns.plan(NET, np.zeros(15), **PAPER).cost)
    assert "equally far" in unknown.notes[0]
    holed = np.where(np.arange(15) == 3, np.nan, OPINIONS)
    partly = ns.plan(NET, holed, **PAPER)
    filled = np.nan_to_num(holed, nan=np.nanmean(holed))
    assert partly.cost == pytest.approx(ns.plan(NET, filled, **PAPER).cost)
    assert "1 of 15" in partly.notes[0]


def test_dates_are_the_same_as_their_gaps():
    net, options = NET.replace(unit="day"), {"goal": 1, "budget": 1, "cap": 0.2}
    dated = ns.plan(net, OPINIONS, dates=["2030-01-30", "2030-01-31", "2030-02-07"], **options)
    assert dated.times.tolist() == [0, 1, 8]
    assert dated.cost == ns.plan(net, OPINIONS, gap=[1, "1 week"], **options).cost
    monthly = ns.plan(NET.replace(unit="month"), None, dates=["2030-01", "2030-03"], **options)
    assert monthly.times.tolist() == [0, 2]


def test_an_inferred_network_is_planned_on_the_mean_over_its_draws():
    truth = small_network(8, 5, "degroot").replace(noise=0.1)
    net = ns.infer(ns.simulate(truth, 30, seed=0), dynamics="degroot", check=False)
    opinions = np.linspace(0, 0.9, 8)
    best = ns.plan(net, opinions, horizon=2, **PAPER)
    spend = best.spend.to_numpy().T[None]
    each = [costs(draw, opinions, spend, 1, [2] * 5, "final", 2)[0] for draw in net.draws(32)]
    assert best.cost == pytest.approx(np.mean(each))
    assert min(each) <= best.low < best.cost < best.high <= max(each)
    assert ns.evaluate(net, opinions, best, goal=1, gap=2, horizon=2) == pytest.approx(best.cost)


def test_a_plan_survives_pickling():
    best = ns.plan(NET, OPINIONS, **PAPER)
    assert repr(pickle.loads(pickle.dumps(best))) == repr(best)


def test_evaluate_takes_a_few_named_agents():
    assert ns.evaluate(star(), np.zeros(5), pd.Series({"0": 0.25}), goal=1) == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": -1}, "budget is -1"),
        ({"budget": np.nan}, "budget is nan"),
        ({"budget": "3"}, "budget is '3'"),
        ({"budget": None}, "Nothing limits"),
        ({"cap": 1.5}, "cap is 1.5"),
        ({"cap": None}, "cap"),
        ({"cap": pd.Series({"nobody": 0.1})}, "Unknown agent"),
        ({"price": np.arange(15) - 1}, "price of 0 is -1"),
        ({"goal": np.inf}, "goal is inf"),
        ({"goal": "yes"}, "goal"),
        ({"campaigns": 0}, "campaigns is 0"),
        ({"campaigns": 2.5}, "campaigns is 2.5"),
        ({"campaigns": 10**9}, "from 1 to"),
        ({"gap": -1}, "gap is -1"),
        ({"gap": [1, 2]}, "3 campaigns, not 5"),
        ({"dates": [0, 1]}, "gap and dates"),
        ({"gap": None, "dates": [0, 2, 1, 3, 4]}, "do not rise"),
        ({"gap": None, "dates": ["soon"]}, "Give numbers"),
        ({"objective": "best"}, "Choose one of"),
        ({"objective": "final"}, "horizon"),
        ({"objective": "lasting", "horizon": 1}, "no horizon"),
        ({"objective": "average", "gap": np.inf}, "finite gap"),
        ({"contacts": 2}, "one or the other"),
        ({"contacts": 1.5, "budget": None}, "whole number"),
        ({"per_campaign": [1, 2]}, "2 values for 5"),
        ({"weights": 0}, "All weights"),
        ({"groups": [1, 2]}, "group"),
        ({"group_budgets": {"a": 1}}, "needs groups"),
        ({"groups": [0] * 15, "group_budgets": {"a": 1}}, "names the group 'a'"),
        ({"method": "magic"}, "method is"),
        ({"method": "water-filling", "price": 2}, "Leave out method"),
        ({"draws": 0}, "draws is 0"),
        ({"opinions": np.full(15, np.nan)}, "no known value"),
        ({"opinions": np.full(15, np.inf)}, "opinions"),
        ({"opinions": np.zeros(3)}, "15"),
        ({"net": NET.replace(partial=True)}, "saved network"),
        ({"net": small_network(15, 0, "voter"), "goal": 2}, "Yes/no"),
        ({"net": small_network(15, 0, "degroot"), "gap": 0.5}, "whole periods"),
        ({"net": "edges.csv"}, "Network"),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(ns.NetswayError, match=message):
        ns.plan(**{"net": NET, "opinions": OPINIONS} | PAPER | options)


@pytest.mark.parametrize(
    "spend", [np.zeros((2, 15)), np.full(15, 1.5), np.full(15, np.nan), ["a"] * 15, {"x": 0.1}]
)
def test_a_bad_spend_is_explained(spend):
    with pytest.raises(ns.NetswayError, match="spend"):
        ns.evaluate(NET, OPINIONS, spend, goal=1)


def test_a_transposed_spend_is_refused():
    net = ns.Network.from_edges([(0, 1), (1, 2)])
    best = ns.plan(net, goal=1, budget=1, cap=0.2, campaigns=2)
    with pytest.raises(ns.NetswayError, match="agents by campaigns"):
        ns.evaluate(net, None, best.spend.T, goal=1)


def test_a_plan_for_strangers_warns_without_a_held_out_check():
    strangers = ns.infer(np.random.default_rng(0).normal(size=(300, 6)))
    assert "No single tie" in repr(
        ns.plan(strangers.replace(verdict=None), goal=1, budget=1, cap=0.2)
    )
