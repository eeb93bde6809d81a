"""Checks on what a fit leaves over, and the terms that keep other causes from posing as ties."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from netsway.arrays import Array, Indices
from netsway.inference.search.fit import Fit
from netsway.inference.search.terms import Term

SMALLEST_CROWD = 8  # In a smaller group the others' mean is just a sum of ties.
_FACTORS = 6
_WATCHED, _LONGEST = 64, 2000  # The checks look at this many listeners and steps, at most.


class Leftovers:
    """The residuals of a sample of listeners, in units of their noise."""

    def __init__(self, panel: Any, residuals: Array) -> None:
        self.panel, self.listeners, self.residuals = panel, watched(panel), residuals[:, :_LONGEST]
        self.used = np.flatnonzero(self.residuals.any(axis=0))
        values = np.clip(self.residuals[:, self.used], -4, 4)
        sizes = np.sqrt(np.einsum("it,it->i", values, values))
        self.values = values / np.maximum(sizes, 1e-9)[:, None]

    @classmethod
    def of(cls, panel: Any, fit: Fit) -> "Leftovers":
        return cls(panel, fit.rule.residuals(panel, fit.rows(watched(panel))))

    @classmethod
    def unaided(cls, panel: Any) -> "Leftovers":
        """Return what is left when each listener is forecast from their own last opinion alone."""
        listeners = watched(panel)
        now, later = (panel.states(listeners, later)[:, :_LONGEST] for later in (False, True))
        known = (now + later == now + later) & panel.inside[:_LONGEST]
        count = np.maximum(known.sum(axis=1, keepdims=True), 1).astype(np.float32)
        now, later = np.where(known, now, 0), np.where(known, later, 0)
        now, later = ((x - x.sum(axis=1, keepdims=True) / count) * known for x in (now, later))
        later -= now * (np.vecdot(now, later) / (np.vecdot(now, now) + 1e-20))[:, None]
        return cls(panel, later / np.sqrt(np.vecdot(later, later)[:, None] / count + 1e-20))

    @cached_property
    def factors(self) -> Array:
        """The loadings [factor, listener] of whatever moves many residuals at once."""
        listeners, steps = self.values.shape
        if listeners < SMALLEST_CROWD or steps < 30:
            return np.empty((0, listeners))
        # Independent residuals give eigenvalues up to the Marchenko-Pastur edge.
        bar = 1.15 * (1 + math.sqrt(listeners / steps)) ** 2 + 0.6
        strength, loadings = np.linalg.eigh(self.values @ self.values.T)
        widespread = (loadings**4).sum(axis=0) < 0.3  # A few agents who are alike are no news.
        strong = np.flatnonzero((strength > bar) & widespread)[::-1][:_FACTORS]
        return loadings.T[strong]

    @cached_property
    def levels(self) -> Array:
        """The listeners' opinions at the same steps, centred and of length 1."""
        now = self.panel.states(self.listeners)[:, self.used]
        now = np.nan_to_num(now - self.panel.means[self.listeners, None].astype(np.float32))
        return now / (np.sqrt(np.vecdot(now, now))[:, None] + 1e-9)

    @cached_property
    def suspects(self) -> Array:
        """The factors, or else the opinions' main one: slow news hardly shows in residuals."""
        if len(self.factors) or len(self.listeners) < SMALLEST_CROWD or len(self.used) < 30:
            return self.factors
        return np.linalg.eigh(self.levels @ self.levels.T)[1].T[-1:]

    def share_shocks(self) -> bool:
        """Whether listeners surprise the model at the same moments."""
        listeners, steps = self.values.shape
        if listeners < SMALLEST_CROWD or not steps:
            return False
        together = (self.values.sum(axis=0) ** 2).sum() / listeners  # Chi-square over its degrees.
        return bool(together > max(2, (1 + 1.9 / math.sqrt(steps)) ** 3) or len(self.factors))

    def rival_the_ties(self, left: "Leftovers") -> bool:
        """Whether a few factors foretell about as much as the ties do, as they would under news."""
        if not len(self.suspects) or len(self.used) != len(left.used):
            return False
        factors = np.linalg.qr((self.suspects @ self.levels).T)[0]
        fresh, known = self.values @ factors, self.levels @ factors
        gain = np.vecdot(fresh, fresh) + np.vecdot(fresh, known) ** 2 / (
            1.001 - np.vecdot(known, known)
        )
        return bool(
            gain.mean() > 0.6 * (1 - np.mean(np.vecdot(self.values, left.values) ** 2)) > 1e-3
        )

    def follow_the_mean(self) -> bool:
        """Whether the residuals rise and fall with the mean opinion."""
        listeners, steps = self.values.shape
        if listeners < SMALLEST_CROWD or steps < 8:
            return False
        mean = self.levels.mean(axis=0)
        apart = mean - (self.levels @ mean)[:, None] * self.levels  # Beyond one's own opinion.
        # Clipped residuals would not do: a vote's rare large ones balance its many small ones.
        products = np.einsum("it,it->t", apart, self.residuals[:, self.used])
        return bool(products.sum() > 3.5 * np.linalg.norm(products - products.mean()))

    def have_memory(self) -> bool:
        """Whether a listener's past surprises foretell the next: noisy answers, or momentum."""
        values, age = np.clip(self.residuals, -12, 12), self.panel.age[:_LONGEST]
        if (age >= 3).sum() < 20:
            return False
        for lag in (1, 2, 3):
            products = np.einsum("it,it->t", values[:, lag:], values[:, :-lag])[age[lag:] >= lag]
            bar = max(
                5 * np.linalg.norm(products - products.mean()), 0.025 * np.vdot(values, values)
            )
            if abs(products.sum()) > bar:
                return True
        return False


def heavy_tailed(residuals: Array) -> bool:
    """Whether the kurtosis is above 5, against 3 for normal noise."""
    squares = np.square(residuals, dtype=float)
    return bool(np.vdot(squares, squares) * np.count_nonzero(squares) > 5 * squares.sum() ** 2)


def watched(panel: Any) -> Indices:
    """Return listeners spread evenly over those whose opinion ever changes."""
    moving = np.flatnonzero(panel.moving)
    count = min(len(moving), _WATCHED)
    return moving[np.arange(count) * len(moving) // max(count, 1)]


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


def news_terms(panel: Any, rule: Any, loadings: Array) -> list[Term]:
    """Return the others' mean, and further factors, both now and at the next step.

    Unrecorded news shows in them. `loadings` are over the `watched` listeners.
    """
    everyone = np.arange(panel.shape[0])
    terms: list[Term] = []
    factors = [np.ones(len(everyone))]
    if len(loadings):
        # Any one source would add to a factor that left it out, so everybody gets a loading.
        spread = np.sqrt(panel.variances + 1e-6)
        sample = watched(panel)
        weights = loadings / spread[sample]
        series = np.array([weighted_sum(panel, sample, w, False) for w in weights])
        for k in range(len(series)):
            series[k] -= (
                series[k].mean() + series[:k].T @ (series[:k] @ series[k]) / series.shape[1]
            )
            series[k] /= series[k].std() + 1e-9
        correlation = panel.match(series, rule) / math.sqrt(series.shape[1])
        correlation /= np.sqrt(np.maximum((correlation**2).sum(axis=0), 1))
        private = np.maximum(1 - (correlation**2).sum(axis=0), 0.05)
        factors += list(correlation / (spread * private) * panel.moving)
    for weights in factors:
        weights = weights * np.sign(weights.sum() or 1) / (np.abs(weights).sum() + 1e-30)
        if terms and weights.sum() > 0.995 * math.sqrt(len(weights) * (weights @ weights)):
            continue  # It is the mean again.
        now, later = (weighted_sum(panel, everyone, weights, later) for later in (False, True))
        level = (now.mean() + later.mean()) / 2
        terms += [
            Term("news", now - level, now=-weights, spread=2.0),
            Term("news", later - level, later=-weights, spread=2.0),
        ]
    return terms


def stands_out(fit: Fit, name: str) -> bool:
    """Whether these terms matter, on average or for some listeners."""
    columns, prior = fit.rule.terms.named(name), fit.term_prior
    mean = prior.mean[columns]
    together = mean @ np.linalg.solve(prior.doubt[np.ix_(columns, columns)], mean)
    return bool(together > 60 or np.abs(fit.terms[:, columns]).max() > 0.15)


def is_crowd(fit: Fit) -> bool:
    """Whether people follow the mean's present value, rather than move along with its next one."""
    parts, prior = fit.rule.terms.parts, fit.term_prior
    # A factor answers a move of everybody's opinion by the sum of its weights.
    reach = np.array(
        [[-np.sum(t.now), -np.sum(t.later)] if t.name == "news" else [0, 0] for t in parts]
    )
    (now, later), error = prior.mean @ reach, np.sqrt(np.diag(reach.T @ prior.doubt @ reach))
    return bool(now > 4 * error[0] and abs(later) < max(3 * error[1], now / 4) and later < now / 2)


def crowd_term(panel: Any, loudness: Array | None = None) -> Term:
    """Return the pull toward the speakers: by default, toward everybody alike."""
    if loudness is None:
        loudness = np.full(panel.shape[0], 1 / panel.shape[0])
    speakers = np.flatnonzero(loudness)
    voice = weighted_sum(panel, speakers, loudness[speakers], False)
    return Term("crowd", voice, now=-1.0, mean=0.1, spread=0.3, loudness=loudness)
