"""Bayesian regression on a Gram matrix, updated as single variables come and go.

The variables are the candidate ties, then the terms. Two right-hand sides follow them: b, the pull
of the data and of the terms' priors, and t, that of a prior mean of 1 on every tie. So the ties'
prior mean can change with their number, at no cost.
"""

import math
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.runtime.jit import inlined, subroutine


class ListenerPrior(NamedTuple):
    """One listener's share of `Beliefs`."""

    odds: Vector
    pair: Indices
    typical: Vector
    ridge: float  # The precision of a weight.
    term_mean: Vector
    term_variance: Vector
    total: float
    total_precision: float
    leading: float


class Regression(NamedTuple):
    """The regression on the variables that are inside."""

    system: Matrix  # The data and the priors together, before any sweep.
    swept: Matrix  # Up to date in the rows that `held` lists.
    diagonal: Vector  # Up to date for all. Inside, it is minus a variance.
    inside: Array
    held: Indices  # b and t, the terms from the last to the first, then the ties inside.
    length: Indices  # Its one element is the length of `held`.
    indefinite: Array  # Its one element tells whether any pivot has had the wrong sign.
    row: Vector  # Scratch space.
    jitter: Vector  # What is added to the diagonal, which bounds the condition number.


@inlined
def empty_regression(gram: Vector, prior: ListenerPrior, jitter: float) -> Regression:
    """Return the regression with nothing inside, not even the terms."""
    side = len(prior.odds) + len(prior.term_mean) + 2
    fit = Regression(
        np.zeros((side, side)),
        np.zeros((side, side)),
        np.zeros(side),
        np.zeros(side, np.bool_),
        np.zeros(side, np.int64),
        np.zeros(1, np.int64),
        np.zeros(1, np.bool_),
        np.zeros(side),
        np.zeros(side),
    )
    _fill(fit, gram, prior, jitter)
    return fit


@subroutine
def _fill(fit: Regression, gram: Vector, prior: ListenerPrior, jitter: float) -> None:
    system, ties = fit.system, len(prior.odds)
    b, t = len(system) - 2, len(system) - 1
    for r in range(t):
        for c in range(r + 1):
            system[r, c] = system[c, r] = gram[r * t + c]
        system[r, r] *= 1 + jitter
    for r in range(ties):  # A known total is one more observation, of the weights' sum.
        for c in range(ties):
            system[r, c] += prior.total_precision
        system[r, r] += prior.ridge
        system[r, b] = system[b, r] = system[b, r] + prior.total_precision * prior.total
        system[r, t] = system[t, r] = prior.ridge
    system[b, b] += prior.total_precision * prior.total**2
    for term in range(b - ties):
        r, pull = ties + term, prior.term_mean[term] / prior.term_variance[term]
        system[r, r] += 1 / prior.term_variance[term]
        system[r, b] = system[b, r] = system[b, r] + pull
        system[b, b] += pull * prior.term_mean[term]
    fit.held[0], fit.held[1], fit.length[0] = b, t, 2
    for c in range(t + 1):
        fit.diagonal[c], fit.swept[b, c], fit.swept[t, c] = system[c, c], system[b, c], system[t, c]
        fit.jitter[c] = jitter * system[c, c]


@subroutine
def sweep(fit: Regression, pivot: int) -> None:
    """Move `pivot` into or out of the regression, by the sweep operator (Goodnight 1979)."""
    system, swept, diagonal, inside, held, length, indefinite, row, jitter = fit
    width, count, leaving = len(row), length[0], inside[pivot]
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
    flipped = False
    for c in range(width):
        value = diagonal[c] - row[c] * row[c] * inverse  # Rounding must not flip its sign.
        flipped |= (value < -jitter[c]) & (not inside[c]) & (c != pivot) & (c < width - 1)
        diagonal[c] = min(value, -1e-30) if inside[c] else max(value, jitter[c])
        swept[pivot, c] = row[c] * inverse
    diagonal[pivot] = swept[pivot, pivot] = -inverse
    inside[pivot] = not leaving
    if not leaving:
        held[count], count = pivot, count + 1
    length[0], indefinite[0] = count, indefinite[0] | flipped


@subroutine
def penalised_error(swept: Matrix, size: int, mean: float, ridge: float) -> float:
    """Return the squared errors of data and priors, if `size` ties have this prior mean."""
    b, t = len(swept) - 2, len(swept) - 1
    return swept[b, b] + mean * (2 * swept[b, t] + mean * (swept[t, t] + size * ridge))


@subroutine
def log_likelihood(swept: Matrix, prior: ListenerPrior, size: int) -> float:
    """Return the log marginal likelihood, less the Occam factor, under the prior of `size` ties."""
    mean, precision = prior.typical[size], prior.total_precision
    error = penalised_error(swept, size, mean, prior.ridge)
    if precision == 0:
        return -error / 2
    widening = 1 + size * precision / prior.ridge  # Given its total, the prior is normalised anew.
    return (prior.leading if size == 0 else 0.0) + (
        math.log(widening) + precision * (prior.total - size * mean) ** 2 / widening - error
    ) / 2


@subroutine
def sign_penalty(weight: float, variance: float) -> float:
    """Return minus the log chance that a weight is positive, -log Φ(z), in a form that vectorises.

    Below z = -2 it is steeper on purpose. Such a set is nearly the same set without that tie, and
    its other weights, fitted around a negative one, would gain more than the true tail charges.
    """
    z = weight / math.sqrt(abs(variance) + 1e-100)
    return 0.3 * min(z - 1.5, 0.0) ** 2 + 2 * min(z + 2, 0.0) ** 2


@subroutine
def is_accurate(fit: Regression) -> bool:
    """Whether all pivots were positive, and the swept error is that of the swept coefficients."""
    b = len(fit.system) - 2
    error = fit.system[b, b]
    for slot in range(2, fit.length[0]):
        r = fit.held[slot]
        slope = -2 * fit.system[r, b]
        for other in range(2, fit.length[0]):
            slope += fit.system[r, fit.held[other]] * fit.swept[b, fit.held[other]]
        error += slope * fit.swept[b, r]
    # One unit is half a nat. A large error is known only to a share of itself.
    return not fit.indefinite[0] and abs(error - fit.swept[b, b]) < 1 + error / 100


@subroutine
def factorise(fit: Regression, prior: ListenerPrior, ties: Array, solved: Vector) -> int:
    """Return the number of these ties and the terms, and list them in `held`. This ends the sweeps.

    `swept` gets their Cholesky factor, with its diagonal inverted, and `solved` its solve of the
    right-hand side.
    """
    system, root, held, count = fit.system, fit.swept, fit.held, 0
    for c in range(len(system) - 2):
        if c >= len(ties) or ties[c]:
            held[count], count = c, count + 1
    mean = prior.typical[count - len(prior.term_mean)]
    for r in range(count):
        pull = system[held[r], -2] + mean * system[held[r], -1]
        for c in range(r + 1):
            value = system[held[r], held[c]]
            for k in range(c):
                value -= root[r, k] * root[c, k]
            root[r, c] = value * root[c, c] if c < r else 1 / math.sqrt(max(value, 1e-300))
            pull -= root[r, c] * solved[c] if c < r else 0.0
        solved[r] = pull * root[r, r]
    return count
