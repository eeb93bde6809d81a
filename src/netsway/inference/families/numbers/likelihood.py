"""The likelihood of numbers: normal or Huber innovations, of the answers or of a Kalman filter."""

import math
from dataclasses import dataclass, replace

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.inference.constants import HUBER, NOISIEST, SLOWEST_NEWS
from netsway.inference.families.news import refit_news
from netsway.inference.families.numbers.audience import Audience
from netsway.inference.families.numbers.echo import echo_evidence, unseen_echo
from netsway.inference.families.numbers.jacobian import Jacobian
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.families.numbers.passes import Pass, motion_of, variances
from netsway.inference.families.numbers.products import MOST_AGENTS, regress_on_products
from netsway.inference.families.numbers.regression import Errors, Tracks, regress
from netsway.inference.families.numbers.response import Response, refit_response
from netsway.inference.families.numbers.volatility import CALMEST, Volatility
from netsway.inference.kernels import carry_back
from netsway.inference.models import Model
from netsway.inference.score_tests import huber_normaliser
from netsway.inference.search.features import Terms
from netsway.inference.search.fit import Fit, Likelihood, Listeners, Sums
from netsway.inference.search.term_priors import shrunk_noise
from netsway.model.dynamics import dynamics_named
from netsway.model.filtering.bundles import INFORMATION, INFORMED_SQUARES, OFFSET, Noise, Smoothness

QUIETEST = 1e-9  # The least noise variance, where all opinions together have variance 1.
NumberFit = Fit[NumberPanel]


@dataclass(frozen=True, eq=False)
class NumberLikelihood(Likelihood[NumberPanel]):
    model: Model
    terms: Terms
    centres: Vector
    loudness: Vector
    persistence: Vector  # Of each term of news.
    heard: Indices  # [agent, term of news]: its series, or -1. Only camps' differ between people.
    frequencies: Vector  # Of the seasons, in cycles a period.
    goal: float | None  # What past campaigns pushed toward.
    response: Response
    rate_known: bool = False
    dispersion: float = 0.0
    volatility: Volatility | None = None  # Of the shocks, or else of the pace.
    filter: Pass | None = None  # None while every opinion is known.
    audience: Audience | None = None

    def regress(self, panel: NumberPanel, rows: Listeners, sums: Sums) -> None:
        features, about = self.terms.features, (panel.durations, panel.place, self.centres)
        if len(sums.grams) and self._by_products(panel):
            regress_on_products(panel.products, features, self.centres, rows, sums)
            return
        if self.filter is None:
            none, nones = np.empty((0, 0), np.float32), np.empty((0, 0, 0), np.float32)
            tracks = Tracks(panel.series, nones, none, none, none, nones, *about)
        else:
            out = self.filter.over(panel)
            errors = out.residual, out.weight, out.carry
            tracks = Tracks(out.path, out.earlier, *errors, out.features, *about)
            sums.measures[1] += out.totals[OFFSET, rows.agent]
            if self.model.crowd or self.model.speaker:
                features = features._replace(shared=features.shared.copy())
                features.shared[self.terms.named("crowd")] = out.voice[:-1]
        clip = HUBER if self.model.heavy_tails else math.inf
        scales = np.empty(0) if self._filters_volatility(panel) else self._step_variances
        middle = panel.middle if self.dispersion or len(scales) else np.empty(0)
        scales = scales if len(scales) else np.ones(len(middle))
        regress(tracks, features, Errors(clip, self.dispersion, middle, scales), rows, sums)
        sums.measures[1] -= self.model.heavy_tails * huber_normaliser() * sums.measures[0]
        if len(sums.grams) and (jacobian := self._jacobian(panel)):
            jacobian.add_to(sums, rows, features.own)
        if len(sums.grams) and self.audience:
            self.audience.add_to(sums, rows, *self.terms.named("noise"))

    @property
    def _step_variances(self) -> Vector:
        """The factors on each step's variance under turbulence, or none."""
        return self.volatility.variance if self.volatility and self.model.volatile else np.empty(0)

    def _filters_volatility(self, panel: NumberPanel) -> bool:
        """Whether the filter scales the shocks. Otherwise the regression scales the residuals.

        An ordered answer has a probability, which a scaled residual would lift above 1 in a lull.
        """
        return self.model.paced or len(panel.levels) > 0

    def _by_products(self, panel: NumberPanel) -> bool:
        """Whether `panel.products` stand for the steps, and are the quicker way."""
        model, (agents, steps) = self.model, panel.shape
        plain = self.filter is None and not (model.heavy_tails or self.dispersion or model.delayed)
        steady = not (self.volatility or self.terms.features.varying.any())
        return plain and steady and agents <= min(MOST_AGENTS, 2 * steps)

    @property
    def _bends(self) -> bool:
        """Whether paths are bent to meet the next answer. In whole steps, they have no between."""
        return self.model.smooth and dynamics_named(self.model.dynamics).continuous

    def _jacobian(self, panel: NumberPanel) -> Jacobian | None:
        """With exact answers, it is nothing beside the residuals. With no known rate, it would draw
        listeners to fast ties with whoever shares their shocks, and those would pass for noise.
        """
        if self.filter is None or not (self.model.smooth and self.model.noisy and self.rate_known):
            return None
        return Jacobian.of(panel, self.filter)

    def noise_from(self, error: Vector, freedom: Vector) -> Vector:
        """Return each listener's variance, given their squared error and its degrees of freedom."""
        return shrunk_noise(error, freedom, QUIETEST)

    def path(self, panel: NumberPanel) -> Array:
        """Return the opinions during each step."""
        return (panel.series if self.filter is None else self.filter.over(panel).path)[:, :-1]

    def earlier(self, panel: NumberPanel) -> Array:
        """Return the `path` at each delay from 1 on, or at none where a shift by steps gives it."""
        return (
            np.empty((0, 0, 0))
            if self.filter is None
            else self.filter.over(panel).earlier[..., :-1]
        )

    def inflation(self, panel: NumberPanel) -> float:
        """Return the usual variance of a shock, over that of one in the middle of the group."""
        if not self.dispersion:
            return 1.0
        return 1 + self.dispersion * float(np.nanvar(panel.series[:, :-1] - panel.middle))

    def match(self, panel: NumberPanel, rows: Listeners, delays: int) -> Array:
        if delays == 1 and self._by_products(panel):
            matches = panel.products.match(self.terms.features, self.centres, rows)
            return matches[None] / np.sqrt(panel.variances + 1e-6).astype(np.float32)
        pushes, path, spread = (
            self.residuals(panel, rows).residuals,
            self.path(panel),
            panel.variances,
        )
        weights = 1 / self._step_variances.astype(np.float32)
        if len(weights) and not self._filters_volatility(panel):
            pushes *= np.sqrt(weights)
        if self.filter is not None:
            out, spread = self.filter.over(panel), path.var(axis=1)
            carry_back(pushes, out.weight[rows.agent], out.carry[rows.agent])
        if len(weights):
            weights /= weights.sum()
            spread = np.square(path - (path @ weights)[:, None]) @ weights
        pushes -= pushes.mean(axis=1, keepdims=True)
        pushes /= np.sqrt(np.vecdot(pushes, pushes) + 1e-30)[:, None]
        matches = np.empty((delays, len(pushes), len(path)), np.float32)
        earlier = self.earlier(panel)
        for delay in range(delays):
            if delay and len(earlier):
                np.matmul(pushes, earlier[delay - 1].T, out=matches[delay])
                continue
            late = pushes[:, delay:]
            late = late - late.mean(axis=1, keepdims=True) if delay and late.size else late
            np.matmul(late, path[:, : late.shape[1]].T, out=matches[delay])
        matches /= np.sqrt(spread + 1e-6).astype(np.float32)
        return matches

    def log_likelihood(self, panel: NumberPanel, fit: NumberFit) -> float:
        """Return that of all the answers together, at the mean coefficients."""
        if self._bends and not self.model.noisy:
            # Bent paths look ahead, and would be rewarded for shocks that people share.
            assert self.filter is not None
            surprise = self.filter.over(panel).surprise
            squares = np.vecdot(surprise, surprise)
            variance = np.maximum(squares / np.maximum(panel.known, 1), fit.noise)
            return float(-(panel.known * np.log(variance) + squares / variance) @ panel.moving / 2)
        sums = self.residuals(panel, fit.rows(np.flatnonzero(self.counted(panel))))
        squares = np.vecdot(sums.residuals, sums.residuals).sum(dtype=float)
        joint = 0.0 if self.filter is None else self.filter.over(panel).joint.sum()
        if self.model.echo:
            heard = sums.residuals, np.flatnonzero(panel.moving), fit
            joint += max(
                echo_evidence(*heard), -math.inf if panel.complete else unseen_echo(*heard)
            )
        cost = self.volatility.complexity if self.volatility else 0.0
        return float(sums.measures[1].sum() - squares / 2 + joint - cost)

    def advance(self, panel: NumberPanel, fit: NumberFit, before: NumberFit) -> NumberFit:
        if jacobian := self._jacobian(panel):
            fit = fit.replace(error=np.maximum(fit.error - before.noise * jacobian.squares(fit), 0))
        error, likelihood = self._errors(panel, fit, before)
        noise = self.noise_from(error, fit.freedom)
        if self._bends:  # With few steps, one who moves slowly would pass for a noisy leader.
            usual = np.median(noise[panel.moving]) if panel.moving.any() else QUIETEST
            noise = np.minimum(noise, usual * np.maximum(5, panel.known**2 / 20))
        fit = fit.replace(noise=np.maximum(noise, before.noise / 10))
        persistence = self.persistence
        if self.filter is not None and self.model.news:
            inside, news = panel.durations > 0, self.filter.over(panel).news[:, :, :-1]
            fit, slope = refit_news(fit, news, inside[1:] & inside[:-1])
            persistence = slope ** (1 / np.median(panel.durations[inside]))
            persistence = np.minimum(persistence, SLOWEST_NEWS)
        return replace(likelihood, persistence=persistence).follow(panel, fit)

    def follow(self, panel: NumberPanel, fit: NumberFit) -> NumberFit:
        """Return `fit` under this likelihood, with the filter that its coefficients imply."""
        model, named = self.model, self.terms.named
        hidden = model.noisy or model.news or model.memory or model.paced
        if panel.exact and not (hidden or dynamics_named(model.dynamics).continuous):
            return fit.replace(likelihood=self)
        terms = fit.terms.copy()
        terms[:, named("noise")] = terms[:, named("noise")].clip(0, NOISIEST)
        terms[:, named("news")] *= panel.hears_news[:, None]
        fit = fit.replace(terms=terms, likelihood=self)
        motion = motion_of(model, fit, self.centres, self.loudness)
        shock, answer = variances(fit, motion)
        start = np.zeros((2, len(terms)))  # Opinions vary by what the answers' noise leaves of 1.
        start[1] = max(1 - np.median(answer), 1 - NOISIEST)
        memory = np.ascontiguousarray(terms[:, named("memory")])
        noise = Noise(shock, answer, start, *self.news(terms[:, named("news")]), memory, self.heard)
        smoothness, response = Smoothness(self._bends, model.noisy), self.response
        pace = volatility = np.empty(0)
        if self.volatility and model.paced:
            share = 2 * (answer @ panel.moving) / (panel.squared_change.sum() + 1e-30)
            contacted = panel.campaigns.steps_within(panel.shape[1])
            pace = volatility = self.volatility.pace(share, contacted)
        elif self._filters_volatility(panel):
            volatility = self._step_variances
        present = Pass(motion, noise, response.contacts(panel), smoothness, pace, volatility)
        if len(panel.campaigns) and (fit.round or self.goal is None):
            response = refit_response(panel, present, response, self.goal)
            present = replace(present, contacts=response.contacts(panel))
        heard = named("noise") and len(fit.shortlist)
        audience = Audience.of(panel, present, fit) if heard else None
        likelihood = replace(self, filter=present, response=response, audience=audience)
        return fit.replace(likelihood=likelihood)

    def news(self, loadings: Matrix) -> tuple[Matrix, Vector]:
        """From each term's loadings, return those of each series, and the series' persistence."""
        series = np.arange(self.heard.max(initial=-1) + 1)
        term = np.minimum(series, len(self.persistence) - 1)
        return loadings.take(term, 1) * (self.heard.take(term, 1) == series), self.persistence[term]

    def _errors(
        self, panel: NumberPanel, fit: NumberFit, before: NumberFit
    ) -> tuple[Vector, "NumberLikelihood"]:
        """Return each listener's squared error, as it enters the variance's likelihood equation.

        The search has summed squared clipped residuals. Also return this likelihood, with the
        likeliest dispersion and volatility.
        """
        model, error = self.model, fit.error
        dispersion, volatility = self.dispersion, self.volatility
        if not (model.shapes_errors or len(panel.levels)):
            return error, self
        unclipped = replace(self, model=replace(model, heavy_tails=False))
        size = np.abs(unclipped.residuals(panel, before.rows(np.arange(len(error)))).residuals)
        clipped = np.minimum(size, HUBER) if model.heavy_tails else size
        summed, losses = np.vecdot(clipped, clipped) + 1e-30, clipped * size
        if self.filter is not None and len(panel.levels):
            totals = self.filter.over(panel).totals
            informed = totals[INFORMED_SQUARES] / (totals[INFORMATION] + 1e-30) * panel.known
            residual = self.filter.over(panel).residual
            error = error * informed / (np.vecdot(residual, residual) + 1e-30)
        # A pace is read once, from the raw changes. Later, an overshoot would only raise it.
        if model.volatile or (model.paced and not volatility):
            losses *= volatility.variance if volatility else 1
            volatility = Volatility.of(losses, CALMEST * model.volatile)
            losses /= volatility.variance
        if model.heteroscedastic:
            distance = np.square(self.path(panel) - panel.middle.astype(np.float32)) * (size > 0)
            losses *= 1 + dispersion * distance
            dispersion = _likeliest_dispersion(losses, distance, int(panel.known.sum()))
            losses /= 1 + dispersion * distance
        likelihood = replace(self, dispersion=dispersion, volatility=volatility)
        return error * losses.sum(axis=1) / summed, likelihood


def _likeliest_dispersion(squares: Array, distance: Array, count: int) -> float:
    """Return the h for which variances in proportion to 1 + h · distance fit best."""

    def loss(h: float) -> float:
        variance = 1 + h * distance
        return float(np.log(variance).sum() + count * np.log((squares / variance).sum() + 1e-30))

    return min((2.0**power for power in range(-3, 5)), key=loss)
