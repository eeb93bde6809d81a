"""Polls taken in turns, with the samples between repeated or interpolated.

Their spectrum can be exactly that of a running mean. But a mean bends at every sample, and they
bend only at one place in a period.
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
    sizes, bends = np.abs(np.diff(series)), np.abs(np.diff(series, 2))
    level = np.where(sizes > 0, sizes, np.inf).min(axis=1, keepdims=True)
    if np.sum(bends > 1.5 * level) > np.isfinite(bends).sum() / 2:  # Polls are at most every other.
        return False
    return any(_bends_recur(series, period) for period in periods)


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
