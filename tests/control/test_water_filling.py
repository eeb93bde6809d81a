from itertools import combinations, product

import numpy as np
import pytest
from scipy.linalg import expm

import netsway as ns
from netsway.control import water_filling
from netsway.control.water_filling import budget_splits, water_fill
from netsway.simulation.cases import control_case


def case(agents, seed, gap):
    net = control_case(agents, seed, equal=False)
    ties = net.ties.toarray()
    generator = ties - np.diag(ties.sum(axis=1))
    start = np.random.default_rng(seed).random(agents)
    return net, start, expm(generator * min(gap, 1e4)), expm(generator * 1e4)[0]


def cost(spend, start, over_gap, influence):
    distance = (1 - start) * (1 - spend[:, 0])
    for shares in spend.T[1:]:
        distance = (over_gap @ distance) * (1 - shares)
    return influence @ distance


def slow_water_fill(start, over_gap, influence, budget, cap, campaigns):
    whole, least = int(budget / cap + 1e-9), np.inf
    for split, extra in product(product(range(whole + 1), repeat=campaigns), range(campaigns)):
        if sum(split) != whole:
            continue
        distance = 1 - start
        for campaign, contacts in enumerate(split):
            distance = over_gap @ distance if campaign else distance.copy()
            left = contacts * cap + (budget - whole * cap) * (campaign == extra)
            for agent in np.argsort(-influence * distance):
                distance[agent] *= 1 - min(cap, left)
                left -= min(cap, left)
        least = min(least, influence @ distance)
    return least


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("budget", "gap"), [(1.0, 2.0), (1.5, 0.3), (0.9, np.inf), (0.1, 1.0)])
def test_the_best_split_is_found(seed, budget, gap, monkeypatch):
    if seed % 2:  # As for a large network: sparse products, and splits in several chunks.
        monkeypatch.setattr(water_filling, "SMALL", 0)
        monkeypatch.setattr(water_filling, "CHUNK", 40)
    net, *known = case(6, seed, gap)
    spend = water_fill(net, known[0], goal=1, budget=budget, cap=0.2, campaigns=3, gap=gap)
    assert 0 <= spend.min() <= spend.max() <= 0.2
    assert spend.sum() <= budget + 1e-9
    assert cost(spend, *known) == pytest.approx(slow_water_fill(*known, budget, 0.2, 3), abs=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_one_campaign_is_the_best_of_all_choices_of_agents(seed):
    net, *known = case(8, seed, 1)
    spend = water_fill(net, known[0], goal=1, budget=0.9, cap=0.3, campaigns=1, gap=1)
    choices = [0.3 * np.isin(range(8), chosen)[:, None] for chosen in combinations(range(8), 3)]
    assert cost(spend, *known) == pytest.approx(min(cost(u, *known) for u in choices))


def test_a_goal_between_the_opinions_is_reached_and_not_passed():
    net = ns.Network.from_scipy(1 - np.eye(4))
    start = np.array([0.0, 0.1, 0.6, 0.9])
    spend = water_fill(net, start, goal=0.5, budget=4, cap=0.6, campaigns=1, gap=1)[:, 0]
    assert spend == pytest.approx([0.6, 0.25, 0, 0])
    assert np.mean(start + spend * (0.5 - start)) == pytest.approx(0.5)


def test_splits_are_all_there_and_within_the_agents():
    assert len(budget_splits(3 / 0.2, 5, 15)) == 3876
    assert budget_splits(3.5, 2, 2).tolist() == [[2, 1.5], [1.5, 2]]
    assert budget_splits(np.inf, 2, 3).tolist() == [[3, 3]]
    assert budget_splits(5e4, 1, 10**9).tolist() == [[5e4]]


@pytest.mark.parametrize(("agents", "budget", "campaigns"), [(200, 40, 8), (5000, 1e3, 50)])
def test_too_many_splits_are_refused_naming_the_default(agents, budget, campaigns):
    task = {"goal": 1, "budget": budget, "cap": 0.2, "campaigns": campaigns, "gap": 1}
    with pytest.raises(ns.NetswayError, match=r"too many.*default.*'search'"):
        water_fill(control_case(agents), np.zeros(agents), **task)
