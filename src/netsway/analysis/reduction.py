"""Shrink a network to one agent per group."""

import math

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from netsway.analysis.explanation import nearer_horizon
from netsway.arrays import Indices, Matrix, Vector
from netsway.data.names import locate
from netsway.errors import Message, NetswayError
from netsway.model.checks import require_network
from netsway.model.flow import Flow
from netsway.model.grouping import Reduction, membership
from netsway.model.linalg.stack import stacked
from netsway.model.network import Network
from netsway.model.parameters import Answers, Drivers, News
from netsway.model.structure import merged_ties, row_sums, scaled_rows
from netsway.model.uncertainty import INTERVAL, Uncertainty
from netsway.model.vocabulary import Vocabulary


def reduce(net: Network, groups: object, *, opinions: object = None) -> Network:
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
    ties, terms = _merge(net, group, pooling)
    gone = np.bincount(group, net.reachable) == 0
    of_left_out = group[locate(net.agents, list(net.left_out), "left_out")]
    reasons = dict(zip(of_left_out, net.left_out.values(), strict=True))
    reduced = net.replace(
        agents=labels,
        ties=ties,
        **terms,
        **_outside(net, pooling),
        noise=np.sqrt(pooling.power(2) @ net.noise**2),
        shock_persistence=0.0,  # A group's state is pooled from opinions alone.
        sizes=np.bincount(group, net.sizes),
        topic_views=_topic_views(net, group, pooling),
        uncertainty=_uncertainty(net, group, pooling),
        left_out={labels[k]: reason for k, reason in reasons.items() if gone[k]},
        coefficients=None,
        reduction=None,
    )
    starts = _probes(group) if opinions is None else net.complete(opinions)[None]
    reduction = Reduction(
        net.agents, group, share, _errors(net, flow, reduced, group, pooling, starts)
    )
    note = Message(
        "Reduced from {people:,} agents to {groups:,} groups. Forecasts of the groups' "
        "opinions differ from the full model's by up to {error:.2g} (root mean square).",
        "reduced",
        people=len(group),
        groups=len(labels),
        error=reduction.error,
    )
    return reduced.replace(reduction=reduction, notes=(*net.notes, note))


def _member_shares(net: Network, flow: Flow, group: Indices) -> Vector:
    """Weight members by their lasting effect; in a group with none, by their effect over time.

    Either vector solves a linear system on the left, and merging by it keeps that solution.
    """
    weight = net.sizes
    if net.dynamics.linear:
        size, adjoint = len(group), np.pad(net.sizes, (0, net.width - len(group)))[None]
        weight = np.abs(flow.long_run.backward(adjoint)[0, :size])
        if (following := np.bincount(group, weight)[group] <= 0).any():
            fading = np.abs(flow.long_run.fading(adjoint)[0, :size])
            weight = np.where(following, np.maximum(fading, 1e-300), weight)
    return weight / np.bincount(group, weight)[group]


def _merge(net: Network, group: Indices, pooling: csr_array) -> tuple[csr_array, dict[str, Vector]]:
    """Return the groups' ties and terms: the mean over listeners of the sum over sources."""
    entries, count = net.ties_by_delay.tocoo(), pooling.shape[0]
    delay, source = np.divmod(entries.col, len(group))
    ties, own, cancelled = merged_ties(
        group[entries.row],
        delay * count + group[source],
        entries.data * pooling.sum(axis=0)[entries.row],
        (count, count * (net.lags + 1)),
    )
    anchor = pooling @ net.anchor
    view = np.divide(
        pooling @ (net.anchor * net.view), anchor, out=pooling @ net.view, where=anchor > 0
    )
    terms = {
        name: pooling @ getattr(net, name) for name in ("openness", "field", "inertia", "base")
    }
    terms |= {"anchor": anchor, "view": view, "loudness": np.bincount(group, net.loudness)}
    net.dynamics.absorbing(terms, own, cancelled, net.middle)
    if net.dynamics.shares and cancelled.any():  # A group at odds with itself may overshoot.
        scale = 1 / np.maximum(row_sums(abs(ties)) + terms["anchor"] + terms["openness"], 1)
        ties = scaled_rows(ties, scale)
        terms |= {name: terms[name] * scale for name in ("anchor", "openness")}
    return ties, terms


def _outside(
    net: Network, pooling: csr_array
) -> dict[str, News | Drivers | Answers | Vocabulary | None]:
    """Return the groups' news, drivers and noise in answers. A mean of answers has no levels."""
    news, drivers, answers = net.news, net.drivers, None if net.binary else net.answers
    return {
        "news": news and News(news.loadings @ pooling.T, news.persistence),
        "drivers": drivers and Drivers(drivers.names, drivers.effects @ pooling.T, drivers.centre),
        "vocabulary": net.vocabulary and net.vocabulary.pooled(pooling),
        "answers": answers and Answers(np.sqrt(pooling.power(2) @ answers.noise**2)),
    }


def _topic_views(net: Network, group: Indices, pooling: csr_array) -> Matrix | None:
    if net.topics is None or net.topic_views is None:
        return None
    merged = (_merge(net.topic(label), group, pooling)[1] for label in net.topics)
    return np.array([terms[net.dynamics.topic_term] for terms in merged])


def _uncertainty(net: Network, group: Indices, pooling: csr_array) -> Uncertainty | None:
    """Merge every draw. A tie between groups is as probable as it is frequent among them."""
    if net.uncertainty is None:
        return None
    merged = [_merge(draw, group, pooling) for draw in net.draws(net.uncertainty.count)]
    samples, count = stacked([ties for ties, _ in merged]), pooling.shape[0]
    drawn = samples.tocoo()
    (draw, listener), (delay, source) = np.divmod(drawn.row, count), np.divmod(drawn.col, count)
    table = pd.DataFrame({"listener": listener, "source": source, "draw": draw, "delay": delay})
    pair = ["listener", "source"]
    weights = table.assign(weight=drawn.data).groupby([*pair, "draw"])["weight"].sum().groupby(pair)
    strength = table.assign(weight=np.abs(drawn.data)).groupby([*pair, "delay"])["weight"].sum()
    strongest = strength.sort_values(kind="stable").reset_index().groupby(pair)["delay"].last()
    mean = weights.mean()
    terms = {name: np.array([one[name] for _, one in merged]) for name in merged[0][1]}
    return Uncertainty(
        listener=mean.index.get_level_values(0).to_numpy(np.int64),
        source=mean.index.get_level_values(1).to_numpy(np.int64),
        probability=weights.size().to_numpy() / len(merged),
        weight=mean.to_numpy(),
        low=np.fmin(weights.quantile(INTERVAL[0]), mean).to_numpy(),
        high=np.fmax(weights.quantile(INTERVAL[1]), mean).to_numpy(),
        delay=strongest.to_numpy(np.int64) if net.lags else None,
        samples=samples,
        lags=net.lags,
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
        try:
            full = flow.forward(starts, horizon)
            forecast = coarse.forward(starts @ pooling.T, horizon)[:, group]
        except NetswayError as error:
            if error.kind != "too-far":
                raise
            break
        squares = (
            (forecast - (full @ pooling.T)[:, group]) ** 2 @ weights,
            (forecast - full) ** 2 @ weights,
            ((forecast - full) @ weights) ** 2,
        )
        rows[horizon] = np.sqrt(np.mean(squares, axis=1))
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["groups", "people", "mean"])
    return table.rename_axis("horizon")
