import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from netsway import NetswayError, Network, evaluate, influence
from netsway.model.findings import COEFFICIENT_COLUMNS, Verdict
from netsway.model.flow import Flow
from netsway.model.holding import as_private_views
from netsway.model.parameters import Drivers
from netsway.model.restriction import restricted
from netsway.model.vocabulary import Vocabulary
from netsway.simulation.cases import ising_case, linear_case, town_case, voter_case
from tests.model.naive import random_network, with_parts, with_uncertainty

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


def test_graphml_holds_what_the_networkx_graph_does(tmp_path):
    names = ['a "b" & <c>', "%s {0}\n", "é's"]
    ties = [(*names[:2], 0.1), (*names[1:], 1 / 3)]
    cascade = Network.from_edges(ties, dynamics="adoption", base=0.01, latency=2, unit="day")
    town = town_case(12, 0, answer_noise=0.2, delays=2, camps=True, news=True)
    for net in (cascade, town, Network.from_edges([], agents=2)):
        net.to_graphml(tmp_path / "net.graphml")
        read = nx.read_graphml(tmp_path / "net.graphml")
        del read.graph["node_default"], read.graph["edge_default"]
        assert nx.utils.graphs_equal(read, nx.relabel_nodes(net.to_networkx(), str))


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


def test_negative_and_delayed_ties_survive_every_export():
    net, x = town_case(12, 0, delays=3, camps=True, answer_noise=0.2), np.arange(12.0)
    edges = net.edges()
    assert edges.weight.min() < 0 and set(edges.delay) == {0, 1, 2, 3}
    assert "delay" not in town_case(12, 0).edges()
    np.testing.assert_allclose(net.to_scipy().T.toarray(), net.ties.toarray())
    terms = {"anchor": net.anchor, "view": net.view, "middle": 5, "agents": 12}
    graph = Network.from_networkx(net.to_networkx())
    for back in (Network.from_edges(edges, dynamics="degroot", **terms), graph):
        pd.testing.assert_frame_equal(back.edges(), edges)
        np.testing.assert_allclose(back.forecast(x, 6), net.forecast(x, 6))
    np.testing.assert_allclose(graph.answers.noise, 0.2)


def test_negative_ties_are_normalized_by_size_and_say_where_they_mirror():
    ties = [("a", "b", -3), ("b", "a", 1), ("c", "b", 1)]
    net = Network.from_edges(ties, undirected=True, normalize=True)
    assert net.ties.toarray().tolist() == [[0, -1, 0], [-0.75, 0, 0.25], [0, 1, 0]]
    assert [note.kind for note in net.notes] == ["no-middle"]


def test_draws_share_one_state_though_only_some_have_delays():
    ties = {"source": [0, 0], "target": [1, 2], "weight": 0.3, "delay": [2, 0]}
    net = with_uncertainty(Network.from_edges(ties, dynamics="degroot"))
    draws = net.draws(50)
    assert {draw.ties.nnz for draw in draws} == {1, 2}
    assert {draw.replace(anchor=0.1).width for draw in draws} == {net.width} == {9}
    assert net.edges(0).delay.tolist() == [2, 0] and "delay" not in net.edges()


def test_a_bare_list_is_scaled_and_judged_soon_unless_asked_otherwise():
    # Everyone names the hub, who names someone who names nobody.
    named = [("hub", k) for k in "abcde"] + [("hermit", "hub"), ("a", "b")]
    net = Network.from_edges(named)
    assert set(net.attention) == {0, 1}
    assert influence(net).index[0] == "hub" and influence(net, np.inf).index[0] == "hermit"
    assert influence(Network.from_edges(named[:5], undirected=True)).influence["hub"] > 0.3
    assert Network.from_networkx(nx.DiGraph(named)).default_horizon == net.default_horizon == 0.5
    for given in (Network.from_edges(named, normalize=False), Network.from_edges(TIES)):
        assert given.default_horizon is None and given.attention.max() > 1


def test_terms_list_every_fitted_coefficient():
    net = town_case(4, 0, news=True, answer_noise=0.3).replace(
        drivers=Drivers(("price",), [[1, 2, 3, 4]], [0], [[0, 1, 2, 3]], [[2, 3, 4, 5]]),
        coefficients=pd.DataFrame(
            [(None, "news persistence", 0.8, 0.7, 0.9)], columns=COEFFICIENT_COLUMNS
        ),
    )
    terms = net.terms().set_index("term")
    assert set(terms.index) == {
        "anchor",
        "view",
        "answer_noise",
        "driver price",
        "news",
        "news persistence",
    }
    assert terms.loc["driver price"].iloc[1].tolist() == [1, 2, 1, 3]
    assert terms.loc["news persistence", "low"] == 0.7


def test_a_verdict_is_worked_out_once_when_first_needed(tmp_path):
    calls = []

    def checked():
        calls.append(1)
        return Network.from_edges(TIES).replace(verdict=verdict)

    def verdict():
        calls.append(2)
        return Verdict("unclear", "Too few answers.")

    net = checked()
    copy = net.replace(anchor=0.1)
    assert repr(copy.draws(2)) and len(copy.edges()) and calls == [1]
    assert (copy.finding, net.verdict, net.influence_found) == (
        "unclear",
        "Too few answers.",
        False,
    )
    assert calls == [1, 2]
    assert pickle.loads(pickle.dumps(checked())).finding == "unclear"
    checked().save(tmp_path / "net.netsway")
    assert calls == [1, 2] * 3


@pytest.mark.parametrize("opinions", [None, np.linspace(0, 1, 9)])
def test_without_spillover_a_nudge_fades_as_before_and_reaches_nobody(opinions):
    net = with_parts(random_network(9, 0, "degroot", True, True, leaders=0), signs=True)
    alone = net.replace(uncertainty=with_uncertainty(net).uncertainty).without_spillover(opinions)
    moves = [Flow(one).linear(np.eye(9), 1) for one in (net, alone)]
    np.testing.assert_allclose(moves[1], np.diag(moves[0].diagonal()))
    x = net.forecast(0.5, np.inf) if opinions is None else opinions
    np.testing.assert_allclose(alone.forecast(x), net.forecast(x))
    assert alone.edges().empty and not any(draw.ties.nnz for draw in alone.draws())
    assert np.ptp([draw.anchor for draw in alone.draws()], axis=0).all()


@pytest.mark.parametrize("dynamics", ["consensus", "degroot", "voter", "logistic"])
def test_folding_a_constant_source_into_private_views_changes_no_forecast(dynamics):
    net = random_network(9, 0, dynamics, True, True, leaders=1)
    net = net.replace(field=20.0 * (np.arange(9) == 0))
    x = np.append(1, np.linspace(0, 1, 8))
    folded = as_private_views(net, np.arange(9) == 0, x)
    np.testing.assert_allclose(folded.forecast(x, 4), net.forecast(x, 4), atol=1e-7)
    assert 0 in set(net.edges().source) and 0 not in set(folded.edges().source)


def given(**parts):
    return Network(**{"agents": range(2), "ties": [[0, 0.5], [0.5, 0]]} | parts)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: given(dynamics="linear"), "Choose one of"),
        (lambda: given(ties=[[0, np.nan], [0, 0]]), "from 1 to 0 has weight nan"),
        (lambda: given(ties=np.ones((2, 3))), "shape"),
        (lambda: given(ties=np.ones((2, 4))), "number of steps"),
        (lambda: given(agents=["a", "a"]), "twice"),
        (lambda: given(dynamics="degroot", anchor=0.6), "sum to 1.1"),
        (lambda: given(dynamics="voter", anchor=0.1, view=2), "chance of a 1"),
        (lambda: given(openness=-1), "openness is -1"),
        (lambda: given(sizes=0), "above 0"),
        (lambda: given(period=-1), "above 0"),
        (lambda: given(left_out={"Di": "left"}), "Di"),
        (lambda: Network.from_edges(TIES.assign(delay=0.5)), "whole periods"),
        (lambda: Network.from_edges(TIES, news=1, persistence=1), "must fade"),
        (lambda: Network.from_edges(TIES, dynamics="voter", news=1), "not the votes"),
        (lambda: Network.from_edges(TIES, dynamics="voter", answer_noise=0.6), "0 to 0.5"),
        (lambda: Network.from_edges(TIES, levels=[1]), "two or more"),
        (lambda: Network.from_edges(TIES.assign(weight=np.inf)), "finite"),
        (lambda: Network.from_edges(TIES.assign(weight="high")), "not a number"),
        (lambda: Network.from_edges(TIES.assign(source=None)), "lacks one of its ends"),
        (lambda: Network.from_edges(TIES[["source"]]), "called source and target"),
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


def test_an_unknown_topic_is_answered_with_the_topics():
    net = Network.from_edges(TIES).replace(topics=pd.Index(["tax", "rent"]))
    with pytest.raises(NetswayError, match=r"no topic 'fares'\. Give one of tax, rent"):
        net.topic("fares")


def test_a_separate_part_forecasts_its_words_as_the_whole_does():
    ties = [("a", "b"), ("b", "a"), ("c", "d"), ("d", "c")]
    words, habit = pd.Index(["x", "y"]), np.array([0.9, 0.6])
    habits = Vocabulary(words, np.full(2, 0.5), np.array([0, 3]), np.array([0, 1]), habit)
    net = Network.from_edges(ties, dynamics="choice", noise=0.3).replace(vocabulary=habits)
    part = restricted(net, np.array([2, 3]))
    pd.testing.assert_frame_equal(part.forecast("x", 3), net.forecast("x", 3).loc[["c", "d"]])


def test_a_part_that_is_replaced_reaches_the_plans_of_an_inferred_network():
    given = random_network(9, 0, "degroot", True, True, leaders=0)
    net = with_uncertainty(given)
    assert not any(draw.anchor.any() for draw in net.replace(anchor=0).draws(4))
    costs = [
        evaluate(one.replace(ties=given.ties / 2), None, np.eye(9)[0], goal=1, horizon=3)
        for one in (net, given)
    ]
    assert costs[0] == pytest.approx(costs[1])


def test_given_ties_outrank_an_old_verdict_and_a_given_view_those_of_the_topics():
    net = with_uncertainty(Network.from_edges(TIES.assign(weight=0.2), dynamics="degroot"))
    for one in (net, net.replace(uncertainty=None)):
        assert one.replace(verdict=Verdict("absent", "")).replace(ties=net.ties).finding is None
    both = net.replace(topics=pd.Index(["tax", "buses"]), topic_views=np.full((2, 3), 0.3))
    assert both.replace(view=0.7).topic("tax").view == pytest.approx([0.7] * 3)


def test_renamed_agents_keep_their_fitted_coefficients():
    rows = [("Bo", "trend", 0.2, 0.1, 0.3), (None, "pull", 0.5, 0.4, 0.6)]
    fitted = pd.DataFrame(rows, columns=COEFFICIENT_COLUMNS)
    net = Network.from_edges(TIES).replace(coefficients=fitted)
    terms = net.replace(agents=net.agents.str.upper()).terms().set_index("term")["agent"]
    assert terms["trend"] == "BO" and pd.isna(terms["pull"])


def test_topics_are_planned_where_some_draws_lack_the_longest_delay():
    ties = TIES.assign(weight=0.2, delay=[0, 0, 2]).assign(target=["Bo", "Cy", "Ana"])
    net = with_uncertainty(Network.from_edges(ties, dynamics="degroot", anchor=0.1, view=0.3))
    both = net.replace(topics=pd.Index(["tax", "buses"]), topic_views=np.full((2, 3), 0.3))
    costs = [evaluate(one, None, np.eye(3)[1], goal=1, horizon=4) for one in (net, both)]
    assert costs[0] == pytest.approx(costs[1])
