"""Network files, which networkx reads. Each becomes a sheet of ties that carries its graph."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import networkx as nx
import pandas as pd

from netsway.data.cells.labels import clean_names
from netsway.data.formats.file import File
from netsway.data.limits import require_readable
from netsway.data.sheet import Sheet

_BYTES_PER_BYTE = 60  # A line of ten bytes becomes several dicts.
_BYTES_PER_XML_BYTE = 20  # Most of the bytes are markup.
# A node or a tie, in the graph and its relabelled copies. A short file may declare any number.
_BYTES_PER_PART = 2_000


def from_graph(file: File, kind: str) -> Sheet:
    """Read a file of one of the kinds in `_READERS`."""
    file.require_memory(_BYTES_PER_XML_BYTE if kind in ("graphml", "gexf") else _BYTES_PER_BYTE)
    with _damage_as_value_error():
        return _graph_sheet(_READERS[kind](file), file.origin)


def from_node_link(content: dict[str, object], file: File) -> Sheet:
    """Read the nodes and links that networkx and d3 write as JSON."""
    ties = content.get("links", content.get("edges"))
    whole = {"directed": True, "multigraph": True} | content | {"links": ties, "edges": ties}
    with _damage_as_value_error():
        return _graph_sheet(nx.node_link_graph(whole), file.origin)


@contextmanager
def _damage_as_value_error() -> Iterator[None]:
    try:
        yield
    except (nx.NetworkXException, AttributeError, StopIteration) as error:
        raise ValueError(error) from None


def _matrix_market(file: File) -> nx.Graph:
    from scipy.io import mminfo, mmread
    from scipy.sparse import coo_array

    rows, _, entries, *_ = mminfo(file.path)
    require_readable(_BYTES_PER_PART * (rows + entries), file.origin)
    matrix = coo_array(mmread(file.path))
    graph = nx.from_scipy_sparse_array(matrix, create_using=nx.DiGraph)
    return nx.convert_node_labels_to_integers(graph, first_label=1)


def _pajek(file: File) -> nx.Graph:
    # networkx takes all ties to be of the first section's kind, so each section goes alone.
    text = re.sub(r"(?m)^\s*(%.*)?\n", "", file.text()[0])
    vertices, *sections = re.split(r"(?im)^(?=\*(?:arcs|edges|matrix))", text)
    if bare := re.fullmatch(r"(?is).*\*vertices\s+(\d+)\s*", vertices):  # Numbers are their names.
        require_readable(_BYTES_PER_PART * int(bare[1]), file.origin)
        vertices += "".join(f"{k} {k}\n" for k in range(1, int(bare[1]) + 1))
    graph = nx.MultiDiGraph(nx.parse_pajek(vertices.strip()))
    for section in sections:
        title, *lines = section.strip().splitlines()
        if "list" in title.lower():
            lines = [f"{line.split()[0]} {end}" for line in lines for end in line.split()[1:]]
        part = nx.parse_pajek([*vertices.strip().splitlines(), title, *lines])
        graph.add_edges_from(part.to_directed().edges(data=True))
    return graph


_READERS: dict[str, Callable[[File], nx.Graph]] = {
    "graphml": lambda file: nx.read_graphml(file.path),
    "gexf": lambda file: nx.read_gexf(file.path),
    "gml": lambda file: nx.parse_gml(file.text()[0], label=None),
    "edgelist": lambda file: nx.parse_edgelist(
        file.text()[0].splitlines(), create_using=nx.MultiDiGraph
    ),
    "pajek": _pajek,
    "mtx": _matrix_market,
}


def _graph_sheet(graph: nx.Graph, origin: str) -> Sheet:
    """Return a graph's ties as rows. Nodes go by their labels, if each has one of its own."""
    names = list(graph)
    for attribute in ("label", "name"):
        labels = [label for _, label in graph.nodes(data=attribute) if label not in (None, "")]
        names = labels if len(set(labels)) == len(names) else names
    graph = nx.relabel_nodes(
        graph, dict(zip(graph, clean_names(names, False).tolist(), strict=True))
    )
    ties = list(graph.edges(data=True))
    frame = pd.DataFrame([{**more, "source": one, "target": other} for one, other, more in ties])
    frame = frame.reindex(columns=frame.columns.union(["source", "target"], sort=False))
    if "weight" in frame:  # The formats leave out the default.
        frame["weight"] = frame["weight"].fillna(1.0)
    sheet = Sheet(frame.set_axis(range(frame.shape[1]), axis=1), list(frame), origin, True)
    return replace(sheet, graph=graph, undirected=not graph.is_directed())
