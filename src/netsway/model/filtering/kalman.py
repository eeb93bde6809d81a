"""Hidden opinions from noisy, ordered and missing answers, step by step and never looking ahead.

Each person has a scalar Kalman filter, whose inputs are their sources' filtered opinions. The
innovations give the likelihood (Harvey 1989), and the gains give its derivatives.
"""

import math
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.model.filtering.motion import Contacts, Motion, cross_step, drift
from netsway.model.filtering.news import NewsState, add_spread, carry_on, condition
from netsway.model.filtering.ordered import as_reading
from netsway.runtime.jit import kernel, subroutine

MEMORIES = (0.0, 0.7, 0.95)  # Running means over the last step, about three, and about twenty.
_WILDEST = 1e3  # In standard deviations of all answers: an unstable model must not overflow.


class Readings(NamedTuple):
    """Answers, scaled so that their spread is about 1. Step t leads from sample t to t + 1."""

    values: Array  # float32 [agent, sample], with NaN where there is none.
    durations: Vector  # In periods; 0 where one run ends and the next begins.
    levels: Vector  # The possible answers in order, or none if any number can be given.


class Noise(NamedTuple):
    """Variances by agent, and the causes that are not recorded."""

    shock: Vector  # Over one period.
    answer: Vector
    start: Matrix  # Rows: the mean and the variance of an opinion when a run begins.
    loading: Matrix  # [agent, series of news]
    persistence: Vector
    memory: Matrix  # [agent, MEMORIES or none]: the push of an opinion less its running means.


class Smoothness(NamedTuple):
    """For opinions that move with no shocks. Paths are bent to meet the next answer, and the
    residual is what that path leaves of the change: an equation error, of variance `Noise.shock`.
    """

    smooth: bool = False
    noisy: bool = False  # That error comes from the answers, so successive ones are correlated.


class Filtered(NamedTuple):
    """Arrays are float32 [agent, step], with one spare step for the last sample.

    A push p(t) moves the standardised forecast of the next answer by weight(t) a(t), where
    a(t) = p(t) + carry(t) a(t - 1).
    """

    path: Array  # The mean opinion during the step; in the last place, the present opinion.
    surprise: Array  # The next answer less its forecast, or 0 where it does not count.
    residual: Array  # The same, given the others' answers too, over its standard deviation.
    weight: Array
    carry: Array
    features: Array  # [noise in answers, then news, then memories; agent; step]: their pushes.
    voice: Vector  # The crowd's opinion during each step.
    news: Array  # [mean or variance, series, step], given the answers at the step's end.
    totals: Matrix  # Rows by agent: OFFSET, INFORMATION, INFORMED_SQUARES.
    joint: Vector  # By step: the joint log likelihood, less the sum of the conditional ones.
    variance: Vector  # Of each present opinion.


# The log likelihood is OFFSET - Σ residual² / 2. An ordered answer has less INFORMATION than 1.
OFFSET, INFORMATION, INFORMED_SQUARES = range(3)


class _State(NamedTuple):
    work: Matrix  # See `cross_step`: the first row holds the opinions.
    variance: Vector
    seen: Array  # Whether the agent has answered in this run. A first answer does not count.
    kept: Vector  # The share of an opinion that outlasts this step...
    reach: Vector  # ...and how far a unit push moves it.
    left: Vector  # The effect of the last step's unit push, after its answer.
    correction: Vector  # The last surprise, over its variance.
    surprise: Vector
    precision: Vector  # Of the surprise, given the news; 0 where there is no answer.
    information: Vector
    gaps: Matrix  # [agent, memory]: the opinion less its running mean.
    news: NewsState


def run_filter(
    readings: Readings,
    motion: Motion,
    noise: Noise,
    contacts: Contacts,
    smoothness: Smoothness = Smoothness(),  # noqa: B008
) -> Filtered:
    """Filter the whole table."""
    (agents, samples), series = readings.values.shape, len(noise.persistence)
    features = 1 + series + noise.memory.shape[1]
    path, surprise, residual, weight, carry = np.zeros((5, agents, samples), np.float32)
    out = Filtered(
        path,
        surprise,
        residual,
        weight,
        carry,
        features=np.zeros((features, agents, samples), np.float32),
        voice=np.zeros(samples),
        news=np.zeros((2, series, samples)),
        totals=np.zeros((3, agents)),
        joint=np.zeros(samples),
        variance=np.zeros(agents),
    )
    kept, reach, left, correction, surprises, precision, information = np.zeros((7, agents))
    state = _State(
        np.zeros((5, agents)),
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
        NewsState(
            *map(np.zeros, (series, (series, series), (agents, series), (5, series, series)))
        ),
    )
    _filter(readings, motion, noise, contacts, smoothness, state, out)
    return out


@kernel
def _filter(
    readings: Readings,
    motion: Motion,
    noise: Noise,
    contacts: Contacts,
    smoothness: Smoothness,
    state: _State,
    out: Filtered,
) -> None:
    durations, x, path = readings.durations, state.work[0], out.path
    push, last, piled = np.empty(len(x)), np.empty(len(x)), np.empty(len(x))
    age, known_length = 0, -1.0
    for t in range(len(durations) + 1):
        if age == 0:
            _begin(readings, noise, t, state)
        length = durations[t] if t < len(durations) else 0.0
        if length == 0:
            for i in range(len(x)):
                path[i, t] = x[i]
            age = 0
            continue
        if length != known_length:
            _fading(motion, smoothness.smooth, length, state, piled)
            known_length = length
        _pushes(motion, noise, t, age, last, state, out, push)
        tolerance = 1e-13 if smoothness.smooth else 1e-6
        cross_step(motion, contacts, t, length, push, tolerance, state.work)
        _spread(noise, contacts.scatter, piled, t, state, out)
        _surprises(readings, noise, t + 1, state, out)
        if smoothness.smooth:
            _bend(motion, noise, smoothness.noisy, t, length, state, out)
        else:
            _update(t, state, out)
        for i in range(len(x)):
            out.voice[t] += motion.loudness[i] * path[i, t]
        if len(noise.persistence):
            carry_on(state.news, noise.persistence, length, state.variance)
        age += 1


@subroutine
def _begin(readings: Readings, noise: Noise, sample: int, state: _State) -> None:
    """Start a run from its first answers."""
    x, variance, news = state.work[0], state.variance, state.news
    for i in range(len(x)):
        x[i], variance[i] = noise.start[0, i], noise.start[1, i]
        state.left[i] = state.correction[i] = 0.0
        answer = readings.values[i, sample]
        state.seen[i] = answer == answer
        if answer == answer:
            surprise, total = answer - x[i], variance[i] + noise.answer[i]
            if len(readings.levels):
                surprise, total, _ = as_reading(readings.levels, answer, x[i], total)
            x[i] += variance[i] / total * surprise
            variance[i] *= 1 - variance[i] / total
    for k in range(len(news.mean)):
        news.mean[k] = 0.0
        for m in range(len(news.mean)):
            news.covariance[k, m] = (k == m) / (1 - noise.persistence[k] ** 2)
        for i in range(len(x)):
            news.exposure[i, k] = 0.0


@subroutine
def _fading(motion: Motion, smooth: bool, length: float, state: _State, piled: Vector) -> None:
    """Work out what a step of this length keeps of an opinion, of a push and of the shocks."""
    for i in range(len(piled)):
        leak = max(motion.leak[i], 1e-6)
        # A listener who overshoots in each step is taken to forget everything.
        rate = leak if motion.continuous else -math.log(max(1 - leak, 1e-9))
        state.kept[i] = math.exp(-rate * length)
        state.reach[i] = -math.expm1(-rate * length) / (leak if motion.continuous else min(leak, 1))
        piled[i] = math.expm1(-2 * rate * length) / math.expm1(-2 * rate)
        if smooth:
            state.reach[i], piled[i] = length, 1.0


@subroutine
def _pushes(
    motion: Motion,
    noise: Noise,
    t: int,
    age: int,
    last: Vector,
    state: _State,
    out: Filtered,
    push: Vector,
) -> None:
    """Sum all that does not depend on present opinions: outside series, news and the past."""
    x, gaps, path, features = state.work[0], state.gaps, out.path, out.features
    starts, source, lag, weight = motion.starts, motion.source, motion.lag, motion.weight
    constant, effect, outside = motion.constant, motion.effect, motion.outside
    news, loading, memory = state.news.mean, noise.loading, noise.memory
    for i in range(len(x)):
        total = constant[i]
        for k in range(len(outside)):
            total += effect[i, k] * outside[k, t]
        for k in range(len(news)):
            total += loading[i, k] * news[k]
        for e in range(starts[i], starts[i + 1]):
            if lag[e]:  # Before a run, opinions are taken to have stood still.
                total += weight[e] * (
                    path[source[e], t - min(lag[e], age)] if age else x[source[e]]
                )
        for k in range(gaps.shape[1]):
            decay = min(MEMORIES[k], 1 - 1 / max(age, 1))
            gaps[i, k] = x[i] - last[i] + decay * gaps[i, k] if age else 0.0
            features[1 + len(news) + k, i, t] = gaps[i, k]
            total += memory[i, k] * gaps[i, k]
        push[i], last[i] = total, x[i]


@subroutine
def _spread(
    noise: Noise, scatter: float, piled: Vector, t: int, state: _State, out: Filtered
) -> None:
    """Carry the errors' variances through the step, and record how a push carries."""
    x, mean, contacted = state.work[0], state.work[1], state.work[4]
    variance, kept, reach, exposure = state.variance, state.kept, state.reach, state.news.exposure
    shock, loading, left, correction = noise.shock, noise.loading, state.left, state.correction
    path, carry, features = out.path, out.carry, out.features
    for i in range(len(x)):
        x[i], path[i, t] = min(max(x[i], -_WILDEST), _WILDEST), mean[i]
        variance[i] = kept[i] ** 2 * variance[i] + shock[i] * piled[i] + scatter * contacted[i]
        carry[i, t] = kept[i] * left[i] / reach[i]
        # More noise in the answers means that less of the last surprise is believed.
        features[0, i, t] = -kept[i] * correction[i] / reach[i]
        for k in range(exposure.shape[1]):
            exposure[i, k] = kept[i] * exposure[i, k] + reach[i] * loading[i, k]


@subroutine
def _surprises(readings: Readings, noise: Noise, sample: int, state: _State, out: Filtered) -> None:
    """Set the answers against their forecasts. A first answer is taken in at once."""
    x, shared, variance, seen = state.work[0], state.work[2], state.variance, state.seen
    surprises, precision, information = state.surprise, state.precision, state.information
    values, levels, answer_noise, totals = (
        readings.values,
        readings.levels,
        noise.answer,
        out.totals,
    )
    for i in range(len(x)):
        shared[i] = 0.0
    add_spread(state.news.exposure, state.news.covariance, shared)
    for i in range(len(x)):
        answer = values[i, sample]
        surprises[i], precision[i], information[i] = 0.0, 0.0, 1.0
        if answer != answer:
            continue
        surprise, total = answer - x[i], variance[i] + answer_noise[i] + shared[i]
        if len(levels):
            surprise, widened, log_chance = as_reading(levels, answer, x[i], total)
            information[i], total = total / widened, widened
            if seen[i]:
                totals[OFFSET, i] += log_chance + (math.log(total) + surprise**2 / total) / 2
        if seen[i]:
            surprises[i], precision[i] = surprise, 1 / max(total - shared[i], variance[i])
            continue
        gain = (variance[i] + shared[i]) / total
        x[i], variance[i] = x[i] + gain * surprise, (1 - gain) * (variance[i] + shared[i])
        seen[i], information[i] = True, 1 - gain  # With no precision, this is what is left.
        for k in range(len(state.news.mean)):
            state.news.exposure[i, k] = 0.0


@subroutine
def _update(t: int, state: _State, out: Filtered) -> None:
    """Correct the news and the opinions, and record each answer's residual given the others'."""
    x, leverage, variance, reach = state.work[0], state.work[2], state.variance, state.reach
    surprise, precision, information = state.surprise, state.precision, state.information
    news, exposure, covariance = state.news.mean, state.news.exposure, state.news.covariance
    left, correction, features, totals = state.left, state.correction, out.features, out.totals
    surprises, residuals, weights = out.surprise, out.residual, out.weight
    shift, joint = state.work[3, : len(news)], 0.0
    for i in range(len(x)):
        leverage[i] = 0.0
    if len(news):
        joint = condition(state.news, surprise, precision, shift)
        add_spread(exposure, covariance, leverage)
        for k in range(len(news)):
            out.news[0, k, t], out.news[1, k, t] = news[k], covariance[k, k]
    for i in range(len(x)):
        explained = 0.0
        for k in range(len(news)):
            explained += exposure[i, k] * shift[k]
        # Leaving one answer out of the news (Sherman-Morrison) gives its conditional forecast.
        free = max(1 - leverage[i] * precision[i], 1e-9)
        own = (surprise[i] - explained) * precision[i]
        gain = variance[i] * precision[i] if precision[i] else 1 - information[i]
        for k in range(len(news)):
            alone = news[k]
            for m in range(len(news)):
                alone -= covariance[k, m] * exposure[i, m] * own / free
            features[1 + k, i, t] = alone
        x[i] += explained + variance[i] * own
        left[i], correction[i] = (1 - gain) * reach[i], own
        if not precision[i]:
            continue
        variance[i] *= max(1 - gain, 0.0)
        for k in range(len(news)):
            exposure[i, k] *= 1 - gain
        root = math.sqrt(free * precision[i])
        residual = own / root
        surprises[i, t], residuals[i, t], weights[i, t] = surprise[i], residual, root * reach[i]
        totals[OFFSET, i] += math.log(root)
        totals[INFORMATION, i] += information[i]
        totals[INFORMED_SQUARES, i] += information[i] * residual**2
        if len(news):
            joint += (residual**2 - surprise[i] ** 2 * precision[i] - math.log(free)) / 2
    out.joint[t] = joint


@subroutine
def _bend(
    motion: Motion, noise: Noise, noisy: bool, t: int, length: float, state: _State, out: Filtered
) -> None:
    """Bend each path to meet the next answer, and record the equation error that remains."""
    x, bent, slope, surprise = state.work[0], state.work[2], state.work[3], state.surprise
    drift(motion, surprise, slope)
    for i in range(len(x)):  # Half the surprise, and length / 12 of its pull (Euler-Maclaurin).
        fading = motion.leak[i] * length
        bent[i] = surprise[i] / 2 - length / math.sqrt(144 + 4 * fading**2) * slope[i]
        out.path[i, t] += bent[i]
    drift(motion, bent, slope)
    for i in range(len(x)):
        if not state.precision[i]:
            continue
        fading, error = max(motion.leak[i], 0.0) * length, surprise[i] - length * slope[i]
        variance, carry = state.variance[i], 0.0
        if noisy and t and out.weight[i, t - 1]:
            # One answer's error ends a step and starts the next: an MA(1) with this covariance.
            shared = noise.shock[i] * max(1 - 0.35 * fading**2, 0.0) / (2 + 0.7 * fading**2)
            root = state.correction[i]
            error += shared * root * out.residual[i, t - 1]
            variance -= (shared * root) ** 2
            carry = shared * root * out.weight[i, t - 1] / length
        root = state.correction[i] = 1 / math.sqrt(variance)
        x[i], state.variance[i] = x[i] + surprise[i], 0.0
        out.surprise[i, t], out.residual[i, t] = surprise[i], error * root
        out.weight[i, t], out.carry[i, t] = length * root, carry
        # The change stands inside its own path, hence a Jacobian.
        out.totals[OFFSET, i] += math.log(root) + min(fading, 2.0) / 2
