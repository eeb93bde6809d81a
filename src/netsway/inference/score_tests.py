"""Rao's score tests: from one fit's residuals, whether a larger model stands a chance.

They only save time. A model that passes is fitted in full, and the evidence decides.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Vector
from netsway.inference.constants import (
    HINTED,
    HUBER,
    LONGEST,
    SMALLEST_CROWD,
    SURE_TIE,
    SURPRISING,
    WATCHED,
)
from netsway.inference.search.fit import Fit, P, Panel
from netsway.inference.search.shortlist import find
from netsway.inference.series import (
    by_step,
    centred,
    chance_eigenvalue,
    distant_past,
    has_eigenvalue_above,
    less,
    main_factor,
    own_residuals,
    summed_over,
    unit,
)

_LEAST_NEW = 0.01  # Of a source's variance. Less than this is lost in the error of its estimate.
# Passed by chance once in a hundred. The bar is low, since ties take up most of that sign.
_WANDERING = 2.33
_SHOWING = 0.05  # The share of listeners whose missed tie is strong enough to show.
_WILD = 0.02  # The share of answers that plainly stand out, if one in twenty is given at random.


def watched(panel: Panel) -> Indices:
    """Return listeners spread evenly over those whose opinion ever changes."""
    moving = np.flatnonzero(panel.moving)
    count = min(len(moving), WATCHED)
    return moving[np.arange(count) * len(moving) // max(count, 1)]


def chances(fit: Fit[P], listeners: Indices, sources: Indices) -> Array:
    """Return the probability of each tie [listener, source], where both are sorted."""
    listed, table = fit.shortlist, np.zeros((len(listeners) + 1, len(sources) + 1), np.float32)
    cells = find(listeners, listed.pairs.listener), find(sources, listed.pairs.source)
    table[cells] = listed.by_pair(fit.probability)  # All others land in the spare row or column.
    return table[:-1, :-1]


def sure_share(chance: Vector) -> float:
    """Return the share of the expected ties that are sure. Of one tie or none, all are."""
    return float(chance @ (chance > SURE_TIE) / chance.sum()) if chance.sum() > 1 else 1.0


class Bounds(NamedTuple):
    least: float
    most: float


@dataclass(frozen=True, eq=False)
class Residuals:
    """Some listeners' standardised residuals, and their answers at both ends, as [listener, step].

    A residual of 0 does not count. `after` is NaN across the end of a run.
    """

    values: Array
    before: Array
    after: Array

    @classmethod
    def of(cls, values: Array, before: Array, after: Array) -> "Residuals":
        return cls(values[:, :LONGEST], before[:, :LONGEST], after[:, :LONGEST])

    @cached_property
    def unaided(self) -> tuple[Array, Array]:
        return own_residuals(self.before, self.after)

    @cached_property
    def _counted(self) -> Array:
        return self.values != 0

    @cached_property
    def _sample(self) -> Vector:
        values = self.values.ravel()[:: 1 + self.values.size // 20_000]
        values = values[values != 0]
        return np.abs(values) / math.sqrt(values @ values / max(len(values), 1) + 1e-20)

    def heavy_tails(self) -> bool:
        """Whether Huber's density fits better than the normal one."""
        size = self._sample[None] / np.array([[0.9], [0.7]], np.float32)
        clipped = np.minimum(size, HUBER)
        losses = np.vecdot(clipped, size - clipped / 2) + size.shape[1] * np.log([0.9, 0.7])
        return bool(size.shape[1] * (0.5 - huber_normaliser()) - losses.min() > SURPRISING**2 / 2)

    def spikes(self) -> bool:
        """Whether large residuals are undone at once, by more than small ones foretell."""
        earlier, later = self.values[:, :-1].ravel(), self.values[:, 1:].ravel()
        beyond = earlier - earlier.clip(-HUBER, HUBER)
        beyond -= earlier * (earlier @ beyond / (earlier @ earlier + 1e-20))
        return _z(-beyond * later) > SURPRISING

    def wild_answers_follow(self) -> float:
        """Return the correlation of the wildest answers with their running medians of three.

        It is about 0 for answers given at random, and high for a skewed series or real shocks.
        """
        agent, step = np.nonzero(np.isfinite(self.after))
        answers = self.after[agent, step]
        three = np.array([answers[:-2], answers[1:-1], answers[2:]])[:, agent[:-2] == agent[2:]]
        if not three.size:
            return 0.0
        both = np.array([three[1], np.median(three, axis=0)])
        miss = np.abs(both[0] - both[1])
        wild = both[:, miss >= np.quantile(miss, 1 - _WILD)]
        return float(np.vecdot(*unit(centred(wild, np.isfinite(wild)))))

    def grow_with(self, distance: Array) -> bool:
        """Whether squared residuals rise with this squared distance (Breusch and Pagan 1979)."""
        scores = np.square(self.values) - self._counted
        distance = distance[:, :LONGEST] * self._counted
        scores *= distance - distance.sum() / max(int(np.count_nonzero(self._counted)), 1)
        return _z(scores.ravel()) > SURPRISING

    def autocorrelation(self, persistence: float, parameters: float, ties: float) -> Bounds:
        """Return the z of each residual's correlation with the next.

        A fitted persistence takes up part of that correlation's variance (Box and Pierce 1970).
        Each of the listeners' `parameters` lowers their summed products by its regressor's
        persistence (Durbin and Watson 1950). For the `ties` among them, which were picked for
        their fit, that may be anything up to 1.
        """
        products, kept = (
            by_step(self.values[:, :-1], self.values[:, 1:]),
            np.clip(persistence, 0, 1),
        )
        lowered = parameters * kept, parameters * kept + ties * (1 - kept)
        error = min(max(abs(persistence), 0.3), 1.0)
        return Bounds(*(_z(products + by / max(len(products), 1)) / error for by in lowered))

    def autocorrelations_differ(self) -> bool:
        """Whether listeners' own z-scores of autocorrelation vary more than by chance.

        Each residual counts less its part in the next opinion, as in Breusch and Godfrey's test.
        """
        earlier, later = less(self.values[:, :-1], self.unaided[0][:, 1:]), self.values[:, 1:]
        z = np.vecdot(earlier, later) / np.sqrt(np.vecdot(earlier**2, later**2) + 1e-20)
        freedom = max(len(z) - 1, 1)  # Wilson and Hilferty's cube root makes a chi-square normal.
        excess = np.cbrt(z.var() * len(z) / freedom) - 1 + 2 / (9 * freedom)
        return bool(excess > SURPRISING * math.sqrt(2 / (9 * freedom)))

    def run_on_after_a_step(self, bar: float) -> bool:
        """Whether residuals go with those two steps before, more than with those four steps before.

        Fitted noise takes up the first lag, and fitted levels and ties lower all others alike.
        """
        values = self.values
        return _z(by_step(values[:, 4:], values[:, 2:-2] - values[:, :-4])) > bar

    def wander(self) -> bool:
        """Whether people return to their own recent mean, and not to one fixed level."""
        return self.follow(distant_past(self.unaided[0]), _WANDERING)

    @cached_property
    def _correlation(self) -> tuple[Array, int]:
        """That of the listeners' residuals, and the number of steps behind it."""
        values = unit(np.clip(self.values, -4, 4))
        return values @ values.T, int(values.any(axis=0).sum()) or 1

    def shared_along(self, ties: Array) -> bool:
        """Whether shocks go together along these ties [listener, listener]."""
        (correlation, steps), either = self._correlation, np.maximum(ties, ties.T)
        spread = math.sqrt(2 * np.vdot(either, either) / steps)
        return bool(np.vdot(either, correlation) > SURPRISING * spread)

    def shared_shocks(self) -> bool:
        """Whether listeners surprise the model at the same moments, all alike or in any pattern."""
        (correlation, steps), listeners = self._correlation, len(self.values)
        if correlation.sum() / listeners > 1 + SURPRISING * math.sqrt(2 / steps):
            return True
        return has_eigenvalue_above(correlation, chance_eigenvalue(listeners, steps, SURPRISING))

    def factors(self, span: int = 1) -> int:
        """Return how many patterns move listeners together, before any tie takes a share.

        Sums over a `span` of steps bring out the patterns that are weak, but last.
        """
        values = unit(summed_over(self.unaided[1], span))
        edge = chance_eigenvalue(len(values), int(values.any(axis=0).sum()) or 1, SURPRISING)
        return int((np.linalg.eigvalsh(values @ values.T) > edge).sum())

    @cached_property
    def _factor(self) -> Vector:
        return main_factor(self.unaided[0])

    def _factor_beyond(self, heard: Array) -> Array:
        """Return each listener's part of that factor, less their own opinion and what they hear."""
        opinions = self.unaided[0]
        part = np.outer(opinions @ self._factor, self._factor)
        return unit(less(less(part, opinions), unit(less(heard, opinions))))

    @cached_property
    def factor_share(self) -> float:
        """What the opinions' main factor foretells, as a share of what the ties do.

        Slow news and a crowd leave no trace in the residuals once ties stand in for them.
        """
        (opinions, unaided), factor, values = self.unaided, self._factor, self.values
        squares = np.vecdot(unaided, unaided) + 1e-20
        by_factor = (unaided @ factor) ** 2 / squares / (1.001 - (opinions @ factor) ** 2)
        left = np.vecdot(unaided, values) ** 2 / squares / (np.vecdot(values, values) + 1e-20)
        return float(by_factor.sum() / max(len(left) - left.sum(), 1e-20))

    def ties_stand_in(self, chance: Vector, agents: int, heard: Callable[[], Array]) -> bool:
        """Whether one slow series would foretell nearly as much as the ties do, and may be why.

        Among many people, stand-ins are interchangeable, and so in doubt. On long series they
        become sure, but then they leave some of the factor unexplained. `heard` gives the sum of
        each listener's likely sources.
        """
        if self.factor_share <= 0.5:
            return False
        if agents < SMALLEST_CROWD or chance.sum() <= 1 or sure_share(chance) < 1 / 2:
            return True
        return _z(by_step(self.values, self._factor_beyond(heard()))) > HINTED

    def follow(self, series: Array, bar: float = SURPRISING) -> bool:
        """Whether residuals rise with `series` [listener or all, step], beyond own opinions."""
        opinions, known = self.unaided[0], self._counted
        apart = less(centred(np.broadcast_to(series[:, :LONGEST], known.shape), known), opinions)
        return _z(by_step(apart, self.values)) > bar


def negative_ties(z: Array) -> float:
    """Return the log Bayes factor of sources that repel, from z-scores [listener, source]."""
    return _missed_ties(-z[None], np.ones((1, z.shape[1]), z.dtype))


def late_ties(z: Array, chance: Array) -> float:
    """Return the log Bayes factor of late ties, from z-scores [delay, listener, source].

    A slow source at one delay stands in for itself at another. So the scores are to be those of
    what is new in its earlier opinion, and ties that have some `chance` already count most.
    """
    return _missed_ties(z, np.sqrt(chance) + 0.5 / z.shape[2])


def beyond_the_present(z: Array, alike: Array) -> Array:
    """From z-scores [delay, listener, source], return those of what is new at each delay above 0.

    `alike` are the sources' `autocorrelations`.
    """
    return (z[1:] - alike[:, None] * z[0]) / np.sqrt(np.maximum(1 - alike**2, _LEAST_NEW))[:, None]


def _missed_ties(z: Array, odds: Array) -> float:
    """Return the log Bayes factor that a few listeners have one more tie, with a z of about 3.

    `z` is [variant, listener, source], and `odds` say which source it would be. With one tie a
    listener, sources that resemble each other do not count as several.
    """
    factors = np.exp(np.minimum(3 * z - 4.5, 50)).sum(axis=0) / len(z)
    by_listener = np.vecdot(factors, odds) / (odds.sum(axis=1) + 1e-20)
    return float(np.log1p(_SHOWING * (by_listener - 1)).sum())


def huber_normaliser() -> float:
    """Return the log of the mass of Huber's density, over that of the normal one."""
    tails = 2 * math.exp(-(HUBER**2) / 2) / (HUBER * math.sqrt(2 * math.pi))
    return math.log(math.erf(HUBER / math.sqrt(2)) + tails)


def _z(scores: Array) -> float:
    """Return the sum of independent scores over its standard error."""
    return float(scores.sum() / (math.sqrt(scores @ scores) + 1e-20))
