"""Busy and quiet stretches, in which everybody changes their vote more or less often.

In a lull, any two people who disagree stay so for longer than one pace allows, and in a rush they
soon agree. So under one pace, a tie's score varies far more than its curvature says. The log of the
pace is an AR(1) series, which each round moves by one step of Fisher scoring.
"""

import math
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.inference.families.smoother import smoothed
from netsway.inference.series import summed_over

_LONGEST_STEP = 1.0  # In log pace. Newton's method would answer a fivefold rush with a step of 4.
_SPANS = (1, 8)  # Steps. One shows a sudden rush, and the other a slight one that lasts.


class Pace(NamedTuple):
    factor: Vector  # On each step's chances of a change, or on their odds.
    complexity: float = 0.0  # The nats that this series costs, by Laplace's method.

    def refitted(self, by_pace: Matrix, usual: float) -> "Pace":
        """Return the next pace, of which a factor of 1 gives the mean chance of a change.

        `by_pace` holds each step's score and information in its log pace. `usual` is that chance
        where the factors are on odds, and else 0.
        """
        score, information = by_pace
        if not (seen := information > 0).any():
            return self
        present = np.log(self.factor)
        reading = present + score / np.where(seen, information, 1)
        reading -= (mean := np.average(reading, weights=information))
        level, cost = smoothed(reading, information)
        factor = self.factor * np.exp((mean + level - present).clip(-_LONGEST_STEP, _LONGEST_STEP))
        on_chances = factor / (1 + (factor - 1) * usual)
        return Pace(factor / on_chances[seen].mean(), cost)


def unevenness(residuals: Array, before: Array) -> float:
    """Return the z of listeners changing their votes in the same stretches, in either direction."""
    # A vote's residual r is its miss over its deviation, so the miss is r |r| / (1 + r²).
    misses = np.square(residuals)
    misses /= 1 + misses
    misses = np.copysign(misses, residuals) * (1 - 2 * before)
    misses -= misses.mean(axis=1, keepdims=True)
    scores = []
    for span in _SPANS:
        sums = summed_over(misses, span)
        squares = np.square(sums)
        together = np.square(sums.sum(axis=0)) - squares.sum(axis=0)
        variance = 2 * (np.square(squares.sum(axis=0)).sum() - np.vdot(squares, squares))
        scores.append(together.sum() / math.sqrt(max(variance, 0) + 1e-9))
    return max(scores)
