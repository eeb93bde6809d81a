"""Build a network from an edge table, a networkx graph or a matrix."""

from numbers import Integral
from os import PathLike
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from netsway.arrays import Vector
from netsway.data.files import read_table
from netsway.data.names import listing, locate, name_key, printable
from netsway.errors import NetswayError
from netsway.model.assemble import Arcs, assemble
from netsway.model.core import Model
from netsway.model.export import EDGE_COLUMNS
from netsway.model.parameters import VECTORS

M = TypeVar("M", bound=Model)


def from_edges(
    kind: type[M],
    table: Any,
    *,
    source: Any = "source",
    target: Any = "target",
    weight: Any = None,
    delay: Any = None,
    agents: Any = None,
    **options: Any,
) -> M:
    table = _as_table(table)
    ends = [_column(table, source, "source"), _column(table, target, "target")]
    present = {str(name).strip().lower() for name in table.columns}
    weights = delays = None
    if weight is not None or "weight" in present:
        weights = _numbers(_column(table, weight or "weight", "weight"))
    if delay is not None or "delay" in present:
        delays = _column(table, delay or "delay", "delay").to_numpy()
    for end in ends:
        if end.isna().any():
            raise NetswayError(
                f"Row {end.isna().argmax() + 1} of the edge table has no {printable(end.name)}. "
                "Fill it in or remove the row; agents without ties go in agents."
            )
    names = _labels(agents) if agents is not None else _agents_in(ends)
    sources, targets = (locate(names, end, "the edge table") for end in ends)
    # The columns of an export are its mark: nothing else would survive a trip through CSV.
    exported = present.issuperset(EDGE_COLUMNS[3:])
    return assemble(kind, Arcs(names, sources, targets, weights, delays, exported), **options)


def from_scipy(kind: type[M], matrix: Any, *, agents: Any = None, **options: Any) -> M:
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
    kind: type[M], graph: Any, *, weight: Any = "weight", agents: Any = None, **options: Any
) -> M:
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
            key: graph.graph[key] for key in ("period", "unit", "middle") if key in graph.graph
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


def _as_table(table: Any) -> pd.DataFrame:
    if isinstance(table, str | PathLike):
        return read_table(table)
    try:
        table = pd.DataFrame(table)
    except (TypeError, ValueError):
        raise NetswayError(
            "Give the ties as a table or file with the columns source, target and maybe weight."
        ) from None
    if list(table.columns) in ([], [0, 1], [0, 1, 2]):
        width = max(table.shape[1], 2)
        return table.reindex(columns=range(width)).set_axis(EDGE_COLUMNS[:width], axis=1)
    return table


def _column(table: pd.DataFrame, name: Any, role: str) -> pd.Series:
    names = [str(column).strip().lower() for column in table.columns]
    if (wanted := str(name).strip().lower()) not in names:
        raise NetswayError(
            f"The edge table has no column {printable(name)}: it has {listing(table.columns, 12)}. "
            f"Name the right one with {role}= (--{role})."
        )
    return table.iloc[:, names.index(wanted)]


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
    if names.has_duplicates:
        raise NetswayError(
            f"Listed twice among the agents: {listing(names[names.duplicated()].unique())}. "
            "Give each name once."
        )
    return names


def _agents_in(ends: list[pd.Series]) -> pd.Index:
    """Return the names in an order that ignores the order of the rows; 2 comes before 10."""
    names = pd.Index(pd.concat(ends).drop_duplicates().to_numpy(), tupleize_cols=False)
    if names.dtype.kind in "iuf":
        return _labels(names.sort_values())
    keyed = {name_key(name): name for name in names} if names.dtype == object else None
    distinct = list(names if keyed is None else keyed.values())
    return _labels(sorted(distinct, key=_natural))


def _natural(name: Any) -> tuple[int, str]:
    text = str(name)
    return (len(text), text) if text.isdigit() else (1 << 30, text)
