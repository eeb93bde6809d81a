"""The likelihood of numbers: normal or Huber innovations, of the answers or of a Kalman filter."""

import math
from dataclasses import dataclass, replace

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.inference.constants import NOISIEST, SLOWEST_NEWS, SLOWEST_SHOCK
from netsway.inference.families.news import refit_news, term_of_series
from netsway.inference.families.numbers.audience import audience
from netsway.inference.families.numbers.echo import echo_evidence, unseen_echo
from netsway.inference.families.numbers.error_shape import ErrorShape, filters_volatility
from netsway.inference.families.numbers.jacobian import Jacobian
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.families.numbers.passes import Pass, motion_of, variances
from netsway.inference.families.numbers.products import MOST_AGENTS, regress_on_products
from netsway.inference.families.numbers.quadratic import Quadratic
from netsway.inference.families.numbers.regression import Tracks, regress
from netsway.inference.families.numbers.response import Response, refit_response
from netsway.inference.families.numbers.restricted import drift_slope, lasting_slopes
from netsway.inference.kernels import carry_back
from netsway.inference.models import Model
from netsway.inference.score_tests import huber_normaliser
from netsway.inference.search.features import Terms
from netsway.inference.search.fit import Fit, Likelihood, Listeners, Sums
from netsway.inference.search.term_priors import shrunk_noise
from netsway.inference.series import running_level
from netsway.model.dynamics import dynamics_named
from netsway.model.filtering.bundles import (
    CARELESS,
    INFORMATION,
    INFORMED_SQUARES,
    OFFSET,
    Noise,
    Smoothness,
)

QUIETEST = 1e-9  # The least noise variance, where all opinions together have variance 1.
_FASTEST_DRIFT = 0.3  # A view that took up more of a surprise would be the opinion's momentum.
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
    careless: float = 0.0  # The chance that an answer is given at random.
    errors: ErrorShape = ErrorShape()  # noqa: RUF009
    filter: Pass | None = None  # None while every opinion is known.
    quadratics: tuple[Quadratic, ...] = ()

    def regress(self, panel: NumberPanel, rows: Listeners, sums: Sums) -> None:
        features, about = self.terms.features, (panel.durations, panel.place, self.centres)
        if len(sums.grams) and self._by_products(panel):
            regress_on_products(panel.products, features, self.centres, rows, sums)
            return
        if self.filter is None:
            none, nones = np.empty((0, 0), np.float32), np.empty((0, 0, 0), np.float32)
            tracks = Tracks(panel.series, nones, none, none, none, nones, *about, none, np.empty(0))
        else:
            out = self.filter.over(panel)
            errors = out.residual, out.weight, out.carry
            tracks = Tracks(
                out.path,
                out.earlier,
                *errors,
                out.features,
                *about,
                out.uptake,
                self.filter.retained,
            )
            sums.measures[1] += out.totals[OFFSET, rows.agent]
            if self.model.crowd or self.model.speaker:
                features = features._replace(shared=features.shared.copy())
                features.shared[self.terms.named("crowd")] = out.voice[:-1]
        regress(tracks, features, self.errors.in_regression(self.model, panel), rows, sums)
        sums.measures[1] -= self.model.heavy_tails * huber_normaliser() * sums.measures[0]
        if len(sums.grams) and (jacobian := self._jacobian(panel)):
            jacobian.add_to(sums, rows, features.own)
        for quadratic in self.quadratics if len(sums.grams) else ():
            quadratic.add_to(sums, rows)

    def _by_products(self, panel: NumberPanel) -> bool:
        """Whether `panel.products` stand for the steps, and are the quicker way."""
        model, (agents, steps) = self.model, panel.shape
        plain = self.filter is None and not (model.heavy_tails or model.delayed)
        steady = not (any(self.errors) or self.terms.features.varying.any())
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

    def match(self, panel: NumberPanel, rows: Listeners, delays: int) -> Array:
        if delays == 1 and self._by_products(panel):
            matches = panel.products.match(self.terms.features, self.centres, rows)
            return matches[None] / np.sqrt(panel.variances + 1e-6).astype(np.float32)
        pushes, path, spread = (
            self.residuals(panel, rows).residuals,
            self.path(panel),
            panel.variances,
        )
        weights = 1 / self.errors.step_variances(self.model).astype(np.float32)
        if len(weights) and not filters_volatility(self.model, panel):
            pushes *= np.sqrt(weights)
        if self.filter is not None:
            if self.model.drift:  # A listener's view takes up what lasts in a source.
                path = path - running_level(path)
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
        return float(sums.measures[1].sum() - squares / 2 + joint - self.errors.complexity)

    def advance(self, panel: NumberPanel, fit: NumberFit, before: NumberFit) -> NumberFit:
        if jacobian := self._jacobian(panel):
            fit = fit.replace(error=np.maximum(fit.error - before.noise * jacobian.squares(fit), 0))
        errors, error = self._refit_errors(panel, fit, before)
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
        after = replace(self, errors=errors, persistence=persistence)
        if self.filter is not None and self.model.careless:
            count = self.filter.over(panel).totals[CARELESS] @ panel.moving
            after = replace(after, careless=float((count + 1) / (panel.known @ panel.moving + 2)))
        return after.follow(panel, fit)

    def follow(self, panel: NumberPanel, fit: NumberFit) -> NumberFit:
        """Return `fit` under this likelihood, with the filter that its coefficients imply."""
        model, named = self.model, self.terms.named
        hidden = model.noisy or model.careless or model.hidden_pushes or model.paced
        if panel.exact and not (hidden or dynamics_named(model.dynamics).continuous):
            return fit.replace(likelihood=self)
        terms = fit.terms.copy()
        terms[:, named("noise")] = terms[:, named("noise")].clip(0, NOISIEST)
        limits = (-SLOWEST_SHOCK, SLOWEST_SHOCK) if model.lasting else (0, _FASTEST_DRIFT)
        terms[:, named("drift")] = terms[:, named("drift")].clip(*limits)
        terms[:, named("news")] *= panel.hears_news[:, None]
        fit = fit.replace(terms=terms, likelihood=self)
        motion = motion_of(model, fit, self.centres, self.loudness)
        shock, answer = variances(fit, motion, model.lasting)
        start = np.zeros((2, len(terms)))  # Opinions vary by what the answers' noise leaves of 1.
        start[1] = max(1 - np.median(answer), 1 - NOISIEST)
        memory = np.ascontiguousarray(terms[:, named("memory")])
        news, drift = self.news(terms[:, named("news")]), terms[:, named("drift")].ravel()
        noise = Noise(
            shock, answer, start, *news, memory, self.heard, drift, model.lasting, self.careless
        )
        smoothness, response = Smoothness(self._bends, model.noisy), self.response
        pace, volatility = self.errors.in_filter(model, panel, answer)
        present = Pass(motion, noise, response.contacts(panel), smoothness, pace, volatility)
        if len(panel.campaigns) and (fit.round or self.goal is None):
            response = refit_response(panel, present, response, self.goal)
            present = replace(present, contacts=response.contacts(panel))
        heard = named("noise") if len(fit.shortlist) else ()
        clip = self.errors.in_regression(model, panel).clip
        quadratics = [audience(panel, present, fit, term, clip) for term in heard]
        quadratics += lasting_slopes(panel, present, fit) if model.lasting else ()
        quadratics += [drift_slope(panel, present, fit)] if model.drift else []
        likelihood = replace(self, filter=present, response=response, quadratics=tuple(quadratics))
        return fit.replace(likelihood=likelihood)

    def news(self, loadings: Matrix) -> tuple[Matrix, Vector]:
        """From each term's loadings, return those of each series, and the series' persistence."""
        series = np.arange(self.heard.max(initial=-1) + 1)
        term = term_of_series(len(series), len(self.persistence))
        return loadings.take(term, 1) * (self.heard.take(term, 1) == series), self.persistence[term]

    def _refit_errors(
        self, panel: NumberPanel, fit: NumberFit, before: NumberFit
    ) -> tuple[ErrorShape, Vector]:
        """Return their likeliest shape, and the squared error that gives each listener's noise."""
        model, shape, error = self.model, self.errors, fit.error
        if self.filter is not None and (len(panel.levels) or model.careless):
            out = self.filter.over(panel)
            informed = out.totals[INFORMED_SQUARES] / (out.totals[INFORMATION] + 1e-30)
            error = error * informed * panel.known / (np.vecdot(out.residual, out.residual) + 1e-30)
        if model.shapes_errors:
            unclipped = replace(self, model=replace(model, heavy_tails=False))
            sums = unclipped.residuals(panel, before.rows(np.arange(len(error))))
            shape, factor = shape.refitted(model, panel, np.abs(sums.residuals), self.path(panel))
            error = error * factor
        return shape, error
