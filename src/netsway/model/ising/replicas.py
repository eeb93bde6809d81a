"""Expectations under logistic dynamics, as means over many seeded runs side by side.

An agent's random numbers depend on its name and the step alone. So the order of the agents changes
nothing, and two plans are compared on common random numbers.
"""

import math
from functools import cache

import numpy as np
import pandas as pd

from netsway.arrays import Array, Matrix, Vector
from netsway.model.linalg.stack import kernel_rows
from netsway.model.system import System
from netsway.runtime.jit import kernel

_MOST_RUNS = 16_384  # A chance then has a standard error of 0.004 at most,
_LEAST_RUNS = 2048  # and with these, of 0.011.
_WORK = 1 << 28  # Votes that one call may cast before it takes fewer runs: a fraction of a second.
_MOST_VOTES = 1 << 28  # Bytes held at once.
_FAR = 1000  # Steps after which a network is taken to be at rest.
_SLOW = 0.02  # A flip this likely comes 20 times in `_FAR` steps, and is still rare in any one.
_BURN_IN = 250  # Five such flips, before the effects of nudges are measured.
_SLOPE_WORK = 1 << 23  # A slope needs an exponential, and so costs about 30 votes.
_TABLE = 1 << 18  # Thresholds: enough for chances of 1e-5, and still within the processor's cache.


@cache
def _thresholds() -> Array:
    """Return the quantiles of the pressure that a vote of 1 needs, shuffled, in opposite pairs."""
    levels = (np.random.default_rng(0).permutation(_TABLE // 2) + 0.5) / (_TABLE // 2)
    signs = np.random.default_rng(1).choice([-1.0, 1.0], _TABLE // 2)
    half = np.arctanh(levels) * signs
    return np.resize(np.column_stack([half, -half]).astype(np.float32), _TABLE + _MOST_RUNS)


class Replicas:
    """Runs of one network. Spins are ±1, in arrays [state, runs]."""

    def __init__(self, system: System, seed: int) -> None:
        self._system, self._size = system, len(system.agents)
        self._rows = kernel_rows(system.ties_by_delay)
        names = pd.util.hash_array(np.array(list(map(str, system.agents)), object))
        self._keys = names + np.uint64(seed << 40)

    def follow(
        self, state: Vector, steps: Vector, spend: Matrix, goal: Vector, rows: int
    ) -> Matrix:
        """Return the expected states just after `spend[k]`, at each of `steps`.

        The work is shared among `rows` such calls, whose results are usually averaged.
        """
        gaps, size = np.diff(steps, prepend=0), self._size
        runs = _WORK // (rows * size * int(np.minimum(gaps, _FAR).sum() + 1))
        runs = min(
            max(runs, _LEAST_RUNS // rows, 256),
            max(_MOST_RUNS // rows, 512),
            _MOST_VOTES // len(state),
        )
        spins, clock = self._drawn(state, max(runs // 2, 8) * 2, 0), 1
        seen = np.empty((len(steps), len(state)))
        for index, gap in enumerate(gaps.tolist()):
            inertia, count = self._hastened(gap / _FAR), int(min(gap, _FAR))
            # The long run is a mean over time, since votes may cycle.
            recorded = _FAR // 4 if gap == math.inf else 1
            spins = self._advance(spins, inertia, clock, count - recorded + 1)
            mean = spins.mean(axis=1)
            for step in range(count - recorded + 1, count):
                spins = self._advance(spins, inertia, clock + step, 1)
                mean += spins.mean(axis=1)
            clock += count + 2
            seen[index] = (1 + mean / recorded) / 2
            seen[index, :size] += spend[index] * (goal - seen[index, :size])
            if len(reached := np.flatnonzero(spend[index])):
                keys, runs = self._keys[reached], spins.shape[1]
                taken = _coins(keys, spend[index, reached], runs, clock - 2) > 0
                wanted = _coins(keys, goal[reached], runs, clock - 1)
                spins[reached] = np.where(taken, wanted, spins[reached])
        return seen

    def effects(self, state: Vector, weights: Vector, steps: float, rows: int) -> Vector:
        """Return the effect of each vote on `weights @ votes`, once the runs have come to rest.

        It is taken `steps` later, or at `inf` summed over time. Worth is carried back along each
        run, by how far each vote changed the chances of those who heard it.
        """
        size, count = self._size, int(min(steps, self._memory()))
        runs = _SLOPE_WORK // (rows * len(state) * (count + _BURN_IN // 30))
        runs = min(max(runs // 2, 1) * 2, _LEAST_RUNS)
        path = [self._advance(self._drawn(state, runs, 0), self._hastened(math.inf), 1, _BURN_IN)]
        for step in range(count):
            path.append(self._advance(path[-1], self._system.inertia, 1 + _BURN_IN + step, 1))
        wanted = np.zeros((len(state), 1))
        wanted[:size, 0] = weights
        worth, terms = np.repeat(wanted, runs, axis=1), (self._system.field, self._system.inertia)
        for spins in reversed(path[:-1]):
            earlier = np.zeros(worth.shape)
            earlier[:-size] = worth[size:]
            _carry_back(*self._rows, *terms, spins, worth, earlier)
            worth = earlier + wanted * (steps == math.inf)
            largest = np.abs(worth).max() or 1.0
            worth, wanted = worth / largest, wanted / largest
        return worth[:size].mean(axis=1)

    def _memory(self) -> int:
        """Return how many steps to follow a nudge: `_FAR`, or what the work allows, from 25."""
        return min(max(_SLOPE_WORK // self._system.width, 25), _FAR)

    def _hastened(self, factor: float) -> Vector:
        """Return inertias under which rare flips come up to `factor` times as often.

        Flips either way gain alike, so a few steps stand for many.
        """
        system = self._system
        margin = system.inertia - np.abs(system.field) - system.attention
        return system.inertia - np.clip(
            margin + math.log(_SLOW) / 2, 0, math.log(max(factor, 1)) / 2
        )

    def _drawn(self, state: Vector, runs: int, clock: int) -> Array:
        lags = enumerate(state.reshape(-1, self._size))
        return np.concatenate([_coins(~self._keys, x, runs, clock + lag) for lag, x in lags])

    def _advance(self, spins: Array, inertia: Vector, clock: int, steps: int) -> Array:
        terms = (self._system.field, inertia, self._keys, _thresholds())
        return _vote(*self._rows, *terms, spins.copy(), clock, steps)


def _coins(keys: Array, chances: Vector, runs: int, clock: int) -> Array:
    """Return spins that are 1 with the given chances: the votes of agents who hear nobody."""
    with np.errstate(divide="ignore"):
        field = np.arctanh(np.clip(2 * chances - 1, -1, 1)).clip(-99, 99)
    no_ties = np.zeros(len(keys) + 1, np.uint32), np.zeros(0, np.uint32), np.zeros(0)
    spins = np.zeros((len(keys), runs), np.int8)
    return _vote(*no_ties, field, np.zeros(len(keys)), keys, _thresholds(), spins, clock, 1)


@kernel
def _vote(
    starts: Array,
    sources: Array,
    weights: Vector,
    field: Vector,
    inertia: Vector,
    keys: Array,
    thresholds: Array,
    spins: Array,
    clock: int,
    steps: int,
) -> Array:
    size, runs = len(field), np.uint64(spins.shape[1])
    after, pressure = np.empty_like(spins), np.empty(spins.shape[1], np.float32)
    for step in range(clock, clock + steps):
        for i in range(size):
            base, own = np.float32(field[i]), np.float32(inertia[i])
            for r in range(runs):
                pressure[r] = base + own * np.float32(spins[i, r])
            for tie in range(starts[i], starts[i + 1]):
                j, weight = sources[tie], np.float32(weights[tie])
                for r in range(runs):
                    pressure[r] += weight * np.float32(spins[j, r])
            # SplitMix64 (Steele, Lea and Flood, 2014) picks an even place in the table.
            z = keys[i] + np.uint64(step) * np.uint64(0x9E3779B97F4A7C15)
            z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            place = (z >> np.uint64(32)) & np.uint64(_TABLE - 2)
            for r in range(runs):
                after[i, r] = 1 if pressure[r] > thresholds[place + r] else -1
        for i in range(size, len(spins)):
            for r in range(runs):
                after[i, r] = spins[i - size, r]
        spins, after = after, spins
    return spins


@kernel
def _carry_back(
    starts: Array,
    sources: Array,
    weights: Vector,
    field: Vector,
    inertia: Vector,
    spins: Array,
    worth: Matrix,
    out: Matrix,
) -> None:
    """Add to each vote's worth the change that it makes in each listener's chance, times theirs."""
    runs = spins.shape[1]
    odds = np.empty(runs)  # Against a 1.
    for i in range(len(field)):
        for r in range(runs):
            odds[r] = field[i] + inertia[i] * spins[i, r]
        for tie in range(starts[i], starts[i + 1]):
            for r in range(runs):
                odds[r] += weights[tie] * spins[sources[tie], r]
        for r in range(runs):
            odds[r] = math.exp(-2 * min(max(odds[r], -150.0), 150.0))
        for tie in range(np.int64(starts[i]) - 1, np.int64(starts[i + 1])):
            own = tie < np.int64(starts[i])
            j, weight = (i, inertia[i]) if own else (np.int64(sources[tie]), weights[tie])
            up = math.exp(4 * min(max(weight, -75.0), 75.0))
            down = 1 / up
            for r in range(runs):
                flipped = odds[r] * (up if spins[j, r] > 0 else down)
                change = 1 / (1 + odds[r]) - 1 / (1 + flipped)
                out[j, r] += spins[j, r] * change * worth[i, r]
