"""The variances that weigh a voter's tie fairly, where it multiplies a rare change many times.

Such a tie's likelihood is Poisson's. The variances without the tie overstate its evidence several
times over, and those with it understate it. A fifth of its weight gives about the true ratio.
"""

from typing import NamedTuple

import numpy as np

from netsway.arrays import Vector
from netsway.inference.families.votes.panel import BitPanel
from netsway.inference.search.fit import Fit

_SECANT = 0.2  # It is 0.25 where a tie multiplies the chance by 4, and 0.17 where by 30.
# Changes. From the first number to the second, the variances pass over to the mean weight. A tie is
# then sure even at its whole weight, and an alike source or another delay must not count twice.
_FEW, _AMPLE = 5, 25


class Excess(NamedTuple):
    """The part of each candidate's weight above the listener's usual chance of a change."""

    mean: Vector  # Present or not.
    counted: Vector  # In the variances.

    @classmethod
    def of(
        cls, panel: BitPanel, fit: Fit[BitPanel], before: Fit[BitPanel], floor: float
    ) -> "Excess":
        """`fit` is the round after `before`, under this `floor` on chances. It is 0 at first."""
        listener = fit.shortlist.listener
        excess = np.maximum(fit.weight - (panel.flips / np.maximum(panel.known, 1))[listener], 0)
        chance = before.coefficient + floor if floor else before.noise[listener]
        changes = fit.weight * chance / (fit.variance + 1e-30)  # Those that the tie brought about.
        ample = np.minimum(np.maximum((changes - _FEW) / (_AMPLE - _FEW), 0), 1)
        mean = np.minimum(fit.probability * excess, fit.coefficient)
        return cls(mean, ample * mean + (1 - ample) * _SECANT * excess)
