"""Posterior means over a listener's sets, each weighted by the time that the chain stays in it."""

from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.inference.search.algebra import ListenerPrior, Regression, penalised_error
from netsway.inference.search.neighbours import Neighbours
from netsway.runtime.jit import inlined, subroutine


class SetSums(NamedTuple):
    """SetSums over the sets visited, weighted by time."""

    ties: Matrix  # Rows: present, absent, the weight and its square if present, the weight.
    terms: Vector  # Measured from their prior means, against cancellation.
    products: Matrix  # Of those, in the upper triangle.
    fit: Vector  # Squared error, parameters used, log marginal likelihood, and time itself.


@inlined
def empty_sums(ties: int, terms: int) -> SetSums:
    return SetSums(np.zeros((5, ties)), np.zeros(terms), np.zeros((terms, terms)), np.zeros(4))


@subroutine
def clear(sums: SetSums) -> None:
    sums.ties[:], sums.terms[:], sums.products[:], sums.fit[:] = 0.0, 0.0, 0.0, 0.0


@subroutine
def add_set(
    sums: SetSums,
    fit: Regression,
    prior: ListenerPrior,
    near: Neighbours,
    stay: float,
    score: float,
) -> None:
    """Add the present set's coefficients and fit. Its members' weights go into `near.weight`."""
    swept, b, t, ties = fit.swept, len(fit.swept) - 2, len(fit.swept) - 1, len(prior.odds)
    size, shift = fit.length[0] - 2 - len(sums.terms), fit.row
    mean = prior.typical[size]
    error, used, summed = penalised_error(swept, size, mean, prior.ridge), 0.0, 0.0
    for slot in range(2, fit.length[0]):
        r = fit.held[slot]
        value = swept[b, r] + mean * swept[t, r]
        if r < ties:
            near.weight[r], shift[r], precision = value, value - mean, prior.ridge
            sums.ties[4, r] += stay * value
            summed += value
        else:
            term = r - ties
            shift[r], precision = value - prior.term_mean[term], 1 / prior.term_variance[term]
            sums.terms[term] += stay * shift[r]
            for other in range(r, b):  # The later terms came earlier in this loop.
                product = shift[r] * shift[other] - swept[r, other]
                sums.products[term, other - ties] += stay * product
        error -= shift[r] ** 2 * precision
        used += 1 + fit.diagonal[r] * precision
    sums.fit[0] += stay * (error - prior.total_precision * (summed - prior.total) ** 2)
    sums.fit[1] += stay * (used - (size > 0 and prior.total_precision > 0))
    sums.fit[2] += stay * score
    sums.fit[3] += stay


@subroutine
def add_candidates(sums: SetSums, near: Neighbours, stay: float, scale: float) -> None:
    """Add each candidate's chance given the others, which is less noisy than a count of visits.

    This is Rao-Blackwellisation (Gelfand and Smith 1990). A barred variant adds to neither side,
    so `absent` is the chance that no variant of the tie is in.
    """
    for c in range(len(near.odds)):
        share = near.free[c] * stay / (near.odds[c] + scale)
        present, weight = share * near.odds[c], near.weight[c]
        sums.ties[0, c] += present
        sums.ties[1, c] += share * scale
        sums.ties[2, c] += present * weight
        sums.ties[3, c] += present * (weight * weight + near.variance[c])


@subroutine
def write_ties(sums: SetSums, out: Array) -> None:
    """Write the rows of `Found.ties`."""
    elapsed = sums.fit[3]
    for c in range(out.shape[1]):
        present = sums.ties[0, c]
        weight = sums.ties[2, c] / present if present > 0 else 0.0
        out[0, c], out[1, c], out[2, c] = present / elapsed, sums.ties[1, c] / elapsed, weight
        out[3, c] = max(sums.ties[3, c] / present - weight**2, 0.0) if present > 0 else 0.0
        out[4, c] = max(sums.ties[4, c] / elapsed, 0.0)


@subroutine
def write_terms(sums: SetSums, prior_mean: Vector, mean: Vector, covariance: Matrix) -> None:
    elapsed = sums.fit[3]
    for term in range(len(mean)):
        shift = sums.terms[term] / elapsed
        mean[term] = prior_mean[term] + shift
        for other in range(term, len(mean)):
            value = (sums.products[term, other] - shift * sums.terms[other]) / elapsed
            covariance[term, other] = covariance[other, term] = value
