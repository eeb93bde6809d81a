"""Cycles of a fixed length that many people follow, each with a size and a phase of their own.

Between them, a few strangers show where in the cycle the group is, so ties would foretell it better
than news does, which wanders. Such a cycle is a line in the spectrum. Lines are looked for in the
longest run, since runs that are laid end to end repeat with their own length. All runs then say
just how long the cycle is, and whether they keep to one clock or each has a phase of its own.
"""

import math
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.inference.constants import HINTED, NOISE_STEPS, SURPRISING
from netsway.inference.score_tests import Residuals
from netsway.inference.search.features import Term
from netsway.inference.series import by_step, centred, less, own_residuals, unit

_MOST_LINES = 4  # Enough for a week of any shape, which has three, and a year.
_FEWEST_CYCLES = 1  # Less than a whole cycle is a trend, or slow news.
_GLANCE = 8  # Listeners for the test that every fit runs.
_NEAR = 32  # Lines tried for each cycle more or fewer. The nearest misses under 0.1% of a line.
_FINEST = 256  # Times the longest run: the span of a table in which the search stays that fine.
_AROUND = 12  # Cycles either way. A line's own peak and side lobes fill under half of them.
_LEAST_APART = 0.01  # Of a line, the share that a person's own opinion is taken not to hold.
_REFINEMENTS = 6  # Gauss-Newton steps. Further ones gain a fraction of a nat.
_SPARSEST = 8  # Periods that are searched, for each step. A long pause would otherwise fill memory.


class StepTimes(NamedTuple):
    elapsed: Vector  # Periods since the table's first sample.
    run: Indices
    inside: Array  # Whether the step leads to a later sample of its run.

    @property
    def several_runs(self) -> bool:
        """Whether there are several runs, and one has the three steps that a line needs."""
        return bool(self.run[-1] > self.run[0] and np.bincount(self.run).max() >= 3)


def season_shows(
    times: StepTimes, residuals: Residuals, bar: float, *, faint: bool = False, most: int = _GLANCE
) -> bool:
    """Whether one line beats chance by this `bar` and foretells half as much as a fit does, or
    the fit leaves a clear line over.

    At `most` so many listeners are read. Where a season is `faint` in each, as it is in a voter,
    a hint of a line leads to a second look at all of them.
    """
    some = slice(None, None, -(-len(residuals.values) // most))
    series = residuals.before[some], residuals.after[some], residuals.values[some]
    before, after, errors = _by_period(times, *series)
    if np.isfinite(after).any(axis=0).sum() < NOISE_STEPS:
        return False
    opinions, unaided = own_residuals(before, after)
    unaided, steps = unit(unaided), opinions.shape[1]
    share, height, _ = _strongest(opinions, unaided)
    errors = unit(np.where(unaided != 0, errors, 0))
    foretold = 1 - np.mean(np.vecdot(unaided, errors) ** 2)
    if height > _by_chance(len(unaided), steps, bar) and share > foretold / 2:
        return True
    left = _strongest(opinions, errors)[1]
    if left > _by_chance(len(errors), steps, SURPRISING):
        return True
    everyone = len(residuals.values)
    hinted = faint and most < everyone and left > _by_chance(len(errors), steps, HINTED)
    return hinted and season_shows(times, residuals, bar, most=everyone)


def slow_season_shows(times: StepTimes, residuals: Residuals) -> bool:
    """The same for a line that only all runs together can show."""
    steps = residuals.values.shape[1]
    times = StepTimes._make(part[:steps] for part in times)
    if not times.several_runs:
        return False
    opinions, unaided = own_residuals(residuals.before, residuals.after)
    known, unaided = unaided != 0, unit(unaided)
    line, errors = _across_runs(times, opinions, unaided, known), unit(known * residuals.values)
    left = line._replace(share=_shares_at(line.turns[None], opinions, errors, known)[0])
    foretold = 1 - np.mean(np.vecdot(unaided, errors) ** 2)
    # By chance, a line's gain is gamma with a shape of one a listener.
    chance = len(known) * _by_chance(len(known), int(np.bincount(times.run).max()), SURPRISING)
    return bool((line if line.share > foretold / 2 else left).gain(int(known.sum())) > chance)


class Seasons(NamedTuple):
    frequencies: Vector  # In cycles a period.
    turns: Matrix  # [line, step]: the cycles that have passed.
    cost: float  # The nats that fitting those two costs.

    @classmethod
    def of(cls, times: StepTimes, before: Array, after: Array, *, slow: bool = False) -> "Seasons":
        """Return the strongest line, then each that beats chance beside it.

        The answers at both ends of each step are [listener, step]. If `slow`, the first line may
        be one that only all runs together can show.
        """
        opinions, unaided = own_residuals(before, after)
        known = unaided != 0
        lines: list[_Line] = []
        while len(lines) < _MOST_LINES:
            laid = np.nan_to_num(_by_period(times, opinions, unaided := unit(unaided)))
            _, height, rough = _strongest(*map(unit, laid))
            steps = _filled(laid[1])
            if lines and height < _by_chance(len(unaided), steps, SURPRISING):
                break
            ways = (_by_clock, _by_run) if times.run[-1] > times.run[0] else (_by_clock,)
            found = [way(times, rough, steps, opinions, unaided, known) for way in ways]
            if slow and not lines:
                found.append(_across_runs(times, opinions, unaided, known))
            lines.append(max(found, key=lambda line: line.gain(int(known.sum()))))
            for wave in _waves(lines[-1].turns[None]):
                wave = unit(centred(np.broadcast_to(wave, known.shape), known))
                opinions, unaided = less(opinions, wave), less(unaided, wave)
            opinions = unit(opinions)
            unaided = less(unaided, opinions)
        frequencies, turns, _, costs = map(np.array, zip(*lines, strict=True))
        return cls(frequencies, turns, _frequency_cost(frequencies, len(times.run)) + costs.sum())

    def terms(self, height: float = 1.0) -> list[Term]:
        return [Term("season", height * wave) for wave in _waves(self.turns)]


class _Line(NamedTuple):
    frequency: float
    turns: Vector
    share: float  # Of the changes, what it explains.
    cost: float = 0.0  # Of the runs' own phases, in nats.

    def gain(self, cells: int) -> float:
        return -cells * math.log(max(1 - self.share, _LEAST_APART)) / 2 - self.cost


def _by_clock(times: StepTimes, rough: float, steps: int, *series: Array) -> _Line:
    """Return the best line near `rough` that keeps to the table's clock."""
    # All runs must keep in phase, so the further they lie apart, the finer the search.
    pieces = min(math.ceil(np.ptp(times.elapsed) / steps), _FINEST)
    near = _near(rough, steps, pieces)
    parts = np.array_split(near, pieces)
    shares = np.hstack([_shares_at(np.outer(part, times.elapsed), *series) for part in parts])
    best = shares.argmax()
    return _Line(near[best], near[best] * times.elapsed, shares[best])


def _by_run(times: StepTimes, rough: float, steps: int, *series: Array) -> _Line:
    """Return the best line near `rough` if each run starts at a place of its own in the cycle.

    People's complex amplitudes are then the same in every run, but for a factor. Those factors are
    the main singular vector of the amplitudes [listener, run].
    """
    near, (_, unaided, known) = _near(rough, steps, 1), series
    _, starts, run = np.unique(times.run, return_index=True, return_inverse=True)
    turns = np.outer(near, times.elapsed)
    for line in turns:
        amplitudes = np.add.reduceat(unaided * np.exp(-2j * np.pi * line), starts, axis=1)
        factors = np.linalg.svd(amplitudes, full_matrices=False)[2][0]
        line += np.angle(factors * factors[0].conj())[run] / (2 * np.pi)
    shares = _shares_at(turns, *series)
    # Each further phase costs half the log of the answers that it describes (Schwarz).
    cost = np.log1p(np.bincount(run, known.sum(axis=0))[1:]).sum() / 2
    best = shares.argmax()
    return _Line(near[best], turns[best], shares[best], cost)


def _across_runs(times: StepTimes, *series: Array) -> _Line:
    """Return the best line of under a cycle a run, or of any length if all runs are very short."""
    steps, cells = int(np.bincount(times.run).max()), int(series[-1].sum())
    roughs = (np.arange(steps // 2 if steps < NOISE_STEPS else _FEWEST_CYCLES) + 0.5) / steps
    by_clock, by_run = (
        max((way(times, rough, steps, *series) for rough in roughs), key=lambda line: line.share)
        for way in (_by_clock, _by_run)
    )
    return max(by_clock, _refined(times, by_run, *series), key=lambda line: line.gain(cells))


def _refined(times: StepTimes, line: _Line, opinions: Array, unaided: Array, known: Array) -> _Line:
    """Return the line after Gauss-Newton steps on its frequency and on each run's phase.

    Within a cycle or less, a line overlaps its mirror image, which misleads `_by_run`.
    """
    frequency, turns, run = line.frequency, line.turns, times.run - times.run[0]
    for _ in range(_REFINEMENTS):
        cosine, sine = _waves(turns[None])
        waves = np.stack([less(centred(known * w, known), opinions) for w in (cosine, sine)], 1)
        sizes = np.linalg.solve(waves @ waves.mT + 1e-9 * np.eye(2), waves @ unaided[..., None])
        slopes = 2 * np.pi * known * (sizes[:, 1] * cosine - sizes[:, 0] * sine)
        score = by_step(slopes, unaided - (sizes * waves).sum(axis=1))
        weight = by_step(slopes, slopes) + 1e-12
        total = np.bincount(run, weight)
        time = times.elapsed - (np.bincount(run, weight * times.elapsed) / total)[run]
        faster = max(time @ score / (weight @ time**2 + 1e-12), -frequency / 2)
        shifts = (np.bincount(run, score) / total).clip(-0.25, 0.25)
        frequency, turns = frequency + faster, turns + faster * time + shifts[run]
    share = _shares_at(turns[None], opinions, unaided, known)[0]
    return line._replace(frequency=frequency, turns=turns, share=share)


def _near(rough: float, steps: int, pieces: int) -> Vector:
    """Return frequencies within half a cycle of `rough`, over so many steps."""
    near = rough + np.linspace(-0.5, 0.5, _NEAR * pieces + 1) / steps
    return near[near > 0]


def _frequency_cost(frequencies: Vector, steps: int) -> float:
    """Return the nats that fitting them costs, under a prior that is uniform in their logs.

    That prior spans about log(steps), and the error of a log is about 1 / (cycles √steps).
    """
    return float(np.log(frequencies * steps**1.5 * math.log(steps)).sum())


def seasons_as_news(frequencies: Vector, sizes: Matrix) -> tuple[Matrix, Vector]:
    """Return loadings and persistence with which news moves people as these [term, agent] do.

    Each series has a wave's variance of 1/2, and its autocorrelation falls to 1/e at the same lag.
    """
    persistence = np.tile(np.exp(-2 * np.pi * frequencies / math.acos(1 / math.e)), 2)
    return sizes * np.sqrt((1 - persistence**2) / 2)[:, None], persistence


def _by_period(times: StepTimes, *series: Array) -> Array:
    """Return the longest run of each series [listener, step] by period, with NaN between steps.

    Of a run that is mostly pauses, return the fullest part.
    """
    steps = np.flatnonzero(times.inside[: series[0].shape[1]])
    steps = steps[times.run[steps] == np.bincount(times.run[steps], minlength=1).argmax()]
    places = np.floor(times.elapsed[steps] + 0.5).astype(np.int64)
    ends = places.searchsorted(places + _SPARSEST * len(steps))
    first = int((ends - np.arange(len(steps))).argmax())
    steps, places = steps[first : ends[first]], places[first : ends[first]] - places[first]
    laid = np.full((len(series), len(series[0]), places[-1] + 1), np.nan, np.float32)
    laid[:, :, places] = [one[:, steps] for one in series]
    return laid


def _shares_at(turns: Matrix, opinions: Array, unaided: Array, known: Array) -> Vector:
    """Return the `_shares` of the lines that have made these turns [line, step]."""
    # Over a few cycles, a cosine and a sine are neither centred nor orthogonal.
    waves = _waves(turns)
    cosines, sines = np.split(unit(waves - waves.mean(axis=1, keepdims=True)), 2)
    lines = (cosines + 1j * unit(less(sines, cosines))).T
    scale = _wave_scale(known) * math.sqrt(len(lines) / 2)  # The lines have length 1 already.
    return _shares(opinions @ lines * scale, unaided @ lines * scale)


def _waves(turns: Matrix) -> Matrix:
    angles = 2 * np.pi * turns
    return np.vstack([np.cos(angles), np.sin(angles)])


def _wave_scale(known: Array) -> Matrix:
    """Return the amplitude of a wave that has length 1 over each listener's known steps."""
    return np.sqrt(2 / np.maximum(known.sum(axis=1, keepdims=True), NOISE_STEPS))


def _filled(unaided: Array) -> int:
    """Return the number of periods that hold a step."""
    return max(int(unaided.any(axis=0).sum()), 1)


def _strongest(opinions: Array, unaided: Array) -> tuple[float, float, float]:
    """Return the largest of the `_shares`, how many times the usual one near it that is, and its
    cycles a period to within a third of a cycle. A broad peak, as momentum gives, is no line.
    """
    span = opinions.shape[1]
    length = 1 << (3 * span // 2).bit_length()
    slowest = math.ceil(_FEWEST_CYCLES * length / span)
    reach = math.ceil(_AROUND * length / _filled(unaided))  # Pauses widen a line's peak.
    scale = _wave_scale(unaided != 0)
    spectra = np.fft.rfft(np.stack([opinions, unaided]) * scale, length)
    shares = _shares(*spectra[:, :, slowest:])
    best = int(shares.argmax())
    around = np.sort(shares[max(best - reach, 0) : best + reach])
    usual = max(around[len(around) // 2], np.mean(scale**2))
    return float(shares[best]), float(shares[best] / usual), (slowest + best) / length


def _shares(own: Array, left: Array) -> Vector:
    """Return the mean share of the changes that each line explains, beside people's own opinions.

    These are the transforms [listener, line] of `own_residuals`, scaled so that a pure wave has 1.
    The own opinion holds part of a line, and Sherman and Morrison's formula takes that out.
    """
    apart = np.maximum(1 - np.abs(own) ** 2, _LEAST_APART)
    return (np.abs(left) ** 2 + (left * own.conj()).real ** 2 / apart).mean(axis=0)


def _by_chance(listeners: int, steps: int, bar: float) -> float:
    """Return the height that independent listeners give any line about as seldom as z = `bar`.

    Each line's share is a chi-square with two degrees a listener (Wilson and Hilferty 1931).
    """
    z, variance = math.sqrt(bar**2 + 2 * math.log(steps)), 1 / (9 * listeners)
    return (1 - variance + z * math.sqrt(variance)) ** 3
