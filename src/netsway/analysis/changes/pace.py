"""In a lull or a burst, all that moves opinions runs slower or faster, and so does every tie.

That is no change of the network. Its sign is that people's moves shrink or grow by as much.
"""

import numpy as np

from netsway.analysis.changes.tie_scores import Watch
from netsway.analysis.changes.timeline import Timeline
from netsway.arrays import Array, Matrix
from netsway.errors import of_kind
from netsway.inference.families.numbers.volatility import Volatility
from netsway.model.network import Network

_WATCHED = 100  # People. Their mean squared move gives a step's pace to within a seventh.


def root_of_pace(line: Timeline, places: slice, fit: Network | None) -> Matrix:
    """Return a column with the root of each step's pace, which is 1 if the fit found it even.

    A pull grows with the pace, and a shock with its root. So with moves divided by this and
    opinions multiplied by it, all steps have one slope and one noise.
    """
    even = np.ones((places.stop - places.start, 1))
    if fit is None or not of_kind(fit.notes, "paced"):
        return even
    steps = line.batch(places, agents=slice(None, None, -(-len(line.data.agents) // _WATCHED)))
    # An answer that stays the same counts, unlike a missing one: it is the mark of a lull.
    squares = np.nan_to_num((steps.after - steps.before) ** 2 + 1e-100) * steps.seen
    return np.sqrt(Volatility.of(squares.T).variance)[:, None] if squares.any() else even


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
