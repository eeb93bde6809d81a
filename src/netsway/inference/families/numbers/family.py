"""The models of numbers: their terms, how each is fitted, and its evidence."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from numbers import Real
from typing import ClassVar

import numpy as np
from scipy.special import log_ndtr

from netsway.arrays import Vector
from netsway.data.observations import Observations
from netsway.errors import NetswayError, Option
from netsway.inference.comparison import Family, Scored, unless_it_diverges
from netsway.inference.constants import (
    NOISE_STEPS,
    SEARCH_GAIN,
    SHORT_PANEL,
)
from netsway.inference.families.news import first_guess
from netsway.inference.families.numbers.hub import hub_start
from netsway.inference.families.numbers.likelihood import NumberFit, NumberLikelihood
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.families.numbers.parameters import number_network
from netsway.inference.families.numbers.patterns import Patterns
from netsway.inference.families.numbers.response import Response
from netsway.inference.families.numbers.rivals import FLOW, STEPS, NumberRivals
from netsway.inference.families.numbers.shared_rate import with_likeliest_rate
from netsway.inference.families.numbers.speaker_choice import SpeakerChoice
from netsway.inference.models import Model
from netsway.inference.options import FitOptions
from netsway.inference.search.features import Term, Terms, driver_terms, level_terms
from netsway.inference.search.fit import Fit
from netsway.inference.search.priors import TiePrior
from netsway.model.dynamics import dynamics_named
from netsway.model.filtering.kalman import MEMORIES
from netsway.model.filtering.motion import LAGS
from netsway.model.network import Network

_UNEVEN_NOISE = 0.08  # A spread of the noise's share. Missed ties were seen to feign 0.05.
_USUAL_CARELESS = 0.05  # The share of careless answers that a fit starts from.


def _has_hidden_terms(model: Model) -> bool:
    """Whether some term shows only through the filter, so that the fit takes more rounds."""
    return model.hidden_pushes or model.careless or (model.noisy and not model.smooth)


@dataclass(frozen=True, eq=False)
class NumberFamily(Family[NumberPanel]):
    MEANINGS: ClassVar[dict[str, str]] = {
        FLOW: "opinions drift toward their sources' in continuous time",
        STEPS: "each step mixes a person's opinion with their sources'",
    }
    LIKELIHOOD: ClassVar[type[NumberLikelihood]] = NumberLikelihood
    SPEAKER: ClassVar[type[SpeakerChoice]] = SpeakerChoice

    _warm: dict[Model, NumberFit] = field(default_factory=dict)  # Other fits start from these.
    _heard: Vector | None = None  # Each agent's chance of being the speaker, if that is given.

    @staticmethod
    def bytes_a_cell(data: Observations) -> float:
        return 4 if data.complete and not len(data.campaigns) else 28  # The filter holds six more.

    @staticmethod
    def panel_of(data: Observations, options: FitOptions) -> NumberPanel:
        panel = NumberPanel.of(data)
        if options.dynamics == STEPS:
            options.check_rate_is_a_share()
            if (panel.durations % 1 != 0).any():
                raise NetswayError(
                    "degroot dynamics move in whole periods, but these times are uneven. Use "
                    "{option}, or number the rounds.",
                    "uneven-times",
                    option=Option("dynamics", FLOW),
                )
        return panel

    @property
    def _short(self) -> bool:
        return bool(self.panel.known.mean() <= SHORT_PANEL and not self.options.rate)

    @property
    def _simplest(self) -> Model:
        options, whole = self.options, (self.panel.durations % 1 == 0).all()
        dynamics = STEPS if whole and options.dynamics != FLOW else FLOW
        crowd = options.everyone_sees_average
        speaker = options.one_speaker and not crowd
        return Model(dynamics, crowd=crowd, speaker=speaker)

    @property
    def usual_dynamics(self) -> str:
        return self._simplest.dynamics

    def first(self) -> Model:
        panel, told_steps = self.panel, self.options.dynamics == STEPS
        # Whole steps also keep their direction under momentum, but then they do not die away.
        if panel.smooth and not len(panel.levels) and (panel.transient or not told_steps):
            dynamics = STEPS if told_steps else FLOW
            return replace(self._simplest, dynamics=dynamics, smooth=True, anchors=False)
        # With few steps, ties would fit whatever else is amiss, so the group is described first.
        return replace(self._simplest, ties=not self._short)

    def with_ties(self, model: Model) -> Model:
        # With no level of their own, like-minded people would foretell each other's noisy answers.
        return replace(self._simplest if model.noisy and not model.anchors else model, ties=True)

    def rivals(self, model: Model, fit: NumberFit) -> Iterator[Model]:
        return iter(NumberRivals(self._patterns, self.options, self._simplest, model, fit))

    def fit(self, model: Model) -> NumberFit:
        rounds, untied = self.rounds, model.without_ties()
        hidden = _has_hidden_terms(model)
        if hidden or not model.ties:  # Ties would stand in for terms that are still far off.
            if untied not in self._warm:
                self._warm[untied] = rounds.warm_up(self._start(untied))
            fit = self._warm[untied]
        else:
            fit = self._start(model)
        if not model.ties:
            return self._with_own_noise(rounds.without_ties(fit, 0), rounds.without_ties)
        if model.one_rate:
            return with_likeliest_rate(
                self.panel, fit, partial(self._tied, model, hidden), partial(self.evidence, model)
            )
        tied = self._tied(model, hidden, fit)
        if model.news and not self._short and (led := hub_start(self.panel, fit, tied)):
            return max(tied, self._tied(model, hidden, led), key=partial(self.evidence, model))
        return tied

    def _tied(self, model: Model, hidden: bool, fit: NumberFit) -> NumberFit:
        assert isinstance(fit.likelihood, NumberLikelihood)
        prior = TiePrior.start(self.roster, LAGS if model.delayed else 1, 1 + model.opposed)
        fit = fit.replace(likelihood=replace(fit.likelihood, model=model), tie_prior=prior, round=0)
        rounds = self.rounds if self.panel.complete else self.rounds.widened(self.roster)
        continuous = dynamics_named(model.dynamics).continuous
        fit = rounds.settle(rounds.run(fit, 3, 3), 1 + continuous + 2 * hidden)
        return self._with_own_noise(fit, rounds.settle)

    def _with_own_noise(
        self, fit: NumberFit, settle: Callable[[NumberFit, int], NumberFit]
    ) -> NumberFit:
        """Let the noise's share differ between people, if it does once their ties are found.

        Any sooner, a person's missing ties would pass for their noise, and so stay missing.
        """
        likelihood = fit.likelihood
        assert isinstance(likelihood, NumberLikelihood)
        if self.panel.known.mean() < NOISE_STEPS or not (noise := likelihood.terms.named("noise")):
            return fit
        parts = (
            t._replace(pooled=False) if t.name == "noise" else t for t in likelihood.terms.parts
        )
        terms = replace(likelihood.terms, parts=tuple(parts))
        freed = self.rounds.weigh(fit.replace(likelihood=replace(likelihood, terms=terms)))
        return settle(freed, 4) if freed.term_prior.common[noise] > _UNEVEN_NOISE**2 else fit

    def margin(self, model: Model, rival: Model) -> float:
        """Lasting shocks take more rounds, and so find more ties, even where none last."""
        longer = rival.lasting and not _has_hidden_terms(model)
        return longer * SEARCH_GAIN / 2 * self.panel.shape[0]

    def rematches(
        self, best: Scored[NumberPanel], rival: Scored[NumberPanel]
    ) -> Iterator[NumberFit]:
        """A common cause takes more rounds, which find more ties. So those are tried without it."""
        model, old = best.model, best.fit
        causes = replace(model, news=model.news + 1), replace(model, crowd=True)
        close = rival.score - best.score < SEARCH_GAIN * self.panel.shape[0]
        if not (model.ties and close and rival.model in causes):
            return
        assert isinstance(old.likelihood, NumberLikelihood)
        fit = rival.fit.replace(terms=old.terms, term_prior=old.term_prior, noise=old.noise)
        fit = old.likelihood.follow(self.panel, fit)
        for screens in (0, 1, 1, 0):
            yield (fit := self.rounds.run(fit, 1, screens))

    def evidence(self, model: Model, fit: NumberFit) -> float:
        likelihood, score = fit.likelihood, fit.score
        assert isinstance(likelihood, NumberLikelihood)
        if likelihood.filter is not None or model.shapes_errors or model.echo:
            # The regression was only a quadratic stand-in for these.
            score = likelihood.log_likelihood(self.panel, fit) - fit.complexity
        if model.smooth and not model.noisy:
            # Bent paths look ahead, so they score no less than forecasts do. Forecasts alone would
            # get their ties for free where the regression fits too badly to show a complexity.
            score = min(score, fit.score)
        plain = model.anchors and not (model.memory or model.smooth)
        if model.ties and plain and self._patterns.momentum:
            # Ties feign momentum by passing a wave around, while a negative anchor cancels their
            # pull. No network has such an anchor, so only the posterior's mass above 0 counts.
            prior = fit.term_prior
            score += float(log_ndtr(prior.mean[0] / np.sqrt(prior.covariance[0, 0])))
        score -= self._patterns.cost(model)
        if model.speaker:  # The divergence of the speaker's posterior from an even prior.
            chances = likelihood.loudness[likelihood.loudness > 0]
            score -= float(chances @ np.log(chances * len(likelihood.loudness)))
            if self._heard is None and not self.options.one_speaker:
                score -= self._speaker.discount
        return score

    def network(self, model: Model, fit: NumberFit) -> Network:
        wide = self.rounds.widened(self.roster)
        hidden = model.noisy or len(self.panel.levels) or not self.panel.complete
        with unless_it_diverges():
            further = fit
            if hidden and model.ties and not (model.smooth or wide.width or self._short):
                # Faint ties teach the priors slowly. Models are compared on like lists, so only
                # the chosen one goes on, with every source weighed.
                further = wide.run(fit, 10)
            elif model.lasting:  # A shock that lasts and an opinion that does are slow to part.
                further = self.rounds.run(fit, 4, model.ties)
            fit = self.rounds.converge(further) if model.news and model.ties else further
        return number_network(self, model, fit)

    def _start(self, model: Model) -> NumberFit:
        panel, options, agents = self.panel, self.options, self.panel.shape[0]
        loudness = np.full(agents, 1 / agents)
        if model.speaker:
            loudness = self._speaker.chances if self._heard is None else self._heard
        heard = np.tile(np.arange(model.news), (agents, 1))
        if model.camps:
            camp = self._patterns.camps.camp
            heard[:, -1] = np.where(camp < 0, -1, heard[:, -1] + camp)
        told = options.goal
        goal = (float(told) - panel.centre) / panel.scale if isinstance(told, Real) else None
        likelihood = self.LIKELIHOOD(
            model,
            Terms(tuple(self._terms(model, loudness)), panel.shape),
            # On a short panel, like-minded others would stand in for a person's own level.
            centres=panel.own_levels if model.anchors and self._short else np.zeros(agents),
            loudness=loudness,
            persistence=np.empty(0),
            heard=heard,
            frequencies=self._patterns.seasons.frequencies if model.seasons else np.empty(0),
            goal=goal,
            response=Response() if goal is None else Response(1.0, goal, scatter=0.1),
            careless=_USUAL_CARELESS * model.careless,
            rate_known=bool(options.rate or model.one_rate),
        )
        per_step = self.data.period if dynamics_named(model.dynamics).continuous else 1
        noise = likelihood.noise_from(panel.squared_change * panel.known, panel.known)
        weights = self.weight_prior(options.rate and options.rate * per_step)
        fit = Fit.start(likelihood, self.roster, noise, weights)
        if model.news:
            kept, loadings, persistence = (
                self._patterns.camps.first_guess(panel, model.news - 1)
                if model.camps
                else first_guess(*panel.all_ends, model.news)
            )
            likelihood = replace(likelihood, persistence=persistence)
            continuous = dynamics_named(model.dynamics).continuous
            anchor = likelihood.terms.named("anchor")
            fit.terms[:, anchor] = -np.log(max(kept, 0.1)) if continuous else 1 - kept
            fit.terms[:, likelihood.terms.named("news")] = loadings
            fit = fit.replace(term_prior=replace(fit.term_prior, mean=fit.terms.mean(axis=0)))
        return likelihood.follow(panel, fit)

    @cached_property
    def _patterns(self) -> Patterns:
        return Patterns(self.panel)

    @cached_property
    def _speaker(self) -> SpeakerChoice:
        alone, together = Model(self.usual_dynamics, ties=False), self._with_common_moves()
        fits = partial(self.fit, alone), partial(self.fit, together)
        return self.SPEAKER(self.panel, *fits, self._evidence_hearing)

    def _evidence_hearing(self, chances: Vector) -> float:
        """Return the evidence of the simplest model with a speaker, who has these chances."""
        model = Model(self.usual_dynamics, ties=False, speaker=True)
        told = replace(self, _warm={}, _heard=chances)
        return told.evidence(model, told.fit(model))

    def _with_common_moves(self) -> Model:
        """Return a model in which the group's moves do not make its members look slow."""
        return Model(self.usual_dynamics, ties=False, crowd=True)

    def _outside(self, model: Model) -> list[Term]:
        """Return the terms that no opinion enters."""
        return driver_terms(self.panel.drivers)

    def _terms(self, model: Model, loudness: Vector) -> Iterator[Term]:
        panel = self.panel
        if model.anchors:
            yield Term("anchor", own=-1.0, mean=0.05)
            yield from level_terms(panel.topic)
        if model.anchors and self._short:
            # A person's level is not independent of where they start (Wooldridge 2005).
            yield Term("start", constant=panel.first_answers, pooled=True)
        yield from self._outside(model)
        if model.trend:  # It ends at 0, so that each level is the present one.
            yield Term("trend", panel.trend[0])
        if model.breaks:
            yield from (term for breaks in self._patterns.breaks for term in breaks.terms())
        if model.run_levels:
            yield Term("run", self._patterns.run_levels.level)
        if model.seasons:
            yield from self._patterns.seasons.terms()
        if model.crowd or model.speaker:
            speakers = np.flatnonzero(loudness)
            before = panel.series[speakers, :-1]
            voice = loudness[speakers] @ np.where(np.isnan(before), panel.middle, before)
            yield Term("crowd", voice, own=-1.0, mean=0.1, spread=0.3)
        if model.noisy and not model.smooth:
            yield Term("noise", hidden=0, mean=0.3, spread=0.3, pooled=True)
        yield from (Term("news", hidden=1 + k) for k in range(model.news))
        if model.memory:
            yield from (Term("memory", hidden=1 + model.news + k) for k in range(len(MEMORIES)))
        if model.lasting:
            yield Term("drift", hidden=1 + model.news, mean=0.2, spread=0.3)
        if model.drift:
            yield Term(
                "drift",
                hidden=1 + model.news + len(MEMORIES) * model.memory,
                mean=0.02,
                spread=0.03,
            )
