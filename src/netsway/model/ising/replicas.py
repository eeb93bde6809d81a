"""Expectations under logistic dynamics, as means over many seeded runs side by side.

An agent's random numbers depend on its name and the step alone. So the order of the agents changes
nothing, and two plans are compared on common random numbers.
"""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from netsway.arrays import Array, Matrix, Vector
from netsway.model.ising.kernels import MOST_RUNS, carry_back, coins, threshold_table, vote
from netsway.model.linalg.stack import kernel_rows
from netsway.model.structure import Structure
from netsway.runtime.pool import Pool, worker_count

_LEAST_RUNS = 2048  # A chance then has a standard error of 0.011 at most.
_WORK = 1 << 28  # Votes that one call may cast before it takes fewer runs: a fraction of a second.
_MOST_WORK = 1 << 32  # The same, before accuracy gives way: a few seconds.
_SLOPE_COST = 30  # In votes: a slope needs an exponential.
_SLOPE_WORK = 1 << 23  # Slopes that take about as long as `_WORK`.
_MOST_VOTES = 1 << 28  # Bytes held at once.
_FAR = 1000  # Steps after which a network may be taken to be at rest.
_SLOW = 0.02  # A flip this likely comes 20 times in `_FAR` steps, and is still rare in any one.
_BURN_IN = 250  # Five such flips, before the effects of nudges are measured.
_LIFETIME = 60  # Steps within which most pairs meet, and then cost no more work.
_FORGOTTEN = 0.003  # The share of a nudge that a sum over time may leave out.
_DRIFT = 5.0  # Standard errors that chance alone hardly reaches, among any number of agents.
_STRIDE = 1 << 32  # Each stretch of time has this many steps' random numbers to itself.
_SHARED_WORK = 1 << 24  # Votes, a few milliseconds' worth, from which threads split the runs.
_FEW_RUNS = 256  # Of a draw, however many draws there are: a standard error of 0.03.
_ROUGH_RUNS = 64  # Even beyond `_MOST_WORK`, a chance keeps a standard error of 0.06.
_MANY_RUNS = 512  # A draw may have this many where work allows, however many draws there are.
_LEAST_HELD = 16  # Runs that even the limit on memory leaves.
_DRAW_BITS = 40  # A draw's number is added to the agents' keys here, above any step's number.
_GROWTH = 4  # A span that still drifts is run anew, this much longer. All before cost a third more.
_SAMPLES, _SPACING = 15, 17  # Further looks at the long run. An odd spacing meets every phase.
_FEWEST_STEPS = 25  # Slopes are followed this far in any network: half the wait for a `_SLOW` flip.
_FEWEST_PAIRS = 128  # Fewer cannot tell their own noise.
_FEWEST_LASTING = 10  # Nudges an agent that must last, for their mean to be near normal.
_PROBES, _LOOK = 64, 10  # Runs that time the forgetting, and the steps between looks at them.
_WIDEST_MARGIN = 99  # In half log-odds, against overflow.
_LANES = 64  # Runs are split in whole vectors, so that rounding is the same for any split.


def _even(runs: int) -> int:
    """Round down to whole pairs of runs, whose random numbers are opposite, but keep one."""
    return max(runs // 2, 1) * 2


class Replicas:
    """Runs of one of so many `draws` of a network, which share the work and are averaged."""

    def __init__(self, net: Structure, keys: Array, draws: int) -> None:
        self._net, self._size, self._draws = net, len(net.agents), draws
        self._rows = kernel_rows(net.ties_by_delay)
        self._keys, self._inertias = keys, {1.0: net.inertia}

    @classmethod
    def of(cls, nets: Sequence[Structure]) -> list["Replicas"]:
        names = pd.util.hash_array(np.array(list(map(str, nets[0].agents)), object))
        return [
            cls(net, names + np.uint64(k << _DRAW_BITS), len(nets)) for k, net in enumerate(nets)
        ]

    def follow(self, state: Vector, steps: Vector, spend: Matrix, goal: Vector) -> Matrix:
        """Return the expected states just after `spend[k]`, at each of `steps`."""
        gaps, size, draws = np.diff(steps, prepend=0), self._size, self._draws
        votes = draws * size * int(np.minimum(gaps, _FAR).sum() + 1)  # In one run of each draw.
        least = min(max(_LEAST_RUNS // draws, _FEW_RUNS), max(_MOST_WORK // votes, _ROUGH_RUNS))
        runs = min(max(_WORK // votes, least), max(MOST_RUNS // draws, _MANY_RUNS))
        runs = _even(max(min(runs, _MOST_VOTES // len(state)), _LEAST_HELD))
        spins, clock, seen = self._drawn(state, runs), 1, np.empty((len(steps), len(state)))
        for index, gap in enumerate(gaps.tolist()):
            if gap <= _FAR:
                spins, clock = self._advance(spins, 1, clock, int(gap)), clock + int(gap)
                mean = spins.sum(axis=1, dtype=np.int32) / runs
            else:
                (spins, mean), clock = self._far(spins, gap, clock), clock + _STRIDE
            seen[index] = (1 + mean) / 2
            seen[index, :size] += spend[index] * (goal - seen[index, :size])
            if len(reached := np.flatnonzero(spend[index])):
                keys, moment = ~self._keys[reached], _STRIDE + 2 * index
                taken = coins(keys, spend[index, reached], runs, moment) > 0
                wanted = coins(keys, goal[reached], runs, moment + 1)
                spins[reached] = np.where(taken, wanted, spins[reached])
        return seen

    def _far(self, start: Array, gap: float, clock: int) -> tuple[Array, Vector]:
        """Let a shorter span stand for a long gap, and lengthen it while votes still drift.

        Return the last spins, and their mean: in the long run over time too, since they may cycle.
        """
        half = _FAR // 2
        while True:
            parity = 0 if gap == math.inf else int(gap % 2)
            factor = gap / (2 * half + parity)
            midway = self._advance(start, factor, clock, half + parity)
            spins = self._advance(midway, factor, clock + half + parity, half)
            change = (spins - midway).sum(axis=1, dtype=np.int32) / 2
            drifting = (change**2 > _DRIFT**2 * (spins != midway).sum(axis=1)).any()
            longer = 2 * half * _GROWTH
            if factor <= 1 or not drifting or longer * start.size * self._draws > _MOST_WORK:
                break
            if longer >= gap:
                spins = self._advance(start, 1, clock, int(gap))
                break
            half *= _GROWTH
        samples = [spins.mean(axis=1)]
        for sample in range(_SAMPLES if gap == math.inf else 0):
            spins = self._advance(spins, factor, clock + 2 * half + _SPACING * sample, _SPACING)
            samples.append(spins.mean(axis=1))
        return spins, np.mean(samples, axis=0)

    def effects(self, state: Vector, weights: Vector, steps: float) -> Vector:
        """Return each vote's share of the effect on `weights @ votes`, once the runs are at rest.

        It is taken `steps` later, or at `inf` summed over time. Slopes give it with little noise,
        but miss how the flips that follow a nudge interact. Paired runs have no such bias, and
        correct it as far as they stand out from their own noise (James and Stein, 1961).
        """
        width, summed = len(state), steps == math.inf
        count = int(min(steps, max(_SLOPE_WORK // width, _FEWEST_STEPS), _FAR))
        factor = max(steps / max(count, 1), 1)
        count = self._lifetime(state, count) if summed else count
        # A nudge to an agent whose flips were accelerated lasts that much longer.
        lasting = self._acceleration(factor) if summed else np.ones(self._size)
        sloped = _SLOPE_WORK // (self._draws * width * (count + _BURN_IN // _SLOPE_COST))
        sloped = min(_even(sloped), _LEAST_RUNS)
        paired = _WORK // (width * self._size * (min(count, _LIFETIME) + 1))
        paired = min(paired, MOST_RUNS, _MOST_VOTES // (width * (count + 1))) // self._draws
        paired *= paired >= _FEWEST_PAIRS
        rest = self._advance(self._drawn(state, max(sloped, paired)), math.inf, 1, _BURN_IN)
        shares = lasting * self._by_slopes(rest[:, :sloped], weights, factor, count, summed)
        shares /= np.abs(shares).sum() or 1
        if not paired:
            return shares
        runs = lasting[:, None] * self._by_pairs(rest[:, :paired], weights, factor, count, summed)
        if np.count_nonzero(runs) < _FEWEST_LASTING * self._size:
            return shares
        runs /= np.abs(runs.mean(axis=1)).sum()
        gap, noise = runs.mean(axis=1) - shares, runs.var(axis=1).sum() / paired
        return shares + gap * max(1 - noise / (gap @ gap or 1), 0)

    def _lifetime(self, state: Vector, most: int) -> int:
        """Return the steps after which runs from opposite votes have all but met."""
        affordable = _SLOPE_WORK // (len(state) * most * self._draws)
        one = self._drawn(state, _even(min(affordable, _PROBES)))
        other = -one
        for steps in range(_LOOK, most, _LOOK):
            one, other = (self._advance(spins, math.inf, steps, _LOOK) for spins in (one, other))
            if np.mean(one != other) < _FORGOTTEN:
                return steps
        return most

    def _by_slopes(
        self, spins: Array, weights: Vector, factor: float, count: int, summed: bool
    ) -> Vector:
        """Carry worth back along each run, by how far each vote changed its listeners' chances."""
        size, path = self._size, [spins.copy()]
        for step in range(count):
            path.append(self._advance(path[-1], factor, 1 + _BURN_IN + step, 1))
        wanted = np.pad(weights, (0, len(spins) - size))[:, None]
        worth = np.repeat(wanted, spins.shape[1], axis=1)
        terms = (self._net.field, self._inertia(factor))
        for spins in reversed(path[:-1]):
            earlier = np.zeros(worth.shape)
            earlier[:-size] = worth[size:]
            carry_back(*self._rows, *terms, spins, worth, earlier)
            worth = earlier + wanted * summed
            largest = np.abs(worth).max() or 1.0
            worth, wanted = worth / largest, wanted / largest
        return worth[:size].mean(axis=1)

    def _by_pairs(
        self, spins: Array, weights: Vector, factor: float, count: int, summed: bool
    ) -> Matrix:
        """Return [agent, run] the effect of flipping one vote, on the same random numbers.

        This is damage spreading (Derrida and Weisbuch, 1987). A pair that has met stays together.
        """
        size, path = self._size, [spins.copy()]
        effects = np.zeros((size, spins.shape[1]))
        for agent in range(size):
            other = spins.copy()
            other[agent] *= -1
            for step in range(count + 1):
                if step == len(path):
                    path.append(self._advance(path[-1], factor, _BURN_IN + step, 1))
                if step:
                    other = self._advance(other, factor, _BURN_IN + step, 1)
                damage = path[step] - other
                if not len(hit := np.flatnonzero(damage.any(axis=1))):
                    break
                if summed or step == count:
                    effects[agent] += weights[hit[hit < size]] @ damage[hit[hit < size]]
        return effects * spins[:size] / 2

    def _acceleration(self, factor: float) -> Vector:
        """Return how much more often each agent's rare flips may come, `factor` at most."""
        net = self._net
        margin = net.inertia - np.abs(net.field) - net.attention
        return np.clip(
            _SLOW * np.exp(2 * margin.clip(-_WIDEST_MARGIN, _WIDEST_MARGIN)), 1, max(factor, 1)
        )

    def _inertia(self, factor: float) -> Vector:
        """Flips either way gain alike from less inertia, so a few steps stand for many."""
        if factor not in self._inertias:
            self._inertias[factor] = self._net.inertia - np.log(self._acceleration(factor)) / 2
        return self._inertias[factor]

    def _drawn(self, state: Vector, runs: int) -> Array:
        lags = enumerate(state.reshape(-1, self._size))
        return np.concatenate([coins(~self._keys, chances, runs, lag) for lag, chances in lags])

    def _advance(self, spins: Array, factor: float, clock: int, steps: int) -> Array:
        terms = (*self._rows, self._net.field, self._inertia(factor), self._keys)

        def cast(_: None, runs: slice) -> Array:
            thresholds = threshold_table()[runs.start :]
            return vote(*terms, thresholds, spins[:, runs].copy(), clock, steps)

        runs = spins.shape[1]
        parts = min(worker_count(None), runs // _LANES) if spins.size * steps > _SHARED_WORK else 1
        if parts <= 1:
            return cast(None, slice(0, None))
        width = _LANES * math.ceil(runs / parts / _LANES)
        return np.hstack(Pool().map(cast, [slice(k, k + width) for k in range(0, runs, width)]))
