"""The persistence and the size of hidden news, by maximum likelihood.

One step's votes say little of the news, so its filtered mean is as smooth as the filter assumes.
Moments of that mean therefore confirm any persistence, and let the news grow ever slower and
weaker. Here each step's answers are one normal reading of a series, and those readings decide.
"""

import math

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.inference.constants import SLOWEST_NEWS
from netsway.inference.families.news import term_of_series
from netsway.inference.search.fit import Fit, P

# Newton's method works on the log-odds of the persistence and the log of the shocks' size. It takes
# its derivatives from these points, which lie a tenth apart: about a standard error of either.
_POINTS = 0.1 * np.array([[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1], [1, 1], [-1, -1]])
_QUADRATIC = np.linalg.pinv([[1, x, y, x * x / 2, x * y, y * y / 2] for x, y in _POINTS])
_LONGEST_STEP = 1.0  # The likelihood is near a quadratic only within about a factor of e.


def with_likeliest_news(
    fit: Fit[P], persistence: Vector, news: Array, age: Indices
) -> tuple[Fit[P], Vector]:
    """Take a Newton step for each term, given its series' filtered means and variances.

    The shocks keep a size of 1, so their fitted size goes into the loadings.
    """
    odds = np.log(persistence / (1 - persistence))
    term = term_of_series(news.shape[1], len(persistence))
    readings = np.array(_readings(persistence[term], news, age > 0))
    steps = np.array([_step(odds[k], readings[:, term == k], age) for k in range(len(odds))])
    factor = np.ones(fit.terms.shape[1])
    factor[fit.likelihood.terms.named("news")] = np.exp(steps[:, 1])
    drift = max(fit.drift, float(np.abs(steps[:, 1]).max()) * math.sqrt(2 * len(age)))
    fit = fit.replace(
        terms=fit.terms * factor, term_prior=fit.term_prior.rescaled(factor), drift=drift
    )
    return fit, np.minimum(1 / (1 + np.exp(-odds - steps[:, 0])), SLOWEST_NEWS)


def _readings(persistence: Vector, news: Array, follows: Array) -> tuple[Matrix, Matrix]:
    """Return what each step's answers added to the precision, and to that times the mean."""
    (mean, variance), kept = news, persistence[:, None]
    forecast = follows * kept * np.roll(mean, 1, axis=1)
    spread = np.where(follows, kept**2 * np.roll(variance, 1, axis=1) + 1, 1 / (1 - kept**2))
    return np.maximum(1 / variance - 1 / spread, 0), mean / variance - forecast / spread


def _step(odds: float, readings: Array, age: Indices) -> Vector:
    """Return the step toward the posterior's mode, under a uniform prior of the persistence."""
    precision, shift = readings.reshape(2, -1)  # The camps' series count as further runs of one.
    follows = np.tile(age > 0, readings.shape[1])
    persistence = 1 / (1 + np.exp(-odds - _POINTS[:, 0]))
    logs = log_likelihoods(persistence, np.exp(_POINTS[:, 1]), precision, shift, follows)
    _, *slope, xx, xy, yy = _QUADRATIC @ (logs + np.log(persistence * (1 - persistence)))
    curvatures, axes = np.linalg.eigh([[xx, xy], [xy, yy]])
    # Taken by its size, a curvature of either sign leads uphill.
    step = axes @ (slope @ axes / (np.abs(curvatures) + _LONGEST_STEP**-2))
    return step / max(np.abs(step).max() / _LONGEST_STEP, 1)


def log_likelihoods(
    persistence: Vector, size: Vector, precision: Vector, shift: Vector, follows: Array
) -> Vector:
    """Return that of the readings under each AR(1) prior, but for a constant.

    With the prior's precision Q and A = Q + diag(precision), it is (log |Q| / |A| + h'A⁻¹h) / 2,
    where h is `shift`. All the tridiagonal systems are solved as one.
    """
    from scipy.linalg.lapack import dptsv

    kept, sharpness = persistence[:, None], size[:, None] ** -2
    own, leads = sharpness * (1 - kept**2 * ~follows), np.append(follows[1:], False)
    diagonal, beside = own + sharpness * kept**2 * leads + precision, -sharpness * kept * leads
    pivots, _, mean, _ = dptsv(diagonal.ravel(), beside.ravel()[:-1], np.tile(shift, len(own)))
    return (
        np.log(own / pivots.reshape(own.shape)).sum(axis=1) + mean.reshape(own.shape) @ shift
    ) / 2
