"""Short panels: what the group as a whole shows, where no one person has enough answers."""

import numpy as np

from netsway.arrays import Array, Vector
from netsway.inference.families.panel import Panel
from netsway.inference.nuisance import SMALLEST_CROWD
from netsway.inference.search.fit import Fit

_CONVINCING = 1.5  # The Bayes factor for "one speaker is followed", over all who might be.


def pooled_residuals(panel: Panel, fit: Fit) -> tuple[Array, Array]:
    """Return everybody's residuals in common units, as [agent, step], and which of them exist."""
    residuals = fit.rule.residuals(panel, fit.rows(np.arange(panel.shape[0])))
    known = np.isfinite(panel.states(slice(None)) + panel.states(slice(None), True)) & panel.inside
    return residuals * np.sqrt(fit.noise)[:, None], known


def has_fixed_views(fit: Fit) -> bool:
    """Whether people return to views of their own, rather than to one in the middle."""
    prior = fit.term_prior
    return bool(np.sqrt(prior.common[1]) > 0.5 * max(prior.mean[0], 0.1))


def unsteadiness(panel: Panel, fit: Fit) -> float:
    """Return h, where the noise's variance grows as 1 + h d² with the distance d from the middle.

    People far from the rest either move a long way or stay put.
    """
    residuals, known = pooled_residuals(panel, fit)
    squares, distance = residuals[known] ** 2, (panel.states(slice(None)) - panel.middle)[known]
    options = np.array([0, 0.5, 1, 2, 4, 8])
    variance = 1 + options[:, None] * distance**2
    losses = np.log(variance).sum(axis=1) + len(squares) * np.log(
        (squares / variance).sum(axis=1) + 1e-30
    )
    return float(options[losses.argmin()]) if losses[0] - losses.min() > 10 else 0.0


def leverage(panel: Panel, fit: Fit) -> float:
    """Return how many times as noisy as usual the steps are that say most about a pull (White)."""
    residuals, known = pooled_residuals(panel, fit)
    distance = (panel.states(slice(None)) - panel.middle)[known] ** 2
    squares = residuals[known] ** 2 * (1 + fit.rule.unsteady * distance)
    return max(float(squares @ distance / (squares.mean() * distance.sum() + 1e-30)), 1.0)


def loud_speakers(panel: Panel, fit: Fit, surely: bool) -> Vector | None:
    """Return each agent's chance of being the one whom the group follows, if it follows anybody.

    `fit` has anchors and no ties. Shared news is the rival: it also moves everybody at once, so
    each step counts as one observation, however many people took it.
    """
    residuals, known = pooled_residuals(panel, fit)
    steps = np.flatnonzero(known.sum(axis=0) >= SMALLEST_CROWD)
    pull = np.maximum(fit.terms[:, 0], 0)
    # With more steps, the search for ties finds a speaker, and who does not listen.
    if not 4 <= len(steps) <= 16 or not pull.any():
        return None
    residuals, known = residuals[:, steps], known[:, steps]
    # Where the group as a whole was heading at each step, beyond its usual anchor.
    weight = pull @ (known * pull[:, None]) + 1e-12
    heading = pull @ residuals / weight
    error = pull**2 @ (known * (residuals - np.outer(pull, heading)) ** 2) / weight**2
    middle = panel.middle[steps]
    stands = panel.states(slice(None))[:, steps]
    stands = np.where(np.isnan(stands), middle, stands)
    usual = np.diag(error + error.mean() / 4 + 1e-9) + 0.1 + 0.25 * np.outer(middle, middle)
    shares = np.linspace(0.3, 1.2, 10)[:, None]  # Of the pull, that goes to the speaker.
    nobody, somebody = [], []
    for news in np.geomspace(0.03, 1, 8):
        covariance = usual + news**2 * np.eye(len(steps))
        solved = np.linalg.solve(covariance, np.vstack([heading, stands]).T).T
        nobody.append(-(heading @ solved[0] + np.linalg.slogdet(covariance)[1]) / 2)
        gain = shares * (stands @ solved[0]) - shares**2 / 2 * np.vecdot(stands, solved[1:])
        somebody.append(nobody[-1] + np.logaddexp.reduce(gain) - np.log(len(shares)))
    evidence = np.logaddexp.reduce(somebody) - np.logaddexp.reduce(nobody)
    total = np.logaddexp.reduce(evidence)
    if not surely and total - np.log(len(evidence)) < np.log(_CONVINCING):
        return None
    chances = np.exp(evidence - total)
    chances[chances < 0.01 * chances.max()] = 0
    return chances / chances.sum()
