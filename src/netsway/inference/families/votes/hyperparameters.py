"""Errors in the hyperparameters of the ties' prior, which all listeners of a draw share.

Each listener is drawn alone, given how common ties are and how popular each source is. Neither is
known, and an error in either moves many listeners' ties at once, and with them a plan's gain.
"""

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Matrix
from netsway.inference.families.faint import faint_errors
from netsway.inference.families.votes.likelihood import VoteFit
from netsway.inference.families.votes.panel import BitPanel
from netsway.inference.models import Model

_SETTLED = 0.02  # With a smaller share of the weight in doubt, no interval would visibly widen.


def with_hyperparameter_errors(
    panel: BitPanel, model: Model, fit: VoteFit, errors: Matrix, rng: np.random.Generator
) -> tuple[VoteFit, Matrix]:
    """Return a voter's fit with its draws' ties rescaled, and `errors` given their faint pulls.

    A pull below 0 weakens all of a draw's ties, and the errors hand that weight to the anchors.
    """
    (agents, steps), uncertain = panel.shape, uncertain_weight(fit)
    total = fit.coefficient.sum() / agents
    if uncertain <= _SETTLED * total:
        return fit, faint_errors(panel, model, fit.term_prior, steps, errors)
    assert fit.draws is not None
    errors = faint_errors(panel, model, fit.term_prior, steps, errors, uncertain)
    kept = 1 + np.minimum(errors[:, -1:], 0) / total
    factors = kept * _popularity_factors(fit, len(errors), rng)[:, np.argsort(panel.order)]
    return fit.replace(draws=fit.draws._replace(ties=rescaled(fit.draws.ties, factors))), errors


def uncertain_weight(fit: VoteFit) -> float:
    """Return a listener's usual weight on ties, each times the chance that it is not there."""
    return float(fit.coefficient @ (1 - fit.probability)) / len(fit.noise)


def rescaled(ties: csr_array, factors: Matrix) -> csr_array:
    """Return the draws' ties times `factors`, which are [draw, source] in the user's order."""
    draws, agents = factors.shape
    draw = np.arange(draws).repeat(np.diff(ties.indptr[::agents]))
    data = ties.data * factors.astype(ties.dtype)[draw, ties.indices % agents]
    return csr_array((data, ties.indices, ties.indptr), ties.shape)


def _popularity_factors(fit: VoteFit, count: int, rng: np.random.Generator) -> Matrix:
    """Draw each source's popularity, and return what that does to their ties, as [draw, source].

    Its posterior is a gamma, to whose shape a tie of probability p adds p² (Louis 1982). To first
    order, only the doubtful part of the source's weight follows it.
    """
    chance, size = fit.probability, fit.coefficient
    seen, uncertain, weight = (
        np.bincount(fit.shortlist.source, values, len(fit.noise))
        for values in (chance**2, size * (1 - chance), size)
    )
    shape = 1 / fit.tie_prior.rates[2] + seen
    popularity = rng.gamma(shape, 1 / shape, (count, len(shape)))
    return 1 + uncertain / (weight + 1e-300) * (popularity - 1)
