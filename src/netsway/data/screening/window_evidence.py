"""Weigh a running mean against raw answers, by how well each explains the whole spectrum.

A cycle behind noise or rounding has a peak on a flat floor, and the cepstrum reads the fall from
that peak as a notch. Only a mean has a dip at every multiple of 1 / window, with lobes between.
"""

import numpy as np
from scipy.optimize import least_squares

from netsway.arrays import Matrix, Vector
from netsway.data.screening.spectra import LOG_ERROR, log_power, periodograms, taper

# The log of the noise's variance over a surprise's, and the autoregression, of slow answers.
_SLOW = (-4.0, -0.8, 0.0, 0.0)
_DAMPING = 0.9  # Of the cycle that is the other start.
_LOUDEST = 20.0  # A log variance at which only noise is left. It keeps the search finite.


def window_evidence(changes: Matrix, window: int) -> float:
    """Return the nats by which means of `window` answers beat raw ones, for these independent rows.

    In both, the answers are an autoregression on three lags, and white noise is added last. So
    both have the same parameters, which are fitted to the mean log periodogram by least squares.
    """
    logs = log_power(periodograms(changes)).mean(axis=0)[1:]
    size = 4 * len(logs)  # Twice the periodogram's, so that no lag wraps around.

    def power(taps: Vector) -> Vector:
        return np.square(np.abs(np.fft.rfft(taps, size)))

    leakage, differencing = np.fft.irfft(power(taper(changes.shape[1]))), power(np.array([1, -1]))

    def residuals(guess: Vector, gain: Vector) -> Vector:
        spectrum = gain / (power(np.append(1, guess[1:])) + 1e-12) + np.exp(min(guess[0], _LOUDEST))
        # The taper fills a notch in part, so it is applied to the model too.
        expected = np.fft.rfft(np.fft.irfft(differencing * spectrum) * leakage).real[2::2]
        left = logs - np.log(expected.clip(1e-12))
        return left - left.mean()

    cycle = 0.0, -2 * _DAMPING * np.cos(np.pi / window), _DAMPING**2, 0.0  # Of two windows.
    raw, smoothed = (
        min(
            least_squares(residuals, start, method="lm", ftol=1e-4, max_nfev=200, args=[gain]).cost
            for start in (_SLOW, cycle)
        )
        for gain in (power(np.ones(count) / count) for count in (1, window))
    )
    # A row of n steps has n / 2 frequencies, and each log has a variance of LOG_ERROR².
    return float((raw - smoothed) / len(logs) * changes.size / 2 / LOG_ERROR**2)
