"""Posterior means over a listener's sets, each weighted by the time that the chain stays in it.

A chain keeps coming back to the same few sets. So what each adds to the means is worked out once,
and kept in a small hash table, beside the time spent there.
"""

from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.inference.search.algebra import ListenerPrior, Regression, penalised_error
from netsway.inference.search.neighbours import Neighbours
from netsway.inference.search.weight_prior import MOMENTS, write_moments
from netsway.runtime.jit import inlined, subroutine

# A set's summary is one vector. After these four come the weights' moments; the terms, measured
# from their prior means against cancellation; their products; and five rows over the candidates:
# present, absent, the weight and its square if present, and the weight.
ERROR, USED, SCORE, TIME = range(4)
_TERMS = 4 + MOMENTS
_CELLS = 4096  # Sets times candidates. The table then stays in the processor's cache.


class Visits(NamedTuple):
    """The sets last seen, one to a slot, and the sum over those that have lost their slot."""

    key: Indices  # 0 marks an empty slot.
    time: Vector
    summary: Matrix
    rate: Matrix  # Of each move from the set.
    leaving: Matrix  # [slot, the total rate or the mean stay]
    sums: Vector


@inlined
def empty_visits(ties: int, terms: int, moves: int) -> Visits:
    slots = max(min(2 * moves, _CELLS // (ties + 1)), 4)
    length = _TERMS + terms * (terms + 1) + 5 * ties
    return Visits(
        np.zeros(slots, np.int64),
        np.zeros(slots),
        np.empty((slots, length)),
        np.empty((slots, ties)),
        np.empty((slots, 2)),
        np.zeros(length),
    )


@subroutine
def forget_time(visits: Visits) -> None:
    for slot in range(len(visits.time)):
        visits.time[slot] = 0.0
    for k in range(len(visits.sums)):
        visits.sums[k] = 0.0


@subroutine
def vacate(visits: Visits, slot: int) -> None:
    """Add a slot's set to the sums."""
    time = visits.time[slot]
    if time:
        for k in range(len(visits.sums)):
            visits.sums[k] += time * visits.summary[slot, k]
        visits.time[slot] = 0.0


@subroutine
def summarise_set(
    summary: Vector, fit: Regression, prior: ListenerPrior, near: Neighbours, score: float
) -> None:
    """Write the present set's coefficients and fit. Its members' weights go into `near.weight`."""
    swept, b, t, ties = fit.swept, len(fit.swept) - 2, len(fit.swept) - 1, len(prior.odds)
    terms, shift, means = b - ties, fit.row, summary[len(summary) - ties :]
    size = fit.length[0] - 2 - terms
    mean = prior.typical[size]
    error, used, summed, squares = penalised_error(swept, size, mean, prior.ridge), 0.0, 0.0, 0.0
    for c in range(ties):
        means[c] = 0.0
    for slot in range(2, fit.length[0]):
        r = fit.held[slot]
        value = swept[b, r] + mean * swept[t, r]
        if r < ties:
            near.weight[r], means[r], shift[r], precision = value, value, value - mean, prior.ridge
            summed, squares = summed + value, squares + value * value - fit.diagonal[r]
        else:
            term = r - ties
            shift[r], precision = value - prior.term_mean[term], 1 / prior.term_variance[term]
            summary[_TERMS + term] = shift[r]
            for other in range(term, terms):  # The later terms came earlier in this loop.
                product = shift[r] * shift[ties + other] - swept[r, ties + other]
                summary[_TERMS + terms * (1 + term) + other] = product
                summary[_TERMS + terms * (1 + other) + term] = product
        error -= shift[r] ** 2 * precision
        used += 1 + fit.diagonal[r] * precision
    summary[ERROR] = error - prior.total_precision * (summed - prior.total) ** 2
    summary[USED] = used - (size > 0 and prior.total_precision > 0)
    summary[SCORE], summary[TIME] = score, 1.0
    write_moments(summary[TIME + 1 :], size, summed, squares)


@subroutine
def summarise_candidates(summary: Vector, near: Neighbours, scale: float) -> None:
    """Write each candidate's chance given the others, which is less noisy than a count of visits.

    This is Rao-Blackwellisation (Gelfand and Smith 1990). A barred variant adds to neither side,
    so "absent" is the chance that no variant of the tie is in.
    """
    ties = len(near.odds)
    present = summary[len(summary) - 5 * ties :]
    absent, weights, squares = present[ties:], present[2 * ties :], present[3 * ties :]
    for c in range(ties):
        share = near.free[c] / (near.odds[c] + scale)
        chance, weight = share * near.odds[c], near.weight[c]
        present[c], absent[c], weights[c] = chance, share * scale, chance * weight
        squares[c] = chance * (weight * weight + near.variance[c])


@subroutine
def write_ties(sums: Vector, out: Array, first: int, ties: int) -> None:
    """Write the rows of `Found.ties`, from the column `first` on."""
    rows, elapsed = sums[len(sums) - 5 * ties :], sums[TIME]
    for c in range(ties):
        present = rows[c]
        weight = rows[2 * ties + c] / present if present > 0 else 0.0
        square = rows[3 * ties + c] / present if present > 0 else 0.0
        out[0, first + c], out[1, first + c] = present / elapsed, rows[ties + c] / elapsed
        out[2, first + c], out[3, first + c] = weight, max(square - weight**2, 0.0)
        out[4, first + c] = max(rows[4 * ties + c] / elapsed, 0.0)


@subroutine
def write_terms(sums: Vector, prior_mean: Vector, mean: Vector, covariance: Matrix) -> None:
    elapsed, terms = sums[TIME], len(mean)
    for term in range(terms):
        shift = sums[_TERMS + term] / elapsed
        mean[term] = prior_mean[term] + shift
        for other in range(term, terms):
            value = (
                sums[_TERMS + terms * (1 + term) + other] - shift * sums[_TERMS + other]
            ) / elapsed
            covariance[term, other] = covariance[other, term] = value
