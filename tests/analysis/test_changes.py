import numpy as np
import pandas as pd
import pytest

import netsway as ns
from benchmarks.changing import (
    DECOYS,
    DYNAMICS,
    decoy,
    f1,
    graphs,
    network,
    new_leader,
    rewired,
    spliced,
)
from benchmarks.town_cases import KINDS, town
from netsway.analysis.changes.screen import hint_of_change
from netsway.analysis.changes.slopes import slopes
from netsway.analysis.changes.tie_evidence import estimate
from netsway.analysis.changes.timeline import Timeline
from netsway.analysis.changes.vote_slopes import vote_slopes
from netsway.simulation.cases import voter_case
from netsway.views.style import figure


@pytest.fixture(scope="module")
def votes():
    return rewired("voter", 101, [0, 1300, 3000], agents=20, links=5)


def test_ten_rewired_links_among_fifty_voters_are_placed_and_named():
    values, made = rewired("voter", 100, [0, 3456, 7999])
    found = ns.changes(values)
    assert found.times == [pytest.approx(3456, abs=50)]
    assert f1(found.edges, *made) >= 0.85
    assert ((found.edges["before"] == 0) == (found.edges["change"] == "appeared")).all()
    assert np.array_equal(found.present.values, values[found.times[0] :])
    assert len(found.networks) == 2


@pytest.mark.parametrize("dynamics", DYNAMICS[1:])
def test_other_dynamics(dynamics):
    values, made = rewired(dynamics, 102, [0, 2500, 6000], agents=20, links=5)
    found = ns.changes(values)
    assert found.times == [pytest.approx(2500, abs=50)]
    assert f1(found.edges, *made) >= 0.75


def test_several_changes_are_found_even_if_one_undoes_another():
    rng = np.random.default_rng(103)
    a, b, c = (network(graph, "voter") for graph in graphs(30, 2, 8, rng))
    values = spliced([a, b, a, c], [0, 2500, 3500, 6000, 8000], rng)
    assert ns.changes(values).times == pytest.approx([2500, 3500, 6000], abs=50)


@pytest.mark.parametrize(("dynamics", "agents"), [("degroot", 10), ("degroot", 30), ("voter", 10)])
def test_a_new_leader_who_listens_to_nobody_is_found(dynamics, agents):
    values = new_leader(7, dynamics, agents)
    found = ns.changes(values)
    # While the two leaders vote alike, nothing shows which one is followed.
    assert found.times == [pytest.approx(700, abs=50 if dynamics == "voter" else 20)]
    assert found.edges.query("change == 'appeared'")["source"].mode()[0] == agents - 1
    (alarm,) = ns.Monitor(values[:500]).update(values[500:])
    assert alarm.time > 700


def test_negative_and_delayed_ties_are_named_as_such():
    def ring(reach):
        ties = pd.DataFrame({"source": range(10), "target": (np.arange(10) + reach) % 10})
        ties = ties.assign(weight=[0.4, -0.4] * 5, delay=[0, 0, 2, 1, 0] * 2)
        return ns.Network.from_edges(ties, dynamics="degroot", anchor=0.2, middle=0, noise=0.1)

    early, late = (ns.simulate(ring(reach), 700, seed=reach).values for reach in (1, 3))
    found = ns.changes(np.vstack([early, late]))
    assert found.times == [pytest.approx(700, abs=10)]
    new = found.edges.query("change == 'appeared'").sort_values("source")
    assert (np.sign(new["after"]) == np.where(new["source"] % 2, -1, 1)).all()
    assert new["after"].min() < -0.3 < 0.3 < new["after"].max()
    monitor = ns.Monitor(ring(1))
    assert not monitor.update(early)
    (alarm,) = monitor.update(late)
    assert alarm.edges["before"].min() < -0.2


def test_the_screen_seldom_fires_on_towns_that_stay_the_same_and_no_change_is_found():
    hints = 0
    for data in (ns.Observations(town(kind, 5, agents=25).answers) for kind in KINDS):
        net = ns.infer(data, check=False)
        hints += bool(hint_of_change(Timeline(data, net.dynamics), net))
        assert ns.changes(data, network=net).times == []
    assert hints <= 2


def test_a_rewiring_of_a_few_voters_is_found_though_the_screen_gives_no_hint():
    for seed in (1, 6, 8):
        halves = [ns.simulate(voter_case(8, k), 500, seed=k).values for k in (seed, seed + 100)]
        assert ns.changes(np.vstack(halves)).times


def test_many_strangers_who_share_news_are_not_called_too_still_to_check():
    rng = np.random.default_rng(0)
    news = np.convolve(rng.normal(size=200), 0.8 ** np.arange(20))[:200, None]
    found = ns.changes(news + rng.normal(size=(200, 110)))
    assert found.networks[0].news and not found.networks[0].ties.nnz
    assert found.checked and not found.times


def test_a_weak_hint_among_unchanged_voters_is_dropped_at_a_second_look():
    for seed in range(8):
        data = ns.simulate(voter_case(50, seed), 500, seed=seed)
        net = ns.infer(data, check=False)
        assert not hint_of_change(Timeline(data, net.dynamics), net)


def test_the_screens_sums_from_bits_match_those_from_numbers():
    net = voter_case(12, 0)
    data, steps, marks = ns.simulate(net, 701, seed=0), np.arange(700), np.array([0, 250, 450, 700])
    ties = net.ties.indptr.astype(int), net.ties.indices.astype(int), net.ties.data, np.ones(12)
    (fast, slow), pairs = np.zeros((2, 3, 4, net.ties.nnz)), data.bit_pairs()
    vote_slopes(pairs.before, pairs.after, marks, np.arange(12), *ties, fast)
    table = (
        data.values.astype(float),
        0.0,
        1.0,
        steps,
        steps,
        np.zeros((0, 0), bool),
        0,
        0 * ties[1],
    )
    slopes(*table, marks, *ties, slow)
    (excess, variance), (expected, sandwich) = estimate(fast), estimate(slow)
    np.testing.assert_allclose(excess, expected, atol=1e-4)
    assert 0.95 < (variance / sandwich).mean() < 1.15  # It is approximate, and cautious.
    assert (variance / sandwich).std() < 0.15


def test_the_screens_sums_match_least_squares():
    values = np.random.default_rng(0).normal(size=(101, 3))
    steps, sums = np.arange(100), np.zeros((1, 4, 2))
    ties = np.array([0, 2, 2, 2]), np.array([1, 2]), np.array([0, 1]), np.array([0.3, -0.2])
    table = values, 1.0, 0.5, steps, steps, np.zeros((0, 0), bool), 1, ties[2]
    slopes(*table, np.array([0, 100]), *ties[:2], ties[3], np.ones(3), sums)
    heard = np.column_stack([values[:-1, 1], values[np.maximum(steps - 1, 0), 2]])
    both = np.column_stack([values[1:, 0] - heard @ ties[3], heard])
    free = np.column_stack([np.ones(100), values[:-1, 0]])
    miss, *pulls = (both - free @ np.linalg.lstsq(free, both, rcond=None)[0]).T
    noise, products = miss @ miss / 98, np.array(pulls) * miss
    slow = products.sum(1), np.square(pulls).sum(1), np.square(products).sum(1) / noise / 0.98
    assert sums[0, :3] == pytest.approx(np.array(slow) / noise, rel=1e-3)


def test_a_changed_weight_is_named_the_right_way_round():
    def ring(weight):
        ties = {"source": range(8), "target": [*range(1, 8), 0], "weight": [weight] + [0.3] * 7}
        return ns.Network.from_edges(pd.DataFrame(ties), dynamics="degroot", anchor=0.1, noise=0.1)

    values = spliced([ring(0.2), ring(0.7)], [0, 1000, 2000], np.random.default_rng(0))
    (tie,) = ns.changes(values).edges.itertuples()
    assert (tie.source, tie.target, tie.change) == (0, 1, "stronger")
    assert (tie.before, tie.after) == pytest.approx((0.2, 0.7), abs=0.07)


@pytest.mark.parametrize("dynamics", DYNAMICS[:3])
@pytest.mark.parametrize("kind", DECOYS)
def test_other_events_are_not_changes_of_ties(kind, dynamics):
    found = ns.changes(decoy(kind, dynamics, 104, agents=20))
    assert found.checked
    assert found.times == []
    assert list(found.edges)[:5] == ["time", "source", "target", "before", "after"]


@pytest.mark.parametrize("kind", ["heavy tails", "noisy answers", "smoothed"])
def test_ill_behaved_noise_is_no_change(kind):
    assert ns.changes(decoy(kind, "degroot", 105, agents=20)).times == []


def test_dates_names_order_and_units_carry_through():
    values, _ = rewired("degroot", 106, [0, 1200, 2500], agents=12, links=4)
    plain = ns.changes(values)
    days = pd.date_range("2020-01-01", periods=len(values))
    table = pd.DataFrame(100 * values + 1000, days, [f"p{i}" for i in range(12)])
    found = ns.changes(table.iloc[:, ::-1])
    assert found.times == [days[plain.times[0]]]
    assert set(found.edges["source"] + found.edges["target"]) == {
        f"p{tie.source}p{tie.target}" for tie in plain.edges.itertuples()
    }
    assert str(found.times[0].date()) in repr(found)


def test_missing_answers_and_recorded_campaigns_hide_no_change(votes):
    values, made = votes
    rng = np.random.default_rng(0)
    values, spend = values.copy(), np.zeros(values.shape)
    spend[::100, :5], values[1::100, :5] = 1, 1
    values[rng.random(values.shape) < 0.1] = np.nan
    found = ns.changes(ns.Observations(values, spend=spend), goal=1)
    assert found.times == [pytest.approx(1300, abs=50)]
    assert f1(found.edges, *made) >= 0.7
    assert list(found.present.spend.index) == [
        t for t in range(0, 3001, 100) if t >= found.times[0]
    ]


@pytest.mark.parametrize("dynamics", ["voter", "consensus"])
def test_runs_share_one_clock(dynamics):
    rng = np.random.default_rng(107)
    nets = [network(graph, dynamics) for graph in graphs(15, 1, 5, rng)]
    early = ns.simulate(nets[0], 13, runs=200, seed=1).to_numpy()
    late = ns.simulate(nets[1], 18, runs=200, start=early[:, -1], seed=2).to_numpy()
    runs = list(np.concatenate([early, late[:, 1:]], axis=1))
    found = ns.changes([runs[0][:5], *runs[1:]])
    assert found.times == [12]
    assert found.present.to_numpy().shape == (199, 18, 15)


def test_a_packed_ensemble_stays_packed():
    rng = np.random.default_rng(108)
    old, new = (network(graph, "voter") for graph in graphs(15, 1, 5, rng))
    early = ns.simulate(old, 11, runs=256, seed=1)
    late = ns.simulate(new, 10, runs=256, start=early.to_numpy()[:, -1], seed=2)
    bits = np.concatenate([early.bits, late.bits[1:]])
    found = ns.changes(ns.Observations.from_bits(bits, steps=20, runs=256))
    assert found.times == [10]
    assert np.array_equal(found.present.bits, late.bits)


def test_a_roster_limits_the_ties_that_are_named(votes):
    values, (before, after) = votes
    banned = list(zip(*np.nonzero(after > before), strict=True))[:4]
    edges = ns.changes(values, forbidden=banned).edges
    assert len(edges)
    assert not set(zip(edges["source"], edges["target"], strict=True)) & set(banned)


def test_a_fitted_network_gives_the_same_answer(votes):
    values, _ = votes
    found = ns.changes(values, network=ns.infer(values, check=False))
    pd.testing.assert_frame_equal(found.edges, ns.changes(values, method="glo", penalty=1).edges)
    with pytest.raises(ns.NetswayError, match="does not belong"):
        ns.changes(values[:, 1:], network=found.networks[0])


@pytest.mark.parametrize("shape", [(1, 5), (30, 5), (100, 4, 5)])
def test_short_panels_cannot_tell(shape):
    found = ns.changes(np.random.default_rng(0).random(shape))
    assert (found.times, found.checked, len(found.edges)) == ([], False, 0)
    assert "Cannot tell" in repr(found)


def test_constant_and_noiseless_opinions_raise_nothing():
    from netsway.simulation.cases import control_case

    assert ns.changes(np.full((200, 5), 0.3)).times == []
    for seed in range(3):
        assert ns.changes(ns.simulate(control_case(15, seed), 300, period=0.1)).times == []


def test_the_result_can_be_drawn(votes):
    found = ns.changes(votes[0])
    ax = ns.plot(found, figure(1, 1, (6, 4))[0].axes[0], top=5)
    assert len(ax.get_yticklabels()) == 5
