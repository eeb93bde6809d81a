"""A pull that acts only across small gaps, as under bounded confidence.

It hardly shows in the slope on the gap, so the limit in `bound` misses it. Here a source pulls by
sin(ω gap) / ω, which is the gap itself while that is small. The sine of a difference is a sum of
two products, so all pairs take a few matrix products.
"""

import math
from typing import NamedTuple

import numpy as np

from netsway.analysis.verdict.bound import ONE_SIDED
from netsway.analysis.verdict.leads import variance_of_sum
from netsway.analysis.verdict.prior import SOURCES
from netsway.analysis.verdict.sample import Sample
from netsway.arrays import Matrix

# The gaps that people may heed, over the answers' deviation. No table of a usual size could rule
# out the narrowest, so that counts only where it shows.
_TOLERANCES, _NARROWEST = (1.6, 0.8), 0.4
# With gaps spread evenly, ω = 2.1 / tolerance matches such a pull best. Its slope is then 1.83
# times the share of the gap that is closed on average, heeded or not.
_PHASE, _SLOPE_PER_SHARE = 2.1, 1.83
_SHOWN = 3.0  # Standard errors. Chance passes one of the three in about 1 table of 200.
_CELLS = 2000  # Answers that are enough to show the steps of a scale.


class _Slope(NamedTuple):
    """Upper limits of a listener's summed slopes on the sines of their gaps."""

    by_mean: float  # From the mean over all their possible sources.
    by_pairs: float  # From each pair's squared slope, which gains where few pairs are ties.
    shown: bool


def pull_across_small_gaps(sample: Sample) -> float:
    """Return the upper limit of such a pull: on average, or if one shows, across those gaps."""
    seen, before = sample.seen, sample.steps.before(sample.people)
    known = np.isfinite(before) & np.isfinite(seen.unit)
    answers = before[known]
    values = np.unique(answers[:: 1 + len(answers) // _CELLS])
    if len(values) < 3:  # Between yes and no, no gap is small.
        return 0.0
    unit, later = np.where(np.isfinite(seen.unit), seen.unit, 0), seen.age > 0
    # Kalman's filter takes some noise out of each answer, and leaves this error variance.
    noise = seen.noise_share * unit * seen.lagged(seen.surprise * seen.weight, 1)[later]
    opinions = np.where(known, before - noise - answers.mean(), 0)
    variance = np.median(unit[unit > 0]) ** 2 * seen.noise_share * (1 - seen.noise_share)
    moves, weight = (unit * seen.surprise)[later] * known, seen.weight[later] * known
    limits = []
    for tolerance in (*_TOLERANCES, _NARROWEST):
        frequency = _PHASE / max(tolerance * answers.std(), np.diff(values).min())
        waves = np.sin(frequency * opinions) * known, np.cos(frequency * opinions) * known
        slope = _slope(sample, moves, weight, *waves)
        # Normal errors in both opinions shrink the mean of the sine by exp(-ω² variance).
        scale = frequency * math.exp(min(frequency**2 * variance, 100)) * seen.attenuation
        if tolerance != _NARROWEST:
            limits.append(scale * min(slope.by_mean, slope.by_pairs) / _SLOPE_PER_SHARE)
        limits.append(scale * slope.by_pairs * slope.shown)
    return float(max(limits))


def _slope(sample: Sample, moves: Matrix, weight: Matrix, sine: Matrix, cosine: Matrix) -> _Slope:
    allowed, known = sample.allowed, (sine != 0) | (cosine != 0)
    # A source's mean would only stand for a curve in the listener's own past.
    heard_sine, heard_cosine = (
        (wave - wave.sum(axis=0) / np.maximum(known.sum(axis=0), 1)) * known
        for wave in (sine, cosine)
    )
    sine, cosine, choices = sine * weight, cosine * weight, allowed.sum(axis=1)

    shares = (allowed / np.maximum(choices, 1)[:, None]).T
    heard = cosine * (heard_sine @ shares) - sine * (heard_cosine @ shares)
    scores = np.vecdot(moves, heard)
    most = max(scores.sum(), 0) + ONE_SIDED * math.sqrt(variance_of_sum(scores))
    by_mean = most / ((heard**2).sum() + 1e-100) / sample.share_seen

    def squares(factor: Matrix | float) -> Matrix:
        total = (factor * cosine**2).T @ heard_sine**2 + (factor * sine**2).T @ heard_cosine**2
        return (total - 2 * (factor * sine * cosine).T @ (heard_sine * heard_cosine))[allowed]

    scores = ((moves * cosine).T @ heard_sine - (moves * sine).T @ heard_cosine)[allowed]
    variance, information = squares(moves**2), squares(1.0)
    # Squares that keep their sign: ties add to them, and a wrong variance does not.
    excess, error = scores @ np.abs(scores), math.sqrt(3 * variance @ variance)
    by_pair = (max(excess, 0) + ONE_SIDED * error) / (information @ information + 1e-100)
    by_listener = by_pair * choices.sum() / (choices > 0).sum() / sample.share_seen
    by_pairs = math.sqrt(min(SOURCES, choices.max()) * by_listener)
    return _Slope(by_mean, by_pairs, excess > _SHOWN * error)
