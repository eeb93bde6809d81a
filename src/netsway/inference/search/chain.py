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
    factorise,
    is_accurate,
    sweep,
)
from netsway.inference.search.averages import SetSums, add_candidates, add_set, clear, empty_sums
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

NORMALS = 8191  # The draws read a table of this many normal deviates, from random places.
_BURN_IN = 6.0  # A set this many nats better than any before shows the chain had not settled.
_LARGEST_WEIGHTING = 400.0  # In nats, against overflow.


class Chain(NamedTuple):
    """A listener's chain: where it stands, what it has summed, and the way it came."""

    fit: Regression
    near: Neighbours
    sums: SetSums
    best: Array  # The likeliest set so far.
    flips: Indices  # The candidate that each move took in or out, or -1.
    stays: Vector  # The time spent before each move.


@inlined
def new_chain(gram: Vector, prior: ListenerPrior, moves: int, jitter: float) -> Chain:
    ties = len(prior.odds)
    return Chain(
        empty_regression(gram, prior, jitter),
        empty_neighbours(ties),
        empty_sums(ties, len(prior.term_mean)),
        np.zeros(ties, np.bool_),
        np.zeros(moves, np.int64),
        np.zeros(moves),
    )


@subroutine
def _flip(fit: Regression, prior: ListenerPrior, near: Neighbours, tie: int) -> tuple[float, float]:
    """Take a tie in or out, and return the changes in the log Occam factor and the log prior."""
    leaving = fit.inside[tie]
    log_occam = (
        -math.log(abs(fit.diagonal[tie]) * (prior.ridge if leaving else 1 / prior.ridge)) / 2
    )
    free_variants(prior, near, tie, leaving)
    sweep(fit, tie)
    return log_occam, math.log(prior.odds[tie]) * (-1 if leaving else 1)


@subroutine
def _start(chain: Chain, prior: ListenerPrior, member: Array) -> tuple[float, float]:
    """Take in the terms and one variant of each member. Return what `_flip` does, in sum."""
    fit, ties, log_occam, log_prior = chain.fit, len(member), 0.0, 0.0
    for term in range(len(prior.term_mean) - 1, -1, -1):
        log_occam -= math.log(fit.diagonal[ties + term] * prior.term_variance[term]) / 2
        sweep(fit, ties + term)
    for tie in range(ties - 1, -1, -1):
        if member[tie] and chain.near.free[tie] and prior.odds[tie] > 0:
            occam, odds = _flip(fit, prior, chain.near, tie)
            log_occam, log_prior = log_occam + occam, log_prior + odds
    return log_occam, log_prior


@subroutine
def walk(chain: Chain, prior: ListenerPrior, member: Array, uniform: Vector, tempered: bool) -> int:
    """Make a move for each of `uniform`, from the set `member`. Return the end of the burn-in."""
    fit, near, sums = chain.fit, chain.near, chain.sums
    log_occam, log_prior = _start(chain, prior, member)
    record, reference, settled = -np.inf, 0.0, 0
    for move in range(len(uniform)):
        size = fit.length[0] - 2 - len(prior.term_mean)
        score = score_moves(fit, prior, near, size) + log_occam
        score -= penalise_signs(fit, near, size, prior.typical[size])
        scale, death, total_rate = set_rates(fit, prior, near, tempered)
        if score + log_prior > record + _BURN_IN:
            clear(sums)
            reference, settled = score, move
        if score + log_prior > record:
            record = score + log_prior
            for c in range(len(member)):
                chain.best[c] = fit.inside[c]
        stay = death / total_rate if total_rate else 1.0
        if tempered:
            stay *= math.exp(min(score - reference, _LARGEST_WEIGHTING) / 2)
        add_set(sums, fit, prior, near, stay, score)
        add_candidates(sums, near, stay, scale)
        pivot = pick_move(near.rate, uniform[move] * total_rate)
        chain.flips[move], chain.stays[move] = pivot, stay
        if pivot >= 0:
            occam, odds = _flip(fit, prior, near, pivot)
            log_occam, log_prior = log_occam + occam, log_prior + odds
    return settled


@subroutine
def is_sound(chain: Chain) -> bool:
    """Whether the chain's arithmetic held."""
    total = chain.sums.fit.sum() + chain.sums.ties.sum() + chain.sums.products.sum()
    return math.isfinite(total) and chain.sums.fit[3] > 0 and is_accurate(chain.fit)


class ListenerDraws(NamedTuple):
    """Where one listener's draws go, and their randomness."""

    ties: Array  # [draw, candidate]
    terms: Array  # [draw, term]
    uniform: Vector
    normal: Vector
    rotation: int  # Differs between listeners, so that their chains' ends are not paired.


@subroutine
def retrace(chain: Chain, prior: ListenerPrior, settled: int, out: ListenerDraws) -> None:
    """Walk back, and draw at evenly spaced points of time: systematic sampling (Kitagawa 1996)."""
    fit, draws, solved = chain.fit, len(out.ties), chain.fit.diagonal
    spacing = chain.sums.fit[3] / draws
    drawn, due = 0, out.uniform[0] * spacing
    for move in range(len(chain.flips) - 1, settled - 1, -1):
        if drawn == draws:
            break
        tie = chain.flips[move]
        if tie >= 0:
            fit.inside[tie] = not fit.inside[tie]
        due -= chain.stays[move]
        if due < 0 or move == settled:
            count = factorise(fit, prior, solved)
            while drawn < draws and (due < 0 or move == settled):
                _draw(fit, count, solved, drawn, out)
                drawn, due = drawn + 1, due + spacing


@subroutine
def _draw(fit: Regression, count: int, solved: Vector, number: int, out: ListenerDraws) -> None:
    """Draw the coefficients of a factorised set, by back-substitution."""
    root, drawn, ties = fit.swept, fit.row, out.ties.shape[1]
    at = int(out.uniform[number % len(out.uniform)] * NORMALS) + number * 67
    # A prime stride makes any leading part of the draws a fair sample.
    stride = 37 if len(out.ties) % 37 else 1
    slot = (number * stride + out.rotation) % len(out.ties)
    for r in range(count - 1, -1, -1):
        value = solved[r] + out.normal[(at + r) % NORMALS]
        for c in range(r + 1, count):
            value -= root[c, r] * drawn[c]
        drawn[r] = value / root[r, r]
        if fit.held[r] < ties:
            out.ties[slot, fit.held[r]] = max(drawn[r], 0.0)
        else:
            out.terms[slot, fit.held[r] - ties] = drawn[r]
