"""Whom a group follows, where nobody has enough answers to show single ties."""

import numpy as np

from netsway.arrays import Vector
from netsway.inference.families.numbers.likelihood import NumberFit
from netsway.inference.families.numbers.panel import NumberPanel

_SHARES = np.linspace(0.3, 1.2, 10)[:, None]  # Of the pull to the middle, what a speaker may hold.
_NEWS = np.geomspace(0.03, 1, 8)  # Sizes of a shock that all share, in deviations of the answers.


def speaker_chances(panel: NumberPanel, fit: NumberFit) -> Vector:
    """Return each agent's chance of being the one whom the group follows.

    `fit` has anchors and no ties. Shared shocks also move everybody at once, so each step counts
    as one observation, however many people took it. Their size, and the speaker's share, are
    summed over.
    """
    residuals = fit.likelihood.residuals(panel, fit.rows(np.arange(panel.shape[0]))).residuals
    steps = np.flatnonzero(residuals.any(axis=0))
    known, residuals = residuals[:, steps] != 0, residuals[:, steps] * np.sqrt(fit.noise)[:, None]
    pull = np.maximum(fit.terms[:, 0], 1e-3)
    # Where the group as a whole was heading at each step, beyond its usual anchor.
    weight = pull @ (known * pull[:, None]) + 1e-12
    heading = pull @ residuals / weight
    error = pull**2 @ (known * (residuals - np.outer(pull, heading)) ** 2) / weight**2
    middle, stands = panel.middle[steps], panel.series[:, steps]
    stands = np.where(np.isnan(stands), middle, stands)
    # The group may also drift by a constant, or along with its own mean.
    usual = (
        np.diag(error + error.sum() / (4 * len(error) + 1e-9) + 1e-9)
        + 0.1
        + 0.25 * np.outer(middle, middle)
    )
    evidence = []
    for news in _NEWS:
        covariance = usual + news**2 * np.eye(len(steps))
        solved = np.linalg.solve(covariance, np.vstack([heading, stands]).T).T
        nobody = -(heading @ solved[0] + np.linalg.slogdet(covariance)[1]) / 2
        gain = _SHARES * (stands @ solved[0]) - _SHARES**2 / 2 * np.vecdot(stands, solved[1:])
        evidence.append(nobody + np.logaddexp.reduce(gain))
    logs = np.logaddexp.reduce(evidence)
    chances = np.exp(logs - logs.max())
    chances[chances < 0.01] = 0
    return chances / chances.sum()
