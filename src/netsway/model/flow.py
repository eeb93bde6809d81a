"""How expected opinions move over time, for one network or a batch of draws."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from netsway.arrays import Array, Matrix
from netsway.model.core import NetworkCore
from netsway.model.linalg.longrun import LongRun
from netsway.model.linalg.maps import LinearMaps


class Flow:
    """The expected dynamics, on arrays with a row per draw; one network takes any number of rows.

    A row is a whole state of `width` numbers, or only its first `size`, the present opinions.
    Results have the length of the rows given. Opinions alone are taken to have held for long, and
    a change in them to be new.

    `time` may be `inf`. A sum is the integral over [0, time): under step dynamics, the period
    times the sum over all steps but the last. Sums, `linear` and `backward` are for linear
    dynamics. A looser `tolerance` shortens the series on large networks.
    """

    def __init__(
        self, networks: NetworkCore | Sequence[NetworkCore], tolerance: float = 1e-13
    ) -> None:
        self._batch = batch = [networks] if isinstance(networks, NetworkCore) else list(networks)
        self._first = first = batch[0]
        self.dynamics, self.period, self.lift = first.dynamics, first.period, first.lift
        self.draws, self.size, self.width = len(batch), len(first.agents), first.width
        self.anchor = np.array([net.anchor for net in batch])
        self.view = np.array([net.view for net in batch])
        self.motion = first.dynamics.motion(batch, tolerance)
        self._whole_periods: set[float] = set()

    @property
    def drifts(self) -> bool:
        """Whether opinions can move when all agree and there is no news."""
        return bool(self.anchor.any()) or any(net.signed for net in self._batch)

    @property
    def long_run(self) -> LongRun:
        return self._maps.long_run

    def forward(self, x: Matrix, time: float) -> Matrix:
        """Return the expected opinions `time` after `x`."""
        return self._like(x, self.motion.forward(self._states(x, True), self._checked(time)))

    def linear(self, x: Matrix, time: float) -> Matrix:
        """Return what is left of a change `x` after `time`."""
        return self._apply("linear", x, time, False)

    def backward(self, y: Matrix, time: float) -> Matrix:
        """Return each opinion's effect on the sum weighted by `y`: the transpose of `linear`."""
        return self._apply("backward", y, time, False)

    def forward_sum(self, x: Matrix, time: float) -> Matrix:
        return self._apply("forward", x, time, True)

    def backward_sum(self, y: Matrix, time: float) -> Matrix:
        return self._apply("backward", y, time, True)

    def step(self, x: Matrix) -> Matrix:
        """Return the expected opinions one period after `x`, by a smooth map.

        Where the dynamics are not linear, it is exact from known opinions only.
        """
        return self._like(x, self.motion.step(self._states(x, True)))

    def step_back(self, x: Matrix, y: Matrix) -> Matrix:
        """Return the gradient of `y · step(x)` with respect to the state."""
        return self._like(y, self.motion.step_back(self._states(x, True), self._states(y, False)))

    def through(self, x: Matrix, times: ArrayLike, spend: ArrayLike, goal: ArrayLike) -> Array:
        """Return the expected opinions [times, rows, agents] just after each time's spend.

        `times` ascend from now, and `spend` is [times, agents]: a row of zeros only reads.
        """
        moments = np.array([self._checked(time) for time in np.asarray(times, float).tolist()])
        spent = np.broadcast_to(np.asarray(spend, float), (len(moments), self.size))
        goals = np.broadcast_to(np.asarray(goal, float), (len(x), self.size))
        return self.motion.through(self._states(x, True), moments, spent, goals)

    def steps(self, time: float) -> int:
        """Return the number of periods in a finite `time`."""
        return round(self._first.span(time, "The time") / self.period)

    @property
    def _maps(self) -> LinearMaps:
        if not isinstance(self.motion, LinearMaps):
            raise ValueError(f"{self.dynamics} dynamics are not linear: use step_back")
        return self.motion

    def _apply(self, kind: str, x: Matrix, time: float, summed: bool) -> Matrix:
        states = self._states(x, kind == "forward")
        return self._like(x, self._maps.apply(kind, states, self._checked(time), summed))

    def _checked(self, time: float) -> float:
        if not (self.dynamics.continuous or time in self._whole_periods or time == math.inf):
            self._whole_periods.add(self._first.span(time, "The time"))
        return time

    def _states(self, x: Matrix, steady: bool) -> Matrix:
        """The kernels check no bounds, so shapes are checked here."""
        x = np.ascontiguousarray(x, np.float64)
        if x.ndim != 2 or x.shape[1] not in (self.size, self.width) or len(x) % self.draws:
            raise ValueError(f"expected shape ({self.draws}, {self.width}), not {x.shape}")
        if x.shape[1] < self.width:
            return self.lift(x) if steady else np.pad(x, ((0, 0), (0, self.width - self.size)))
        return x if x.flags.writeable else x.copy()

    def _like(self, given: Matrix, states: Matrix) -> Matrix:
        return states if self.width == self.size else states[:, : np.shape(given)[1]]
