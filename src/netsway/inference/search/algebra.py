"""Bayesian regression on a Gram matrix, updated as single variables come and go."""

import math

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.runtime.jit import inlined, kernel

_JITTER = 1e-11  # Bounds the condition number, so that thousands of sweeps stay accurate.


@kernel
def full_system(
    gram: Vector, ties: int, ridge: float, mean: Vector, variance: Vector, total: float, sure: float
) -> Matrix:
    """Return the symmetric matrix of the data and the priors together.

    Its last two columns, b and t, are right-hand sides: the pulls of the data and of a unit mean.
    """
    b = ties + len(mean)
    t = b + 1
    system = np.zeros((t + 1, t + 1))
    for r in range(t):
        for c in range(r + 1):
            system[r, c] = system[c, r] = gram[r * t + c]
        system[r, r] *= 1 + _JITTER
    for r in range(ties):  # A known total is one more observation, of the weights' sum.
        for c in range(ties):
            system[r, c] += sure
        system[r, r] += ridge
        system[r, b] = system[b, r] = system[b, r] + sure * total
        system[r, t] = system[t, r] = ridge
    system[b, b] += sure * total * total
    for term in range(len(mean)):
        r, pull = ties + term, mean[term] / variance[term]
        system[r, r] += 1 / variance[term]
        system[r, b] = system[b, r] = system[b, r] + pull
        system[b, b] += pull * mean[term]
    return system


@kernel
def sweep(
    system: Matrix,
    swept: Matrix,
    diagonal: Vector,
    inside: Array,
    held: Indices,
    count: int,
    pivot: int,
    row: Vector,
) -> int:
    """Move `pivot` into or out of the regression, and return the new length of `held`.

    This is the symmetric sweep operator, kept only for the diagonal and the rows in `held`: the two
    right-hand sides, then the variables in the regression. A swept diagonal is minus a variance.
    """
    width, leaving = len(row), inside[pivot]
    for c in range(width):
        row[c] = swept[pivot, c] if leaving else system[pivot, c]
    if leaving:
        count -= 1
        for slot in range(2, count):
            if held[slot] == pivot:
                held[slot] = held[count]
    else:
        for slot in range(2, count):
            r = held[slot]
            factor = system[pivot, r]
            for c in range(width):
                row[c] -= factor * swept[r, c]
        for slot in range(2, count):
            row[held[slot]] = swept[held[slot], pivot]
    inverse = 1 / diagonal[pivot]
    for slot in range(count):
        r = held[slot]
        factor = row[r] * inverse
        for c in range(width):
            swept[r, c] -= factor * row[c]
        swept[r, pivot] = -factor if leaving else factor
    for c in range(width):
        value = diagonal[c] - row[c] * row[c] * inverse  # Rounding must not flip its sign.
        diagonal[c] = min(value, -1e-30) if inside[c] else max(value, _JITTER * system[c, c])
        swept[pivot, c] = row[c] * inverse
    diagonal[pivot] = swept[pivot, pivot] = -inverse
    inside[pivot] = not leaving
    if leaving:
        return count
    held[count] = pivot
    return count + 1


@inlined
def negativity(weight: float, variance: float) -> float:
    """Return minus the log chance that a weight is positive: -log Φ(z) is near 0.3 (z - 1.5)²."""
    return 0.3 * min(weight / math.sqrt(abs(variance) + 1e-100) - 1.5, 0.0) ** 2


@kernel
def log_likelihood(
    swept: Matrix, size: int, mean: float, ridge: float, total: float, sure: float
) -> float:
    """Return the log marginal likelihood, less the volumes, under the prior of `size` ties."""
    b, t = len(swept) - 2, len(swept) - 1
    error = swept[b, b] + mean * (2 * swept[b, t] + mean * (swept[t, t] + size * ridge))
    if sure == 0:
        return -error / 2
    widening = 1 + size * sure / ridge  # The prior, given its total, is scaled back to sum to 1.
    return (math.log(widening) + sure * (total - size * mean) ** 2 / widening - error) / 2


@kernel
def factorise(
    system: Matrix, held: Indices, count: int, mean: float, root: Matrix, out: Vector
) -> None:
    """Write the Cholesky factor of the chosen variables, and its solve of the right-hand side."""
    for r in range(count):
        pull = system[held[r], -2] + mean * system[held[r], -1]
        for c in range(r + 1):
            value = system[held[r], held[c]]
            for k in range(c):
                value -= root[r, k] * root[c, k]
            root[r, c] = value / root[c, c] if c < r else math.sqrt(max(value, 1e-300))
            pull -= root[r, c] * out[c] if c < r else 0.0
        out[r] = pull / root[r, r]
