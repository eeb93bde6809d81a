import numpy as np
import pandas as pd
import pytest

import netsway as ns
from netsway.simulation.cases import voter_case
from netsway.simulation.voter import simulate_voter

ENGINES = pytest.mark.parametrize("runs, steps", [(1, 60_000), (3000, 21)])
TIES = np.array([[0, 0.5, 0.1, 0], [0, 0, 0.3, 0.4], [0.2, 0, 0, 0], [0, 0, 0, 0]])


def assert_follows(data, chance):
    """From every state that occurs, each agent's next vote has the stated chance."""
    votes = data.to_numpy()
    before, after = votes[:, :-1].reshape(-1, 4), votes[:, 1:].reshape(-1, 4)
    codes = before @ 2 ** np.arange(4)
    for code in np.unique(codes):
        seen = after[codes == code]
        p = np.clip(chance(before[codes == code][0]), 0, 1)
        allowed = 4.5 * np.sqrt(p * (1 - p) / len(seen)) + 1e-9
        assert (np.abs(seen.mean(axis=0) - p) <= allowed).all()


@ENGINES
def test_votes_follow_the_ties_the_crowd_and_the_anchors(runs, steps):
    anchor, view = np.array([0.1, 0.2, 0.3, 0.4]), np.array([0.5, 1, 0.2, 0.5])
    openness, loudness = np.array([0.2, 0, 0.3, 0.1]), np.array([0.1, 0.2, 0.3, 0.4])
    terms = {"anchor": anchor, "view": view, "openness": openness, "loudness": loudness}
    net = ns.Network(agents=list("abcd"), ties=TIES, dynamics="voter", **terms)

    def chance(x):
        heard = TIES @ x - TIES.sum(axis=1) * x
        return x + heard + openness * (loudness @ x - x) + anchor * (view - x)

    data = simulate_voter(net, steps, runs=runs)
    assert list(data.agents) == list("abcd")
    assert_follows(data, chance)


@ENGINES
def test_an_own_rule_with_noise_and_a_forced_agent(runs, steps):
    graph = np.array([[1, 1, 1, 0], [1, 1, 1, 1], [1, 1, 1, 0], [0, 1, 0, 1]])
    net = ns.Network.from_scipy(graph, dynamics="voter", noise=0.3)
    data = simulate_voter(
        net,
        steps,
        runs=runs,
        rule=lambda rho: 0.9 if rho >= 2 / 3 else rho,
        noise=0.1,
        forced={3: 0},
    )

    def chance(x):
        rho = graph @ x / graph.sum(axis=1)
        return (0.1 + 0.8 * np.where(rho >= 2 / 3, 0.9, rho)) * [1, 1, 1, 0]

    assert not data.values[:, 3].any()
    assert_follows(data, chance)


def test_runs_and_agents_draw_independently():
    # With one start for all, a choice shared across a word would make its runs identical.
    net = voter_case(4000)
    start = np.arange(4000) % 2
    votes = simulate_voter(net, 2, runs=1100, start=start).to_numpy()[:, 1]
    surprise = votes - net.forecast(start).to_numpy()
    between_runs = np.corrcoef(surprise)[np.triu_indices(1100, 1)]
    assert np.abs(between_runs).max() < 0.11
    assert abs(between_runs.mean()) < 0.001
    assert surprise.sum(axis=1).var() == pytest.approx(surprise.var(axis=0).sum(), rel=0.15)


@pytest.mark.parametrize("runs", [2, 100])
def test_without_noise_a_consensus_lasts_until_noise_comes(runs):
    noise = np.r_[np.zeros(500), 0.5]
    for vote in (0, 1):
        data = simulate_voter(voter_case(300), 502, runs=runs, start=vote, noise=noise)
        votes = data.values.reshape(runs, 502, 300)
        assert (votes[:, :-1] == vote).all()
        assert votes[:, -1].mean() == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("runs", [3, 1100])
def test_the_seed_alone_fixes_the_votes_and_warmup_drops_the_first(runs):
    net = voter_case(9)
    whole = simulate_voter(net, 8, runs=runs, seed=4, workers=1).to_numpy()
    late = simulate_voter(net, 3, runs=runs, seed=4, workers=2, warmup=5).to_numpy()
    assert np.array_equal(whole[:, 5:], late)
    assert not np.array_equal(whole, simulate_voter(net, 8, runs=runs, seed=5).to_numpy())


@pytest.mark.parametrize("runs", [3, 700])
def test_each_run_may_have_its_own_start(runs):
    start = np.random.default_rng(0).integers(2, size=(runs, 6))
    data = ns.simulate(voter_case(6), 2, runs=runs, start=start)
    assert np.array_equal(data.to_numpy()[:, 0], start)


@pytest.mark.parametrize(
    "options",
    [
        {"noise": 0.7},
        {"noise": [0.1, 0.1]},
        {"noise": "some"},
        {"rule": 3},
        {"rule": lambda rho: 2 * rho},
        {"forced": [1]},
        {"forced": {1: 0.5}},
        {"forced": pd.Series({"nobody": 1})},
        {"warmup": -1},
        {"start": 2},
        {"runs": 10**13},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(ns.NetswayError):
        simulate_voter(voter_case(5), 10, **options)
