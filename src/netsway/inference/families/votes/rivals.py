"""The models worth fitting next, given one model of votes and its residuals."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from netsway.arrays import Array
from netsway.inference import constants
from netsway.inference.constants import FEW_CHANGES, HINTED, MOSTLY_KNOWN, SURPRISING, TOGETHER
from netsway.inference.families.votes.likelihood import VoteFit, VoteLikelihood, likelihood_of
from netsway.inference.families.votes.panel import BitPanel
from netsway.inference.families.votes.signs import Signs
from netsway.inference.models import Model
from netsway.inference.options import FitOptions
from netsway.inference.search.fit import Listeners
from netsway.model.dynamics import dynamics_named
from netsway.model.filtering.motion import LAGS

VOTER, LOGISTIC = "voter", "logistic"
_SHIFTED = 3.8  # The largest z over all dates passes this in about 1 of 200 towns without a shift.
# The bar for a shift or for flips where hardly any tie is sure, since such ties take up part of
# either sign. Of 60 towns with neither, over 100 steps, 2 passed it for a shift and 1 for flips.
_MASKED = 3.0


@dataclass(frozen=True, eq=False)
class Rivals:
    signs: Signs
    options: FitOptions
    model: Model
    has_breaks: Callable[[], bool]  # Whether the answers show dates at which levels shift.
    has_slow_season: Callable[[], bool]

    @property
    def panel(self) -> BitPanel:
        return self.signs.panel

    def __iter__(self) -> Iterator[Model]:
        model, panel, signs = self.model, self.panel, self.signs
        if not panel.moving.any():
            return
        in_order, free = self._in_order, model.ties and not self.options.rate
        other = replace(model, dynamics=LOGISTIC if self._linear else VOTER, crowd=False)
        few = panel.flips.sum() < FEW_CHANGES * (signs.fit.probability.sum() + panel.shape[0])
        if self._either_dynamics and (few or not model.ties):
            yield other.without_ties()
        if free and few:
            yield model.without_ties()
        # Strong ties switch a group's side for long too, but are sure, and leave no other sign.
        amiss = not model.ties or model.news or signs.doubtful or signs.shared_shocks
        if amiss and not (model.breaks or self.options.rate) and self.has_breaks():
            yield from (replace(self._untied, breaks=True), replace(model, breaks=True))
        may_cycle = in_order and not (model.seasons or self.options.rate)
        if may_cycle and (signs.season or self.has_slow_season()):
            yield from self._seasons()
        if model.seasons:  # Habits look like a few slow cycles.
            yield replace(model, seasons=False, memory=True, noisy=False)
        if free:
            yield from self._news_by_camp()
        if free and in_order and signs.doubtful:
            yield from self._drifting()
        # Flips and habits both bring people back to earlier answers, so a model has one of them.
        flips, noisy = in_order and not model.noisy, replace(model, noisy=True, memory=False)
        # The plainest signs come first, or another part would stand in for what they show.
        # A flip is soon taken back. Beside news, a high anchor takes up most of that sign.
        if taken_back := flips and signs.autocorrelation < -(HINTED if model.news else SURPRISING):
            yield noisy
        if signs.shared_shocks:
            if flips and model.ties:  # A source's flipped answer misleads about all its listeners.
                yield noisy
            yield from self._more_news()
        if free and not model.opposed and signs.opposed_ties:
            yield replace(model, opposed=True)
        may_lag = not (self.options.rate or model.delayed) and panel.age.max() >= 2 * LAGS
        if may_lag and signs.delayed_ties:  # If all ties are late, the best model so far has none.
            yield replace(model, ties=True, delayed=True)
        if flips and (signs.ties_are_late or panel.known.mean() < MOSTLY_KNOWN * panel.shape[1]):
            yield noisy
        if in_order and not self.options.rate:
            yield from self._common_drift()
        yield from self._slow_causes()
        if taken_back and not model.news and (signs.shared_shocks or signs.ties_stand_in):
            # Many weak ties may mimic flips and news together better than either one does alone.
            yield from replace(self, model=noisy)._more_news()
        if in_order and not model.memory and signs.habits:
            yield replace(model, memory=True, noisy=False)
        # The plain models of complete answers were set against each other at the start.
        if self._either_dynamics and not (panel.exact and model == Model(model.dynamics)):
            yield other
        yield from self._fewer_parts()
        if free and in_order and signs.interchangeable:
            yield from self._flipped_strangers()
        if self._either_dynamics and model.noisy and not (model.ties or self._linear):
            yield replace(other, ties=True)  # Without ties, the wrong dynamics may fit better.

    @property
    def _in_order(self) -> bool:
        return bool(self.panel.age.max() >= 2)

    @property
    def _linear(self) -> bool:
        return dynamics_named(self.model.dynamics).linear

    @property
    def _told_crowd(self) -> bool:
        return self.model.crowd and self.options.everyone_sees_average

    @property
    def _either_dynamics(self) -> bool:
        return self.options.dynamics == "auto" and not (self.options.rate or self._told_crowd)

    @property
    def _untied(self) -> Model:
        """A strong common cause sways a vote as no sum of chances can."""
        dynamics = LOGISTIC if self._either_dynamics else self.model.dynamics
        return replace(self.model, dynamics=dynamics, crowd=self._told_crowd).without_ties()

    def _more_news(self) -> Iterator[Model]:
        """News and a crowd both move everybody with the mean, so a model has one or the other."""
        model = replace(self.model, news=self.model.news + 1, crowd=self._told_crowd)
        if model.news > constants.most_news(self.panel.shape[0]):
            return
        if self._either_dynamics:
            yield replace(self._untied, news=model.news)
        yield model
        if model.noisy and model.news == 1:  # The flips may only have stood in for the news.
            yield replace(model, noisy=False)

    def _seasons(self) -> Iterator[Model]:
        """Delays, negative ties and the other dynamics may all have stood in for them."""
        dynamics = VOTER if self._either_dynamics else self.model.dynamics
        plain = Model(dynamics, noisy=self.model.noisy, crowd=self._told_crowd, seasons=True)
        yield from (plain, replace(plain, dynamics=self._untied.dynamics).without_ties())
        yield replace(self.model, seasons=True)

    def _news_by_camp(self) -> Iterator[Model]:
        """Ties stand in for each camp's news so well that one more series gains nothing.

        The weakest series may not stand out, so one more than those that do is tried too.
        """
        model, signs, most = self.model, self.signs, constants.most_news(self.panel.shape[0])
        if not (signs.shared_shocks or signs.ties_stand_in or signs.interchangeable):
            return
        if most > 1:
            yield replace(self._untied, news=1, camps=True)
        # A single pattern is no sign by itself, since real ties have a slowest mode.
        if signs.factors < 2 and not (signs.shared_shocks and signs.interchangeable):
            return
        shown = min(max(signs.factors, 2), most)
        for series in (shown, shown + 1):
            if max(model.news, 1) < series <= most:
                yield replace(self._untied, news=series, camps=False)

    def _drifting(self) -> Iterator[Model]:
        """Strangers whose views drift, each their own way or all alike, foretell each other."""
        plain = replace(self._untied, noisy=False, memory=False)
        if wandering := self.signs.residuals.wander():
            yield replace(plain, memory=True)
        if (wandering or self.signs.interchangeable) and constants.most_news(self.panel.shape[0]):
            yield replace(plain, news=max(plain.news, 1))
        if self.model.noisy and self.signs.drift.trend > TOGETHER:  # Those two have no flips.
            yield replace(self._untied, trend=True)
        if self.signs.interchangeable and self.signs.drift.shift > _MASKED:
            yield replace(self._untied, breaks=True)

    def _flipped_strangers(self) -> Iterator[Model]:
        """Flips hide each vote, so anybody's answer helps to foretell a common cause.

        Ties then take up every sign of that cause, and neither part gains without the other.
        """
        model, signs = self.model, self.signs
        if not (model.noisy or model.memory or signs.autocorrelation < -_MASKED):
            return
        plain = Model(self._untied.dynamics, ties=False, noisy=True, crowd=self._told_crowd)
        if constants.most_news(self.panel.shape[0]):
            # Beside flips, a logistic model's news takes several times as many rounds to settle.
            dynamics = VOTER if self._either_dynamics else model.dynamics
            yield replace(plain, dynamics=dynamics, news=max(model.news, 1))
        yield replace(plain, breaks=True)

    def _slow_causes(self) -> Iterator[Model]:
        model, signs = self.model, self.signs
        suspected = not model.news and (signs.ties_stand_in or signs.follow_the_mean)
        if suspected or (not model.news and self._in_order and signs.lasting_shocks):
            yield from self._more_news()
        large = self.panel.shape[0] >= constants.SMALLEST_CROWD and self.options.candidates is None
        if large and (suspected or model.news == 1) and self.options.dynamics != LOGISTIC:
            yield replace(model, dynamics=VOTER, news=0, crowd=True)

    def _common_drift(self) -> Iterator[Model]:
        """A trend and a shift each give some sign of the other, so the plainer one comes first."""
        model, drift = self.model, self.signs.drift
        offers = [
            (drift.trend - SURPRISING, replace(model, trend=True)),
            (drift.shift - _SHIFTED, replace(model, breaks=True)),
        ]
        for lead, rival in sorted(offers, key=lambda offer: -offer[0]):
            if lead > 0:
                yield rival

    def _fewer_parts(self) -> Iterator[Model]:
        """A part that came in early may only have stood in for a later one, or for the dynamics."""
        model = self.model
        if model.parts - self._told_crowd < 1:
            return
        yield replace(model, noisy=False, memory=False)
        yield replace(model, breaks=False)
        yield replace(model, trend=False)
        yield replace(model, seasons=False)
        yield replace(model, paced=False)
        yield replace(model, opposed=False)
        yield replace(model, delayed=False)
        yield replace(model, crowd=self._told_crowd)
        yield replace(model, camps=False)
        yield replace(model, news=max(model.news - 1, 0))


def logistic_lead(
    panel: BitPanel, fit: VoteFit, logistic: VoteLikelihood, sample: int
) -> tuple[float, float]:
    """Return the logistic likelihood's lead in nats on a voter's ties, and a usual coupling."""
    listed, likely = fit.shortlist, fit.probability > 0.3
    counts = listed.by_listener(likely).astype(np.int64)
    listeners = np.flatnonzero((counts > 0) & (counts <= 10))
    listeners = listeners[:: max(1, len(listeners) // sample)].copy()  # Kernels take no strides.
    if not len(listeners):
        return 0.0, 0.3
    # Rows are padded to one length, so that they can be solved together.
    real = np.arange(counts[listeners].max()) < counts[listeners, None]
    (source, variant), weight = np.zeros((2, *real.shape), np.int64), np.zeros(real.shape)
    chosen = likely & (np.bincount(listeners, minlength=len(counts)) > 0)[listed.listener]
    source[real], variant[real] = listed.source[chosen], listed.variant[chosen]
    weight[real] = fit.coefficient[chosen]
    starts = np.arange(len(real) + 1) * real.shape[1]
    ties = source.ravel(), variant.ravel(), weight.ravel()
    rows = Listeners(listeners, starts, *ties, fit.terms[listeners], fit.noise[listeners])
    voter, _ = _likeliest(likelihood_of(fit), panel, rows, real, 1)
    terms = np.zeros((len(real), len(logistic.terms.parts)))
    rows = rows._replace(coefficient=0 * rows.coefficient, terms=terms)
    best, rows = _likeliest(logistic, panel, rows, real, 4)
    couplings = np.sort(rows.coefficient[real.ravel()])
    return best - voter, max(float(couplings[len(couplings) // 2]), 0.02)


def _likeliest(
    likelihood: VoteLikelihood, panel: BitPanel, rows: Listeners, real: Array, steps: int
) -> tuple[float, Listeners]:
    """Take Newton steps on the likelihood, and return it. A huge ridge holds the padding at 0."""
    width, side = real.shape[1], real.shape[1] + rows.terms.shape[1]
    ridge = np.full((len(real), side), 0.3)
    ridge[:, :width][~real] = 1e9
    place, likelihood = np.arange(side), replace(likelihood, sizes=None)
    ridges, lower = ridge[:, None] * (place[:, None] == place), place[:, None] >= place
    for _ in range(steps):
        grams = likelihood.grams(panel, rows).grams.reshape(-1, side + 1, side + 1)
        system = np.where(lower, grams[:, :side, :side], grams.mT[:, :side, :side]) + ridges
        values = np.linalg.solve(system, grams[:, side, :side, None])[..., 0]
        rows = rows._replace(
            coefficient=values[:, :width].flatten(), terms=values[:, width:].copy()
        )
    return likelihood.log_likelihood(panel, rows), rows
