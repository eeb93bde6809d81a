"""The restricted likelihood (REML) of how long shocks last, and of how fast views drift.

The regression takes both at the mean weights and level. But the longer surprises last, the less the
data say about slow sources and a level, and the less it costs to integrate those out. That is a few
nats, which decide where a lasting push and a lasting opinion fit nearly alike.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.families.numbers.passes import Pass, kept_share, shock_gain
from netsway.inference.families.numbers.quadratic import Quadratic
from netsway.inference.search.fit import Fit

_BANDS = 64  # Frequencies. They resolve the spectrum of an opinion that keeps up to 0.95 a step.
_LAG = np.exp(-1j * np.pi * np.append(0, np.arange(_BANDS) + 0.5) / _BANDS)


def lasting_slopes(panel: NumberPanel, present: Pass, fit: Fit[NumberPanel]) -> Iterator[Quadratic]:
    """Yield that cost's slopes in the shocks' persistence and in the noise's share.

    A weight costs half its variance times the power of its source, as the listener's steady filter
    passes it. Only the source's own surprises count, since a part that many share adds nothing to a
    tie's evidence. A level costs half the log of the power that passes at frequency 0.
    """
    noise, listed, named = present.noise, fit.shortlist, fit.likelihood.terms.named
    lasting, kept = noise.drift[:, None], kept_share(present.motion).clip(0, 1)[:, None]
    share, shock = (noise.answer / fit.noise)[:, None], shock_gain(fit, present.motion)[:, None]
    fading, carried = 1 - lasting * _LAG, 1 - kept * share * _LAG
    path = (1 - share + lasting * shock * _LAG / fading)[:, 1:] / (1 - kept * _LAG[1:])
    spectra = np.abs(path) ** 2 * fit.noise[:, None] / _BANDS

    weight, poles = present.over(panel).weight, carried * fading + lasting * shock * _LAG
    variance = fit.coefficient_variance * np.vecdot(weight, weight)[listed.listener]
    heard = csr_array((variance, listed.source, listed.starts), (len(kept),) * 2) @ spectra
    levels = panel.moving * len(named("level"))
    power = np.column_stack([levels, heard * np.abs(fading / poles)[:, 1:] ** 2])
    # The filter is fading / poles, and these are the slopes of its log.
    slopes = {"drift": -1 / fading - (shock - carried) / poles, "noise": kept * fading / poles}
    for name, slope in slopes.items():
        for term in named(name):
            yield Quadratic(term, -np.vecdot(power, (slope * _LAG).real), np.zeros(len(kept)))


def drift_slope(panel: NumberPanel, present: Pass, fit: Fit[NumberPanel]) -> Quadratic:
    """Return that cost for a level, in the share u of a surprise that a view takes up.

    A run of T steps tells as much about the level as (1 - exp(-2uT)) / 2u steady ones would.
    """
    named, share = fit.likelihood.terms.named, np.maximum(present.noise.drift, 1e-6)
    steps = np.count_nonzero(panel.inside) / len(np.unique(panel.run[panel.inside]))
    slope = 1 / (2 * share) - steps / np.expm1(np.minimum(2 * share * steps, 50))
    curvature = np.minimum(1 / (2 * share**2), steps**2 / 6)  # Its limits at either end.
    levels = panel.moving * len(named("level"))
    return Quadratic(named("drift")[0], levels * slope, levels * curvature)
