import numpy as np
import pandas as pd
import pytest

from netsway import NetswayError, Network, Observations, evaluate, influence, plan, reduce, simulate
from netsway.simulation.cases import control_case, ising_case, linear_case, town_case, voter_case
from tests.model.naive import random_network, with_uncertainty


@pytest.mark.parametrize("seed", range(10))
def test_the_consensus_value_is_kept_for_any_groups(seed):
    rng = np.random.default_rng(seed)
    net, x = control_case(40, seed, equal=False), rng.random(40)
    ranking = influence(net).influence.sort_index().to_numpy()
    groups = np.where((ranking == 0) & (rng.random(40) < 0.7), 9, rng.integers(4, size=40))
    small = reduce(net, groups)
    assert small.forecast(x, np.inf).to_numpy() == pytest.approx(net.forecast(x, np.inf)[0])
    assert small.sizes.tolist() == np.unique(groups, return_counts=True)[1].tolist()
    assert small.reduction.errors.loc[np.inf].max() < 1e-12


@pytest.mark.parametrize(("leaders", "anchors"), [(2, False), (0, True)])
def test_groups_keep_their_members_influence_with_leaders_or_anchors(leaders, anchors):
    net = random_network(30, 0, "degroot", anchors, crowd=True, leaders=leaders)
    groups = np.append([0, 1, 2, 2], 3 + np.arange(26) % 3)
    expected = influence(net).influence.sort_index().groupby(groups).sum()
    np.testing.assert_allclose(influence(reduce(net, groups)).influence.sort_index(), expected)


def test_the_reported_error_is_the_gap_between_the_two_forecasts():
    net, x = control_case(30, 1), np.random.default_rng(0).random(30)
    small = reduce(net, np.arange(30) % 3, opinions=x)
    horizon = small.reduction.errors.index[0]
    gap = small.forecast(x, horizon).to_numpy()[np.arange(30) % 3] - net.forecast(x, horizon)
    assert small.reduction.errors.people[horizon] == pytest.approx(np.sqrt((gap**2).mean()))
    assert small.reduction.error > 1e-4


@pytest.mark.parametrize("case", [control_case, voter_case, linear_case, ising_case])
def test_groups_of_one_lose_nothing_and_larger_groups_simulate(case):
    net = case(12, 0)
    assert reduce(net, np.arange(12)).reduction.error < 1e-9
    small = reduce(net, ["a", "b", "c"] * 4)
    assert simulate(small, 5, start=np.ones(12)).to_numpy()[0, 0].tolist() == pytest.approx([1] * 3)


def test_signs_delays_and_news_are_kept_where_groups_agree_within():
    """Each of four people is split in two, who are then merged again."""
    net = town_case(4, 1, delays=2, camps=True, news=True)
    edges, twice = net.edges(), np.arange(8) // 2
    edges = pd.concat(
        [edges.assign(source=2 * edges.source + k, target=2 * edges.target + k) for k in (0, 1)]
    )
    terms = {
        "anchor": net.anchor[twice],
        "view": net.view[twice],
        "news": net.news.loadings[0, twice],
    }
    split = Network.from_edges(
        edges, agents=8, dynamics="degroot", middle=5, persistence=0.8, **terms
    )
    small = reduce(split, twice)
    pd.testing.assert_frame_equal(small.edges(), net.edges(), check_index_type=False)
    np.testing.assert_allclose(small.news.loadings, net.news.loadings)
    assert reduce(with_uncertainty(split), twice).edges().delay.equals(net.edges().delay)


def test_opposed_ties_within_a_group_pull_it_to_the_middle():
    net = Network.from_edges([("a", "b", -0.2), ("b", "a", -0.2)], middle=5)
    np.testing.assert_allclose(reduce(net, [0, 0]).forecast(9, 2), net.forecast(9, 2).mean())


def test_groups_come_in_any_form_and_opinions_by_person_or_group():
    net = Network.from_edges([("a", "b"), ("b", "c")], undirected=True, normalize=False)
    forms = [
        [0, 0, 1],
        {"c": 1, "a": 0, "b": 0},
        pd.Series([1, 0, 0], list("cba")),
        [{"a", "b"}, {"c"}],
    ]
    for groups in forms:
        small = reduce(net, groups)
        assert small.align({"a": 0, "b": 1, "c": 1}).tolist() == pytest.approx([0.5, 1])
        assert small.align([np.nan, 0.2, 1]).tolist() == pytest.approx([0.2, 1])
        assert small.align({1: 0.3, 0: 0.4}).tolist() == [0.4, 0.3]
    for groups in ({"a": 0}, [0, 1], [0, None, 1], [{"a", "b"}, {"b", "c"}], 2):
        with pytest.raises(NetswayError):
            reduce(net, groups)


@pytest.mark.parametrize("count", [1, 3])
def test_an_inferred_network_keeps_its_uncertainty(count):
    small = reduce(with_uncertainty(random_network(12, 0, leaders=0)), np.arange(12) % count)
    edges = small.edges()
    assert len(edges) == count * (count - 1)
    assert (edges.low < edges.high).all()
    assert influence(small).influence.sum() == pytest.approx(1)


def test_a_reduced_network_takes_peoples_history_on_several_topics():
    small, rng = reduce(linear_case(6), [0, 0, 1, 1, 2, 2]), np.random.default_rng(0)
    topics = {"tax": rng.random((3, 6)), "buses": rng.random((3, 6))}
    best = plan(small, Observations(topics), goal=1, cap=0.2, contacts=1, horizon=2)
    latest = pd.DataFrame({topic: answers[-1] for topic, answers in topics.items()})
    assert best.cost == pytest.approx(evaluate(small, latest, best.spend, goal=1, horizon=2))
