import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binom

from netsway import NetswayError, Network, influence, reduce, simulate
from netsway.model.flow import Flow
from netsway.simulation.cases import ising_case
from tests.model.naive import logistic_chain, random_network, with_parts

START = np.linspace(0.1, 0.8, 7)


def network(kind, size=7):
    rng, plain = np.random.default_rng(5), ising_case(size, 5)
    field = rng.normal(0, 0.4, size)
    if kind == "signed":
        net = random_network(size, 5, "logistic", leaders=0)
        return with_parts(net.replace(ties=net.ties * 2, inertia=0.5, field=field), signs=True)
    scale, least, most = {
        "plain": (1, 0, 0),
        "sticky": (1, 1, 3),
        "stuck": (0.3, 2, 6),
        "strong": (2, 0, 0),
    }[kind]
    return plain.replace(
        ties=plain.ties * scale, field=field, inertia=rng.uniform(least, most, size)
    )


kinds = pytest.mark.parametrize("kind", ["plain", "sticky", "stuck", "strong", "signed"])


@pytest.fixture(params=["enumerated", "simulated"])
def tolerance(request, monkeypatch):
    if request.param == "enumerated":
        return 1e-5
    monkeypatch.setattr("netsway.model.dynamics.logistic._ENUMERATED", 0)
    return 0.03


@kinds
def test_forecasts_match_the_chain_on_all_patterns(kind, tolerance):
    net = network(kind)
    votes, moves = logistic_chain(net)
    chances = np.where(votes, START, 1 - START).prod(axis=1)
    for horizon in (1, 5, 100, 3001, np.inf):
        expected = chances @ np.linalg.matrix_power(moves, int(min(horizon, 2**28))) @ votes
        np.testing.assert_allclose(net.forecast(START, horizon), expected, atol=tolerance)


@kinds
def test_influence_matches_flipping_each_vote_in_the_chain(kind, tolerance):
    net = network(kind)
    votes, moves = logistic_chain(net)
    rest, patterns = np.linalg.matrix_power(moves, 2**28)[0], np.arange(128)[:, None]
    bits = 1 << np.arange(7)[::-1]
    for horizon in (1, 4, None):
        if horizon is None:
            adjoint = np.linalg.solve(np.eye(128) - moves + rest, votes.mean(axis=1))
        else:
            adjoint = np.linalg.matrix_power(moves, horizon) @ votes.mean(axis=1)
        effect = rest @ (adjoint[patterns | bits] - adjoint[patterns & ~bits])
        found = influence(net, horizon).influence.sort_index()
        np.testing.assert_allclose(found, effect / np.abs(effect).sum(), atol=tolerance)


def test_campaigns_match_the_chain(tolerance):
    net, spend = network("sticky"), np.array([0.5, 0, 0, 1, 0, 0.2, 0])
    votes, moves = logistic_chain(net)
    moved = (votes + spend * (1 - votes))[:, None]
    campaign = np.where(votes, moved, 1 - moved).prod(axis=2)
    chances = np.where(votes, START, 1 - START).prod(axis=1) @ campaign @ moves @ moves @ campaign
    found = Flow(net).through(START[None], [0, 2, 3], [spend, spend, 0 * spend], 1)
    np.testing.assert_allclose(
        found[1:, 0], [chances @ votes, chances @ moves @ votes], atol=tolerance
    )


@pytest.mark.parametrize("agents", [2, 40])
def test_a_sticky_vote_follows_its_field_in_the_end(agents):
    net = Network.from_edges([(0, 1, 0.01)], agents=agents, dynamics="logistic", field=1, inertia=3)
    up, down = 1 / (1 + np.exp([4, 8]))
    expected = up / (up + down) * (1 - (1 - up - down) ** 100)
    stepped, flow = np.zeros((1, agents)), Flow(net)
    for _ in range(100):
        stepped = flow.step(stepped)
    assert expected == pytest.approx(0.83, abs=0.005)
    np.testing.assert_allclose([net.forecast(0, 100), stepped[0]], expected, atol=0.015)


@kinds
def test_larger_networks_agree_with_simulation(kind):
    net, start = network(kind, 40), np.arange(40) % 2
    runs = simulate(net, 2, runs=6000, start=start, period=30).to_numpy()[:, 1]
    np.testing.assert_allclose(net.forecast(start, 30), runs.mean(axis=0), atol=0.03)


def clique(size, coupling, field):
    ties = np.full((size, size), coupling / size)
    return Network.from_scipy(ties, dynamics="logistic", field=field, normalize=False)


def test_a_strongly_tied_group_forgets_its_first_side():
    """In a clique the count of 1s is a chain of its own. It switches once in a million steps."""
    counts = np.arange(21)
    moves = binom.pmf(counts, 20, expit(2 * (-0.01 + 1.9 * (counts[:, None] / 10 - 1))))
    expected = np.linalg.matrix_power(moves, 2**34)[-1] @ counts / 20
    assert expected < 0.4
    np.testing.assert_allclose(clique(20, 1.9, -0.01).forecast(1, np.inf), expected, atol=0.03)


def test_influence_in_a_strongly_tied_group_counts_its_switches(monkeypatch):
    rng = np.random.default_rng(3)
    ties = rng.random((7, 7)) ** 2
    ties *= 3 / ties.sum(axis=0)
    net = Network.from_scipy(ties, dynamics="logistic", field=rng.normal(0, 0.1, 7))
    exact = influence(net).influence
    monkeypatch.setattr("netsway.model.dynamics.logistic._ENUMERATED", 0)
    assert (influence(net).influence - exact).abs().sum() / 2 < 0.03


def test_switches_that_cannot_be_timed_are_refused_but_leave_a_reduction(monkeypatch):
    monkeypatch.setattr("netsway.model.ising.replicas._SWITCH_WORK", 0)
    monkeypatch.setattr("netsway.model.ising.replicas.MOST_WORK", 1 << 22)
    net = clique(12, 4, 0)
    with pytest.raises(NetswayError, match="Give a horizon") as refusal:
        net.forecast(1, np.inf)
    assert net.forecast(1, refusal.value.facts["reach"]).min() > 0.99
    assert len(reduce(net, np.arange(12) % 2, opinions=1).reduction.errors) == 3
    assert not net.without_spillover().ties.nnz


def test_the_horizon_that_a_refusal_names_holds_for_more_draws(monkeypatch):
    monkeypatch.setattr("netsway.model.ising.replicas._SWITCH_WORK", 0)
    monkeypatch.setattr("netsway.model.ising.replicas.MOST_WORK", 1 << 24)
    net = clique(12, 4, 0)
    with pytest.raises(NetswayError, match="Give a horizon") as refusal:
        Flow([net] * 2).forward(np.ones((2, 12)), np.inf)
    assert Flow([net] * 4).forward(np.ones((4, 12)), refusal.value.facts["reach"]).min() > 0.99


def test_threads_change_no_forecast(monkeypatch):
    net, forecasts = ising_case(60), []
    for threads in (1, 3):
        monkeypatch.setattr("netsway.model.ising.runs.worker_count", lambda _, n=threads: n)
        forecasts.append(net.forecast(np.arange(60) % 2, 30))
    assert forecasts[0].equals(forecasts[1])
