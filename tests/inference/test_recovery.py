"""`infer` finds networks that are really there, and knows how sure it is."""

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from benchmarks.trust_cases import calibration, coverage, f1, judged, pairs, topics, with_gaps
from netsway.simulation.cases import control_case, ising_case, linear_case, voter_case
from netsway.studies.control_trials import PAPER, Trial
from tests.counting import at_least
from tests.inference.small import KINDS, dense, example


@pytest.mark.parametrize(
    ("case", "agents", "steps", "missing", "least"),
    [
        (voter_case, 50, 500, 0, 0.96),
        (voter_case, 50, 2000, 0, 0.99),
        (linear_case, 100, 300, 0, 0.72),
        (linear_case, 100, 1000, 0, 0.90),
        (ising_case, 100, 2000, 0, 0.94),
        (voter_case, 50, 5000, 0.1, 0.97),
        (linear_case, 100, 2000, 0.1, 0.88),
    ],
)
def test_the_standard_cases_are_recovered(case, agents, steps, missing, least):
    scores = []
    for seed in range(100, 101 if missing else 103):  # A fit through gaps takes seconds.
        net = case(agents, seed)
        found = ns.infer(with_gaps(ns.simulate(net, steps, seed=seed), missing, seed))
        assert found.dynamics == net.dynamics
        scores.append(f1(found, net))
    assert np.mean(scores) >= least


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("dynamics", KINDS)
def test_the_dynamics_are_picked_and_the_weights_are_to_scale(dynamics, seed):
    net, opinions = example(dynamics, seed=seed)
    found = ns.infer(opinions)
    assert found.dynamics == dynamics
    assert dynamics in found.notes[0]
    assert f1(found, net) > 0.85
    assert found.ties.sum() == pytest.approx(net.ties.sum(), rel=0.12)
    assert not found.openness.any()


@pytest.mark.parametrize("dynamics", KINDS)
def test_short_series_tell_the_dynamics_apart_more_often_than_not(dynamics):
    picked = (ns.infer(example(dynamics, 50, seed)[1][:300]).dynamics for seed in range(5))
    assert at_least(3, (name == dynamics for name in picked))


@pytest.mark.parametrize(("steps", "runs", "period"), [(12, 6, 0.5), (40, 3, 0.1), (8, 10, 1.0)])
def test_noise_free_consensus_is_recovered_closely(steps, runs, period):
    net = control_case(15, 1, equal=False)
    found = ns.infer(ns.simulate(net, steps, runs=runs, period=period))
    assert found.dynamics == "consensus"
    assert f1(found, net) == 1
    np.testing.assert_allclose(dense(found), dense(net), atol=0.03)


def test_noise_free_rounds_are_recovered_closely():
    net = linear_case(15, 1).replace(noise=np.zeros(15))
    found = ns.infer(ns.simulate(net, 10, runs=8))
    assert found.dynamics == "degroot"
    np.testing.assert_allclose(dense(found), dense(net), atol=0.01)


def test_one_series_that_settles_is_taken_for_consensus():
    assert ns.infer(ns.simulate(control_case(15, 0), 300, period=0.1)).dynamics == "consensus"


def test_the_source_influences_the_target():
    tie = pd.DataFrame({"source": ["Ana"], "target": ["Bo"], "weight": 0.4})
    net = ns.Network.from_edges(tie, dynamics="degroot", noise=0.1)
    found = ns.infer(ns.simulate(net, 1000))
    assert pairs(found.edges()) == {("Ana", "Bo")}
    # One tie looks the same in steps and in continuous time, so its effect is what can be known.
    moved = found.forecast([1, 0], 1) - found.forecast([0, 0], 1)
    assert moved["Bo"] == pytest.approx(0.4, abs=0.06)


def test_private_views_come_back_in_the_users_units():
    views = np.linspace(10, 90, 20)
    net = linear_case(20, 2).replace(anchor=np.full(20, 0.3), view=views, noise=np.full(20, 3.0))
    found = ns.infer(ns.simulate(net, 4000, start=views))
    assert f1(found, net) > 0.9
    assert np.abs(found.view - views).mean() < 3
    assert found.anchor.mean() == pytest.approx(0.3, abs=0.03)
    np.testing.assert_allclose(found.noise, 3, rtol=0.1)


@pytest.mark.parametrize("told", [False, True])
def test_a_crowd_that_everyone_follows_is_found(told):
    rng, opinions = np.random.default_rng(0), np.zeros((1000, 40))
    for t in range(999):
        now = opinions[t]
        opinions[t + 1] = 0.98 * now + 0.3 * (now.mean() - now) + rng.normal(size=40)
    found = ns.infer(opinions, everyone_sees_average=told)
    assert found.openness.mean() == pytest.approx(0.3, abs=0.06)
    assert len(found.edges()) <= 2


def test_three_topics_recover_more_than_one():
    net, opinions = topics(0)
    together = ns.infer(opinions)
    assert list(together.topics) == list(opinions)
    assert f1(together, net) > f1(ns.infer(opinions["tax"]), net) + 0.1
    views = [together.topic(topic).view.mean() for topic in opinions]
    np.testing.assert_allclose(views, [-1, 0.5, 2], atol=0.3)


def uneven_ising(agents, seed):
    """Equal couplings would all sit at the learnt prior's centre, and be covered too often."""
    net = ising_case(agents, seed)
    ties = net.ties.copy()
    ties.data *= np.random.default_rng(seed).uniform(0.4, 1.6, ties.nnz)
    return net.replace(ties=ties)


@pytest.mark.parametrize(
    ("case", "agents", "steps"),
    [(linear_case, 100, 300), (voter_case, 100, 200), (uneven_ising, 100, 200)],
)
def test_probabilities_and_intervals_mean_what_they_say(case, agents, steps):
    nets = [case(agents, seed) for seed in range(8)]
    fits = [ns.infer(ns.simulate(net, steps, seed=seed)) for seed, net in enumerate(nets)]
    ties = pd.concat(map(judged, fits, nets), ignore_index=True)
    fifths = calibration(ties)
    assert ((fifths.said - fifths.real).abs() <= 0.1 + 0.5 / np.sqrt(fifths.ties)).all(), fifths
    assert 0.85 <= coverage(ties) <= 0.96


def test_draws_hold_each_tie_as_often_as_its_probability():
    found = ns.infer(example("degroot")[1][:200])
    ties, drawn = found.edges(0), np.array([dense(draw) for draw in found.draws(128)])
    errors = (drawn > 0).mean(axis=0)[ties.target, ties.source] - ties.probability
    assert np.sqrt(np.mean(errors**2)) < 0.06 and errors.abs().max() < 0.4  # 64 draws of one chain.
    np.testing.assert_allclose(drawn.mean(axis=0), dense(found), atol=0.06)


@pytest.mark.parametrize("graph", [6, 16, 21, 37])
def test_one_who_moves_slowly_is_not_taken_for_a_leader(graph):
    trial = Trial(PAPER, 5, graph)
    data = ns.simulate(trial.net, 5, start=trial.start)
    found = ns.infer(data, dynamics="consensus", rate=1, seed=trial.seed)
    np.testing.assert_allclose(dense(found).sum(axis=1), dense(trial.net).sum(axis=1), atol=0.05)
