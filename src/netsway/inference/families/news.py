"""Where the fit of hidden news starts, and how its persistence and size are learnt."""

from dataclasses import replace

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.inference.constants import SLOWEST_NEWS
from netsway.inference.score_tests import own_residuals, unit
from netsway.inference.search.fit import Fit, P


def main_loadings(before: Array, after: Array, count: int) -> Matrix:
    """Return the main components of what people's own opinions leave unexplained."""
    _, left = own_residuals(before, after)
    rows, agents = unit(left), np.arange(len(left))
    axes = np.cos(np.outer(agents + 0.5, np.arange(count)) * np.pi / len(agents)).astype(np.float32)
    for _ in range(6):  # Orthogonal iteration, from the mean.
        axes = np.linalg.qr(rows @ (rows.T @ axes) + 1e-6 * axes)[0]
    series = unit(axes.T @ rows)
    loadings = left @ series.T / np.sqrt(np.maximum(np.count_nonzero(left, axis=1), 1))[:, None]
    return loadings * np.where(loadings.sum(axis=0) < 0, -1, 1)


def refit_news(fit: Fit[P], news: Array, follows: Array) -> tuple[Fit[P], Vector]:
    """Return each series' persistence over a step, from its filtered means and variances.

    `follows` marks the steps that lead on to the next. The shocks should have a size of 1, and
    moving their size into the loadings speeds the fit up (parameter expansion; Liu et al. 1998).
    """
    mean, variance = news
    earlier, later = mean[:, :-1][:, follows], mean[:, 1:][:, follows]
    # One imagined step of persistence 1/2 settles it where there are no others.
    slope = (np.vecdot(earlier, later) + 0.5) / (np.vecdot(earlier, earlier) + 1)
    slope = slope.clip(0, SLOWEST_NEWS)[:, None]
    shocks = (later - slope * earlier) ** 2 + variance[:, 1:][:, follows]
    shocks -= slope**2 * variance[:, :-1][:, follows]
    factor = np.ones(fit.terms.shape[1])
    squares = (shocks.sum(axis=1) + 1) / (follows.sum() + 1)
    factor[fit.likelihood.terms.named("news")] = np.sqrt(squares.clip(0.1, 10))
    fit = replace(fit, terms=fit.terms * factor, term_prior=fit.term_prior.rescaled(factor))
    return fit, slope[:, 0]
