"""Continuous opinions: regress each change on how far the others stood from the listener."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.inference.families.panel import Panel
from netsway.inference.families.paths import Course, refit_response
from netsway.inference.kernels import CHUNK, add_gram, workspace
from netsway.inference.search.fit import Fit, Rows, Rule
from netsway.inference.search.priors import shrunk_noise
from netsway.inference.search.terms import Term, Terms, outside_terms, remember
from netsway.runtime.jit import inlined, kernel

QUIETEST = 1e-9  # The least noise variance, where all opinions together have variance 1.


@dataclass(frozen=True, eq=False)
class ContinuousRule(Rule):
    dynamics: str
    terms: Terms
    smooth: bool = False  # Opinions glide between samples, with too little noise to matter.
    blurred: bool = False  # What noise there is lies in the answers, not in the opinions.
    course: Course | None = None
    goal: float | None = None
    response: Any = None
    unsteady: float = (
        0.0  # The noise's variance grows by this, times the squared distance from the middle.
    )
    alike: float = 0.0  # If set, everybody's noise is this multiple of the pooled one.
    clip: float = math.inf  # Residuals beyond this many standard deviations count as this many.

    @classmethod
    def of(
        cls, dynamics: str, panel: Panel, goal: float | None, wary: bool = False
    ) -> "ContinuousRule":
        """Start with an anchor. When `wary`, each person keeps a level of their own in each run."""
        levels = outside_terms(panel.topic, panel.drivers, 1.0, 1.0)
        if wary:
            levels = [
                t._replace(spread=30.0, fixed=True) if t.name == "level" else t for t in levels
            ]
            run = np.cumsum(panel.age == 0) - 1
            if run[-1] > panel.topic.max() and panel.age.max() >= 3:
                levels += [
                    Term("run", run == k, spread=30.0, fixed=True) for k in range(1, run[-1] + 1)
                ]
        terms = Terms.of((Term("anchor", now=-1.0, mean=0.05), *levels), *panel.shape)
        return cls(dynamics, terms, goal=goal)

    def noise(self, panel: Panel) -> Vector:
        """Return the variances to start from: those of the changes."""
        return shrunk_noise(panel.squared_change * panel.known, panel.known, QUIETEST)

    def regress(self, panel: Panel, rows: Rows, grams: Vector, residuals: Array) -> Matrix:
        measures, paths = np.zeros((2, len(rows.listeners))), panel.paths(self.course)
        data = panel.series, paths.mean, paths.jump, paths.doubt, panel.durations
        options = (
            self.dynamics == "consensus",
            self.smooth,
            self.blurred,
            self.clip,
            self.unsteady,
            panel.middle if self.unsteady else np.empty(0),
        )
        _regress(
            *data, self.terms.shared, self.terms.own, *rows, *options, grams, residuals, measures
        )
        return measures

    def advance(self, panel: Panel, fit: Fit, before: Fit) -> Fit:
        noise = shrunk_noise(fit.error, fit.freedom, QUIETEST)
        if self.clip < math.inf:  # For one who seldom moves, clipping would shrink it without end.
            noise = np.maximum(noise, panel.squared_change / 100)
        if self.smooth:  # With few steps, one who moves slowly would pass for a noisy leader.
            usual = np.median(noise[panel.moving]) if panel.moving.any() else QUIETEST
            noise = np.minimum(noise, usual * np.maximum(5, panel.known**2 / 20))
        if self.alike:
            noise[:] = self.alike * max(fit.error.sum() / max(fit.freedom.sum(), 1), QUIETEST)
        return self.follow(panel, replace(fit, noise=np.maximum(noise, before.noise / 10)))

    def follow(self, panel: Panel, fit: Fit) -> Fit:
        """Return `fit` under this rule, with the paths that its own coefficients imply."""
        if self.dynamics == "degroot" and panel.plain:
            return replace(fit, rule=replace(self, course=None))
        course, response = Course.of(fit, self), self.response
        if len(panel.campaigns):
            response = refit_response(panel, course, fit.noise, self.goal, response, fit.round > 0)
            course = replace(course, response=response)
        return replace(fit, rule=replace(self, course=course, response=response))


@inlined
def _link(fading: float) -> float:
    """Return minus the correlation of successive errors. `fading` is the rate times the step."""
    return max(1 - 0.35 * fading**2, 0.0) / (2 + 0.7 * fading**2)


@kernel
def _regress(
    series: Array,
    path: Array,
    jump: Array,
    doubt: Array,
    durations: Vector,
    shared: Array,
    own: Matrix,
    listeners: Indices,
    starts: Indices,
    source: Indices,
    coefficient: Vector,
    term_coefficient: Matrix,
    noise: Vector,
    flowing: bool,
    smooth: bool,
    blurred: bool,
    clip: float,
    unsteady: float,
    middle: Vector,
    grams: Vector,
    residuals: Array,
    measures: Matrix,
) -> None:
    """Fill `grams`, or `residuals` if that has rows. Both sides are changes per period."""
    (terms, steps), offset = shared.shape, 0
    work = workspace(5, noise)
    mine, fitted, weight, start, later = work[0], work[1], work[2], work[3], work[4]
    longest = 0
    for k in range(len(listeners)):
        longest = max(longest, starts[k + 1] - starts[k])
    design = workspace(longest + terms + 1, noise)
    for k in range(len(listeners)):
        i, ties = listeners[k], starts[k + 1] - starts[k]
        side = ties + terms + 1
        gram = grams[offset : offset + side * side].reshape(-1, side)
        offset += side * side
        rate = 1e-6
        for e in range(starts[k], starts[k + 1]):
            rate += coefficient[e]
        for term in range(terms):
            rate = max(rate - term_coefficient[k, term] * own[i, term, 0], 1e-6)
        # Along its own path the model answers a change of weight less than the regressors do.
        slope = math.exp(-min(rate, 1.5) / 2) if flowing and not smooth else 1.0
        slope *= 0.93 if clip < math.inf else 1.0  # Clipped residuals do not answer at all.
        length = scale = -1.0
        carried, past, held, beyond = np.zeros(side), np.zeros((terms, 2)), 0.0, 0.0
        for first in range(0, steps, CHUNK):
            count = min(CHUNK, steps - first)
            y = design[side - 1]
            for t in range(count):
                at = first + t
                if durations[at] != length:
                    length = durations[at]
                    # Shocks pile up over a long step until the listener forgets them.
                    piled = (
                        1.0 if smooth else math.expm1(-2 * rate * length) / math.expm1(-2 * rate)
                    )
                    scale = length / math.sqrt(piled * noise[k]) if length else 0.0
                change = np.float64(series[i, at + 1]) - series[i, at]
                known = change == change and length > 0
                weight[t], mine[t], fitted[t] = scale if known else 0.0, path[i, at], 0.0
                if len(jump) and known:
                    change -= jump[i, at]
                    weight[t] /= math.sqrt(1 + doubt[i, at] / noise[k])
                if unsteady and known:
                    weight[t] /= math.sqrt(1 + unsteady * (series[i, at] - middle[at]) ** 2)
                if known and weight[t] != scale:
                    measures[1, k] += math.log(weight[t] / scale)
                y[t] = change / length if known else 0.0
                later[t] = series[i, at + 1] if known else 0.0
                start[t] = series[i, at] if series[i, at] == series[i, at] else mine[t]
                measures[0, k] += known
                if known and length != 1:
                    measures[1, k] += math.log(scale * math.sqrt(noise[k]) / length)
                if known and smooth:  # The change stands inside its own regressors: the Jacobian.
                    measures[1, k] += min(rate * length, 2.0) / 2
            for r in range(ties):
                line, factor = path[source[starts[k] + r], first:], coefficient[starts[k] + r]
                if len(residuals) and factor < 1e-4 * rate:
                    continue
                for t in range(count):
                    design[r, t] = (line[t] - mine[t]) * weight[t] * slope
                    fitted[t] += factor * design[r, t]
            for term in range(terms):
                r, line, factor = ties + term, shared[term, first:], term_coefficient[k, term]
                a, b = own[i, term, 0], own[i, term, 1]
                if own[i, term, 2]:
                    remember(start, line, past[term], count, design[r])
                else:
                    for t in range(count):
                        design[r, t] = line[t] + a * mine[t] + b * later[t]
                for t in range(count):
                    design[r, t] *= weight[t] * slope
                    fitted[t] += factor * design[r, t]
            for t in range(count):
                miss = y[t] * weight[t] - fitted[t] / slope
                mine[t] = min(max(miss, -clip), clip)
                y[t] = fitted[t] + mine[t]
                beyond += (miss - mine[t]) * mine[t]  # Huber's loss is linear past the clip.
            for t in range(count if blurred else 0):
                # One answer's error ends a step and starts the next: a Kalman filter undoes that.
                plain = durations[first + t] / math.sqrt(noise[k])
                link = _link(rate * durations[first + t]) * weight[t] / plain if weight[t] else 0.0
                gain = link * held
                shrink = 1 / math.sqrt(1 - gain * gain)
                for r in range(side):
                    design[r, t] = carried[r] = (design[r, t] + gain * carried[r]) * shrink
                held = shrink * weight[t] / plain if weight[t] else 0.0
                measures[1, k] += math.log(shrink)
            if len(residuals):
                for t in range(count):
                    residuals[k, first + t] = mine[t]
            else:
                add_gram(design, side, count, gram)
        measures[1, k] -= measures[0, k] * math.log(noise[k]) / 2 + beyond
