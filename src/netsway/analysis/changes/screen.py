"""A quick look for change: does the slope on any of the network's own ties differ over time?

It takes one pass, and no forecast or refit. A tie that acted for long enough to be told from chance
is in the fit to the whole table, if only with part of its weight. A weak hint gets a second look.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from netsway.analysis.changes.tie_evidence import Judge, running, strongest_cut
from netsway.analysis.changes.tie_keys import tie_keys
from netsway.analysis.changes.tie_scores import Watch
from netsway.analysis.changes.timeline import Timeline
from netsway.arrays import Array, Indices, Vector
from netsway.inference.search.shortlist import distinct
from netsway.model.network import Network
from netsway.runtime.jit import kernel, routine
from netsway.runtime.pool import Pool

_PERIODS = 20  # Coarse, since a closer look places the change.
_HINT = 3.0  # Nats. A closer look takes 6, and sees more than the screen does.
# A hint below the first must get the second from the forecasts' errors on the same ties. Those
# allow for rare surprises, and unchanged tables that give such a hint seldom get 2 nats there.
_STRONG, _SECONDED = 8.0, 2.0
_CHUNK = 256  # Steps at work at once, so that they stay in the cache.
_BLOCK = 2**19  # Opinions that are worth a thread.
_USUAL_SLOPE = 0.7  # Of a chance on a tie's weight, where the dynamics are not linear.


class Hint(NamedTuple):
    """The moment at which a change is likeliest, and the evidence for it in nats."""

    moment: int
    evidence: float

    def __bool__(self) -> bool:
        """Whether the search for change is worth its cost."""
        return self.evidence >= _HINT


def hint_of_change(line: Timeline, network: Network, workers: int | None = None) -> Hint:
    """Screen the steps of `line`. `network` is the fit to all of them."""
    watch = Watch(network, distinct(tie_keys(network)))
    if not len(watch.keys):
        return Hint(0, 0.0)
    gain = np.full(len(network.agents), 1.0 if network.dynamics.linear else _USUAL_SLOPE)
    if network.dynamics.continuous:
        rate = network.attention + network.anchor + network.openness + 1e-12
        gain = -np.expm1(-rate * network.period) / rate
    steps, bounds = line.steps, line.periods(_PERIODS)
    sums = np.zeros((len(bounds) - 1, 4, len(watch.keys)))
    layout = watch.starts, watch.source, watch.delay, watch.weight, gain
    marks, values = line.firsts[bounds], line.data.values
    # Opinions count from a typical one, lest float32 lose the changes.
    origin = float(np.nan_to_num(np.fmax.reduce(values[:8], None)))
    table = values, origin, steps.rows, steps.age, line.contacted

    def add_up(lags: int, periods: tuple[int, int]) -> None:
        first, end = periods
        _slopes(*table, marks[first : end + 1], lags, *layout, sums[first:end])

    count = min(len(sums), 1 + values.size // _BLOCK)
    parts = list(pairwise(len(sums) * k // count for k in range(count + 1)))
    Pool(int(watch.delay.max()), workers).map(add_up, parts)
    judge = Judge(watch)

    def weighed(sums: Array) -> Hint:
        totals = running(sums)
        cut, evidence = strongest_cut(totals, bounds, judge, 1.0, 0, len(sums))
        # Overdispersion only takes evidence away, so it matters only where there is some.
        if evidence >= _SECONDED and (overdispersion := judge.overdispersion(sums)) > 1:
            cut, evidence = strongest_cut(totals, bounds, judge, overdispersion, 0, len(sums))
        return Hint(int(bounds[cut]), evidence)

    if _HINT <= (hint := weighed(sums)).evidence < _STRONG:
        second = weighed(line.sums(watch, bounds))
        return hint if second.evidence >= _SECONDED else second
    return hint


@routine
def _transpose(values: Array, rows: Indices, count: int, origin: float, out: Array) -> None:
    """Write the first `count` of the `rows` as columns of `out`, which is [agent, step]."""
    for low in range(0, values.shape[1], 16):
        band = out[low : low + 16]
        for t in range(count):
            row = values[rows[t], low:]
            for i in range(len(band)):
                band[i, t] = row[i] - origin


@routine
def _centre(series: Array, count: int) -> None:
    """Take each agent's mean out of their first `count` answers. A missing one stays NaN."""
    for i in range(len(series)):
        total = known = np.float32(0)
        for t in range(count):
            seen = series[i, t] == series[i, t]
            total, known = (
                total + (series[i, t] if seen else np.float32(0)),
                known + np.float32(seen),
            )
        for t in range(count):
            series[i, t] -= total / max(known, np.float32(1))


@kernel
def _slopes(
    values: Array,
    origin: float,
    rows: Indices,
    age: Indices,
    contacted: Array,
    marks: Indices,
    lags: int,
    starts: Indices,
    source: Indices,
    delay: Indices,
    weight: Vector,
    gain: Vector,
    sums: Array,
) -> None:
    """Add up each tie's score, information and variance by period, as `Watch.sums` does.

    Each listener's level, and the slope on their own opinion, are free in every chunk of steps.
    """
    agents, zero = values.shape[1], np.float32(0)
    answers_at = np.zeros((lags + 2, agents, _CHUNK + 8), np.float32)
    work, wanted = np.zeros((3, _CHUNK), np.float32), np.zeros(_CHUNK, np.int64)
    after, heard, left, own, used = answers_at[0], answers_at[1:], work[0], work[1], work[2]
    for period in range(len(marks) - 1):
        length = marks[period + 1] - marks[period]
        pieces = -(-length // _CHUNK)
        for piece in range(pieces):
            first = marks[period] + length * piece // pieces
            count = marks[period] + length * (piece + 1) // pieces - first
            for lag in range(-1, lags + 1):
                again = lag >= 0  # Whether these are the rows just read, moved on by one.
                for t in range(count - 1, -1, -1):
                    row = rows[first + t] - min(age[first + t], lag)
                    again, wanted[t] = again and (t == 0 or row == wanted[t - 1]), row
                for i in range(agents if again else 0):
                    line, moved = answers_at[lag, i], answers_at[lag + 1, i, 1:]
                    for t in range(count - 1):
                        moved[t] = line[t]
                _transpose(values, wanted, 1 if again else count, origin, answers_at[lag + 1])
            for series in answers_at:
                _centre(series, count)
            whole = (count + 63) // 64 * 64  # Steps that do not count fill the last vector.
            for t in range(count, whole):
                used[t] = 0
            for i in range(agents):
                if starts[i] == starts[i + 1]:
                    continue
                for t in range(count):
                    used[t] = after[i, t] == after[i, t] and heard[0, i, t] == heard[0, i, t]
                if len(contacted):
                    for t in range(count):
                        used[t] *= not contacted[first + t, i]
                for t in range(whole):
                    left[t] = after[i, t] if used[t] else zero
                    own[t] = heard[0, i, t] if used[t] else zero
                for tie in range(starts[i], starts[i + 1]):
                    line, pull = heard[delay[tie], source[tie]], np.float32(weight[tie] * gain[i])
                    for t in range(whole):
                        left[t] -= pull * used[t] * (line[t] if line[t] == line[t] else zero)
                both = square = answers = noise = zero
                for t in range(whole):
                    both, square = both + left[t] * own[t], square + own[t] * own[t]
                    answers += used[t]
                square += np.float32(1e-30)
                for t in range(whole):
                    left[t] -= both / square * own[t]
                    noise += left[t] * left[t]
                if answers < 6 or noise == 0:
                    continue
                precision = (answers - 2) / noise
                for tie in range(starts[i], starts[i + 1]):
                    line = heard[delay[tie], source[tie]]
                    both = score = information = variance = zero
                    for t in range(whole):
                        both += own[t] * (line[t] if line[t] == line[t] else zero)
                    slope = both / square
                    for t in range(whole):
                        apart = used[t] * (line[t] - slope * own[t]) if line[t] == line[t] else zero
                        product = apart * left[t] * np.float32(precision)
                        score, variance = score + product, variance + product * product
                        information += apart * apart
                    sums[period, 0, tie] += score * gain[i]
                    sums[period, 1, tie] += information * precision * gain[i] ** 2
                    sums[period, 2, tie] += variance * gain[i] ** 2 * answers / (answers - 2)


def _rehearse() -> None:
    none, empty = np.zeros(0, np.int64), np.zeros((0, 0))
    table, layout = (empty, 0.0, none, none, empty > 0), (none, none, none, *np.zeros((2, 0)))
    _slopes(*table, none, 0, *layout, empty[None])


REHEARSAL = _slopes, _rehearse
