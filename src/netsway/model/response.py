"""What past contacts did, as far as a fit can tell without knowing where they pushed."""

import math
from typing import NamedTuple

_Z = 1.6448536269514722  # A 90% interval reaches this many standard errors to each side.
_ANOTHER_GOAL = 3.0  # Standard errors. The true goal misses by so many in 1 table of 370.


def response_interval(share: float, error: float, personal: float) -> tuple[float, float, float]:
    """Return `share` and its 90% interval. `personal` is the error from who was contacted."""
    half = _Z * math.hypot(error, personal)
    return float(share), float(share - half), float(share + half)


class FreeResponse(NamedTuple):
    """A contact moved the opinion x by u (shift - share (x - centre)), give or take.

    People stand at much the same distance from the goal, so the two are hard to tell apart.
    Once the goal is known, the shift measures the share too, and far better.
    """

    centre: float
    share: float
    shift: float
    share_variance: float
    covariance: float
    shift_variance: float
    personal: float = 0.0

    def toward(self, goal: float) -> tuple[float, float, float] | None:
        """Return the response to pushes toward `goal`, or None if they clearly went elsewhere."""
        away = goal - self.centre
        miss = self.shift - away * self.share
        shared = self.covariance - away * self.share_variance
        variance = self.shift_variance - away * (self.covariance + shared)
        if not miss**2 < _ANOTHER_GOAL**2 * variance:
            return None
        error = math.sqrt(max(self.share_variance - shared**2 / variance, 0))
        return response_interval(self.share - shared * miss / variance, error, self.personal)
