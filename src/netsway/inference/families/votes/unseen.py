"""The ties that a short series cannot show, in the draws of a logistic fit.

Their sum shows as a faint pull toward the mean vote. A voter's draws take that as a crowd. A
logistic model has none, so its draws take it as ties.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Matrix, Vector
from netsway.inference.constants import FAINT_TIES
from netsway.inference.families.faint import faint_errors
from netsway.inference.families.votes.hyperparameters import (
    by_source,
    popularity_factors,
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
    model, uncertain = replace(model, anchors=False), unsettled_weight(fit)
    errors = faint_errors(panel, model, fit.term_prior, panel.shape[1], errors, uncertain)
    taken = np.minimum(errors[:, -1], uncertain)
    if uncertain:
        fit = by_source(panel, fit, popularity_factors(fit, 1 + taken / uncertain, rng))
    return _with_random_ties(panel, fit, errors[:, -1] - taken, rng), errors


def _with_random_ties(
    panel: BitPanel, fit: VoteFit, totals: Vector, rng: np.random.Generator
) -> VoteFit:
    """Give each listener a few ties that sum to the draw's total. Their usual vote stays."""
    assert fit.draws is not None
    agents, place = panel.shape[0], np.argsort(panel.order)
    shape = len(totals), agents, FAINT_TIES
    source = (np.arange(agents)[:, None] + rng.integers(1, agents, shape)) % agents
    size = totals[:, None, None] / FAINT_TIES * panel.moving[:, None] * panel.moving[source]
    starts = FAINT_TIES * np.arange(len(totals) * agents + 1)
    rows = size[:, place].ravel(), panel.order[source[:, place]].ravel(), starts
    ties = csr_array(rows, fit.draws.ties.shape)
    ties.sum_duplicates()
    terms, heard = fit.draws.terms.copy(), panel.usual[source] - panel.middle.mean()
    terms[:, :, fit.likelihood.terms.named("level")] -= 2 * np.vecdot(size, heard)[..., None]
    return fit.replace(draws=fit.draws._replace(ties=fit.draws.ties + ties, terms=terms))
