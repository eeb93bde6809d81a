"""What the user already knows: rosters, rates, recorded drivers and past campaigns."""

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from benchmarks.trust_cases import f1, fading, pairs
from netsway.inference.families.numbers.response import _USUAL_WEIGHT, _beyond_the_ties
from netsway.model.filtering.motion import Motion
from netsway.model.flow import Flow
from netsway.simulation.cases import control_case
from tests.inference.small import KINDS, dense, example


def table(ties):
    return pd.DataFrame(sorted(ties), columns=["source", "target"])


@pytest.mark.parametrize("dynamics", KINDS)
def test_only_candidates_are_weighed_and_they_help(dynamics):
    net, opinions = example(dynamics)
    roster = pairs(net.edges()) | {(agent, (agent + 7) % 20) for agent in range(20)}
    found = ns.infer(opinions[:100], candidates=table(roster))
    assert pairs(found.edges(0)) <= roster
    assert f1(found, net) > f1(ns.infer(opinions[:100]), net)


@pytest.mark.parametrize("undirected", [False, True])
@pytest.mark.parametrize("dynamics", KINDS)
def test_forbidden_ties_are_never_weighed(dynamics, undirected):
    net, opinions = example(dynamics)
    banned = pairs(net.edges().head(5))
    found = ns.infer(opinions[:400], forbidden=table(banned), undirected=undirected)
    assert not pairs(found.edges(0)) & (banned | {tie[::-1] for tie in banned if undirected})
    assert not any(dense(found)[target, source] for source, target in banned)


@pytest.mark.parametrize("dynamics", ["voter", "logistic"])
def test_undirected_ties_are_all_returned_and_a_roster_need_list_them_once(dynamics):
    net, opinions = example(dynamics)
    found = pairs(ns.infer(opinions[:150], undirected=True).edges())
    assert found == {tie[::-1] for tie in found}
    once = net.edges().query("source < target")
    assert f1(ns.infer(opinions, candidates=once, undirected=True), net) > 0.97


def test_agents_without_candidates_are_named():
    opinions = pd.DataFrame(example("degroot")[1][:, :3], columns=["Ana", "Bo", "Cy"])
    found = ns.infer(opinions, candidates=table({("Ana", "Bo"), ("Bo", "Cy")}))
    assert "Leaders only because they have no candidates: Ana." in found.notes


@pytest.mark.parametrize("dynamics", ["voter", "degroot"])
def test_a_roster_that_leaves_no_tie_gives_none(dynamics):
    net, opinions = example(dynamics)
    ties = net.edges()[["source", "target"]]
    assert ns.infer(opinions[:100], candidates=ties, forbidden=ties).edges(0).empty


def test_a_known_rate_is_each_listeners_total():
    net, opinions = example("consensus")
    found = ns.infer(opinions[:400], period=2, rate=0.5, dynamics="consensus")
    np.testing.assert_allclose(dense(found).sum(axis=1), dense(net).sum(axis=1) / 2, atol=0.03)


def test_recorded_drivers_are_not_mistaken_for_ties():
    rng, net = np.random.default_rng(0), example("degroot")[0]
    driver, felt = fading(rng.normal(size=1000), 0.7), rng.uniform(0, 0.3, 20)
    opinions, flow = np.zeros((1000, 20)), Flow(net)
    for t in range(999):
        opinions[t + 1] = flow.forward(opinions[[t]], 1) + felt * driver[t] + rng.normal(0, 0.1, 20)
    told = ns.infer(ns.Observations(opinions, drivers=driver[:, None]))
    assert f1(told, net) > max(0.9, f1(ns.infer(opinions), net))


def campaigned(net, response, steps=600, every=1, goal=1.0, seed=0):
    """Simulate contacts that move people `response` times as far as their recorded u."""
    rng, flow, agents = np.random.default_rng(seed), Flow(net), len(net.agents)
    binary = net.dynamics in ("voter", "logistic")
    opinions, spend = np.zeros((2, steps, agents))
    spend[3:-every:10] = 0.6 * (rng.random(spend[3:-every:10].shape) < 0.3)
    for t in range(steps - 1):
        share = rng.random(agents) < response * spend[t] if binary else response * spend[t]
        expected = flow.forward((opinions[t] + share * (goal - opinions[t]))[None], net.period)[0]
        shock = net.noise * rng.normal(size=agents)
        opinions[t + 1] = rng.random(agents) < expected if binary else expected + shock
    times = np.arange(steps) * net.period
    spend = pd.DataFrame(spend, times)[spend.any(axis=1)]
    return ns.Observations(opinions[::every], times=times[::every], spend=spend)


@pytest.mark.parametrize("goal", [None, 1])
@pytest.mark.parametrize("response", [0, 0.5, 1])
@pytest.mark.parametrize("dynamics", KINDS)
def test_campaigns_are_not_ties_and_their_effect_is_measured(dynamics, response, goal):
    net = example(dynamics)[0]
    found = ns.infer(campaigned(net, response, 1500), goal=goal)
    assert found.dynamics == dynamics
    assert f1(found, net) > 0.87
    estimate, low, high = found.response
    assert low < estimate < high < low + 0.5
    assert abs(estimate - response) < high - low + 0.02


@pytest.mark.parametrize("goal", [None, 1])
def test_the_effect_of_campaigns_between_weekly_samples_is_measured(goal):
    """300 samples miss the weak ties, and F1 is 0.79 ± 0.04. Each bar is three standard errors."""
    scores = []
    for seed in range(5):
        net = control_case(20, seed, equal=False)
        strong, true = pairs(net.edges().query("weight > 0.3")), pairs(net.edges())
        net = net.replace(ties=net.ties / 14, noise=np.full(20, 0.02))
        data = campaigned(net, 0.5, 7 * 300, every=7, goal=1, seed=seed)
        found = ns.infer(data, goal=goal, check=False)
        assert found.dynamics == "consensus"
        assert found.response[0] == pytest.approx(0.5, abs=0.05)
        listed = pairs(edges := found.edges())
        right = len(listed & true) / len(listed)
        scores.append((right - edges["probability"].mean(), len(listed & strong) / len(strong)))
    miscalibration, recall = np.mean(scores, axis=0)
    assert abs(miscalibration) < 0.06
    assert recall > 0.83


def test_campaigns_on_strangers_make_no_ties():
    net = example("degroot")[0]
    alone = net.replace(ties=net.ties * 0, anchor=np.full(20, 0.1))
    found = ns.infer(campaigned(alone, 1))
    assert found.edges().empty
    assert not found.openness.any()


def test_no_response_is_claimed_before_a_sample_follows_a_campaign():
    opinions = example("degroot")[1][:100]
    spend = np.zeros_like(opinions)
    spend[-1] = 0.2
    assert ns.infer(ns.Observations(opinions, spend=spend)).response is None
    assert ns.infer(opinions).response is None


@pytest.mark.parametrize(("response", "goal"), [(1, 1), (0.5, 1), (0.5, None)])
def test_three_contacts_leave_the_response_open_and_no_tie_bends_it(response, goal):
    """Twelve exact steps leave ties free enough to fit a wrong response in the thirteenth.

    They may also fit a hub's sources in several ways. The estimate then depends on the search.
    """
    errors = []
    for seed in range(7):
        system = ns.SimulatedSystem(control_case(12, seed), goal=1, seed=seed)
        before = system.observe(12).values
        spend = np.zeros((len(before) + 1, 12))
        spend[-2, np.argsort(before[-1])[:3]] = 0.2
        system.act(response * spend[-2])
        data = ns.Observations(np.vstack([before, system.observe(1).values]), spend=spend)
        estimate, low, high = ns.infer(data, goal=goal, check=False).response
        assert low < response < high and high - low > 0.3
        errors.append(abs(estimate - response))
    assert goal is None or (np.median(errors) < 0.002 and max(errors) < 0.1)


def test_whitening_against_the_ties_matches_the_inverse_of_their_covariance():
    rng, starts, source = np.random.default_rng(0), np.array([0, 2, 2, 3]), np.array([1, 2, 0])
    (path, weight), lines = (
        rng.normal(size=(2, 3, 6)).astype(np.float32),
        rng.normal(size=(2, 3, 6)),
    )
    ties, none = np.array([0.5, -0.2, 0.7]), np.empty(0)
    rest = none, none, none, none, np.empty((0, 0)), np.empty((0, 0), np.float32), True
    whitened = lines.copy()
    _beyond_the_ties(Motion(starts, source, 0 * source, ties, *rest), path, weight, whitened)
    for i, own in enumerate(map(slice, starts, starts[1:])):
        pulls = (np.sign(ties[own, None]) * path[source[own]] - path[i]) * weight[i]
        covariance = np.eye(6) + _USUAL_WEIGHT * pulls.T * np.abs(ties[own]) @ pulls
        expected = lines[:, i] @ np.linalg.solve(covariance, lines[:, i].T)
        np.testing.assert_allclose(whitened[:, i] @ whitened[:, i].T, expected, rtol=1e-5)
