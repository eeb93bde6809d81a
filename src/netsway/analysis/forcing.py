"""What holding one agent's opinion does to everyone, and three rankings side by side."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from numbers import Real

import numpy as np
import pandas as pd

from netsway.analysis.held_adopters import forced_adoption
from netsway.analysis.influence import influence
from netsway.analysis.returns import return_times
from netsway.arrays import Indices, Vector
from netsway.data.names import locate
from netsway.data.observations import Observations
from netsway.errors import NetswayError, Option
from netsway.information.multi import multi_information
from netsway.information.samples import summable
from netsway.model.checks import require_network
from netsway.model.dynamics import CONSENSUS
from netsway.model.linalg.longrun import LongRun, closed_groups
from netsway.model.linalg.stack import Stack
from netsway.model.network import Network
from netsway.model.structure import merged_ties
from netsway.runtime.memory import require_memory

MOST_FORCED = 20_000
_RANKED_WHOLE = 10_000
_FEW = 100


def forcing(
    net: Network, agents: Iterable[object] | None = None, *, vote: float = 1, start: object = None
) -> pd.DataFrame:
    """Return, exactly, what holding each agent at `vote` for ever does to the long-run mean.

    `reach` is the share of a change in the held opinion that the mean follows. `effect` is the
    shift from the mean of the free network, whose opinions begin at `start` (by default 0.5): that
    matters only where a group has no noise and no anchor. On an inferred network the mean ties are
    used.

    Under adoption, 1 seeds the agent and 0 blocks them. By default nobody has adopted at the start,
    and the values are means over cascades, at the `default_horizon`.
    """
    require_network(net, "forcing")
    held = np.arange(len(net.agents)) if agents is None else locate(net.agents, agents, "agents")
    if net.dynamics.irreversible:
        return forced_adoption(net, held, vote, start)
    if not net.dynamics.linear:
        raise NetswayError(
            f"Forcing has no exact value under {net.dynamics} dynamics. Use influence."
        )
    if net.dynamics.worded:
        raise NetswayError("Forcing holds a number, and these opinions are words. Use influence.")
    if not isinstance(vote, Real) or not np.isfinite(float(vote)):
        raise NetswayError(f"vote is {vote!r}. Give the opinion to hold, such as 0 or 1.")
    reach = _reach(net, held)
    free = net.forecast(0.5 if start is None else start, np.inf).to_numpy()[held]
    index = net.agents[held].rename("agent")
    return pd.DataFrame({"reach": reach, "effect": reach * (vote - free)}, index)


def _reach(net: Network, held: Indices) -> Vector:
    """Return the mean chance that a walk along the ties ever meets each held agent.

    A walk that has crossed an odd number of negative ties counts against it.
    """
    size = len(net.agents)
    if size > MOST_FORCED and len(held) > _FEW:
        raise NetswayError(
            "Past {most:,} agents, forcing is computed for up to {few} at a time. "
            "Name them with {option}.",
            kind="too-many-forced",
            most=MOST_FORCED,
            few=_FEW,
            option=Option("agents"),
        )
    net = _at_rest(net)
    stack = Stack.of([net])
    long_run, weights = LongRun(stack), (net.sizes / net.sizes.sum())[None]
    # A walk that enters a closed group meets all of its members.
    reach, captured = np.zeros(size), long_run.backward(weights)[0]
    graph = stack.graph()
    closed = np.zeros(graph.shape[0], bool)
    for group in closed_groups(net, anchors=True):
        sign = np.where(captured[group] < 0, -1, 1)
        reach[group], closed[group] = sign * np.abs(captured[group]).sum(), True
    # Elsewhere the chance of meeting k from i is G_ik / G_kk, with G = (L + S)⁻¹.
    followers = held[~closed[held]]
    places = np.cumsum(~closed)[followers] - 1
    if len(followers) <= _FEW and len(followers) < size / 30:
        returns = np.array([long_run.fading(np.eye(1, size, k))[0, k] for k in followers])
    elif net.signed:  # Signs cancel, so the elimination that never subtracts is no use.
        require_memory(24 * size**2, "Forcing every agent", "Name the agents to force.")
        heard = net.ties.toarray() + np.outer(stack.openness, stack.loudness)
        free = np.flatnonzero(~closed[:size])
        system = np.diag(stack.total[0, free]) - heard[np.ix_(free, free)]
        returns = np.linalg.inv(system).diagonal()[places]
    else:
        leak = np.append(net.anchor, np.zeros(len(closed) - size)) + graph @ closed
        returns = return_times(graph[~closed][:, ~closed], leak[~closed])[places]
    reach[followers] = long_run.fading(weights)[0, followers] / returns
    return reach[held].clip(-1 if net.signed else 0, 1)


def _at_rest(net: Network) -> Network:
    """Drop delays and news, which change nothing in how one rest follows from another."""
    if net.width == len(net.agents):
        return net
    entries, size = net.ties_by_delay.tocoo(), len(net.agents)
    ties, _, cancelled = merged_ties(entries.row, entries.col % size, entries.data, (size, size))
    anchor = net.anchor + cancelled
    return net.replace(ties=ties, anchor=anchor, dynamics=CONSENSUS, news=None, uncertainty=None)


@dataclass(frozen=True, eq=False)
class Rankings:
    """`table` is by agent, the most influential first. `agreement` compares its rankings."""

    table: pd.DataFrame
    agreement: pd.DataFrame
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        compared = [self.agreement.round(3).to_string(index=False)] * bool(len(self.agreement))
        return "\n".join([self.table.head(10).round(4).to_string(), *compared, *self.notes])


def rankings(
    net: Network,
    data: object = None,
    *,
    horizon: object = None,
    delay: int = 1,
    at: int | None = None,
) -> Rankings:
    """Rank agents by the model's `influence`, by `forcing` (the reach), and by `information`.

    The last is the multi-information of `data`, at `delay` and `at`. Each pair of rankings gets its
    Spearman correlation, and the share of their top tenth (three agents at least) in common.
    """
    table = influence(net, horizon).reindex(net.agents).rename_axis("agent")
    order = np.argsort(-table["influence"].to_numpy(), kind="stable")
    notes = []
    if not net.dynamics.linear:
        notes.append(
            f"Forcing has no exact value under {net.dynamics} dynamics, so it is left out."
        )
    else:
        held = order if len(order) <= _RANKED_WHOLE else order[:_FEW]
        table["forcing"] = pd.Series(_reach(net, held), net.agents[held])
        if table["forcing"].min() > 1 - 1e-9:
            notes.append(
                "Forcing cannot rank these agents: with no anchor or noise to pull back, "
                "holding any one of them brings everybody along in the end."
            )
        if len(held) < len(order):
            notes.append(f"Forcing is given for the {_FEW} most influential agents only.")
    if isinstance(data, Observations) and not summable(data):
        notes.append(
            "Information adds up answers, and these words have no order, so it is left out."
        )
    elif data is not None:
        information = multi_information(data, delay, at=at)
        information.index = net.agents[locate(net.agents, information.index, "the data")]
        table["information"] = information
    names = [name for name in ("influence", "forcing", "information") if name in table]
    agreement = pd.DataFrame(
        [(a, b, *_agreement(table[[a, b]].dropna())) for a, b in combinations(names, 2)],
        columns=["first", "second", "spearman", "shared_top"],
    )
    return Rankings(table.iloc[order], agreement, tuple(notes))


def _agreement(pair: pd.DataFrame) -> tuple[float, float]:
    # Rounding error must not rank agents who are alike.
    ranks = (pair / pair.abs().max().clip(lower=1e-300)).round(9).rank(ascending=False)
    if ranks.nunique().min() < 2:
        return np.nan, np.nan
    top = min(max(len(ranks) // 10, 3), len(ranks) - 1)
    # Agents who tie for the last places each hold a part of one.
    above, level = ranks.rank(method="min") - 1, ranks.rank(method="max")
    inside = ((top - above) / (level - above)).clip(0, 1)
    return ranks.corr().iloc[0, 1], inside.min(axis=1).sum() / top
