"""The shape of one shared effect: when it begins, how long it lasts, and how sources add up.

A line through the share of one's sources shows contagion of any shape, but a plan must know which.
Shapes are weighed by Cox's partial likelihood, with a risk of 1 + θ × exposure in each cell.
"""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logsumexp

from netsway.arrays import Vector
from netsway.inference.families.adoption.exposure import Exposure
from netsway.inference.families.adoption.hazards import RiskSet
from netsway.inference.families.adoption.memories import FOR_EVER, MEMORIES, after, cost
from netsway.model.parameters import Contagion
from netsway.model.structure import scaled_rows

# A listener's ties sum to their number to this power, with this prior chance. At 0 the share of
# one's sources counts, and at 1 each tie is as strong whoever else is heard.
POWERS = {0.0: 0.45, 0.25: 0.07, 0.5: 0.07, 0.75: 0.07, 1.0: 0.34}
# Those with more sources may adopt sooner by themselves, which would pass for a higher power. Their
# baseline goes by 1 + their number to this power, with this prior chance.
_TILTS = {0.0: 0.8, -0.4: 0.05, 0.3: 0.05, 0.6: 0.05, 1.0: 0.05}
# What the mean exposure of the exposed may add to a risk of 1.
_RISKS = np.geomspace(0.01, 1000, 41)
_ONSETS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48)  # The best of these latencies is then refined.


def sources(shares: csr_array) -> Vector:
    return (shares > 0).sum(axis=1)


def alone(shares: csr_array, tilt: float) -> Vector:
    """Return each person's factor on the rate of adopting alone."""
    factors = (1.0 + sources(shares)) ** tilt
    return factors / factors.mean()


class Shape(NamedTuple):
    power: float = 0.0
    memory: Contagion = FOR_EVER

    def ties(self, shares: csr_array) -> csr_array:
        """Return the ties' rates at an effect of 1."""
        return scaled_rows(shares, np.maximum(sources(shares), 1) ** self.power)


Hearing = Callable[[Shape], Exposure]


class Shapes:
    """A search by one coordinate at a time. `scores` are log posteriors, up to a constant."""

    def __init__(self, rows: RiskSet, shares: csr_array, heard: Hearing) -> None:
        self._rows, self._heard = rows, heard
        record, factors = rows.record, [alone(shares, tilt) for tilt in _TILTS]
        self._own = np.array([one[record.adopter] for one in factors])
        self._all = np.array([record.at_risk(one).ravel()[record.adoption_cell] for one in factors])
        self.scores: dict[Shape, float] = {}
        self.tilts: dict[Shape, float] = {}  # The likeliest under each shape.
        self._weigh([Shape(0.0), Shape(1.0)])
        self._weigh(Shape(self.best.power, memory) for memory in MEMORIES)
        self._weigh_latencies()
        before = None
        while before != self.best:
            power, memory = before = self.best
            wait = int(memory.latency)
            self._weigh(Shape(other, memory) for other in POWERS)
            self._weigh(Shape(power, other) for other in after(wait))
            kind = after(wait).index(memory)
            self._weigh(Shape(power, after(k)[kind]) for k in (wait - 1, wait + 1) if wait)

    @property
    def best(self) -> Shape:
        return max(self.scores, key=self.scores.__getitem__)

    def _weigh_latencies(self) -> None:
        """Try each onset with an effect that lasts, and with one that ends before the next."""
        power, longest = self.best.power, self._rows.record.lists.length.max()
        late = [
            Shape(power, memory)
            for wait in _ONSETS
            for memory in after(wait)
            if wait < longest / 2
            and memory.fading == 1
            and memory.contagious in (math.inf, min(max(wait // 4 * 2, 1), 6))
        ]
        self._weigh(late)
        if late:
            wait = int(max(late, key=self.scores.__getitem__).memory.latency)
            self._weigh(Shape(power, memory) for memory in after(wait))

    def _weigh(self, shapes: Iterable[Shape]) -> None:
        for shape in shapes:
            if shape not in self.scores:
                prior = math.log(POWERS[shape.power]) - cost(shape.memory)
                fits = self._fits(self._heard(shape)) + np.log(list(_TILTS.values()))
                self.scores[shape] = float(logsumexp(fits)) + prior
                self.tilts[shape] = list(_TILTS)[fits.argmax()]

    def _fits(self, exposure: Exposure) -> Vector:
        """Return the log likelihood under each tilt, summed over θ on a log scale."""
        record, own = self._rows.record, exposure.at_adoptions()
        total = np.maximum(exposure.by_cell(record.group).ravel()[record.adoption_cell], 0)
        risks = _RISKS / (own[own > 0].mean() if own.any() else 1)
        logs = [np.log((self._own + r * own) / (self._all + r * total)).sum(axis=1) for r in risks]
        return logsumexp(logs, axis=0)
