import numpy as np
import pandas as pd
import pytest

import netsway as ns
from benchmarks.planning_reference import costs, every_plan, small_network
from netsway.simulation.cases import control_case, linear_case

MEMBER = np.array([0, 0, 1, 1, 1, 2, 2, 2, 2])
GROUPS = pd.Series(np.array(["east", "north", "west"])[MEMBER])


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("goal", [1.0, {"east": 0.0, "north": 1.0, "west": 0.7}])
def test_plans_by_group_match_exhaustive_search(seed, goal):
    net, opinions = small_network(9, seed), np.random.default_rng(seed).random(9)
    cap = np.where(np.arange(9) == 4, 0, 0.3)
    options = {"groups": GROUPS, "goal": goal, "horizon": 1}
    best = ns.plan(
        net, opinions, cap=cap, budget=2.1, campaigns=2, group_budgets={"west": 0.6}, **options
    )
    spends = every_plan(2, 3, (0, 0.25, 0.5, 0.75, 1))[:, :, MEMBER] * cap
    allowed = (spends.sum((1, 2)) <= 2.1 + 1e-9) & (spends[:, :, 5:].sum((1, 2)) <= 0.6 + 1e-9)
    goals = GROUPS.map(goal).to_numpy() if isinstance(goal, dict) else goal
    least = costs(net, opinions, spends[allowed], goals, [1, 1], "final", 1).min()
    spend = best.spend.to_numpy().T
    assert best.cost == pytest.approx(
        costs(net, opinions, spend[None], goals, [1, 1], "final", 1)[0]
    )
    assert best.cost == pytest.approx(ns.evaluate(net, opinions, best.spend, **options))
    assert (best.bound or 0) <= best.cost <= least + 1e-4
    assert spend.sum() <= 2.1 + 1e-9
    assert spend[:, 5:].sum() <= 0.6 + 1e-9
    assert not spend[:, 4].any()
    assert best.spend.drop(4).groupby(GROUPS).nunique().eq(1).all().all()
    assert best.table()["outlay"].sum() == pytest.approx(best.spent)


def test_the_loss_is_measured_against_a_plan_for_individuals():
    net, opinions = control_case(30, 1), np.random.default_rng(1).random(30)
    options = {"goal": 1, "budget": 3, "cap": 0.2, "campaigns": 3}
    grouped = ns.plan(net, opinions, groups=np.arange(30) // 5, **options)
    alone, table = ns.plan(net, opinions, **options), ns.grouping_loss(grouped)
    assert table["cost"].iloc[:2].tolist() == pytest.approx([alone.cost, grouped.cost])
    lost = (grouped.cost - alone.cost) / (alone.cost_without - alone.cost)
    assert table.loc["groups", "loss"] == pytest.approx(lost)

    coarse = ns.plan(ns.reduce(net, np.arange(30) // 5), opinions, **options)
    spend = coarse.spend.to_numpy().repeat(5, axis=0)
    assert spend.sum() == pytest.approx(3)
    expected = ns.evaluate(net, opinions, spend, goal=1)
    assert table.loc["reduced network", "cost"] == pytest.approx(expected)
    with pytest.raises(ns.NetswayError, match="no groups"):
        ns.grouping_loss(alone)


def test_groups_with_topics_and_whole_contacts():
    opinions = pd.DataFrame(np.random.default_rng(0).random((9, 2)), columns=["bus", "tax"])
    goal = pd.DataFrame({"bus": 1.0, "tax": [0, 0.5, 1]}, index=["east", "north", "west"])
    best = ns.plan(
        small_network(9, 0), opinions, goal=goal, contacts=1, cap=0.2, groups=GROUPS, horizon=1
    )
    assert len(best.table()) == 1
    assert ns.grouping_loss(best).loc["groups", "cost"] == pytest.approx(best.cost)


@pytest.mark.parametrize(
    "groups",
    [
        MEMBER.tolist(),
        [{0, 1}, {2, 3, 4}, {5, 6, 7, 8}],
        {"a": [0, 1], "b": range(2, 5), "c": np.arange(5, 9)},
    ],
)
def test_groups_and_their_budgets_may_be_listed(groups):
    net, options = small_network(9, 0), {"goal": 1, "cap": 0.2, "horizon": 1}
    budgets = {"east": 0.1, "north": 0.3, "west": 0.2}
    named = ns.plan(net, groups=GROUPS, group_budgets=budgets, **options)
    listed = ns.plan(net, groups=groups, group_budgets=[0.1, 0.3, 0.2], **options)
    pd.testing.assert_frame_equal(listed.spend, named.spend)
    with pytest.raises(ns.NetswayError, match="2 values for 3 groups"):
        ns.plan(net, groups=groups, group_budgets=[1, 1], **options)


def test_a_table_of_topics_is_planned_on_a_network_whose_scale_is_no_usual_one():
    net = linear_case(6)
    topics = pd.DataFrame(np.random.default_rng(0).random((6, 2)), columns=["tax", "buses"])
    task = {"goal": 1, "cap": 0.2, "contacts": 1, "horizon": 2}
    fitted = ns.plan(net.replace(scale=(-3.0, 13.0)), topics, **task)
    assert fitted.cost == pytest.approx(ns.plan(net, topics, **task).cost)
