"""Do listeners move after their sources more than they move with them? Each test gives a p-value.

What two people share moves both at once: for a common part c, c(t) c(t + 1) is at most the mean of
c(t)² and c(t + 1)². So news of any kind, in a group of any size, makes the products of surprises a
step apart no larger than those within a step. A tie does the opposite.
"""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy.special import stdtr

from netsway.analysis.verdict.prior import expected_size
from netsway.analysis.verdict.surprises import Surprises
from netsway.arrays import Array, Indices, Matrix, Vector

_BLOCKS = 12  # How often the ties are learnt anew. More would add under 5% to the evidence.
_WILDEST = 2.0  # Standard deviations that a surprise counts for at most (Huber).
_TOGETHER = 0.8  # A pair answers in turn if it shares fewer steps than this share of those apart.
_FLOOR = 0.5  # No variance counts as under this share of that between independent people.


class Leads:
    """The surprises at both ends of every stretch of `lag` steps."""

    def __init__(self, seen: Surprises, lag: int = 1) -> None:
        now, answered = _clipped(seen.surprise), (seen.weight > 0).astype(float)
        whole = seen.age >= lag
        self.later, self.before = now[whole], seen.lagged(now, lag)[whole]
        self._answered = answered[whole], seen.lagged(answered, lag)[whole]
        self._complete = answered[seen.age > 0].all()
        # Rare events leave most steps quiet, which says nothing of how large a chance product is.
        self._product_variance = float((now**2).mean() ** 2)

    def comparable(self, allowed: Array) -> Array:
        """Leave out the pairs who answer in turn, since news reaches them in turn."""
        if self._complete:
            return allowed
        later, before = self._answered
        apart, together = later.T @ before, later.T @ later
        return allowed & (together >= _TOGETHER * apart - np.sqrt(apart))

    def products(self, weights: Matrix, steps: slice = slice(None)) -> Array:
        """Return [2, step, source]: weighted products a step apart, and within the same steps."""
        later, before = self.later[steps], self.before[steps]
        hearing = later @ weights
        within = (hearing * later + before @ weights * before) / 2
        return np.array([hearing * before, within])

    def variance(self, weights: Array, steps: slice = slice(None)) -> float:
        """Return the variance of the summed products, if people were independent."""
        return float((weights**2).sum() * self._product_variance * len(self.later[steps]))

    def blocks(self) -> Iterator[tuple[slice, slice]]:
        """Yield each block of steps but the first, after the block before it."""
        cuts = np.unique(np.linspace(0, len(self.later), _BLOCKS + 1).astype(int)).tolist()
        return pairwise(slice(*ends) for ends in pairwise(cuts))


def after_sources(seen: Surprises, allowed: Array, longest_delay: int) -> float:
    """Learn ties on earlier steps, and score them on later ones (prequential test, Dawid 1984)."""
    scores, floor = np.zeros((2, len(seen.age))), 0.0
    for delay in range(longest_delay + 1):
        leads, rows = Leads(seen, delay + 1), np.flatnonzero(seen.age > delay)
        pairs = leads.comparable(allowed)
        apart, within, noise = np.zeros((3, *allowed.shape))
        for past, block in leads.blocks():
            later, before = leads.later[past], leads.before[past]
            apart += later.T @ before
            within += later.T @ later
            noise += (later**2).T @ before**2
            z = _lead(*(np.array([apart, within]) / np.sqrt(noise + 1e-200)))
            weights = expected_size(z, past.stop, pairs) / (1 + delay)  # Short delays are likelier.
            scores[:, rows[block]] += leads.products(weights, block).sum(axis=2)
            floor += leads.variance(weights, block)
    # Slow steps are pooled, or the lulls between scores would pass for their variance.
    clock = np.minimum(seen.pace, 1).cumsum().astype(int)
    ticks = np.flatnonzero(np.diff(clock, prepend=-1))
    return _lead_chance(np.add.reduceat(scores, ticks, axis=1), floor)


def after_one_speaker(leads: Leads, allowed: Array) -> float:
    """The same, for a pull that is too faint to show in one listener: each source's are pooled."""
    pairs = leads.comparable(allowed)
    by_source, anybody = leads.products(pairs.astype(float)), np.ones((1, len(pairs)), bool)
    scores, floor = np.zeros(by_source.shape[:2]), 0.0
    for past, block in leads.blocks():
        apart, within = by_source[:, : past.stop]
        noise = np.sqrt((apart**2).sum(axis=0) + 1e-200)
        z = _lead(apart.sum(axis=0) / noise, within.sum(axis=0) / noise)
        size = expected_size(z[None], past.stop * len(pairs), anybody)[0]
        scores[:, block] = by_source[:, block] @ size
        floor += leads.variance(size * np.sqrt(pairs.sum(axis=0)), block)
    return _lead_chance(scores, floor)


def after_all(leads: Leads, weights: Matrix) -> float:
    """Score weights that owe nothing to these data, such as equal ones for a crowd."""
    weights = weights * leads.comparable(weights != 0)
    return _lead_chance(leads.products(weights).sum(axis=2), leads.variance(weights))


def after_the_roster(leads: Leads, allowed: Array) -> float:
    """Score a short list of candidates. Each pair counts once, so that a few waves can suffice.

    Each step's mean goes first: it would move all the pairs at once.
    """
    listener, source = np.nonzero(leads.comparable(allowed))
    later, before = _centred(leads.later), _centred(leads.before)
    apart, within = later.T @ before, (later.T @ later + before.T @ before) / 2
    ends = np.minimum(listener, source) * len(allowed) + np.maximum(listener, source)
    pair: Indices = np.unique(ends, return_inverse=True)[1]
    weight = 1 / allowed.sum(axis=1)[listener]
    scores = [np.bincount(pair, weight * sums[listener, source]) for sums in (apart, within)]
    return _lead_chance(np.array(scores), leads.variance(weight))


def _clipped(surprises: Matrix) -> Matrix:
    """Tame wild surprises, unless they are all to one side: the rest would then not average 0."""
    tame = np.clip(surprises, -_WILDEST, _WILDEST)
    shift = np.abs((surprises - tame).mean(axis=0))
    return np.where(shift < 0.1 * tame.std(axis=0), tame, surprises)


def _centred(values: Matrix) -> Matrix:
    known = values != 0
    return (values - (values.sum(axis=1) / np.maximum(known.sum(axis=1), 1))[:, None]) * known


def _lead(apart: Array, within: Array) -> Array:
    """Return the z-score a step apart, less as much of that within a step as is beyond chance."""
    shared = np.maximum(np.abs(within) - 1, 0)
    return apart - np.clip(apart, -shared, shared)


def _lead_chance(scores: Matrix, variance: float) -> float:
    """The products a step apart must exceed the size of those within a step, whatever its sign."""
    apart, within = scores
    return max(_chance(apart + sign * within, _FLOOR * variance) for sign in (-1, 1))


def _chance(scores: Vector, floor: float) -> float:
    """Return the p-value of a positive mean, by Student's t."""
    if len(scores := scores[scores != 0]) < 3:
        return 1.0
    variance = max(variance_of_sum(scores), floor) + 1e-200
    return float(stdtr(len(scores) - 1, -scores.sum() / math.sqrt(variance)))


def variance_of_sum(scores: Vector) -> float:
    """Estimate it from batches of successive scores, which may run on. The worst length counts."""
    variances, scores = [], scores - scores.mean()
    for length in (1, 4, 16):
        if length == 1 or len(scores) >= 12 * length:
            batches = np.add.reduceat(scores, np.arange(0, len(scores), length))
            variances.append(batches @ batches * len(batches) / (len(batches) - 1))
    return float(max(variances))
