"""What flipping one vote does to the others, once logistic dynamics have come to rest."""

import math

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.model.ising.kernels import MOST_RUNS, carry_back
from netsway.model.ising.runs import FAR, LEAST_RUNS, MOST_VOTES, WORK, Runs, even
from netsway.model.ising.switches import Switches, affordable, measured_switches

_SLOPE_COST = 30  # In votes: a slope needs an exponential.
_SLOPE_WORK = 1 << 23  # Slopes that take about as long as `WORK`.
_SWITCH_WORK = 1 << 25  # Weighted votes, a few seconds at most. A ranking is asked for by default.
_SWITCH_RUNS = 128  # Fewer in an ensemble leave the slopes of its rate to a few paths.
_BURN_IN = 250  # Five accelerated flips, before the effects of nudges are measured.
_LIFETIME = 60  # Steps within which most pairs meet, and then cost no more work.
_FORGOTTEN = 0.003  # The share of a nudge that a sum over time may leave out.
_APART = 0.2  # Of opposite runs. If fewer stay apart, following a nudge misses little of its sum.
_STICKY = 16  # Steps that a nudge lasts, past which plain runs did better on simulated groups.
_FADED = 0.02  # Of a nudge. Runs measure a larger rest to within a tenth.
_FEWEST_STEPS = 25  # Slopes are followed this far in any network: half an accelerated flip's wait.
_FEWEST_PAIRS = 128  # Fewer cannot tell their own noise.
_FEWEST_LASTING = 10  # Nudges an agent that must last, for their mean to be near normal.
_PROBES, _LOOK = 64, 10  # Runs that time the forgetting, and the steps between looks at them.
_FAINTEST = 1e-100  # Slopes fade or grow without bound. Past this, only their shares are kept.


class Nudges:
    def __init__(self, runs: Runs) -> None:
        self._runs = runs

    def effects(self, state: Vector, weights: Vector, steps: float) -> Vector:
        """Return each vote's effect on `weights @ votes`, up to a factor.

        It is taken `steps` later, or at `inf` summed over time.
        """
        runs, summed = self._runs, steps == math.inf
        most = min(max(_SLOPE_WORK // len(state), _FEWEST_STEPS), FAR)
        count = int(min(steps, most))
        factor = max(steps / max(count, 1), 1)
        if summed or affordable(runs, _SWITCH_WORK, _SWITCH_RUNS):
            lifetime, apart = self._lifetime(state, most)
            if apart.any() and self._lingers(state):
                apart[:] = False
            if switches := measured_switches(
                runs, apart, math.inf, _SWITCH_WORK, _SWITCH_RUNS, sloped=True
            ):
                return self._with_switches(switches, state, weights, steps)
            count = lifetime if summed else count
        return self._at_rest([], state, weights, factor, count, summed)

    def _with_switches(
        self, switches: list[Switches], state: Vector, weights: Vector, steps: float
    ) -> Vector:
        """A nudge soon fades within a basin, but it also changes the chance of a switch."""
        window, summed = switches[0].window, steps == math.inf
        across, memory = np.zeros(self._runs.size), max(piece.memory for piece in switches)
        for piece in switches:
            own = weights[piece.agents]
            across[piece.agents] = piece.effects(own, steps if summed else min(steps, memory))
        if summed:
            return across + self._at_rest(switches, state, weights, math.inf, window, True)
        if steps > window:
            return across
        within = self._at_rest(switches, state, weights, 1, int(steps), False)
        # While much of a nudge is left, runs see it all, and its switches are not yet complete.
        return within + across * (np.abs(within).sum() < _FADED * np.abs(weights).sum())

    def _at_rest(
        self,
        switches: list[Switches],
        state: Vector,
        weights: Vector,
        factor: float,
        count: int,
        summed: bool,
    ) -> Vector:
        """Follow nudges for `count` steps.

        Slopes have little noise, but miss how the flips that follow a nudge interact. Paired runs
        have no such bias, and correct them as far as they stand out from their own noise (James
        and Stein, 1961).
        """
        runs, width = self._runs, len(state)
        # A nudge to an agent whose flips were accelerated lasts that much longer.
        lasting = runs.acceleration(factor) if summed else np.ones(runs.size)
        sloped = _SLOPE_WORK // (runs.draws * width * (count + _BURN_IN // _SLOPE_COST))
        sloped = min(even(sloped), LEAST_RUNS)
        paired = WORK // (width * runs.size * (min(count, _LIFETIME) + 1))
        paired = min(paired, MOST_RUNS, MOST_VOTES // (width * (count + 1))) // runs.draws
        paired *= paired >= _FEWEST_PAIRS
        rest = runs.advance(runs.drawn(state, max(sloped, paired)), math.inf, 1, _BURN_IN)
        for piece in switches:
            rest[piece.basins.rows] = piece.later(rest, math.inf)[0]
        if switches:  # Those are copies of a few examples, which part in a window.
            rest = runs.advance(rest, 1, 1, switches[0].window)
        shares = lasting * self._by_slopes(rest[:, :sloped], weights, factor, count, summed)
        if not paired:
            return shares
        pairs = lasting[:, None] * self._by_pairs(rest[:, :paired], weights, factor, count, summed)
        if np.count_nonzero(pairs) < _FEWEST_LASTING * runs.size:
            return shares
        shares *= np.abs(pairs.mean(axis=1)).sum() / (np.abs(shares).sum() or 1)
        gap, noise = pairs.mean(axis=1) - shares, pairs.var(axis=1).sum() / paired
        return shares + gap * max(1 - noise / (gap @ gap or 1), 0)

    def _lingers(self, state: Vector) -> bool:
        """Whether votes are so sticky that a switch creeps. Its rate's slopes are then noisy."""
        runs = self._runs
        probes = even(min(_SLOPE_WORK // (len(state) * _LIFETIME * runs.draws), LEAST_RUNS))
        rest = runs.advance(runs.drawn(state, probes), math.inf, 1, _BURN_IN)
        lasts = self._by_slopes(rest, np.ones(runs.size), 1, _LIFETIME, summed=True)
        return np.abs(lasts).mean() > _STICKY

    def _lifetime(self, state: Vector, most: int) -> tuple[int, Array]:
        """Return the steps until runs from opposite votes have all but met, and who stays apart."""
        runs = self._runs
        probes = _SLOPE_WORK // (len(state) * most * runs.draws)
        one = runs.drawn(state, even(min(probes, _PROBES)))
        other = -one
        for steps in range(_LOOK, most, _LOOK):
            one, other = (runs.advance(spins, math.inf, steps, _LOOK) for spins in (one, other))
            if np.mean(one != other) < _FORGOTTEN:
                return steps, np.zeros(runs.size, bool)
        return most, (one != other)[: runs.size].mean(axis=1) > _APART

    def _by_slopes(
        self, spins: Array, weights: Vector, factor: float, count: int, summed: bool
    ) -> Vector:
        """Carry the adjoint back along each run."""
        size, path = self._runs.size, [spins.copy()]
        for step in range(count):
            path.append(self._runs.advance(path[-1], factor, 1 + _BURN_IN + step, 1))
        wanted = np.pad(weights, (0, len(spins) - size))[:, None]
        adjoint, scale = np.repeat(wanted, spins.shape[1], axis=1), 1.0
        terms = (self._runs.net.field, self._runs.inertia(factor))
        for spins in reversed(path[:-1]):
            earlier = np.zeros(adjoint.shape)
            earlier[:-size] = adjoint[size:]
            carry_back(*self._runs.rows, *terms, spins, adjoint, earlier)
            adjoint = earlier + wanted * scale * summed
            largest = np.abs(adjoint).max() or 1.0
            adjoint, scale = adjoint / largest, np.clip(scale / largest, _FAINTEST, 1 / _FAINTEST)
        return adjoint[:size].mean(axis=1) / scale

    def _by_pairs(
        self, spins: Array, weights: Vector, factor: float, count: int, summed: bool
    ) -> Matrix:
        """Return [agent, run] the effect of flipping one vote, on the same random numbers.

        This is damage spreading (Derrida and Weisbuch, 1987). A pair that has met stays together.
        """
        size, path = self._runs.size, [spins.copy()]
        effects = np.zeros((size, spins.shape[1]))
        for agent in range(size):
            other = spins.copy()
            other[agent] *= -1
            for step in range(count + 1):
                if step == len(path):
                    path.append(self._runs.advance(path[-1], factor, _BURN_IN + step, 1))
                if step:
                    other = self._runs.advance(other, factor, _BURN_IN + step, 1)
                damage = path[step] - other
                if not len(hit := np.flatnonzero(damage.any(axis=1))):
                    break
                if summed or step == count:
                    effects[agent] += weights[hit[hit < size]] @ damage[hit[hit < size]]
        return effects * spins[:size] / 2
