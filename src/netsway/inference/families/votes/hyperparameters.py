"""Errors in the hyperparameters of the ties' prior, which all listeners of a draw share.

Each listener is drawn alone, given how common ties are and how popular each source is. Neither is
known, and an error in either moves many listeners' ties at once, and with them a plan's gain.
"""

from dataclasses import replace

import numpy as np

from netsway.arrays import Matrix, Vector
from netsway.inference.families.faint import by_source, faint_errors, kept_shares, uncertain_weight
from netsway.inference.families.votes.likelihood import VoteFit
from netsway.inference.families.votes.panel import BitPanel
from netsway.inference.models import Model

_SETTLED = 0.02  # With a smaller share of the weight in doubt, no interval would visibly widen.
# The least standard deviation of people's anchors, as a share of their mean. At this spread, the
# ties' own errors already hide it over 300 steps, so no smaller one could have been shown.
_LEAST_SPREAD = 0.3
# The standard error of the power to which a source's weight grows with their audience, were all
# weight in doubt. With it, intervals held the gain in 9 of 10 voter towns, of 100 or 300 steps.
_HUB_ERROR = 2.2


def with_uneven_anchors(fit: VoteFit) -> VoteFit:
    """Return a voter's fit with a prior that lets anchors differ, for the last round.

    Doubtful ties take up what sets a listener's anchor apart, so the learnt spread falls to nearly
    0. Each draw would then give everybody the same anchor, as if it were known.
    """
    prior, variance = fit.term_prior, fit.term_prior.variance.copy()
    variance[:, 0] = np.maximum(variance[:, 0], (_LEAST_SPREAD * prior.mean[0]) ** 2)
    return fit.replace(term_prior=replace(prior, variance=variance))


def with_hyperparameter_errors(
    panel: BitPanel, model: Model, fit: VoteFit, errors: Matrix, rng: np.random.Generator
) -> tuple[VoteFit, Matrix]:
    """Return a voter's fit with its draws' ties rescaled, and `errors` given their faint pulls.

    A pull below 0 weakens all of a draw's ties, and the errors hand that weight to the anchors.
    """
    steps, uncertain = panel.shape[1], unsettled_weight(fit)
    errors = faint_errors(panel, model, fit.term_prior, steps, errors, uncertain)
    if not uncertain:
        return fit, errors
    factors = _popularity_factors(fit, len(errors), rng) * hub_factors(fit, len(errors), rng)
    return by_source(panel, fit, kept_shares(fit, errors[:, -1]) * factors), errors


def unsettled_weight(fit: VoteFit) -> float:
    """Return the `uncertain_weight`, or 0 if it is too small a share to matter."""
    uncertain = uncertain_weight(fit)
    return uncertain if uncertain > _SETTLED * fit.coefficient.sum() / len(fit.noise) else 0.0


def doubtful_shares(fit: VoteFit) -> Vector:
    """Return the share of each source's weight that is in doubt."""
    source, size = fit.shortlist.source, fit.coefficient
    doubtful = np.bincount(source, size * (1 - fit.probability), len(fit.noise))
    return doubtful / (np.bincount(source, size, len(fit.noise)) + 1e-300)


def hub_factors(fit: VoteFit, draws: int, rng: np.random.Generator) -> Matrix:
    """Draw how much of all weight the hubs hold, and return factors on ties, as [draw, source].

    The priors hand out doubtful weight by the learnt spread of popularity, and by how weights fall
    with their number. An error in either moves all hubs at once, and a plan picks hubs. The log of
    a factor is linear in the log of a source's audience. The total weight stays.
    """
    source, agents = fit.shortlist.source, len(fit.noise)
    share = np.bincount(source, fit.coefficient, agents) / fit.coefficient.sum()
    audience = np.log1p(np.bincount(source, fit.probability, agents))
    audience -= share @ audience
    doubtful = share @ doubtful_shares(fit)
    errors = rng.standard_normal(-(-draws // 2)) * _HUB_ERROR * doubtful
    errors = np.column_stack([errors, -errors]).ravel()[:draws]  # In pairs, so no plan is biased.
    factors = np.exp(np.outer(errors, audience))
    return factors / (factors @ share)[:, None]


def _popularity_factors(fit: VoteFit, draws: int, rng: np.random.Generator) -> Matrix:
    """Draw each source's popularity, and return what that does to their ties, as [draw, source].

    Its posterior is a gamma, to whose shape a tie of probability p adds p² (Louis 1982). To first
    order, only the doubtful part of the source's weight follows it.
    """
    seen = np.bincount(fit.shortlist.source, fit.probability**2, len(fit.noise))
    shape = 1 / fit.tie_prior.rates[2] + seen
    return 1 + doubtful_shares(fit) * (rng.gamma(shape, 1 / shape, (draws, len(shape))) - 1)
