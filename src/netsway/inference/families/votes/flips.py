"""Keep the chance of a flipped answer within its bounds, of which a regression knows nothing."""

from dataclasses import replace

import numpy as np

from netsway.inference.constants import FLIPS, HINTED
from netsway.inference.search.fit import Fit, P


def least_flip(untied: Fit[P]) -> float:
    """Return the low end of the mean flip's 90% interval, in a fit with news and no ties.

    Over a short series, doubtful ties go on to fit the flipped answers themselves. The regression
    then lowers the flips in every round, down to none, though the evidence falls by tens of nats.
    """
    prior, (flip,) = untied.term_prior, untied.likelihood.terms.named("noise")
    return float(np.clip(prior.mean[flip] - HINTED * prior.covariance[flip, flip] ** 0.5, *FLIPS))


def with_possible_flips(fit: Fit[P], least: float) -> tuple[Fit[P], float]:
    """Return the fit with the mean flip within bounds, and the z-score that this mean had.

    The other terms move with it, as their covariance says. Left where they were, they would make
    up for a flip below 0, which would then fall further in each round.
    """
    prior, (flip,) = fit.term_prior, fit.likelihood.terms.named("noise")
    mean, column = prior.mean[flip], prior.covariance[flip]
    shift = column / column[flip] * (np.clip(mean, least, FLIPS[1]) - mean)
    # The listeners' own terms lag one step behind their mean, so they have their own way to go.
    own = fit.terms[:, flip].mean()
    terms = fit.terms + column / column[flip] * (np.clip(own, least, FLIPS[1]) - own)
    fit = fit.replace(terms=terms, term_prior=replace(prior, mean=prior.mean + shift))
    return fit, float(mean / np.sqrt(column[flip]))
