"""What one fit of numbers, and its residuals, show about the parts that it may lack."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netsway.arrays import Array, Indices
from netsway.inference import constants
from netsway.inference.constants import SURPRISING
from netsway.inference.families.numbers.likelihood import QUIETEST, NumberFit, NumberLikelihood
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.families.numbers.tie_timing import TieTiming
from netsway.inference.models import Model
from netsway.inference.score_tests import Bounds, Residuals, watched


@dataclass(frozen=True, eq=False)
class NumberSigns:
    panel: NumberPanel
    model: Model
    fit: NumberFit

    @cached_property
    def unexplained(self) -> float:
        """The residuals' variance as a share of the mean squared change."""
        panel, fit = self.panel, self.fit
        variance = fit.error @ panel.moving / max(float(fit.freedom @ panel.moving), 1)
        variance = variance * self.likelihood.errors.inflation(panel) - QUIETEST
        return float(variance * (panel.known @ panel.moving) / (panel.known @ panel.squared_change))

    @cached_property
    def listeners(self) -> Indices:
        return watched(self.panel)

    @cached_property
    def residuals(self) -> Residuals:
        sums = self.fit.likelihood.residuals(self.panel, self.fit.rows(self.listeners))
        return Residuals.of(sums.residuals, *self.panel.ends(self.listeners))

    @cached_property
    def timing(self) -> TieTiming:
        return TieTiming(self.panel, self.fit, self.likelihood, self.listeners, self.residuals)

    @cached_property
    def autocorrelation(self) -> Bounds:
        fit, listed, own = self.fit, self.fit.shortlist, self.listeners
        leak = listed.by_listener(fit.coefficient) - fit.terms @ fit.likelihood.terms.features.own
        share = min(constants.LONGEST / self.panel.shape[1], 1)
        used, ties = self.panel.known - fit.freedom, listed.by_listener(fit.probability)
        return self.residuals.autocorrelation(
            1 - leak[own].mean(), share * used[own].sum(), share * ties[own].sum()
        )

    @property
    def short(self) -> bool:
        return bool(self.panel.known.mean() <= constants.SHORT_PANEL)

    @property
    def trending(self) -> bool:
        """Whether the mean opinion mostly follows a straight line."""
        return self.panel.trend[1] > 1 / 2

    @property
    def sticky(self) -> bool:
        changes = self.residuals.after - self.residuals.before
        return bool(np.sum(changes == 0) > constants.STICKY * np.isfinite(changes).sum())

    @property
    def likelihood(self) -> NumberLikelihood:
        assert isinstance(self.fit.likelihood, NumberLikelihood)
        return self.fit.likelihood

    @property
    def path(self) -> Array:
        return self.likelihood.path(self.panel)

    @property
    def turns_back(self) -> bool:
        """Whether changes are partly undone at once, as noise in the answers would make them."""
        # The last change enters the distance from each running mean in full.
        last_change = self.fit.terms[:, self.likelihood.terms.named("memory")]
        return bool(last_change.sum() < 0 or self.autocorrelation.most < -SURPRISING)

    @property
    def uneven_noise(self) -> bool:
        """Whether the noise's share was found to differ between people."""
        terms = self.likelihood.terms
        return not terms.pooled[terms.named("noise")].all()

    def anchors_in_doubt(self) -> bool:
        """On short, noisy panels they always are, and they stay so that intervals show it."""
        model, prior = self.model, self.fit.term_prior
        if model.smooth or self.unexplained < constants.EXACT:
            return True
        plain = not (self.short or model.opposed or model.news or model.noisy or model.drift)
        # A pull toward the distant past reaches a forecast only as part of the anchor.
        distant = prior.mean[self.likelihood.terms.named("memory")[-1:]].sum()
        anchor = prior.mean[0] - min(distant, 0)
        return plain and anchor < constants.WEAK_ANCHOR * np.sqrt(prior.covariance[0, 0])

    @property
    def ties_make_the_factor(self) -> bool:
        """Whether the main factor foretells no more than a tied group's slowest mode would.

        Noise or gaps blur that share, and so does a small group.
        """
        panel = self.panel
        exact = panel.exact and not self.model.noisy and panel.shape[0] >= constants.SMALLEST_CROWD
        return exact and self.residuals.factor_share < constants.SLOWEST_MODE
