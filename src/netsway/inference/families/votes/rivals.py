"""The models worth fitting next, given one model of votes and its residuals."""

import numpy as np

from netsway.arrays import Array
from netsway.inference.families.votes.likelihood import VoteFit, VoteLikelihood
from netsway.inference.families.votes.panel import BitPanel
from netsway.inference.search.fit import Listeners

VOTER, LOGISTIC = "voter", "logistic"


def logistic_lead(
    panel: BitPanel, fit: VoteFit, logistic: VoteLikelihood, sample: int
) -> tuple[float, float]:
    """Return the logistic likelihood's lead in nats on a voter's ties, and a usual coupling."""
    listed, likely = fit.shortlist, fit.probability > 0.3
    counts = listed.by_listener(likely).astype(np.int64)
    listeners = np.flatnonzero((counts > 0) & (counts <= 10))
    listeners = listeners[:: max(1, len(listeners) // sample)]
    if not len(listeners):
        return 0.0, 0.3
    # Rows are padded to one length, so that they can be solved together.
    real = np.arange(counts[listeners].max()) < counts[listeners, None]
    (source, variant), weight = np.zeros((2, *real.shape), np.int64), np.zeros(real.shape)
    chosen = likely & np.isin(listed.listener, listeners)
    source[real], variant[real] = listed.source[chosen], listed.variant[chosen]
    weight[real] = fit.coefficient[chosen]
    starts = np.arange(len(real) + 1) * real.shape[1]
    ties = source.ravel(), variant.ravel(), weight.ravel()
    rows = Listeners(listeners, starts, *ties, fit.terms[listeners], fit.noise[listeners])
    assert isinstance(fit.likelihood, VoteLikelihood)
    voter, _ = _likeliest(fit.likelihood, panel, rows, real, 1)
    terms = np.zeros((len(real), len(logistic.terms.parts)))
    rows = rows._replace(coefficient=0 * rows.coefficient, terms=terms)
    best, rows = _likeliest(logistic, panel, rows, real, 4)
    return best - voter, max(float(np.median(rows.coefficient[real.ravel()])), 0.02)


def _likeliest(
    likelihood: VoteLikelihood, panel: BitPanel, rows: Listeners, real: Array, steps: int
) -> tuple[float, Listeners]:
    """Take Newton steps on the likelihood, and return it. A huge ridge holds the padding at 0."""
    ridge = np.hstack([np.where(real, 0.3, 1e9), np.full(rows.terms.shape, 0.3)])
    width, side = real.shape[1], ridge.shape[1]
    for _ in range(steps):
        grams = likelihood.grams(panel, rows).grams.reshape(-1, side + 1, side + 1)
        grams = np.where(np.tri(side + 1, dtype=bool), grams, grams.mT)
        system = grams[:, :side, :side] + ridge[:, None] * np.eye(side)
        values = np.linalg.solve(system, grams[:, side, :side, None])[..., 0]
        rows = rows._replace(
            coefficient=values[:, :width].flatten(), terms=values[:, width:].copy()
        )
    return likelihood.log_likelihood(panel, rows), rows
