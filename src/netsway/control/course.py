"""The cost of plans, and the exact gain of every (campaign, agent) pair, in two passes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.control.moves import Move, Mover
from netsway.errors import NetswayError, Option
from netsway.model.linalg.longrun import lasting_weights
from netsway.model.network import Network
from netsway.runtime.memory import require_memory
from netsway.runtime.pool import Pool

LARGE = 50_000  # Agents times scenarios.
MOST_STEPS = 10_000


class Push(NamedTuple):
    """A campaign: each distance from the goal shrinks by the factor 1 - u."""

    campaign: int


class Tally(NamedTuple):
    """Add `weights @ away` to the cost, or `weights @ |away|` unless the sign is known."""

    weights: Array
    signed: bool


Leg = Push | Tally | Move


@dataclass(frozen=True)
class Timing:
    """`gaps[k]` is the time after campaign k. The last counts for the `average` objective only."""

    gaps: Vector
    horizon: float | None
    objective: str | None

    @property
    def times(self) -> Vector:
        return np.concatenate([[0.0], np.cumsum(self.gaps[:-1])])


class Course:
    """What happens from now until the cost is taken, as a list of legs.

    `start` and `goal` are (scenarios, agents), and `weights` sum to 1.
    """

    def __init__(
        self,
        networks: Sequence[Network],
        start: Matrix,
        goal: Matrix,
        weights: Vector,
        timing: Timing,
    ) -> None:
        self.networks, self.weights, self.timing = networks, weights, timing
        self.opinions, self.start, self.goal = start, start - goal, goal
        self.campaigns = len(timing.gaps)
        self.tolerance = 1e-13 if start.size < LARGE else 1e-6
        self.mover = Mover(networks, goal, self.tolerance)
        self.objective = self._objective()
        self.side = self._side()
        logistic = networks[0].dynamics == "logistic"
        self.linear = self.side is not None and not logistic
        self.constant = np.zeros(len(networks))
        self.legs = list(self._legs())
        require_memory(
            8 * start.size * (len(self.legs) + 4),
            "Planning over so many steps and agents",
            "Use fewer campaigns or draws, or a shorter gap or horizon.",
        )
        self.work = sum(getattr(leg, "work", 5.0 * start.size) for leg in self.legs)

    def __reduce__(self) -> tuple[Any, ...]:
        # A flow holds closures, which cannot be pickled.
        return Course, (self.networks, self.opinions, self.goal, self.weights, self.timing)

    def costs(self, spend: Array) -> Matrix:
        """Return the costs (plans, scenarios) of spends (plans, campaigns, agents)."""
        return self._forward(1 - spend, 0.0, [])

    def gains(self, spend: Array, smoothing: float = 0.0) -> tuple[Matrix, Array]:
        """Return the costs, and the fall in mean cost per unit of each single spend.

        `smoothing` rounds the corner of |distance| over that width.
        """
        kept = 1 - spend
        states: list[Array] = []
        passes: list[Callable[[], Any]] = [
            partial(job, kept, smoothing, states) for job in (self._forward, self._backward)
        ]
        if self.linear and self.start.size >= LARGE:
            # With known signs the backward pass needs nothing from the forward one.
            with Pool() as pool:
                costs, worths = pool.map(lambda _, job: job(), passes)
        else:
            costs, worths = (job() for job in passes)
        arriving = [x for leg, x in zip(self.legs, states, strict=True) if isinstance(leg, Push)]
        gains = np.empty_like(kept)
        for campaign, (away, worth) in enumerate(zip(arriving, worths, strict=True)):
            np.einsum("psa,psa->pa", away, worth, out=gains[:, campaign])
        gains /= len(self.start)
        return costs, gains

    def _backward(self, kept: Array, smoothing: float, states: list[Array]) -> list[Array]:
        """Return what each distance adds to the cost, just after each campaign."""
        worths = []
        # Without anchors, the flow leaves the long-run weights as they are.
        steady = self.linear and self.objective == "lasting" and not self.mover.drifts
        worth = np.zeros((len(kept), *self.start.shape))
        for index, leg in reversed(list(enumerate(self.legs))):
            away = worth if self.linear else states[index]
            if isinstance(leg, Push):
                worths.append(worth)
                steady = steady and kept[:, leg.campaign].min() == 1
                worth = worth * kept[:, leg.campaign, None]
            elif isinstance(leg, Move):
                worth = worth if steady else leg.backward(away, worth)
            elif leg.signed:
                worth += leg.weights
            else:
                slope = away / np.hypot(away, smoothing) if smoothing else np.sign(away)
                worth += leg.weights * slope
        return worths[::-1]

    def _forward(self, kept: Array, smoothing: float, states: list[Array]) -> Matrix:
        away = np.repeat(self.start[None], len(kept), axis=0)
        costs = np.repeat(self.constant[None], len(kept), axis=0)
        for leg in self.legs:
            states.append(away)
            if isinstance(leg, Push):
                away = away * kept[:, leg.campaign, None]
            elif isinstance(leg, Move):
                away = leg.forward(away)
            elif leg.signed:
                costs += np.einsum("psa,sa->ps", away, leg.weights)
            else:
                size = np.hypot(away, smoothing) - smoothing if smoothing else np.abs(away)
                costs += size @ leg.weights
        return np.maximum(costs, 0)

    def _objective(self) -> str:
        asked, horizon = self.timing.objective, self.timing.horizon
        if asked is None:
            if horizon is not None:
                return "final"
            return "average" if self._nudges_fade() else "lasting"
        if asked == "final" and horizon is None:
            raise NetswayError(
                "The final objective takes the cost some time after the last campaign. "
                "Give that time as {option}.",
                "missing-option",
                option=Option("horizon"),
            )
        if asked == "lasting" and horizon is not None and np.isfinite(horizon):
            raise NetswayError(
                "The lasting objective looks at the long run, so it has no horizon. "
                "Leave out {option}, or choose the final or the average objective.",
                "conflicting-options",
                option=Option("horizon"),
            )
        return asked

    def _nudges_fade(self) -> bool:
        flow, time = self.mover.flow, float(self.timing.gaps.sum())
        if np.isinf(time):
            return False
        if self.networks[0].dynamics == "logistic":
            return True
        if not flow.anchor.any():
            return False
        return bool(np.mean(flow.linear(np.ones_like(self.start), time) @ self.weights) < 0.5)

    def _side(self) -> Array | None:
        """Return the sign that all distances keep for ever in each scenario, if there is one."""
        if np.ptp(self.goal, axis=1).any():
            return None
        if self.networks[0].dynamics == "logistic":
            low, high = -self.goal[:, 0], 1 - self.goal[:, 0]
        else:
            flow = self.mover.flow
            pulls = np.where(flow.anchor > 0, flow.view - self.goal, 0)
            low = np.minimum(self.start, pulls).min(axis=1)
            high = np.maximum(self.start, pulls).max(axis=1)
        if np.any((low < 0) & (high > 0)):
            return None
        return np.where(low < 0, -1.0, 1.0)[:, None]

    def _legs(self) -> Iterator[Leg]:
        gaps, horizon = self.timing.gaps.tolist(), self.timing.horizon
        if horizon is not None:
            gaps[-1] = horizon
        total = sum(gaps)
        if self.objective == "average" and not 0 < total < np.inf:
            raise NetswayError(
                f"The average objective cannot average over a time of {total:g}. "
                "Give a finite gap above 0, or choose another objective."
            )
        for campaign, gap in enumerate(gaps):
            last = campaign == self.campaigns - 1
            yield Push(campaign)
            if self.objective == "average":
                yield from self._averaged(gap, total, last)
            elif last:
                yield from self._ending(gap)
            else:
                yield from self.mover.across(gap)

    def _ending(self, horizon: float) -> Iterator[Leg]:
        lasting, mover = self.objective == "lasting", self.mover
        if self.linear and lasting:
            yield self._signed(lasting_weights(self.networks, self.weights))
        elif self.linear:
            weights = np.tile(self.weights, (len(self.start), 1))
            if mover.drifts:
                self._add_constant(mover.flow.forward(self.goal, horizon) - self.goal)
            yield self._signed(mover.flow.backward(weights, horizon))
        else:
            if lasting and mover.flow.anchor.any():
                free = [net.replace(anchor=np.zeros_like(net.anchor)) for net in self.networks]
                mover = Mover(free, self.goal, self.tolerance)
            yield from mover.across(np.inf if lasting else horizon)
            yield Tally(self.weights, signed=False)

    def _averaged(self, gap: float, total: float, last: bool) -> Iterator[Leg]:
        """Yield one gap's part of the average. Step dynamics count the state after each step."""
        net, mover, flow = self.networks[0], self.mover, self.mover.flow
        first = 0.0 if net.dynamics == "consensus" else net.period
        if gap == 0:
            return
        if self.linear:
            if mover.drifts:
                summed = flow.forward_sum(flow.forward(self.goal, first), gap)
                self._add_constant((summed - gap * self.goal) / total)
            weights = np.tile(self.weights / total, (len(self.start), 1))
            yield self._signed(flow.backward(flow.backward_sum(weights, gap), first))
            yield from [] if last else mover.across(gap)
        elif first:
            if total > MOST_STEPS * first:
                raise NetswayError(
                    f"This average runs over {total / first:,.0f} steps, and the limit is "
                    f"{MOST_STEPS:,}. Give a shorter gap or horizon, or choose another objective."
                )
            tally = Tally(self.weights * first / total, signed=False)
            for _ in range(flow.steps(gap)):
                yield from mover.across(first)
                yield tally
        else:
            # Simpson's rule, on panels that double in length as the fast modes die out.
            doublings = int(np.clip(np.log2(1 + gap * mover.fastest_rate), 1, 20))
            widths = gap / 2.0 ** np.r_[doublings, doublings:0:-1]
            for step in (widths / 4).tolist():
                for index, share in enumerate([1, 4, 2, 4, 1]):
                    yield from mover.across(step if index else 0.0)
                    yield Tally(self.weights * share * step / (3 * total), signed=False)

    def _signed(self, weights: Matrix) -> Tally:
        assert self.side is not None
        return Tally(self.side * np.maximum(weights, 0), signed=True)

    def _add_constant(self, away: Matrix) -> None:
        self.constant += np.abs(away) @ self.weights
