"""Keep the chance of a flipped answer within its bounds, of which a regression knows nothing."""

from dataclasses import replace

import numpy as np

from netsway.inference.constants import FLIPS
from netsway.inference.search.fit import Fit, P


def with_possible_flips(fit: Fit[P]) -> tuple[Fit[P], float]:
    """Return the fit with the mean flip within bounds, and the z-score that this mean had.

    The other terms move with it, as their covariance says. Left where they were, they would make
    up for a flip below 0, which would then fall further in each round.
    """
    prior, (flip,) = fit.term_prior, fit.likelihood.terms.named("noise")
    mean, column = prior.mean[flip], prior.covariance[flip]
    shift = column / column[flip] * (np.clip(mean, *FLIPS) - mean)
    # The listeners' own terms lag one step behind their mean, so they have their own way to go.
    own = fit.terms[:, flip].mean()
    terms = fit.terms + column / column[flip] * (np.clip(own, *FLIPS) - own)
    fit = replace(fit, terms=terms, term_prior=replace(prior, mean=prior.mean + shift))
    return fit, float(mean / np.sqrt(column[flip]))
