"""Hidden news in the filter. Opinions' errors are independent given the news, so Woodbury's
identity updates everybody at a cost that is linear in the agents. The loops skip zeros, since
under camps each person hears few of many series.
"""

import math
from typing import NamedTuple

from netsway.arrays import Array, Matrix, Vector
from netsway.runtime.jit import routine, subroutine

_SHIFT, _COVARIANCE, _CROSS = range(3)  # Places in the scratch, while answers are taken in turn.


class NewsState(NamedTuple):
    """The news that acts in the present step."""

    mean: Vector
    covariance: Matrix
    exposure: Matrix  # [agent, series]: the regression of each opinion's error on the news' error.
    scratch: Array  # [6, series, series]


@routine
def invert(matrix: Matrix) -> float:
    """Invert a small covariance in place (Gauss-Jordan), and return its log determinant."""
    size, log_determinant = len(matrix), 0.0
    for p in range(size):
        pivot = max(matrix[p, p], 1e-300)
        log_determinant += math.log(pivot)
        matrix[p, p] = 1.0
        for c in range(size):
            matrix[p, c] /= pivot
        for r in range(size):
            if r != p and matrix[r, p]:
                factor, matrix[r, p] = matrix[r, p], 0.0
                for c in range(size):
                    matrix[r, c] -= factor * matrix[p, c]
    return log_determinant


@routine
def add_spread(exposure: Matrix, covariance: Matrix, out: Vector) -> None:
    """Add the variance that news of this covariance gives each opinion."""
    for k in range(len(covariance)):
        for i in range(len(out)):
            if exposure[i, k]:
                total = 0.0
                for m in range(len(covariance)):
                    total += covariance[k, m] * exposure[i, m]
                out[i] += exposure[i, k] * total


@subroutine
def condition(news: NewsState, surprise: Vector, precision: Vector, shift: Vector) -> float:
    """Update the news on everybody's surprises, and write how far its mean moved into `shift`.

    Return what their joint log likelihood gains over that of independent surprises.
    """
    exposure, covariance, series = news.exposure, news.covariance, len(news.mean)
    pull, gain = news.scratch[0, 0], -invert(covariance)
    for k in range(series):
        pull[k] = 0.0
        for i in range(len(surprise)):
            weight = exposure[i, k] * precision[i]
            if weight:
                pull[k] += weight * surprise[i]
                for m in range(series):
                    covariance[k, m] += weight * exposure[i, m]
    gain -= invert(covariance)
    for k in range(series):
        shift[k] = 0.0
        for m in range(series):
            shift[k] += covariance[k, m] * pull[m]
        news.mean[k] += shift[k]
        gain += pull[k] * shift[k]
    return gain / 2


@subroutine
def begin_in_turn(news: NewsState) -> None:
    """Start a scratch belief about the news' error, which takes in one answer at a time."""
    for k in range(len(news.mean)):
        news.scratch[_SHIFT, 0, k] = 0.0
        for m in range(len(news.mean)):
            news.scratch[_COVARIANCE, k, m] = news.covariance[k, m]


@subroutine
def forecast_in_turn(news: NewsState, agent: int) -> tuple[float, float]:
    """Return the mean and the variance that the scratch belief adds to an agent's forecast."""
    scratch, exposure, mean, variance = news.scratch, news.exposure, 0.0, 0.0
    for k in range(len(news.mean)):
        scratch[_CROSS, 0, k] = 0.0
    for k in range(len(news.mean)):
        for m in range(len(news.mean) if exposure[agent, k] else 0):
            scratch[_CROSS, 0, m] += exposure[agent, k] * scratch[_COVARIANCE, k, m]
    for k in range(len(news.mean)):
        mean += exposure[agent, k] * scratch[_SHIFT, 0, k]
        variance += exposure[agent, k] * scratch[_CROSS, 0, k]
    return mean, max(variance, 0.0)


@subroutine
def take_in_turn(news: NewsState, surprise: float, total: float) -> None:
    """Update the scratch belief on the answer last forecast, whose surprise has this variance."""
    scratch = news.scratch
    for k in range(len(news.mean)):
        gain = scratch[_CROSS, 0, k] / total
        scratch[_SHIFT, 0, k] += gain * surprise
        for m in range(len(news.mean) if gain else 0):
            scratch[_COVARIANCE, k, m] -= gain * scratch[_CROSS, 0, m]


@subroutine
def carry_on(news: NewsState, persistence: Vector, length: float, variance: Vector) -> None:
    """Go on to the next step's news. What that cannot tell of this one's joins `variance`."""
    exposure, covariance, series = news.exposure, news.covariance, len(news.mean)
    rest, slope, inverse, cross = news.scratch[0], news.scratch[1], news.scratch[2], news.scratch[3]
    row, kept, exposed = news.scratch[4, 0], news.scratch[5, 0], False
    for k in range(series):
        kept[k] = persistence[k] ** length
    for k in range(series):
        news.mean[k] *= kept[k]
        for m in range(series):
            rest[k, m], cross[k, m] = covariance[k, m], kept[k] * covariance[k, m]
            inverse[k, m] = covariance[k, m] = cross[k, m] * kept[m] + (k == m)
    for i in range(len(variance)):
        for k in range(series):
            exposed |= exposure[i, k] != 0
    if not exposed:  # Every opinion is known.
        return
    invert(inverse)
    for k in range(series):  # This step's news is regressed on the next's.
        for m in range(series):
            row[m] = cross[m, k]
        _multiply(row, inverse, slope[k])
        _multiply(slope[k], cross, row)
        for m in range(series):
            rest[k, m] -= row[m]
    add_spread(exposure, rest, variance)
    for i in range(len(variance)):
        _multiply(exposure[i], slope, row)
        for m in range(series):
            exposure[i, m] = row[m]


@routine
def _multiply(row: Vector, matrix: Matrix, out: Vector) -> None:
    for m in range(len(out)):
        out[m] = 0.0
    for k in range(len(row)):
        if row[k]:
            for m in range(len(out)):
                out[m] += row[k] * matrix[k, m]
