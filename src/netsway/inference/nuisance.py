"""Checks on what a fit leaves over, and the terms that keep other causes from posing as ties."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from netsway.arrays import Array, Indices
from netsway.inference.rounds import Fit
from netsway.inference.terms import Term

SMALLEST_CROWD = 8  # In a smaller group the others' mean is just a sum of ties.
_WATCHED, _LONGEST = 96, 4000  # The checks look at this many listeners and steps, at most.


class Leftovers:
    """The residuals of a sample of listeners, in units of their noise."""

    def __init__(self, panel: Any, fit: Fit) -> None:
        self.panel, self.fit = panel, fit
        self.listeners = watched(panel)
        self.all_steps = fit.rule.residuals(panel, fit.rows(self.listeners))
        self.used = np.flatnonzero(self.all_steps.any(axis=0))[:_LONGEST]
        values = np.clip(self.all_steps[:, self.used], -4, 4)
        sizes = np.sqrt(np.einsum("it,it->i", values, values))
        self.values = values / np.maximum(sizes, 1e-9)[:, None]

    def factors(self) -> Array:
        """Return the loadings [factor, listener] of whatever moves many residuals at once."""
        listeners, steps = self.values.shape
        if listeners < SMALLEST_CROWD or steps < 30:
            return np.empty((0, listeners))
        # Independent residuals give eigenvalues up to the Marchenko-Pastur edge.
        bar = 1.15 * (1 + math.sqrt(listeners / steps)) ** 2 + 0.6
        correlation = self.values @ self.values.T
        squared = correlation @ correlation
        if np.abs(squared @ squared).sum(axis=1).max() < bar**4:  # No eigenvalue can reach the bar.
            return np.empty((0, listeners))
        strength, loadings = np.linalg.eigh(correlation)
        return loadings.T[strength > bar][::-1]

    def share_shocks(self) -> bool:
        """Whether listeners surprise the model at the same moments."""
        listeners, steps = self.values.shape
        if listeners < SMALLEST_CROWD or not steps:
            return False
        together = (self.values.sum(axis=0) ** 2).sum() / listeners  # Chi-square over its degrees.
        return bool(together > max(2, (1 + 1.9 / math.sqrt(steps)) ** 3) or len(self.factors()))

    def follow_the_mean(self) -> bool:
        """Whether the residuals rise and fall with the mean opinion."""
        listeners, steps = self.values.shape
        if listeners < SMALLEST_CROWD or steps < 8:
            return False
        mean = np.nan_to_num(self.panel.states(self.listeners)[:, self.used]).mean(axis=0)
        mean, push = mean - mean.mean(), self.values.sum(axis=0)
        return bool(mean @ push > 3 * math.sqrt((mean @ mean) * (push @ push) / steps))

    def have_memory(self) -> bool:
        """Whether a listener's last surprise foretells the next: noisy answers, or momentum."""
        values = np.clip(self.all_steps[:, :_LONGEST], -4, 4)
        products = values[:, 1:] * values[:, :-1]
        if np.count_nonzero(products) < 20 * len(values):
            return False
        total = abs(products.sum(dtype=float))
        return bool(total > max(5 * np.linalg.norm(products), 0.04 * (values * values).sum()))

    def kurtosis(self) -> float:
        values = self.all_steps[self.all_steps != 0]
        squares = values * values
        return float((squares @ squares) * len(values) / (squares.sum() ** 2 + 1e-30))


def watched(panel: Any) -> Indices:
    """Return listeners spread evenly over those whose opinion ever changes."""
    moving = np.flatnonzero(panel.moving)
    return moving[:: max(1, -(-len(moving) // _WATCHED))]


def weighted_sum(panel: Any, agents: Indices, weights: Array, later: bool) -> Array:
    """Return a weighted sum of some agents' opinions at each step. A gap counts as their mean."""
    total, size = np.zeros(panel.shape[1], np.float32), max(1, 2**20 // panel.shape[1])
    for first in range(0, len(agents), size):
        part = agents[first : first + size]
        states = panel.states(part, later)
        total += weights[first : first + size].astype(np.float32) @ np.where(
            np.isnan(states), panel.means[part, None], states
        ).astype(np.float32, copy=False)
    return total


def news_terms(panel: Any, loadings: Array) -> list[Term]:
    """Return the others' mean, and further factors, both now and at the next step.

    Unrecorded news shows in them. `loadings` are over the `watched` listeners.
    """
    agents, sample, terms = panel.shape[0], watched(panel), []
    factors = [(np.arange(agents), np.full(agents, 1 / agents))]
    for loading in loadings[:4]:
        if abs(loading.sum()) < 0.97 * math.sqrt(len(loading)):  # Otherwise it is the mean again.
            sign = np.sign(loading[np.abs(loading).argmax()])
            factors.append((sample, sign * loading / np.abs(loading).sum()))
    for members, weights in factors:
        own = np.zeros(agents)
        own[members] = -weights
        now, later = (weighted_sum(panel, members, weights, later) for later in (False, True))
        level = (now.mean() + later.mean()) / 2
        terms += [
            Term("news", now - level, now=own, spread=2.0),
            Term("news", later - level, later=own, spread=2.0),
        ]
    return terms


def is_crowd(fit: Fit) -> bool:
    """Whether people follow the mean's present value, rather than move along with its next one."""
    columns = fit.rule.terms.named("news")[:2]
    (now, later), error = fit.term_prior.mean[columns], np.sqrt(fit.term_prior.doubt[columns])
    return bool(now > 4 * error[0] and abs(later) < max(3 * error[1], now / 4) and later < now / 2)


def crowd_term(panel: Any, loudness: Array) -> Term:
    speakers = np.flatnonzero(loudness)
    voice = weighted_sum(panel, speakers, loudness[speakers], False)
    return Term("crowd", voice, now=-1.0, mean=0.1, spread=0.3, loudness=loudness)


def unaided(fit: Fit) -> Fit:
    """Return the fit with no ties to weigh, so that a round fits its terms alone."""
    return replace(fit.listing(np.empty(0, np.int64)), round=0)
