"""The prior chance that a listener has no source, where a known rate makes that a kind of its own.

Independent ties would leave one listener in twelve without any, and more where the data show few
ties. Nearly every network would then have a leader, and a leader takes all long-run influence. So
the share of leaders is learnt apart from the density: a hurdle model (Mullahy 1986).
"""

from typing import NamedTuple

import numpy as np

from netsway.arrays import Vector
from netsway.inference.search.fit import Fit, P

# The share is Beta(_LEADERS, agents). At any size, seven networks in ten then have no leader.
_LEADERS = 0.5
_SURE = 0.99  # Only so sure a leader changes the odds of ties. Noise makes many doubtful ones.


class LeaderPrior(NamedTuple):
    """By listener, against the prior of independent ties."""

    shift: Vector  # Added to the log prior of the empty set.
    log_normaliser: Vector  # The log of what the prior then sums to.


def leader_prior(fit: Fit[P]) -> LeaderPrior:
    """Return each listener's prior, given how many of the others seem to be leaders."""
    listed, total, agents = fit.shortlist, fit.weight_prior.total, len(fit.noise)
    if not total:
        return LeaderPrior(none := np.zeros(agents), none)
    some = np.expm1(listed.by_listener(np.log1p(fit.odds)))  # The odds of any source against none.
    leads = _leads(fit, total) * (some > 0)
    others = leads.sum() - leads
    odds = (_LEADERS + others) / (2 * agents - 1 - others)
    factor = np.where(some > 0, odds * some, 1.0)
    return LeaderPrior(np.log(factor), np.log((factor + some) / (1 + some)))


def odds_with_leaders(fit: Fit[P]) -> Vector:
    """Return the ties' prior odds, with those from a leader at least as high as any tie's.

    A leader returns no tie, and a steady opinion shows its listeners late. The usual prior would
    count both against them, and take the one who holds all influence for a loner.
    """
    if not (total := fit.weight_prior.total):
        return fit.odds
    short = np.maximum(fit.tie_prior.rates[:2].sum() - fit.odds, 0) * (fit.shortlist.variant == 0)
    return fit.odds + (_leads(fit, total) > _SURE)[fit.shortlist.source] * short


def _leads(fit: Fit[P], total: float) -> Vector:
    """Return each listener's chance of having no source."""
    slowest = total * (1 - 2 * fit.weight_prior.slack)  # Of those who surely have one.
    missing = 1 - fit.shortlist.by_listener(fit.coefficient) / slowest
    return np.clip(missing, 0, 1) * fit.coefficient.any()
