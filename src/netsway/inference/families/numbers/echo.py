"""Shocks that tied people share, as when a tie acts faster than the samples are taken.

Without this rival, such shocks would pass for news, and the news would take the ties' place.
"""

import math

import numpy as np
from scipy.sparse import csr_array, triu

from netsway.arrays import Array, Indices
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.search.fit import Fit
from netsway.inference.search.shortlist import distinct, sign_of

_LIKELY_ENOUGH = 0.05  # Less likely ties add next to nothing, and would make W Wᵀ dense.


def echo_evidence(residuals: Array, listeners: Indices, fit: Fit[NumberPanel]) -> float:
    """Return the log evidence that these listeners' residuals gain by being correlated along ties.

    Each is regressed on those of its earlier neighbours, which defines a joint density (Vecchia
    1988). A coefficient costs half the log of the steps.
    """
    pairs, agents = fit.shortlist.pairs, len(fit.noise)
    likely = fit.shortlist.by_pair(fit.probability) > 0.5
    row = np.full(agents, -1)
    row[listeners] = np.arange(len(listeners))
    ends = np.sort([row[pairs.listener[likely]], row[pairs.source[likely]]], axis=0)
    later, earlier = np.divmod(distinct((ends[1] * agents + ends[0])[ends[0] >= 0]), agents)
    evidence = 0.0
    for agent in np.unique(later):
        own = residuals[agent][known := residuals[agent] != 0].astype(float)
        others = residuals[earlier[slice(*later.searchsorted([agent, agent + 1]))]][:, known]
        if len(own) > 2 * len(others):  # Otherwise they would fit by their number alone.
            left = own - np.linalg.lstsq(others.T, own)[0] @ others
            gain = len(own) * math.log(own @ own / (left @ left + 1e-30))
            evidence += (gain - len(others) * math.log(len(own))) / 2
    return evidence


def unseen_echo(residuals: Array, listeners: Indices, fit: Fit[NumberPanel]) -> float:
    """Return the log likelihood that gaps let residuals gain, with no parameter for each tie.

    The filter takes people's errors as independent. But a move that no answer showed reaches the
    mover's listeners, so errors correlate as θ (W + Wᵀ + W Wᵀ), with θ up to about 1. Each residual
    is forecast from the later listeners' alone, so that no correlation counts twice.
    """
    listed, agents, kept = fit.shortlist, len(fit.noise), fit.probability > _LIKELY_ENOUGH
    weights = (fit.coefficient * sign_of(listed.variant))[kept].astype(np.float32)
    ties = csr_array((weights, (listed.listener[kept], listed.source[kept])), (agents, agents))
    shared = csr_array(triu((ties + ties.T + ties @ ties.T)[listeners][:, listeners], 1))
    forecast = shared @ residuals * (residuals != 0)
    slope, curvature = (
        np.vecdot(part, forecast).sum(dtype=float) for part in (residuals, forecast)
    )
    size = min(max(slope / (curvature + 1e-30), 0), 1)
    return float(size * slope - size**2 * curvature / 2)
