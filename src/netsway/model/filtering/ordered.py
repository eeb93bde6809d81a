"""An ordered answer as a Gaussian reading, by moment matching (assumed-density filtering)."""

import math

from netsway.arrays import Vector
from netsway.runtime.jit import routine

_FARTHEST = 20.0  # Standard deviations. Beyond, a normal tail's mass underflows when squared.
_LEAST_INFORMATION = 1e-4  # Keeps the variance of a reading that says nothing finite.


@routine
def as_reading(
    levels: Vector, answer: float, mean: float, variance: float
) -> tuple[float, float, float]:
    """Take `answer` as the level nearest to a value whose forecast is N(mean, variance).

    Return the surprise and the total variance of the Gaussian reading that would move the forecast
    as this answer does, and the answer's log probability. With no levels, it is that reading.
    """
    if not len(levels):
        return answer - mean, variance, -(math.log(variance) + (answer - mean) ** 2 / variance) / 2
    at = 0
    while at + 1 < len(levels) and 2 * answer > levels[at] + levels[at + 1]:
        at += 1
    spread = math.sqrt(variance)
    low = ((levels[at - 1] + levels[at]) / 2 - mean) / spread if at else -1e4
    high = ((levels[at] + levels[at + 1]) / 2 - mean) / spread if at + 1 < len(levels) else 1e4
    side = 1.0 if low + high > 0 else -1.0  # erfc is exact in the upper tail only.
    low, high = min(side * low, side * high), max(side * low, side * high)
    beyond = max(low - _FARTHEST, 0.0)
    low, high = low - beyond, high - beyond
    mass = max(math.erfc(low / math.sqrt(2)) - math.erfc(high / math.sqrt(2)), 1e-200) / 2
    at_low = math.exp(-low * low / 2) / (math.sqrt(2 * math.pi) * mass)
    at_high = math.exp(-high * high / 2) / (math.sqrt(2 * math.pi) * mass)
    shift = at_low - at_high
    information = min(max(shift * shift - low * at_low + high * at_high, _LEAST_INFORMATION), 1.0)
    surprise = side * (shift + beyond) * spread / information
    return surprise, variance / information, math.log(mass) - beyond * (low + beyond / 2)
