"""Hidden opinions from noisy, ordered and missing answers, step by step and never looking ahead.

Each person has a scalar Kalman filter, whose inputs are their sources' filtered opinions. The
innovations give the likelihood (Harvey 1989), and the gains give its derivatives.
"""

import math

import numpy as np

from netsway.arrays import Vector
from netsway.model.filtering.bundles import (
    Filtered,
    FilterState,
    Lasting,
    Noise,
    Readings,
    Smoothness,
)
from netsway.model.filtering.lasting import push_shocks, push_views, take_up
from netsway.model.filtering.motion import EARLIER, RECENT, Motion, TimedContacts, cross_step
from netsway.model.filtering.news import NewsState, carry_on
from netsway.model.filtering.ordered import as_reading
from netsway.model.filtering.update import correct, interpolate_paths, take_answers
from netsway.runtime.jit import kernel, subroutine

MEMORIES = (0.0, 0.7, 0.95)  # Running means over the last step, about three, and about twenty.


def run_filter(
    readings: Readings,
    motion: Motion,
    noise: Noise,
    contacts: TimedContacts,
    smoothness: Smoothness = Smoothness(),  # noqa: B008
    delays: int = 0,
    earlier: bool = False,
) -> Filtered:
    """Filter the whole table.

    Under whole-step dynamics, it remembers the opinions of `delays` periods, or of as many as the
    ties need. With `earlier`, it also records their paths.
    """
    (agents, samples), series = readings.values.shape, len(noise.persistence)
    features = 1 + noise.recorded.shape[1] + noise.memory.shape[1] + (len(noise.drift) > 0)
    path, surprise, residual, weight, carry = np.zeros((5, agents, samples), np.float32)
    delays = max(delays, int(motion.lag.max(initial=0)))
    work = np.zeros((RECENT + 2 * delays, agents))
    out = Filtered(
        path,
        np.zeros((earlier * delays, agents, samples), np.float32),
        surprise,
        residual,
        weight,
        carry,
        features=np.zeros((features, agents, samples), np.float32),
        voice=np.zeros(samples),
        news=np.zeros((2, series, samples)),
        totals=np.zeros((4, agents)),
        joint=np.zeros(samples),
        variance=np.zeros(agents),
        recent=np.zeros((delays, agents)),
        pushed=np.zeros(len(noise.drift)),
        uptake=np.zeros((len(noise.drift), samples), np.float32),
    )
    kept, reach, left, correction, surprises, precision, information = np.zeros((7, agents))
    exposure = np.zeros((agents, series))
    state = FilterState(
        work,
        out.variance,
        np.zeros(agents, bool),
        kept,
        reach,
        left,
        correction,
        surprises,
        precision,
        information,
        np.zeros(noise.memory.shape),
        np.zeros(agents),
        Lasting(*np.zeros((4, agents))),
        NewsState(
            np.zeros(series), np.zeros((series, series)), exposure, np.zeros((6, series, series))
        ),
    )
    _filter(readings, motion, noise, contacts, smoothness, state, out)
    out.recent[:] = work[RECENT::2]  # A strided view is another type, which would compile anew.
    out.pushed[:] = noise.drift * state.surprised[: len(noise.drift)]
    return out


@kernel
def _filter(
    readings: Readings,
    motion: Motion,
    noise: Noise,
    contacts: TimedContacts,
    smoothness: Smoothness,
    state: FilterState,
    out: Filtered,
) -> None:
    durations, x, path = readings.durations, state.work[0], out.path
    push, last, accumulated = np.empty(len(x)), np.empty(len(x)), np.empty(len(x))
    age, campaign, known_length = 0, np.int64(0), -1.0
    for t in range(len(durations) + 1):
        if age == 0:
            _begin(readings, noise, t, state)
        length = durations[t] if t < len(durations) else 0.0
        if length == 0:
            for i in range(len(x)):
                path[i, t] = x[i]
            age = 0
            continue
        if length != known_length or len(readings.pace):
            _discretise(motion, smoothness.smooth, length, state, accumulated)
            known_length = length
        _pushes(motion, noise, t, age, last, state, out, push)
        volatility = readings.volatility[t] if len(readings.volatility) else 1.0
        if len(noise.drift):
            follows, slopes = readings.place[t] > 0, out.features[-1]
            if noise.fades:
                push_shocks(motion, noise, t, follows, length, volatility, state, slopes, push)
            else:
                push_views(noise, t, follows, state, slopes, push)
        tolerance = 1e-13 if smoothness.smooth else 1e-6
        campaign = cross_step(motion, contacts, campaign, t, length, push, tolerance, state.work)
        if len(readings.pace):
            _hasten(readings.pace[t], last, state)
        _predict_variances(noise, contacts.scatter, volatility, accumulated, t, state, out)
        take_answers(readings, noise, t + 1, state, out)
        if smoothness.smooth:
            interpolate_paths(motion, noise, smoothness.noisy, t, length, state, out)
        else:
            correct(noise.recorded, t, state, out)
        if len(noise.drift):
            take_up(noise, t, state, out)
        for i in range(len(x)):
            out.voice[t] += motion.loudness[i] * path[i, t]
        if len(noise.persistence):
            carry_on(state.news, noise.persistence, length, state.variance)
        age += 1


@subroutine
def _begin(readings: Readings, noise: Noise, sample: int, state: FilterState) -> None:
    """Start a run from its first answers."""
    x, variance, news = state.work[0], state.variance, state.news
    for i in range(len(x)):
        x[i], variance[i] = noise.start[0, i], noise.start[1, i]
        state.left[i] = state.correction[i] = state.lasting.covariance[i] = 0.0
        answer = readings.values[i, sample]
        state.seen[i] = answer == answer
        if answer == answer:
            surprise, total = answer - x[i], variance[i] + noise.answer[i]
            if len(readings.levels):
                surprise, total, _ = as_reading(readings.levels, answer, x[i], total)
            x[i] += variance[i] / total * surprise
            variance[i] *= 1 - variance[i] / total
        for row in range(RECENT, len(state.work)):  # Until then, opinions stood still.
            state.work[row, i] = x[i]
    for k in range(len(news.mean)):
        news.mean[k] = 0.0
        for m in range(len(news.mean)):
            news.covariance[k, m] = (k == m) / (1 - noise.persistence[k] ** 2)
        for i in range(len(x)):
            news.exposure[i, k] = 0.0


@subroutine
def _discretise(
    motion: Motion, smooth: bool, length: float, state: FilterState, accumulated: Vector
) -> None:
    """Work out what a step of this length keeps of an opinion, of a push and of the shocks."""
    for i in range(len(accumulated)):
        leak = max(motion.leak[i], 1e-6)
        # A listener who overshoots in each step is taken to forget everything.
        rate = leak if motion.continuous else -math.log(max(1 - leak, 1e-9))
        state.kept[i] = math.exp(-rate * length)
        state.reach[i] = -math.expm1(-rate * length) / (leak if motion.continuous else min(leak, 1))
        accumulated[i] = math.expm1(-2 * rate * length) / math.expm1(-2 * rate)
        if smooth:
            state.reach[i], accumulated[i] = length, 1.0


@subroutine
def _pushes(
    motion: Motion,
    noise: Noise,
    t: int,
    age: int,
    last: Vector,
    state: FilterState,
    out: Filtered,
    push: Vector,
) -> None:
    """Sum what holds throughout a step: outside series, news and the own past."""
    x, gaps, features = state.work[0], state.gaps, out.features
    constant, effect, outside = motion.constant, motion.effect, motion.outside
    news, loading, memory = state.news.mean, noise.loading, noise.memory
    for i in range(len(x)):
        total = constant[i]
        for k in range(len(outside)):
            total += effect[i, k] * outside[k, t]
        for k in range(len(news)):
            total += loading[i, k] * news[k]
        for k in range(gaps.shape[1]):
            decay = min(MEMORIES[k], 1 - 1 / max(age, 1))
            gaps[i, k] = x[i] - last[i] + decay * gaps[i, k] if age else 0.0
            features[1 + noise.recorded.shape[1] + k, i, t] = gaps[i, k]
            total += memory[i, k] * gaps[i, k]
        push[i], last[i] = total, x[i]


@subroutine
def _hasten(pace: float, start: Vector, state: FilterState) -> None:
    """Multiply the step's expected change by `pace`."""
    x = state.work[0]
    for i in range(len(x)):
        x[i], state.kept[i] = start[i] + pace * (x[i] - start[i]), 1 - pace * (1 - state.kept[i])
        state.reach[i] *= pace


@subroutine
def _predict_variances(
    noise: Noise,
    scatter: float,
    volatility: float,
    accumulated: Vector,
    t: int,
    state: FilterState,
    out: Filtered,
) -> None:
    """Carry the errors' variances through the step, and record how a push carries."""
    mean, contacted = state.work[1], state.work[4]
    variance, kept, reach, exposure = state.variance, state.kept, state.reach, state.news.exposure
    shock, loading, left, correction = noise.shock, noise.loading, state.left, state.correction
    path, carry, features = out.path, out.carry, out.features
    for i in range(len(mean)):
        path[i, t] = mean[i]
        for k in range(len(out.earlier)):
            out.earlier[k, i, t] = state.work[EARLIER + 2 * k, i]
        shocks = shock[i] * accumulated[i] * volatility + state.lasting.added[i]
        variance[i] = kept[i] ** 2 * variance[i] + shocks + scatter * contacted[i]
        carry[i, t] = kept[i] * left[i] / reach[i]
        # More noise in the answers means that less of the last surprise is believed.
        features[0, i, t] = -kept[i] * correction[i] / reach[i]
        for k in range(exposure.shape[1]):
            exposure[i, k] = kept[i] * exposure[i, k] + reach[i] * loading[i, k]
