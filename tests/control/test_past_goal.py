"""A plan rests on the same measured response, whether or not the fit was told the goal."""

from functools import cache

import numpy as np
import pytest

import netsway as ns

TASK = {"cap": 0.2, "contacts": 2, "horizon": 5}


@cache
def contacted_team(effect):
    """Two leaders and six followers, whom contacts move `effect` times their spend toward 10."""
    rng, sources = np.random.default_rng(1), [0, 1, 0, 0, 0, 0, 1, 1]
    spend, answers = np.zeros((2, 200, 8))
    for step in range(20, 200, 10):
        spend[step, rng.choice(8, 2, replace=False)] = 0.2
    now = views = rng.normal(5, 1, 8)
    for step in range(200):
        answers[step] = now
        now = now + effect * spend[step] * (10 - now)
        now = now + 0.35 * (now[sources] - now) + 0.1 * (views - now) + rng.normal(0, 0.3, 8)
    data = ns.Observations(answers, spend=spend)
    return data, ns.infer(data)


@pytest.mark.parametrize("effect", [0.2, 1])
def test_the_promise_does_not_depend_on_telling_the_fit_the_goal(effect, tmp_path):
    data, fitted = contacted_team(effect)
    fitted.save(tmp_path / "team.netsway")
    net = ns.load(tmp_path / "team.netsway")
    told, untold = (ns.plan(one, data, goal=10, **TASK) for one in (ns.infer(data, goal=10), net))
    assert untold.gain == pytest.approx(told.gain, rel=0.1)
    assert untold.network.response == pytest.approx(told.network.response, abs=0.03)
    assert untold.network.response[1] < effect < untold.network.response[2]
    assert ns.evaluate(net, data, untold, goal=10, horizon=5) == pytest.approx(untold.cost)


def test_contacts_that_pushed_the_other_way_do_not_count_as_failures():
    data, net = contacted_team(1)
    assert ns.plan(net, data, goal=0, **TASK).network.response == net.response


@pytest.mark.parametrize("goal", [0, 10])
def test_the_next_campaign_agrees_with_a_plan_whichever_way_the_goal_lies(goal):
    data, fitted = contacted_team(1)
    inside, given = (
        ns.next_campaign(data, net, goal=goal, campaigns=19, **TASK) for net in (None, fitted)
    )
    assert inside.moved == given.moved and inside.moved.estimate > 0
    assert inside.plan.gain == given.plan.gain > 0
