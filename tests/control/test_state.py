"""Plans on networks with negative ties, delays and news, and from a history of answers."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import netsway as ns
from benchmarks.planning_reference import every_plan, small_network
from netsway.control.options import PlanOptions
from netsway.control.weekly import continue_campaigns
from netsway.model.findings import Verdict
from netsway.model.parameters import Answers, News

PARTS = ["signs", "delays", "news", "signs delays news"]


def town(parts, size=4, seed=0):
    rng = np.random.default_rng(seed)
    ties = small_network(size, seed).ties.toarray()
    if "signs" in parts:
        ties *= rng.choice([-1, 1], ties.shape)
    if "delays" in parts:
        delay = rng.integers(3, size=ties.shape)
        ties = np.hstack([ties * (delay == lag) for lag in range(3)])
    news = News(rng.uniform(0, 0.2, (1, size)), np.array([0.8])) if "news" in parts else None
    terms = {"anchor": rng.uniform(0.05, 0.2, size), "view": rng.random(size), "noise": 0.1}
    return ns.Network(
        agents=range(size), ties=csr_array(ties), dynamics="degroot", middle=0.5, news=news, **terms
    )


def walked(net, state, spends, goal, objective):
    """Step the model's equation by hand, with two periods after each of `spends`' campaigns."""
    size, ties = len(net.agents), net.ties_by_delay.toarray()
    past = np.tile(state[: ties.shape[1]], (len(spends), 1))
    news, distances = state[ties.shape[1] :], []
    campaigns = 2 * spends.shape[1]
    for step in range(3000 if objective == "lasting" else campaigns):
        x = past[:, :size]
        if step < campaigns and step % 2 == 0:
            x += spends[:, step // 2] * (goal - x)
        anchor = net.anchor * (objective != "lasting" or step < campaigns - 2)
        heard = past @ np.maximum(ties, 0).T + (2 * net.middle - past) @ np.maximum(-ties, 0).T
        x = x + heard - np.abs(ties).sum(axis=1) * x + anchor * (net.view - x)
        if net.news:
            x, news = x + news @ net.news.loadings, news * net.news.persistence
        past = np.hstack([x, past[:, :-size]])
        distances.append(np.abs(x - goal).mean(axis=1))
    return np.mean(distances, axis=0) if objective == "average" else distances[-1]


@pytest.mark.parametrize("parts", PARTS)
@pytest.mark.parametrize("objective", ["final", "average", "lasting"])
@pytest.mark.parametrize("goal", [0.6, 1.3, 9.0])
@pytest.mark.parametrize("seed", [0, 1])
def test_plans_from_a_history_match_exhaustive_search(parts, objective, goal, seed):
    net = town(parts, seed=seed)
    data = ns.simulate(net, 30, seed=seed)
    task = {"goal": goal, "gap": 2, "objective": objective}
    task |= {"horizon": 2} if objective == "final" else {}
    best = ns.plan(net, data, cap=0.4, contacts=2, campaigns=2, **task)
    plans = every_plan(2, 4)
    spends = np.concatenate([best.spend.to_numpy().T[None], 0.4 * plans[plans.sum(2).max(1) <= 2]])
    costs = walked(net, net.state(data), spends, goal, objective)
    assert (best.cost, best.cost_without) == pytest.approx(costs[:2], abs=1e-6)
    assert best.cost == pytest.approx(costs.min(), abs=1e-6)
    assert ns.evaluate(net, data, best, **task) == pytest.approx(best.cost)
    assert best.bound is None or (not net.signed and best.bound <= costs.min() + 1e-9)


@pytest.mark.parametrize("parts", PARTS)
@pytest.mark.parametrize("goal", [0.6, 9.0])
def test_gains_are_the_slopes_of_the_cost(parts, goal):
    net, rng = town(parts, 40), np.random.default_rng(0)
    best = ns.plan(net, ns.simulate(net, 30), goal=goal, cap=0.3, budget=1, campaigns=3, horizon=4)
    course, spend, way = best.problem.course, rng.random((3, 40)) / 2, rng.normal(size=(3, 40))
    below, above = course.costs(np.array([spend - 1e-7 * way, spend + 1e-7 * way]))[:, 0]
    slope = np.vdot(course.gains(spend[None])[1][0], way)
    assert slope == pytest.approx((below - above) / 2e-7, abs=1e-6)
    assert (best.bound is not None) == (goal == 9 and "signs" not in parts)
    assert ns.trajectory(best).iloc[-1][["distance", "without"]].tolist() == pytest.approx(
        [best.cost, best.cost_without]
    )
    assert ns.usual_rules(best)["cost"].min() == pytest.approx(best.cost)


@pytest.mark.parametrize("parts", PARTS)
def test_a_plan_without_spill_over_or_an_agent_takes_every_part(parts):
    net = town(parts, 6)
    data, task = ns.simulate(net, 30), {"goal": 9, "cap": 0.3, "contacts": 6, "horizon": 1}
    best = ns.plan(net.replace(verdict=Verdict("unclear", "")), data, **task)
    moved = 0.3 * (9 - net.forecast(data, 0)) * net.self_weight
    assert best.gain == pytest.approx(moved.mean())
    alone = ns.plan(net.replace(left_out=dict.fromkeys(range(1, 6), "Left.")), data, **task)
    assert alone.gain == pytest.approx(moved[0] / 6)


def test_someone_whose_opponents_outweigh_them_is_not_contacted():
    ties = pd.DataFrame({"source": "Ana", "target": ["Bo", "Cy", "Di"], "weight": -0.5})
    net = ns.Network.from_edges(ties, dynamics="degroot", middle=0)
    best = ns.plan(net, np.zeros(4), goal=1, cap=0.5, contacts=4, horizon=2)
    assert best.table()["agent"].tolist() == ["Bo", "Cy", "Di"]


def test_noisy_answers_are_filtered_by_every_door(tmp_path):
    net = town("", 30).replace(answers=Answers(np.full(30, 0.5)))
    data, task = ns.simulate(net, 60), {"goal": 2, "cap": 0.3, "contacts": 3, "horizon": 2}
    data.to_frame().to_csv(path := tmp_path / "answers.csv", index=False)
    best = ns.plan(net, data, **task)
    assert best.cost == pytest.approx(ns.plan(net, net.forecast(data, 0), **task).cost)
    assert best.gain < 0.95 * ns.plan(net, data.latest(), **task).gain  # That one chases noise.
    assert ns.plan(net, path, **task).cost == pytest.approx(best.cost)
    assert continue_campaigns(net, data, PlanOptions.of(**task)).plan.cost == best.cost


def test_the_loop_plans_from_the_filtered_state():
    net, given = town("", 30).replace(answers=Answers(np.full(30, 0.5))), []
    system = ns.SimulatedSystem(net, goal=2)

    def planner(net, opinions, **task):
        given.append((opinions - system.opinions).std())
        return ns.plan(net, opinions, **task)

    task = {"goal": 2, "budget": 1, "cap": 0.2, "gap": 20}
    seen = ns.steer(system, **task, learner=lambda _: net, planner=planner).observations
    assert given[0] < 0.25 and np.diff(seen.values, axis=0).std() > 0.5


@pytest.mark.parametrize("parts", PARTS)
def test_a_simulated_system_keeps_its_past_between_calls(parts):
    net = town(parts).replace(noise=0, news=None)
    system = ns.SimulatedSystem(net, np.linspace(0, 1, 4), goal=1)
    for _ in range(3):
        system.observe(2)
    assert system.opinions.tolist() == pytest.approx(net.forecast(np.linspace(0, 1, 4), 6).tolist())


def test_the_weekly_routine_carries_delayed_ties_to_the_next_campaign():
    net, task = town("delays"), {"goal": 2, "cap": 0.3, "contacts": 1, "campaigns": 2, "gap": 2}
    data = ns.simulate(net, 20)
    options = PlanOptions.of(horizon=2, **task)
    first = continue_campaigns(net, data, options)
    spend = np.vstack([np.zeros((19, 4)), first.spend])
    second = continue_campaigns(net, ns.Observations(data.values, spend=spend), options)
    assert (second.done, second.plan.cost) == (1, pytest.approx(first.plan.cost))
