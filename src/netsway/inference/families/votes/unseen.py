"""The ties that a short series cannot show, in the draws of a logistic fit.

Their sum shows as a faint pull toward the mean vote. A voter's draws take that as a crowd. A
logistic model has none, so its draws take it as ties.
"""

from dataclasses import replace

import numpy as np

from netsway.arrays import Matrix, Vector
from netsway.inference.constants import FAINT_TIES
from netsway.inference.families.faint import (
    by_source,
    drawn_ties,
    faint_errors,
    persistence_bias,
    random_sources,
)
from netsway.inference.families.votes.hyperparameters import (
    doubtful_shares,
    hub_factors,
    unsettled_weight,
)
from netsway.inference.families.votes.likelihood import VoteFit
from netsway.inference.families.votes.panel import BitPanel
from netsway.inference.models import Model


def with_unseen_ties(
    panel: BitPanel, model: Model, fit: VoteFit, errors: Matrix, rng: np.random.Generator
) -> tuple[VoteFit, Matrix]:
    """Return the fit with each draw's faint pull among its ties, and `errors` given those pulls.

    The doubtful ties take it first, up to their own weight again. Random ties take the rest.
    """
    uncertain = unsettled_weight(fit)
    errors = _faint_errors(panel, model, fit, errors, uncertain)
    pulls = errors[:, -1].copy()
    taken = np.minimum(pulls, uncertain)
    if uncertain:
        factors = 1 + np.outer(taken / uncertain, doubtful_shares(fit))
        fit = by_source(panel, fit, factors * hub_factors(fit, len(errors), rng))
    if model.news:  # The news makes up for the pull, so no other term moves.
        errors[:, -1] = 0
    return _with_random_ties(panel, fit, pulls - taken, rng), errors


def _faint_errors(
    panel: BitPanel, model: Model, fit: VoteFit, errors: Matrix, uncertain: float
) -> Matrix:
    """Return `faint_errors` for a pull on the log-odds.

    A weight w adds slope * w to the persistence of the mean vote, and its standard error is
    1 / √(slope * steps). For votes of variance v that keep a share k, the slope is 4 v (1 - k²).
    """
    steps, moving = panel.shape[1], panel.moving
    variance = float(np.mean((panel.usual * (1 - panel.usual))[moving]))
    kept = max(1 - float(np.mean(panel.flips[moving] / panel.known[moving])) / (2 * variance), 0)
    slope = 4 * variance * (1 - kept**2)
    # Ties are picked for their fit, which makes up for the bias of a short mean's persistence.
    bias = 0.0 if model.ties else persistence_bias(kept, steps) / slope
    prior, last = fit.term_prior, np.arange(errors.shape[1]) == errors.shape[1] - 1
    prior = replace(prior, mean=prior.mean + last * bias)
    unit, model = np.where(last, slope**0.5, 1), replace(model, anchors=False)
    prior, uncertain = prior.rescaled(unit), uncertain * unit[-1]
    return faint_errors(panel, model, prior, steps, errors * unit, uncertain) / unit


def _with_random_ties(
    panel: BitPanel, fit: VoteFit, totals: Vector, rng: np.random.Generator
) -> VoteFit:
    """Give each listener a few ties that sum to the draw's total. Their usual vote stays."""
    assert fit.draws is not None
    source, place = random_sources(len(totals), panel.shape[0], rng), np.argsort(panel.order)
    size = totals[:, None, None] / FAINT_TIES * panel.moving[:, None] * panel.moving[source]
    ties = drawn_ties(size[:, place], panel.order[source[:, place]], fit.draws.ties.shape)
    terms, heard = fit.draws.terms.copy(), panel.usual[source] - panel.middle.mean()
    terms[:, :, fit.likelihood.terms.named("level")] -= 2 * np.vecdot(size, heard)[..., None]
    return fit.replace(draws=fit.draws._replace(ties=fit.draws.ties + ties, terms=terms))
