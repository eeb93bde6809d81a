"""In a lull or a burst, all that moves opinions runs slower or faster, and so does every tie.

That is no change of the network. Its sign is that people's moves shrink or grow by as much.
"""

import numpy as np

from netsway.analysis.changes.tie_scores import Watch
from netsway.arrays import Array, Matrix


def beyond_pace(rise: Array, variance: Array, watch: Watch, first: Matrix, second: Matrix) -> Array:
    """Return each weight's rise between two periods, less what a change of pace explains.

    That is one share of every weight. Every other pair gets one rise too, since a quicker return
    from a listener's own opinion looks like a pull toward anybody. Both are fitted by least
    squares, up to the growth of the usual person's mean squared move in the periods' `move_sums`.
    """
    moving = (first[1] > 0) & (second[0] > 0)
    if not watch.network.dynamics.linear or not moving.any():
        return rise
    early, late = (sums[1, moving] / sums[0, moving] for sums in (first, second))
    least, most = sorted([0.0, float(np.median(late / early)) - 1])
    for pattern in (watch.weight, watch.usual * (watch.weight == 0)):
        share = (rise / variance) @ pattern / (pattern**2 @ (1 / variance) + 1e-100)
        rise = rise - np.clip(share, least, most) * pattern
    return rise
