"""Shrink a network to one agent per group."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, vstack

from netsway.analysis.explanation import nearer_horizon
from netsway.arrays import Indices, Matrix, Vector
from netsway.model.checks import require_network
from netsway.model.flow import Flow
from netsway.model.grouping import Reduction, membership
from netsway.model.network import Network
from netsway.model.parameters import TERMS
from netsway.model.uncertainty import INTERVAL, Uncertainty


def reduce(net: Network, groups: Any, *, opinions: Any = None) -> Network:
    """Return a network with one agent per group, which takes people's opinions as well as groups'.

    `groups` gives each agent a label (a Series, a dict, or an array in order), or lists the
    members of each group. A group's opinion weights its members by their long-run influence, so
    with one closed group and no anchors the consensus value is kept exactly.

    The result's `sizes` count the people in each group. Its `reduction` holds the map and the
    forecast errors against `net`, from `opinions` or else from random opinions between 0 and 1.
    """
    require_network(net, "reduce")
    group, labels = membership(net.agents, groups)
    flow = Flow(net)
    share = _member_shares(net, flow, group)
    pooling = csr_array((share, (group, np.arange(len(group)))))
    reduced = net.replace(
        agents=labels,
        **_merge(net, group, pooling),
        noise=np.sqrt(pooling.power(2) @ net.noise**2),
        sizes=np.bincount(group, net.sizes),
        topic_views=_topic_views(net, pooling),
        uncertainty=_uncertainty(net, group, pooling),
        reduction=None,
    )
    starts = _probes(group) if opinions is None else net.complete(opinions)[None]
    reduction = Reduction(
        net.agents, group, share, _errors(net, flow, reduced, group, pooling, starts)
    )
    note = (
        f"Reduced from {len(group):,} agents to {len(labels):,} groups. Forecasts of the groups' "
        f"opinions differ from the full model's by up to {reduction.error:.2g} (root mean square)."
    )
    return reduced.replace(reduction=reduction, notes=(*net.notes, note))


def _member_shares(net: Network, flow: Flow, group: Indices) -> Vector:
    """Weight members by their lasting effect; in a group with none, by their effect over time.

    Either vector solves a linear system on the left, and merging by it keeps that solution.
    """
    weight = net.sizes
    if net.dynamics != "logistic":
        weight = flow.long_run.backward(net.sizes[None])[0]
        if (following := np.bincount(group, weight)[group] <= 0).any():
            fading = flow.long_run.fading(net.sizes[None])[0]
            weight = np.where(following, np.maximum(fading, 1e-300), weight)
    return weight / np.bincount(group, weight)[group]


def _merge(net: Network, group: Indices, pooling: csr_array) -> dict[str, Any]:
    """Return the groups' ties and terms: the mean over listeners of the sum over sources."""
    ties = (pooling @ net.ties).tocoo()
    source = group[ties.col]
    inside = ties.row == source
    count = pooling.shape[0]
    ends = (ties.row[~inside], source[~inside])
    within = np.bincount(source[inside], ties.data[inside], count)
    return {
        "ties": csr_array((ties.data[~inside], ends), shape=(count, count)),
        "anchor": pooling @ net.anchor,
        "view": _pooled_view(net.view, net.anchor, pooling),
        "openness": pooling @ net.openness,
        "loudness": np.bincount(group, net.loudness),
        "field": pooling @ net.field,
        "inertia": pooling @ net.inertia + within * (net.dynamics == "logistic"),
    }


def _pooled_view(view: Vector, anchor: Vector, pooling: csr_array) -> Vector:
    held = pooling @ anchor
    return np.divide(pooling @ (anchor * view), held, out=pooling @ view, where=held > 0)


def _topic_views(net: Network, pooling: csr_array) -> Matrix | None:
    if net.topic_views is None:
        return None
    return np.array([_pooled_view(view, net.anchor, pooling) for view in net.topic_views])


def _uncertainty(net: Network, group: Indices, pooling: csr_array) -> Uncertainty | None:
    """Merge every draw. A tie between groups is as probable as it is frequent among them."""
    if net.uncertainty is None:
        return None
    merged = [_merge(draw, group, pooling) for draw in net.draws(net.uncertainty.count)]
    samples = csr_array(vstack([draw["ties"] for draw in merged]))
    drawn = samples.tocoo()
    weights = pd.Series(drawn.data).groupby([drawn.row % pooling.shape[0], drawn.col])
    mean = weights.mean()
    terms = {name: np.array([draw[name] for draw in merged]) for name in TERMS}
    return Uncertainty(
        listener=mean.index.get_level_values(0).to_numpy(np.int64),
        source=mean.index.get_level_values(1).to_numpy(np.int64),
        probability=weights.size().to_numpy() / len(merged),
        weight=mean.to_numpy(),
        low=np.fmin(weights.quantile(INTERVAL[0]), mean).to_numpy(),
        high=np.fmax(weights.quantile(INTERVAL[1]), mean).to_numpy(),
        samples=samples,
        terms={name: draws for name, draws in terms.items() if np.ptp(draws, axis=0).any()},
    )


def _probes(group: Indices) -> Matrix:
    """Return opinions that differ both between groups and within them."""
    rng = np.random.default_rng(0)
    count = 16 if len(group) <= 10_000 else 2
    return (rng.random((count, group.max() + 1))[:, group] + rng.random((count, len(group)))) / 2


def _errors(
    net: Network, flow: Flow, reduced: Network, group: Indices, pooling: csr_array, starts: Matrix
) -> pd.DataFrame:
    coarse, weights = Flow(reduced), net.sizes / net.sizes.sum()
    rows = {}
    for horizon in nearer_horizon(net) * np.array([1, 3, 10, math.inf]):
        full = flow.forward(starts, horizon)
        forecast = coarse.forward(starts @ pooling.T, horizon)[:, group]
        squares = (
            (forecast - (full @ pooling.T)[:, group]) ** 2 @ weights,
            (forecast - full) ** 2 @ weights,
            ((forecast - full) @ weights) ** 2,
        )
        rows[horizon] = np.sqrt(np.mean(squares, axis=1))
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["groups", "people", "mean"])
    return table.rename_axis("horizon")
