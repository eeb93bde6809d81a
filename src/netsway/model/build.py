"""Build a network from an edge table, a networkx graph or a matrix."""

from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array

from netsway.arrays import Array, Vector
from netsway.data.files import read_table
from netsway.data.names import by_agent, listing, locate, name_key, printable
from netsway.errors import NetswayError
from netsway.model.checks import check_dynamics, check_shares, positive_number
from netsway.model.export import EDGE_COLUMNS
from netsway.model.network import VECTORS, Network

_UNITS = (None, "day", "month", "quarter", "year")
_LINEAR_TERMS = ("anchor", "view", "openness", "loudness", "noise", "sizes")
_LOGISTIC_TERMS = ("field", "inertia", "sizes")
_SIGNED_TERMS = ("view", "field", "inertia")


def from_edges(
    table: Any,
    *,
    source: Any = "source",
    target: Any = "target",
    weight: Any = None,
    agents: Any = None,
    **options: Any,
) -> Network:
    table = _as_table(table)
    ends = [_column(table, source, "source"), _column(table, target, "target")]
    present = {str(name).strip().lower() for name in table.columns}
    weights = np.ones(len(table))
    if weight is not None or "weight" in present:
        weights = _numbers(_column(table, weight or "weight", "weight"))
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
    return _assemble(names, sources, targets, weights, exported, **options)


def from_scipy(matrix: Any, *, agents: Any = None, **options: Any) -> Network:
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
    return _assemble(names, entries.row, entries.col, entries.data, False, **options)


def from_networkx(
    graph: Any, *, weight: Any = "weight", agents: Any = None, **options: Any
) -> Network:
    if not hasattr(graph, "is_directed"):
        raise NetswayError(f"Give a networkx graph, not a {type(graph).__name__}.")
    nodes = _labels(list(graph))
    names = nodes if agents is None else _labels(agents)
    place = dict(zip(graph, locate(names, nodes, "the graph"), strict=True))
    ties = list(graph.edges(data=weight, default=1.0))
    sources, targets = (np.array([place[tie[end]] for tie in ties], np.int64) for end in (0, 1))
    weights = _numbers(pd.Series([tie[2] for tie in ties]))
    if not graph.is_directed():
        options["undirected"] = True
    # A graph from `to_networkx` carries its model, which holds unless other dynamics are asked for.
    saved = graph.graph.get("netsway_dynamics")
    if saved is not None and options.setdefault("dynamics", saved) == saved:
        options = {
            key: graph.graph[key] for key in ("period", "unit") if key in graph.graph
        } | options
        terms = {
            term: {node: value for node, value in graph.nodes(data=term) if value is not None}
            for term in VECTORS
        }
        options = {term: values for term, values in terms.items() if values} | options
        if saved == "voter":
            options.setdefault("normalize", False)
    exported = bool(graph.graph.get("netsway_partial"))
    return _assemble(names, sources, targets, weights, exported, **options)


def _assemble(
    agents: pd.Index,
    sources: Array,
    targets: Array,
    weights: Vector,
    exported: bool,
    /,
    *,
    dynamics: str = "consensus",
    normalize: bool | None = None,
    reverse: bool = False,
    undirected: bool = False,
    scale: float = 1.0,
    period: float = 1.0,
    unit: str | None = None,
    **given: Any,
) -> Network:
    check_dynamics(dynamics)
    if unit not in _UNITS:
        raise NetswayError(f"unit is {unit!r}. Choose one of {listing(_UNITS)}.")
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        k = bad.argmax()
        raise NetswayError(
            f"The tie from {printable(agents[sources[k]])} to {printable(agents[targets[k]])} has "
            f"weight {weights[k]:g}. Weights are finite and never negative: correct or remove it."
        )
    size = len(agents)
    ends = np.array([sources, targets] if reverse else [targets, sources], np.int32)
    ties = csr_array((weights, tuple(ends)), shape=(size, size))
    repeats = len(weights) - ties.nnz
    notes = [f"Ties listed more than once were added up ({repeats:,} repeats)."] * (repeats > 0)
    if undirected:
        ties = ties.maximum(ties.T)
    ties.eliminate_zeros()
    terms = _terms(agents, dynamics, given)
    factor = np.full(size, positive_number(scale, "scale"))
    if dynamics == "voter" and not (normalize is False and "anchor" in terms):
        normalize = True
    if normalize:
        totals = ties.sum(axis=1)
        factor /= np.where(totals > 0, totals, 1)
    if dynamics == "voter" and "noise" in terms:
        factor *= _voter_noise(terms)
    ties.data *= np.repeat(factor, np.diff(ties.indptr))
    if (own := ties.diagonal()).any():
        ties = csr_array(ties - diags_array(own))
        if dynamics == "logistic":
            terms["inertia"] = terms.get("inertia", 0) + own
    net = Network(
        agents=agents,
        ties=ties,
        dynamics=dynamics,
        period=positive_number(period, "period"),
        unit=unit,
        notes=tuple(notes),
        partial=exported,
        **terms,
    )
    check_shares(agents, 1 - net.self_weight + own, dynamics)
    return net


def _terms(agents: pd.Index, dynamics: str, given: dict[str, Any]) -> dict[str, Any]:
    allowed = _LOGISTIC_TERMS if dynamics == "logistic" else _LINEAR_TERMS
    terms = {}
    for name, value in given.items():
        if value is None or (name in VECTORS and name not in allowed and not np.any(value)):
            continue
        if name not in allowed:
            raise NetswayError(
                f"{name} is not an option under {dynamics} dynamics, whose terms are "
                f"{', '.join(allowed)}. Correct it, or leave it out."
            )
        values = terms[name] = by_agent(agents, value, name, default=float(name == "sizes"))
        valid = np.isfinite(values) & (values > 0 if name == "sizes" else values >= 0)
        valid |= np.isfinite(values) & (name in _SIGNED_TERMS)
        if not valid.all():
            rule = "" if name in _SIGNED_TERMS else " above 0" if name == "sizes" else ", 0 or more"
            raise NetswayError(
                f"{name} is {values[valid.argmin()]:g} for {printable(agents[valid.argmin()])}. "
                f"Give a finite number{rule}."
            )
    if dynamics == "voter" and "anchor" in terms:
        view = terms.setdefault("view", np.full(len(agents), 0.5))
        if view.min() < 0 or view.max() > 1:
            raise NetswayError("A voter's view is the chance of a 1. Give views from 0 to 1.")
    if "openness" in terms:
        loudness = terms.get("loudness", np.ones(len(agents)))
        if not loudness.any():
            raise NetswayError(
                "Everyone's loudness is 0, so the crowd is silent. Raise one of them."
            )
        terms["loudness"] = loudness / loudness.sum()
    return terms


def _voter_noise(terms: dict[str, Any]) -> Vector:
    """Turn noise ε into an anchor of 2ε at one half, and return the factor on everything else."""
    noise = terms.pop("noise")
    if noise.max() > 0.5:
        raise NetswayError(f"noise is {noise.max():g}. A voter's noise runs from 0 to 0.5.")
    rest = 1 - 2 * noise
    held = rest * terms.get("anchor", 0)
    terms["anchor"] = anchor = held + 2 * noise
    pull = held * terms.get("view", 0) + noise
    terms["view"] = np.divide(pull, anchor, out=np.full(len(rest), 0.5), where=anchor > 0)
    terms["openness"] = rest * terms.get("openness", 0)
    return rest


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
