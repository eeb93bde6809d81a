"""Ties that the noise in the answers masks.

A missed source pushes a listener the same way for many steps. With exact answers, the next step
still shows how much of a shock is kept. With noisy ones that is read from longer lags, where the
push passes for the listener's own persistence. So a nudge fades faster than the fit says, by about
the weight that it missed.
"""

import numpy as np

from netsway.arrays import Matrix
from netsway.inference.families.faint import most_unseen
from netsway.inference.families.numbers.likelihood import NumberFit
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.search.shortlist import sign_of

_REACH = 4  # Set on noisy test towns, so that the mean draw fades as fast as the town does.
_GOLDEN = (5**0.5 - 1) / 2  # Its multiples fill the unit interval evenly, however few are taken.


def masked_ties(panel: NumberPanel, fit: NumberFit, draws: int) -> Matrix:
    """Return rows of a listener's missed weight in each draw: what cancels, and what is passed on.

    It is uniform from 0, and vanishes where all ties are plain to see. Its signs are in the shares
    of those that were found.
    """
    sizes, listeners = fit.coefficient, max(panel.moving.sum(), 1)
    sure, doubtful = sizes @ fit.probability / listeners, sizes @ (1 - fit.probability) / listeners
    # The missed weight is to the doubtful as that is to the sure.
    most = min(_REACH * doubtful**2 / (sure + 1e-30), most_unseen(panel))
    missed = most * ((np.arange(draws) * _GOLDEN + 0.5) % 1)
    negative = sizes @ (sign_of(fit.shortlist.variant) < 0) / (sizes.sum() + 1e-30)
    cancelled = min(2 * negative, 1)
    return np.outer([cancelled, 1 - cancelled], missed)
