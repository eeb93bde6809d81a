"""Hand a network to other tools: tables, SciPy, networkx and GraphML."""

from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from netsway.arrays import Array, Vector
from netsway.errors import NetswayError
from netsway.model.core import NetworkCore
from netsway.model.findings import COEFFICIENT_COLUMNS
from netsway.model.parameters import VECTORS, Contagion
from netsway.model.uncertainty import INTERVAL

if TYPE_CHECKING:
    import networkx as nx

EDGE_COLUMNS = ["source", "target", "weight", "low", "high", "probability"]
_RISE_TERMS = ("at start", "by share", "by age")


def _listed(net: NetworkCore, min_probability: float) -> dict[str, Array]:
    """Return the columns of the edge table, with positions for names."""
    if not isinstance(min_probability, Real) or not 0 <= min_probability <= 1:
        raise NetswayError(f"min_probability is {min_probability!r}. Give a number from 0 to 1.")
    size = len(net.agents)
    if (posterior := net.uncertainty) is None:
        ties = net.ties_by_delay.tocoo()
        delay, source = np.divmod(ties.col, size) if net.lags else (None, ties.col)
        columns = [source, ties.row, ties.data, ties.data, ties.data, np.ones(ties.nnz)]
        kept = ties.data != 0
    else:
        delay, columns = posterior.delay, [posterior.source, posterior.listener]
        columns += [posterior.weight, posterior.low, posterior.high, posterior.probability]
        kept = posterior.probability >= min_probability
    own = (columns[0] == columns[1]) & (True if delay is None else delay == 0)
    chosen = np.flatnonzero(kept & ~own)
    chosen = chosen[np.argsort(columns[0][chosen] * np.int64(size) + columns[1][chosen])]
    listed = {name: column[chosen] for name, column in zip(EDGE_COLUMNS, columns, strict=True)}
    if delay is not None and delay[chosen].any():
        listed["delay"] = delay[chosen].astype(np.int64)
    return listed


def edge_table(net: NetworkCore, min_probability: float) -> pd.DataFrame:
    listed = _listed(net, min_probability)
    return pd.DataFrame(listed | {end: net.agents[listed[end]] for end in EDGE_COLUMNS[:2]})


def term_table(net: NetworkCore) -> pd.DataFrame:
    """List the parameters that are present. A row of `coefficients` replaces one of its name."""
    drawn = {} if net.uncertainty is None else net.uncertainty.terms
    everyone = np.ones(len(net.agents), bool)

    def by_agent(term: str, value: Vector, held: Array, *ends: Vector) -> pd.DataFrame:
        if not ends:
            ends = tuple(np.quantile(drawn[term], INTERVAL, 0)) if term in drawn else (value, value)
        low, high = np.fmin(ends[0], value)[held], np.fmax(ends[1], value)[held]
        columns = (net.agents[held], term, value[held], low, high)
        return pd.DataFrame(dict(zip(COEFFICIENT_COLUMNS, columns, strict=True)))

    def shared(term: str, value: float) -> pd.DataFrame:
        return pd.DataFrame([(None, term, value, value, value)], columns=COEFFICIENT_COLUMNS)

    present = {
        "anchor": net.anchor > 0,
        "view": (net.anchor > 0) & (not net.dynamics.worded),
        "openness": net.openness > 0,
        "loudness": (net.loudness > 0) & net.openness.any(),
        "field": net.field != 0,
        "inertia": net.inertia != 0,
        "base": net.base > 0,
        "shock_persistence": net.shock_persistence != 0,
    }
    tables = [by_agent(term, getattr(net, term), held) for term, held in present.items()]
    if answers := net.answers:
        tables.append(by_agent("answer_noise", answers.noise, answers.noise > 0))
        tables += [shared("careless", answers.careless)] * bool(answers.careless)
    if drivers := net.drivers:
        assert drivers.low is not None and drivers.high is not None
        rows = zip(drivers.names, drivers.effects, drivers.low, drivers.high, strict=True)
        tables += [
            by_agent(f"driver {name}", effect, everyone, *ends) for name, effect, *ends in rows
        ]
    if news := net.news:
        for number, (loading, kept) in enumerate(zip(news.loadings, news.persistence, strict=True)):
            name = "news" if len(news.persistence) == 1 else f"news {number + 1}"
            heard = by_agent(name, loading, everyone & (loading != 0))
            tables += [heard, shared(f"{name} persistence", kept)]
    if net.contagion:
        usual = vars(Contagion())
        tables += [
            shared(*part) for part in vars(net.contagion).items() if part not in usual.items()
        ]
    if rise := net.rise:
        lines = rise.draws()[0].reshape(-1, 6)
        names = [f"{part} {term}" for part in ("base", "ties") for term in _RISE_TERMS]
        columns = (None, names, lines.mean(axis=0), *np.quantile(lines, INTERVAL, axis=0))
        table = pd.DataFrame(dict(zip(COEFFICIENT_COLUMNS, columns, strict=True)))
        tables.append(table[table["value"] > 0])
        tables.append(shared("credit", rise.credit))
    if net.signed:
        tables.append(shared("middle", net.middle))
    if (fitted := net.coefficients) is not None:
        tables = [table[~table["term"].isin(fitted["term"])] for table in tables]
        tables.append(fitted[COEFFICIENT_COLUMNS])
    return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)


def to_scipy(net: NetworkCore, min_probability: float) -> csr_array:
    source, target, weight, *_ = _listed(net, min_probability).values()
    return csr_array((weight, (source, target)), shape=(len(net.agents),) * 2)


class GraphParts(NamedTuple):
    """The attributes of a graph, and its columns by node and by edge, as plain Python values."""

    whole: dict[str, Any]
    nodes: dict[str, list[Any]]
    edges: dict[str, list[Any]]  # The first two hold the positions of the source and the target.


def graph_parts(net: NetworkCore, min_probability: float) -> GraphParts:
    whole: dict[str, Any] = {"netsway_dynamics": str(net.dynamics), "period": float(net.period)}
    if net.unit is not None:
        whole["unit"] = str(net.unit)
    if net.signed:
        whole["middle"] = float(net.middle)
    if rule := net.contagion:
        whole |= {term: getattr(rule, term) for term in ("contagious", "fading", "latency")}
    if net.unweighted:
        whole["netsway_unweighted"] = True
    if net.partial or net.uncertainty is not None or net.news:
        whole["netsway_partial"] = True
    terms = {
        name: values.tolist()
        for name in VECTORS
        if ((values := getattr(net, name)) != (name == "sizes")).any()
        or (net.dynamics.normalized and name in ("anchor", "view"))
    }
    if net.answers:
        terms["answer_noise"] = net.answers.noise.tolist()
    listed = _listed(net, min_probability)
    if ((np.diff(listed["source"]) == 0) & (np.diff(listed["target"]) == 0)).any():
        raise NetswayError(  # One pair at several delays.
            "A graph holds one tie for each pair, and here some have more. Use edges."
        )
    return GraphParts(whole, terms, {name: column.tolist() for name, column in listed.items()})


def to_networkx(net: NetworkCore, min_probability: float) -> "nx.DiGraph":
    import networkx as nx

    whole, terms, edges = graph_parts(net, min_probability)
    graph, names, keys = nx.DiGraph(**whole), net.agents.tolist(), list(edges)[2:]
    graph.add_nodes_from(
        (name, {term: values[i] for term, values in terms.items()}) for i, name in enumerate(names)
    )
    graph.add_edges_from(
        (names[source], names[target], dict(zip(keys, numbers, strict=True)))
        for source, target, *numbers in zip(*edges.values(), strict=True)
    )
    return graph
