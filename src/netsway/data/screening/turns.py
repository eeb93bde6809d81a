"""Polls taken in turns, with the samples between repeated or interpolated.

Their spectrum can be exactly that of a running mean. But a mean bends at every sample, and they
bend only at one place in a period. At irregular times they still run straight between polls.
A bend is a second difference.
"""

from collections.abc import Iterable

import numpy as np

from netsway.arrays import Array, Matrix

_LONGEST = 60  # Samples: a minute of seconds, or two months of days.
_FEWEST = 3  # Periods. A mean bends alike in two that follow each other, as a shock comes and goes.
# Of the rhythm that exact polls give. Shocks that stop at weekends give 0.36, and even ones 0.
_RHYTHM = 0.5
_ALIKE = 0.5  # The correlation of bends two periods apart. Polls give at most 1/6, a season 1.
_SURE = 3.0  # Standard errors. In a short table, chance gives a rhythm of any size.
_STRIDES = (1, 2, 4)  # Samples. A change over more of them outgrows the rounding.
# Of the changes. Smoothed ratings have lopsided surprises, which seldom give so much.
_STRAIGHT = 0.1
_ROUNDING = 1.5  # Levels. Rounding bends a line by one at most.


def periods_within(samples: int) -> range:
    """Return the periods that a table of this length can show."""
    return range(2, min(samples // _FEWEST, _LONGEST) + 1)


def in_turns(changes: Matrix) -> bool:
    """Whether these changes [agent, step] are those of polls that were finely recorded.

    The share of their movement at one place in a period is then nearer to all than to an even one.
    """
    for sizes in (np.abs(changes), np.abs(np.diff(changes))):
        for period in periods_within(sizes.shape[1]):
            phases = _folded(sizes, period).sum(axis=1)
            if np.mean(phases.max(axis=1) > (1 + 1 / period) / 2 * phases.sum(axis=1)) > 0.5:
                return True
    return False


def rounded_lines(values: Array, periods: Iterable[int]) -> bool:
    """Whether these series [sample, agent] are lines between polls, which were then rounded.

    Rounding bends a line at every sample, but by one level at most.
    """
    series = np.array(values.T, float, order="C")
    bends = np.abs(np.diff(series, 2))
    if np.sum(bends > _tolerance(series)) > np.isfinite(bends).sum() / 2:
        return False  # Polls are at most every other sample.
    return any(_bends_recur(series, period) for period in periods)


def run_straight(values: Array, kept: float) -> bool:
    """Whether these series [sample, agent] keep their slopes, which smoothing would let fade.

    Under exponential smoothing, a change is `kept` times the last, plus a surprise of either sign.
    So it repeats the last as often as it falls that far short. This is a sign test of the two.
    """
    series = np.array(values.T, float, order="C")
    tolerance = _tolerance(series)
    for stride in _STRIDES:
        changes = series[:, stride:] - series[:, :-stride]
        last, bend = changes[:, :-stride], changes[:, stride:] - changes[:, :-stride]
        fading = (1 - kept**stride) * last
        clear = np.abs(fading) > tolerance  # Elsewhere, rounding hides the fading.
        straight, short = (np.sum(clear & (np.abs(bend + k * fading) < tolerance)) for k in (0, 2))
        error = np.sqrt(stride * (straight + short))
        if straight - short > max(_SURE * error, _STRAIGHT * clear.sum()):
            return True
    return False


def _tolerance(series: Matrix) -> Matrix:
    """Return the bend that rounding cannot give each row, whose least change is its level."""
    sizes = np.abs(np.diff(series))
    return _ROUNDING * np.where(sizes > 0, sizes, np.inf).min(axis=1, keepdims=True)


def _bends_recur(series: Matrix, period: int) -> bool:
    """Whether each row's bends are large at one place in the period, and small opposite to it.

    A bend that spans half a period each way outgrows the rounding. The rhythm is the Fourier
    coefficient of its square. Products of periods that lie apart give its size without bias.
    """
    half, place = period // 2, np.arange(period)
    bends = series[:, 2 * half :] - 2 * series[:, half:-half] + series[:, : -2 * half]
    # A season of two periods bends at the same places too, but always alike.
    if np.nansum(bends[:, 2 * period :] * bends[:, : -2 * period]) > _ALIKE * np.nansum(bends**2):
        return False
    squares = _folded(np.square(bends), period)
    known = np.isfinite(squares)
    usual = np.nansum(squares, axis=(1, 2)) / known.sum(axis=(1, 2)).clip(1)
    known &= usual[:, None, None] > 0
    wave = np.exp(2j * np.pi * place / period)
    rhythm = np.where(known, squares / (usual[:, None, None] + 1e-300) - 1, 0) @ wave / period
    product, pairs = _distant_products(rhythm), _distant_products(known.mean(axis=2))
    error = np.sqrt(_distant_products(np.square(np.abs(rhythm))) / 2)
    exact = np.square((half - np.minimum(place, period - place)).clip(0))  # Around one poll.
    least = _RHYTHM * abs(exact @ wave) / exact.sum()
    return bool(product > max(least**2 * pairs, _SURE * error))


def _distant_products(rows: Array) -> float:
    """Return the sum over all pairs in a row that are not neighbours."""
    return float(np.vdot(rows.cumsum(axis=1)[:, :-2], rows[:, 2:]).real)


def _folded(rows: Matrix, period: int) -> Array:
    """Return [row, whole period, place in it]."""
    count = rows.shape[1] // period
    return rows[:, : count * period].reshape(len(rows), count, period)
