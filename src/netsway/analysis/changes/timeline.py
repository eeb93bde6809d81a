"""The steps of all runs on one clock, to be cut at any moment."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from netsway.analysis.changes.tie_scores import Steps, Watch
from netsway.arrays import Array, Indices
from netsway.data.campaigns import Campaigns
from netsway.data.observations import Observations

STRETCH = 160  # The most steps over which a listener's level and noise are taken to hold still.
_CELLS = 2**17  # Opinions at work at once.


class Timeline:
    """Steps sorted by the time at which they start. Moment m is the m-th such time."""

    def __init__(self, data: Observations, dynamics: str) -> None:
        rows = data.steps()
        periods = (data.times[rows + 1] - data.times[rows]) / data.period
        if dynamics == "consensus":  # A forecast is prepared once for each length of step.
            periods = np.exp(np.round(np.log(periods) * 200) / 200)
        else:
            even = np.abs(periods - 1) <= 0.5
            rows = rows[even | (even.mean() < 0.5)]
            periods = np.ones(len(rows))
        order = np.argsort(data.times[rows], kind="stable")
        self.data, self.rows, self._durations = data, rows[order], periods[order] * data.period
        self.times, firsts = np.unique(data.times[self.rows], return_index=True)
        self.firsts = np.append(firsts, len(rows))  # Each moment's first step.
        self._filled = data.values
        if not data.complete:
            filled = pd.DataFrame(data.values).groupby(data.run_of(np.arange(data.starts[-1])))
            self._filled = filled.ffill().fillna(float(np.nanmean(data.values))).to_numpy()
        self._contacted: Array = np.zeros((0, 0), bool)
        if len(spent := data.campaigns):
            self._contacted = np.zeros(data.values.shape, bool)
            np.logical_or.at(self._contacted, spent.row, spent.spend > 0)

    def steps(self, places: Any) -> Steps:
        """Return the steps at these places in the sorted order."""
        data, rows = self.data, self.rows[places]
        run, before = data.run_of(rows), self._filled[rows].astype(float)
        seen = np.ones(before.shape, bool) if data.complete else ~np.isnan(data.values[rows])
        if len(self._contacted):
            seen &= ~self._contacted[rows]
        last_move = before - self._filled[np.maximum(rows - 1, data.starts[run])]
        after, drivers = data.values[rows + 1].astype(float), np.nan_to_num(data.drivers[rows])
        parts = self._durations[places], data.run_topic[run], drivers
        return Steps(before, after, seen, last_move, *parts)

    def pieces(self, first: int, end: int) -> Iterator[slice]:
        """Split the steps of some moments into slices that are small enough to work on."""
        size = max(_CELLS // len(self.data.agents), STRETCH)
        low, high = self.firsts[[first, end]]
        cuts = np.linspace(low, high, -(-(high - low) // size) + 1).astype(int)
        return (slice(*pair) for pair in pairwise(cuts))

    def sums(self, watch: Watch, bounds: Any, rescaled: bool = True) -> Array:
        """Return `Watch.sums` over each period between the moments in `bounds`."""
        sums, marks = np.zeros((len(bounds) - 1, 4, len(watch.keys))), self.firsts[list(bounds)]
        stretch = min(max((marks[-1] - marks[0]) // 4, 40), STRETCH)
        for piece in self.pieces(bounds[0], bounds[-1]):
            length = piece.stop - piece.start
            cuts = np.linspace(0, length, -(-length // stretch) + 1).astype(np.int64)
            low, high = marks.searchsorted(piece.start, "right") - 1, marks.searchsorted(piece.stop)
            inside = marks[low : high + 1] - piece.start
            sums[low:high] += watch.sums(self.steps(piece), cuts, inside, rescaled)
        return sums

    def bounds(self, count: int) -> Indices:
        """Return the moments that split the steps into about `count` equal periods."""
        return np.unique(self.firsts.searchsorted(np.linspace(0, len(self.rows), count + 1)))

    def between(self, first: int, end: int) -> Observations:
        """Return the samples that make up the steps of the moments from `first` up to `end`."""
        start = self.times[first] if first else -np.inf
        return between(self.data, start, self.times[end] if end < len(self.times) else np.inf)


def between(data: Observations, start: float, stop: float) -> Observations:
    """Return the samples from time `start` to time `stop`, both included."""
    if data.bits is not None:  # An ensemble stays packed.
        first_run = data.times[: data.starts[1]]
        span = slice(first_run.searchsorted(start), first_run.searchsorted(stop, "right"))
        bits, count = data.bits[span], len(data.runs)
        part = Observations.from_bits(
            bits, steps=len(bits), runs=count, agents=data.agents, period=data.period
        )
        return part.replace(times=np.tile(first_run[span], count))
    inside = (data.times >= start) & (data.times <= stop)
    rows = np.flatnonzero(inside)
    if len(data.runs) == 1:
        return data.select(rows=slice(rows[0], rows[-1] + 1))
    runs, counts = np.unique(data.run_of(rows), return_counts=True)
    spent, (run_topic, used) = data.campaigns, pd.factorize(data.run_topic[runs])
    kept = inside[spent.row]
    return data.replace(
        values=data.values[rows],
        times=data.times[rows],
        drivers=data.drivers[rows],
        starts=np.append(0, counts.cumsum()),
        runs=data.runs[runs],
        run_topic=run_topic,
        topics=None if data.topics is None else data.topics[used],
        campaigns=Campaigns(
            rows.searchsorted(spent.row[kept]), spent.delay[kept], spent.spend[kept]
        ),
    )
