"""Find slips of the keyboard: lone values beyond anything that the answers' own tail explains."""

import numpy as np

from netsway.arrays import Array, Indices, Vector
from netsway.data.bits import blocks
from netsway.data.screening.missing_codes import CHANCE, SCALE_ENDS, SCALE_USED

_FAR = 3  # A slip is this many times as far from the median as any honest answer.
_TAIL = 50  # Order statistics that measure the tail: its index is then known to 15%.
_MOST = 0.05  # Any more of the answers than this are a part of the data.
_SAMPLE = 2_000  # Cells that give the median, and a first look at the spread.
_NONE = (np.zeros(0, np.int64), np.zeros(0, np.int64))


def find_outliers(values: Array, starts: Indices, low: float, high: float) -> tuple[Array, Array]:
    """Return the rows and columns of the lone wild values. `low` and `high` are the extremes.

    Each column of `values` holds a series from each of `starts` to the next.
    """
    sample = _sample(values)
    if len(sample) < 12:  # Too few to have a tail.
        return _NONE
    centre = sample[len(sample) // 2]
    usual = np.sort(np.abs(sample - centre))[int((1 - 2 * _MOST) * (len(sample) - 1))]
    if usual == 0 or max(high - centre, centre - low) < _FAR * usual:
        return _NONE
    known = sum(int((values[r] == values[r]).sum()) for r in blocks(*values.shape))
    most, tail = max(int(_MOST * known), 1), min(_TAIL, known // 4)
    distances = _largest_distances(values, centre, 3 * most + tail + 1)
    step = np.diff(np.unique(sample)).min()  # Rounding hides up to a step of each distance.
    count = _discordant(distances + step / 2, most, tail)
    if not count:
        return _NONE
    wild = np.abs(values - centre) > (distances[count - 1] + distances[count]) / 2
    rows, columns = np.nonzero(wild)
    honest = values[~wild]
    lone = ~on_scale(values[rows, columns], np.nanmin(honest), np.nanmax(honest))
    # What most people do at once is an event.
    lone &= wild.sum(axis=1)[rows] <= np.maximum((values == values).sum(axis=1)[rows] / 2, 1)
    run = starts.searchsorted(rows, "right") - 1
    reach = distances[3 * count]  # Passes over the wild values, and the two beside each.
    for k in np.flatnonzero(lone):
        series = values[starts[run[k]] : starts[run[k] + 1], columns[k]]
        lone[k] = _is_spike(series, rows[k] - starts[run[k]], centre, reach)
    return rows[lone], columns[lone]


def _sample(values: Array) -> Vector:
    """Return some known values, sorted: evenly spaced rows, so that the columns' order is idle."""
    sample = values[:: max(min(values.size // _SAMPLE, len(values) // 20), 1)]
    return np.sort(sample[sample == sample]).astype(float)


def _largest_distances(values: Array, centre: float, count: int) -> Vector:
    distances = np.abs(values[values == values] - centre)
    distances.partition(len(distances) - count)
    return np.sort(distances[-count:])[::-1].astype(float)


def _discordant(distances: Vector, most: int, tail: int) -> int:
    """Return how many of the descending distances lie beyond a gap that their tail cannot explain.

    In a Pareto tail the spacings j log(d[j] / d[j+1]) are independent exponentials (Rényi 1953;
    Hill 1975), so one over the sum of the next k exceeds r with chance (1 + r)^-k. Lighter tails
    give it less often.
    """
    rank = np.arange(1, len(distances))
    gaps = np.log(distances[:-1] / distances[1:])
    spacings = rank * gaps
    for j in np.flatnonzero(gaps[:most] > np.log(_FAR))[::-1]:
        below = spacings[j + 1 : j + 1 + tail].sum()
        if (below / (below + spacings[j])) ** tail < CHANCE:
            return int(j) + 1
    return 0


def on_scale(candidates: Array, low: float, high: float) -> Array:
    """Mark the values that lie on a customary scale which the other answers may be using."""
    size = max(abs(low), abs(high))
    end = next((end for end in SCALE_ENDS if SCALE_USED * end < size <= end), None)
    if end is None:
        return np.zeros(candidates.shape, bool)
    return (candidates <= end) & (candidates >= (0 if low >= 0 else -end))


def _is_spike(series: Array, at: int, centre: float, reach: float) -> bool:
    """Whether the answers on both sides are ordinary, once one repeat of the value is passed over.

    An opinion that really went so far would come back by degrees.
    """
    beside = []
    for side in (series[:at][::-1], series[at + 1 :]):
        known = side[side == side][:2]
        beside += list(known[1:] if len(known) and known[0] == series[at] else known[:1])
    toward = np.sign(series[at] - centre)
    return bool(beside) and all(
        (answer - centre) * toward <= reach and abs(answer - centre) <= _FAR * reach
        for answer in beside
    )
