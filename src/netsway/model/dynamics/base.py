"""What every dynamics can do, and what it says about itself."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.errors import NetswayError
from netsway.model.structure import Structure

# A bare list is judged after this share of a response time. Later, a nudge drains into those who
# named nobody; earlier, friends of friends do not count.
_NEAR = 0.5


class Propagator(ABC):
    """A dynamics at work on a batch of networks. Row r of any states belongs to draw r % draws.

    Times are in the networks' unit, and may be `inf`.
    """

    @abstractmethod
    def step(self, states: Matrix) -> Matrix:
        """Return the expected states one period later."""

    def step_known(self, states: Matrix) -> Matrix:
        """Return `step`, for states in which nothing is left to chance."""
        return self.step(states)

    @abstractmethod
    def step_back(self, states: Matrix, adjoint: Matrix) -> Matrix:
        """Return the gradient of `adjoint · step(states)` with respect to `states`."""

    @abstractmethod
    def forward(self, states: Matrix, time: float) -> Matrix:
        """Return the expected states `time` later."""

    @abstractmethod
    def through(self, states: Matrix, times: Vector, spend: Matrix, goal: Matrix) -> Array:
        """Return the expected opinions [times, rows, agents], just after each time's spend."""

    @abstractmethod
    def effects(self, weights: Matrix, time: float, start: Vector | None) -> Matrix:
        """Return, up to a factor for each draw, what a nudge to each agent does to a weighted sum.

        At `inf` it is the effect that lasts, or if none does, the effect summed over time.
        `start` is the state to begin from, where that matters.
        """


class Dynamics(str, ABC):
    """A rule by which opinions move. It equals its name, so `net.dynamics == "voter"` works."""

    linear: ClassVar[bool]
    """Expected opinions follow a linear map, exactly."""
    monotone: ClassVar[bool] = True
    """Without negative ties, raising one opinion never lowers another."""
    continuous: ClassVar[bool] = False
    """Time is continuous, and weights are rates. Otherwise all move at once, once a period."""
    binary: ClassVar[bool] = False
    """Opinions are 0 or 1, and an expected opinion is the chance of a 1."""
    worded: ClassVar[bool] = False
    """Answers are words without an order. A 1 then stands for any one of them."""
    irreversible: ClassVar[bool] = False
    """A 1 never turns back into a 0, so a history is a list of events."""
    shares: ClassVar[bool] = False
    """A listener's weights are shares of one opinion, and so sum to 1 at most."""
    normalized: ClassVar[bool] = False
    """Given weights say only how a listener divides its attention."""
    terms: ClassVar[tuple[str, ...]]
    """The parameters by agent that it has."""
    topic_term: ClassVar[str]
    """The one of those that differs by topic."""

    @abstractmethod
    def motion(self, nets: Sequence[Structure], tolerance: float) -> Propagator:
        """Prepare to move states on these draws of one network."""

    @abstractmethod
    def holding(self, net: Structure, held: Array, opinions: Vector) -> dict[str, Vector]:
        """Return the terms that stand in for ties to the `held` agents, fixed at `opinions`."""

    @abstractmethod
    def pinned(self, net: Structure, opinions: Vector) -> dict[str, Vector | float]:
        """Return the terms of agents without ties, who go straight back to `opinions`."""

    @abstractmethod
    def absorbing(
        self, terms: dict[str, Vector], own: Vector, cancelled: Vector, middle: float
    ) -> None:
        """Add to `terms` what is left of merged ties: see `merged_ties`."""

    def response_time(self, net: Structure) -> float:
        """Return about the time in which a typical listener follows its sources."""
        return net.period

    def default_horizon(self, net: Structure, bare: bool) -> float | None:
        """Return a near horizon where the long run means little, as on a `bare` list of ties."""
        if not bare:
            return None
        time = _NEAR * self.response_time(net)
        return time if self.continuous else math.ceil(time / net.period) * net.period

    def check(self, net: Structure) -> None:
        """Refuse a network that breaks this dynamics' assumptions."""
        if self.continuous and net.lags:
            raise NetswayError(
                f"A delay is a number of steps, and {self} dynamics have none. "
                "Leave the delays out, or choose a dynamics that moves in steps."
            )
        if net.shocks_last and "shock_persistence" not in self.terms:
            raise NetswayError(f"Shocks last only under degroot dynamics, not {self}. Omit that.")
        if self.binary and net.news:
            raise NetswayError(f"News moves numbers, not the votes of {self} dynamics. Omit it.")
        if self.binary and net.answers and net.answers.noise.max() > 0.5:
            raise NetswayError("The chance of a flipped answer is over 0.5. Give 0 to 0.5.")

    def given_terms(self, terms: dict[str, Vector], own: Vector) -> Vector | float:
        """Turn a user's terms and self-ties into parameters, in place.

        Return the factor by which that scales each listener's ties.
        """
        return 1.0

    def sampler(
        self, net: Structure, motion: Propagator, time: float, rng: np.random.Generator
    ) -> Callable[[Matrix], Matrix]:
        """Return a function that draws the states `time` later, which is one period at most."""
        size, share = len(net.agents), time / net.period
        spread, noisy = net.noise * math.sqrt(share), bool(net.noise.any())
        # Over part of a period, this keeps the variance of the news at 1 / (1 - p²).
        kept = net.news.persistence**2 if net.news else np.zeros(0)
        fresh = np.sqrt((1 - kept**share) / (1 - kept))

        def votes(states: Matrix) -> Matrix:
            after = motion.step_known(states)
            after[:, :size] = rng.random((len(after), size)) < after[:, :size]
            return after

        def numbers(states: Matrix) -> Matrix:
            after = motion.forward(states, time)
            if noisy:
                after[:, :size] += (shocks := spread * rng.standard_normal((len(after), size)))
                if net.shocks_last:
                    after[:, net.shocks] += net.shock_persistence * shocks
            if len(fresh):
                after[:, -len(fresh) :] += fresh * rng.standard_normal((len(after), len(fresh)))
            return after

        return votes if self.binary else numbers

    def campaign(
        self,
        opinions: Array,
        spend: Array,
        goal: Array | float,
        rng: np.random.Generator | None = None,
    ) -> Array:
        """Move opinions the share `spend` of the way to the goal.

        With `rng`, a vote goes all the way with that chance instead.
        """
        if self.binary and rng is not None:
            spend = rng.random(np.shape(opinions)) < spend
        return opinions + spend * (goal - opinions)
