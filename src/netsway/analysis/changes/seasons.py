"""Seasons in which people have their own phases. Whoever is earlier seems to lead the others."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from netsway.arrays import Indices, Matrix, Vector

_HARMONICS = (1, 2, 3)  # A weekend is no sine, and nor is a chance that stops at 0 and 1.
_FINER = np.linspace(-0.6, 0.6, 13)  # Frequencies tried around a peak, in bins of the periodogram.
_FLANKS = np.array([-3, -2, 2, 3])  # The nearest bins into which a peak hardly leaks.
_CHANCE = 0.01  # Of a peak in white noise.
_INDEPENDENT = 8  # The most people who count as such. Among more, the least colour makes a peak.
_NEIGHBOURS = 12  # Bins on each side of a peak, whose median is the spectrum beneath it.
_FADED = 1 / 4  # Of a season's power: its swing has halved.


def seasons(errors: Matrix, cuts: Indices) -> tuple[list[Vector], Matrix]:
    """Return the cosines and sines of each stretch's season, if any, and the errors without them.

    A blend of a few people's errors is too noisy to stand for a season, and the others' opinions
    would foretell the rest of it.
    """
    waves, left = np.zeros((2 * len(_HARMONICS), len(errors))), errors.copy()
    for part in map(slice, cuts[:-1], cuts[1:]):
        if frequency := _frequency(errors[part]):
            phase = 2 * np.pi * frequency * np.outer(_HARMONICS, np.arange(part.stop - part.start))
            waves[:, part] = np.vstack([np.cos(phase), np.sin(phase)])
            left[part] -= waves[:, part].T @ np.linalg.lstsq(waves[:, part].T, errors[part])[0]
    return list(waves) if waves.any() else [], left


def season_differs(earlier: Matrix, later: Matrix) -> bool:
    """Whether only one of two equally long series of moves [step, agent] has some season.

    The bar is that of a single periodogram (Fisher, 1929), since people may move as one.
    """
    if len(earlier) < 4 * _NEIGHBOURS:
        return False
    power = np.array([_periodogram(moves) for moves in (earlier, later)])
    padded = np.pad(power, ((0, 0), (_NEIGHBOURS, _NEIGHBOURS)), "reflect")
    median = np.median(sliding_window_view(padded, 2 * _NEIGHBOURS + 1, axis=1), axis=2)
    peaks = power > median * np.log2(power.size / _CHANCE)
    return bool((peaks & (power[::-1] < _FADED * power)).any())


def _periodogram(series: Matrix) -> Vector:
    spectrum = np.fft.rfft(series, axis=0)
    return np.vecdot(spectrum, spectrum).real / series.shape[1]


def _frequency(errors: Matrix) -> float:
    """Return the peak of the mean periodogram in cycles a step, or 0 if chance explains it.

    It must stand out from its flanks too, since a change of ties raises all the slow frequencies.
    """
    from scipy.special import gammainccinv

    (steps, agents), left = errors.shape, errors - errors.mean(axis=0)
    scale = np.sqrt(np.einsum("ti,ti->i", left, left)) + 1e-100
    power, independent = _periodogram(left := left / scale), min(agents, _INDEPENDENT)
    bar, peak = gammainccinv(independent, _CHANCE / len(power)) / independent, power.argmax()
    if power[peak] <= bar:
        return 0.0
    power[0] = np.mean((errors.sum(axis=0) / scale) ** 2 * left.any(axis=0))
    flanks = (peak + _FLANKS) % steps
    if power[peak] <= bar * power[np.minimum(flanks, steps - flanks)].mean():
        return 0.0
    near = (peak + _FINER) / steps
    fits = np.exp(2j * np.pi * np.outer(near, np.arange(steps))) @ left
    return float(near[np.linalg.norm(fits, axis=1).argmax()])
