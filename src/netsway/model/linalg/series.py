"""The flow as a weighted series of single steps: sparse for large networks, dense for small."""

import math
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.model.linalg.stack import SparseRows, Stack
from netsway.runtime.jit import exact_kernel, kernel


class SparseStep(NamedTuple):
    """One step of the flow. The matrices are [draw, agent]."""

    ties: SparseRows
    kept: Matrix
    openness: Matrix  # No rows where there is no crowd.
    loudness: Matrix
    pull: Matrix  # No rows where there is no pull.
    length: float
    transpose: bool


def poisson_weights(mean: float, summed: bool, tolerance: float) -> Vector:
    """Return c, such that exp(mean (B - I)) = sum_k c_k B^k; if `summed`, its integral from 0.

    The series stops once the rest weighs under `tolerance`, which the last term takes over.
    """
    count = np.arange(1, int(mean + 9 * math.sqrt(mean)) + 25)
    chances = np.cumprod(np.concatenate([[math.exp(-mean)], mean / count]))
    beyond = np.cumsum(chances[::-1])[-2::-1]
    weights, whole = (beyond, mean) if summed else (chances, 1.0)
    rest = np.cumsum(weights[::-1])[::-1]
    kept = max(int(np.count_nonzero(rest > tolerance * min(whole, mean))), 1)
    return np.append(weights[: kept - 1], rest[kept - 1])


def propagators(stack: Stack, rate: float, steps: float, stepped: bool, summed: bool) -> Array:
    """Return the flow over `steps` steps of length 1 / rate, or its sum over them, by squaring.

    The result is [draws, agents, agents + 2]. Its last column is what the anchors add.
    """
    draws, size = stack.total.shape
    # Two more states: the share that anchors have taken, and a constant 1 that carries their pull.
    step = np.zeros((draws, size + 2, size + 2))
    step[:, :size, :size] = stack.couplings.toarray().reshape(draws, size, size)
    step[:, :size, :size] += stack.openness[:, :, None] * stack.loudness[:, None, :]
    step[:, :size, size] = stack.anchor
    step[:, :size, size + 1] = stack.pull
    step /= rate
    diagonal, identity = np.arange(size + 2), np.eye(size + 2)
    step[:, diagonal, diagonal] += 1 - np.pad(stack.total / rate, ((0, 0), (0, 2)))

    def polynomial(weights: Vector) -> Array:
        value = np.broadcast_to(weights[-1] * identity, step.shape)
        for weight in weights[-2::-1]:
            value = step @ value + weight * identity
        return value

    if stepped:
        count, base, base_sum = int(steps), step, polynomial(np.ones(1))
    else:
        count = 2 ** max(math.ceil(math.log2(steps)) + 1, 0)
        base = polynomial(poisson_weights(steps / count, False, 1e-16))
        base_sum = polynomial(poisson_weights(steps / count, True, 1e-16)) if summed else base
    power, total = base, base_sum
    for bit in f"{count:b}"[1:]:
        total = total + power @ total if summed else total
        power = power @ power
        if bit == "1":
            total = total + power if summed else total
            power = power @ base
        if stack.stochastic:  # Rounding in the row sums would double with every squaring.
            power[:, : size + 1] /= power[:, : size + 1, : size + 1].sum(axis=2, keepdims=True)
        power[:, size + 1, size + 1] = 1
    return (total if summed else power)[:, :size]


@kernel
def apply_dense(matrices: Array, x: Matrix, out: Matrix) -> None:
    """Multiply each row of x by its draw's matrix, whose extra last column is a constant."""
    size = x.shape[1]
    for row in range(len(x)):
        draw = row % len(matrices)
        for i in range(size):
            value = matrices[draw, i, size]
            for j in range(size):
                value += matrices[draw, i, j] * x[row, j]
            out[row, i] = value


@exact_kernel
def apply_series(step: SparseStep, mix: Vector, x: Matrix, scratch: Matrix, out: Matrix) -> None:
    """Set out = sum_k mix_k B^k x, where B is the step."""
    (starts, sources, weights), kept, openness, loudness, pull, length, transpose = step
    size = x.shape[1]
    for row in range(len(x)):
        draw = row % len(kept)
        start, keep, result = starts[draw * size :], kept[draw], out[row]
        now, after = scratch[0], scratch[1]
        for i in range(size):
            now[i] = x[row, i]
            result[i] = mix[0] * now[i]
        for k in range(1, len(mix)):
            if transpose:
                for i in range(size):
                    after[i] = keep[i] * now[i]
                for i in range(size):
                    sent = length * now[i]
                    for tie in range(start[i], start[i + 1]):
                        after[sources[tie]] += weights[tie] * sent
            else:
                for i in range(size):
                    heard = 0.0
                    for tie in range(start[i], start[i + 1]):
                        heard += weights[tie] * now[sources[tie]]
                    after[i] = keep[i] * now[i] + length * heard
            if len(openness):
                into, back = (openness, loudness) if transpose else (loudness, openness)
                crowd = 0.0
                for i in range(size):
                    crowd += into[draw, i] * now[i]
                for i in range(size):
                    after[i] += length * crowd * back[draw, i]
            if len(pull):
                for i in range(size):
                    after[i] += length * pull[draw, i]
            for i in range(size):
                result[i] += mix[k] * after[i]
            now, after = after, now
