"""The search over each listener's sets of sources, on a small Gram matrix.

Weights are integrated out against a Gaussian prior, so a set is scored by its marginal likelihood,
less a fine for weights that may be negative. A Gram matrix holds, in its lower triangle and in
units of the noise: the candidate sources, the terms that are always present (such as the anchor),
and the response.
"""

import math
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.inference.search.chain import walk_sets


class Beliefs(NamedTuple):
    """The priors of a block of listeners."""

    odds: Vector  # Of each candidate tie.
    pair: Indices  # Candidates with the same number are variants of one tie: at most one is true.
    typical: Vector  # The mean weight, by the number of sources.
    spread: Vector  # The standard deviation of each listener's weights.
    term_mean: Matrix
    term_variance: Matrix
    total: float  # What the weights of a listener who has sources sum to...
    total_precision: float  # ...and how surely: 0 when unknown.


class Found(NamedTuple):
    """The posteriors of a block of listeners."""

    ties: Matrix  # Rows: chance present, chance absent, mean and variance if present, mean.
    member: Array  # The best set, from which the next search starts.
    terms: Matrix  # [listener, term]
    term_covariance: Array
    fit: Matrix  # Rows: squared error, parameters used, log marginal likelihood.
    tie_draws: Array  # [draw, candidate]
    term_draws: Array  # [draw, listener, term]


def search(
    grams: Vector,
    starts: Indices,
    beliefs: Beliefs,
    member: Array,
    moves: Indices,
    draws: int,
    rng: np.random.Generator,
    roam: bool = False,
    sharp: float = 0.0,
) -> Found:
    """Weigh the candidates of each listener. `grams` holds their matrices one after another.

    With `roam`, a listener whose response is over `sharp` in size gets a chain on the square root
    of the likelihood, reweighted. That crosses between rival exact fits about five times as fast.
    """
    listeners, terms = beliefs.term_mean.shape
    found = Found(
        np.zeros((5, len(member))),
        member.copy(),
        np.zeros((listeners, terms)),
        np.zeros((listeners, terms, terms)),
        np.zeros((3, listeners)),
        np.zeros((draws, len(member)), np.float32),
        np.zeros((draws, listeners, terms), np.float32),
    )
    uniform = rng.random(int(moves.sum()))
    normal = rng.standard_normal(draws and 8191)
    walk_sets(grams, starts, moves, sharp if roam else math.inf, uniform, normal, *beliefs, *found)
    sound = all(np.abs(part).max(initial=0) < 1e6 for part in (found.ties, found.term_covariance))
    if not (sound and np.isfinite(found.fit).all()):
        _discard_ruined(found, starts, beliefs)
    return found


def _discard_ruined(found: Found, starts: Indices, beliefs: Beliefs) -> None:
    """Where rounding has ruined a listener's sums, take their data to show no ties."""
    listeners, terms = beliefs.term_mean.shape
    listener = np.repeat(np.arange(listeners), np.diff(starts))
    lost = np.bincount(listener, ~(np.abs(found.ties).max(axis=0) < 1e6), listeners) > 0
    lost |= ~(np.abs(found.term_covariance).max(axis=(1, 2), initial=0) < 1e6)
    lost |= ~np.isfinite(found.fit).all(axis=0)
    ties = lost[listener]
    found.ties[:, ties] = np.eye(5)[:, 1:2]
    found.member[ties] = found.tie_draws[:, ties] = 0
    found.terms[lost] = found.term_draws[:, lost] = beliefs.term_mean[lost]
    found.term_covariance[lost] = beliefs.term_variance[lost, None] * np.eye(terms)
    found.fit[:, lost] = np.array([[1e6], [0], [-1e6]])
