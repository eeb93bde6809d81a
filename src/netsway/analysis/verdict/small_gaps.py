"""A pull that acts only across small gaps, as under bounded confidence.

It closes little of the gap on average, so the limit in `bound` misses it. Here a source pulls by
sin(ω gap) / ω, which is the gap itself while that is small. The sine of a difference is a sum of
two products, so all pairs take a few matrix products.
"""

import math

import numpy as np

from netsway.analysis.verdict.bound import ONE_SIDED
from netsway.analysis.verdict.prior import SOURCES
from netsway.analysis.verdict.sample import Sample
from netsway.arrays import Matrix

# Over the answers' deviation. They suit people who heed gaps of up to 1.4, 0.7 and 0.35 of it.
_FREQUENCIES = (1.5, 3.0, 6.0)
_SHOWN = 3.0  # Standard errors. Chance passes one of the three in about 1 table of 200.
_CELLS = 2000  # Answers that are enough to show the steps of a scale.


def pull_across_small_gaps(sample: Sample) -> float:
    """Return the upper limit of such a pull if one shows, and otherwise 0."""
    steps, people, seen = sample.steps, sample.people, sample.seen
    before, surprise = steps.before(people), seen.surprise[seen.age > 0]
    known = np.isfinite(before)
    counted = known & (surprise != 0)
    answers = before[known]
    if not (counted.any() and answers.std() > 0):
        return 0.0
    usual = (steps.after(people) - before)[counted].std()  # A surprise of 1 is about this large.
    finest = np.diff(np.unique(answers[:: 1 + len(answers) // _CELLS])).min(initial=math.inf)
    limits = [0.0]
    for frequency in np.array(_FREQUENCIES) / answers.std():
        if frequency * finest < math.pi / 2:  # Or else a scale's least gap is no small one.
            angle = frequency * np.where(known, before - answers.mean(), 0)
            waves = np.sin(angle) * known, np.cos(angle) * known
            limits.append(usual * frequency * _limit(sample, surprise * counted, *waves))
    return float(max(limits))


def _limit(sample: Sample, surprise: Matrix, sine: Matrix, cosine: Matrix) -> float:
    """Return the limit of a listener's summed slopes on the sines of their gaps, or 0."""
    allowed, known = sample.allowed, (sine != 0) | (cosine != 0)
    # A source's mean would only stand for a curve in the listener's own past.
    heard_sine, heard_cosine = (
        (wave - wave.sum(axis=0) / np.maximum(known.sum(axis=0), 1)) * known
        for wave in (sine, cosine)
    )

    def squares(weight: Matrix) -> Matrix:
        total = (weight * cosine**2).T @ heard_sine**2 + (weight * sine**2).T @ heard_cosine**2
        return (total - 2 * (weight * sine * cosine).T @ (heard_sine * heard_cosine))[allowed]

    scores = ((surprise * cosine).T @ heard_sine - (surprise * sine).T @ heard_cosine)[allowed]
    variance, information = squares(surprise**2), squares(1.0 * (surprise != 0))
    # Squares that keep their sign: ties add to them, and a wrong variance does not.
    excess, error = scores @ np.abs(scores), math.sqrt(3 * variance @ variance)
    if excess <= _SHOWN * error:
        return 0.0
    by_pair = (excess + ONE_SIDED * error) / (information @ information)
    by_listener = by_pair * allowed.sum() / allowed.any(axis=1).sum() / sample.share_seen
    return math.sqrt(min(SOURCES, allowed.sum(axis=1).max()) * by_listener)
