"""The screen's sums for any opinions: a small least squares for each listener and chunk."""

import numpy as np

from netsway.arrays import Array, Indices, Vector
from netsway.runtime.jit import kernel, routine

_CHUNK = 256  # Steps at work at once, so that they stay in the cache.
_FEWEST_ANSWERS = 6  # In a chunk, where a level and a slope are free.


@routine
def _transpose(
    values: Array, rows: Indices, count: int, origin: float, scale: float, out: Array
) -> None:
    """Write the first `count` of the `rows` as columns of `out`, which is [agent, step]."""
    for low in range(0, values.shape[1], 16):
        band = out[low : low + 16]
        for t in range(count):
            row = values[rows[t], low:]
            for i in range(len(band)):
                band[i, t] = (row[i] - origin) * scale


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
def slopes(
    values: Array,
    origin: float,
    scale: float,
    rows: Indices,
    age: Indices,
    contacted: Array,
    lags: int,
    delay: Indices,
    marks: Indices,
    starts: Indices,
    source: Indices,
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
                _transpose(
                    values, wanted, 1 if again else count, origin, scale, answers_at[lag + 1]
                )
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
                if answers < _FEWEST_ANSWERS or noise == 0:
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
    table, layout = (empty, 0.0, 1.0, none, none, empty > 0), (none, none, *np.zeros((2, 0)))
    slopes(*table, 0, none, none, *layout, empty[None])


REHEARSAL = slopes, _rehearse
