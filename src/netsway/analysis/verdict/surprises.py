"""Surprises, or innovations: each person's answers, less what their own past foretold.

Nobody else's answers enter. People who are independent therefore have independent surprises,
however wrong these forecasts are.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from netsway.analysis.verdict.common import idiosyncratic
from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.data.steps import Steps
from netsway.inference.kernels import fading_sum
from netsway.runtime.jit import kernel

# The grid of the own-history model: what a period leaves of a deviation, and the share of an
# answer's variance that is opinion and not noise.
_PERSISTENCE = (0.0, 0.2, 0.4, 0.55, 0.7, 0.8, 0.88, 0.94, 0.98, 0.997)
_RELIABILITY = (1.0, 0.97, 0.9, 0.78, 0.62, 0.45, 0.3, 0.17, 0.08)
_GRID_CELLS = 12_000  # Enough answers to place two numbers on that grid.
_PLAUSIBLE = 3.0  # Nats below the best: a 95% region for two parameters.
_SMOOTHEST = 0.5  # The correlation of successive surprises. Chance gives it in 10 steps or fewer.
_LONGEST_ROTATION = 64  # Periods.
# Samples. With one mean for all runs, strangers whose levels differ by run passed the test of pairs
# 1 time in 8 in runs of 20, and never in runs of up to 10, where learning more means costs power.
_LONG_RUN = 12


@dataclass(frozen=True, eq=False)
class Surprises:
    """Arrays are [sample, person], in units of each person's usual surprise, and 0 in a gap."""

    surprise: Matrix
    stance: Matrix  # How far the opinion stood from its usual value, one sample earlier.
    weight: Matrix  # A surprise is the error of a forecast times this; 0 in a gap.
    unit: Vector  # Each person's usual surprise, in the answers' units. Infinite if they have none.
    noise_share: float  # The share of its variance that is the noise of the answer itself.
    age: Indices  # Samples since the run began.
    pace: Vector  # How fast opinions moved up to each sample, where 1 is usual.
    fading: float  # The share of a deviation that is gone one step later.
    attenuation: float  # How many times smaller a pull may look than it is.
    reliability: float  # The share of an answer's variance that is not noise.
    polled: Array  # [place in the cycle, person], if people answer in turn; or else one row.
    loadings: Matrix  # [regressor, person], on a factor that was taken out; or no rows.

    def lagged(self, values: Matrix, lag: int) -> Matrix:
        """Return the values `lag` samples before each, within its run."""
        return _lagged(values, self.age, lag)

    def select(self, people: Indices | slice) -> "Surprises":
        names = ("surprise", "stance", "weight", "unit", "polled", "loadings")
        return replace(self, **{name: getattr(self, name)[..., people] for name in names})


def surprises(
    steps: Steps, people: Indices, pace: Vector | float = 1.0, less_factor: bool = False
) -> Surprises:
    """Filter the answers of these people over successive steps, each at its `pace`.

    With `less_factor`, others' answers do enter, along the `loadings`, which a test must remove.
    People then have a mean of their own in each long run, too.
    """
    opens = np.flatnonzero((steps.age == 0) | (np.arange(len(steps)) == 0))

    def by_sample(at_end: Array, at_opening: Array | float) -> Array:
        return np.insert(at_end, opens, at_opening, axis=0)

    answers = by_sample(steps.after(people), steps.select(opens).before(people))
    periods, topic = by_sample(steps.periods, np.inf), by_sample(steps.topic, steps.topic[opens])
    paces = by_sample(np.broadcast_to(pace, len(steps)), 1.0)
    periods = periods * paces
    contacted, samples = by_sample(steps.contacted(people), False), np.arange(len(answers))
    age = samples - np.maximum.accumulate(np.where(np.isinf(periods), samples, 0))
    polled = _schedule(answers, age)
    answers = np.where(polled[age % len(polled)], answers, np.nan)
    answers -= np.nan_to_num(np.fmin.reduce(answers))  # So that a constant gives exact zeros.
    loadings = np.empty((0, len(people)))
    if less_factor:
        answers, loadings = idiosyncratic(answers, topic)
        topic = _long_runs_apart(topic, age)

    model, attenuation = _own_model(answers, contacted, periods, topic)
    left, stance, weight = _filter(answers, contacted, periods, topic, *model)[:3]
    most = max(weight.max(), 1e-300)
    left, weight = left / most, weight / most
    drivers = by_sample(np.nan_to_num(steps.drivers), 0.0)
    stance = _lagged(stance, age, 1)
    first, left = left, _unforeseen(left, weight, stance, age, drivers)
    # A slow pull looks like momentum, and what forecasts the momentum takes the pull away too.
    attenuation *= max(np.median((first**2).sum(axis=0) / ((left**2).sum(axis=0) + 1e-200)), 1)
    unit = np.sqrt((left**2).sum(axis=0) / np.maximum((weight**2).sum(axis=0), 1e-200))
    # What is left of a series that its own past foretells exactly is rounding.
    moving = unit > 1e-9 * np.nan_to_num(np.fmax.reduce(answers))
    # Nor is it a surprise if it runs on from step to step, as along a curve without noise.
    moving &= np.vecdot(left.T, _lagged(left, age, 1).T) <= _SMOOTHEST * (left**2).sum(axis=0)
    unit = np.where(moving, unit, np.inf)
    parts = left / unit, stance / unit, weight * moving, unit, (1 - model[1]) * most**2
    loadings = loadings / unit
    return Surprises(*parts, age, paces, 1 - model[0], attenuation, model[1], polled, loadings)


def _long_runs_apart(topic: Indices, age: Indices) -> Indices:
    """Give each long run its own topic. Levels that all shift at its start would join pairs."""
    run = np.cumsum(age == 0) - 1
    return np.where(np.bincount(run)[run] < _LONG_RUN, topic, topic.max() + 1 + run)


def _lagged(values: Matrix, age: Indices, lag: int) -> Matrix:
    return np.roll(values, lag, axis=0) * (age >= lag)[:, None]


def _schedule(answers: Matrix, age: Indices) -> Array:
    """Return who is polled at each place in a cycle. Their other answers were carried forward.

    Polled in turn, people seem to pass the news on. The sign of it is that each one's answer is
    new only at the same few places in the cycle.
    """
    fresh = np.isfinite(answers) & (answers != np.roll(answers, 1, axis=0)) & (age > 0)[:, None]
    best, cycle, always = 0.0, 1, np.ones((1, answers.shape[1]), bool)
    if fresh[age > 0].mean() > 0.7:
        return always
    row, person = (at[:_GRID_CELLS] for at in np.nonzero(fresh[:, :_LONGEST_ROTATION]))
    width, counts = min(fresh.shape[1], _LONGEST_ROTATION), np.bincount(person)
    pairs = counts @ (counts - 1) / 2
    for length in range(2, min(age.max() // 3, _LONGEST_ROTATION) + 1):
        place = age[row] % length
        alike = np.bincount(place * width + person)
        chance = ((np.bincount(age[age > 0] % length) / (age > 0).sum()) ** 2).sum()
        excess = alike @ (alike - 1) / 2 - pairs * chance
        score = excess / math.sqrt(pairs * chance * (1 - chance) + 1)
        # Five days of seven is the least uneven schedule; six standard errors rule out chance.
        if excess > 0.3 * pairs * chance and score > max(best, 6):
            best, cycle = score, length
    if cycle == 1:
        return always
    return np.array([fresh[age % cycle == place].any(axis=0) for place in range(cycle)])


def _own_model(
    answers: Matrix, contacted: Array, periods: Vector, topic: Indices
) -> tuple[tuple[float, float], float]:
    """Return the likeliest persistence and reliability, and the attenuation that remains open."""
    rows = slice(max(_GRID_CELLS // min(answers.shape[1], 20), 1))
    answering = max(np.isfinite(answers[rows]).sum() / answers.shape[1], 1)
    some = rows, slice(max(int(_GRID_CELLS / answering), 1))
    sample = answers[some].copy(), contacted[some].copy(), periods[rows], topic[rows]
    grid = [(0.0, 1.0)] + [(a, r) for a in _PERSISTENCE[1:] for r in _RELIABILITY]
    likelihood = np.array([_filter(*sample, *model)[3] for model in grid])
    plausible = likelihood > likelihood.max() - _PLAUSIBLE
    if plausible[0]:  # Answers with no memory at all have no hidden opinion to tell from noise.
        return grid[0], 1.0
    best = grid[likelihood.argmax()]
    return best, best[1] / np.array(grid)[plausible, 1].min()


@kernel
def _filter(
    answers: Matrix,
    contacted: Array,
    periods: Vector,
    topic: Indices,
    persistence: float,
    reliability: float,
) -> tuple[Matrix, Matrix, Matrix, float]:
    """Return innovations, filtered deviations, the innovations' weights, and the log likelihood.

    This is Kalman's filter for AR(1) plus noise. Each person's mean on each topic is learnt as
    the answers come, by the augmented filter (de Jong 1991): a mean of the whole series would look
    ahead. `level` filters the answers and `ones` a constant, and the mean is their regression.
    """
    samples, people = answers.shape
    left, stance = np.zeros((samples, people)), np.zeros((samples, people))
    weight, kept, likelihood = np.zeros((samples, people)), np.zeros(samples), 0.0
    topics = 0
    for t in range(samples):
        kept[t] = persistence ** periods[t] if t and periods[t] < 1e9 else 0.0
        topics = max(topics, topic[t] + 1)
    for i in range(people):
        product, square = np.zeros(topics), np.zeros(topics)
        level = ones = variance = squares = count = logs = 0.0
        volume = 1.0
        for t in range(samples):
            k, keep = topic[t], 0.0 if contacted[t, i] else kept[t]
            level, ones = keep * level, keep * ones
            variance = keep * keep * (variance - reliability) + reliability
            if not math.isnan(answers[t, i]):
                spread = variance + 1 - reliability + 1e-12
                miss, unit = answers[t, i] - level, 1 - ones
                if square[k] > 0 and not contacted[t, i]:
                    whole = spread + unit * unit / square[k]
                    weight[t, i] = 1 / math.sqrt(whole)
                    left[t, i] = (miss - unit * product[k] / square[k]) * weight[t, i]
                    squares, count, volume = squares + left[t, i] ** 2, count + 1, volume * whole
                    if not 1e-100 < volume < 1e100:
                        logs, volume = logs + math.log(volume), 1.0
                if not contacted[t, i]:
                    product[k] += miss * unit / spread
                    square[k] += unit * unit / spread
                gain = variance / spread
                level, ones = level + gain * miss, ones + gain * unit
                variance *= 1 - gain
            if square[k] > 0:
                stance[t, i] = level - ones * product[k] / square[k]
        if squares > 0:
            likelihood -= (count * math.log(squares / count) + logs + math.log(volume)) / 2
    return left, stance, weight, likelihood


def _unforeseen(
    left: Matrix, weight: Matrix, stance: Matrix, age: Indices, drivers: Matrix
) -> Matrix:
    """Regress away what one model for everybody missed: own pace, momentum, drift and drivers."""
    usual = np.sqrt((left**2).mean(axis=0)) + 1e-150
    # Filled in place, since copies of it would be the peak of a small table's memory.
    design = np.empty((left.shape[1], 6 + drivers.shape[1], len(left)))
    for lag, memory in enumerate((0.0, 0.75, 0.95)):
        design[:, lag] = (_lagged(stance, age, lag) / usual).T
        design[:, 3 + lag] = (fading_sum(_lagged(left, age, 1), memory) / usual).T
    design[:, 6:] = (drivers - drivers.mean(axis=0)).T
    design *= (weight * (age > 0)[:, None]).T[:, None]
    target = (left / usual).T
    return (target - (shrunk_slopes(design, target)[:, None] @ design)[:, 0]).T * usual


def shrunk_slopes(design: Array, target: Matrix) -> Matrix:
    """Regress each person's target [step] on their design [regressor, step], shrunk to the rest.

    How far they shrink depends on how much more than chance they differ (empirical Bayes).
    """
    grams, pulls = design @ design.mT, design @ target[:, :, None]
    usual = grams.mean(axis=0)
    usual += np.diag(1e-9 * np.diag(usual) + 1e-200)
    common = np.linalg.solve(usual, pulls.mean(axis=0))
    left, own = target - (common.T @ design)[:, 0], pulls - grams @ common
    explained = (own * np.linalg.solve(grams + 1e-3 * usual, own)).sum()
    by_chance = len(usual) * (left**2).sum() / max(design.any(axis=1).sum() / len(design), 1)
    excess = max(explained / (by_chance + 1e-200) - 1, 1e-6)
    return (common + np.linalg.solve(grams + usual / excess, own))[..., 0]


def _rehearse() -> None:
    empty = np.zeros((0, 0))
    _filter(empty, empty > 0, np.zeros(0), np.zeros(0, np.int64), 0.0, 1.0)


REHEARSAL = _filter, _rehearse
