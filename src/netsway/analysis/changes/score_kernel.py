"""The kernel of `Watch.sums`: a small least squares for each listener, stretch and tie."""

import math
from typing import NamedTuple

import numpy as np

from netsway.analysis.changes.constants import MOST_CORRELATION
from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.runtime.jit import kernel, routine

_ROUNDING = 1e-4  # Of an opinion: the least move that single precision is trusted to show.
_DEPENDENT = 1e-18  # A term with less of its square left, after the others, repeats them.
_SPARE_STEPS = 4  # Beyond the free terms. Fewer give no variance worth the name.
# A correlation r at lags 1 to 3, as in a moving mean, raises the variance of a sum by 2 * 3 r.
_REPEATS = 6
_WILDEST, _CLIPPINGS = 3, 2  # Standard deviations that a step counts for (Huber), and the passes.
_MISFIT = 1e-3  # Of a move's square: no fit is trusted to better than 3% of a move.
_TINY = 1e-300  # It keeps a series that never moves from dividing by 0.


class ForecastErrors(NamedTuple):
    """What was heard, and what the forecasts left over, as [agent, step]."""

    state: Matrix  # With a further row for each agent and delay.
    seen: Matrix
    errors: Matrix  # Already times `weight`.
    weight: Matrix  # 0 where a step does not count.
    gain: Matrix  # The weight, times the forecast's slope in a pull.
    least_variance: Vector  # The least variance that each agent's noise is taken to have.
    binary: bool


class FreeTerms(NamedTuple):
    """What is fitted afresh in each stretch, and how its errors are judged."""

    own: Array  # [term, agent, step]
    shared: Matrix  # [term, step]
    cuts: Indices  # The bounds of the stretches.
    memory: Vector  # Each stretch's momentum.
    from_model: Vector  # The share of a score's variance that is taken from the model.


class WatchedTies(NamedTuple):
    """Ties sorted by listener."""

    starts: Indices
    source: Indices  # A row of `ForecastErrors.state`.
    sign: Vector
    relative: bool  # A pull is the distance from the listener's own opinion.


@routine
def _project(basis: Matrix, rank: int, line: Vector, count: int) -> float:
    """Take the first `rank` orthonormal rows out of `line`, and return its squared length."""
    for r in range(rank):
        along = 0.0
        for t in range(count):
            along += basis[r, t] * line[t]
        for t in range(count):
            line[t] -= along * basis[r, t]
    square = 0.0
    for t in range(count):
        square += line[t] * line[t]
    return square


@kernel
def add_scores(
    residuals: ForecastErrors, terms: FreeTerms, ties: WatchedTies, marks: Indices, sums: Array
) -> None:
    """Add to `sums`, which is [period, 4, tie]. `marks` bound the periods."""
    state, seen, errors, weight, gain, least_variance, binary = residuals
    own, shared, cuts, memory, from_model = terms
    starts, source, sign, relative = ties
    free, none = len(own) + len(shared), np.int64(0)  # A literal 0 would be compiled apart.
    basis = np.zeros((free + 3, state.shape[1]))
    left, pull, mine = basis[free], basis[free + 1], basis[free + 2]
    for i in range(len(errors)):
        for stretch in range(len(cuts) - 1):
            first, count = cuts[stretch], cuts[stretch + 1] - cuts[stretch]
            scale, rank, used, moved = gain[i, first:], none, 0.0, 0.0
            for t in range(count):
                left[t], mine[t] = errors[i, first + t], state[i, first + t] * relative
                used += weight[i, first + t] > 0
                moved += (own[len(own) - 1, i, first + t] * weight[i, first + t]) ** 2
                moved += (_ROUNDING * mine[t]) ** 2
            for k in range(free):
                line = own[k, i, first:] if k < len(own) else shared[k - len(own), first:]
                for t in range(count):
                    pull[t] = scale[t] * line[t]
                whole = _project(basis, none, pull, count)
                square = _project(basis, rank, pull, count)
                if square > _DEPENDENT * whole:
                    for t in range(count):
                        basis[rank, t] = pull[t] / math.sqrt(square)
                    rank += 1
            if used < rank + _SPARE_STEPS:
                continue
            noise = _project(basis, rank, left, count) / (used - rank)
            inflation = 1 + _REPEATS * max(memory[stretch], 0.0)  # Momentum repeats each surprise.
            if binary:
                noise = max(noise, 1.0)
            else:
                for _ in range(_CLIPPINGS):
                    limit = _WILDEST * math.sqrt(noise)
                    for t in range(count):
                        left[t] = min(max(left[t], -limit), limit)
                    noise = _project(basis, rank, left, count) / (used - rank)
                # Without noise, what is left is rounding, or a slight but lasting error of the fit.
                autocorrelation = 0.0
                for t in range(1, count):
                    autocorrelation += left[t] * left[t - 1]
                autocorrelation = min(
                    autocorrelation / (noise * (used - rank) + _TINY), MOST_CORRELATION
                )
                # Half of an AR(1)'s inflation, so a chance correlation under 1/3 costs nothing.
                inflation = max(inflation, (1 + autocorrelation) / (1 - autocorrelation) / 2)
                noise = max(noise, least_variance[i]) + _MISFIT * moved / used + _TINY
            for tie in range(starts[i], starts[i + 1]):
                line, known = state[source[tie], first:], seen[source[tie] % len(errors), first:]
                for t in range(count):
                    pull[t] = (line[t] - sign[tie] * mine[t]) * scale[t]
                _project(basis, rank, pull, count)
                for period in range(len(marks) - 1):
                    low, high = max(marks[period] - first, 0), min(marks[period + 1] - first, count)
                    if low >= high:
                        continue
                    part, mask, part_left = pull[low:], known[low:], left[low:]
                    score = information = variance = 0.0
                    for t in range(high - low):
                        value = part[t] * mask[t]
                        score += value * part_left[t]
                        information += value * value
                        variance += (value * part_left[t]) ** 2
                    information, variance = information / noise, variance / noise / noise
                    variance *= used / (used - rank)
                    variance += from_model[stretch] * (information - variance)
                    sums[period, 0, tie] += score / noise
                    sums[period, 1, tie] += information
                    sums[period, 2, tie] += variance * inflation
                    # Noisy answers, which undo the last move, make alike people seem tied.
                    sums[period, 3, tie] += information * max(-memory[stretch], 0.0)
