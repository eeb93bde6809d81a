"""Pulls too faint to earn a place in the model, which may still decide how long a nudge lasts.

Many faint ties act as a crowd, and take over part of what looks like an anchor. Where no anchor
was found, a faint one may be there. Either is weighed at 0 in the last round, and enters the draws.
"""

from dataclasses import replace

import numpy as np

from netsway.arrays import Matrix
from netsway.inference.families.numbers.likelihood import NumberFit, NumberLikelihood
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.search.features import Term
from netsway.inference.search.priors import TermPrior

_GRID = 400


def with_faint_pull(panel: NumberPanel, fit: NumberFit, likelihood: NumberLikelihood) -> NumberFit:
    """Return the fit with one more term, which is last and is 0 for everybody."""
    voice = likelihood.path(panel).mean(axis=0) if likelihood.model.anchors else 0.0
    terms = likelihood.terms.plus(Term("faint", voice, own=-1.0, pooled=True))
    return replace(
        fit,
        likelihood=replace(likelihood, terms=terms),
        terms=np.hstack([fit.terms, np.zeros((len(fit.terms), 1))]),
        term_prior=TermPrior.start(terms).resumed(fit.term_prior),
    )


def faint_errors(
    panel: NumberPanel, fit: NumberFit, likelihood: NumberLikelihood, errors: Matrix
) -> Matrix:
    """Return the common means' `errors`, given draws of the faint pull from its posterior.

    Its prior is 0 with chance one half, and otherwise uniform up to the whole anchor.
    """
    prior, steps = fit.term_prior, np.count_nonzero(panel.durations)
    estimate, variance = prior.mean[-1], prior.covariance[-1, -1]
    if likelihood.model.anchors:
        most = max(prior.mean[0] + prior.covariance[0, -1] / variance * -estimate, 0.0)
        free = _beyond_news(fit, likelihood)
        # The mean opinion is one series, and its persistence is underestimated (Kendall 1954).
        estimate, variance = estimate / free + (1 + 3 * (1 - min(most, 1))) / steps, variance / free
    else:
        most = max(estimate, 0.0) + 3 * np.sqrt(variance)
    sizes = np.append(0, (np.arange(_GRID) + 0.5) / _GRID * most)
    logs = -((sizes - estimate) ** 2) / (2 * variance)
    logs[1:] -= np.log(_GRID)
    chances = np.cumsum(np.exp(logs - logs.max()))
    # Van der Corput's sequence, so that any leading part of the draws spans the posterior.
    places = np.array([int(f"{d:016b}"[::-1], 2) / 2**16 for d in range(len(errors))])
    drawn = sizes[chances.searchsorted((places + 0.5 / len(errors)) % 1 * chances[-1])]
    return errors + np.outer(drawn - errors[:, -1], prior.covariance[-1] / prior.covariance[-1, -1])


def _beyond_news(fit: NumberFit, likelihood: NumberLikelihood) -> float:
    """Return the share of the information about a common move that the news does not take up."""
    loadings, precision = fit.terms[:, likelihood.terms.named("news")], 1 / fit.noise
    precision *= loadings.any(axis=1)
    if not precision.any():
        return 1.0
    pull = precision @ loadings
    information = np.diag(1 - likelihood.persistence**2) + (loadings.T * precision) @ loadings
    return max(1 - pull @ np.linalg.solve(information, pull) / precision.sum(), 1e-3)
