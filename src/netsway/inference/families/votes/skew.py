"""The posterior of a rare event's chance is skewed, and a regression finds only its mode.

A voter who agrees with their sources changes only by the anchor, which is such an event. Each
listener's mode is a little too low, and the common mean of the anchors inherits the whole error.
Likewise, a logistic listener's mode is a little too near even odds.
"""

from collections.abc import Iterator

import numpy as np

from netsway.arrays import Matrix
from netsway.inference.families.votes.likelihood import VoteFit, likelihood_of
from netsway.inference.families.votes.panel import BitPanel

_LONG = 1500  # Steps. The skew falls as 1 / steps, and is then lost in the anchors' own error.
_SAMPLED = 32  # Steps. They give a variance to about a fifth, and so a factor to about 1%.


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


def with_mean_log_odds(panel: BitPanel, fit: VoteFit) -> VoteFit:
    """Scale each logistic listener's draws, so that on average they give the fitted chances.

    A regression fits the chance at the mean coefficients. Draws scatter around those, which brings
    their mean chance nearer one half (Zeger, Liang and Albert 1988). To second order, log-odds η
    with a variance of v need v tanh(η/2) / 2 more. The factor is the least-squares fit to that.
    """
    assert fit.draws is not None
    if panel.known.mean() > _LONG:
        return fit
    needed, squares = np.zeros((2, panel.shape[0]))
    for log_odds in _drawn_log_odds(panel, fit):
        mean = log_odds.mean(axis=0)
        spin = np.tanh(mean / 2)
        needed += (1 - spin**2) * mean * spin * log_odds.var(axis=0)
        squares += (1 - spin**2) * mean**2
    factor, ties = np.sqrt(1 + needed / (squares + 1e-30)), fit.draws.ties.copy()
    by_row = np.tile(factor[np.argsort(panel.order)], len(fit.draws.terms))
    ties.data *= by_row.repeat(np.diff(ties.indptr))
    return fit.replace(draws=fit.draws._replace(ties=ties, terms=fit.draws.terms * factor[:, None]))


def _drawn_log_odds(panel: BitPanel, fit: VoteFit) -> Iterator[Matrix]:
    """Yield them as [draw, listener], at a sample of steps, without the terms that are hidden."""
    assert fit.draws is not None
    likelihood, (agents, steps), place = likelihood_of(fit), panel.shape, np.argsort(panel.order)
    features, centre = likelihood.terms.features, likelihood.link.centre
    rows = panel.bits(likelihood.model.delayed).before
    ties = fit.draws.ties[:, : len(rows)]
    for step in np.unique(np.linspace(0, steps - 1, _SAMPLED).astype(int)).tolist():
        votes = (rows[:, step // 64] >> np.uint64(step % 64) & 1).reshape(-1, agents)
        heard = ties @ (4 * (votes[:, place] - centre)).ravel()
        own = features.shared[:, step] + np.outer(votes[0], features.own) + features.constant
        yield heard.reshape(-1, agents)[:, panel.order] + np.vecdot(fit.draws.terms, own)
