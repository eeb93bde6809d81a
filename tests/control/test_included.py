"""Agents whom a plan must contact, or must not."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from netsway.control.budgets import budget_curve
from netsway.control.by_group import grouping_loss
from netsway.simulation.cases import adoption_case, control_case, linear_case

SIZE = 9


def spend_on(agents, cap):
    return pd.Series(cap, list(agents))


@pytest.mark.parametrize(
    ("case", "goal"), [(control_case, 1), (linear_case, 0.5), (adoption_case, 1)]
)
def test_the_plan_is_the_best_of_those_that_hold_the_included_and_lack_the_excluded(case, goal):
    net, aim = case(SIZE, 1), {"goal": goal, "horizon": 2}
    opinions = None if case is adoption_case else np.linspace(0, 1, SIZE)
    free = ns.plan(net, opinions, cap=0.4, contacts=3, **aim).spend[0]
    out, wanted = free.idxmax(), free.idxmin()
    plan = ns.plan(net, opinions, cap=0.4, contacts=3, exclude=out, include=[wanted], **aim)
    assert (plan.spend.loc[wanted, 0], plan.spend.loc[out, 0]) == (0.4, 0)
    others = combinations(net.agents.drop([out, wanted]), 2)
    best = min(ns.evaluate(net, opinions, spend_on([wanted, *two], 0.4), **aim) for two in others)
    assert plan.cost <= best + 0.02 * (plan.cost_without - best)
    assert plan.bound is None or plan.bound <= best + 1e-9


@pytest.mark.parametrize("goal", [0.5, 1])
def test_a_budget_pays_for_the_included_even_where_that_brings_nothing(goal):
    net, opinions = linear_case(SIZE, 2), np.linspace(0, 1, SIZE)
    wanted = [4, 8]  # One of them is at the goal already.
    asked = {"cap": 0.3, "budget": 1.0, "campaigns": 3, "horizon": 1}
    plan = ns.plan(net, opinions, goal=goal, include=wanted, **asked)
    assert plan.spend.loc[wanted, 0].tolist() == [0.3, 0.3]
    assert 0.6 < plan.spent <= 1 + 1e-9
    curve = budget_curve(plan, [0, 0.4, 2])
    assert (curve["spent"] <= curve.index + 1e-9).all()


def test_including_someone_includes_their_group():
    groups = np.arange(SIZE) // 3
    plan = ns.plan(control_case(SIZE), goal=1, cap=0.2, contacts=1, groups=groups, include=7)
    assert plan.spend[0].to_numpy().nonzero()[0].tolist() == [6, 7, 8]
    assert len(grouping_loss(plan)) == 3


@pytest.mark.parametrize("asked", [{"include": [1, 2, 3]}, {"include": 1, "exclude": [1]}])
def test_what_cannot_be_included_is_refused(asked):
    with pytest.raises(ns.NetswayError) as refusal:
        ns.plan(control_case(SIZE), goal=1, cap=0.2, contacts=2, **asked)
    assert refusal.value.kind == "cannot-include" and 1 in refusal.value.facts["agents"]
