"""The models worth fitting next, given one model of numbers and its residuals."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netsway.arrays import Array
from netsway.inference import constants
from netsway.inference.constants import SURPRISING
from netsway.inference.families.news import count_series
from netsway.inference.families.numbers.likelihood import NumberFit
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.families.numbers.patterns import Patterns
from netsway.inference.families.numbers.shared_rate import converges_under_campaigns
from netsway.inference.families.numbers.signs import NumberSigns
from netsway.inference.families.numbers.volatility import is_turbulent
from netsway.inference.families.seasons import season_shows
from netsway.inference.models import Model
from netsway.inference.options import FitOptions
from netsway.inference.score_tests import chances, negative_ties
from netsway.model.filtering.motion import LAGS

STEPS, FLOW = "degroot", "consensus"
_FOLLOWING = 0.4  # Of 480 calm towns with one careless answer in twenty, none reached this.


def _spread(z: Array) -> float:
    """Return a robust deviation. Sources that resemble a listener's regressors have less than 1."""
    sizes = np.sort(np.abs(z), axis=None)
    return min(max(float(sizes[len(sizes) // 2]) / 0.6745, 1e-3), 1)


@dataclass(frozen=True, eq=False)
class NumberRivals:
    patterns: Patterns
    options: FitOptions
    simplest: Model  # With shocks, and with only the parts that the user asked for.
    model: Model
    fit: NumberFit

    def __iter__(self) -> Iterator[Model]:
        if not self.panel.moving.any():
            return
        model, signs = self.model, self._signs
        left = signs.unexplained
        if model.ties and left < constants.NEARLY_EXACT and (model.smooth or signs.short):
            yield from self._smooth_steps()  # Over a few steps, a wrong model fits exactly too.
        if model.ties and model.anchors and signs.anchors_in_doubt():
            yield replace(model, anchors=False)
        if model.ties and left < constants.EXACT:
            return
        if self.options.dynamics != STEPS:
            yield from self._smooth()
        if model.smooth:
            yield self.simplest
        # The own past comes first, since any other part would stand in for it.
        if not model.memory and self.patterns.momentum:
            yield replace(self.simplest, memory=True, ties=model.ties)
            yield replace(self.simplest, memory=True, ties=False)
        if model.smooth:
            if self.patterns.momentum:  # Seasons are smooth too.
                yield from (rival for rival in self._seasons() if not rival.smooth)
            return
        if (model.memory or model.drift) and not self._limited:  # Both look like AR(1) shocks.
            yield replace(model, lasting=True, memory=False, drift=False)
        if not (model.breaks or self.options.rate) and self.patterns.breaks:
            yield replace(self.simplest, breaks=True, ties=model.ties)
            yield replace(model, breaks=True, anchors=True)
        yield from self._levels_by_run()
        yield from self._seasons()
        yield from self.errors()
        yield from self._wandering_levels()
        if (
            self.options.dynamics == "auto"
            and not (model.memory or model.lasting)
            and model.dynamics == STEPS
            and not model.delayed
            and signs.timing.second_hand()
        ):
            yield replace(model, dynamics=FLOW)
        yield from self._common_causes()
        yield from self._lasting_shocks()
        if model.anchors and not self.options.rate:
            yield from self._kinds_of_tie()
        if not (model.memory or signs.short) and signs.autocorrelation.least > SURPRISING:
            yield self._with_own_past
        yield from self._fewer_parts()

    @property
    def panel(self) -> NumberPanel:
        return self.patterns.panel

    @property
    def _limited(self) -> bool:
        """Whether the series are too short for slow parts, or a known rate rules those out."""
        return bool(self._signs.short or self.options.rate)

    @cached_property
    def _signs(self) -> NumberSigns:
        return NumberSigns(self.panel, self.model, self.fit)

    def _smooth(self) -> Iterator[Model]:
        panel, quiet = self.panel, self._signs.unexplained < constants.QUIET
        smooth = replace(self.simplest, dynamics=FLOW, smooth=True, anchors=False)
        if len(panel.levels):
            return
        # Noise hides these signs. But with no known rate, fast ties would explain pure noise too.
        if quiet or panel.transient or (self._signs.short and (panel.smooth or self.options.rate)):
            yield replace(smooth, noisy=True)
        if self._signs.short and not self.options.rate and converges_under_campaigns(panel):
            yield replace(smooth, noisy=True, one_rate=True)
        if quiet:
            yield replace(smooth, anchors=True)

    def _smooth_steps(self) -> Iterator[Model]:
        """Whole steps with no shocks: in continuous time, a source's sources would show too."""
        if self.simplest.dynamics == STEPS and not len(self.panel.levels):
            yield replace(self.simplest, smooth=True, anchors=False)
            yield replace(self.simplest, smooth=True, anchors=True)

    def _levels_by_run(self) -> Iterator[Model]:
        model, panel = self.model, self.panel
        several = panel.run[-1] - panel.run[0] > panel.topic.max()
        large = panel.shape[0] >= constants.SMALLEST_CROWD and self.options.candidates is None
        if model.run_levels and large and not model.speaker:
            # Early in a run, its mean so far is nearly the present mean opinion.
            yield replace(model, run_levels=False, crowd=True, news=0)
        if model.run_levels or self._limited or not several:
            return
        # A shift of all alike looks like influence: in runs of one step like a crowd's, and in
        # short runs like that of a small group's many ties, which it would beat by being simpler.
        levels, steps = self.patterns.run_levels, np.bincount(panel.run[panel.inside]).max()
        confounded = levels.alike and steps < (2 if large else constants.NOISE_STEPS)
        if levels.share > constants.RUNS_APART and not confounded:
            yield replace(self.simplest, run_levels=True, ties=model.ties)
            yield replace(model, run_levels=True, anchors=True)

    def _seasons(self) -> Iterator[Model]:
        """These come early, since noise, delays and negative ties would all stand in for them."""
        model = self.model
        if model.seasons and not model.ties:  # On a short panel, they were weighed before ties.
            yield replace(model, seasons=False, ties=True)
        if model.seasons and not self._signs.short:  # Wandering levels look like slow cycles.
            yield replace(self.simplest, drift=True, ties=model.ties)
            yield replace(self.simplest, memory=True, ties=model.ties)
        if model.seasons or self.options.rate or self.panel.known.mean() < constants.NOISE_STEPS:
            return
        # Ties are a second sign of a season, so with them a line need only match chance's best.
        bar = 0 if (self.fit.probability > 0.5).any() else SURPRISING
        if season_shows(self.panel.times, self._signs.residuals, bar):
            yield from (replace(self.simplest, seasons=True, ties=t) for t in (False, model.ties))
            yield replace(model, seasons=True)

    def _wandering_levels(self) -> Iterator[Model]:
        """Views that drift for good are a random walk. The own past follows those that return."""
        model = self.model
        if self._limited:
            return
        if model.drift or model.memory or self._signs.residuals.wander():
            if not model.drift:
                yield replace(self.simplest, drift=True, noisy=model.noisy, ties=model.ties)
            yield replace(model, drift=True, memory=False, anchors=True)
            if not model.memory:
                yield self._with_own_past

    def _lasting_shocks(self) -> Iterator[Model]:
        """Where only some people's shocks last, delayed and negative ties would stand in."""
        model, signs = self.model, self._signs
        if model.memory or model.drift or model.lasting or self._limited:
            return
        # Shocks that last unequally pass for answers that are unequally noisy.
        bar = constants.HINTED if signs.uneven_noise else SURPRISING
        hidden = model.noisy and signs.residuals.run_on_after_a_step(bar)
        if hidden and self.simplest.dynamics == STEPS:
            yield replace(model, dynamics=STEPS, lasting=True, anchors=True)
        elif model.dynamics == STEPS and signs.residuals.autocorrelations_differ():
            yield replace(model, lasting=True, anchors=True)

    @property
    def _with_own_past(self) -> Model:
        """Noise and drift are left out, since they would look the same."""
        steps = replace(self.model, dynamics=self.simplest.dynamics)
        return replace(steps, memory=True, noisy=False, drift=False, anchors=True)

    def errors(self) -> Iterator[Model]:
        model, residuals = self.model, self._signs.residuals
        if model.volatile:
            yield replace(self.simplest, paced=True)
            yield replace(model, volatile=False, paced=True, anchors=True)
        elif not model.paced and is_turbulent(residuals.values):
            normal = replace(model, heavy_tails=False, heteroscedastic=False)
            yield replace(normal, volatile=True, anchors=True)
        if not model.careless:  # Their mixture takes the place of any other shape.
            yield from self._careless_answers()
            yield from self._shapes()
        yield from self._noise()

    def _careless_answers(self) -> Iterator[Model]:
        model, signs = self.model, self._signs
        hidden = model.heavy_tails and not self.panel.complete  # Gaps hide what follows a spike.
        if self._limited or not (hidden or signs.residuals.spikes()):
            return
        if signs.residuals.wild_answers_follow() > _FOLLOWING:
            return
        # Among exact repeats of numbers, a mixture would find opinions with no shocks at all.
        if len(self.panel.levels) or not signs.sticky:
            normal = replace(model, heavy_tails=False, heteroscedastic=False, memory=False)
            yield replace(normal, careless=True, anchors=True)

    def _shapes(self) -> Iterator[Model]:
        model, residuals = self.model, self._signs.residuals
        opinions = self._signs.path[self._signs.listeners]
        distance = np.square(opinions - self.panel.middle.astype(np.float32))
        if not model.heteroscedastic and residuals.grow_with(distance):
            yield replace(model, heteroscedastic=True)
        if not model.heavy_tails and residuals.heavy_tails() and not self._signs.sticky:
            yield replace(model, heavy_tails=True)

    def _noise(self) -> Iterator[Model]:
        model = self.model
        # Gaps and rounding hide most of what the score test looks at.
        hidden = not self.panel.complete or len(self.panel.levels)
        enough = self.panel.known.mean() >= constants.NOISE_STEPS
        if enough and not model.noisy and (hidden or model.lasting or self._signs.turns_back):
            yield replace(model, noisy=True, memory=False, anchors=True)

    def _common_causes(self) -> Iterator[Model]:
        """News and a crowd both move everybody with the mean, so a model has one or the other."""
        model, residuals, told = self.model, self._signs.residuals, self.simplest
        agents, steps = self.panel.shape[0], np.count_nonzero(self.panel.durations)
        chance = self.fit.probability
        factor = not model.news and residuals.ties_stand_in(
            chance, agents, lambda: self._signs.timing.heard
        )
        hinted = factor and not self._signs.ties_make_the_factor
        most_news = constants.most_news(agents, constants.MOST_SERIES)
        if model.news:  # One series is the usual case, so it had the first turn.
            yield from self._camps()
        if model.news < most_news and (hinted or residuals.shared_shocks()):
            crowd, speaker = told.crowd, told.speaker
            if model.news:
                yield from self._many_series(most_news)
            more = replace(model, news=model.news + 1, echo=False, anchors=True)
            yield replace(more, crowd=crowd, speaker=speaker)
            if not model.news:  # Any other part may only have stood in for slow news.
                yield replace(told, news=1, ties=model.ties)
                yield from self._camps()
                yield from self._many_series(most_news)
        yield from self._camps()
        tied = self.fit.probability.sum() > constants.DENSE * agents * (agents - 1)
        if tied and most_news and not self.options.rate:
            yield replace(told, news=1, ties=False)
        few = model.ties and agents < 2 * constants.AUDIENCE
        if (tied or few) and not (model.trend or self._limited) and self._signs.trending:
            # A few people's ties follow a straight line better than news does, which wanders.
            yield from (replace(told, trend=True, ties=ties) for ties in (False, True))
        if model.ties and model.news and not self._signs.short:
            yield replace(model, echo=True, news=0)
        if model.speaker and not told.speaker:  # One member's answers may stand in for either.
            yield replace(model, speaker=False, crowd=True, news=0)
            yield replace(model, speaker=False, news=1)
        if model.crowd or model.speaker or self.options.candidates is not None:
            return
        least, most = constants.SPEAKER_STEPS
        if least <= steps <= most and agents >= 2 * least and model.anchors:
            yield replace(model, speaker=True, news=0)
        if agents >= constants.SMALLEST_CROWD and model.news <= 1:
            bar = constants.HINTED if factor else SURPRISING
            if model.news or hinted or residuals.follow(self.panel.middle[None], bar):
                yield replace(model, crowd=True, news=0)

    def _camps(self) -> Iterator[Model]:
        """Ties that stand in for a camp's news leave its shocks, which their two ends share."""
        model, told, own = self.model, self.simplest, self._signs.listeners
        if model.camps or self._limited:
            return
        shared = self._signs.residuals.shared_along(chances(self.fit, own, own))
        if (shared or model.news > 1) and self.patterns.camps.have_news:
            kept = replace(model, echo=False, anchors=True, crowd=told.crowd, speaker=told.speaker)
            yield replace(told, news=1, camps=True, noisy=model.noisy)
            yield replace(kept, news=min(model.news, 1) + 1, camps=True)

    def _many_series(self, most: int) -> Iterator[Model]:
        """Ties stand in for several series so well that one more may gain nothing."""
        # The slow modes of real ties are patterns in the opinions too, but not in their shocks.
        residuals = self._signs.residuals
        if self.model.ties and not self._limited and residuals.factors() > 1:
            series = count_series(residuals.before, residuals.after, most)
            if series > self.model.news + 1:
                yield from (replace(self.simplest, news=series, ties=t) for t in (False, True))

    def _kinds_of_tie(self) -> Iterator[Model]:
        model, fit, own, timing = self.model, self.fit, self._signs.listeners, self._signs.timing
        steps = self.simplest.dynamics == STEPS  # Delays are whole steps.
        delays = steps and not model.delayed and self.panel.age.max() >= 2 * LAGS
        matches = fit.likelihood.match(self.panel, fit.rows(own), LAGS if delays else 1)
        matches[:, np.arange(len(own)), own] = 0
        if not model.opposed and negative_ties(matches[0] / _spread(matches[0])) > constants.PART:
            yield replace(model, ties=True, opposed=True)
        if delays and (timing.late_sources(matches) or timing.late_already()):
            yield replace(model, dynamics=STEPS, ties=True, delayed=True)

    def _fewer_parts(self) -> Iterator[Model]:
        """A part that came in early may only have stood in for a later one."""
        model, told = self.model, self.simplest
        yield from (
            replace(model, dynamics=told.dynamics),
            replace(model, heteroscedastic=False),
            replace(model, heavy_tails=False),
            replace(model, volatile=False, paced=False),
            replace(model, opposed=False),
            replace(model, delayed=False),
            replace(model, crowd=told.crowd),
            replace(model, news=max(model.news - 1, 0)),
            replace(model, camps=False),
            replace(model, trend=False),
            replace(model, breaks=False),
            replace(model, run_levels=False),
            replace(model, seasons=False),
            replace(model, noisy=False),
            replace(model, careless=False),
            replace(model, memory=False),
            replace(model, drift=False),
            replace(model, lasting=False),
        )
