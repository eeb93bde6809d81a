"""The posterior of a rare event's chance is skewed, and a regression finds only its mode.

A voter who agrees with their sources changes only by the anchor, which is such an event. Each
listener's mode is a little too low, and the common mean of the anchors inherits the whole error.
"""

import numpy as np

from netsway.inference.families.votes.likelihood import VoteFit, likelihood_of
from netsway.inference.families.votes.panel import BitPanel

_LONG = 1500  # Steps. The skew falls as 1 / steps, and is then lost in the anchors' own error.


def with_mean_anchors(panel: BitPanel, fit: VoteFit) -> VoteFit:
    """Raise the anchors of a voter's last round, and their draws, from the mode to the mean.

    To second order, the mean of a chance p with posterior variance s² is s² (1 - 2p) / p (1 - p)
    above its mode. The anchor is the sum of two chances: of a change to yes, and of one to no.
    """
    assert fit.draws is not None
    likelihood, covariance = likelihood_of(fit), fit.draws.covariance
    if not (likelihood.link.floor and panel.moving.any()) or panel.known.mean() > _LONG:
        return fit
    level, centre = likelihood.terms.named("level")[0], likelihood.link.centre
    sides = np.zeros((fit.terms.shape[1], 2))
    sides[0], sides[level] = (centre, 1 - centre), (1, -1)
    chance = (fit.terms @ sides).clip(0, 0.5)
    posterior_variance = (covariance @ sides * sides).sum(axis=1)
    variance = chance * (1 - chance)
    # Below its floor, a vote's weight does not depend on its chance, so there is no skew.
    skewed = (variance > likelihood.link.least_variance) & (chance > likelihood.link.floor)
    rises = skewed * posterior_variance * (1 - 2 * chance) / np.where(skewed, variance, 1)
    shift = np.zeros_like(fit.terms)
    shift[panel.moving, 0] = rises[panel.moving].sum(axis=1).mean()
    return fit.replace(
        terms=fit.terms + shift, draws=fit.draws._replace(terms=fit.draws.terms + shift)
    )
