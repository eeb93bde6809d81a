"""The inner loops over runs side by side. Spins are ±1, in arrays [state, runs]."""

import math
from functools import cache

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.model.cascades.tools import mixed
from netsway.runtime.jit import kernel

MOST_RUNS = 16_384  # A chance then has a standard error of 0.004 at most.
_TABLE = 1 << 18  # Thresholds: enough for chances of 1e-5, and still within the processor's cache.


@cache
def threshold_table() -> Array:
    """Return quantiles of the local field that a 1 needs, shuffled, in opposite pairs."""
    levels = (np.random.default_rng(0).permutation(_TABLE // 2) + 0.5) / (_TABLE // 2)
    signs = np.random.default_rng(1).choice([-1.0, 1.0], _TABLE // 2)
    half = np.arctanh(levels) * signs
    return np.resize(np.column_stack([half, -half]).astype(np.float32), _TABLE + MOST_RUNS)


def coins(keys: Array, chances: Vector, runs: int, clock: int) -> Array:
    """Return spins that are 1 with the given chances: the votes of agents who hear nobody."""
    with np.errstate(divide="ignore"):
        field = np.arctanh(np.clip(2 * chances - 1, -1, 1)).clip(-99, 99)
    no_ties = np.zeros(len(keys) + 1, np.uint32), np.zeros(0, np.uint32), np.zeros(0)
    spins = np.zeros((len(keys), runs), np.int8)
    return vote(*no_ties, field, np.zeros(len(keys)), keys, threshold_table(), spins, clock, 1)


@kernel
def vote(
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
    after, local_field = np.empty_like(spins), np.empty(spins.shape[1], np.float32)
    for step in range(clock, clock + steps):
        for i in range(size):
            base, own = np.float32(field[i]), np.float32(inertia[i])
            for r in range(runs):
                local_field[r] = base + own * np.float32(spins[i, r])
            for tie in range(starts[i], starts[i + 1]):
                j, weight = sources[tie], np.float32(weights[tie])
                for r in range(runs):
                    local_field[r] += weight * np.float32(spins[j, r])
            place = (mixed(keys[i], step) >> np.uint64(32)) & np.uint64(_TABLE - 2)  # An even one.
            for r in range(runs):
                after[i, r] = 1 if local_field[r] > thresholds[place + r] else -1
        for i in range(size, len(spins)):
            for r in range(runs):
                after[i, r] = spins[i - size, r]
        spins, after = after, spins
    return spins


@kernel
def carry_back(
    starts: Array,
    sources: Array,
    weights: Vector,
    field: Vector,
    inertia: Vector,
    spins: Array,
    adjoint: Matrix,
    out: Matrix,
) -> None:
    """Add to each vote's adjoint its listeners', times the change it makes in their chances."""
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
                out[j, r] += spins[j, r] * change * adjoint[i, r]
