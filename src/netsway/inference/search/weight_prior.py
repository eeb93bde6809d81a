"""What the whole network teaches about the strength of a tie.

The prior is learnt by EM. A weight's prior mean depends on the size of the set that it is in, so
the search averages what the M step needs over each listener's sets. Their mean size would not do:
where ties are in doubt, each round would then make the weights larger and more alike.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.inference.search.shortlist import Shortlist
from netsway.runtime.jit import kernel, routine, subroutine

_SHAPES = 4
MOMENTS = 2 * _SHAPES + 1  # The length of a set's sufficient statistics.
_NARROWEST = 0.15  # Of the mean weight. No smaller spread is believed.
_DEGREES = 6  # Of freedom, of Student's t: a listener whose weights stray far gets a wider prior.
_FEWEST = 10  # Ties. Fewer cannot show a shape.


@routine
def _dilution(sources: Array, shape: int) -> Array:
    """Return how far the mean weight falls with k sources: not at all, or as √k, k + 1 or k."""
    if shape == 1:
        return np.sqrt(sources)
    return 0 * sources + 1.0 if shape == 0 else sources + (shape == 2)


@cache
def _undiluted(shape: int, count: int) -> Vector:
    return 1 / _dilution(np.maximum(np.arange(count), 1), shape)


@dataclass(frozen=True, eq=False)
class WeightPrior:
    """Weights are normal, around a mean that may fall as a listener has more sources."""

    scale: float
    shape: int = 1
    variation: float = 0.7  # The standard deviation, as a share of the mean.
    total: float | None = None  # The known sum of a listener's weights.
    slack: float = 1e-3  # The standard deviation of that sum, as a share of it.

    @classmethod
    def summing_to(cls, total: float, slack: float = slack) -> "WeightPrior":
        return cls(total, 3, total=total, slack=slack)

    @property
    def usual_spread(self) -> float:
        """The standard deviation of a weight, for a listener with two sources."""
        return float(self.variation * self.by_count(2)[2])

    def by_count(self, most: int) -> Vector:
        """Return the mean weight with each number of sources, from 0 to at least `most`."""
        return self.scale * _undiluted(self.shape, 1 << most.bit_length())

    def learn(
        self, shortlist: Shortlist, probability: Vector, moments: Matrix, spread: Vector
    ) -> tuple["WeightPrior", Vector]:
        """Refit to the `moments` [listener, moment] that a search found under this `spread`.

        Also return the prior's new spread for each listener.
        """
        ties = shortlist.starts, probability, shortlist.by_pair(probability), shortlist.pair
        prior = float(self.scale), self.shape, float(self.variation), bool(self.total)
        scale, shape, variation = _learn_weights(*ties, moments, *prior, spread := spread.copy())
        return WeightPrior(scale, shape, variation, self.total, self.slack), spread


@subroutine
def write_moments(moments: Vector, count: int, total: float, squares: float) -> None:
    """Write the sufficient statistics of a set of `count` ties, from their weights' two sums."""
    for shape in range(_SHAPES):
        share = 1 / _dilution(float(max(count, 1)), shape)
        moments[shape], moments[_SHAPES + shape] = total * share, count * share * share
    moments[2 * _SHAPES] = squares


@kernel
def _learn_weights(
    starts: Indices,
    probability: Vector,
    of_pair: Vector,
    pair: Indices,
    moments: Matrix,
    scale: float,
    shape: int,
    variation: float,
    fixed: bool,
    spread: Vector,
) -> tuple[float, int, float]:
    """Return the prior's three numbers, and update each listener's `spread`."""
    count, best, fitted = 0.0, -1.0, scale
    for i in range(len(spread)):
        count += moments[i, _SHAPES]
    free = count >= _FEWEST and not fixed
    for form in range(0 if free else shape, _SHAPES if free else shape + 1):
        product = square = 1e-300  # Weighted least squares of the weights on 1 / dilution.
        for i in range(len(spread)):
            product += moments[i, form] / spread[i] ** 2
            square += moments[i, _SHAPES + form] / spread[i] ** 2
        if product * (product / square) > best:
            best, shape, fitted = product * (product / square), form, max(product / square, 0.0)
    if count > 1 and not fixed:
        scale = (count * fitted + 0.3) / (count + 1)
    relative = 0.0
    for i in range(len(spread)):
        sources = overlap = 0.0
        for e in range(starts[i], starts[i + 1]):
            sources, overlap = sources + probability[e], overlap + probability[e] * of_pair[pair[e]]
        # A tie that exists has, in expectation, this many fellows, itself included.
        fellows = max(sources + 1 - overlap / max(sources, 1e-300), 1.0)
        spread[i] = scale / _dilution(fellows, shape)
        relative += _squared_error(moments[i], scale, shape) / spread[i] ** 2
    if count > 1:  # A few imagined ties keep the prior wide until many real ones agree.
        variation = min(math.sqrt((max(relative, count * _NARROWEST**2) + 2) / (count + 3)), 1.5)
    for i in range(len(spread)):
        usual, error = (variation * spread[i]) ** 2, _squared_error(moments[i], scale, shape)
        own = (_DEGREES * usual + error) / (_DEGREES + moments[i, _SHAPES])
        spread[i] = math.sqrt(max(usual, own))
    return scale, shape, variation


@subroutine
def _squared_error(moments: Vector, scale: float, shape: int) -> float:
    """Return the expected sum of a listener's squared distances from their prior mean."""
    return moments[2 * _SHAPES] - scale * (2 * moments[shape] - scale * moments[_SHAPES + shape])
