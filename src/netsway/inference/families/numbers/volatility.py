"""Stochastic volatility: in turbulent stretches, everybody's shocks are larger at once.

Sources then also stand far apart, so a regression that weighs all steps alike finds ties in a few
coincidences. The log of the common variance is an AR(1) series, and the log of each step's mean
square is a noisy reading of it (Harvey, Ruiz and Shephard 1994).
"""

import math
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Vector
from netsway.inference.constants import HUBER, NOISE_STEPS, SURPRISING
from netsway.inference.families.smoother import smoothed
from netsway.inference.series import centred

# The least variance of shocks alone. In a deeper lull people have stopped listening too, and ties
# that cancel their anchors would fit its steps.
CALMEST = 0.2
_STILL = 0.01  # Of the mean square. It keeps the log finite where nobody moves.
_HIDDEN = 0.1  # Of the answers' noise. Smaller shocks are lost in the error of the smoothed series.
_MANY = 16  # Listeners. The distances of fewer from their own mean go together by themselves.
_SLIGHT = 0.02  # At this correlation, shocks vary in size by about an eighth, which does no harm.


class Volatility(NamedTuple):
    variance: Vector  # A factor for each step, with a mean of 1.
    complexity: float  # The nats that this series costs, by Laplace's method.

    @classmethod
    def of(cls, squares: Array, least: float = 0.0) -> "Volatility":
        """Smooth the squared residuals [listener, step]. Those of 0 do not count.

        No step gets under `least` times the median variance.
        """
        from scipy.special import digamma, polygamma

        count = np.count_nonzero(squares, axis=0)
        seen, half = count > 0, np.maximum(count, 1) / 2
        means = squares.sum(axis=0, dtype=float) / (2 * half)
        reading = np.log(means + _STILL * means[seen].mean() + 1e-30) + np.log(half) - digamma(half)
        precision = seen / polygamma(1, half)
        reading -= np.average(reading, weights=precision)
        level, cost = smoothed(reading, precision)
        variance = np.maximum(np.exp(level - np.median(level[seen])), least)
        return cls(variance / variance[seen].mean(), cost)

    def pace(self, noise: float, contacted: Indices) -> Vector:
        """Return each step's pace, if this is the variance of raw changes.

        The share `noise` of that comes from the answers, and is the same at any pace.
        """
        pace = np.maximum(self.variance - noise, _HIDDEN * noise)
        pace /= pace.mean() / self.variance.mean()
        pace[contacted] = 1  # A contact moves people as far at any pace.
        return pace


def is_turbulent(residuals: Array) -> bool:
    """Whether many listeners' residuals [listener, step] are large in the same steps.

    What moves all of them alike is left out, since news would do that.
    """
    counted = residuals != 0
    count = counted.sum(axis=0, dtype=np.float32)
    if np.count_nonzero(count > 1) < NOISE_STEPS:
        return False
    alike = residuals.clip(-HUBER, HUBER).sum(axis=0) / np.maximum(count, 1) * (count >= _MANY)
    # No outlier decides on this scale, and it is smooth at 0, where repeated answers lie.
    sizes = centred(np.log1p(np.square(residuals - alike)), counted)
    squares, pairs = float(np.vdot(sizes, sizes)), float(count @ (count - 1))
    products = np.square(sizes.sum(axis=0)).sum() - squares
    correlation = products / pairs / (squares / count.sum() + 1e-20)
    return bool(correlation > max(SURPRISING * math.sqrt(2 / pairs), _SLIGHT))
