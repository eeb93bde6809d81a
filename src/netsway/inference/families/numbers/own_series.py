"""The exact likelihood of people's own series, once all that moves them together is taken out.

An opinion returns to a level at a common speed, and an answer adds noise to it. Each level is
integrated out by a Kalman filter on the opinion and the level together.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.runtime.jit import kernel

_FILLS = 6  # Rounds of filling gaps. Few, so that a wave with few answers keeps most of their mean.
_MOST_ANSWERS = 20_000  # Beyond these, people's differences matter more than sampling error does.
_LEAST_LEFT = 0.25  # Of the changes. With fewer, errors are over twice those of a fit to all.
_LOG_EVERY = 16  # A product of this many variances cannot overflow.


class Process(NamedTuple):
    """Each vector has an entry for each guess. Variances are in any one unit."""

    kept: Vector  # The share of a distance from the level that lasts a period.
    shock: Vector
    answer: Vector
    level: Vector  # The variance of people's levels.
    slope: Vector  # Of the opinion on the level as a run begins...
    scatter: Vector  # ...and the variance that is left.


class FlatSeries(NamedTuple):
    """Series of answers, one after another. Each has a level of its own, through all its runs."""

    starts: Indices
    answers: Vector
    gaps: Vector  # Periods since the last answer. For a run's first, -1 less those since it began.
    people: Vector  # How many each series stands for.


@dataclass(frozen=True, eq=False)
class OwnSeries:
    rows: FlatSeries
    first: float  # The mean square of first answers.
    square: float  # That of all answers.
    change: float  # Half that of changes.
    efficiency: float  # Of an answer, as a share of an independent, normal one.

    @classmethod
    def of(cls, panel: NumberPanel) -> "OwnSeries | None":
        """Return None if nobody changes apart from the others, or contacts hide most changes."""
        agents, wholes, parts = panel.shape[0], [], []
        run, times = np.append(0, np.cumsum(~panel.inside)), np.append(0, panel.durations.cumsum())
        times -= times[run.searchsorted(run)]
        topic = np.append(panel.topic, panel.topic[-1])[run.searchsorted(run)]
        series = panel.series.astype(float)
        for row, spend in zip(panel.campaigns.row, panel.campaigns.spend, strict=True):
            # What a contact did is not known yet, so the rest of that run does not count.
            series[spend != 0, row + 1 : run.searchsorted(run[row], "right")] = np.nan
        for samples in (topic == number for number in np.unique(topic)):
            values = _apart(series[:, samples])
            clock = run[samples], times[samples]
            wholes.append(_flat(values, *clock, np.ones(len(values))))
            parts += [_flat(part, *clock, people) for part, people in _compressed(values)]
        answers = np.concatenate([whole.answers for whole in wholes])
        later = np.concatenate([whole.gaps for whole in wholes]) > 0
        change = np.diff(answers)[later[1:]] ** 2
        if len(change) < _LEAST_LEFT * panel.known.sum() or change.sum() <= 1e-10 * len(change):
            return None
        # Where some changes are far larger than the rest, variances are known less well.
        kurtosis = max(np.square(change).mean() / change.mean() ** 2, 3)
        efficiency = (1 - 1 / agents) * 3 / kurtosis
        first, square = np.square(answers[~later]).mean(), np.square(answers).mean()
        return cls(_joined(parts), first, square, change.mean() / 2, efficiency)

    def log_likelihood(self, process: Process) -> Vector:
        """Return that of each guess, with the unit of its variances integrated out."""
        rows, sums = self.rows, np.zeros((2, len(process.kept)))
        lengths, gap = np.unique(rows.gaps, return_inverse=True)
        first, lengths = lengths[:, None] < 0, np.where(lengths < 0, -1 - lengths, lengths)
        kept = process.kept ** lengths[:, None]
        shock = process.shock * (1 - kept**2) / (1 - process.kept**2)
        # An opinion is these shares of the last one and of the level, plus a shock.
        steps = np.array([kept * ~first, 1 - kept + first * kept * process.slope, shock])
        steps[2] += first * kept**2 * process.scatter
        _filter_levels(rows, gap, steps, process.level, process.answer, sums)
        count = rows.people @ np.diff(rows.starts)
        return -self.efficiency * (count * np.log(sums[0]) + sums[1]) / 2


def _apart(values: Matrix) -> Matrix:
    """Return one topic's answers less each sample's mean, whoever it lacks. Gaps stay."""
    known, common = np.isfinite(values), np.zeros(values.shape[1])
    values, known = values[known.any(axis=1)], known[known.any(axis=1)]
    counts = known.sum(axis=1, keepdims=True)
    for _ in range(1 if known.all() else _FILLS):
        own = np.nansum(values - common, axis=1, keepdims=True) / counts
        common = np.where(known, values, own + common).sum(axis=0) / max(len(values), 1)
    return values - common


def _compressed(values: Matrix) -> list[tuple[Matrix, Vector]]:
    """Replace people who answered at the same times by a few series with the same products."""
    known = np.isfinite(values)
    keys = known @ np.random.default_rng(0).integers(2**40, size=known.shape[1])
    _, member, group, sizes = np.unique(keys, True, True, True)
    many = sizes > known[member].sum(axis=1)
    parts = [(rest := values[~many[group]], np.ones(len(rest)))]
    for number in np.flatnonzero(many):
        seen = known[member[number]]
        few = np.full((seen.sum(), len(seen)), np.nan)
        few[:, seen] = np.linalg.qr(values[group == number][:, seen], "r")
        parts.append((few, np.full(len(few), sizes[number] / len(few))))
    return parts


def _flat(values: Matrix, run: Indices, times: Vector, people: Vector) -> FlatSeries:
    """Return the rows with any answer. `starts` lacks its last entry."""
    row, sample = np.nonzero(np.isfinite(values))
    starts = np.flatnonzero(np.diff(row, prepend=-1))
    gaps = np.diff(times[sample], prepend=0)
    first = np.union1d(starts, np.flatnonzero(np.diff(run[sample], prepend=-1)))
    gaps[first] = -1 - times[sample[first]]
    return FlatSeries(starts, values[row, sample], gaps, people[row[starts]])


def _joined(parts: list[FlatSeries]) -> FlatSeries:
    """Join the parts. If answers are too many, series that stand for one person are thinned."""
    sizes = np.concatenate([np.diff(part.starts, append=len(part.answers)) for part in parts])
    answers, gaps, people = (np.concatenate([part[k] for part in parts]) for k in (1, 2, 3))
    every = max(math.ceil(sizes[people == 1].sum() / _MOST_ANSWERS), 1)
    taken = (people > 1) | (np.arange(len(sizes)) % every == 0)
    cells = taken.repeat(sizes)
    gaps = np.sign(gaps) * np.exp(np.log(np.abs(gaps)).round(2))  # To 1%, so that few are distinct.
    return FlatSeries(
        np.append(0, sizes[taken].cumsum()), answers[cells], gaps[cells], people[taken]
    )


@kernel
def _filter_levels(
    rows: FlatSeries, gap: Indices, steps: Array, levels: Vector, noise: Vector, sums: Matrix
) -> None:
    """Add up the squared innovations and their log variances, for all guesses side by side."""
    guesses = len(noise)
    x, level, product = np.empty(guesses), np.empty(guesses), np.empty(guesses)
    xx, xl, ll = np.empty(guesses), np.empty(guesses), np.empty(guesses)
    squares = sums[0]
    for row in range(len(rows.people)):
        for g in range(guesses):
            x[g], level[g], product[g] = 0.0, 0.0, 1.0
            xx[g], xl[g], ll[g] = 0.0, 0.0, levels[g]
        left = rows.starts[row + 1] - rows.starts[row]
        for cell in range(rows.starts[row], rows.starts[row + 1]):
            answer, k = rows.answers[cell], gap[cell]
            keeps, pulls, shocks = steps[0, k], steps[1, k], steps[2, k]
            for g in range(guesses):
                a, b = keeps[g], pulls[g]
                cross = a * xl[g] + b * ll[g]
                variance = a * (a * xx[g] + b * xl[g]) + b * cross + shocks[g]
                surprise, total = answer - a * x[g] - b * level[g], variance + noise[g]
                precision = 1 / total
                left_over = noise[g] * precision
                x[g] = answer - left_over * surprise
                level[g] += cross * precision * surprise
                xx[g], xl[g] = variance * left_over, cross * left_over
                ll[g] -= cross * cross * precision
                squares[g] += surprise * surprise * precision
                product[g] *= total
            left -= 1
            if left % _LOG_EVERY == 0:
                for g in range(guesses):
                    sums[1, g] += rows.people[row] * math.log(product[g])
                    product[g] = 1.0
