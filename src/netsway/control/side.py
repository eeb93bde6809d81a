"""Tell whether opinions stay on one side of the goal. The cost then has no corners."""

from collections.abc import Sequence

import numpy as np

from netsway.arrays import Matrix
from netsway.model.network import Network


def lasting_side(
    networks: Sequence[Network], states: Matrix, goal: Matrix, anchored: bool
) -> Matrix | None:
    """Return the sign [scenario, 1] that all distances keep under every plan, if there is one.

    Each step averages opinions, views and mirror images, and a campaign averages in the goal. So
    nobody leaves the range that holds all of these. Unless `anchored`, anchors end at some point.
    """
    if np.ptp(goal, axis=1).any():
        return None
    level, first = goal[:, 0], networks[0]
    if not first.dynamics.linear:
        if not first.binary:
            return None
        low, high = -level, 1 - level
    else:
        ranges = [_range(*each, anchored) for each in zip(networks, states, level, strict=True)]
        low, high = np.transpose(ranges)
    if np.any((low < 0) & (high > 0)):
        return None
    return np.where(low < 0, -1.0, 1.0)[:, None]


def _range(net: Network, state: Matrix, goal: float, anchored: bool) -> tuple[float, float]:
    """Return limits on every later distance from the goal."""
    opinions, news = np.split(state, [len(net.agents) * (net.lags + 1)])
    held = net.anchor > 0
    views, slack = net.view[held], np.zeros(1)
    if news.any() and (push := np.abs(news) @ abs(net.fading_pushes()[1])).any():
        if not anchored or push[~held].any():
            return -np.inf, np.inf
        slack = push[held] / net.anchor[held]  # Fading news acts as a view this far off at most.
    low = float(np.min(views - slack, initial=opinions.min())) - goal
    high = float(np.max(views + slack, initial=opinions.max())) - goal
    if net.signed:
        low, high, mirrored = min(low, 0), max(high, 0), 2 * (net.middle - goal)
        return min(low, mirrored - high), max(high, mirrored - low)
    return low, high
