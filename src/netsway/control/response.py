"""How far contacts really move people, where past campaigns have measured it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from netsway.arrays import Matrix, Vector
from netsway.errors import Message
from netsway.model.network import Network
from netsway.model.response import FreeResponse
from netsway.model.uncertainty import INTERVAL

_QUANTILES = 40  # Two lie beyond each end of a 90% interval.


class Moved(NamedTuple):
    """The share of the way to the goal that a full contact moved people, with its 90% interval."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class MeasuredResponse:
    """Past contacts of size `recorded` had the effect `moved`, and the plan's have the size `cap`.

    A cap that differs from the recorded one has two readings. It may describe the same contact
    anew, which then moves people as it did; or a stronger or weaker one, which moves them in
    proportion. The cap is corrected as far as both readings require, so a cap that the user has
    already set to the measured move is not cut a second time.
    """

    moved: Moved
    recorded: float
    cap: float

    @classmethod
    def of(cls, net: Network, cap: float) -> "MeasuredResponse | None":
        if net.response is None or cap <= 0:
            return None
        recorded = net.contact_size or cap
        return cls(Moved(*(recorded * share for share in net.response)), recorded, cap)

    @property
    def excludes_cap(self) -> bool:
        low, high = self._effect(np.array([self.moved.low, self.moved.high]))
        return bool(high < 1 or low > 1)

    @property
    def effect(self) -> float:
        """The mean of the real move, as a multiple of u."""
        return float(self.effects.mean())

    @property
    def effects(self) -> Vector:
        """Evenly spaced quantiles of that multiple."""
        error = (self.moved.high - self.moved.low) / (2 * ndtri(INTERVAL[1]))
        moves = self.moved.estimate + error * ndtri((np.arange(_QUANTILES) + 0.5) / _QUANTILES)
        return self._effect(moves)

    def _effect(self, moves: Vector) -> Vector:
        readings = [np.ones_like(moves), moves / self.cap, moves / self.recorded]
        return np.clip(np.median(readings, axis=0), 0, 1 / self.cap)

    @property
    def note(self) -> Message:
        return Message(
            "Past contacts moved people {moved.estimate:.2g} of the way to the goal (90% interval "
            "{moved.low:.2g} to {moved.high:.2g}), so the cost and the gain take a full contact to "
            "move them {taken:.2g}, and not the cap of {cap:.2g}.",
            "measured-response",
            moved=self.moved,
            taken=self.effect * self.cap,
            cap=self.cap,
        )


def told_the_goal(net: Network, goals: Matrix) -> Network:
    """Return `net` with the response that its fit would have measured, had it known the goal."""
    if net.free_response is None or np.ptp(goals):
        return net
    response = FreeResponse(*net.free_response).toward(float(goals.flat[0]))
    return net if response is None else net.replace(response=response)


def correction(net: Network, cap: float) -> MeasuredResponse | None:
    """Return what was measured, if its interval excludes `cap`, the size of the largest contact."""
    measured = MeasuredResponse.of(net, cap)
    return measured if measured is not None and measured.excludes_cap else None
