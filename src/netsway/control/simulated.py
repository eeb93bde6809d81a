"""A known network that stands in for the world, for trying out `steer`."""

import math
from itertools import accumulate

import numpy as np
import pandas as pd

from netsway.arrays import Matrix, Vector
from netsway.control.options import Keyed, Span
from netsway.data.assemble import check_period
from netsway.data.names import by_agent
from netsway.errors import NetswayError
from netsway.model.flow import Flow
from netsway.model.network import Network
from netsway.simulation.simulate import simulate

NUMBER = int | float | np.integer | np.floating


class SimulatedSystem:
    """Opinions that follow `net` from `start`, and that campaigns move toward `goal`.

    Samples are about `period` apart, and the last of each `observe` is at its very end. They show
    opinions as the network's answers do, and `noise` is the standard deviation of a further error.
    `jitter`, from 0 to 1, shifts every other sample at random by up to that share of half a step.
    `opinions` are the true ones.
    """

    def __init__(
        self,
        net: Network,
        start: Keyed | None = None,
        *,
        goal: float,
        period: Span | None = None,
        noise: float = 0.0,
        jitter: float = 0.0,
        seed: int | np.random.Generator = 0,
    ) -> None:
        if not (isinstance(noise, NUMBER) and 0 <= noise < np.inf):
            raise NetswayError(f"noise is {noise!r}. Give a standard deviation, 0 or more.")
        if not (isinstance(jitter, NUMBER) and 0 <= jitter <= 1):
            raise NetswayError(f"jitter is {jitter!r}. Give a number from 0 to 1.")
        self.period = net.period if period is None else check_period(period, net.unit)
        if not net.dynamics.continuous and (jitter or self.period != net.period):
            raise NetswayError(
                f"{net.dynamics} dynamics move in whole steps. Leave out period and jitter."
            )
        if net.dynamics.worded:
            raise NetswayError("The loop takes no words. Call next_campaign after each round.")
        if net.binary and (noise or goal not in (0, 1)):
            raise NetswayError("Yes/no opinions take a goal of 0 or 1, and no observation noise.")
        self.net, self.goal, self.noise, self.jitter, self.time = net, goal, noise, jitter, 0.0
        self._random = np.random.default_rng(seed)
        self._flow, self._size = Flow(net), len(net.agents)
        exact = net.replace(answers=None)
        first = simulate(exact, 1, start=start, seed=int(self._random.integers(2**63)))
        self._state = net.lift(first.to_numpy()[0, 0])

    def __repr__(self) -> str:
        return f"SimulatedSystem({self._size:,} agents, at time {self.time:g})"

    @property
    def opinions(self) -> pd.Series:
        """The true opinions now."""
        return pd.Series(self._state[: self._size], self.net.agents, name="opinion", copy=True)

    def observe(self, duration: Span) -> pd.DataFrame:
        """Let time pass, and return the samples by time. Only the first call has its start."""
        length = self.net.span(duration, "duration")
        if not 0 < length < np.inf:
            raise NetswayError(f"duration is {duration!r}. Observe for a positive, finite time.")
        count = max(1, round(length / self.period))
        offsets = np.linspace(0, length, count + 1)
        steps = np.full(count, length / count)
        if self.jitter:
            offsets[1:-1] += self._random.uniform(-0.5, 0.5, count - 1) * self.jitter * steps[1:]
            steps = np.diff(offsets)
        states = np.array(list(accumulate(steps.tolist(), self._after, initial=self._state)))
        seen = self._answers(states[:, : self._size])
        first, times = int(self.time > 0), pd.Index(self.time + offsets, name="time")
        self._state, self.time = states[-1].copy(), self.time + length
        return pd.DataFrame(seen[first:], times[first:], self.net.agents)

    def act(self, spend: Keyed) -> None:
        """Move agents the share u of the way to the goal; if yes/no, all the way by chance u."""
        shares: Vector = by_agent(self.net.agents, spend, "spend")
        if not ((shares >= 0) & (shares <= 1)).all():
            raise NetswayError("spend holds shares of the way to the goal. Keep each from 0 to 1.")
        now = self._state[: self._size]
        now[:] = self.net.dynamics.campaign(now, shares, self.goal, self._random)

    def _after(self, state: Vector, time: float) -> Vector:
        """Return a state `time` later. Shocks come at least once a period of the network."""
        net, states = self.net, state[None]
        moves = math.ceil(time / net.period - 1e-9) or 1
        move = net.dynamics.sampler(net, self._flow.motion, time / moves, self._random)
        for _ in range(moves):
            states = move(states)
        return states[0]

    def _answers(self, opinions: Matrix) -> Matrix:
        if self.net.answers is not None:
            return self.net.answers.given(opinions, self.net.binary, self._random, self.noise)
        return opinions + self.noise * self._random.standard_normal(opinions.shape)
