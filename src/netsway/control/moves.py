"""Carry distances from the goal through time, and their worth back, for many plans at once.

Arrays are (plans, scenarios, agents). A scenario is one draw of the network on one topic.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from netsway.arrays import Array, Matrix
from netsway.model.flow import Flow
from netsway.model.network import Network


@dataclass(frozen=True)
class Move:
    """A stretch of time without campaigns: any length if linear, one step if logistic."""

    flow: Flow
    time: float
    goal: Matrix
    drift: Matrix | None
    """How far opinions that start at the goal end from it."""
    work: float
    """About how many multiplications one plan takes."""

    def forward(self, away: Array) -> Array:
        if self.flow.dynamics == "logistic":
            return self.flow.step(_rows(away + self.goal)).reshape(away.shape) - self.goal
        moved = self.flow.linear(_rows(away), self.time).reshape(away.shape)
        return moved if self.drift is None else moved + self.drift

    def backward(self, before: Array, worth: Array) -> Array:
        if self.flow.dynamics == "logistic":
            return self.flow.step_back(_rows(before + self.goal), _rows(worth)).reshape(worth.shape)
        return self.flow.backward(_rows(worth), self.time).reshape(worth.shape)


def _rows(array: Array) -> Matrix:
    return array.reshape(-1, array.shape[-1])


class Mover:
    """Builds the moves of a batch of networks, once for each length of time."""

    def __init__(self, networks: Sequence[Network], goal: Matrix, tolerance: float) -> None:
        self.flow = Flow(networks, tolerance=tolerance)
        self.goal = goal
        first = networks[0]
        self.fastest_rate = float(np.max(first.ties.sum(axis=1) + first.anchor + first.openness))
        self.entries = sum(net.ties.nnz for net in networks) + 3.0 * goal.size
        # Opinions that start at the goal stay there, unless anchors or other goals pull them off.
        self.drifts = bool(self.flow.anchor.any() or np.ptp(goal, axis=1).any())
        self._built: dict[float, list[Move]] = {}

    def across(self, time: float) -> list[Move]:
        """Return the moves that together span `time`."""
        if time not in self._built:
            self._built[time] = self._build(time) if time > 0 else []
        return self._built[time]

    def _build(self, time: float) -> list[Move]:
        flow, goal = self.flow, self.goal
        if flow.dynamics == "logistic":
            steps = self._settling_steps() if time > 1000 * flow.period else flow.steps(time)
            return [Move(flow, flow.period, goal, None, 20 * self.entries)] * steps
        drift = flow.forward(goal, time) - goal if self.drifts else None
        if flow.size <= 32:
            return [Move(flow, time, goal, drift, goal.size * (flow.size + 15.0))]
        if flow.dynamics == "consensus":
            products = 12 + 2 * time * self.fastest_rate
        else:
            products = time / flow.period
        return [Move(flow, time, goal, drift, 2 * min(products, 500) * self.entries)]

    def _settling_steps(self) -> int:
        """Return twice the steps after which unanimous starts have stopped changing."""
        low, high = np.zeros_like(self.goal), np.ones_like(self.goal)
        for steps in range(1, 500):
            before = high - low
            low, high = self.flow.step(low), self.flow.step(high)
            if np.abs(high - low - before).max() < 1e-10:
                return 2 * steps
        return 1000
