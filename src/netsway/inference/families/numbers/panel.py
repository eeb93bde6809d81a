"""Numbers as inference holds them: standardised, and one row an agent."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.data.bits import blocks
from netsway.data.campaigns import Campaigns
from netsway.data.observations import Observations
from netsway.data.steps import Steps
from netsway.inference.constants import MOST_LEVELS, STEADY, TRANSIENT
from netsway.inference.families.numbers.long_steps import step_lengths
from netsway.inference.families.numbers.products import Products
from netsway.inference.families.order import canonical_order
from netsway.inference.families.seasons import StepTimes
from netsway.model.filtering.bundles import Filtered, Readings
from netsway.runtime.jit import kernel


@dataclass(frozen=True, eq=False)
class NumberPanel:
    """Standardised answers, by agent in canonical order. Step t leads from sample t to t + 1."""

    order: Indices
    series: Array  # float32 [agent, sample]
    centre: float
    scale: float
    durations: Vector  # In periods; 0 between two runs, and across a pause.
    age: Indices  # Periods since the run began, rounded up.
    elapsed: Vector  # Periods from the table's first sample to each step's middle period.
    rests: bool  # Whether opinions stand still on days off, so that a long step is one period.
    complete: bool
    campaigns: Campaigns  # With delays in periods.
    topic: Indices
    drivers: Matrix
    means: Vector
    variances: Vector
    known: Vector  # The number of answers that follow an earlier one of the same run.
    squared_change: Vector  # The mean over those.
    filtered: dict[str, Filtered] = field(default_factory=dict)  # Each worker's latest pass.

    @classmethod
    def of(cls, data: Observations) -> "NumberPanel":
        series, centre, scale = _standardised(data.values, data.complete)
        steps, between = Steps.of(data), Steps(data, np.arange(data.starts[-1] - 1))
        durations, rests = step_lengths(steps, series)
        moments = _moments(series, durations)
        order = canonical_order(moments[4], data.agents)
        _reorder(series, order)
        row, delay, spend = data.campaigns.row, data.campaigns.delay, data.campaigns.spend
        spent = Campaigns(
            row, np.round(delay / data.period, 6), np.ascontiguousarray(spend[:, order])
        )
        clock = (data.times[:-1] - data.times.min()) / data.period
        age = np.ceil(np.round(clock - clock[data.starts[between.run]], 6)).astype(np.int64)
        timing = durations, age, np.round(clock + np.maximum(durations - 1, 0) / 2, 6)
        about = *timing, rests, data.complete, spent, between.topic, between.drivers
        return cls(order, series, centre, scale, *about, *np.ascontiguousarray(moments[:4, order]))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.series), len(self.durations)

    @property
    def moving(self) -> Array:
        return self.squared_change > 0

    @cached_property
    def hears_news(self) -> Array:
        """Who may have a loading. A column that copies another may not, or the two would be news
        with no error and an endless likelihood: Heywood's case in factor analysis.
        """
        alike = np.flatnonzero(self.means[1:] == self.means[:-1])  # Copies lie side by side.
        one, other, copy = self.series[alike], self.series[alike + 1], np.zeros_like(self.moving)
        copy[alike + 1] = ((one == other) | np.isnan(one) & np.isnan(other)).all(axis=1)
        # On a scale of a few steps, people may well answer alike by chance.
        return self.moving if len(self.levels) else self.moving & ~copy

    @cached_property
    def levels(self) -> Vector:
        """The possible answers, if they are a few ordered steps. Otherwise none."""
        if len(np.unique(self.series[:, :: 1 + self.series.size // 500])) > MOST_LEVELS + 1:
            return np.empty(0)
        levels = np.unique(self.series).astype(float)
        levels = levels[np.isfinite(levels)]
        # Each level must recur, or the table is merely small.
        ordered = 3 <= len(levels) <= min(MOST_LEVELS, float(self.known @ self.moving) / 4)
        return levels if ordered else np.empty(0)

    @property
    def readings(self) -> Readings:
        return Readings(self.series, self.durations, self.levels)

    @cached_property
    def run(self) -> Indices:
        """A number for each step's run. A pause begins no new one."""
        return np.cumsum(self.age == 0)

    @cached_property
    def place(self) -> Indices:
        """The number of earlier steps in each step's run, pauses included."""
        return np.arange(len(self.run)) - self.run.searchsorted(self.run)

    @cached_property
    def trend(self) -> tuple[Vector, float]:
        """A line in time that ends at 0, and the share of the mean opinion's variance that it has.

        It starts anew in each run, or carries on through runs that follow each other: by their
        times, or if they have none, in their order.
        """
        level = self.middle - self.middle.mean()
        clocks = self.age, self.elapsed, np.cumsum(self.durations)
        lines = [clock / max(clock.max(), 1) - 1 for clock in clocks]
        shares = [(level @ x) ** 2 / (level @ level * x.var() * len(x) + 1e-300) for x in lines]
        return lines[int(np.argmax(shares))], float(max(shares))

    @cached_property
    def even(self) -> bool:
        """Whether each step is one period long."""
        return bool(((self.durations == 1) | (self.durations == 0)).all())

    @cached_property
    def exact(self) -> bool:
        """Whether every opinion may be known at every period, with no campaign between."""
        return self.even and self.complete and not (len(self.campaigns) or len(self.levels))

    @cached_property
    def middle(self) -> Vector:
        """The mean of the known answers at the start of each step."""
        before = self.series[:, :-1]
        if self.complete:
            return before.mean(axis=0).astype(float)
        return np.nansum(before, axis=0, dtype=float) / np.maximum(
            np.isfinite(before).sum(axis=0), 1
        )

    @cached_property
    def products(self) -> Products:
        return Products.of(self.series, self.inside)

    @cached_property
    def own_levels(self) -> Vector:
        """Each agent's mean, shrunk as far as the two halves of the table disagree about it."""
        half = (self.series.shape[1] + 1) // 2
        early, late = (_row_means(part) for part in (self.series[:, :half], self.series[:, half:]))
        both = np.isfinite(early + late)
        if both.sum() < 2:
            return self.means
        early, late = early[both] - early[both].mean(), late[both] - late[both].mean()
        reliability = 4 * (early @ late) / (np.square(early + late).sum() + 1e-30)
        return self.means * max(reliability, 0)

    @cached_property
    def first_answers(self) -> Vector:
        """Each agent's first answer in a run, averaged over the runs."""
        firsts = []
        for run in np.split(self.series, np.flatnonzero(self.durations == 0) + 1, axis=1):
            firsts.append(run[np.arange(len(run)), np.isfinite(run).argmax(axis=1)])
        return np.nan_to_num(_row_means(np.transpose(firsts)))

    @cached_property
    def smooth(self) -> bool:
        """Whether opinions mostly keep their direction from one step to the next."""
        changes = np.diff(self.series[:256, :257]) * (self.durations[:256] > 0)
        changes[:, self.campaigns.steps_within(changes.shape[1])] = 0
        turns = changes[:, 1:] * changes[:, :-1]
        kept = np.count_nonzero(turns > 0)
        return bool(kept >= STEADY * (kept + np.count_nonzero(turns < 0)) > 0)

    @cached_property
    def transient(self) -> bool:
        """Whether opinions move far more at the start of a run than later."""
        changes = np.square(np.diff(self.series[:256, :257]))
        inside = self.durations[:256] > 0
        first = inside & (self.age[:256] == 0)
        sizes = np.nan_to_num(changes).mean(axis=0)
        return bool(
            (inside & ~first).any() and sizes[first].mean() > TRANSIENT * np.median(sizes[inside])
        )

    @property
    def inside(self) -> Array:
        return self.durations > 0

    @property
    def times(self) -> StepTimes:
        return StepTimes(self.elapsed, self.run, self.inside)

    @property
    def all_ends(self) -> tuple[Array, Array]:
        return self.ends(slice(None))

    def ends(self, agents: Indices | slice) -> tuple[Array, Array]:
        """Return some agents' answers before and after each step, with NaN across two runs."""
        series = self.series[agents]
        return series[:, :-1], np.where(self.durations > 0, series[:, 1:], np.nan)


def _row_means(values: Array) -> Vector:
    """Return the mean of each row's known values, or NaN."""
    means = values.sum(axis=1, dtype=float) / max(values.shape[1], 1)
    if len(gappy := np.flatnonzero(np.isnan(means))):
        count = np.isfinite(values[gappy]).sum(axis=1)
        means[gappy] = np.nansum(values[gappy], axis=1) / np.where(count, count, np.nan)
    return means


def _standardised(values: Array, complete: bool) -> tuple[Array, float, float]:
    """Return float32 [agent, sample] with mean 0 and variance 1, and the centre and scale.

    `values` is read in blocks. Rounding to float32 also removes every trace of the user's units.
    """
    parts = list(blocks(len(values), min(values.shape[1], 2048)))
    origin = float(np.nan_to_num(np.fmax.reduce(values[parts[0]].ravel())))  # Against cancellation.
    cells = shift = square = 0.0
    for part in parts:
        block = np.subtract(values[part], origin, dtype=float).ravel()
        block = block if complete else block[block == block]
        cells, shift, square = (
            cells + len(block),
            shift + block.sum(),
            square + np.einsum("i,i", block, block),
        )
    centre = origin + shift / max(cells, 1)
    scale = math.sqrt(max(square / max(cells, 1) - (centre - origin) ** 2, 0)) or 1.0
    series = np.empty(values.shape[::-1], np.float32)
    for part in parts:
        series[:, part] = (np.subtract(values[part], centre, dtype=float) / scale).T
    return series, centre, scale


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
        if count == len(waves):  # With no gaps, the loop vectorises.
            for t in range(len(durations)):
                move = (series[i, t + 1] - series[i, t]) * (durations[t] > 0)
                steps, change = steps + (durations[t] > 0), change + move * move
        else:
            last = series[i, 0]
            for t in range(len(durations)):
                answer = series[i, t + 1]
                if durations[t] > 0 and answer == answer and last == last:
                    steps, change = steps + 1, change + (answer - last) ** 2
                last = answer if answer == answer or durations[t] == 0 else last
        mean = total / max(count, 1)
        out[0, i], out[1, i] = mean, max(square / max(count, 1) - mean * mean, 0)
        out[2, i], out[3, i], out[4, i] = steps, change / max(steps, 1), digest
    return out


def _reorder(series: Array, order: Indices) -> None:
    """Permute the rows a few columns at a time, since a second copy may not fit."""
    for part in blocks(series.shape[1], min(len(series), 512)):
        series[:, part] = series[order, part]
