"""How strong a pull the data rule out.

A pull is the share of the gap to their sources that people close in one step, on average.
"""

import math

import numpy as np

from netsway.analysis.verdict.leads import variance_of_sum
from netsway.analysis.verdict.prior import SOURCES
from netsway.analysis.verdict.surprises import Surprises
from netsway.arrays import Array
from netsway.model.findings import PULL_THAT_MATTERS

ONE_SIDED = 1.645  # Standard errors for a one-sided 95% limit.
_FEWEST_STEPS = 20  # With fewer, the standard errors are themselves a guess.
_LONGEST_DELAY = 3  # Steps. The limit holds for a pull that arrives this late.


def pull_that_matters(seen: Surprises) -> float:
    """In a slow series a smaller pull matters: one that could be all that moves people back."""
    return min(PULL_THAT_MATTERS, seen.fading)


def pull_ruled_out(seen: Surprises, allowed: Array, share_seen: float) -> float:
    """Return the upper limit of the pull, or NaN if it is over 1. Shared news raises the limit.

    Positive ties of any pattern add up in the slope on the mean of all possible sources. Ties of
    both signs cancel there, and show in the pairs' squared slopes. `share_seen` is the share of a
    listener's possible sources who are among these people.
    """
    moving = seen.surprise.any(axis=0)
    allowed = allowed & moving & np.reshape(moving, (-1, 1))
    if not allowed.any() or (seen.surprise.any(axis=1) & (seen.age > 0)).sum() < _FEWEST_STEPS:
        return math.nan
    choices = allowed.sum(axis=1)
    listeners, limits = (choices > 0).sum(), []
    own = seen.stance * seen.weight
    own /= np.linalg.norm(own, axis=0) + 1e-100
    for delay in range(min(_LONGEST_DELAY, seen.age.max() // 4) + 1):
        stance, moved = seen.lagged(seen.stance, delay), seen.surprise * seen.weight
        heard = stance @ (allowed / np.maximum(choices, 1)[:, None]).T
        # What a listener's own stance shows of their sources' was forecast, and tells nothing.
        heard = heard * seen.weight
        scores, information = np.vecdot(seen.surprise, heard), (heard**2).sum() + 1e-100
        information -= (np.vecdot(own.T, heard.T) ** 2).sum()
        most = max(scores.sum(), 0) + ONE_SIDED * math.sqrt(variance_of_sum(scores))
        limits.append(most / max(information, 1e-100))

        # Each pair's squared slope, less its variance, weighed by its precision.
        scores, variance = (moved.T @ stance)[allowed], ((moved**2).T @ stance**2)[allowed]
        foretold = ((own * seen.weight).T @ stance) ** 2
        information = ((seen.weight**2).T @ stance**2 - foretold)[allowed]
        noise = np.maximum(variance, information)
        excess = max((scores**2 - variance).sum(), 0) + ONE_SIDED * math.sqrt(2 * noise @ noise)
        squares = excess / (information @ information + 1e-100) * choices.sum() / listeners
        limits.append(math.sqrt(min(SOURCES, choices.max()) * squares / share_seen))
    limit = float(max(limits)) * seen.attenuation
    return limit if 0 < limit < 1 else math.nan
