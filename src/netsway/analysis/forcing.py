"""What holding one agent's opinion does to everyone."""

from collections.abc import Iterable
from numbers import Real

import numpy as np
import pandas as pd

from netsway.analysis.held_adopters import forced_adoption
from netsway.analysis.returns import return_times
from netsway.arrays import Indices, Vector
from netsway.data.names import locate
from netsway.errors import NetswayError, Option
from netsway.model.checks import require_network
from netsway.model.dynamics import CONSENSUS
from netsway.model.linalg.longrun import LongRun, closed_groups
from netsway.model.linalg.stack import Stack
from netsway.model.network import Network
from netsway.model.structure import merged_ties
from netsway.runtime.memory import require_memory

MOST_FORCED = 20_000  # Agents. Forcing all takes a dense inverse of the network's core.
FEW = 100  # So many are forced by a solve each, at any size.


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
    reach = exact_reach(net, held)
    free = net.forecast(0.5 if start is None else start, np.inf).to_numpy()[held]
    index = net.agents[held].rename("agent")
    return pd.DataFrame({"reach": reach, "effect": reach * (vote - free)}, index)


def exact_reach(net: Network, held: Indices) -> Vector:
    """Return the mean chance that a walk along the ties ever meets each held agent.

    A walk that has crossed an odd number of negative ties counts against it.
    """
    size = len(net.agents)
    if size > MOST_FORCED and len(held) > FEW:
        raise NetswayError(
            "Past {most:,} agents, forcing is computed for up to {few} at a time. "
            "Name them with {option}.",
            kind="too-many-forced",
            most=MOST_FORCED,
            few=FEW,
            option=Option("agents"),
        )
    net = _at_rest(net)
    stack = Stack.of([net])
    long_run, weights = LongRun(stack), (net.sizes / net.sizes.sum())[None]
    # A walk that enters a closed group meets all of its members.
    reach, captured = np.zeros(size), long_run.backward(weights)[0]
    graph = stack.graph()
    closed = np.zeros(graph.shape[0], bool)
    for group in closed_groups(net):
        sign = np.where(captured[group] < 0, -1, 1)
        reach[group], closed[group] = sign * np.abs(captured[group]).sum(), True
    # Elsewhere the chance of meeting k from i is G_ik / G_kk, with G = (L + S)⁻¹.
    followers = held[~closed[held]]
    places = np.cumsum(~closed)[followers] - 1
    if len(followers) <= FEW and len(followers) < size / 30:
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
    """Drop delays and fading pushes, which change nothing in how one rest follows from another."""
    if net.width == len(net.agents):
        return net
    entries, size = net.ties_by_delay.tocoo(), len(net.agents)
    ties, _, cancelled = merged_ties(entries.row, entries.col % size, entries.data, (size, size))
    anchor = net.anchor + cancelled
    dropped = {"news": None, "shock_persistence": 0.0, "uncertainty": None}
    return net.replace(ties=ties, anchor=anchor, dynamics=CONSENSUS, **dropped)
