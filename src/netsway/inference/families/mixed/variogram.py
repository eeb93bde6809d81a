"""Noise in the answers of a few waves, told from change by how differences grow with the lag.

Half the mean squared difference at lag k is r + q (1 - ρᵏ), whatever people's levels (Diggle 1988).
A Gauss-Newton step cannot learn this beside levels that each rest on a few answers.
"""

import numpy as np

from netsway.inference.constants import NOISIEST
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.score_tests import centred

_KEPT = np.linspace(0.2, 0.98, 79)  # Below these, a shock is no different from noise.


def anchor_and_noise(panel: NumberPanel) -> tuple[float, float] | None:
    """Return the anchor, and the noise's share of a surprise, if the waves show any noise."""
    answers, lags = (
        panel.series[~panel.campaigns.spend.any(axis=0)].T,
        np.arange(1, len(panel.inside) + 1),
    )
    if len(lags) < 3 or not (panel.even and panel.inside.all()):
        return None
    counts, sizes = np.zeros((2, len(lags)))
    for lag in lags:
        apart = answers[lag:] - answers[:-lag]
        counts[lag - 1] = (known := np.isfinite(apart)).sum()
        sizes[lag - 1] = np.square(centred(apart, known)).sum(dtype=float) / max(2 * known.sum(), 1)
    if not sizes.all():
        return None
    weight = np.sqrt(counts) / sizes
    design = np.stack(np.broadcast_arrays(weight, weight * (1 - _KEPT[:, None] ** lags)), axis=2)
    variances = np.linalg.pinv(design) @ (weight * sizes)
    misses = np.vecdot(design, variances[:, None]) - weight * sizes
    best = np.vecdot(misses, misses).argmin()
    kept, (noise, lasting) = _KEPT[best], variances[best]
    if min(noise, lasting) <= 0:
        return None
    # The share solves the Riccati equation of `passes.variances`.
    middle = 1 + kept**2 + lasting * (1 - kept**2) / noise
    return float(1 - kept), min(float(2 / (middle + np.sqrt(middle**2 - 4 * kept**2))), NOISIEST)
