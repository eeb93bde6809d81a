"""The sets that differ from a listener's present one by a single tie, all scored at once."""

import math
from typing import NamedTuple

import numpy as np

from netsway.arrays import Vector
from netsway.inference.kernels import quick_exp
from netsway.inference.search.algebra import ListenerPrior, Regression, log_likelihood, sign_penalty
from netsway.runtime.jit import inlined, subroutine

_LARGEST_SCALING = 300.0  # In nats. Products of two such numbers stay within a float's range.


class Neighbours(NamedTuple):
    """For each candidate, what would follow if it alone came or went."""

    free: Vector  # 0 while another variant of its tie is inside, and otherwise 1.
    prior_mean: Vector  # Of the weights, after the move.
    inverse: Vector  # Of its pivot.
    weight: Vector  # For an outsider, its weight once inside. For a member, the sweep's multiplier.
    variance: Vector  # Of its weight, when inside.
    penalty: Vector  # The sum of the sign penalties after the move.
    log_ratio: Vector  # The log likelihood with it, less that without.
    odds: Vector  # That it is inside, given the others, scaled against overflow.


@inlined
def empty_neighbours(ties: int) -> Neighbours:
    rows = np.zeros((8, ties))
    for c in range(ties):
        rows[0, c] = 1
    return Neighbours(rows[0], rows[1], rows[2], rows[3], rows[4], rows[5], rows[6], rows[7])


@subroutine
def score_moves(fit: Regression, prior: ListenerPrior, near: Neighbours, size: int) -> float:
    """Score each move as if weights could take either sign, and return the present set's score."""
    swept, b, t, smaller = fit.swept, len(fit.swept) - 2, len(fit.swept) - 1, max(size - 1, 0)
    more, fewer = prior.typical[size + 1], prior.typical[smaller]
    here = log_likelihood(swept, prior, size)
    grown = log_likelihood(swept, prior, size + 1) - here
    shrunk = here - log_likelihood(swept, prior, smaller)
    for c in range(len(prior.odds)):
        outside, inverse = not fit.inside[c], 1 / fit.diagonal[c]
        mean = more if outside else fewer
        pull = swept[b, c] + mean * swept[t, c]
        weight, variance = pull * inverse, inverse if outside else -fit.diagonal[c]
        near.prior_mean[c], near.inverse[c] = mean, inverse
        near.weight[c], near.variance[c] = weight, variance
        near.log_ratio[c] = abs(pull * weight) / 2 + (grown if outside else shrunk)
        near.penalty[c] = sign_penalty(weight, variance) if outside else 0.0
    return here


@subroutine
def penalise_signs(fit: Regression, near: Neighbours, size: int, mean: float) -> float:
    """Charge each move for the weights that it would leave doubtful. Return the present charge."""
    swept, b, t, present = fit.swept, len(fit.swept) - 2, len(fit.swept) - 1, 0.0
    for slot in range(fit.length[0] - size, fit.length[0]):
        r = fit.held[slot]
        base, slope, variance, others = swept[b, r], swept[t, r], near.variance[r], near.penalty[r]
        for c in range(len(near.penalty)):
            moved = base + near.prior_mean[c] * slope - swept[r, c] * near.weight[c]
            # Without the 1e-9, a variance that a departure cancels could round to 0.
            moved_variance = variance * (1 + 1e-9) + swept[r, c] ** 2 * near.inverse[c]
            near.penalty[c] += sign_penalty(moved, moved_variance)
        near.penalty[r] = others
        present += sign_penalty(base + mean * slope, variance)
    for c in range(len(near.penalty)):
        change = near.penalty[c] - present
        near.log_ratio[c] += change if fit.inside[c] else -change
    return present


@subroutine
def set_rates(
    fit: Regression, prior: ListenerPrior, near: Neighbours, tempered: bool, rates: Vector
) -> tuple[float, float, float]:
    """Fill in odds and rates, scaled alike. Return the scale, a death's rate, and the total."""
    peak = total = 0.0
    for c in range(len(prior.odds)):
        peak = max(peak, near.log_ratio[c] * near.free[c] if not fit.inside[c] else 0.0)
    scale = math.exp(-min(peak, _LARGEST_SCALING))
    death = math.sqrt(scale) if tempered else scale
    for c in range(len(prior.odds)):
        occam = math.sqrt(near.variance[c] * prior.ridge)
        odds = prior.odds[c] * occam * quick_exp(near.log_ratio[c] - peak)
        birth = math.sqrt(odds * prior.odds[c]) if tempered else odds
        rate = birth * near.free[c] if not fit.inside[c] else death
        near.odds[c], rates[c] = odds, rate
        total += rate
    return scale, death, total


@subroutine
def pick_move(rate: Vector, target: float) -> int:
    """Return the candidate at which the running sum of the rates passes `target`, or -1."""
    pivot = -1
    for c in range(len(rate)):
        if rate[c] > 0:
            pivot, target = c, target - rate[c]
            if target < 0:
                break
    return pivot


@subroutine
def free_variants(prior: ListenerPrior, near: Neighbours, tie: int, free: bool) -> None:
    """Bar or free the other variants of a tie, which lie on either side of it."""
    for step in (-1, 1):
        other = tie + step
        while 0 <= other < len(prior.pair) and prior.pair[other] == prior.pair[tie]:
            near.free[other] = free
            other += step
