"""Score tests for a trend or a shift that everybody's views share, beside real ties.

A test of the answers alone must allow for any slow swing, and so misses what a short series holds.
A fit's residuals have the ties' own swings taken out. False ties stand in for the drift by way of
the mean vote, so the tests leave out what that foretells.
"""

from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Vector
from netsway.inference.constants import NOISE_STEPS

_MARGIN = 0.1  # The share of the steps at either end that holds no date (Andrews 1993).


class Drift(NamedTuple):
    trend: float = 0.0  # The size of its z.
    shift: float = 0.0  # The same, at the likeliest date.
    date: float = np.nan  # The first time after that shift.

    @classmethod
    def of(cls, residuals: Array, middle: Vector, clock: Vector) -> "Drift":
        """`residuals` are [listener, step], of the first steps. Those of 0 do not count."""
        count = (residuals != 0).sum(axis=0, dtype=np.int32)
        steps = np.flatnonzero(count)
        steps = steps[np.argsort(clock[steps], kind="stable")]
        times, root = clock[steps], np.sqrt(count[steps])
        firsts = np.flatnonzero(np.diff(times, prepend=-np.inf))
        dated = firsts[np.abs(firsts - len(steps) / 2) <= (0.5 - _MARGIN) * len(steps)]
        if len(firsts) < NOISE_STEPS or not len(dated):
            return cls()
        basis = np.linalg.qr(np.column_stack([root, root * middle[steps]]))[0]
        left = residuals.sum(axis=0)[steps] / root
        left -= basis @ (left @ basis)
        left /= left.std() + 1e-20
        line = root * times - basis @ (root * times @ basis)
        sums = (root[:, None] * np.column_stack([left, root, basis])).cumsum(axis=0)[dated - 1]
        squares = np.maximum(sums[:, 1] - np.vecdot(sums[:, 2:], sums[:, 2:]), 1e-9)
        shifts = np.abs(sums[:, 0]) / np.sqrt(squares)
        trend = abs(line @ left) / np.sqrt(line @ line + 1e-9)
        return cls(float(trend), float(shifts.max()), float(times[dated[shifts.argmax()]]))
