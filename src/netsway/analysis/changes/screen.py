"""A quick look for change: does the slope on any of the network's own ties differ over time?

It takes one pass, and no forecast or refit. A tie that acted for long enough to be told from chance
is in the fit to the whole table, if only with part of its weight.
"""

from typing import NamedTuple

import numpy as np

from netsway.analysis.changes.tie_evidence import Judge, running, strongest_cut
from netsway.analysis.changes.tie_scores import Watch
from netsway.analysis.changes.timeline import Timeline
from netsway.arrays import Array, Indices, Vector
from netsway.inference.search.shortlist import distinct
from netsway.model.network import Network
from netsway.runtime.jit import inlined, kernel

_PERIODS, _SHORTEST_PERIOD = 20, 20
_HINT = 3.0  # Nats. A closer look takes 6, and sees more than the screen does.
_CHUNK = 256  # Steps at work at once, so that they stay in the cache.
_USUAL_SLOPE = 0.7  # Of a chance on a tie's weight, where the dynamics are not linear.


class Hint(NamedTuple):
    """The moment at which a change is likeliest, and the evidence for it in nats."""

    moment: int
    evidence: float

    def __bool__(self) -> bool:
        """Whether the search for change is worth its cost."""
        return self.evidence >= _HINT


def hint_of_change(line: Timeline, network: Network) -> Hint:
    """Screen the steps of `line`. `network` is the fit to all of them."""
    ties, size = network.ties.tocoo(), len(network.agents)
    watch = Watch(network, distinct(ties.row.astype(np.int64) * size + ties.col))
    if not len(watch.keys):
        return Hint(0, 0.0)
    gain = np.full(size, 1.0 if network.dynamics.linear else _USUAL_SLOPE)
    if network.dynamics.continuous:
        rate = network.attention + network.anchor + network.openness + 1e-12
        gain = -np.expm1(-rate * network.period) / rate
    steps = line.steps
    bounds = line.bounds(max(min(len(steps) // _SHORTEST_PERIOD, _PERIODS), 1))
    sums = np.zeros((len(bounds) - 1, 4, len(watch.keys)))
    layout = watch.starts, watch.source, watch.delay, watch.weight, gain
    marks, values = line.firsts[bounds], line.data.values
    _slopes(values, steps.rows, steps.age, line.contacted, marks, *layout, sums)
    judge = Judge(watch)
    spread = judge.overdispersion(sums)
    cut, evidence = strongest_cut(running(sums), bounds, judge, spread, 0, len(sums))
    return Hint(int(bounds[cut]), evidence)


@inlined
def _centred(values: Array, rows: Indices, out: Array) -> None:
    """Write these rows as [agent, step], less each agent's mean, with NaN where one is missing."""
    agents, count = values.shape[1], len(rows)
    total, known = np.zeros(agents), np.zeros(agents)
    for t in range(count):
        row = values[rows[t]]
        for i in range(agents):
            seen = row[i] == row[i]
            total[i] += row[i] if seen else 0.0
            known[i] += seen
    mean = total / np.maximum(known, 1)
    for first in range(0, agents, 16):
        for t in range(count):
            row = values[rows[t]]
            for i in range(first, min(first + 16, agents)):
                out[i, t] = row[i] - mean[i]


@kernel
def _slopes(
    values: Array,
    rows: Indices,
    age: Indices,
    contacted: Array,
    marks: Indices,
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
    heard = np.empty((delay.max() + 1, agents, _CHUNK + 8), np.float32)
    after = np.empty((agents, _CHUNK + 8), np.float32)
    left, own, used = np.empty((3, _CHUNK), np.float32)
    for period in range(len(marks) - 1):
        length = marks[period + 1] - marks[period]
        pieces = -(-length // _CHUNK)
        for piece in range(pieces):
            first = marks[period] + length * piece // pieces
            count = marks[period] + length * (piece + 1) // pieces - first
            here = rows[first : first + count]
            _centred(values, here + 1, after)
            for lag in range(len(heard)):
                _centred(values, here - np.minimum(age[first : first + count], lag), heard[lag])
            for i in range(agents):
                if starts[i] == starts[i + 1]:
                    continue
                for t in range(count):
                    used[t] = after[i, t] == after[i, t] and heard[0, i, t] == heard[0, i, t]
                if len(contacted):
                    for t in range(count):
                        used[t] *= not contacted[first + t, i]
                for t in range(count):
                    left[t] = after[i, t] if used[t] else zero
                    own[t] = heard[0, i, t] if used[t] else zero
                for tie in range(starts[i], starts[i + 1]):
                    line, pull = heard[delay[tie], source[tie]], np.float32(weight[tie] * gain[i])
                    for t in range(count):
                        left[t] -= pull * used[t] * (line[t] if line[t] == line[t] else zero)
                both = square = answers = noise = zero
                for t in range(count):
                    both, square = both + left[t] * own[t], square + own[t] * own[t]
                    answers += used[t]
                square += np.float32(1e-30)
                for t in range(count):
                    left[t] -= both / square * own[t]
                    noise += left[t] * left[t]
                if answers < 6 or noise == 0:
                    continue
                precision = (answers - 2) / noise
                for tie in range(starts[i], starts[i + 1]):
                    line = heard[delay[tie], source[tie]]
                    both = score = information = variance = zero
                    for t in range(count):
                        both += own[t] * (line[t] if line[t] == line[t] else zero)
                    slope = both / square
                    for t in range(count):
                        apart = used[t] * (line[t] - slope * own[t]) if line[t] == line[t] else zero
                        product = apart * left[t] * np.float32(precision)
                        score, variance = score + product, variance + product * product
                        information += apart * apart
                    sums[period, 0, tie] += score * gain[i]
                    sums[period, 1, tie] += information * precision * gain[i] ** 2
                    sums[period, 2, tie] += variance * gain[i] ** 2 * answers / (answers - 2)
