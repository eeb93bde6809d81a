"""Hand a network to other tools: tables, SciPy, networkx and GraphML."""

import re
from numbers import Real
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from netsway.arrays import Array
from netsway.errors import NetswayError
from netsway.model.network import VECTORS, Network
from netsway.model.uncertainty import INTERVAL
from netsway.runtime.writing import atomic

EDGE_COLUMNS = ["source", "target", "weight", "low", "high", "probability"]
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _listed(net: Network, min_probability: float) -> list[Array]:
    """Return the columns of the edge table, with positions for names."""
    if not isinstance(min_probability, Real) or not 0 <= min_probability <= 1:
        raise NetswayError(f"min_probability is {min_probability!r}. Give a number from 0 to 1.")
    if (unsure := net.uncertainty) is None:
        ties = net.ties.tocoo()
        columns = [ties.col, ties.row, ties.data, ties.data, ties.data, np.ones(ties.nnz)]
        kept = ties.data > 0
    else:
        columns = [unsure.source, unsure.listener]
        columns += [unsure.weight, unsure.low, unsure.high, unsure.probability]
        kept = unsure.probability >= min_probability
    chosen = np.flatnonzero(kept & (columns[0] != columns[1]))
    chosen = chosen[np.argsort(columns[0][chosen] * np.int64(len(net.agents)) + columns[1][chosen])]
    return [column[chosen] for column in columns]


def edge_table(net: Network, min_probability: float) -> pd.DataFrame:
    source, target, *numbers = _listed(net, min_probability)
    columns = (net.agents[source], net.agents[target], *numbers)
    return pd.DataFrame(dict(zip(EDGE_COLUMNS, columns, strict=True)))


def term_table(net: Network) -> pd.DataFrame:
    present = {
        "anchor": net.anchor > 0,
        "view": net.anchor > 0,
        "openness": net.openness > 0,
        "loudness": (net.loudness > 0) & net.openness.any(),
        "field": net.field != 0,
        "inertia": net.inertia != 0,
    }
    drawn = {} if net.uncertainty is None else net.uncertainty.terms
    tables = []
    for term, held in present.items():
        value = getattr(net, term)[held]
        low, high = (
            np.quantile(drawn[term][:, held], INTERVAL, 0) if term in drawn else (value,) * 2
        )
        columns = {"agent": net.agents[held], "term": term, "value": value}
        tables.append(
            pd.DataFrame(columns | {"low": np.fmin(low, value), "high": np.fmax(high, value)})
        )
    return pd.concat(tables, ignore_index=True)


def to_scipy(net: Network, min_probability: float) -> csr_array:
    source, target, weight, *_ = _listed(net, min_probability)
    return csr_array((weight, (source, target)), shape=net.ties.shape)


def to_networkx(net: Network, min_probability: float) -> Any:
    import networkx as nx

    graph = nx.DiGraph(netsway_dynamics=net.dynamics, period=float(net.period))
    if net.unit is not None:
        graph.graph["unit"] = net.unit
    if net.partial or net.uncertainty is not None:
        graph.graph["netsway_partial"] = True
    terms = {
        name: values.tolist()
        for name in VECTORS
        if ((values := getattr(net, name)) != (name == "sizes")).any()
        or (net.dynamics == "voter" and name in ("anchor", "view"))
    }
    names = net.agents.tolist()
    graph.add_nodes_from(
        (name, {term: values[i] for term, values in terms.items()}) for i, name in enumerate(names)
    )
    rows = zip(*(column.tolist() for column in _listed(net, min_probability)), strict=True)
    graph.add_edges_from(
        (names[source], names[target], dict(zip(EDGE_COLUMNS[2:], numbers, strict=True)))
        for source, target, *numbers in rows
    )
    return graph


def to_graphml(net: Network, path: str | PathLike[str], min_probability: float) -> None:
    import networkx as nx

    def text(name: Any) -> str:
        return _NOT_IN_XML.sub(lambda match: ascii(match[0])[1:-1], str(name))

    graph = nx.relabel_nodes(to_networkx(net, min_probability), text)
    if len(graph) < len(net.agents):
        raise NetswayError("Two agents' names read the same as text. Rename one to write GraphML.")
    with atomic(path) as draft:
        nx.write_graphml(graph, draft)
