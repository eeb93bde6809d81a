"""The ties that the tests look for. This prior affects their power, and not their validity."""

import math

import numpy as np

from netsway.arrays import Array, Matrix

SOURCES = 3  # Of a usual listener.
OPPOSED = 0.1  # The share of negative ties.
_CORRELATION = 0.15  # Between a source's surprise and the listener's next one.


def density(allowed: Array) -> float:
    """Return the chance of each of the ties that are allowed, as [listener, source]."""
    return min(SOURCES * len(allowed) / max(int(allowed.sum()), 1), 0.5)


def expected_size(z: Matrix, steps: int, allowed: Array) -> Matrix:
    """Return each tie's posterior mean under a spike and slab, from its z-score over `steps`."""
    signal = max(steps * _CORRELATION**2, 1)
    shrink, chance = signal / (1 + signal), density(allowed)
    factor = np.exp(np.minimum(shrink * z * z / 2, 30)) / math.sqrt(1 + signal)
    # The slab is half normal on each side. Here tanh stands for 2 Φ - 1, and 0.8 for √(2 / π).
    sure, positive = math.sqrt(shrink) * z, 1 - 2 * OPPOSED
    lean = 1 + positive * np.tanh(0.8 * sure)
    mean = sure + 0.8 * positive * np.exp(-sure * sure / 2) / lean
    factor *= lean
    odds = factor * chance / (1 - chance)
    if len(z) > 1:  # Half of all ties are returned.
        odds *= (1 + factor.T) / 2 / (1 - chance + chance * factor.T)
    return allowed * math.sqrt(shrink / steps) * mean * odds / (1 + odds)
