"""Running means whose window grows from the table's first answer, as most software makes them.

Their first steps are far larger than the rest, and a fit would spend ties on those. But such means
lose nothing, so they need no notch to show: each window has one set of answers, with a likelihood.
"""

from dataclasses import dataclass

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.data.screening.boxcar import Boxcar, shared_recursion
from netsway.data.screening.spectra import lagged
from netsway.errors import Message

_SURE = 12.0  # Nats over every rival: 160,000 to 1.
_WINDOWS = 6  # Rounding errors add up from one window to the next. So many show a notch instead.
_ASTRAY = 3  # With a few people or noisy answers, the hinted window is off by up to this factor.
_LAGS = 2  # They give raw answers momentum, which is most of what a mean adds.
_SETTLING = (0.0, 0.5, 1.0, 1.5)  # Raw shocks may shrink too, as these powers of the time.


@dataclass(frozen=True)
class GrowingMean:
    """Each value is the mean of the answers so far, until they fill the window of `full`."""

    full: Boxcar

    @property
    def reach(self) -> int:
        return self.full.reach

    @property
    def note(self) -> Message:
        return self.full.note

    def undo(self, means: Array) -> Matrix:
        """Return the answers [sample, agent] of one run. A gap stays one."""
        means, window = np.array(means, float), self.full.window
        if len(means) > _WINDOWS * window:
            return self.full.undo(means)
        whole = np.isfinite(means).all(axis=0)
        answers = means.copy()
        if not whole.all():
            answers[:, ~whole] = self.full.undo(means[:, ~whole])
        if (moving := whole & (np.ptp(means, axis=0) > 0)).any():
            some, raw = means[:, moving], np.zeros(moving.sum(), bool)
            if len(some) > _LAGS + 1:  # A shorter run cannot show that a column is raw.
                raw = _losses(some, np.ones(len(some))) + _SURE < _losses_of_means(some, window)
            answers[:, moving] = np.where(raw, some, _answers(some, window))
        counts = self.full.whole_numbers(answers, means[window - 1 :])
        return answers if counts is None else counts


def find_growing(means: Matrix, hinted: float) -> GrowingMean | None:
    """Return the mean that complete series [sample, agent] share, near the `hinted` window."""
    least = max(hinted / _ASTRAY, len(means) / _WINDOWS, 2)
    # Until answers leave the window, a mean cannot be told from raw answers that settle.
    most = min(hinted * _ASTRAY, len(means) - _LAGS)
    windows = range(int(np.ceil(least)), int(most) + 1)
    if not windows:
        return None
    loss, window = min((_losses_of_means(means, k).sum(), k) for k in windows)
    counts = _counts(len(means), window)
    rivals = (_losses(means, counts**-power).sum() for power in _SETTLING)
    if min(rivals) - loss < _SURE:
        return None
    return GrowingMean(Boxcar(window, recursion=shared_recursion(_answers(means, window))))


def _counts(samples: int, window: int) -> Vector:
    return np.minimum(np.arange(1.0, samples + 1), window)


def _answers(means: Matrix, window: int) -> Matrix:
    """A sum changes by the answer that enters, less the one that leaves."""
    answers = np.diff(means * _counts(len(means), window)[:, None], axis=0, prepend=0)
    for first in range(window, len(means), window):
        later = answers[first : first + window]
        later += answers[first - window :][: len(later)]
    return answers


def _losses_of_means(means: Matrix, window: int) -> Vector:
    jacobian = np.log(_counts(len(means), window)[_LAGS:]).sum()
    return _losses(_answers(means, window), np.ones(len(means))) - jacobian


def _losses(series: Matrix, sizes: Vector) -> Vector:
    """Return minus each agent's log likelihood, if shocks have these relative `sizes` over time.

    All share an autoregression. Each has a level and a variance of their own.
    """
    weights, units = 1 / sizes[_LAGS:], np.abs(np.diff(series, axis=0)).mean(axis=0) + 1e-150
    rows = lagged(series / units, _LAGS + 1)
    rows = (rows - np.average(rows, axis=0, weights=weights**2)) * weights[:, None, None]
    flat = rows.reshape(-1, _LAGS + 1)
    surprises = rows[..., 0] - rows[..., 1:] @ np.linalg.lstsq(flat[:, 1:], flat[:, 0])[0]
    squares = np.square(surprises).sum(axis=0) + 1e-12
    return len(rows) * np.log(np.sqrt(squares) * units) - np.log(weights).sum()
