"""Surprises on an even footing, where everybody moves more at some times than at others.

A few turbulent steps would otherwise decide each test of leads. Weights by step keep its level:
they turn news into other news, and leave the signs of strangers' surprises unrelated.
"""

from dataclasses import replace

import numpy as np

from netsway.analysis.verdict.surprises import Surprises, surprises
from netsway.arrays import Array, Indices, Vector
from netsway.data.steps import Steps
from netsway.inference.families.numbers.volatility import Volatility, is_turbulent

# Of the mean variance. Calmer steps gain no more weight, since people may have stopped listening.
_CALMEST = 0.5


def evened(seen: Surprises, steps: Steps, people: Indices) -> Surprises:
    """Allow for larger shocks or else for a faster pace, whichever is likelier, if either shows."""
    if steps.data.binary or not is_turbulent(seen.surprise.T):
        return seen
    variance = Volatility.of(seen.surprise.T**2).variance
    moves = (steps.after(people) - steps.before(people)) / seen.unit
    # An answer that stays the same counts, unlike a missing one: it is the mark of a lull.
    if (squares := np.nan_to_num(moves.T**2 + 1e-100)).any():
        paced = surprises(steps, people, Volatility.of(squares).variance)
        shared = (seen.weight > 0) & (paced.weight > 0)
        if _log_density(paced, shared) > _log_density(_weighed(seen, 1 / variance), shared):
            return _weighed(paced, np.minimum(paced.pace, 1))  # A slow step shows little of a tie.
    return _weighed(seen, 1 / np.maximum(variance, _CALMEST))


def _weighed(seen: Surprises, precision: Vector) -> Surprises:
    """Scale each sample by the root of its precision. Each person keeps their mean square."""
    factor = np.sqrt(precision)[:, None]
    squares = seen.surprise**2
    factor = factor * np.sqrt(squares.sum(axis=0) / (precision @ squares + 1e-200))
    return replace(seen, surprise=seen.surprise * factor, weight=seen.weight * factor)


def _log_density(seen: Surprises, cells: Array) -> float:
    """Return that of these answers, up to a constant, at each person's best variance."""
    count = cells.sum(axis=0)
    variance = (seen.surprise**2 * cells).sum(axis=0) / np.maximum(count, 1) + 1e-200
    return float(np.log((seen.weight / seen.unit)[cells]).sum() - count @ np.log(variance) / 2)
