"""Score tests for votes, whose residuals are skewed: a few are large, and most are near 0.

The variance of a sum is taken as the larger of its own squared terms, and of what they would be if
the factors were independent. The first alone is too small until the rare, large terms have come.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Indices
from netsway.inference.constants import (
    LONGEST,
    PART,
    SOURCES_WATCHED,
    SURPRISING,
    TOGETHER,
)
from netsway.inference.families.seasons import season_shows
from netsway.inference.families.votes.drift import Drift
from netsway.inference.families.votes.likelihood import VoteFit, likelihood_of
from netsway.inference.families.votes.pace import unevenness
from netsway.inference.families.votes.panel import BitPanel
from netsway.inference.score_tests import (
    Residuals,
    beyond_the_present,
    chances,
    late_ties,
    negative_ties,
    sure_share,
    watched,
)
from netsway.inference.search.shortlist import distinct
from netsway.inference.series import (
    autocorrelations,
    by_step,
    centred,
    chance_eigenvalue,
    has_eigenvalue_above,
    less,
    unit,
)
from netsway.model.filtering.motion import LAGS

# One vote says little of the news. Over this many steps, news of persistence 0.8 or more adds up
# nearly in full, while the votes' own noise grows only with the root.
_SPAN = 4
# Of the ties that stood in for camps' news over 300 steps, up to 2% were sure. Of real ones, 7% to
# 40% were. Below this share, the patterns in the votes are counted.
_FEW_SURE = 0.05
_LASTING = 3.0  # Standard errors. Of 1,550 towns without news, one passed this.


def _before(series: Array, steps: int) -> Array:
    """Return what lies this many steps before each step that has such a past."""
    return series[:, : max(series.shape[1] - steps, 0)]


def _as_for_counts(seen: Array, expected: Array) -> Array:
    """Return the variance under which a count's z² is twice Poisson's log likelihood ratio.

    The larger variance would cap the z of k coincidences at √k, however rare they are by chance.
    """
    excess = np.maximum(seen / (expected + 1e-30) - 1, 1e-3, dtype=float)
    return expected * excess**2 / (2 * ((1 + excess) * np.log1p(excess) - excess))


@dataclass(frozen=True, eq=False)
class Signs:
    panel: BitPanel
    fit: VoteFit

    @cached_property
    def _listeners(self) -> Indices:
        return watched(self.panel)

    @cached_property
    def residuals(self) -> Residuals:
        rows = self.fit.rows(self._listeners)
        values = likelihood_of(self.fit).residuals(self.panel, rows, LONGEST).residuals
        if likelihood_of(self.fit).link.logistic:  # A limited step shrinks the rarer vote's alone.
            values = centred(values, values != 0)
        return Residuals.of(values, *self.panel.ends(self._listeners, LONGEST))

    @cached_property
    def _squares(self) -> Array:
        return np.square(self.residuals.values)

    @cached_property
    def _power(self) -> Array:
        """Each listener's mean squared residual."""
        values = self.residuals.values
        return np.vecdot(values, values) / values.shape[1]

    @cached_property
    def _listed(self) -> Array:
        """Mark the likely, plain ties of the watched listeners."""
        listed = self.fit.shortlist
        mine = np.bincount(self._listeners, minlength=self.panel.shape[0]) > 0
        return mine[listed.listener] & (self.fit.probability > 0.5) & (listed.variant == 0)

    @cached_property
    def _sources(self) -> tuple[Indices, Array]:
        """Those that the watched listeners hear or may hear, and their centred answers."""
        roster, agents = self.fit.shortlist.roster, self.panel.shape[0]
        others = np.arange(agents)
        if roster.candidates is not None:
            others = roster.of_listeners(self._listeners) % agents
        others = others[:: 1 + len(others) // SOURCES_WATCHED]
        sources = distinct(others, self.fit.shortlist.source[self._listed])
        answers = self.panel.answers(sources, LONGEST)
        answers -= answers.mean(axis=1, keepdims=True)
        return sources, answers

    def _scores(self, series: Array, guard: Callable[[Array, Array], Array] = np.maximum) -> Array:
        """Return the z of each listener's residuals on each series.

        A shorter series is that of the last steps. `guard` makes one variance of the two.
        """
        last = slice(self.residuals.values.shape[1] - series.shape[1], None)
        variance = self._power[:, None] * np.vecdot(series, series)
        variance = guard(self._squares[:, last] @ np.square(series).T, variance)
        return self.residuals.values[:, last] @ series.T / np.sqrt(variance + 1)

    def _score(self, series: Array) -> float:
        """Return the z of all listeners' residuals, each on their own series.

        A shorter series is that of the last steps.
        """
        values = self.residuals.values
        products = by_step(values[:, values.shape[1] - series.shape[1] :], series)
        apart = self._power @ np.vecdot(series, series)
        return float(products.sum() / math.sqrt(max(products @ products, apart) + 1e-9))

    @cached_property
    def _others(self) -> Array:
        return self._listeners[:, None] != self._sources[0]

    @cached_property
    def _rough(self) -> Array:
        """The sources' scores [delay, listener, source], as if the factors were independent.

        They can only be too high, and settle most cases.
        """
        values, answers = self.residuals.values, self._sources[1]
        products = np.array([values[:, d:] @ _before(answers, d).T for d in range(LAGS)])
        variance = self._power[:, None] * np.vecdot(answers, answers)
        return products * (self._others / np.sqrt(variance + 1))

    @cached_property
    def autocorrelation(self) -> float:
        return self._score(_before(self.residuals.values, 1))

    @cached_property
    def shared_shocks(self) -> bool:
        """Whether listeners surprise the model at the same moments, all alike or in any pattern."""
        values = self.residuals.values
        together = np.square(values.sum(axis=0)) - self._squares.sum(axis=0)
        if together.sum() > TOGETHER * math.sqrt(together @ together):
            return True
        pairs = self._scores(values)
        np.fill_diagonal(pairs, 0)
        # A score is √steps times a correlation, less what the larger variance takes from all.
        listeners, steps = values.shape
        shrunk = min(np.vdot(pairs, pairs) / max(listeners * (listeners - 1), 1), 1)
        edge = (chance_eigenvalue(listeners, steps, TOGETHER) - 1) * math.sqrt(shrunk * steps)
        return bool(shrunk) and has_eigenvalue_above(pairs, edge)

    @cached_property
    def lasting_shocks(self) -> bool:
        """Whether listeners' surprises follow each other's for a few steps, beyond the mean vote.

        False ties take up most of weak news, and leave too little of it in any single step.
        """
        values = self.residuals.values
        middle = self.panel.middle[None, : values.shape[1]]
        values = less(values, unit(middle - middle.mean()))
        past = np.zeros_like(values)
        for steps in range(1, _SPAN + 1):
            past[:, steps:] += _before(values, steps) / 2**steps
        squares, past = np.square(values), past.sum(axis=0) - past
        others, their_squares = values.sum(axis=0) - values, squares.sum(axis=0) - squares
        variance = np.vdot(squares, 2 * their_squares + 4 * np.square(past))
        return bool(np.vdot(values, others + 2 * past) > _LASTING * math.sqrt(variance + 1e-9))

    @cached_property
    def uneven_pace(self) -> bool:
        """Among rare events, a busy stretch only makes those likelier, which is news."""
        panel, even = self.panel, likelihood_of(self.fit).link.centre == 0.5
        if not (even and panel.age.max() >= 2 and panel.moving.any()):
            return False
        return unevenness(self.residuals.values, self.residuals.before) > SURPRISING

    @cached_property
    def season(self) -> bool:
        return season_shows(self.panel.times, self.residuals, SURPRISING, faint=True)

    @cached_property
    def drift(self) -> Drift:
        return Drift.of(self.residuals.values, self.panel.middle, self.panel.clock)

    @cached_property
    def factors(self) -> int:
        """The number of patterns that move listeners together, at once or over a few steps."""
        return max(self.residuals.factors(span) for span in (1, _SPAN))

    @cached_property
    def follow_the_mean(self) -> bool:
        return self.residuals.follow(self.panel.middle[None])

    @cached_property
    def ties_stand_in(self) -> bool:
        chance, agents = self.fit.probability, self.panel.shape[0]
        return chance.sum() > 1 and self.residuals.ties_stand_in(
            chance, agents, lambda: self._heard
        )

    @property
    def doubtful(self) -> bool:
        """Whether most ties are in doubt."""
        return sure_share(self.fit.probability) < 1 / 2

    @property
    def interchangeable(self) -> bool:
        """Whether hardly any tie is sure, as where any member of a camp would do for another."""
        return sure_share(self.fit.probability) < _FEW_SURE

    @cached_property
    def opposed_ties(self) -> bool:
        # The quicker sums, without the guard, settle most cases.
        if negative_ties(self._rough[0]) <= PART:
            return False
        return negative_ties(self._scores(self._sources[1]) * self._others) > PART

    @cached_property
    def delayed_ties(self) -> bool:
        if self.ties_are_late:
            return True
        (sources, answers), delays = self._sources, range(1, LAGS)
        if not len(sources):
            return False
        likely = chances(self.fit, self._listeners, sources)
        alike = autocorrelations(answers, delays)
        if late_ties(beyond_the_present(self._rough, alike), likely) <= PART:
            return False
        new = (_before(answers, d) - alike[d - 1, :, None] * answers[:, d:] for d in delays)
        scores = np.array([self._scores(series, _as_for_counts) for series in new])
        return late_ties(scores * self._others, likely) > PART

    @cached_property
    def _heard(self) -> Array:
        """The sum of each watched listener's likely sources, by their weights."""
        (sources, answers), listed, kept = self._sources, self.fit.shortlist, self._listed
        starts = np.append(listed.listener[kept].searchsorted(self._listeners), kept.sum())
        ties = self.fit.coefficient[kept].astype("f"), sources.searchsorted(listed.source[kept])
        return csr_array((*ties, starts), (len(self._listeners), len(sources))) @ answers

    @cached_property
    def ties_are_late(self) -> bool:
        """Whether the sources already found add their earlier answers to their last."""
        return self._score(_before(self._heard, 1) - self._heard[:, 1:]) > SURPRISING

    @cached_property
    def habits(self) -> bool:
        """Whether changes go on, or people return to the answers of a few steps before."""
        before = self.residuals.before
        earlier = np.zeros_like(before)
        for steps in (2, 4, 8):
            earlier[:, steps:] += _before(before, steps) - before[:, steps:]
        return max(self.autocorrelation, self._score(earlier)) > SURPRISING
