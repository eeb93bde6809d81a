import numpy as np
import pytest
from scipy.stats import spearmanr

import netsway as ns
from netsway.analysis.returns import return_times
from netsway.simulation.cases import choice_case, ising_case, linear_case, town_case, voter_case
from tests.model.naive import generator, random_network, with_parts


def forced_mean(net, agent, vote, start):
    """Hold one agent, and square the step matrix until nothing moves."""
    size, step = len(net.agents), np.eye(net.width + 1) + generator(net)
    x = np.append(net.lift(start), 1)
    if agent is not None:
        step[agent], x[agent] = np.eye(len(x))[agent], vote
    return np.average((np.linalg.matrix_power(step, 1 << 20) @ x)[:size], weights=net.sizes)


@pytest.mark.parametrize("seed", range(12))
def test_forcing_matches_holding_each_agent_in_turn(seed):
    rng = np.random.default_rng(seed)
    net = ns.Network(
        agents=range(9),
        dynamics="degroot",
        ties=0.1 * (rng.random((9, 9)) < 0.17) * (1 - np.eye(9)),
        anchor=0.1 * (rng.random(9) < seed % 3 / 3),
        view=rng.random(9),
        openness=0.1 * (rng.random(9) < seed % 2 / 2),
        loudness=rng.dirichlet(np.ones(9)),
        sizes=rng.integers(1, 4, 9),
    )
    start = rng.random(9)
    one, zero = (np.array([forced_mean(net, k, vote, start) for k in range(9)]) for vote in (1, 0))
    found = ns.forcing(net, start=start)
    np.testing.assert_allclose(found["reach"], one - zero, atol=1e-8)
    np.testing.assert_allclose(found["effect"], one - forced_mean(net, None, 0, start), atol=1e-8)


@pytest.mark.parametrize("seed", range(6))
def test_forcing_takes_signs_delays_and_news(seed):
    net = random_network(9, seed, "degroot", seed % 2, seed % 3 == 0, leaders=seed // 2)
    net, start = with_parts(net, seed, True, True, True), np.linspace(0, 1, 9)
    one, zero = (np.array([forced_mean(net, k, vote, start) for k in range(9)]) for vote in (1, 0))
    found = ns.forcing(net, start=start)
    np.testing.assert_allclose(found["reach"], one - zero, atol=1e-5)
    np.testing.assert_allclose(found["effect"], one - forced_mean(net, None, 0, start), atol=1e-5)


def test_a_few_agents_of_opposed_camps_are_forced_as_among_all():
    net = town_case(100, camps=True)
    np.testing.assert_allclose(ns.forcing(net, [5, 90]), ns.forcing(net).loc[[5, 90]])


def test_forcing_matches_simulation():
    net = voter_case(30, noise=0.02)
    for agent, effect in ns.forcing(net, [0, 7], vote=0)["effect"].items():
        votes = ns.simulate(net, 1, runs=20_000, forced={agent: 0}, warmup=200).values
        assert votes.mean() - 0.5 == pytest.approx(effect, abs=0.006)


def test_sparse_elimination_matches_the_dense_inverse_and_single_solves():
    net = linear_case(1200)
    system = np.diag(net.ties.sum(axis=1) + net.anchor) - net.ties.toarray()
    np.testing.assert_allclose(return_times(net.ties, net.anchor), np.diag(np.linalg.inv(system)))
    np.testing.assert_allclose(ns.forcing(net, [5, 900]), ns.forcing(net).loc[[5, 900]], rtol=1e-6)


def test_a_vanishing_noise_lets_every_forced_agent_reach_everyone():
    np.testing.assert_allclose(ns.forcing(voter_case(450, noise=1e-18))["reach"], 1, rtol=1e-9)


def test_the_three_rankings_agree_in_the_transient():
    net = voter_case(50)
    ranks = ns.rankings(net, ns.simulate(net, 5, runs=50_000), delay=4)
    assert ranks.table["influence"].is_monotonic_decreasing
    assert len(ranks.agreement) == 3
    for first, second, spearman, shared_top in ranks.agreement.to_numpy():
        assert spearman == pytest.approx(spearmanr(ranks.table[[first, second]].round(10))[0])
        assert spearman > 0.75 and shared_top >= 0.6


def test_agents_who_are_all_alike_have_no_ranking_to_agree_on():
    ring = ns.Network.from_scipy(np.roll(np.eye(8), 1, axis=0), dynamics="voter", noise=0.1)
    assert ns.rankings(ring).agreement["spearman"].isna().all()


def test_logistic_dynamics_have_no_exact_forcing():
    net = ising_case(10)
    ranks = ns.rankings(net)
    assert "forcing" not in ranks.table and "logistic" in repr(ranks)
    with pytest.raises(ns.NetswayError, match="logistic"):
        ns.forcing(net)


def test_rankings_say_when_forcing_anybody_moves_everybody():
    ring = ns.Network.from_scipy(np.roll(np.eye(4), 1, axis=1))
    assert "cannot rank" in " ".join(ns.rankings(ring).notes)
    assert not ns.rankings(ring.replace(anchor=0.1)).notes


def test_rankings_leave_out_the_information_of_words_in_a_table_too():
    net = choice_case(8)
    ranks = ns.rankings(net, ns.simulate(net, 20).to_frame())
    assert "information" not in ranks.table and "no order" in ranks.notes[-1]
