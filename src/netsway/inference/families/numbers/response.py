"""How far past contacts moved people, from the steps that follow them."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array
from netsway.inference.constants import SHORT_PANEL
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.families.numbers.passes import Pass
from netsway.model.filtering.motion import Motion, TimedContacts
from netsway.model.response import FreeResponse
from netsway.runtime.jit import kernel

_USUAL_WEIGHT = 0.3  # A tie of chance p and this size has a mean square of its mean times this.


class Response(NamedTuple):
    """A contact moves opinion x by u (shift - share x): `share` of what its u promises."""

    share: float = 0.0
    shift: float = 0.0
    scatter: float = 1.0  # The variance of one person's move, over u².
    error: float = 1.0  # The standard error of `share`.
    spread: tuple[float, float] | None = None
    """With no goal given: the covariance of `share` and `shift`, and the variance of `shift`."""

    def free(self, panel: NumberPanel) -> FreeResponse | None:
        """Return the same in the user's units, if it was measured with no goal."""
        if self.spread is None:
            return None
        unit, (shared, variance) = panel.scale, self.spread
        errors = self.error**2, shared * unit, variance * unit**2
        return FreeResponse(panel.centre, self.share, self.shift * unit, *errors)

    def blurred(self, relative: float) -> "Response":
        """Return the same with a further error in its whole size, of this share of it."""
        share, shift = relative * self.share, relative * self.shift
        spread = self.spread and (self.spread[0] + share * shift, self.spread[1] + shift**2)
        return self._replace(error=math.hypot(self.error, share), spread=spread)

    def contacts(self, panel: NumberPanel) -> TimedContacts:
        spent, numbers = panel.campaigns, map(float, self[:3])
        return TimedContacts(spent.row, spent.delay, spent.spend, *numbers)


def refit_response(
    panel: NumberPanel, present: Pass, old: Response, goal: float | None
) -> Response:
    """Take a Gauss-Newton step. `goal` is what contacts pushed toward, if that is known."""
    spent, here = panel.campaigns, present.over(panel)

    def moved(share: float, shift: float) -> np.ndarray:
        other = old._replace(share=old.share + share, shift=old.shift + shift).contacts(panel)
        there = replace(present, contacts=other).over(panel)
        return np.array([here.residual - there.residual, here.surprise - there.surprise], float)

    directions = np.eye(2) if goal is None else np.array([[1.0, goal]])
    slopes, raw = np.stack([moved(*way) for way in directions], axis=1)
    lines = np.concatenate([slopes, here.residual[None]])
    if panel.shape[1] <= SHORT_PANEL:  # Over more steps, ties cannot bend to fit a few of them.
        _beyond_the_ties(present.motion, here.path, here.weight, lines)
    slopes, residuals = lines[:-1].reshape(len(directions), -1), lines[-1].ravel()
    # A weak prior holds `share` near 1 where all who were contacted stood equally far away.
    prior = np.diag([1.0, 0.01])[: len(directions), : len(directions)]
    covariance = np.linalg.inv(slopes @ slopes.T + prior)
    step = covariance @ (slopes @ residuals + prior[0] * (1 - old.share))
    campaign, agent = np.nonzero(spent.spend)
    cells = agent, spent.row[campaign]
    hit = here.weight[cells] > 0
    misses = (here.surprise[cells] - step @ raw[:, *cells])[hit] ** 2
    usual = (present.noise.shock + 2 * present.noise.answer)[agent[hit]]
    scatter = max((misses - usual).sum(), 0) / (
        np.square(spent.spend[campaign, agent][hit]).sum() + 1e-12
    )
    share, shift = np.array(old[:2]) + step @ directions
    spread = (covariance[1, 0], covariance[1, 1]) if goal is None else None
    scatter = max(2 * scatter, old.scatter / 10)
    return Response(share, shift, scatter, math.sqrt(covariance[0, 0]), spread)


@kernel
def _beyond_the_ties(motion: Motion, path: Array, weight: Array, lines: Array) -> None:
    """Whiten `lines` [line, agent, step] against all that other weights of the ties could explain.

    Otherwise ties that were fitted to a wrong response would hold it in place, and vouch for it.
    A listener's residuals have the covariance I + Σ v x xᵀ over their ties' regressors x.
    """
    steps = path.shape[1]
    root, pull = np.empty((steps, steps)), np.empty(steps)
    for i in range(len(path)):
        root[:] = 0.0
        for e in range(motion.starts[i], motion.starts[i + 1]):
            variance, sign = _USUAL_WEIGHT * abs(motion.weight[e]), np.sign(motion.weight[e])
            for t in range(steps):
                heard = path[motion.source[e], max(t - motion.lag[e], 0)]
                pull[t] = (sign * heard - path[i, t]) * weight[i, t]
                for s in range(t + 1):
                    root[t, s] += variance * pull[t] * pull[s]
        for t in range(steps):  # Cholesky's factor, and a forward substitution.
            for s in range(t + 1):
                value = root[t, s]
                for k in range(s):
                    value -= root[t, k] * root[s, k]
                root[t, s] = value / root[s, s] if s < t else math.sqrt(1 + max(value, 0.0))
            for line in range(len(lines)):
                for s in range(t):
                    lines[line, i, t] -= root[t, s] * lines[line, i, s]
                lines[line, i, t] /= root[t, t]
