import numpy as np
import pandas as pd
import pytest

import netsway as ns
from netsway.simulation.cases import control_case

NET, OPINIONS = control_case(15, 2), np.random.default_rng(2).random(15)
OPTIONS = {"goal": 1, "budget": 1.2, "cap": 0.2, "campaigns": 2, "gap": 1}
PLAN = ns.plan(NET, OPINIONS, **OPTIONS)


def cost(spend):
    return ns.evaluate(NET, OPINIONS, spend, goal=1, gap=1)


def test_the_usual_rules_cost_what_they_do_when_spelled_out():
    rules = ns.usual_rules(PLAN)["cost"]
    assert rules["even spread"] == pytest.approx(cost(np.full((15, 2), 0.04)))
    farthest = np.zeros((15, 2))
    farthest[np.argsort(OPINIONS)[:3], 0] = 0.2
    later = NET.forecast(OPINIONS + farthest[:, 0] * (1 - OPINIONS), 1).to_numpy()
    farthest[np.argsort(later)[:3], 1] = 0.2
    assert rules["farthest from the goal"] == pytest.approx(cost(farthest))
    assert rules.idxmin() == "this plan"
    assert rules["no campaign"] == pytest.approx(PLAN.cost_without)


def test_most_followers_picks_the_hub_and_rules_obey_exclusions():
    net = ns.Network.from_edges(pd.DataFrame({"source": 0, "target": range(1, 5), "weight": 1}))
    rules = ns.usual_rules(ns.plan(net, None, goal=1, budget=0.2, cap=0.2))
    assert rules.loc["most followers", "cost"] == pytest.approx(0.8)
    rules = ns.usual_rules(ns.plan(net, None, goal=1, budget=0.2, cap=[0, 0.2, 0.2, 0.2, 0.2]))
    assert rules["cost"].tolist() == pytest.approx([1] * 8)
    assert rules.loc["even spread", "spent"] == pytest.approx(0.2)


def test_the_curve_falls_and_the_least_budget_inverts_it():
    curve = ns.budget_curve(PLAN)
    assert curve["cost"].is_monotonic_decreasing
    assert curve["cost"].iloc[[0, 4]].tolist() == pytest.approx([PLAN.cost_without, PLAN.cost])
    for budget in curve.index[[0, 1, 7]]:
        least = ns.least_budget(PLAN, curve.loc[budget, "cost"])
        assert least.spent == pytest.approx(budget, rel=2e-4)
    with pytest.raises(ns.NetswayError, match="No budget"):
        ns.least_budget(PLAN, 0.01)


def test_the_least_number_of_whole_contacts():
    best = ns.plan(NET, OPINIONS, **OPTIONS | {"budget": None, "contacts": 2})
    curve = ns.budget_curve(best)
    assert curve.index.tolist() == [0, 1, 2, 3, 4]
    assert ns.least_budget(best, curve["cost"][3] + 1e-6).contacts == 6


def test_sensitivity_keeps_the_contacts_and_changes_their_effect():
    table = PLAN.sensitivity
    assert table["cost"].tolist() == pytest.approx([cost(PLAN.spend / 2), cost(PLAN.spend * 2)])
    halved = ns.plan(NET, OPINIONS, **OPTIONS | {"budget": 0.6, "cap": 0.1})
    assert table.loc["half", "best_cost"] == pytest.approx(halved.cost)
    assert "buys 6 contacts" in repr(PLAN)
    assert "really half" in repr(PLAN)


def test_the_trajectory_ends_at_the_final_cost():
    best = ns.plan(NET, OPINIONS, horizon=3, **OPTIONS)
    path = ns.trajectory(best)
    end = path.iloc[-1]
    assert [end.time, end.distance, end.without] == pytest.approx([4, best.cost, best.cost_without])
    assert path["opinion"][0] == pytest.approx(OPINIONS.mean())


def test_the_trades_rules_on_a_star():
    net = ns.Network.from_edges(pd.DataFrame({"source": 0, "target": range(1, 5), "weight": 1}))
    rules = ns.usual_rules(ns.plan(net, None, goal=1, contacts=1, cap=0.2), listed=[3, 0])["cost"]
    assert rules[["random friends", "diffusion centrality"]].tolist() == pytest.approx([0.8, 0.8])
    assert 0.9 < rules["random people"] < 1  # One pick in five is the hub.
    assert rules["your list"] == pytest.approx(1)


def test_diffusion_centrality_sums_the_powers_of_the_scaled_ties():
    ties = (NET.to_scipy().toarray() > 0).astype(float)
    ties /= np.abs(np.linalg.eigvals(ties)).max()
    expected = sum(np.linalg.matrix_power(ties, steps) for steps in range(1, 5)).sum(axis=1)
    assert ns.diffusion_centrality(NET, 4).to_numpy() == pytest.approx(expected, rel=1e-3)


def test_odd_arguments_are_taken_or_named_as_given():
    assert ns.budget_curve(PLAN, 1.2)["cost"].tolist() == [PLAN.cost]
    with pytest.raises(ns.NetswayError, match="down to 0:"):
        ns.least_budget(PLAN, 0)
    with pytest.raises(ns.NetswayError, match=r"points is 2\.5"):
        ns.trajectory(PLAN, 2.5)


@pytest.mark.parametrize(
    "verb", ["usual_rules", "budget_curve", "least_budget", "trajectory", "grouping_loss"]
)
def test_a_network_in_place_of_a_plan_is_refused_with_the_way_to_one(verb):
    net, cost = ns.Network.from_edges([("a", "b")]), [0.1] * (verb == "least_budget")
    with pytest.raises(ns.NetswayError, match=f"{verb} takes a Plan, not a Network. Get one from"):
        getattr(ns, verb)(net, *cost)
