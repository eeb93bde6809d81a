"""The cost of plans, and the exact gain of every (campaign, agent) pair, in two passes."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.control.moves import Move, Mover
from netsway.control.side import lasting_side
from netsway.control.timing import Timing
from netsway.errors import NetswayError
from netsway.model.linalg.longrun import lasting_weights
from netsway.model.network import Network
from netsway.runtime.memory import require_memory
from netsway.runtime.pool import Pool

LARGE = 50_000  # Agents times scenarios, from which series are cut sooner and passes share threads.
MOST_STEPS = 10_000  # Of a course that is followed step by step.
ENDLESS = 1e9  # Periods that stand for an endless gap, where times must add up.


class Push(NamedTuple):
    """A campaign: each distance from the goal shrinks by the factor 1 - u."""

    campaign: int


class Tally(NamedTuple):
    """Add `weights @ away` to the cost, or `weights @ |away|` unless the sign is known."""

    weights: Array
    signed: bool


Leg = Push | Tally | Move


class Course:
    """What happens from now until the cost is taken, as a list of legs.

    `states` is (scenarios, width), `goal` (scenarios, agents), and `weights` sum to 1.
    """

    def __init__(
        self,
        networks: Sequence[Network],
        states: Matrix,
        goal: Matrix,
        weights: Vector,
        timing: Timing,
    ) -> None:
        self.networks, self.states, self.goal, self.timing = networks, states, goal, timing
        self.target = networks[0].lift(goal)
        self.start, self.size = states - self.target, goal.shape[1]
        self.weights = self._padded(weights)
        self.campaigns = len(timing.gaps)
        self.tolerance = 1e-13 if states.size < LARGE else 1e-6
        self.mover = Mover(networks, self.target, self.tolerance)
        self.dynamics = networks[0].dynamics
        self.objective = self._objective()
        self._lay_out()

    def _lay_out(self) -> None:
        """Work out how costs are taken, and the `work` of that."""
        networks, states = self.networks, self.states
        self.side = lasting_side(networks, states, self.goal, self.objective != "lasting")
        self.linear = self.side is not None and self.dynamics.linear
        """Whether the cost is linear in each campaign's spend."""
        self.positive = self.linear and all(net.monotone for net in networks)
        """Whether it is also a positive sum of products of factors 1 - u, as every floor needs."""
        self.constant = np.zeros(len(networks))
        self.legs = list(self._legs())
        require_memory(
            8 * states.size * (len(self.legs) + 4),
            "Planning over so many steps and agents",
            "Use fewer campaigns or draws, or a shorter gap or horizon.",
        )
        self.work = sum(getattr(leg, "work", 5.0 * states.size) for leg in self.legs)

    def __reduce__(self) -> tuple[Any, ...]:
        # The flow and the legs are worked out again, so a pickle holds only the task.
        return type(self), (
            self.networks,
            self.states,
            self.goal,
            self.weights[: self.size],
            self.timing,
        )

    def costs(self, spend: Array) -> Matrix:
        """Return the costs (plans, scenarios) of spends (plans, campaigns, agents).

        They are smooth, for the search. Unless the dynamics are linear they are approximate.
        """
        return self._forward(1 - self._padded(spend), 0.0, [])

    def outcome(self, spend: Matrix) -> Vector:
        """Return the cost of one spend in each scenario, to report: exact, or else simulated."""
        if self.dynamics.linear:
            return self.costs(spend[None])[0]
        period = self.mover.flow.period
        gaps = np.minimum(self.timing.spans, ENDLESS * period)
        times = np.append(0, np.cumsum(gaps))
        if self.objective == "average":
            reads = period * np.arange(1, round(times[-1] / period) + 1)
        else:
            endless = self.objective == "lasting" or np.isinf(self.timing.spans[-1])
            reads = np.array([np.inf if endless else times[-1]])
        # An average counts the state after a step, which comes before the campaign at that time.
        early = period / 2 if self.objective == "average" else 0
        order = np.argsort(np.append(times[:-1], reads - early), kind="stable")
        moments = period * np.round(np.append(times[:-1], reads)[order] / period)
        spends = np.vstack([spend, np.zeros((len(reads), self.size))])[order]
        return self.distances(self.path(moments, spends)[order >= len(spend)]).mean(axis=0)

    def outcomes(self, spends: Sequence[Matrix]) -> Matrix:
        """Return [spend, scenario] the costs of spends whose mean is wanted."""
        return np.array([self.outcome(spend) for spend in spends])

    @cached_property
    def without(self) -> Vector:
        """The outcome of no campaign."""
        return self.outcome(np.zeros((self.campaigns, self.size)))

    def path(self, times: Vector, spend: Matrix) -> Array:
        """Return the expected opinions (times, scenarios, agents) just after each time's spend."""
        return self.mover.flow.through(self.states, times, spend, self.goal)

    def distances(self, opinions: Array) -> Array:
        """Return the mean distance from the goal of opinions (..., scenarios, agents)."""
        return np.abs(opinions - self.goal) @ self.weights[: self.size]

    def gains(self, spend: Array, smoothing: float = 0.0) -> tuple[Matrix, Array]:
        """Return the costs, and the fall in mean cost per unit of each single spend.

        `smoothing` rounds the corner of |distance| over that width.
        """
        kept = 1 - self._padded(spend)
        states: list[Array] = []
        passes: list[Callable[[], Any]] = [
            partial(job, kept, smoothing, states) for job in (self._forward, self._backward)
        ]
        if self.linear and self.start.size >= LARGE:
            # With known signs the backward pass needs nothing from the forward one.
            with Pool() as pool:
                costs, adjoints = pool.map(lambda _, job: job(), passes)
        else:
            costs, adjoints = (job() for job in passes)
        arriving = [x for leg, x in zip(self.legs, states, strict=True) if isinstance(leg, Push)]
        gains = np.empty_like(kept)
        for campaign, (away, adjoint) in enumerate(zip(arriving, adjoints, strict=True)):
            np.einsum("psa,psa->pa", away, adjoint, out=gains[:, campaign])
        gains /= len(self.start)
        return costs, gains[:, :, : self.size]

    def _padded(self, values: Array) -> Array:
        """Return values by agent as whole states: neither a contact nor the cost has a past."""
        extra = self.start.shape[1] - self.size
        return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, extra)]) if extra else values

    def _backward(self, kept: Array, smoothing: float, states: list[Array]) -> list[Array]:
        """Return what each distance adds to the cost, just after each campaign."""
        adjoints = []
        # Without anchors, the flow leaves the long-run weights as they are.
        steady = self.linear and self.objective == "lasting" and not self.mover.drifts
        adjoint = np.zeros((len(kept), *self.start.shape))
        for index, leg in reversed(list(enumerate(self.legs))):
            away = adjoint if self.linear else states[index]
            if isinstance(leg, Push):
                adjoints.append(adjoint)
                steady = steady and kept[:, leg.campaign].min() == 1
                adjoint = adjoint * kept[:, leg.campaign, None]
            elif isinstance(leg, Move):
                adjoint = adjoint if steady else leg.backward(away, adjoint)
            elif leg.signed:
                adjoint += leg.weights
            else:
                slope = away / np.hypot(away, smoothing) if smoothing else np.sign(away)
                adjoint += leg.weights * slope
        return adjoints[::-1]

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
        if self.timing.objective is not None:
            return self.timing.objective
        if self.timing.horizon is not None:
            return "final"
        return "average" if self._nudges_fade() else "lasting"

    def _nudges_fade(self) -> bool:
        flow, time = self.mover.flow, float(self.timing.gaps.sum())
        if np.isinf(time):
            return False
        if not self.dynamics.linear:
            return True
        if not flow.anchor.any():
            return False
        left = flow.linear(np.ones_like(self.goal), time) @ self.weights[: self.size]
        return bool(np.mean(left) < 0.5)  # Most of a nudge is gone before the campaigns end.

    def _legs(self) -> Iterator[Leg]:
        gaps = self.timing.spans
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
        if self.positive and lasting and self.start.shape[1] == self.size:
            yield self._signed(lasting_weights(self.networks, self.weights))
            return
        if lasting and mover.flow.anchor.any():
            free = [net.replace(anchor=np.zeros_like(net.anchor)) for net in self.networks]
            mover = Mover(free, self.target, self.tolerance)
        time = np.inf if lasting else horizon
        if self.linear:
            if mover.drifts:
                self._add_constant(mover.flow.forward(self.target, time) - self.target)
            yield self._signed(
                mover.flow.backward(np.tile(self.weights, (len(self.start), 1)), time)
            )
        else:
            yield from mover.across(time)
            yield Tally(self.weights, signed=False)

    def _averaged(self, gap: float, total: float, last: bool) -> Iterator[Leg]:
        """Yield one gap's part of the average. Step dynamics count the state after each step."""
        mover, flow = self.mover, self.mover.flow
        first = 0.0 if self.dynamics.continuous else flow.period
        if gap == 0:
            return
        if self.linear:
            if mover.drifts:
                summed = flow.forward_sum(flow.forward(self.target, first), gap)
                self._add_constant((summed - gap * self.target) / total)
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
        if self.positive:  # Only rounding makes one negative.
            weights[:, : self.size] = np.maximum(weights[:, : self.size], 0)
        return Tally(self.side * weights, signed=True)

    def _add_constant(self, away: Matrix) -> None:
        self.constant += np.abs(away) @ self.weights
