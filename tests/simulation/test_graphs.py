import networkx as nx
import numpy as np
import pytest

from netsway.model.linalg.longrun import closed_groups
from netsway.simulation.cases import control_case, voter_case
from netsway.simulation.graphs import (
    barabasi_albert,
    bollobas_riordan,
    one_way_random,
    planted_groups,
    pruned_barabasi_albert,
)


@pytest.mark.parametrize("links", [1, 2, 5])
def test_barabasi_albert_has_the_degrees_of_the_networkx_generator(links):
    graphs = [barabasi_albert(30, links, seed) for seed in range(300)]
    assert {graph.nnz for graph in graphs} == {2 * links * (30 - links)}
    ours = [np.sort(graph.sum(axis=0)) for graph in graphs]
    theirs = [
        sorted(dict(nx.barabasi_albert_graph(30, links, s).degree).values()) for s in range(300)
    ]
    np.testing.assert_allclose(np.mean(ours, axis=0), np.mean(theirs, axis=0), rtol=0.06, atol=0.1)


def test_bollobas_riordan_has_its_limiting_degrees():
    """The share of degree d tends to 2m(m + 1) / (d (d + 1) (d + 2))."""
    graph = bollobas_riordan(20_000, 2, 0)
    assert (graph != graph.T).nnz == graph.diagonal().sum() == 0
    shares = np.bincount(graph.sum(axis=0).astype(int))[2:5] / 20_000
    np.testing.assert_allclose(shares, [0.5, 0.2, 0.1], atol=0.01)


def pruned_by_the_text(rng):
    """Prune at random, until a Laplacian has exactly one eigenvalue of 0."""
    while True:
        graph = nx.to_numpy_array(nx.barabasi_albert_graph(15, 2, int(rng.integers(2**31))))
        graph.flat[rng.permutation(np.flatnonzero(graph))[: rng.integers(27)]] = 0
        if np.linalg.matrix_rank(np.diag(graph.sum(axis=0)) - graph) == 14:
            return graph


def test_pruning_is_the_papers_and_leaves_a_leader_more_often_than_sparing_a_tree():
    def leaders_and_arcs(graphs):
        return np.mean([(graph.sum(axis=0).min() == 0, graph.sum()) for graph in graphs], axis=0)

    rng, draws = np.random.default_rng(0), range(600)
    ours = leaders_and_arcs(pruned_barabasi_albert(15, 2, rng) for _ in draws)
    theirs = leaders_and_arcs(pruned_by_the_text(rng) for _ in draws)
    spared = leaders_and_arcs(pruned_barabasi_albert(15, 2, rng, keep_tree=True) for _ in draws)
    assert (np.abs(ours - theirs) < [0.075, 1.3]).all()  # Three standard errors.
    assert (ours[0], spared[0]) == pytest.approx((0.26, 0.09), abs=0.05)


def test_large_graphs_still_lose_a_quarter_of_their_arcs_on_average():
    networks = [control_case(1000, seed) for seed in range(30)]
    assert np.mean([net.ties.nnz for net in networks]) / 3992 == pytest.approx(0.75, abs=0.08)
    assert {len(closed_groups(net)) for net in networks} == {1}


@pytest.mark.parametrize("keep_tree", [False, True])
def test_control_graphs_lose_up_to_half_their_arcs_and_reach_one_consensus(keep_tree):
    networks = [control_case(15, seed, seed % 2, keep_tree=keep_tree) for seed in range(200)]
    arcs = [net.ties.nnz for net in networks]
    assert (min(arcs), max(arcs)) == (26, 52)
    for net in networks:
        assert len(closed_groups(net)) == 1
        assert set(net.ties.sum(axis=1).round(9)) <= {0, 1}


def test_voters_weigh_themselves_like_a_neighbour():
    net = voter_case(30, 0)
    np.testing.assert_allclose(net.self_weight, 0.98 / (1 + np.diff(net.ties.indptr)))


def test_planted_groups_have_the_links_asked_for():
    graph, group = planted_groups(2002, 4, inside=6, outside=1, seed=0)
    one, other = graph.nonzero()
    inside = group[one] == group[other]
    assert (inside.sum() / 2002, (~inside).sum() / 2002) == pytest.approx((6, 1), rel=0.03)
    assert np.bincount(group).tolist() == [501, 501, 500, 500]


def test_one_way_graphs_have_no_hubs_and_no_returned_ties():
    graph = one_way_random(1000, sources=3, spread=100, seed=0)
    assert (graph.nnz, graph.multiply(graph.T).nnz) == (3000, 0)
    assert np.diff(graph.indptr).max() < 14
    assert np.median(graph.data) == pytest.approx(0.1, rel=0.15)
