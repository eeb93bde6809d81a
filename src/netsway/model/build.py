"""Build a network from an edge table, a networkx graph or a matrix."""

from collections.abc import Hashable, Iterable
from numbers import Integral
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from netsway.arrays import Vector
from netsway.data.cells.column import folded
from netsway.data.names import locate, printable
from netsway.data.options import Source
from netsway.data.ties import TIE_KEYWORDS, Ties, read_ties
from netsway.errors import NetswayError
from netsway.model.assemble import Arcs, assemble
from netsway.model.checks import require_distinct
from netsway.model.core import Net
from netsway.model.export import EDGE_COLUMNS
from netsway.model.parameters import VECTORS

if TYPE_CHECKING:
    from networkx import Graph


Agents = Iterable[Hashable] | int | None


def from_edges(
    kind: type[Net],
    table: object,
    *,
    agents: Agents = None,
    **options: Any,
) -> Net:
    reading = {name: options.pop(name) for name in TIE_KEYWORDS if name in options}
    ties = table if isinstance(table, Ties) else read_ties(_as_table(table), **reading)
    if ties.graph is not None and "netsway_dynamics" in ties.graph.graph:
        return from_networkx(kind, ties.graph, agents=agents, **options)
    columns = {folded(name): ties.table[name] for name in ties.table}
    weights, delays = (
        columns[name].to_numpy() if name in columns else None for name in ("weight", "delay")
    )
    names = _labels(ties.agents if agents is None else agents)
    sources, targets = (locate(names, columns[end], "the edge table") for end in EDGE_COLUMNS[:2])
    # The columns of an export are its mark: nothing else would survive a trip through CSV.
    exported = columns.keys() >= set(EDGE_COLUMNS[3:])
    net = assemble(kind, Arcs(names, sources, targets, weights, delays, exported), **options)
    return net.replace(notes=(*ties.notes, *net.notes)) if ties.notes else net


def from_scipy(kind: type[Net], matrix: Any, *, agents: Agents = None, **options: Any) -> Net:
    if isinstance(matrix, pd.DataFrame):
        agents = matrix.index if agents is None else agents
        names = _labels(agents)
        if matrix.shape == (len(names), len(names)):
            rows, columns = (np.argsort(locate(names, axis, "the matrix")) for axis in matrix.axes)
            matrix = matrix.iloc[rows, columns]
        matrix = matrix.to_numpy()
    try:
        entries = csr_array(matrix, dtype=np.float64).tocoo()
    except (TypeError, ValueError) as error:
        raise NetswayError(f"Give a square matrix of numbers [source, target] ({error}).") from None
    names = _labels(entries.shape[0] if agents is None else agents)
    if entries.shape != (len(names), len(names)):
        raise NetswayError(
            f"The matrix has shape {entries.shape}, for {len(names):,} agents. "
            "Give one row and one column for each agent."
        )
    return assemble(kind, Arcs(names, entries.row, entries.col, entries.data), **options)


def from_networkx(
    kind: type[Net],
    graph: "Graph",
    *,
    weight: Hashable = "weight",
    agents: Agents = None,
    **options: Any,
) -> Net:
    if not hasattr(graph, "is_directed"):
        raise NetswayError(f"Give a networkx graph, not a {type(graph).__name__}.")
    nodes = _labels(list(graph))
    names = nodes if agents is None else _labels(agents)
    place = dict(zip(graph, locate(names, nodes, "the graph"), strict=True))
    ties = list(graph.edges(data=True))
    sources, targets = (np.array([place[tie[end]] for tie in ties], np.int64) for end in (0, 1))
    weights = delays = None
    if any(weight in tie[2] for tie in ties):
        weights = _numbers(pd.Series([tie[2].get(weight, 1.0) for tie in ties]))
    if any("delay" in tie[2] for tie in ties):
        delays = np.array([tie[2].get("delay", 0) for tie in ties])
    if not graph.is_directed():
        options["undirected"] = True
    # A graph from `to_networkx` carries its model, which holds unless other dynamics are asked for.
    saved = graph.graph.get("netsway_dynamics")
    if saved is not None and options.setdefault("dynamics", saved) == saved:
        options = {
            key: graph.graph[key]
            for key in ("period", "unit", "middle", "contagious", "fading", "latency")
            if key in graph.graph
        } | options
        terms = {
            term: {node: value for node, value in graph.nodes(data=term) if value is not None}
            for term in (*VECTORS, "answer_noise")
        }
        options = {term: values for term, values in terms.items() if values} | options
        options.setdefault("normalize", False)
    exported = bool(graph.graph.get("netsway_partial"))
    net = assemble(kind, Arcs(names, sources, targets, weights, delays, exported), **options)
    return net.replace(unweighted=True) if graph.graph.get("netsway_unweighted") else net


def _as_table(table: object) -> Source:
    if isinstance(table, str | PathLike):
        return table
    try:
        frame = pd.DataFrame(table)
    except (TypeError, ValueError):
        raise NetswayError(
            "Give the ties as a table or file with the columns source, target and maybe weight."
        ) from None
    if list(frame.columns) in ([], [0, 1], [0, 1, 2]):
        width = max(frame.shape[1], 2)
        return frame.reindex(columns=range(width)).set_axis(EDGE_COLUMNS[:width], axis=1)
    return frame


def _numbers(column: pd.Series) -> Vector:
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    if (bad := np.isnan(numbers)).any():
        raise NetswayError(
            f"The weight of tie number {bad.argmax() + 1} is {printable(column.iloc[bad.argmax()])}"
            ", which is no number. Correct it, or remove the tie."
        )
    return numbers


def _labels(agents: Any) -> pd.Index:
    if isinstance(agents, Integral):
        agents = pd.RangeIndex(agents)
    if isinstance(agents, str) or not np.iterable(agents):
        raise NetswayError(f"agents is {agents!r}. Give a list of names, or their number.")
    listed = agents if isinstance(agents, pd.Index | pd.Series | np.ndarray) else list(agents)
    names = pd.Index(listed, tupleize_cols=False)
    names = (names.to_flat_index() if isinstance(names, pd.MultiIndex) else names).rename(None)
    if not len(names):
        raise NetswayError("The network has no agents. Give at least one tie, or list the agents.")
    require_distinct(names)
    return names
