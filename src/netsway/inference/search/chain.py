"""A birth-and-death chain over a listener's sets of sources (Stephens 2000).

A member leaves at rate 1, and an outsider joins at the rate of its odds. Every step moves, and
counts for as long as the chain would have stayed. Dropping a sure source and taking a rival in its
place is therefore cheap, which is what separates agents who look alike.

A tempered chain runs on the square root of the likelihood, and its stays are weighted by the other
root: importance tempering (Gramacy, Samworth and King 2010).
"""

import math
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Vector
from netsway.inference.search.algebra import (
    ListenerPrior,
    Regression,
    empty_regression,
    is_accurate,
    sweep,
)
from netsway.inference.search.averages import (
    SCORE,
    TIME,
    Visits,
    empty_visits,
    forget_time,
    summarise_candidates,
    summarise_set,
    vacate,
)
from netsway.inference.search.neighbours import (
    Neighbours,
    empty_neighbours,
    free_variants,
    penalise_signs,
    pick_move,
    score_moves,
    set_rates,
)
from netsway.runtime.jit import inlined, subroutine

_BURN_IN = 6.0  # A set this many nats better than any before shows the chain had not settled.
_LARGEST_WEIGHTING = 400.0  # In nats, against overflow.


class Chain(NamedTuple):
    """A listener's chain: where it stands, what it has summed, and the way it came."""

    fit: Regression  # Of the last set that was new. Sets seen before need no arithmetic.
    near: Neighbours
    visits: Visits
    present: Array  # The set that it is in.
    unswept: Indices  # The variables in which that differs from `fit`.
    best: Array  # The likeliest set so far.
    flips: Indices  # The candidate that each move took in or out, or -1.
    stays: Vector  # The time spent before each move.


@inlined
def new_chain(gram: Vector, prior: ListenerPrior, moves: int, jitter: float) -> Chain:
    ties, terms = len(prior.odds), len(prior.term_mean)
    return Chain(
        empty_regression(gram, prior, jitter),
        empty_neighbours(ties),
        empty_visits(ties, terms, moves),
        np.zeros(ties, np.bool_),
        np.zeros(ties + terms, np.int64),
        np.zeros(ties, np.bool_),
        np.zeros(moves, np.int64),
        np.zeros(moves),
    )


@subroutine
def code_of(tie: int) -> int:
    """Return 62 scrambled bits. A set's key is the exclusive or of its members' (Zobrist 1970)."""
    bits = np.uint64(tie + 2) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9)
    return int(np.int64(bits >> np.uint64(2)))


@inlined
def uniforms(stream: int, count: int) -> Vector:
    """Return the first deviates of a stream. Seeding NumPy's generator costs more than a chain."""
    first, values = code_of(stream), np.empty(count)
    for k in range(count):
        values[k] = (code_of(first + k) >> 9) / 2**53
    return values


@subroutine
def _start(chain: Chain, prior: ListenerPrior, member: Array) -> tuple[int, int]:
    """Stand on one variant of each member. Return that set's key, and the number left to sweep."""
    key, taken, behind = code_of(-1), -1, 0
    for c in range(len(chain.unswept) - 1, -1, -1):
        if c < len(member):
            if not member[c] or prior.pair[c] == taken or prior.odds[c] <= 0:
                continue
            chain.present[c], key, taken = True, key ^ code_of(c), prior.pair[c]
        chain.unswept[behind], behind = c, behind + 1
    return key, behind


@subroutine
def _flip(chain: Chain, tie: int, behind: int) -> int:
    """Take a tie in or out, and return the number left to sweep."""
    chain.present[tie] = not chain.present[tie]
    for k in range(behind):
        if chain.unswept[k] == tie:
            chain.unswept[k] = chain.unswept[behind - 1]
            return behind - 1
    chain.unswept[behind] = tie
    return behind + 1


@subroutine
def _catch_up(chain: Chain, prior: ListenerPrior, behind: int) -> tuple[float, float]:
    """Sweep to the present set. Return the changes in the log Occam factor and the log prior."""
    fit, ties, log_occam, log_prior = chain.fit, len(chain.present), 0.0, 0.0
    for turn in range(2):
        leaving = turn == 0  # First, since two variants of a tie may not be inside together.
        for k in range(behind):
            c = chain.unswept[k]
            if (c < ties and not chain.present[c]) != leaving:
                continue
            variance = 1 / prior.ridge if c < ties else prior.term_variance[c - ties]
            log_occam -= (
                math.log(abs(fit.diagonal[c]) * (1 / variance if leaving else variance)) / 2
            )
            if c < ties:
                log_prior += math.log(prior.odds[c]) * (-1 if leaving else 1)
                free_variants(prior, chain.near, c, leaving)
            sweep(fit, c)
    return log_occam, log_prior


@subroutine
def _weigh(
    chain: Chain, prior: ListenerPrior, slot: int, log_occam: float, tempered: bool
) -> float:
    """Fill in a slot for the set that is swept, and return its score."""
    fit, near, visits = chain.fit, chain.near, chain.visits
    size = fit.length[0] - 2 - len(prior.term_mean)
    score = score_moves(fit, prior, near, size) + log_occam
    score -= penalise_signs(fit, near, size, prior.typical[size])
    scale, death, total = set_rates(fit, prior, near, tempered, visits.rate[slot])
    visits.leaving[slot, 0], visits.leaving[slot, 1] = total, death / total if total else 1.0
    summarise_set(visits.summary[slot], fit, prior, near, score)
    summarise_candidates(visits.summary[slot], near, scale)
    return score


@subroutine
def walk(chain: Chain, prior: ListenerPrior, member: Array, uniform: Vector, tempered: bool) -> int:
    """Make a move for each of `uniform`, from the set `member`. Return the end of the burn-in."""
    key, behind = _start(chain, prior, member)
    visits, log_occam, log_prior = chain.visits, 0.0, 0.0
    record, reference, settled = -np.inf, 0.0, 0
    for move in range(len(uniform)):
        slot = (key >> 30) * len(visits.key) >> 32
        if visits.key[slot] != key:
            vacate(visits, slot)
            occam, odds = _catch_up(chain, prior, behind)
            visits.key[slot], behind = key, 0
            log_occam, log_prior = log_occam + occam, log_prior + odds
            score = _weigh(chain, prior, slot, log_occam, tempered)
            if score + log_prior > record + _BURN_IN:
                forget_time(visits)
                reference, settled = score, move
            if score + log_prior > record:
                record = score + log_prior
                for c in range(len(member)):
                    chain.best[c] = chain.present[c]
        stay = visits.leaving[slot, 1]
        if tempered:
            stay *= math.exp(min(visits.summary[slot, SCORE] - reference, _LARGEST_WEIGHTING) / 2)
        visits.time[slot] += stay
        pivot = pick_move(visits.rate[slot], uniform[move] * visits.leaving[slot, 0])
        chain.flips[move], chain.stays[move] = pivot, stay
        if pivot >= 0:
            key, behind = key ^ code_of(pivot), _flip(chain, pivot, behind)
    for slot in range(len(visits.key)):
        vacate(visits, slot)
    return settled


@subroutine
def is_sound(chain: Chain) -> bool:
    """Whether the chain's arithmetic held."""
    sums, total = chain.visits.sums, 0.0
    for k in range(len(sums)):
        total += sums[k]
    return math.isfinite(total) and sums[TIME] > 0 and is_accurate(chain.fit)
