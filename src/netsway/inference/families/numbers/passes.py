"""A fit's coefficients as the filter takes them."""

from dataclasses import dataclass

import numpy as np

from netsway.arrays import Vector
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.families.passes import FilterPass
from netsway.inference.models import Model
from netsway.inference.search.fit import Fit
from netsway.inference.search.shortlist import delay_of, sign_of
from netsway.model.dynamics import dynamics_named
from netsway.model.filtering.bundles import Filtered, Noise, Smoothness
from netsway.model.filtering.kalman import run_filter
from netsway.model.filtering.motion import LAGS, Motion, TimedContacts

# The terms that no opinion enters.
_OUTSIDE = "level", "driver", "trend", "break", "run", "season", "wave"


@dataclass(frozen=True, eq=False)
class Pass(FilterPass[NumberPanel, Filtered]):
    motion: Motion
    noise: Noise
    contacts: TimedContacts
    smoothness: Smoothness
    pace: Vector  # See `Readings`.
    volatility: Vector

    @property
    def retained(self) -> Vector:
        """See `Tracks`."""
        return self.noise.drift if self.noise.fades else np.ones_like(self.noise.drift)

    def run(self, panel: NumberPanel) -> Filtered:
        # Where steps are even, the earlier paths are the path itself, shifted.
        earlier = not (panel.even or self.motion.continuous)
        parts = self.motion, self.noise, self.contacts, self.smoothness
        readings = panel.readings._replace(
            pace=self.pace, volatility=self.volatility, place=panel.place
        )
        return run_filter(readings, *parts, earlier * (LAGS - 1), earlier)

    @staticmethod
    def latest(panel: NumberPanel) -> dict[str, Filtered]:
        return panel.filtered


def motion_of(model: Model, fit: Fit[NumberPanel], centres: Vector, loudness: Vector) -> Motion:
    listed, terms, kept = fit.shortlist, fit.likelihood.terms, fit.notable(1e-3)
    size, features, crowd = fit.coefficient * kept, terms.features, terms.named("crowd")
    weight = size * sign_of(listed.variant)
    outside = [k for name in _OUTSIDE for k in terms.named(name)]
    return Motion(
        starts=listed.starts_of(kept),
        source=listed.source[kept],
        lag=delay_of(listed.variant[kept]),
        weight=weight[kept],
        leak=listed.by_listener(size) - fit.terms @ features.own,
        openness=fit.terms[:, crowd].sum(axis=1),
        loudness=loudness,
        constant=np.vecdot(fit.terms, features.constant)
        - listed.by_listener(weight * centres[listed.source]),
        effect=np.ascontiguousarray(fit.terms[:, outside]),
        outside=features.shared[outside],
        continuous=dynamics_named(model.dynamics).continuous,
    )


def kept_share(motion: Motion) -> Vector:
    """Return the share of each opinion that outlasts one period."""
    return np.exp(-motion.leak) if motion.continuous else 1 - motion.leak


def variances(fit: Fit[NumberPanel], motion: Motion, lasting: bool) -> tuple[Vector, Vector]:
    """Split the variance of a one-step surprise into that of a shock and that of an answer.

    The fit holds the share κ that is the answer's, because 1 - κ is then the filter's steady gain
    whatever the ties. The rest follows from the Riccati equation.
    """
    share, kept = _total(fit, "noise"), kept_share(motion)
    if not lasting:
        return fit.noise * (1 - share) * (1 - np.minimum(kept**2, 1) * share), fit.noise * share
    lasts, gain = _total(fit, "drift"), shock_gain(fit, motion)
    variance = gain * (1 - kept.clip(0, 1) * lasts * share)  # Of the shock, before an answer.
    return fit.noise * (variance * (1 - lasts**2) + (lasts * gain) ** 2), fit.noise * share


def shock_gain(fit: Fit[NumberPanel], motion: Motion) -> Vector:
    """Return the share of a surprise that the steady filter takes for a lasting shock."""
    share, kept = _total(fit, "noise"), kept_share(motion).clip(0, 1)
    return (1 - share) * (1 - kept**2 * share) / (1 + kept * _total(fit, "drift") * share)


def _total(fit: Fit[NumberPanel], name: str) -> Vector:
    return fit.terms[:, fit.likelihood.terms.named(name)].sum(axis=1)
