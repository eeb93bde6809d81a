"""Votes of the kinetic Ising model (Glauber, 1963), all cast at once (Little, 1974).

The log-odds of a 1 are 2 (field_i + inertia_i σ_i + Σ_j w_ij σ_j), where σ = 2x - 1.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.model.dynamics.base import Dynamics, Propagator
from netsway.model.ising.enumeration import Enumeration
from netsway.model.ising.meanfield import MeanField
from netsway.model.ising.replicas import Replicas
from netsway.model.ising.runs import Runs
from netsway.model.structure import Structure
from netsway.runtime.pool import Pool

_THREADED = 300  # Agents from which a draw spends its time in kernels, which threads can share.
_ENUMERATED = 1 << 20  # Pairs of patterns, over all draws: one network of ten agents.
_SURE = 1 - 1e-9  # Certainty would take an infinite field.


class Logistic(Dynamics):
    linear = False
    binary = True
    terms = ("field", "inertia", "sizes")
    topic_term = "field"

    def motion(self, nets: Sequence[Structure], tolerance: float) -> "LogisticPropagator":
        return LogisticPropagator(nets)

    def holding(self, net: Structure, held: Array, opinions: Vector) -> dict[str, Vector]:
        spins = np.tile((2 * opinions - 1) * held, net.lags + 1)
        return {"field": net.field + net.ties_by_delay @ spins}

    def absorbing(
        self, terms: dict[str, Vector], own: Vector, cancelled: Vector, middle: float
    ) -> None:
        terms["inertia"] = terms["inertia"] + own

    def pinned(self, net: Structure, opinions: Vector) -> dict[str, Vector | float]:
        return {"field": np.arctanh(_SURE * (2 * opinions - 1)), "inertia": 0.0}

    def given_terms(self, terms: dict[str, Vector], own: Vector) -> float:
        terms["inertia"] = terms.get("inertia", 0) + own
        return 1.0


class LogisticPropagator(Propagator):
    """Single steps are by mean field. It misses correlated flips, so all else is by runs."""

    def __init__(self, nets: Sequence[Structure]) -> None:
        self._nets, self._period = nets, nets[0].period
        self._mean_field = MeanField(nets)

    def step(self, states: Matrix) -> Matrix:
        return self._mean_field.step(states)

    def step_known(self, states: Matrix) -> Matrix:
        return self._mean_field.step_known(states)

    def step_back(self, states: Matrix, adjoint: Matrix) -> Matrix:
        return self._mean_field.step_back(states, adjoint)

    def forward(self, states: Matrix, time: float) -> Matrix:
        steps = np.rint([time / self._period])
        if steps == 0:
            return states.copy()
        if steps == math.inf and len(states) > (draws := len(self._nets)):
            # Any pattern of votes can follow any other, so every start has the same long run.
            return self.forward(states[:draws], time)[np.arange(len(states)) % draws]
        after = self.step(states)  # Exact for one step from known votes.
        uncertain = (states * (1 - states)).any(axis=1) | (steps > 1)
        nothing = np.zeros((1, len(self._nets[0].agents)))
        for row in np.flatnonzero(uncertain).tolist():
            after[row] = self._method(row, steps[0]).follow(
                states[row], steps, nothing, nothing[0]
            )[0]
        return after

    def through(self, states: Matrix, times: Vector, spend: Matrix, goal: Matrix) -> Array:
        steps = np.rint(times / self._period)
        farthest = steps.max(initial=0)
        rows = self._each(
            lambda row: self._method(row, farthest).follow(states[row], steps, spend, goal[row]),
            len(states),
        )
        return np.stack(rows, axis=1)[:, :, : goal.shape[1]]

    def effects(self, weights: Matrix, time: float, start: Vector | None) -> Matrix:
        state = np.full(self._nets[0].width, 0.5) if start is None else start
        steps = float(np.rint(time / self._period))
        rows = self._each(
            lambda row: self._method(row, math.inf).effects(state, weights[row], steps),
            len(weights),
        )
        return np.array(rows)

    def _each(self, job: Callable[[int], Array], rows: int) -> list[Array]:
        workers = None if self._nets[0].width >= _THREADED else 1
        return Pool(None, workers).map(lambda _, row: job(row), range(rows))

    def _method(self, row: int, steps: float) -> Enumeration | Replicas:
        """Return the way to take a row's draw so many steps ahead."""
        draw = row % len(self._nets)
        if self._chains and self._chains[draw].reaches(steps):
            return self._chains[draw]
        return self._replicas[draw]

    @cached_property
    def _chains(self) -> list[Enumeration]:
        nets = self._nets
        few = not nets[0].lags and len(nets) << 2 * len(nets[0].agents) <= _ENUMERATED
        return [Enumeration(net) for net in nets] if few else []

    @cached_property
    def _replicas(self) -> list[Replicas]:
        return [Replicas(runs) for runs in Runs.of(self._nets)]
