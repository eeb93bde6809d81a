"""The steps of all runs on one clock, to be cut at any moment."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from netsway.analysis.changes.attenuation import move_sums
from netsway.analysis.changes.tie_scores import Batch, Watch
from netsway.analysis.refits import between
from netsway.arrays import Array, Indices
from netsway.data.observations import Observations
from netsway.data.steps import EVERYONE, Agents, Steps, cells
from netsway.inference.search.shortlist import distinct
from netsway.model.dynamics import Dynamics

_SHORTEST_PERIOD = 20  # Steps.
FEWEST_STEPS = 4 * _SHORTEST_PERIOD  # Each side of a change has two periods or more.
_STRETCH = 160  # The most steps over which a listener's level and noise are taken to hold still.
_CELLS = 2**17  # Opinions at work at once.


class Timeline:
    """Steps sorted by the time at which they start. Moment m is the m-th such time."""

    def __init__(self, data: Observations, dynamics: Dynamics) -> None:
        steps = Steps.of(data)
        if dynamics.continuous:  # A forecast is prepared once for each length of step.
            periods = np.exp(np.round(np.log(steps.duration / data.period) * 200) / 200)
        else:
            even = np.abs(steps.periods - 1) <= 0.5
            steps = steps.select(even | (even.mean() < 0.5))
            periods = np.ones(len(steps))
        order = np.argsort(data.times[steps.rows], kind="stable")
        self.data, self.steps = data, steps.select(order)
        self._durations = periods[order] * data.period
        self.times, firsts = np.unique(data.times[self.steps.rows], return_index=True)
        self.firsts = np.append(firsts, len(steps))  # Each moment's first step.

    @cached_property
    def _filled(self) -> Array:
        """The last known opinions, by sample."""
        if self.data.complete:
            return self.data.values
        filled = Steps(self.data, np.arange(self.data.starts[-1])).last_known()
        return np.nan_to_num(filled, copy=False, nan=float(np.nanmean(self.data.values)))

    @cached_property
    def contacted(self) -> Array:
        """Who was contacted in each step; empty if nobody ever was."""
        return self.steps.contacted() if len(self.data.campaigns) else np.zeros((0, 0), bool)

    @cached_property
    def _contacted_before(self) -> Array:
        return Steps(self.data, self.steps.rows - 1).contacted()

    def heard(self, steps: Steps, delay: int, agents: Agents) -> Array:
        """Return the last known opinions, `delay` steps before each. They keep the table's type."""
        rows = steps.rows - np.minimum(steps.age, delay) if delay else steps.rows
        return cells(self._filled, rows, agents)

    def batch(self, places: slice, lags: int = 0, agents: Agents = EVERYONE) -> Batch:
        """Return the steps at these places in the sorted order, for ties of these delays."""
        steps = self.steps.select(places)
        earlier = [self.heard(steps, lag, agents) for lag in range(max(lags, 1) + 1)]
        heard: Array = np.hstack(earlier[: lags + 1], dtype=float)
        seen = np.ones(earlier[0].shape, bool)
        if not self.data.complete:
            seen = ~np.isnan(steps.before(agents))
        unaided = np.broadcast_to(steps.age[:, None] > 0, seen.shape)
        if len(self.contacted):
            seen &= ~self.contacted[places, agents]
            unaided = unaided & ~self._contacted_before[places, agents]
        last_move = heard[:, : earlier[1].shape[1]] - earlier[1]
        parts = self._durations[places], steps.topic, np.nan_to_num(steps.drivers)
        return Batch(heard, steps.after(agents), seen, last_move, unaided, *parts)

    def pieces(self, first: int, end: int) -> Iterator[slice]:
        """Split the steps of some moments into slices that are small enough to work on."""
        size = max(_CELLS // len(self.data.agents), _STRETCH)
        low, high = self.firsts[[first, end]]
        cuts = np.linspace(low, high, -(-(high - low) // size) + 1).astype(int)
        return (slice(*pair) for pair in pairwise(cuts))

    def sums(self, watch: Watch, bounds: Sequence[int] | Indices, rescaled: bool = True) -> Array:
        """Return `Watch.sums` over each period between the moments in `bounds`."""
        sums, marks = np.zeros((len(bounds) - 1, 4, len(watch.keys))), self.firsts[list(bounds)]
        stretch = min(max((marks[-1] - marks[0]) // 4, 40), _STRETCH)
        for piece in self.pieces(bounds[0], bounds[-1]):
            length = piece.stop - piece.start
            cuts = np.linspace(0, length, -(-length // stretch) + 1).astype(np.int64)
            low, high = marks.searchsorted(piece.start, "right") - 1, marks.searchsorted(piece.stop)
            inside = marks[low : high + 1] - piece.start
            sums[low:high] += watch.sums(
                self.batch(piece, watch.network.lags), cuts, inside, rescaled
            )
        return sums

    def move_sums(self, first: int, end: int) -> Array:
        """Return `move_sums` over the steps of these moments."""
        return np.sum([move_sums(self.batch(piece)) for piece in self.pieces(first, end)], axis=0)

    def bounds(self, count: int) -> Indices:
        """Return the moments that split the steps into about `count` equal periods."""
        return distinct(self.firsts.searchsorted(np.linspace(0, len(self.steps), count + 1)))

    def periods(self, most: int) -> Indices:
        """Return the `bounds` of as many periods as are long enough to compare, up to `most`."""
        return self.bounds(max(min(len(self.steps) // _SHORTEST_PERIOD, most), 1))

    def between(self, first: int, end: int) -> Observations:
        """Return the samples that make up the steps of the moments from `first` up to `end`."""
        start = self.times[first] if first else -np.inf
        return between(self.data, start, self.times[end] if end < len(self.times) else np.inf)
