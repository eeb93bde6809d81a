import gzip
import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.io import mmwrite

from netsway import NetswayError, Network, influence, read
from netsway.data.read import read_any
from netsway.data.rosters import roster_table
from netsway.data.ties import read_ties
from tests.cli.running import netsway


def network(seed):
    """Return a weighted graph in which everyone has one to three sources."""
    rng = np.random.default_rng(seed)
    size = rng.integers(8, 20)
    names = [f"P{chr(97 + k)}" for k in range(size)] if seed % 2 else list(range(1, size + 1))
    graph = nx.DiGraph()
    graph.add_nodes_from(names)
    for k, name in enumerate(names):
        for source in rng.permutation(np.delete(np.arange(size), k))[: 1 + k % 3]:
            graph.add_edge(names[source], name, weight=float(rng.integers(1, 20) / 4))
    return graph


def listed(*columns, **settings):
    def write(graph, path):
        table = nx.to_pandas_edgelist(graph).iloc[:, : len(columns)]
        table.set_axis(columns, axis=1).to_csv(path, **{"index": False} | settings)

    return write


def commented(top):
    def write(graph, path):
        path.write_text(top + "".join(f"{one}\t{other}\n" for one, other in graph.edges))

    return write


def adjacency(respell=lambda table: table, **settings):
    return lambda graph, path: respell(nx.to_pandas_adjacency(graph)).to_csv(path, **settings)


def nominated(nobody, stem="friend"):
    def write(graph, path):
        rows = [[name, *graph.pred[name], nobody, nobody][:4] for name in graph]
        columns = ["id", *(f"{stem}{k}" for k in (1, 2, 3))]
        pd.DataFrame(rows, columns=columns).assign(age=15).to_csv(path, index=False)

    return write


def pajek_lists(graph, path):
    place = {name: k for k, name in enumerate(graph, 1)}
    lines = [
        f"*Vertices {len(graph)}",
        *(f'{k} "{name}"' for name, k in place.items()),
        "*Arcslist",
    ]
    lines += [" ".join(str(place[end]) for end in (name, *graph[name])) for name in graph]
    path.write_text("\n".join([*lines, "*Edges", ""]))


def by_label(write, attribute):
    def save(graph, path):
        graph = nx.relabel_nodes(graph, str)
        write(nx.convert_node_labels_to_integers(graph, label_attribute=attribute), path)

    return save


def gml_values(graph, path):
    nx.write_gml(graph, path)
    path.write_text('Creator "igraph"\n' + path.read_text().replace("weight", "value"))


def zipped_graphml(graph, path):
    path.write_bytes(gzip.compress("\n".join(nx.generate_graphml(graph)).encode()))


def node_link(graph, path):
    links = [{"source": a, "target": b, "value": w} for a, b, w in graph.edges(data="weight")]
    path.write_text(json.dumps({"nodes": [{"id": name} for name in graph], "links": links}))


WEIGHTED = {
    "plain": listed("source", "target", "weight"),
    "igraph": listed("from", "to", "weight", index=True),
    "value": listed("Source", "Target", "value", sep=";", decimal=","),
    "calls": listed("src_id", "dst_id", "calls"),
    "first and second": listed("Node1", "Node2", "weight"),
    "no header": listed(0, 1, 2, header=False, sep=" "),
    "networkx": nx.write_edgelist,
    "matrix": adjacency(),
    "matrix in another order": adjacency(lambda table: table.iloc[::-1], sep="\t"),
    "matrix with blanks": adjacency(lambda t: t.mask(t == 0).rename_axis("from/to")),
    "matrix from R": adjacency(sep=" ", index_label=False, quoting=2),
    "matrix with no row names": adjacency(index=False),
    "graphml": nx.write_graphml,
    "graphml from igraph": by_label(nx.write_graphml, "name"),
    "gzipped graphml": zipped_graphml,
    "gexf": by_label(nx.write_gexf, "label"),
    "gml": gml_values,
    "pajek": lambda graph, path: nx.write_pajek(nx.relabel_nodes(graph, str), path),
    "json": node_link,
}
UNWEIGHTED = {
    "pairs": listed(0, 1, header=False),
    "snap": commented("# A club\n# Nodes: 9 Edges: 20\n# FromNodeId\tToNodeId\n"),
    "u and v": commented("# u\tv\n"),
    "count in a comment": commented("# Nodes:\t9\n"),
    "konect": commented("% asym unweighted\n% 20 9 9\n"),
    "matrix of ones": adjacency(lambda table: (table > 0).astype(int)),
    "nominations": nominated(""),
    "nominations from R": nominated("NA", "advice_"),
    "nominations with codes": nominated(-9),
    "nominations with zeros": nominated(0),
    "pajek lists": pajek_lists,
}


def as_dict(table):
    weights = table["weight"] if "weight" in table else [None] * len(table)
    return dict(zip(zip(table["source"], table["target"], strict=True), weights, strict=True))


@pytest.mark.parametrize("writer", [*WEIGHTED, *UNWEIGHTED])
def test_any_network_reads_back_the_same_and_never_as_opinions(writer, tmp_path):
    for seed in range(4):
        graph, path = network(seed), tmp_path / f"network{seed}"
        (WEIGHTED | UNWEIGHTED)[writer](graph, path)
        ties, expected = read_any(path), nx.get_edge_attributes(graph, "weight")
        assert as_dict(ties.table) == (expected if writer in WEIGHTED else dict.fromkeys(expected))
        assert ties.agents.tolist() == list(graph)
        assert as_dict(roster_table(path)) == dict.fromkeys(expected)
        with pytest.raises(NetswayError) as caught:
            read(path)
        assert caught.value.kind == "is-network"


def test_matrices_without_names(tmp_path):
    weights = nx.to_numpy_array(graph := network(0))
    np.savetxt(tmp_path / "a.txt", weights)
    mmwrite(tmp_path / "a.mtx", nx.to_scipy_sparse_array(graph))
    named = pd.DataFrame(weights, graph, [f"V{k}" for k in graph])
    named.to_csv(tmp_path / "a.csv")
    for source in (*tmp_path.iterdir(), nx.to_pandas_adjacency(graph)):
        assert as_dict(read_any(source).table) == nx.get_edge_attributes(graph, "weight")


def test_undirected_ties_go_both_ways_and_isolated_agents_stay(tmp_path):
    (path := tmp_path / "ties").write_text(
        "Source,Target,Type,Id\na,b,Undirected,0\nb,c,Directed,1\n"
    )
    assert set(as_dict(read_ties(path).table)) == {("a", "b"), ("b", "a"), ("b", "c")}
    path.write_text('*Vertices 4\n1 "a"\n2 "b"\n3 "c"\n4 "d"\n*Arcs\n2 3\n*Edges\n1 2\n')
    assert set(as_dict(read_ties(path).table)) == {("a", "b"), ("b", "a"), ("b", "c")}
    assert Network.from_edges(path).agents.tolist() == list("abcd")
    nx.write_graphml(nx.Graph({"a": ["b"], "z": []}), path)
    ties = read_ties(path)
    assert ties.undirected and len(ties.table) == 2 and ties.agents.tolist() == list("abz")
    path.write_text("# Undirected graph\n1 5\n5 7\n7 9\n")
    assert len(read_ties(path).table) == 6
    path.write_text(",a,b,c\na,x,,\nb,2,x,\nc,0,3,x\n")
    assert as_dict(read_ties(path).table)["b", "c"] == 3


@pytest.mark.parametrize(
    ("rows", "agents"),
    [("1,2 NA,3", [1, 2]), ("Ana,Bo NA,Cy", ["Ana", "Bo"]), ("NA,ZA ZA,BW", ["BW", "NA", "ZA"])],
)
def test_na_is_nobody_unless_it_is_a_name(rows, agents, tmp_path):
    (path := tmp_path / "ties.csv").write_text("source,target\n" + rows.replace(" ", "\n"))
    assert read_ties(path).agents.tolist() == agents


def test_what_describes_people_or_waves_is_no_weight():
    table = nx.to_pandas_edgelist(network(0))[["source", "target"]]
    both = pd.concat([table.assign(site=1, wave=1), (table + 100).assign(site=2, wave=2)])
    ties = read_ties(both)
    assert "weight" not in ties.table and "where={'wave': '2'}" in ties.notes[0]
    assert read_ties(both, where={"wave": 1}).agents.max() < 100


@pytest.mark.parametrize(
    ("write", "way_out"),
    [
        (listed("adviser", "seeker"), {"source": "adviser", "target": "seeker"}),
        (nominated("", "q"), {"source": "q"}),
        (adjacency(lambda table: table + np.diag(np.arange(len(table)))), {"layout": "matrix"}),
    ],
)
def test_a_doubt_names_the_keyword_that_settles_it(write, way_out, tmp_path):
    write(graph := network(0), path := tmp_path / "ties.csv")
    with pytest.raises(NetswayError, match=f"{min(way_out)}="):
        read_any(path)
    assert {(a, b) for a, b in as_dict(read_any(path, **way_out).table) if a != b} == set(
        graph.edges
    )


def test_every_repeated_source_counts(tmp_path):
    nominated("")(graph := network(0), path := tmp_path / "class.csv")
    slots = [word for k in (1, 2, 3) for word in ("--source", f"friend{k}")]
    assert f"and {len(graph.edges)} ties" in netsway("rank", path, "--target", "id", *slots).out
    turned = read_ties(path, source="id", target=["friend1", "friend2", "friend3"])
    assert set(as_dict(turned.table)) == set(graph.reverse().edges)


@pytest.mark.parametrize("suffix", ["csv", "json", "graphml"])
def test_netsway_reads_what_it_writes(suffix, tmp_path):
    nx.write_graphml(network(1), given := tmp_path / "given.graphml")
    data, ties = tmp_path / f"data.{suffix.replace('graphml', 'csv')}", tmp_path / f"ties.{suffix}"
    netsway("simulate", given, "--normalize", "--noise", 0.1, "--steps", 200, "-o", data)
    found = netsway("infer", data, "--no-check", "--format", "csv").table
    netsway("infer", data, "--no-check", "-o", ties)
    assert len(found) > 10
    assert as_dict(Network.from_edges(ties).edges()) == pytest.approx(as_dict(found))
    assert "holds only the ties" in netsway("rank", ties).out


def test_a_log_of_contacts_without_column_names_is_a_network(tmp_path):
    rows = [f"{a} {b} {1_700_000_000 + k}" for k, (a, b) in enumerate([*network(0).edges] * 6)]
    (path := tmp_path / "mail.txt").write_text("\n".join(rows))
    assert list(read_any(path).table) == ["source", "target", "time"]


def test_a_matrix_may_have_an_agent_called_t(tmp_path):
    graph = nx.relabel_nodes(nx.path_graph(26, nx.DiGraph), lambda k: chr(97 + k))
    adjacency()(graph, path := tmp_path / "matrix.csv")
    assert set(as_dict(read_any(path).table)) == set(graph.edges)


def test_flags_of_a_given_network_reach_it(tmp_path):
    (path := tmp_path / "ties.csv").write_text(
        "source,target,lag\na,c,2\nb,c,1\nc,a,1\na,b,3\nc,b,1\n"
    )
    net = Network.from_edges(path, delay="lag", dynamics="degroot")
    assert sorted(net.edges()["delay"]) == [1, 1, 1, 2, 3] and net.unweighted
    for flags, keywords in (
        (["--no-normalize"], {"normalize": False, "ignore": "lag"}),
        (["--dynamics", "degroot", "--delay", "lag"], {"delay": "lag", "dynamics": "degroot"}),
    ):
        flags += ["--ignore", "lag"] * ("ignore" in keywords)
        ranked = netsway("rank", path, *flags, "--horizon", 3, "--format", "csv").table
        expected = influence(Network.from_edges(path, **keywords), 3)["influence"]
        assert ranked.set_index("agent")["influence"].to_dict() == pytest.approx(expected.to_dict())


def pairs_in(path, **keywords):
    table = read_ties(path, **keywords).table
    return set(zip(table["source"], table["target"], strict=True))


@pytest.mark.parametrize("nobody", [99, -9, 999])
def test_nominations_that_are_mostly_codes_are_no_opinions(nobody, tmp_path):
    rows = [[k, k % 12 + 1, nobody, nobody] for k in range(1, 13)]
    pd.DataFrame(rows, columns=["id", "friend1", "friend2", "friend3"]).to_csv(tmp_path / "a")
    assert pairs_in(tmp_path / "a") == {(row[1], row[0]) for row in rows}


@pytest.mark.parametrize(("seed", "mark"), [(0, ";"), (1, ", ")])
def test_one_cell_may_name_several_people(seed, mark, tmp_path):
    graph, path = network(seed), tmp_path / "a.csv"
    friends = [mark.join(map(str, graph.pred[name])) for name in graph]
    pd.DataFrame({"who": list(graph), "friends": friends}).to_csv(path, index=False)
    assert pairs_in(path, source="friends", target="who") == set(graph.edges)
    assert pairs_in(path, source="who", target="friends") == set(graph.reverse().edges)


def test_a_name_with_a_comma_is_one_name():
    ties = pd.DataFrame({"source": ["Li, Bo", "Li"], "target": ["Bo", "Li, Bo"]})
    assert pairs_in(ties, source="source", target="target") == {("Li, Bo", "Bo"), ("Li", "Li, Bo")}


def test_a_bare_matrix_of_zeros_and_ones(tmp_path):
    graph = network(0)
    np.savetxt(tmp_path / "a.dat", nx.to_numpy_array(graph, weight=None), fmt="%d")
    assert pairs_in(tmp_path / "a.dat") == set(graph.edges)


@pytest.mark.parametrize("write", [listed("a", "b", "weight"), commented("# SrcNId\tDstNId\n")])
def test_ends_under_other_names(write, tmp_path):
    write(network(0), tmp_path / "a")
    assert pairs_in(tmp_path / "a") == set(network(0).edges)


def test_unix_times_are_no_weights():
    ties = nx.to_pandas_edgelist(network(0))[["source", "target"]]
    assert "weight" not in read_ties(ties.assign(sent=1_700_000_000 + ties.index)).table
