"""What the whole network teaches about the strength of a tie."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.inference.search.shortlist import Shortlist
from netsway.runtime.jit import kernel, routine

_SHAPES = 4
_NARROWEST = 0.15  # Of the mean weight. No smaller spread counts in the choice of a shape.
_DEGREES = 6  # Of freedom, of Student's t: a listener whose weights stray far gets a wider prior.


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
        return float(self.variation * self.typical(np.array(2.0)))

    def typical(self, sources: Array) -> Vector:
        return self.scale / _dilution(np.maximum(sources, 1), self.shape)

    def by_count(self, most: int) -> Vector:
        """Return the mean weight with each number of sources, from 0 to at least `most`."""
        return self.scale * _undiluted(self.shape, 1 << most.bit_length())

    def learn(
        self, shortlist: Shortlist, probability: Vector, weight: Vector, variance: Vector
    ) -> tuple["WeightPrior", Vector]:
        """Refit to the weights found. Also return the prior's spread for each listener."""
        ties = shortlist.starts, probability, shortlist.by_pair(probability), shortlist.pair
        table = np.zeros((5, shortlist.roster.agents))
        prior = float(self.scale), self.shape, float(self.variation), bool(self.total)
        scale, shape, variation = _learn_weights(*ties, weight, variance, *prior, table)
        return WeightPrior(scale, shape, variation, self.total, self.slack), table[4]


@kernel
def _learn_weights(
    starts: Indices,
    probability: Vector,
    of_pair: Vector,
    pair: Indices,
    weight: Vector,
    variance: Vector,
    scale: float,
    shape: int,
    variation: float,
    fixed: bool,
    table: Matrix,
) -> tuple[float, int, float]:
    """Return the prior's three numbers. The last row of `table` gets each listener's spread."""
    sources, sums, squares, sizes, count = table[0], table[1], table[2], table[3], 0.0
    for i in range(len(sources)):
        overlap = 0.0
        for e in range(starts[i], starts[i + 1]):
            size = max(weight[e], 1e-6)
            sources[i] += probability[e]
            sums[i] += probability[e] * size
            squares[i] += probability[e] * (size * size + variance[e])
            overlap += probability[e] * of_pair[pair[e]]
        # A tie that exists has, in expectation, this many fellows, itself included.
        sizes[i] = max(sources[i] + 1 - overlap / max(sources[i], 1e-300), 1.0)
        count += sources[i]
    kept, least = shape, np.inf
    for form in range(_SHAPES if count > 1 else 0):
        mean = square = jacobian = 0.0
        for i in range(len(sources)):
            dilution = _dilution(sizes[i], form)
            mean, square = mean + dilution * sums[i], square + dilution**2 * squares[i]
            jacobian += math.log(dilution) * sources[i]
        mean /= count
        spread = max(square / count - mean**2, (_NARROWEST * mean) ** 2)
        loss = count * math.log(spread + 1e-300) / 2 - jacobian
        if form == kept if fixed or count < 10 else loss < least:
            # A few imagined ties keep the prior wide until many real ones agree.
            variation = min(math.sqrt((count * spread / mean**2 + 2) / (count + 3)), 1.5)
            least, shape, scale = loss, form, scale if fixed else (count * mean + 0.3) / (count + 1)
    for i in range(len(sources)):
        mean = scale / _dilution(sizes[i], shape)
        strays, usual = (
            squares[i] - 2 * mean * sums[i] + mean**2 * sources[i],
            (variation * mean) ** 2,
        )
        table[4, i] = math.sqrt(max(usual, (_DEGREES * usual + strays) / (_DEGREES + sources[i])))
    return scale, shape, variation
