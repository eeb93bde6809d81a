import numpy as np
import pytest
from scipy.sparse import block_diag, csr_array, diags_array, triu

from netsway import NetswayError, Network
from netsway.model.flow import Flow
from netsway.model.linalg import maps as flow_module
from netsway.model.linalg.longrun import closed_groups, lasting_weights
from netsway.simulation.graphs import barabasi_albert
from tests.model.naive import flow_matrix, logistic_step, random_network, with_parts


def assert_flows_match(networks, time, reference_time=None, tolerance=1e-9):
    flow = Flow(networks)
    x = np.random.default_rng(0).normal(size=(len(networks), flow.width))
    for summed in (False, True) if np.isfinite(time) else (False,):
        full = np.array([flow_matrix(net, reference_time or time, summed) for net in networks])
        linear, pulled = full[:, :-1, :-1], full[:, :-1, -1]
        expected = {
            "linear": np.einsum("dij,dj->di", linear, x),
            "forward": np.einsum("dij,dj->di", linear, x) + pulled,
            "backward": np.einsum("dij,di->dj", linear, x),
        }
        if summed:
            del expected["linear"]
        for name, value in expected.items():
            found = getattr(flow, name + "_sum" * summed)(x, time)
            scale = max(time, 1) if summed else 1
            np.testing.assert_allclose(found, value, atol=tolerance * scale, err_msg=name)


@pytest.mark.parametrize("dynamics", ["consensus", "degroot"])
@pytest.mark.parametrize("size", [9, 40])
@pytest.mark.parametrize("terms", [(False, False), (True, False), (False, True), (True, True)])
@pytest.mark.parametrize("time", [0, 1, 7, 3001, np.inf])
def test_flows_match_the_dense_solution(dynamics, size, terms, time):
    networks = [random_network(size, seed, dynamics, *terms, leaders=seed) for seed in range(3)]
    assert_flows_match(networks, time, 20_000 if time == np.inf else None)


PARTS = [
    ("consensus", {"signs": True}),
    ("consensus", {"news": True}),
    ("consensus", {"signs": True, "news": True}),
    ("degroot", {"signs": True}),
    ("degroot", {"delays": True}),
    ("degroot", {"news": True}),
    ("degroot", {"signs": True, "delays": True, "news": True}),
]


@pytest.mark.parametrize(("dynamics", "parts"), PARTS)
@pytest.mark.parametrize("size", [9, 40])
@pytest.mark.parametrize("terms", [(False, False), (False, True), (True, True)])
def test_signs_delays_and_news_match_the_dense_solution(dynamics, parts, size, terms):
    networks = [
        with_parts(random_network(size, seed, dynamics, *terms, leaders=seed), seed, **parts)
        for seed in (0, 2)
    ]
    for time in (1, 7, 3001):
        assert_flows_match(networks, time)
    assert_flows_match(networks, np.inf, 20_000, 1e-5)
    later = [Flow(networks).forward(np.ones((2, size)), time) for time in (1e12, np.inf)]
    np.testing.assert_allclose(*later, atol=1e-5)


@pytest.mark.parametrize("terms", [False, True])
def test_large_networks_with_all_parts_match_the_dense_long_run(monkeypatch, terms):
    monkeypatch.setattr(flow_module, "_DENSE_ENTRIES", 0)
    net = random_network(200, 1, "degroot", terms, terms, leaders=2 * terms)
    net = with_parts(net, signs=True, delays=True, news=True)
    assert_flows_match([net], np.inf, 2**14, 1e-5)
    x = np.linspace(0, 1, 200)
    np.testing.assert_allclose(net.forecast(x, 10**7), net.forecast(x, np.inf), atol=1e-5)


def test_two_camps_end_opposed_and_a_torn_group_ends_in_the_middle():
    camps = Network.from_edges([("a", "b", -1), ("b", "a", -1)], middle=5)
    assert camps.forecast([9, 5], np.inf).tolist() == pytest.approx([7, 3])
    assert [group.tolist() for group in closed_groups(camps)] == [[0, 1]]
    torn = Network.from_edges([("a", "b", -1), ("b", "a", 1)], middle=5)
    assert torn.forecast([9, 5], np.inf).tolist() == pytest.approx([5, 5])
    assert closed_groups(torn) == []


def test_a_delayed_tie_acts_after_its_delay():
    ties = {"source": ["a"], "target": ["b"], "weight": [0.5], "delay": [2]}
    flow = Flow(Network.from_edges(ties, dynamics="degroot"))
    nudged = [flow.linear(np.array([[1.0, 0.0]]), time)[0, 1] for time in (1, 2, 3)]
    steady = flow.forward(np.array([[1.0, 0.0]]), 1)[0, 1]
    assert (nudged, steady) == ([0, 0, 0.5], 0.5)


def test_sorting_a_huge_network_changes_nothing(monkeypatch):
    monkeypatch.setattr("netsway.model.linalg.stack._HUGE", 40)
    assert_flows_match([random_network(50, 0, anchors=True, crowd=True)], 2.5)
    assert_flows_match([random_network(50, 0, anchors=True, crowd=True)], np.inf, 20_000)


@pytest.mark.parametrize(("dynamics", "time"), [("consensus", 2000), ("degroot", 12_000)])
@pytest.mark.parametrize("terms", [False, True])
def test_long_flows_of_large_stiff_networks_match_the_dense_one(monkeypatch, dynamics, time, terms):
    monkeypatch.setattr(flow_module, "_DENSE_ENTRIES", 0)
    net = random_network(140, 1, dynamics, terms, terms)
    pace = 10 ** np.random.default_rng(0).uniform(-4, 0, 140)
    slowed = {"anchor": net.anchor * pace, "openness": net.openness * pace}
    assert_flows_match([net.replace(ties=diags_array(pace) @ net.ties, **slowed)], time, None, 1e-7)


@pytest.mark.parametrize("size", [5, 100, 3000, 10_000])
def test_a_faint_tie_acts_on_its_own_time_scale(size, monkeypatch):
    """A fast group with one faint tie to a leader follows it at the rate tie / size."""
    if size == 10_000:  # Elimination fails here, and the group is merged. Let it fail sooner.
        monkeypatch.setattr("netsway.model.linalg.solve._QUICK_WORK", 1e5)
    graph = block_diag([barabasi_albert(size, 2, 0), [[0]]], format="lil")
    graph[size, 0] = 1e-12
    net = Network.from_scipy(graph)
    start = np.append(np.zeros(size), 1)
    assert net.forecast(start, size * 1e12)[:size].to_numpy() == pytest.approx(
        1 - np.exp(-1), rel=1e-4
    )
    for horizon in (1e30, 1e300, np.inf):
        assert net.forecast(start, horizon).to_numpy() == pytest.approx(1)


@pytest.mark.parametrize("size", [4, 200, 2000])
def test_a_cycle_keeps_turning_and_averages_out_in_the_long_run(size):
    swap = np.arange(size) ^ 1
    net = Network.from_scipy(
        csr_array((np.ones(size), (swap, np.arange(size)))), dynamics="degroot"
    )
    x = np.random.default_rng(0).random(size)
    assert net.forecast(x, 10**9 + 1).to_numpy() == pytest.approx(x[swap], abs=1e-5)
    assert net.forecast(x, np.inf).to_numpy() == pytest.approx((x + x[swap]) / 2)


@pytest.mark.parametrize("leaders", [0, 3])
@pytest.mark.parametrize("crowd", [False, True])
def test_iterative_long_run_matches_the_dense_one(leaders, crowd):
    net = random_network(560, 4, "degroot", crowd=crowd, leaders=leaders)
    limit = flow_matrix(net, 2**18)[:-1, :-1]
    x = np.random.default_rng(0).random(560)
    np.testing.assert_allclose(lasting_weights([net, net])[1], limit.mean(axis=0), atol=1e-8)
    np.testing.assert_allclose(net.forecast(x, np.inf), limit @ x, atol=1e-7)


def slow_graph(shape):
    if shape == "path":
        return diags_array([np.ones(19_999)] * 2, offsets=[1, -1])
    if shape == "grid":
        import networkx as nx

        return nx.to_scipy_sparse_array(nx.grid_2d_graph(70, 70))
    if shape == "spread":
        graph = triu(barabasi_albert(12_000, 2, 0))
        graph.data = 1e-8 ** np.random.default_rng(0).random(graph.nnz)
        return graph + graph.T
    graph = block_diag([barabasi_albert(8000, 2, seed) for seed in (0, 1)], format="lil")
    graph[5, 8005] = graph[8005, 5] = shape
    return graph


@pytest.mark.parametrize("shape", ["path", "grid", "spread", 1e-3, 1e-7, 1e-14])
def test_lasting_weights_of_slowly_mixing_networks(shape):
    """Scaling the rows of a symmetric graph by r makes the weights proportional to 1 / r."""
    graph = csr_array(slow_graph(shape))
    pace = np.random.default_rng(0).uniform(0.5, 2, graph.shape[0])
    pace[: len(pace) // 2] *= 3
    net = Network.from_scipy(graph @ diags_array(pace))
    np.testing.assert_allclose(lasting_weights(net)[0], 1 / pace / (1 / pace).sum(), rtol=1e-4)


def test_lasting_weights_that_span_hundreds_of_orders_of_magnitude():
    drift = diags_array([np.ones(399), np.full(399, 0.1)], offsets=[1, -1]).tolil()
    drift[398, 399] = 50  # The best-heard agent then has the smallest share.
    weights = lasting_weights(Network.from_scipy(drift))[0]
    assert weights[:3] == pytest.approx([0.9, 0.09, 0.009])


@pytest.mark.parametrize("horizon", [600, 1e4, 1e6, 1e30])
def test_a_large_one_way_ring_matches_its_fourier_solution(horizon):
    agent = np.arange(2000)
    net = Network.from_edges({"source": agent, "target": np.roll(agent, -1)})
    x = np.random.default_rng(0).random(2000)
    modes = np.exp(horizon * (np.exp(-2j * np.pi * agent / 2000) - 1))
    expected = np.fft.ifft(np.fft.fft(x) * modes).real
    np.testing.assert_allclose(net.forecast(x, horizon), expected, atol=1e-5)
    with pytest.raises(NetswayError, match="keep circling"):
        net.replace(dynamics="degroot").forecast(x, 1e12)


def test_closed_groups_are_the_leaders_and_the_closed_pair():
    groups = closed_groups(random_network(30, 0, crowd=True))
    assert [group.tolist() for group in groups] == [[0], [1], [2, 3]]


def test_logistic_step_and_its_adjoint():
    rng = np.random.default_rng(0)
    networks = [
        random_network(8, seed, "logistic").replace(field=rng.normal(size=8), inertia=rng.random(8))
        for seed in range(2)
    ]
    flow, (x, y, change) = Flow(networks), rng.random((3, 2, 8))
    votes = x.round()
    expected = [logistic_step(*pair) for pair in zip(networks, votes, strict=True)]
    np.testing.assert_allclose(flow.forward(votes, 1), expected)
    slope = (flow.step(x + 1e-6 * change) - flow.step(x - 1e-6 * change)) / 2e-6
    assert (flow.step_back(x, y) * change).sum() == pytest.approx((slope * y).sum())


def test_step_dynamics_refuse_fractional_periods_and_rows_above_one():
    net = random_network(6, 0, "degroot").replace(period=2.0)
    with pytest.raises(NetswayError, match="whole periods of 2"):
        net.forecast(np.zeros(6), 3)
    with pytest.raises(NetswayError, match="sum to 1 at most"):
        net.replace(ties=net.ties * 9)


@pytest.mark.parametrize("dynamics", ["consensus", "degroot"])
def test_a_slow_ring_of_two_camps_with_news_matches_its_fourier_solution(dynamics):
    agent, rng, horizon = np.arange(2000), np.random.default_rng(0), 1e6
    camp, loading, x, y = rng.choice([-1, 1], 2000), *rng.random((3, 2000))
    ties = {"source": agent, "target": np.roll(agent, -1), "weight": camp * np.roll(camp, -1) / 4}
    net = Network.from_edges(
        ties, undirected=True, dynamics=dynamics, news=loading, persistence=0.5
    )
    rates = (1 - np.cos(2 * np.pi * agent / 2000)) / 2
    modes = np.exp(-horizon * rates) if dynamics == "consensus" else (1 - rates) ** horizon
    fading = np.log(2) if dynamics == "consensus" else 0.5
    spectrum = np.fft.fft(camp * x) + np.fft.fft(camp * loading) / (fading - rates + 1e-12)
    flow, start, weights = Flow(net), np.append(x, 1)[None], np.append(y, 0)[None]
    end = flow.forward(start, horizon)
    np.testing.assert_allclose(end[0, :-1], camp * np.fft.ifft(modes * spectrum).real, atol=1e-6)
    assert np.vdot(flow.backward(weights, horizon), start) == pytest.approx(np.vdot(weights, end))
