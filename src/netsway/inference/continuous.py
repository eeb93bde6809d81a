"""Continuous opinions: regress each change on how far the others stood from the listener."""

import math
import threading
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.data.bits import blocks
from netsway.data.campaigns import Campaigns
from netsway.data.observations import Observations
from netsway.inference.kernels import CHUNK, add_gram, inlined, kernel, workspace
from netsway.inference.order import canonical_order
from netsway.inference.paths import Course, Paths, refit_response, walk
from netsway.inference.priors import shrunk_noise
from netsway.inference.rounds import Fit, Rows
from netsway.inference.terms import Term, Terms, outside_terms, remember

QUIETEST = 1e-9  # The least noise variance, where all opinions together have variance 1.
_walking = threading.Lock()


@dataclass(frozen=True, eq=False)
class Panel:
    """Standardised opinions, by agent in canonical order. Step t leads from sample t to t + 1."""

    order: Indices
    series: Array  # float32 [agent, sample]
    centre: float
    scale: float
    durations: Vector  # In periods; 0 where one run ends and the next begins.
    complete: bool
    campaigns: Campaigns  # With delays in periods.
    topic: Indices
    drivers: Matrix
    moments: Matrix  # Rows, by agent: mean, variance, usable steps, mean squared change.
    _walked: dict[Any, Paths] = field(default_factory=dict)

    @classmethod
    def of(cls, data: Observations) -> "Panel":
        values = data.values
        samples, agents = values.shape
        parts = list(blocks(samples, min(agents, 2048)))
        origin = (
            float(np.nanmax(values[parts[0]], initial=-np.inf).astype(float))
            if not data.complete
            else float(values[0].max())
        )
        origin = origin if math.isfinite(origin) else 0.0
        sums = np.zeros((3, agents))
        for part in parts:
            block = np.subtract(values[part], origin, dtype=float)
            sums[0] += len(block) if data.complete else np.isfinite(block).sum(axis=0)
            block = block if data.complete else np.nan_to_num(block, copy=False)
            sums[1:] += block.sum(axis=0), np.einsum("ti,ti->i", block, block)
        cells, shift, square = sums.sum(axis=1)
        centre, scale = (
            origin + shift / cells,
            math.sqrt(max(square / cells - (shift / cells) ** 2, 0)) or 1.0,
        )
        # Rounding to float32 also removes every trace of the user's units.
        series = np.empty((agents, samples), np.float32)
        for part in parts:
            series[:, part] = (np.subtract(values[part], centre, dtype=float) / scale).T
        durations = np.round(np.diff(data.times) / data.period, 6)
        durations[data.starts[1:-1] - 1] = 0
        moments = _moments(series, durations)
        order = canonical_order(moments[4], data.agents)
        _reorder(series, order)
        spent = data.campaigns
        spent = Campaigns(
            spent.row,
            np.round(spent.delay / data.period, 6),
            np.ascontiguousarray(spent.spend[:, order]),
        )
        topic = data.run_topic[data.run_of(np.arange(samples - 1))]
        parts = (durations, data.complete, spent, topic, data.drivers[:-1], moments[:4, order])
        return cls(order, series, centre, scale, *parts)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.series), len(self.durations)

    @property
    def known(self) -> Vector:
        """The number of usable steps of each agent."""
        return self.moments[2]

    @cached_property
    def middle(self) -> Vector:
        """The mean of the known opinions at the start of each step."""
        states = self.states(slice(None))
        return np.nansum(states, axis=0, dtype=float) / np.maximum(
            np.isfinite(states).sum(axis=0), 1
        )

    @cached_property
    def age(self) -> Indices:
        """The number of steps since each step's run began."""
        steps = np.arange(len(self.durations))
        return steps - np.maximum.accumulate(steps * np.append(True, self.durations[:-1] == 0))

    @property
    def moving(self) -> Array:
        return self.moments[3] > 0

    @property
    def means(self) -> Vector:
        return self.moments[0]

    @cached_property
    def glides(self) -> bool:
        """Whether opinions mostly keep their direction from one step to the next."""
        changes = np.diff(self.series[:256, :257]) * (self.durations[:256] > 0)
        changes[:, self.campaigns.row[self.campaigns.row < changes.shape[1]]] = 0
        turns = np.sign(np.nan_to_num(changes[:, 1:] * changes[:, :-1]))
        return bool(turns.sum() >= 0.2 * np.abs(turns).sum() > 0)

    @cached_property
    def settles(self) -> bool:
        """Whether opinions move far more at the start of a run than later: a fading transient."""
        changes = np.square(np.diff(self.series[:256, :257]))
        inside = self.durations[:256] > 0
        first = inside & ~np.append(False, inside[:-1])
        sizes = np.nan_to_num(changes).mean(axis=0)
        return bool((inside & ~first).any() and sizes[first].mean() > 4 * np.median(sizes[inside]))

    @cached_property
    def plain(self) -> bool:
        """Whether each step is one period between two whole samples, with no campaign."""
        even = ((self.durations == 1) | (self.durations == 0)).all()
        return bool(even and self.complete and not len(self.campaigns))

    @property
    def variances(self) -> Vector:
        return self.moments[1]

    @property
    def inside(self) -> Array:
        """Whether each step lies within a run."""
        return self.durations > 0

    def states(self, agents: Any, later: bool = False) -> Array:
        """Return some agents' opinions at the start or the end of each step."""
        return self.series[agents, 1:] if later else self.series[agents, :-1]

    def paths(self, course: Course | None) -> Paths:
        """Return where opinions went between the samples. Each worker walks once a round."""
        if course is None:
            absent = np.empty((0, 0), np.float32)
            return Paths(self.series, absent, absent, absent)
        with _walking:
            if course.token not in self._walked:
                self._walked.clear()
                self._walked[course.token] = walk(self, course)
            return self._walked[course.token]

    def match(self, residuals: Array, rule: "ContinuousRule") -> Array:
        """Return each residual series' product with each source, centred and of length 1."""
        residuals -= residuals.mean(axis=1, keepdims=True)
        match = residuals @ self.paths(rule.course).mean[:, :-1].T
        return match / np.sqrt((self.variances + 1e-6) * self.shape[1]).astype(np.float32)


@kernel
def _moments(series: Array, durations: Vector) -> Matrix:
    """Return rows of each agent's mean, variance, usable steps, mean squared change and digest."""
    out, waves = np.zeros((5, len(series))), np.empty(series.shape[1])
    for t in range(len(waves)):
        waves[t] = math.sin(1 + t * t % 1009)
    for i in range(len(series)):
        count = total = square = steps = change = digest = 0.0
        for t in range(len(waves)):
            known = series[i, t] == series[i, t]
            x = np.float64(series[i, t]) if known else 0.0
            count, total, square = count + known, total + x, square + x * x
            digest += (x + known) * waves[t]
        for t in range(len(durations)):
            move = series[i, t + 1] - series[i, t]
            usable = (move == move) & (durations[t] > 0)
            steps, change = steps + usable, change + (move * move if usable else 0.0)
        mean = total / max(count, 1)
        out[0, i], out[1, i] = mean, max(square / max(count, 1) - mean * mean, 0)
        out[2, i], out[3, i], out[4, i] = steps, change / max(steps, 1), digest
    return out


def _reorder(series: Array, order: Indices) -> None:
    """Permute the rows a few columns at a time, since a second copy may not fit."""
    for part in blocks(series.shape[1], min(len(series), 512)):
        series[:, part] = series[order, part]


@dataclass(frozen=True, eq=False)
class ContinuousRule:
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
        return shrunk_noise(panel.moments[3] * panel.known, panel.known, QUIETEST)

    def grams(self, panel: Panel, rows: Rows) -> tuple[Vector, Matrix]:
        sides = np.diff(rows.starts) + len(self.terms.parts) + 1
        grams = np.zeros(sides @ sides)
        return grams, self._pass(panel, rows, grams, np.empty((0, 0), np.float32))

    def residuals(self, panel: Panel, rows: Rows) -> Array:
        residuals = np.empty((len(rows.listeners), panel.shape[1]), np.float32)
        self._pass(panel, rows, np.empty(0), residuals)
        return residuals

    def _pass(self, panel: Panel, rows: Rows, grams: Vector, residuals: Array) -> Matrix:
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
    """Return minus the correlation of successive errors, when `fading` is the rate times the step."""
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
                # One answer's error ends a step and starts the next: filter that out, as Kalman does.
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
