"""Carry distances from the goal through time, and their adjoint back, for many plans at once.

Arrays are (plans, scenarios, width): a network's state, less the state in which all have long been
at the goal. Its first columns are the present distances; then come earlier ones, and the news.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from netsway.arrays import Array, Matrix
from netsway.model.flow import Flow
from netsway.model.network import Network

_SETTLED = 1000  # Steps. A longer time is followed only until the votes have come to rest.


@dataclass(frozen=True)
class Move:
    """A stretch of time without campaigns: any length under linear dynamics, else one step."""

    flow: Flow
    time: float
    target: Matrix
    drift: Matrix | None
    """How far opinions that start at the goal end from it."""
    work: float
    """About how many multiplications one plan takes."""

    def forward(self, away: Array) -> Array:
        if not self.flow.dynamics.linear:
            return self.flow.step(_rows(away + self.target)).reshape(away.shape) - self.target
        moved = self.flow.linear(_rows(away), self.time).reshape(away.shape)
        return moved if self.drift is None else moved + self.drift

    def backward(self, before: Array, adjoint: Array) -> Array:
        if not self.flow.dynamics.linear:
            states = _rows(before + self.target)
            return self.flow.step_back(states, _rows(adjoint)).reshape(adjoint.shape)
        return self.flow.backward(_rows(adjoint), self.time).reshape(adjoint.shape)


def _rows(array: Array) -> Matrix:
    return array.reshape(-1, array.shape[-1])


class Mover:
    """Builds the moves of a batch of networks, once for each length of time."""

    def __init__(self, networks: Sequence[Network], target: Matrix, tolerance: float) -> None:
        self.flow = Flow(networks, tolerance=tolerance)
        self.target = target
        first = networks[0]
        self.fastest_rate = float(np.max(first.attention + first.anchor + first.openness))
        self.entries = sum(net.ties_by_delay.nnz for net in networks) + 3.0 * target.size
        self.drifts = bool(self.flow.drifts or np.ptp(target[:, : self.flow.size], axis=1).any())
        self._built: dict[float, list[Move]] = {}

    def across(self, time: float) -> list[Move]:
        """Return the moves that together span `time`."""
        if time not in self._built:
            self._built[time] = self._build(time) if time > 0 else []
        return self._built[time]

    def _build(self, time: float) -> list[Move]:
        flow, target = self.flow, self.target
        if not flow.dynamics.linear:
            steps = self._settling_steps() if time > _SETTLED * flow.period else flow.steps(time)
            return [Move(flow, flow.period, target, None, 20 * self.entries)] * steps
        drift = flow.forward(target, time) - target if self.drifts else None
        if flow.width <= 32:
            return [Move(flow, time, target, drift, target.size * (flow.width + 15.0))]
        continuous = flow.dynamics.continuous
        products = 12 + 2 * time * self.fastest_rate if continuous else time / flow.period
        return [Move(flow, time, target, drift, 2 * min(products, 500) * self.entries)]

    def _settling_steps(self) -> int:
        """Return twice the steps after which unanimous starts have stopped changing."""
        low, high = np.zeros_like(self.target), np.ones_like(self.target)
        for steps in range(1, _SETTLED // 2):
            before = high - low
            low, high = self.flow.step(low), self.flow.step(high)
            if np.abs(high - low - before).max() < 1e-10:
                return 2 * steps
        return _SETTLED
