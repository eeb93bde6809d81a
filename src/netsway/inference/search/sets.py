"""The search over each listener's sets of sources, on a small Gram matrix.

Weights are integrated out against a Gaussian prior, so a set is scored by its marginal likelihood,
less a penalty for weights that may be negative. A Gram matrix holds, in its lower triangle and in
units of the noise: the candidate sources, the terms that are always present (such as the anchor),
and the response.
"""

import math
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.errors import NetswayError
from netsway.inference.search import term_priors
from netsway.inference.search.algebra import ListenerPrior
from netsway.inference.search.averages import TIME, write_terms, write_ties
from netsway.inference.search.chain import is_sound, new_chain, uniforms, walk
from netsway.inference.search.draws import ListenerDraws, normals, retrace
from netsway.inference.search.weight_prior import MOMENTS
from netsway.runtime.ahead import compile_ahead, compile_later
from netsway.runtime.jit import inlined, kernel, subroutine

# The shares added to a Gram matrix's diagonal, in turn, until a chain's arithmetic holds. The first
# keeps thousands of sweeps accurate. The last covers long sums in single precision.
_JITTERS = (1e-11, 1e-9, 1e-7, 1e-5)
_UNSEEN = 1e-9  # A source with less than this share of the prior's precision has shown nothing.
_LARGEST_WEIGHT = 1e6  # Weights are shares or log odds, so only a diverging fit gets here.


class Beliefs(NamedTuple):
    """The priors of a block of listeners."""

    odds: Vector  # Of each candidate tie.
    pair: Indices  # Neighbours with the same number are variants of one tie: at most one is true.
    typical: Vector  # The mean weight, by the number of sources.
    spread: Vector  # The standard deviation of each listener's weights.
    term_mean: Matrix
    term_variance: Matrix
    total: float  # What the weights of a listener who has sources sum to...
    total_precision: float  # ...and how surely: 0 when unknown.
    leading: Vector  # With a known total, what the set of no sources gains in log prior.


class Found(NamedTuple):
    """The posteriors of a block of listeners. A variant is absent when its whole tie is."""

    ties: Matrix  # Rows: chance present, chance absent, mean and variance if present, mean.
    member: Array  # The best set, from which the next search starts.
    terms: Matrix  # [listener, term]
    term_covariance: Array
    fit: Matrix  # Rows: squared error, parameters used, log marginal likelihood, error at the mean.
    moments: Matrix  # Of the weights, [listener, moment]. See `write_moments`.
    tie_draws: Array  # [candidate, draw]
    term_draws: Array  # [listener, term, draw]


def search(
    grams: Vector,
    starts: Indices,
    beliefs: Beliefs,
    member: Array,
    moves: Indices,
    draws: int,
    streams: Indices,
    tempering: bool = False,
    temper_above: float = 0.0,
) -> Found:
    """Weigh the candidates of each listener. `grams` holds their matrices one after another.

    Each listener's randomness comes from their own number in `streams`.
    With `tempering`, a listener whose squared response is over `temper_above` gets a tempered
    chain, which crosses between rival exact fits about five times as fast. With a known total,
    all get one: the way from no source to several leads through single ones, which fit badly.
    Arithmetic that fails even with jitter raises an error of the kind "numerical".
    """
    listeners, terms = beliefs.term_mean.shape
    found = Found(
        np.zeros((5, len(member))),
        member.copy(),
        np.zeros((listeners, terms)),
        np.zeros((listeners, terms, terms)),
        np.zeros((4, listeners)),
        np.zeros((listeners, MOMENTS)),
        np.zeros((len(member), draws), np.float32),
        np.zeros((listeners, terms, draws), np.float32),
    )
    temper_above *= not beliefs.total_precision
    threshold = float(temper_above) if tempering else math.inf
    if not _search_block(grams, starts, beliefs, moves, threshold, streams, normals(), found):
        raise NetswayError(
            "The fit failed numerically, so it says nothing about the ties. Look for values far "
            "outside the scale, and for agents or drivers that copy each other.",
            kind="numerical",
        )
    return found


def compile_search_ahead(workers: int | None) -> None:
    """The search is a third of all that a first fit compiles, and is not needed at once."""
    compile_later(*term_priors.REHEARSAL)
    compile_ahead(_search_block, rehearse, workers)


def rehearse() -> None:
    """Search one listener, who has one term and no candidates."""
    none, one = np.empty(0), np.ones((1, 1))
    beliefs = Beliefs(none, none.astype(np.int64), np.ones(2), one[0], one, one, 0.0, 0.0, one[0])
    starts, moves = np.zeros(2, np.int64), np.ones(1, np.int64)
    search(np.eye(2).ravel(), starts, beliefs, none > 0, moves, 0, moves)


@kernel
def _search_block(
    grams: Vector,
    starts: Indices,
    beliefs: Beliefs,
    moves: Indices,
    temper_above: float,
    streams: Indices,
    normal: Vector,
    found: Found,
) -> bool:
    """Run each listener's chain, and fill in `found`. Return whether every chain was sound."""
    for i in range(len(starts) - 1):
        own = slice(starts[i], starts[i + 1])
        side = starts[i + 1] - starts[i] + beliefs.term_mean.shape[1] + 1
        gram, grams = grams[: side * side], grams[side * side :]
        uniform = uniforms(streams[i], moves[i])
        prior, member = _listener_prior(beliefs, i, own, gram, side), found.member[own]
        for jitter in _JITTERS:
            chain = new_chain(gram, prior, moves[i], jitter)
            settled = walk(chain, prior, member, uniform, gram[-1] > temper_above)
            if is_sound(chain):
                break
        else:
            return False
        sums = chain.visits.sums
        write_ties(sums, found.ties, starts[i], len(member))
        for c in range(len(member)):
            member[c] = chain.best[c]
            if found.ties[4, starts[i] + c] > _LARGEST_WEIGHT:
                return False
        write_terms(sums, prior.term_mean, found.terms[i], found.term_covariance[i])
        for measure in range(3):
            found.fit[measure, i] = sums[measure] / sums[TIME]
        for moment in range(MOMENTS):
            found.moments[i, moment] = sums[TIME + 1 + moment] / sums[TIME]
        found.fit[3, i] = _error(gram, found.ties[4][own], found.terms[i])
        if found.tie_draws.shape[1]:
            batch = np.empty((side, found.tie_draws.shape[1]))
            out = ListenerDraws(found.tie_draws[own], found.term_draws[i], uniform, normal, batch)
            retrace(chain, prior, settled, out)
    return True


@inlined
def _listener_prior(beliefs: Beliefs, i: int, own: slice, gram: Vector, side: int) -> ListenerPrior:
    given, ridge = beliefs.odds[own], 1 / beliefs.spread[i] ** 2
    odds = np.zeros(len(given))
    for c in range(len(odds)):  # One who never differs from the listener cannot be seen to matter.
        odds[c] = given[c] * (1.0 if gram[c * side + c] > _UNSEEN * ridge else _UNSEEN)
    return ListenerPrior(
        odds,
        beliefs.pair[own],
        beliefs.typical,
        ridge,
        beliefs.term_mean[i],
        beliefs.term_variance[i],
        float(beliefs.total),
        float(beliefs.total_precision),
        beliefs.leading[i],
    )


@subroutine
def _error(gram: Vector, weights: Vector, terms: Vector) -> float:
    """Return the squared error at these coefficients."""
    ties, last = len(weights), len(weights) + len(terms)
    error = gram[-1]
    for r in range(last):
        slope = -2 * gram[last * (last + 1) + r]
        for c in range(r + 1):
            value = weights[c] if c < ties else terms[c - ties]
            slope += (1 + (c < r)) * value * gram[r * (last + 1) + c]
        error += slope * (weights[r] if r < ties else terms[r - ties])
    return error
