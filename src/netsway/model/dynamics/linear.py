"""The rule that consensus, DeGroot and voter dynamics share for expected opinions.

    change of x_i = Σ_j |w_ij| (s_j - x_i) + openness_i (crowd - x_i) + anchor_i (view_i - x_i)

A source's signal s_j is its opinion a delay ago, mirrored in the middle of the scale if the tie is
negative (Altafini, "Consensus problems on networks with antagonistic interactions", 2013).
"""

import math
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.errors import NetswayError
from netsway.model.checks import check_shares
from netsway.model.dynamics.base import Dynamics, Propagator
from netsway.model.linalg.maps import LinearMaps
from netsway.model.linalg.stack import Stack
from netsway.model.structure import Structure

_MOST_STRIDES = 10_000  # Bounds the work where the effects never come to rest.
_SETTLED = 1e-12  # Among effects that sum to 1, less is rounding.
_E_FOLDS = 5  # A stride lets a nudge shrink by about e⁻⁵ at most, far above any rounding.


class Linear(Dynamics):
    linear = True
    terms: ClassVar[tuple[str, ...]] = ("anchor", "view", "openness", "loudness", "noise", "sizes")
    topic_term = "view"

    def motion(self, nets: Sequence[Structure], tolerance: float) -> "LinearPropagator":
        return LinearPropagator(self, nets, tolerance)

    def check(self, net: Structure) -> None:
        super().check(net)
        if self.shares:
            check_shares(net.agents, 1 - net.self_weight, self)

    def response_time(self, net: Structure) -> float:
        rates = net.attention + net.openness + net.anchor
        if not rates.any():
            return net.period
        time = 1 / float(np.median(rates[rates > 0]))
        return float(f"{time:.2g}") if self.continuous else max(round(time), 1) * net.period

    def holding(self, net: Structure, held: Array, opinions: Vector) -> dict[str, Vector]:
        ties, middle = net.ties_by_delay, net.middle
        voice, away = net.loudness * held, (opinions - middle) * held
        # A held agent's own voice in the crowd never pulled on it.
        anchor = net.anchor + abs(ties) @ np.tile(held, net.lags + 1)
        anchor += net.openness * (voice.sum() - voice)
        pull = net.anchor * (net.view - middle) + ties @ np.tile(away, net.lags + 1)
        pull += net.openness * (voice @ away - voice * away)
        view = np.divide(pull, anchor, out=net.view - middle, where=anchor > 0) + middle
        free = net.loudness - voice
        return {
            "anchor": anchor,
            "view": view.clip(0, 1) if self.binary else view,
            "openness": net.openness * free.sum(),
            "loudness": free / (free.sum() or 1),
        }

    def absorbing(
        self, terms: dict[str, Vector], own: Vector, cancelled: Vector, middle: float
    ) -> None:
        terms["anchor"] = anchor = terms["anchor"] + cancelled
        share = np.divide(cancelled, anchor, out=np.zeros(len(own)), where=anchor > 0)
        terms["view"] = terms["view"] + share * (middle - terms["view"])

    def pinned(self, net: Structure, opinions: Vector) -> dict[str, Vector | float]:
        anchor = _E_FOLDS / net.period if self.continuous else 1.0
        return {"anchor": anchor, "view": opinions, "openness": 0.0, "noise": 0.0}


class LinearPropagator(LinearMaps, Propagator):
    def __init__(self, dynamics: Dynamics, nets: Sequence[Structure], tolerance: float) -> None:
        self._dynamics, self._size = dynamics, len(nets[0].agents)
        stack = Stack.of(nets, dynamics.continuous)
        super().__init__(stack, None if dynamics.continuous else nets[0].period, tolerance)
        self._period = nets[0].period

    def step(self, states: Matrix) -> Matrix:
        return self.apply("forward", states, self._period)

    def step_back(self, states: Matrix, adjoint: Matrix) -> Matrix:
        return self.apply("backward", adjoint, self._period)

    def forward(self, states: Matrix, time: float) -> Matrix:
        return self.apply("forward", states, time)

    def through(self, states: Matrix, times: Vector, spend: Matrix, goal: Matrix) -> Array:
        seen = np.empty((len(times), len(states), self._size))
        for index, gap in enumerate(np.diff(times, prepend=0).tolist()):
            states = self.forward(states, gap)
            seen[index] = self._dynamics.campaign(states[:, : self._size], spend[index], goal)
            states[:, : self._size] = seen[index]
        return seen

    def effects(self, weights: Matrix, time: float, start: Vector | None) -> Matrix:
        adjoint = np.zeros(self.stack.total.shape)
        adjoint[:, : self._size] = weights
        if time < math.inf:
            return self._later(adjoint, time)[:, : self._size]
        # Any effect that lasts outweighs all those that fade.
        effect = self.long_run.backward(adjoint)[:, : self._size]
        least = _SETTLED if self.stack.signed else 0  # Opposite effects cancel up to rounding.
        if (fades := np.abs(effect).sum(axis=1) <= least).any():
            effect[fades] = self.long_run.fading(adjoint)[fades, : self._size]
        return effect if self.stack.signed else np.maximum(effect, 0)

    def _later(self, adjoint: Matrix, time: float) -> Matrix:
        """Go back in strides, so that what anchors leave of a nudge is not lost in rounding."""
        stack = self.stack
        strongest = (stack.total if stack.signed else stack.anchor)[:, : self._size].max()
        if self._dynamics.continuous:
            # What everyone's anchors have in common scales all effects alike.
            common = stack.anchor[:, : self._size].min(axis=1, keepdims=True)
            maps = LinearMaps(stack.with_anchors_less(common), None, self.tolerance)
            unit, left, strongest = 1.0, time, strongest - common.min()
            stride = _E_FOLDS / strongest if strongest else left
        else:
            maps, unit, left = self, self._period, round(time / self._period)
            shrinking = -math.log1p(-min(strongest, 0.999))
            stride = max(_E_FOLDS // shrinking, 1) if strongest else left

        def back(shares: Matrix, time: float) -> tuple[Matrix, Matrix]:
            effect = maps.apply("backward", shares, time)
            effect = effect if stack.signed else np.maximum(effect, 0)
            effect[:, stack.opinions :] = 0  # Nobody nudges the news.
            total = np.abs(effect).sum(axis=1, keepdims=True)
            return np.divide(effect, total, out=shares.copy(), where=total > 0), total

        for _ in range(_MOST_STRIDES):
            stride, before = min(stride, left), adjoint
            adjoint, kept = back(adjoint, stride * unit)
            left -= stride
            if left <= 0:
                return adjoint
            # With an even stride, a cycle would pass for rest; one more period tells them apart.
            if np.abs(adjoint - before).sum() < _SETTLED and (
                self._dynamics.continuous or np.abs(back(adjoint, unit)[0] - adjoint).sum() < 1e-9
            ):
                return adjoint
            stride *= 2 if kept.min() > 0.05 else 1  # Twice the stride then keeps about e⁻⁶.
        raise NetswayError(
            f"Next to nothing is left of any nudge after a time of {time:g}. Give a nearer "
            "horizon, or leave it out to rank by the effect summed over time."
        )
