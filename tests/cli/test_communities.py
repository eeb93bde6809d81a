import networkx as nx
import pandas as pd
import pytest

import netsway as ns
from tests.cli.running import netsway

GRAPH = nx.barbell_graph(5, 0)


@pytest.fixture
def edges(tmp_path):
    nx.to_pandas_edgelist(GRAPH).to_csv(tmp_path / "edges.csv", index=False)
    return tmp_path / "edges.csv"


def test_communities_of_an_edge_list_are_compared_with_known_groups(edges, tmp_path):
    people = {"id": range(10), "name": list("abcdefghij"), "party": list("xxxxyyyyyy")}
    pd.DataFrame(people).to_csv(tmp_path / "nodes.csv", index=False)
    flags = ["--undirected", "--nodes", tmp_path / "nodes.csv", "--compare", "party"]
    found = netsway("communities", edges, *flags, "--format", "json").json
    assert found["agreement"] == 0.9
    assert found["modularity"] == pytest.approx(20 / 21 - 0.5)
    assert {group["leaders"][0] for group in found["communities"]} == {"e", "f"}
    assert "agree with party on 90.0%" in netsway("communities", edges, *flags).out


def test_the_count_is_met(edges):
    table = netsway("communities", edges, "--count", 3, "--format", "csv").table
    assert sorted(table["agent"]) == list(range(10)) and table["community"].nunique() == 3


def test_seeds_come_from_observations(tmp_path):
    data = ns.simulate(ns.Network.from_networkx(GRAPH, dynamics="voter", noise=0.05), 500)
    data.to_frame().to_csv(tmp_path / "votes.csv", index=False)
    flags = ["--split", "seeds", "--count", 2, "--no-check", "--format", "csv"]
    table = netsway("communities", tmp_path / "votes.csv", *flags).table
    assert list(table.sort_values("agent")["community"]) == list(ns.seed_communities(data, 2))


@pytest.mark.parametrize(
    "flags",
    [["--split", "seeds"], ["--split", "seeds", "--count", 2], ["--count", 11], ["--compare", "x"]],
)
def test_bad_flags_exit_with_a_message(edges, flags):
    ran = netsway("communities", edges, *flags)
    assert ran.status == 2 and "Error" in ran.err
