"""Seeding plans against every allowed plan, each valued by enumeration."""

import pickle
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from benchmarks import adoption
from netsway.model.parameters import Contagion
from tests.adoption.exact import path, reach, tiny


def pushes(agents, cap=1.0, size=5):
    return cap * np.isin(np.arange(size), agents)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("rule", "cap"), [({}, 1), ({"contagious": 1}, 0.6), ({"fading": 0.5, "base": 0.05}, 0.5)]
)
def test_the_plan_is_the_best_its_promise_right_and_its_floor_true(seed, rule, cap):
    net = tiny(seed, **rule)
    plan = ns.plan(net, goal=1, cap=cap, contacts=2, horizon=2)
    idle = reach(net, np.zeros(5), 2)
    best = max(reach(net, pushes(pair, cap), 2) for pair in combinations(range(5), 2)) - idle
    real = reach(net, plan.spend[0], 2) - idle
    assert real >= 0.99 * best
    assert plan.adopters.added == pytest.approx(real, rel=0.02)
    assert 5 * plan.gain == pytest.approx(plan.adopters.added)
    assert plan.cost_without == pytest.approx(1 - idle / 5, abs=0.004)
    assert best <= 5 * (plan.cost_without - plan.bound) <= best / 0.6
    random = np.mean([reach(net, pushes(pair, cap), 2) for pair in combinations(range(5), 2)])
    assert plan.adopters.random == pytest.approx(random - idle, rel=0.1)


def test_the_independent_cascade_is_followed_to_its_end():
    net = tiny(1, contagious=1)
    plan = ns.plan(net, goal=1, cap=1, contacts=1)
    reaches = [reach(net, seed, 5) for seed in np.eye(5)]
    assert plan.objective == "lasting" and plan.spend[0].idxmax() == np.argmax(reaches)
    assert plan.adopters.added == pytest.approx(max(reaches), rel=0.02)


@pytest.mark.parametrize("objective", ["final", "average"])
def test_two_campaigns_after_a_history_match_enumeration(objective):
    net = tiny(4, contagious=2, base=0.03)
    data = ns.Observations(np.array([[1, 0, 0, 0, 0], [1, 0, 0, 0, 0]]))
    asked = {"goal": 1, "gap": 1, "horizon": 2, "objective": objective}

    def cost(first, second):
        chances = path(net, [1, *[None] * 4], [first, second, *np.zeros((2, 5))])
        return 1 - chances[1 if objective == "average" else -1 :].mean()

    plan = ns.plan(net, data, cap=0.7, contacts=1, campaigns=2, **asked)
    costs = [cost(pushes(a, 0.7), pushes(b, 0.7)) for a, b in product(range(1, 5), repeat=2)]
    real = cost(plan.spend[0], plan.spend[1])
    assert plan.bound <= min(costs) and real <= min(costs) + 0.004
    assert plan.cost == pytest.approx(real, abs=0.006)
    assert ns.evaluate(net, data, plan, **asked) == plan.cost
    path_ = ns.trajectory(plan)
    assert path_["opinion"].iloc[0] == 0.2 and path_["opinion"].is_monotonic_increasing


def test_prices_and_exclusions_are_kept_to():
    net, price = tiny(2, contagious=1), np.array([1, 2, 1, 3, 1])
    star = int(np.argmax([reach(net, seed, 2) for seed in np.eye(5)]))
    cap = 1.0 - pushes(star)
    plan = ns.plan(net, goal=1, cap=cap, budget=3, price=price, horizon=2)
    allowed = [u for u in product([0, 1], repeat=5) if u @ price <= 3 and not u[star]]
    assert plan.spent <= 3 + 1e-9 and plan.spend.loc[star, 0] == 0
    assert reach(net, plan.spend[0], 2) >= 0.99 * max(reach(net, u, 2) for u in allowed)
    assert plan.adopters.each == pytest.approx(plan.spent / plan.adopters.added)


def test_whole_groups_are_seeded_and_only_those_who_count_are_counted():
    net, groups, weights = tiny(5), np.array([0, 0, 1, 1, 2]), np.array([0, 0, 0, 1, 3])
    plan = ns.plan(net, goal=1, cap=0.5, contacts=1, groups=groups, weights=weights, horizon=2)
    ends = [path(net, [None] * 5, [0.5 * (groups == g), *np.zeros((2, 5))])[-1] for g in range(3)]
    best = max(range(3), key=lambda g: ends[g] @ weights)
    assert plan.table()["group"].tolist() == [best]
    assert plan.gain == pytest.approx(ends[best] @ weights / 4, rel=0.02)
    assert plan.adopters.added == pytest.approx(ends[best].sum(), rel=0.02)
    assert ns.grouping_loss(plan)["loss"].min() == 0


def test_a_plan_speaks_of_adopters_and_serves_every_comparison():
    plan = ns.plan(tiny(0, agents=12, scale=0.4), goal=1, cap=0.8, contacts=2, campaigns=2)
    assert "than random seeding" in plan.summary() and "95% confidence" in plan.summary()
    assert "near-horizon" in [note.kind for note in plan.notes]
    rules = ns.usual_rules(plan)["cost"]
    assert rules["this plan"] <= rules.min() + 0.005
    assert ns.budget_curve(plan)["cost"].is_monotonic_decreasing
    assert plan.sensitivity.loc["half", "gain"] < 1
    assert pickle.loads(pickle.dumps(plan)).cost == plan.cost


def test_nothing_is_bought_where_all_have_adopted_and_no_goal_but_1_is_taken():
    plan = ns.plan(tiny(0), np.ones(5), goal=1, cap=1, contacts=2)
    assert plan.contacts == 0 and "+0 adopters" in plan.summary()
    with pytest.raises(ns.NetswayError, match="cannot be undone"):
        ns.plan(tiny(0), goal=0, cap=1, contacts=1)


def test_three_seeds_a_village_match_greedy_search_by_simulation():
    assert adoption.share_of_lead(np.random.default_rng(0), 3, 500) >= 0.97


def test_on_a_large_network_the_seeds_match_the_hubs_and_the_promise_holds():
    net = adoption.weighted_cascade(5000, 0)
    plan, graph = ns.plan(net, goal=1, cap=1, contacts=20), net.to_scipy()
    reach = adoption.reach_of(net, np.flatnonzero(plan.spend[0]))
    assert reach >= 0.995 * adoption.reach_of(net, np.argsort(-np.diff(graph.indptr))[:20])
    assert plan.adopters.added == pytest.approx(reach, rel=0.02)


def test_a_faint_contagion_is_judged_before_all_have_adopted_alone():
    ties = {"source": range(5), "target": range(1, 6), "weight": [0.02] * 5}
    net = ns.Network.from_edges(pd.DataFrame(ties), dynamics="adoption", base=0.2)
    best = ns.plan(net, np.zeros(6), goal=1, cap=1, contacts=1)
    assert best.horizon == 5 and best.gain > 0.8**5 / 7


def test_a_new_run_starts_as_slowly_as_one_in_which_nobody_has_adopted():
    net = tiny(0).replace(contagion=Contagion(momentum=2, usual_share=0.3))
    task, nobody = {"goal": 1, "cap": 1, "contacts": 1, "horizon": 2}, np.zeros(5)
    assert ns.plan(net, **task).gain == ns.plan(net, nobody, **task).gain
    assert ns.influence(net, 2).equals(ns.influence(net, 2, opinions=nobody))
