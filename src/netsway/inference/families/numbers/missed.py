"""The ties that a fit missed, judged by how much of what it found is doubtful."""

import numpy as np

from netsway.arrays import Matrix
from netsway.inference.families.faint import most_unseen
from netsway.inference.families.numbers.likelihood import NumberFit
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.search.shortlist import sign_of

_REACH = 7  # Set on noisy test towns, so that the mean draw fades as fast as the town does.
_MANY_DOUBTFUL = 0.1  # With so much doubtful weight to the sure, some ties are surely too faint.
_GOLDEN = (5**0.5 - 1) / 2  # Its multiples fill the unit interval evenly, however few are taken.


def odds_of_none_missed(fit: NumberFit) -> float:
    """Return the prior odds that no tie is too faint to see: even, if all that show are sure."""
    return max(1 - _doubtful_share(fit) / _MANY_DOUBTFUL, 0.0)


def masked_ties(panel: NumberPanel, fit: NumberFit, draws: int) -> Matrix:
    """Return rows of the weight that noise masks in each draw: what cancels, and what is passed on.

    A missed source pushes a listener the same way for many steps. Behind noisy answers, how much of
    a shock is kept is read from longer lags, where that push passes for the listener's persistence.
    So a nudge fades faster than the fit says. The signs are in the shares of those found.
    """
    sizes = fit.coefficient
    doubtful = sizes @ (1 - fit.probability) / max(panel.moving.sum(), 1)
    noise = fit.terms[:, fit.likelihood.terms.named("noise")].clip(0).mean()
    # The missed weight is to the doubtful as that is to the sure.
    most = min(_REACH * noise * doubtful * _doubtful_share(fit), most_unseen(panel))
    missed = most * ((np.arange(draws) * _GOLDEN + 0.5) % 1)
    negative = sizes @ (sign_of(fit.shortlist.variant) < 0) / (sizes.sum() + 1e-30)
    cancelled = min(2 * negative, 1)
    return np.outer([cancelled, 1 - cancelled], missed)


def _doubtful_share(fit: NumberFit) -> float:
    """Return the ties' doubtful weight over their sure weight."""
    sure = fit.coefficient @ fit.probability
    return float((fit.coefficient.sum() - sure) / (sure + 1e-30))
