"""The marks that a smoother leaves on the spectrum and the autocorrelations of the answers."""

from functools import lru_cache

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector

LOG_ERROR = 1.6  # The standard error of a periodogram's log: π / √6, and 1.25 for the taper.
_FLOOR = 1e-9  # Of the mean power. It keeps the log finite where a series is a pure wave.
_STEPS_A_ROW = 6  # Blends of more rows at a time would flatten any spectrum.
_NO_DIRECTION = 1e-10  # With less of the largest variance, a direction is rounding error.


def typical_agents(values: Array, count: int) -> Indices:
    """Return a few agents from across the range of variability, whatever the columns' order."""
    some = values[:: -(-len(values) // 64)]
    spread = np.fmax.reduce(some, axis=0) - np.fmin.reduce(some, axis=0)
    moving = np.argsort(spread, kind="stable")
    moving = moving[spread[moving] > 0]
    return moving[np.unique(np.linspace(0, len(moving) - 1, min(count, len(moving))).astype(int))]


def changes_of(values: Array) -> Matrix:
    """Return [agent, step]: the changes of those who move, with length 1, and 0 in the gaps."""
    series = np.array(values.T, float, order="C")
    changes = series[:, 1:] - series[:, :-1]
    changes[changes != changes] = 0
    sizes = np.sqrt(np.vecdot(changes, changes))
    return changes[sizes > 0] / sizes[sizes > 0, None]


def principal_components(changes: Matrix) -> Matrix:
    """Return uncorrelated blends of the rows, each of length 1, with a most shared one last.

    A filter that all share is in every blend. News and seasons that all share fill only a few.
    """
    blends = []
    for group in np.array_split(changes, -(-len(changes) * _STEPS_A_ROW // changes.shape[1])):
        variances, axes = np.linalg.eigh(group @ group.T)
        kept = variances > _NO_DIRECTION * variances.max(initial=0)
        blends.append((axes[:, kept] / np.sqrt(variances[kept])).T @ group)
    return np.vstack(blends)


def periodograms(changes: Matrix) -> Matrix:
    """Return each row's power by frequency, under Hann's taper."""
    steps = changes.shape[1]
    waves = np.fft.rfft(changes * taper(steps), -(-steps // 32) * 32)  # A quick length.
    return np.square(waves.real) + np.square(waves.imag)


def log_power(power: Array) -> Array:
    return np.log(power + _FLOOR * power.mean() + 1e-300)


def notches(power: Array) -> Array:
    """Return, for each window k from 0 on, how nearly the power vanishes at multiples of 1 / k.

    A factor 1 - θ L^k in the changes adds -θ to the cepstrum at lag k. This returns θ: about 1 for
    an exact mean of k answers, and at most 0 for raw ones. Times the lag, the rest of the cepstrum
    is a sum of powers of roots, so it is like its neighbours, and at least -1. On the scale of
    logs, the narrow peak of a season counts for little.
    """
    lags = np.arange(power.shape[-1])
    sums = np.fft.irfft(log_power(power))[..., : len(lags)] * lags
    rest = np.maximum(np.minimum(sums[..., 1:-2], sums[..., 3:]), -1)
    depth = np.zeros(sums.shape)
    depth[..., 2:-1] = (np.minimum(rest, 1) - sums[..., 2:-1]) / lags[2:-1]
    return depth


def second_roots(values: Array) -> Vector:
    """Return, for each column, minus the partial autocorrelation at lag 2.

    It is the product of the two roots of an autoregression. Ties and noisy answers lower it from 0,
    and exponential smoothing raises it.
    """
    series = np.array(values.T, float, order="C")
    trio = np.empty((len(series), 3, series.shape[1] - 2))
    trio[:, 0], trio[:, 1], trio[:, 2] = series[:, 1:-1], series[:, 2:], series[:, :-2]
    if np.isnan(means := trio.mean(axis=2, keepdims=True)).any():
        known = np.isfinite(trio).all(axis=1, keepdims=True)
        trio = np.where(known, trio, 0)
        means = known * trio.sum(axis=2, keepdims=True) / known.sum(axis=2, keepdims=True).clip(1)
    trio -= means
    gram = np.vecdot(trio[:, :, None], trio[:, None])
    left = gram[:, 1:, 1:] - gram[:, 1:, :1] * gram[:, :1, 1:] / (gram[:, :1, :1] + 1e-300)
    spread = np.sqrt(np.abs(left[:, 0, 0] * left[:, 1, 1])) + 1e-300
    return (-left[:, 0, 1] / spread).clip(-1, 1)  # Where a lag explains all, rounding decides.


def second_root_in_most_directions(values: Array) -> float:
    """Return the median of `second_roots` over blends of the columns, which news does not move."""
    if len(values) < _STEPS_A_ROW or not len(changes := changes_of(values)):
        return 0.0
    return float(np.median(second_roots(principal_components(changes).cumsum(axis=1).T)))


@lru_cache(4)
def taper(steps: int) -> Vector:
    return np.hanning(steps + 2)[1:-1]


def lagged(series: Matrix, count: int) -> Array:
    """Return [sample, agent, lag], for the lags from 0 to `count` - 1."""
    return np.lib.stride_tricks.sliding_window_view(series, count, axis=0)[..., ::-1]
