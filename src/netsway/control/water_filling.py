"""Water-filling with every split of the budget: the planner of Gogianu, Buşoniu and Morărescu.

Within a campaign, agents get a full contact in order of influence times distance from the goal.
Between campaigns, every way to share out the contacts is tried.
"""

from collections.abc import Callable

import numpy as np

from netsway.arrays import Matrix, Vector
from netsway.errors import NetswayError, Option
from netsway.model.flow import Flow
from netsway.model.linalg.longrun import lasting_weights
from netsway.model.network import Network
from netsway.runtime.pool import announce

MOST_WORK = 2.5e8  # Splits times campaigns times agents: a few seconds.
CHUNK = 2**18  # Opinions held at once.
SMALL = 256  # Up to this many agents, a dense matrix carries opinions over a gap.


def water_fill(
    net: Network,
    opinions: Vector,
    *,
    goal: float,
    budget: float,
    cap: float,
    campaigns: int,
    gap: float,
) -> Matrix:
    """Return the spend, agents by campaigns, of the split whose lasting cost is least.

    Of equally good splits, the one that spends earliest wins. Nothing goes to an agent whose
    move would not help. With `gap=inf` the network settles between campaigns.
    """
    if not net.dynamics.linear:
        raise NetswayError(
            "Water-filling needs linear dynamics, and those of this network are {dynamics}. "
            "Use the default, {option}.",
            "method-unsuited",
            dynamics=net.dynamics,
            option=Option("method", "search"),
        )
    count = len(opinions)
    if budget <= 0 or cap <= 0:
        return np.zeros((count, campaigns))
    splits = budget_splits(budget / cap, campaigns, count)
    weights = lasting_weights(net)[0]
    advance = _over_gap(net, goal, gap) if campaigns > 1 else np.asarray
    start = np.asarray(opinions, dtype=np.float64) - goal

    def play(contacts: Matrix) -> tuple[Vector, list[Matrix]]:
        """Return each split's cost, and the spends of the distinct beginnings that they have."""
        states, spends = start[None], []
        state_of = np.zeros(len(contacts), np.int64)
        distinct = np.arange(len(contacts)) == 0
        for campaign, column in enumerate(contacts.T):
            # Splits come sorted, so those that agree so far are neighbours, and share a state.
            distinct[1:] |= column[1:] != column[:-1]
            states = (advance(states) if campaign else states)[state_of[distinct]]
            spends.append(fill(states, weights, column[distinct], cap))
            states *= 1 - spends[-1]
            state_of = np.cumsum(distinct) - 1
        return np.abs(states @ weights)[state_of], spends

    costs, size = np.empty(len(splits)), max(1, CHUNK // count)
    for first in range(0, len(splits), size):
        costs[first : first + size] = play(splits[first : first + size])[0]
        announce("Trying budget splits", min(first + size, len(splits)), len(splits))
    best = np.argmax(costs <= costs.min() + 1e-13 * np.abs(start).max())
    return np.vstack(play(splits[best : best + 1])[1]).T


def fill(offsets: Matrix, weights: Vector, contacts: Vector, cap: float) -> Matrix:
    """Spend `contacts[r]` full contacts on the opinions less the goal in row r (Proposition 1).

    Where the goal lies between the opinions, filling stops once the consensus would reach it.
    """
    consensus = offsets @ weights
    power = offsets * weights * np.sign(consensus)[:, None]
    order = np.argsort(-power, axis=1, kind="stable")
    power = np.take_along_axis(power, order, axis=1)
    ranked = cap * np.clip(contacts[:, None] - np.arange(len(weights)), 0, 1) * (power > 0)
    if power[:, -1].min() < 0:
        gains = ranked * power
        needed = np.abs(consensus)[:, None] - (np.cumsum(gains, axis=1) - gains)
        excessive = (gains > needed) & (gains > 0)
        ranked[excessive] = np.maximum(needed[excessive], 0) / power[excessive]
    spend = np.empty_like(ranked)
    np.put_along_axis(spend, order, ranked, axis=1)
    return spend


def budget_splits(contacts: float, campaigns: int, agents: int) -> Matrix:
    """List the ways to share `contacts` among campaigns, a row each, the earliest spenders first.

    Contacts are whole, but for one fraction that may go to any campaign.
    """
    contacts = round(min(contacts, agents * campaigns), 9)
    whole, fraction = int(contacts), contacts % 1
    most = MOST_WORK / (campaigns * max(agents, 25)) / (campaigns if fraction else 1)
    splits, left = np.empty((1, 0)), np.array([whole])
    for later in reversed(range(campaigns)):
        high = np.minimum(left, agents)
        choices = high - np.maximum(left - later * agents, 0) + 1
        if choices.sum() > max(most, 1):
            raise NetswayError(
                f"Water-filling tries every split of the budget, and {contacts:,.0f} contacts "
                f"over {campaigns} campaigns among {agents:,} agents have too many. "
                "Use the default, {option}, which has no such limit.",
                "method-unsuited",
                option=Option("method", "search"),
            )
        parent = np.repeat(np.arange(len(left)), choices)
        taken = high[parent] - (np.arange(len(parent)) - (np.cumsum(choices) - choices)[parent])
        splits, left = np.column_stack([splits[parent], taken]), left[parent] - taken
    if fraction:
        splits = (splits + fraction * np.eye(campaigns)[:, None]).reshape(-1, campaigns)
        splits = splits[splits.max(axis=1) <= agents]
        splits = splits[np.lexsort(-splits.T[::-1])]
    return splits


def _over_gap(net: Network, goal: float, gap: float) -> Callable[[Matrix], Matrix]:
    """Return the map from rows of opinions less the goal to the same, one gap later."""
    flow, count = Flow(net), len(net.agents)

    def advance(offsets: Matrix) -> Matrix:
        return flow.forward(offsets + goal, gap) - goal

    if count > SMALL:
        return advance
    pull = advance(np.zeros((1, count)))
    matrix = advance(np.eye(count)) - pull
    return lambda offsets: offsets @ matrix + pull
