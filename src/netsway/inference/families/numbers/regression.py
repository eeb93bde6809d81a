"""One Gauss-Newton step as a regression: of each change, on how far the others stood."""

import math
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.inference.kernels import CHUNK, add_gram, workspace
from netsway.inference.search.features import Features
from netsway.inference.search.fit import Listeners, Sums
from netsway.runtime.jit import kernel, subroutine

_OWN, _WEIGHT, _EARLY, _FITTED, _SCALE = range(5)


class Tracks(NamedTuple):
    """Opinions and the filter's results; see `Filtered`. Where every opinion is known, `path`
    holds the answers, and the filter's arrays have no rows.
    """

    path: Array
    earlier: Array
    residual: Array
    weight: Array
    carry: Array
    hidden: Array
    durations: Vector
    age: Indices  # Steps since the run began.
    centres: Vector  # A source counts by its distance from this.
    uptake: Array
    retained: Vector  # The share of what was taken up that lasts a step.


class Errors(NamedTuple):
    """The shape of the residuals' density."""

    clip: float  # Huber's: beyond this many standard deviations, the loss is linear.
    dispersion: float  # The variance grows by this, times the squared distance from `middle`.
    middle: Vector  # Empty where the variance is always the same.
    volatility: Vector  # A further factor on each step's variance.


@kernel
def regress(
    tracks: Tracks, features: Features, errors: Errors, rows: Listeners, sums: Sums
) -> None:
    """Fill in `sums`. The features' rows are built a chunk at a time, and stay in the cache."""
    (terms, steps), offset, longest = features.shared.shape, 0, 0
    filtered, grams, residuals = len(tracks.weight) > 0, sums.grams, sums.residuals
    for k in range(len(rows.agent)):
        longest = max(longest, rows.starts[k + 1] - rows.starts[k])
    work, design = workspace(5, rows.noise), workspace(longest + terms + 1, rows.noise)
    for k in range(len(rows.agent)):
        side = rows.starts[k + 1] - rows.starts[k] + terms + 1
        gram = grams[offset : offset + side * side].reshape(-1, side)
        offset, carried = offset + side * side, np.zeros((2, side))
        for first in range(0, steps, CHUNK):
            count = min(CHUNK, steps - first)
            _weights(tracks, errors, rows, k, first, count, work, sums.measures)
            if not (filtered and len(residuals)):
                _features(tracks, features, rows, k, first, count, len(residuals) > 0, work, design)
                if filtered:
                    _carry(tracks, rows.agent[k], first, count, carried, work, design)
            beyond = _response(tracks, errors.clip, rows, k, first, count, work, design[side - 1])
            sums.measures[1, k] -= beyond
            if len(residuals):
                for t in range(count):
                    residuals[k, first + t] = work[_OWN, t]
            else:
                add_gram(design, side, count, gram)


@subroutine
def _weights(
    tracks: Tracks,
    errors: Errors,
    rows: Listeners,
    k: int,
    first: int,
    count: int,
    work: Matrix,
    measures: Matrix,
) -> None:
    """Write the listener's opinion, and each step's weight. Under the filter it is applied late."""
    i, filtered, used = rows.agent[k], len(tracks.weight) > 0, 0.0
    path, durations = tracks.path[i, first:], tracks.durations[first:]
    for t in range(count):
        work[_OWN, t], work[_FITTED, t], work[_SCALE, t] = path[t], 0.0, 1.0
    if filtered:
        weight = tracks.weight[i, first:]
        for t in range(count):
            work[_WEIGHT, t] = weight[t]
    else:
        flat = 1 / math.sqrt(rows.noise[k])
        for t in range(count):
            work[_WEIGHT, t] = flat if durations[t] > 0 else 0.0
    for t in range(count):
        used += work[_WEIGHT, t] > 0
    measures[0, k] += used
    measures[1, k] -= 0.0 if filtered else used * math.log(rows.noise[k]) / 2
    for t in range(count if len(errors.middle) else 0):
        if work[_WEIGHT, t]:
            distance = path[t] - errors.middle[first + t]
            variance = (1 + errors.dispersion * distance**2) * errors.volatility[first + t]
            work[_SCALE, t] = 1 / math.sqrt(variance)
            work[_WEIGHT, t] *= work[_SCALE, t]
            measures[1, k] += math.log(work[_SCALE, t])
    for t in range(count):
        work[_EARLY, t] = 1.0 if filtered else work[_WEIGHT, t]


@subroutine
def _features(
    tracks: Tracks,
    features: Features,
    rows: Listeners,
    k: int,
    first: int,
    count: int,
    fitted_only: bool,
    work: Matrix,
    design: Matrix,
) -> None:
    """Write a row for each candidate and each term, and their sum at the present coefficients."""
    own, weight, fitted, i = work[_OWN], work[_EARLY], work[_FITTED], rows.agent[k]
    ties, age = rows.starts[k + 1] - rows.starts[k], tracks.age[first:]
    for r in range(ties):
        e = rows.starts[k] + r
        j, factor, delay = rows.source[e], rows.coefficient[e], rows.variant[e] >> 1
        if fitted_only and factor < 1e-9:
            continue
        sign, centre, line = (
            1.0 - 2 * (rows.variant[e] & 1),
            tracks.centres[j],
            tracks.path[j, first:],
        )
        if delay and len(tracks.earlier):
            line = tracks.earlier[delay - 1, j, first:]
        if delay and not len(tracks.earlier):
            for t in range(count):
                heard = tracks.path[j, first + t - min(delay, age[t])]
                design[r, t] = (sign * (heard - centre) - own[t]) * weight[t]
                fitted[t] += factor * design[r, t]
        else:
            for t in range(count):
                design[r, t] = (sign * (line[t] - centre) - own[t]) * weight[t]
                fitted[t] += factor * design[r, t]
    for term in range(len(features.own)):
        r, factor, line = ties + term, rows.terms[k, term], features.shared[term, first:]
        slope, constant, hidden = (
            features.own[term],
            features.constant[i, term],
            features.hidden[term],
        )
        if hidden >= 0:  # Noise in the answers is a share of the surprises' variance.
            line, scale = tracks.hidden[hidden, i, first:], 1.0 if hidden else rows.noise[k]
            for t in range(count):
                design[r, t] = scale * line[t] * weight[t]
        else:
            for t in range(count):
                design[r, t] = (line[t] + constant + slope * own[t]) * weight[t]
        for t in range(count):
            fitted[t] += factor * design[r, t]


@subroutine
def _carry(
    tracks: Tracks, i: int, first: int, count: int, carried: Matrix, work: Matrix, design: Matrix
) -> None:
    """Let each push last as long as no answer has corrected it, then apply the weights.

    Where views drift or shocks last, the surprises that a push spares would have pushed instead.
    """
    last, drifts = carried.shape[1] - 1, len(tracks.uptake) > 0
    for t in range(count):  # The sum of the rows is carried as one more.
        design[last, t] = work[_FITTED, t]
    for t in range(count):
        factor, weight = tracks.carry[i, first + t], work[_WEIGHT, t]
        if drifts:
            uptake = tracks.uptake[i, first + t]
            for r in range(last + 1):
                spared = carried[1, r] * (tracks.age[first + t] > 0)
                design[r, t] -= spared
                carried[1, r] = tracks.retained[i] * spared + uptake * (
                    design[r, t] + factor * carried[0, r]
                )
        for r in range(last + 1):
            carried[0, r] = design[r, t] + factor * carried[0, r]
            design[r, t] = carried[0, r] * weight
        work[_FITTED, t] = design[last, t]


@subroutine
def _response(
    tracks: Tracks,
    clip: float,
    rows: Listeners,
    k: int,
    first: int,
    count: int,
    work: Matrix,
    out: Vector,
) -> float:
    """Write the working response, and the clipped residuals over the listener's opinion.

    Return how much more than half the squared residuals Huber's loss is.
    """
    residual, fitted, i, beyond = work[_OWN], work[_FITTED], rows.agent[k], 0.0
    if len(tracks.weight):
        line = tracks.residual[i, first:]
        for t in range(count):
            residual[t] = line[t] * work[_SCALE, t]
    else:
        line = tracks.path[i, first + 1 :]
        for t in range(count):
            residual[t] = (line[t] - residual[t]) * work[_WEIGHT, t] - fitted[t]
    for t in range(count):
        clipped = min(max(residual[t], -clip), clip)
        beyond += (residual[t] - clipped) * clipped
        residual[t], out[t] = clipped, fitted[t] + clipped
    return beyond


def _rehearse() -> None:
    """Regress no listeners."""
    none, whole, table = np.zeros(0), np.zeros(0, np.int64), np.zeros((0, 0))
    flat, deep = table.astype(np.float32), np.zeros((0, 0, 0), np.float32)
    tracks = Tracks(flat, deep, flat, flat, flat, deep, none, whole, none, flat, none)
    features = Features(flat, none, table, whole, none > 0)
    rows = Listeners(whole, whole, whole, whole, none, table, none)
    regress(tracks, features, Errors(0.0, 0.0, none, none), rows, Sums(none, flat, table))


REHEARSAL = regress, _rehearse
