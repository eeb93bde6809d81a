import networkx as nx
import numpy as np
import pandas as pd
import pytest

from netsway import NetswayError, Network
from netsway.simulation.cases import ising_case, linear_case, voter_case
from tests.model.naive import random_network, with_uncertainty

TIES = pd.DataFrame(
    {"source": ["Ana", "Ana", "Bo"], "target": ["Bo", "Cy", "Cy"], "weight": [1, 1, 3]}
)


def test_a_source_influences_its_target_in_every_form():
    forms = [
        Network.from_edges([("a", "b")]),
        Network.from_edges({"From": ["b"], "To": ["a"]}, source="from", target="to", reverse=True),
        Network.from_networkx(nx.DiGraph([("a", "b")])),
        Network.from_scipy([[0, 1], [0, 0]], agents=["a", "b"]),
        Network.from_scipy(pd.DataFrame([[1, 0], [0, 0]], ["a", "b"], ["b", "a"])),
    ]
    for net in forms:
        assert net.forecast({"a": 1, "b": 0}, 1).tolist() == pytest.approx([1, 1 - np.exp(-1)])
        assert net.edges().to_numpy().tolist() == [["a", "b", 1, 1, 1, 1]]
        assert net.to_scipy()[0, 1] == 1
        assert list(net.to_networkx().edges) == [("a", "b")]


def test_labels_keep_their_type_and_isolated_agents_stay(tmp_path):
    net = Network.from_edges([(10, 2)], agents=[2, 10, "7", "<b>\x07"])
    assert list(Network.from_networkx(net.to_networkx()).agents) == [2, 10, "7", "<b>\x07"]
    assert list(Network.from_edges([(10, 2)]).agents) == [2, 10]
    assert list(Network.from_edges([("10", "2")]).agents) == ["2", "10"]
    assert Network.from_edges([], agents=3).edges().empty
    assert (0, 1) in Network.from_networkx(nx.grid_2d_graph(2, 2)).forecast(0.5, 1).index
    net.to_graphml(tmp_path / "net.graphml")
    graph = nx.read_graphml(tmp_path / "net.graphml")
    assert (len(graph), list(graph.edges)) == (4, [("10", "2")])


@pytest.mark.parametrize("case", [voter_case, linear_case, ising_case])
def test_a_trip_through_networkx_keeps_the_model(case):
    net, x = case(12, 0), np.linspace(0, 1, 12)
    back = Network.from_networkx(net.to_networkx())
    np.testing.assert_allclose(back.forecast(x, 3), net.forecast(x, 3))
    np.testing.assert_allclose(back.noise, net.noise)


def test_voters_count_their_self_tie_and_their_noise():
    net = Network.from_edges([("a", "b", 3), ("b", "b", 1)], dynamics="voter", noise=0.1)
    assert net.forecast([1, 0]).tolist() == pytest.approx([0.9, 0.8 * 0.75 + 0.1])
    assert len(net.edges()) == 1


def test_an_undirected_tie_listed_both_ways_counts_once():
    net = Network.from_edges([(0, 1), (1, 0), (1, 2)], undirected=True, normalize=True, scale=2)
    assert net.to_scipy().toarray().tolist() == [[0, 1, 0], [2, 0, 2], [0, 1, 0]]


def test_an_exported_table_is_recognised_after_a_trip_through_csv(tmp_path):
    net = Network.from_edges(TIES)
    net.require_whole()
    assert list(net.edges()) == ["source", "target", "weight", "low", "high", "probability"]
    net.edges().to_csv(tmp_path / "edges.csv", index=False)
    back = Network.from_edges(tmp_path / "edges.csv")
    pd.testing.assert_frame_equal(back.edges(), net.edges())
    with pytest.raises(NetswayError, match="saved network"):
        back.require_whole()


def test_forecast_matches_by_name_and_fills_unknown_opinions():
    net = Network.from_edges(TIES, unit="day", period=7)
    expected = net.forecast([1, 0.5, 0], 14)
    for opinions in (pd.Series({"Cy": 0, "Ana": 1}), [1, np.nan, 0]):
        pd.testing.assert_series_equal(net.forecast(opinions, "2 weeks"), expected)


def test_each_topic_is_pulled_to_its_own_views():
    net = Network.from_edges(TIES, anchor=1)
    net = net.replace(
        topics=pd.Index(["tax", "rail"]), topic_views=np.array([[0.0] * 3, [1.0] * 3])
    )
    later = net.forecast(pd.DataFrame(0.5, net.agents, ["rail", "tax"]), np.inf)
    assert later.mean().to_dict() == pytest.approx({"rail": 1, "tax": 0})


def test_an_inferred_network_lists_likely_ties_and_draws_the_rest():
    net = with_uncertainty(random_network(10, 0, anchors=True))
    weighed = net.edges(min_probability=0)
    assert len(net.edges()) == net.to_scipy().nnz == len(weighed) - 1
    doubtful = weighed[weighed.probability < 1].iloc[0]
    assert list(net.unresolved) == [doubtful.target]
    drawn = np.array([draw.ties.toarray() for draw in net.draws(300)])
    np.testing.assert_allclose(drawn.mean(axis=0), net.ties.toarray(), atol=0.06)
    assert len(np.unique(drawn, axis=0)) == 300
    assert (net.draws(40)[-1].ties.toarray() == drawn[39]).all()
    anchors = net.terms().query("term == 'anchor'")
    assert len(anchors) == 6
    assert ((anchors.low < anchors.value) & (anchors.value < anchors.high)).all()


def test_draws_of_step_dynamics_never_give_away_more_than_one_opinion():
    net = with_uncertainty(Network.from_edges(TIES, dynamics="degroot", normalize=True))
    assert min(draw.self_weight.min() for draw in net.draws(64)) > -1e-12


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Network.from_edges(TIES.assign(weight=np.inf)), "finite"),
        (lambda: Network.from_edges(TIES.assign(weight="high")), "no number"),
        (lambda: Network.from_edges(TIES.assign(source=None)), "has no source"),
        (lambda: Network.from_edges(TIES[["source"]]), "no column target"),
        (lambda: Network.from_edges(TIES[:0]), "no agents"),
        (lambda: Network.from_edges(7), "as a table"),
        (lambda: Network.from_edges(TIES, agents=["Ana", "Bo"]), "Cy"),
        (lambda: Network.from_edges(TIES, agents=["Ana", "Ana"]), "twice"),
        (lambda: Network.from_edges(TIES, dynamics="degroot"), "Cy listens with sum to 4"),
        (lambda: Network.from_edges(TIES, dynamics="ising"), "Choose one of"),
        (lambda: Network.from_edges(TIES, dynamics="voter", noise=0.6), "0 to 0.5"),
        (lambda: Network.from_edges(TIES, dynamics="logistic", anchor=1), "not an option"),
        (lambda: Network.from_edges(TIES, anchor=-1), "0 or more"),
        (lambda: Network.from_edges(TIES, period=0), "above 0"),
        (lambda: Network.from_scipy(np.ones((2, 3))), "shape"),
        (lambda: Network.from_networkx(TIES), "networkx graph"),
        (lambda: Network.from_edges(TIES).forecast({"Di": 1}, 1), "Di"),
        (lambda: Network.from_edges(TIES).forecast([np.nan] * 3, 1), "no known value"),
        (lambda: Network.from_edges(TIES).forecast([0, 0, np.inf], 1), "infinite"),
        (lambda: Network.from_edges(TIES).forecast([0, 0, 1], -1), "horizon"),
        (lambda: Network.from_edges(TIES, dynamics="voter").forecast([0, 0, 2], 1), "yes or no"),
        (lambda: Network.from_edges(TIES).edges(2), "from 0 to 1"),
        (lambda: Network.from_edges(TIES).draws(0), "whole number"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(NetswayError, match=cause):
        call()
