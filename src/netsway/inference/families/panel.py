"""Continuous opinions as inference holds them: standardised, and one row an agent."""

import math
import threading
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.data.bits import blocks
from netsway.data.campaigns import Campaigns
from netsway.data.observations import Observations
from netsway.inference.families.order import canonical_order
from netsway.inference.families.paths import Course, Paths, walk
from netsway.runtime.jit import kernel

_walking = threading.Lock()


@dataclass(frozen=True, eq=False)
class Panel:
    """Standardised opinions, by agent in canonical order. Step t leads from sample t to t + 1."""

    order: Indices
    series: Array  # float32 [agent, sample]
    centre: float
    scale: float
    durations: Vector  # In periods; 0 where one run ends and the next begins.
    complete: bool
    campaigns: Campaigns  # With delays in periods.
    topic: Indices
    drivers: Matrix
    moments: Matrix  # Rows, by agent: mean, variance, usable steps, mean squared change.
    typos: int  # Lone values far outside the range of the rest, which count as missing.
    _walked: dict[Any, Paths] = field(default_factory=dict)

    @classmethod
    def of(cls, data: Observations) -> "Panel":
        series, centre, scale = _standardised(data.values, data.complete)
        durations = np.round(np.diff(data.times) / data.period, 6)
        durations[data.starts[1:-1] - 1] = 0
        typos = _drop_typos(series)
        moments = _moments(series, durations)
        order = canonical_order(moments[4], data.agents)
        _reorder(series, order)
        row, delay, spend = data.campaigns.row, data.campaigns.delay, data.campaigns.spend
        spent = Campaigns(
            row, np.round(delay / data.period, 6), np.ascontiguousarray(spend[:, order])
        )
        return cls(
            order,
            series,
            centre,
            scale,
            durations,
            complete=data.complete and not typos,
            campaigns=spent,
            topic=data.run_topic[data.run_of(np.arange(len(durations)))],
            drivers=data.drivers[:-1],
            moments=moments[:4, order],
            typos=typos,
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.series), len(self.durations)

    @property
    def known(self) -> Vector:
        """The number of usable steps of each agent."""
        return self.moments[2]

    @cached_property
    def middle(self) -> Vector:
        """The mean of the known opinions at the start of each step."""
        states = self.states(slice(None))
        return np.nansum(states, axis=0, dtype=float) / np.maximum(
            np.isfinite(states).sum(axis=0), 1
        )

    @cached_property
    def age(self) -> Indices:
        """The number of steps since each step's run began."""
        steps = np.arange(len(self.durations))
        return steps - np.maximum.accumulate(steps * np.append(True, self.durations[:-1] == 0))

    @property
    def squared_change(self) -> Vector:
        return self.moments[3]

    @property
    def moving(self) -> Array:
        return self.moments[3] > 0

    @property
    def means(self) -> Vector:
        return self.moments[0]

    @cached_property
    def glides(self) -> bool:
        """Whether opinions mostly keep their direction from one step to the next."""
        changes = np.diff(self.series[:256, :257]) * (self.durations[:256] > 0)
        changes[:, self.campaigns.row[self.campaigns.row < changes.shape[1]]] = 0
        turns = np.sign(np.nan_to_num(changes[:, 1:] * changes[:, :-1]))
        return bool(turns.sum() >= 0.2 * np.abs(turns).sum() > 0)

    @cached_property
    def settles(self) -> bool:
        """Whether opinions move far more at the start of a run than later: a fading transient."""
        changes = np.square(np.diff(self.series[:256, :257]))
        inside = self.durations[:256] > 0
        first = inside & ~np.append(False, inside[:-1])
        sizes = np.nan_to_num(changes).mean(axis=0)
        return bool((inside & ~first).any() and sizes[first].mean() > 4 * np.median(sizes[inside]))

    @cached_property
    def plain(self) -> bool:
        """Whether each step is one period between two whole samples, with no campaign."""
        even = ((self.durations == 1) | (self.durations == 0)).all()
        return bool(even and self.complete and not len(self.campaigns))

    @property
    def variances(self) -> Vector:
        return self.moments[1]

    @property
    def inside(self) -> Array:
        """Whether each step lies within a run."""
        return self.durations > 0

    def states(self, agents: Any, later: bool = False) -> Array:
        """Return some agents' opinions at the start or the end of each step."""
        return self.series[agents, 1:] if later else self.series[agents, :-1]

    def paths(self, course: Course | None) -> Paths:
        """Return where opinions went between the samples. Each worker walks once a round."""
        if course is None:
            absent = np.empty((0, 0), np.float32)
            return Paths(self.series, absent, absent, absent)
        with _walking:
            if course.token not in self._walked:
                self._walked.clear()
                self._walked[course.token] = walk(self, course)
            return self._walked[course.token]

    def match(self, residuals: Array, rule: Any) -> Array:
        """Return each residual series' product with each source, centred and of length 1."""
        residuals -= residuals.mean(axis=1, keepdims=True)
        match = residuals @ self.paths(rule.course).mean[:, :-1].T
        return match / np.sqrt((self.variances + 1e-6) * self.shape[1]).astype(np.float32)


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
        for t in range(len(durations)):
            move = series[i, t + 1] - series[i, t]
            usable = (move == move) & (durations[t] > 0)
            steps, change = steps + usable, change + (move * move if usable else 0.0)
        mean = total / max(count, 1)
        out[0, i], out[1, i] = mean, max(square / max(count, 1) - mean * mean, 0)
        out[2, i], out[3, i], out[4, i] = steps, change / max(steps, 1), digest
    return out


def _drop_typos(series: Array) -> int:
    """Blank the values that stand alone, twice the usual range away from it, and count them."""
    reach = np.fmax(np.fmax.reduce(series, axis=1), -np.fmin.reduce(series, axis=1))
    if not (reach > 6).any():
        return 0
    sample = series[:, :: max(1, series.size // 100_000)]
    low, high = np.nanquantile(sample, [0.02, 0.98])
    count = 0
    for agent in np.flatnonzero((reach > 6) & (high > low)):
        far = np.abs(series[agent] - (low + high) / 2) > 2.5 * (high - low)
        lone = far & ~np.append(far[1:], False) & ~np.append(False, far[:-1])
        series[agent, lone] = np.nan
        count += int(lone.sum())
    return count


def _reorder(series: Array, order: Indices) -> None:
    """Permute the rows a few columns at a time, since a second copy may not fit."""
    for part in blocks(series.shape[1], min(len(series), 512)):
        series[:, part] = series[order, part]
