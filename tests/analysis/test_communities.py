import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import netsway as ns
from netsway.analysis.communities import agreement
from netsway.simulation.cases import voter_case


def as_sets(labels):
    return [set(members) for members in labels.groupby(labels).groups.values()]


@pytest.mark.parametrize("seed", range(4))
def test_modularity_matches_networkx_and_keeps_up_with_louvain(seed):
    graph = nx.planted_partition_graph(4, 30, 0.2, 0.01, seed=seed)
    net = ns.Network.from_networkx(graph)
    labels = ns.communities(net)
    found = ns.modularity(net, labels)
    assert found == pytest.approx(nx.community.modularity(graph, as_sets(labels)))
    louvain = nx.community.louvain_communities(graph, seed=0)
    assert found >= nx.community.modularity(graph, louvain) - 1e-9
    assert agreement(labels, pd.Series(np.arange(120) // 30)) > 0.95


@pytest.mark.parametrize("count", [None, 3])
def test_repeating_reordering_and_rescaling_change_nothing(count):
    net = voter_case(300)
    order = np.random.default_rng(0).permutation(300)
    other = ns.Network(agents=net.agents[order], ties=net.ties[order][:, order] * 1024)
    labels = ns.communities(net, count)
    assert labels.equals(ns.communities(net, count))
    assert labels.to_dict() == ns.communities(other, count).to_dict()


def test_every_count_is_met_and_isolated_agents_are_kept():
    graph = nx.disjoint_union_all([nx.complete_graph(5), nx.path_graph(4), nx.empty_graph(2)])
    net = ns.Network.from_networkx(graph)
    assert as_sets(ns.communities(net)) == [{0, 1, 2, 3, 4}, {5, 6, 7, 8}, {10}, {9}]
    for count in range(1, 12):
        assert sorted(set(ns.communities(net, count))) == list(range(count))
    strangers = ns.Network.from_networkx(nx.empty_graph(3))
    assert [ns.communities(strangers, k).nunique() for k in (None, 1, 2, 3)] == [3, 1, 2, 3]
    assert ns.describe_communities(strangers).modularity == 0


def test_many_separate_couples_are_shared_out_whole():
    couples = ns.Network.from_networkx(nx.Graph((k, k + 1) for k in range(0, 1000, 2)))
    labels = ns.communities(couples, 4).sort_index().to_numpy()
    assert len(set(labels)) == 4 and np.array_equal(labels[::2], labels[1::2])
    assert ns.modularity(couples, labels) > 0.7


def test_two_communities_match_exhaustive_search():
    net = voter_case(11, seed=3)
    graph = (net.ties + net.ties.T).toarray()
    excess = graph - np.outer(graph.sum(axis=1), graph.sum(axis=1)) / graph.sum()
    sides = 2 * (np.arange(1024)[:, None] >> np.arange(11) & 1) - 1
    best = ((sides @ excess) * sides).sum(axis=1).max() / (2 * graph.sum())
    assert ns.modularity(net, ns.communities(net, 2)) == pytest.approx(best)


def test_hubs_are_the_seeds_and_the_leaders():
    graph = nx.disjoint_union(nx.star_graph(9), nx.star_graph(6))
    graph.add_edges_from([(1, 11), *((k, k) for k in graph)])
    net = ns.Network.from_networkx(graph, dynamics="voter", noise=0.01)
    labels = ns.seed_communities(ns.simulate(net, 2, runs=20_000), 2)
    assert as_sets(labels) == [set(range(10)), set(range(10, 17))]
    table = ns.describe_communities(net, labels, leaders=1).table
    assert list(table["leaders"]) == [(0,), (10,)] and list(table["size"]) == [10, 7]
    assert table["influence"].sum() == pytest.approx(1)


@pytest.mark.compiled_only
def test_congress_splits_by_party(outside_data):
    net = ns.Network.from_edges(pd.read_csv(outside_data / "congress" / "edges.csv"))
    members = pd.read_csv(outside_data / "congress" / "nodes.csv", index_col="id")
    labels = ns.communities(net, 2)
    assert agreement(labels, members["party"][members["chamber"] == "rep"]) > 0.95
    # Senators of both parties form one group, and cutting it would lower the modularity.
    assert ns.modularity(net, labels) > ns.modularity(net, members["party"] == "Republican")


def test_bad_counts_and_labels_are_refused():
    net = voter_case(6)
    for count in (0, 7, 2.5, "two"):
        with pytest.raises(ns.NetswayError, match="count"):
            ns.communities(net, count)
    for labels in ([0, 1], {0: 1}, [0, 0, 0, 1, 1, None]):
        with pytest.raises(ns.NetswayError, match="labels"):
            ns.modularity(net, labels)


@pytest.mark.compiled_only
@pytest.mark.parametrize("count", [None, 2])
def test_unweighted_networks_with_hubs_end_and_keep_up_with_louvain(count):
    """Equal weights give many equal gains, between which a search could move for ever."""
    graph = nx.barabasi_albert_graph(5000, 3, seed=1)
    net = ns.Network.from_networkx(graph)
    least = 0.24 if count else 0.3886  # networkx's Louvain gets 0.3885, from seed 0.
    assert ns.modularity(net, ns.communities(net, count)) > least
    star = ns.Network.from_networkx(nx.star_graph(20_000))
    assert ns.communities(star, count).nunique() == (count or 1)


def signed(graph, camps, rng, flipped=0.0):
    """Return a network whose ties are negative between camps, but for a share with wrong signs."""
    upper = np.triu(nx.to_numpy_array(graph, range(len(camps))))
    upper *= rng.uniform(0.2, 1, upper.shape) * np.where(camps[:, None] == camps, 1, -1)
    upper *= np.where(rng.random(upper.shape) < flipped, -1, 1)
    return ns.Network(agents=pd.RangeIndex(len(camps)), ties=csr_array(upper + upper.T))


@pytest.mark.parametrize("seed", range(5))
def test_opposed_camps_come_apart_though_only_the_signs_show_them(seed):
    rng = np.random.default_rng(seed)
    camps = rng.integers(2, size=60)
    net = signed(nx.barabasi_albert_graph(60, 2, seed=seed), camps, rng)
    assert agreement(ns.communities(net, 2), pd.Series(camps)) == 1
    assert agreement(ns.communities(net), pd.Series(camps)) == 1


@pytest.mark.compiled_only
@pytest.mark.parametrize("count", [None, 3])
def test_three_camps_are_found_though_a_tenth_of_the_signs_are_wrong(count):
    rng = np.random.default_rng(0)
    camps = rng.integers(3, size=150)
    net = signed(nx.gnp_random_graph(150, 0.12, seed=0), camps, rng, flipped=0.1)
    assert agreement(ns.communities(net, count), pd.Series(camps)) > 0.95


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("camps", [np.arange(11) % 2, np.arange(11)])
def test_signed_modularity_matches_its_formula_and_exhaustive_search(seed, camps):
    """With eleven camps and no wrong signs, every tie is negative."""
    flipped = 0.3 * (camps.max() == 1)
    net = signed(nx.gnp_random_graph(11, 0.6, seed), camps, np.random.default_rng(seed), flipped)
    excess = ties = net.ties.toarray()
    for sign in (1, -1):
        strength = (sign * ties).clip(0).sum(axis=1)
        excess = excess - sign * np.outer(strength, strength) / max(strength.sum(), 1e-9)
    sides = np.arange(1, 1024)[:, None] >> np.arange(11) & 1
    scores = ((sides[:, :, None] == sides[:, None]) * excess).sum(axis=(1, 2)) / abs(ties).sum()
    assert ns.modularity(net, sides[300]) == pytest.approx(scores[300])
    assert ns.modularity(net, ns.communities(net, 2)) == pytest.approx(scores.max())


def test_whoever_is_left_out_leads_no_community():
    net = ns.Network.from_edges([("a", "b", 1), ("b", "a", 1), ("b", "c", 1)])
    net = net.replace(left_out={"a": "has left", "c": "has left"})
    assert ns.describe_communities(net, [0, 0, 1]).table["leaders"].tolist() == [("b",), ()]
