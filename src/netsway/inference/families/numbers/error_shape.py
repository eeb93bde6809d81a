"""How the variance of a listener's shocks differs from step to step."""

import math
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Vector
from netsway.inference.constants import HUBER
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.families.numbers.regression import Errors
from netsway.inference.families.numbers.volatility import CALMEST, Volatility
from netsway.inference.models import Model

_DISPERSIONS = 2.0 ** np.arange(-3, 5)  # From barely felt, to shocks in proportion to the distance.


class ErrorShape(NamedTuple):
    dispersion: float = 0.0  # The variance grows by this, times the squared distance from the mean.
    volatility: Volatility | None = None  # Of the shocks, or else of the pace.

    @property
    def complexity(self) -> float:
        return self.volatility.complexity if self.volatility else 0.0

    def step_variances(self, model: Model) -> Vector:
        """Return the factors on each step's variance under turbulence, or none."""
        return self.volatility.variance if self.volatility and model.volatile else np.empty(0)

    def in_regression(self, model: Model, panel: NumberPanel) -> Errors:
        scales = np.empty(0) if filters_volatility(model, panel) else self.step_variances(model)
        middle = panel.middle if self.dispersion or len(scales) else np.empty(0)
        scales = scales if len(scales) else np.ones(len(middle))
        return Errors(HUBER if model.heavy_tails else math.inf, self.dispersion, middle, scales)

    def in_filter(self, model: Model, panel: NumberPanel, answer: Vector) -> tuple[Vector, Vector]:
        """Return the pace and the volatility of `Readings`, given the variance of the answers."""
        if self.volatility and model.paced:
            share = 2 * (answer @ panel.moving) / (panel.squared_change.sum() + 1e-30)
            pace = self.volatility.pace(share, panel.campaigns.steps_within(panel.shape[1]))
            return pace, pace
        none = np.empty(0)
        return none, self.step_variances(model) if filters_volatility(model, panel) else none

    def inflation(self, panel: NumberPanel) -> float:
        """Return the usual variance of a shock, over that of one in the middle of the group."""
        if not self.dispersion:
            return 1.0
        return 1 + self.dispersion * float(np.nanvar(panel.series[:, :-1] - panel.middle))

    def refitted(
        self, model: Model, panel: NumberPanel, size: Array, path: Array
    ) -> tuple["ErrorShape", Vector]:
        """Return the likeliest shape for residuals of this `size`, at the opinions of `path`.

        Also return the factor that turns each listener's sum of squared, clipped residuals into
        the error that enters the variance's likelihood equation.
        """
        dispersion, volatility = self
        clipped = np.minimum(size, HUBER) if model.heavy_tails else size
        losses = clipped * size
        # A pace is read once, from the raw changes. Later, an overshoot would only raise it.
        if model.volatile or (model.paced and not volatility):
            losses *= volatility.variance if volatility else 1
            volatility = Volatility.of(losses, CALMEST * model.volatile)
            losses /= volatility.variance
        if model.heteroscedastic:
            distance = np.square(path - panel.middle.astype(np.float32)) * (size > 0)
            losses *= 1 + dispersion * distance
            dispersion = _likeliest_dispersion(losses, distance, int(panel.known.sum()))
            losses /= 1 + dispersion * distance
        factor = losses.sum(axis=1) / (np.vecdot(clipped, clipped) + 1e-30)
        return ErrorShape(dispersion, volatility), factor


def filters_volatility(model: Model, panel: NumberPanel) -> bool:
    """Whether the filter scales the shocks. Otherwise the regression scales the residuals.

    An ordered answer has a probability, which a scaled residual would lift above 1 in a lull.
    """
    return model.paced or model.careless or len(panel.levels) > 0


def _likeliest_dispersion(squares: Array, distance: Array, count: int) -> float:
    """Return the h for which variances in proportion to 1 + h · distance fit best."""

    def loss(h: float) -> float:
        variance = 1 + h * distance
        return float(np.log(variance).sum() + count * np.log((squares / variance).sum() + 1e-30))

    return min(map(float, _DISPERSIONS), key=loss)
