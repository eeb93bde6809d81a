"""The filter's second half of a step: from forecasts and answers to corrected opinions."""

import math

from netsway.arrays import Indices
from netsway.model.filtering.bundles import (
    CARELESS,
    INFORMATION,
    INFORMED_SQUARES,
    OFFSET,
    Filtered,
    FilterState,
    Noise,
    Readings,
)
from netsway.model.filtering.careless import chance_meant
from netsway.model.filtering.motion import Motion, drift
from netsway.model.filtering.news import (
    add_spread,
    begin_in_turn,
    condition,
    forecast_in_turn,
    take_in_turn,
)
from netsway.model.filtering.ordered import as_reading
from netsway.runtime.jit import subroutine

_EXACT = 1e-9  # An answer that leaves this share of the doubt leaves none, which is quicker.


@subroutine
def take_answers(
    readings: Readings, noise: Noise, sample: int, state: FilterState, out: Filtered
) -> None:
    """Set the answers against their forecasts. A first answer is taken in at once.

    An answer that is ordered or may be careless is read given those before it in the step. Against
    the news' prior alone, an extreme one would fit any strong news, and chances would not sum to 1.
    """
    x, shared, variance, seen = state.work[0], state.work[2], state.variance, state.seen
    surprises, precision, information = state.surprise, state.precision, state.information
    values, levels, news = readings.values, readings.levels, state.news
    answer_noise, totals = noise.answer, out.totals
    for i in range(len(x)):
        shared[i] = 0.0
    add_spread(news.exposure, news.covariance, shared)
    if in_turn := len(levels) > 0 or noise.careless > 0:
        begin_in_turn(news)
    for i in range(len(x)):
        answer = values[i, sample]
        surprises[i], precision[i], information[i] = 0.0, 0.0, 1.0
        if answer != answer:
            continue
        surprise, own = answer - x[i], variance[i] + answer_noise[i]
        if in_turn:
            shown, unknown = forecast_in_turn(news, i) if seen[i] else (0.0, shared[i])
            surprise, total, log_chance = as_reading(levels, answer, x[i] + shown, own + unknown)
            information[i] = (own + unknown) / total
            if seen[i] and noise.careless:
                meant, log_chance = chance_meant(noise.careless, len(levels), answer, log_chance)
                totals[CARELESS, i] += 1 - meant
                totals[INFORMATION, i] -= (1 - meant) * information[i]
                # Widening both alike keeps the gain, and lets the next answer confirm a jump.
                wider = 1 + noise.jumps * (1 - meant) * surprise**2 / total
                variance[i] *= wider
                total *= wider / meant
            if seen[i]:
                totals[OFFSET, i] += log_chance + (math.log(total) + surprise**2 / total) / 2
                take_in_turn(news, surprise, total)
            surprise, own = surprise + shown, total - unknown
        if seen[i]:
            surprises[i], precision[i] = surprise, 1 / max(own, variance[i])
            continue
        total = own + shared[i]
        gain = (variance[i] + shared[i]) / total
        x[i], variance[i] = x[i] + gain * surprise, (1 - gain) * (variance[i] + shared[i])
        seen[i], information[i] = True, 1 - gain  # With no precision, this is what is left.
        for k in range(len(state.news.mean)):
            state.news.exposure[i, k] = 0.0


@subroutine
def correct(recorded: Indices, t: int, state: FilterState, out: Filtered) -> None:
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
        for row in range(recorded.shape[1]):
            k, pull = recorded[i, row], 0.0
            for m in range(len(news)):
                pull += covariance[k, m] * exposure[i, m]
            features[1 + row, i, t] = news[k] - pull * own / free if k >= 0 else 0.0
        x[i] += explained + variance[i] * own
        left[i], correction[i] = (1 - gain) * reach[i], own
        if not precision[i]:
            continue
        unknown = 1 - gain if 1 - gain > _EXACT else 0.0
        variance[i] *= unknown
        for k in range(len(news)):
            exposure[i, k] *= unknown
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
def interpolate_paths(
    motion: Motion,
    noise: Noise,
    noisy: bool,
    t: int,
    length: float,
    state: FilterState,
    out: Filtered,
) -> None:
    """Shift each path to meet the next answer, and record the equation error that remains."""
    x, shift, slope, surprise = state.work[0], state.work[2], state.work[3], state.surprise
    drift(motion, surprise, slope)
    for i in range(len(x)):  # Half the surprise, and length / 12 of its pull (Euler-Maclaurin).
        fading = motion.leak[i] * length
        shift[i] = surprise[i] / 2 - length / math.sqrt(144 + 4 * fading**2) * slope[i]
        out.path[i, t] += shift[i]
    drift(motion, shift, slope)
    usual = 0.0
    for leak in motion.leak:
        usual += max(leak, 0.0) * length / len(x)
    for i in range(len(x)):
        if not state.precision[i]:
            continue
        fading, error = max(motion.leak[i], 0.0) * length, surprise[i] - length * slope[i]
        variance, carry = state.variance[i], 0.0
        if noisy and t and out.weight[i, t - 1]:
            # One answer's error ends a step and starts the next: an MA(1) with this covariance.
            # A leader's has a unit root, under which no source could fit again: take the usual.
            square = max(fading, usual) ** 2
            shared = noise.shock[i] * max(1 - 0.35 * square, 0.0) / (2 + 0.7 * square)
            root = state.correction[i]
            error += shared * root * out.residual[i, t - 1]
            variance -= (shared * root) ** 2
            carry = shared * root * out.weight[i, t - 1] / length
        root = state.correction[i] = 1 / math.sqrt(variance)
        x[i], state.variance[i] = x[i] + surprise[i], 0.0
        out.surprise[i, t], out.residual[i, t] = surprise[i], error * root
        out.weight[i, t], out.carry[i, t] = length * root, carry
        # The change stands inside its own path, hence a Jacobian.
        out.totals[OFFSET, i] += math.log(root) + math.log1p(
            fading / 2 + fading**2 / math.sqrt(144 + 4 * fading**2)
        )
