"""Adoption, which is never undone: the independent cascade, with ties that may act for longer.

The chance of not adopting in a period is (1 - base) Π (1 - w) over the sources who pass it on.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.data.names import printable
from netsway.errors import NetswayError, Option
from netsway.model.cascades.spread import Spread, rates, run_keys, spaced_roots
from netsway.model.cascades.walks import ENDLESS
from netsway.model.dynamics.base import Dynamics, Propagator
from netsway.model.parameters import Contagion
from netsway.model.structure import Structure, row_sums

# A mean over cascades takes about this many steps of work, in a number of runs between these. The
# fewest leave a standard error of 0.03 in one agent's chance, and the most one of 0.002.
_WORK, _RUNS = 20_000_000, (256, 64_000)
_SETS = 20_000  # Reverse-reachable sets at a time.
_MEMBERS = 50  # An agent. Influence is counted until the sets hold this many, or `_WORK` / 4.
_NEAR = (3, 50)  # The default horizon lets friends of friends of friends count, and stays near.


class Adoption(Dynamics):
    linear = False
    binary = irreversible = True
    terms = ("base", "sizes")
    topic_term = "base"

    def motion(self, nets: Sequence[Structure], tolerance: float) -> "AdoptionPropagator":
        return AdoptionPropagator(nets)

    def holding(self, net: Structure, held: Array, opinions: Vector) -> dict[str, Vector]:
        ties = net.ties
        heard = rates(ties.data * (held * opinions)[ties.indices])
        pressure = row_sums(csr_array((heard, ties.indices, ties.indptr), ties.shape))
        return {"base": 1 - (1 - net.base) * np.exp(-pressure)}

    def pinned(self, net: Structure, opinions: Vector) -> dict[str, Vector | float]:
        return {"base": 0.0}

    def absorbing(
        self, terms: dict[str, Vector], own: Vector, cancelled: Vector, middle: float
    ) -> None:
        raise NetswayError(
            "A group does not adopt all at once, so a network of adoption cannot be reduced. "
            "Plan on the whole network, with {option} to buy whole groups.",
            "not-reducible",
            option=Option("groups"),
        )

    def response_time(self, net: Structure) -> float:
        # Without `base`, a faint contagion would be judged when all have adopted anyway.
        heard = (net.attention + net.base)[net.attention > 0]
        steps = math.ceil(1 / np.median(heard) - 1e-9) if len(heard) else 0
        waits = _NEAR[0] * (net.contagion or Contagion()).latency
        return float(np.clip(steps, *_NEAR) + waits) * net.period

    def default_horizon(self, net: Structure, bare: bool) -> float | None:
        """Unless a cascade ends by itself, all whom it can reach adopt in the end, seeds or not."""
        ends = (net.contagion or Contagion()).ends and not net.base.any()
        return None if ends else self.response_time(net)

    def check(self, net: Structure) -> None:
        if net.lags or net.news or net.answers:
            raise NetswayError(f"{self} dynamics have no delays, news or noise. Leave them out.")
        if net.base.max() > 1:
            raise NetswayError(f"base is {net.base.max():g}. It is a chance: give 0 to 1.")
        ties = net.ties
        if (wrong := (ties.data < 0) | (ties.data > 1 + 1e-9)).any():
            tie = wrong.argmax()
            raise NetswayError(
                "The tie from {source} to {target} has weight {weight:g}, and under adoption a "
                "weight is a chance. Give 0 to 1, or use {normalize} or {scale}.",
                "bad-weight",
                source=printable(net.agents[ties.indices[tie]]),
                target=printable(net.agents[ties.indptr.searchsorted(tie, "right") - 1]),
                weight=ties.data[tie],
                normalize=Option("normalize", True),
                scale=Option("scale"),
            )


class AdoptionPropagator(Propagator):
    """One step is exact. Mean field is wrong on loops, so more steps are means over cascades.

    Every call runs the same cascades, so a forecast never falls as its horizon grows.
    """

    def __init__(self, nets: Sequence[Structure]) -> None:
        self._nets, self._period = nets, nets[0].period

    def step(self, states: Matrix) -> Matrix:
        return np.array([spread.next_step() for spread in self._spreads(states)])

    def step_back(self, states: Matrix, adjoint: Matrix) -> Matrix:
        raise ValueError("adoption has no gradient: its plans come from reverse-reachable sets")

    def forward(self, states: Matrix, time: float) -> Matrix:
        steps = self._steps(np.array([time]))
        if steps[0] == 0:
            return states.copy()
        after = self.step(states)
        for row, spread in enumerate(self._spreads(states) if steps[0] > 1 else ()):
            chances = spread.chances(self._keys(row), steps, np.zeros((1, spread.size)))[0]
            after[row] = spread.later(np.clip(chances, after[row, : spread.size], 1), steps[0])
        return after

    def through(self, states: Matrix, times: Vector, spend: Matrix, goal: Matrix) -> Array:
        steps, rows = self._steps(times), []
        for row, spread in enumerate(self._spreads(states)):
            chances = spread.chances(self._keys(row), steps, spend)
            # Cascades know no order within a period, so a reading before a spend is made apart.
            for moment in np.flatnonzero((np.diff(steps) == 0) & spend[1:].any(axis=1))[::-1]:
                past = slice(moment + 1)
                same = np.flatnonzero(steps[past] == steps[moment])
                chances[same] = spread.chances(self._keys(row), steps[past], spend[past])[same]
            rows.append(chances)
        return np.stack(rows, axis=1)

    def effects(self, weights: Matrix, time: float, start: Vector | None) -> Matrix:
        """Return the adopters that each agent would add as a seed."""
        assert start is not None
        limits, now = np.repeat(self._steps(np.array([time])), _SETS), np.zeros(1, np.int64)
        found = np.zeros(weights.shape)
        wanted = max(_WORK / 4, _MEMBERS * weights.shape[1]) / len(weights)
        for row, spread in enumerate(self._spreads(np.tile(start, (len(weights), 1)))):
            rng, totals = np.random.default_rng(row), np.cumsum(weights[row])
            sets = entries = 0
            while sets + entries < wanted:
                count = min(_SETS, 64 + sets)
                roots = spaced_roots(totals, count, rng)
                _, members = spread.sets(roots, limits[:count], now, int(rng.integers(2**63)))
                np.add.at(found[row], members, 1.0)  # An integer would take NumPy's slow path.
                sets, entries = sets + count, entries + len(members)
        return found

    def _spreads(self, states: Matrix) -> list[Spread]:
        return [Spread(self._nets[row % len(self._nets)], x) for row, x in enumerate(states)]

    def _steps(self, times: Vector) -> Indices:
        return np.minimum(np.rint(times / self._period), ENDLESS).astype(np.int64)

    def _keys(self, row: int) -> Array:
        first = self._nets[0]
        runs = int(np.clip(_WORK // (len(first.agents) + first.ties.nnz), *_RUNS))
        return run_keys(row % len(self._nets), -(-runs // len(self._nets)))
