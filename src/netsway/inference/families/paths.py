"""Where opinions went between the samples: through gaps, long steps and campaigns' jumps.

A regression on the ends of a step alone is biased, so the current model is walked from each sample
to the next. A missing opinion is the model's forecast of it, which never looks ahead.
"""

import math
import uuid
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.inference.search.fit import Fit
from netsway.runtime.jit import kernel

_SETTLED = 60.0  # After this many times the fastest listener's time scale, nothing moves much.


class Paths(NamedTuple):
    """Arrays [agent, step]. All but `mean` have no rows when there was no campaign."""

    mean: Array  # The mean opinion during the step.
    jump: Array  # How far campaigns moved it, and the variance of that.
    doubt: Array
    surprise: Array  # The opinion after the step, less its forecast.


class Response(NamedTuple):
    """A contact moves opinion x by u (shift - share x): `share` of what its u promises."""

    share: float = 0.0
    shift: float = 0.0
    error: float = 1.0  # The standard error of `share`.
    scatter: float = 1.0  # The variance of one person's move, over u².


@dataclass(frozen=True, eq=False)
class Course:
    """The current model, as the walk needs it."""

    starts: Indices
    source: Indices
    weight: Vector
    leak: Vector  # The rate at which each listener lets go of their own opinion.
    terms: Matrix
    shared: Array
    flowing: bool
    smooth: bool
    response: Response
    token: str = field(init=False, default_factory=lambda: uuid.uuid4().hex)

    @classmethod
    def of(cls, fit: Fit, rule: Any) -> "Course":
        listed = fit.shortlist
        kept = fit.coefficient > 1e-3 * fit.spread[listed.listener]
        weight = np.where(kept, fit.coefficient, 0)
        own = rule.terms.own
        leak = listed.by_listener(weight) - np.einsum("ik,ikj->i", fit.terms, own[:, :, :2])
        return cls(
            np.append(0, np.cumsum(kept))[listed.starts],
            listed.source[kept],
            weight[kept],
            leak,
            fit.terms * (1 - own[:, :, 2]),
            rule.terms.shared,
            rule.dynamics == "consensus",
            rule.smooth,
            rule.response or Response(),
        )


def walk(panel: Any, course: Course) -> Paths:
    """Walk the model through every step of the panel."""
    spent, shape = panel.campaigns, panel.series.shape
    extras = (np.zeros(shape if len(spent) else (0, 0), np.float32) for _ in range(3))
    paths = Paths(np.zeros(shape, np.float32), *extras)
    share, shift, _, scatter = course.response
    model = course.starts, course.source, course.weight, course.leak, course.terms, course.shared
    data = (
        panel.series,
        panel.moments[0].copy(),
        panel.durations,
        spent.row,
        spent.delay,
        spent.spend,
    )
    _walk(*data, *model, course.flowing, course.smooth, share, shift, scatter, *paths)
    return paths


def refit_response(
    panel: Any,
    course: Course,
    noise: Vector,
    goal: float | None,
    old: Response | None,
    fitted: bool,
) -> Response:
    """Estimate how far contacts moved people, from the steps that hold a campaign."""
    if not fitted and goal is not None:
        return Response(1.0, goal, scatter=0.1)
    old, spent = old or Response(), panel.campaigns
    steps = np.unique(spent.row[spent.row < panel.shape[1]])

    def surprise(share: float, shift: float) -> Paths:
        moved = Response(old.share + share, old.shift + shift, scatter=1.0)
        return walk(panel, replace(course, response=moved))

    here = surprise(0, 0)
    miss, reach = here.surprise[:, steps].ravel().astype(float), here.doubt[:, steps].ravel()
    directions = np.eye(2) if goal is None else np.array([[1.0, goal]])
    slopes = np.array([miss - surprise(*way).surprise[:, steps].ravel() for way in directions])
    level = np.repeat(noise, len(steps))
    weighted = slopes / (level + old.scatter * reach)
    # A weak prior holds `share` near 1 where all who were contacted stood equally far away.
    prior = np.diag([1.0, 0.01])[: len(directions), : len(directions)]
    covariance = np.linalg.inv(weighted @ slopes.T + prior)
    step = covariance @ (weighted @ miss + prior[0] * (1 - old.share))
    miss -= step @ slopes
    hit = (reach > 0) & (miss != 0)
    scatter = max((miss[hit] ** 2 - level[hit]).sum(), 0) / max(reach[hit].sum(), 1e-12)
    share, shift = np.array(old[:2]) + step @ directions
    return Response(share, shift, math.sqrt(covariance[0, 0]), max(2 * scatter, old.scatter / 10))


@kernel
def _drift(
    starts: Indices, source: Indices, weight: Vector, leak: Vector, x: Vector, out: Vector
) -> None:
    for i in range(len(x)):
        pull = -leak[i] * x[i]
        for e in range(starts[i], starts[i + 1]):
            pull += weight[e] * x[source[e]]
        out[i] = pull


@kernel
def _walk(
    series: Array,
    usual: Vector,
    durations: Vector,
    campaign_step: Indices,
    delay: Vector,
    spend: Matrix,
    starts: Indices,
    source: Indices,
    weight: Vector,
    leak: Vector,
    terms: Matrix,
    shared: Array,
    flowing: bool,
    smooth: bool,
    share: float,
    shift: float,
    scatter: float,
    mean: Array,
    jump: Array,
    doubt: Array,
    surprise: Array,
) -> None:
    agents, campaign, fastest = len(series), 0, 1e-9
    work = np.zeros((5, agents))
    x, area, push, term, slope = work[0], work[1], work[2], work[3], work[4]
    for i in range(agents):
        fastest = max(fastest, abs(leak[i]))
    for t in range(len(durations)):
        length, now = durations[t], 0.0
        for i in range(agents):
            if series[i, t] == series[i, t]:
                x[i] = series[i, t]
            elif t == 0 or durations[t - 1] == 0:
                x[i] = usual[i]
            area[i], push[i], mean[i, t] = 0.0, 0.0, x[i]
            for k in range(len(shared)):
                push[i] += terms[i, k] * shared[k, t]
        while campaign < len(delay) and campaign_step[campaign] < t:
            campaign += 1
        while now < length:
            until = length
            if campaign < len(delay) and campaign_step[campaign] == t:
                until = min(delay[campaign] if flowing else np.floor(delay[campaign]), length)
                if until <= now:
                    for i in range(agents):
                        u = spend[campaign, i]
                        jump[i, t] += u * (shift - share * x[i])
                        doubt[i, t] += u * u * scatter
                        x[i] += u * (shift - share * x[i])
                    campaign += 1
                    continue
            busy = min(until - now, _SETTLED / fastest if flowing else 1000.0)
            pieces = math.ceil(busy * fastest if flowing else busy)
            h = busy / pieces
            for _ in range(pieces):  # A Taylor series, or its first term alone for step dynamics.
                for i in range(agents):
                    term[i] = x[i]
                    area[i] += h * x[i]
                for order in range(1, 20 if flowing else 2):
                    _drift(starts, source, weight, leak, term, slope)
                    size = 0.0
                    for i in range(agents):
                        term[i] = (slope[i] + (push[i] if order == 1 else 0.0)) * h / order
                        x[i] += term[i]
                        area[i] += term[i] * h / (order + 1) if flowing else 0.0
                        size += term[i] * term[i]
                    if size < agents * (1e-13 if smooth else 1e-6):
                        break
            for i in range(agents):
                area[i] += (until - now - busy) * x[i]
                x[i] = min(max(x[i], -1e3), 1e3)
            now = until
        if length == 0:
            continue
        for i in range(agents):
            miss = series[i, t + 1] - x[i]
            term[i], mean[i, t] = miss if miss == miss else 0.0, area[i] / length
            if len(surprise):
                surprise[i, t] = term[i]
        if smooth:  # Bend the path to meet the next sample: half the miss, plus s/12 of its pull.
            _drift(starts, source, weight, leak, term, slope)
            for i in range(agents):
                bend = length / math.sqrt(144 + 4 * (leak[i] * length) ** 2)
                mean[i, t] += term[i] / 2 - bend * slope[i]
